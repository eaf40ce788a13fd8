"""The decorators that compile kernels, and the disk cache that keeps them.

Compiled code neither allocates nor counts references: callers own every array, scratch space
included. That keeps atomic counters out of hot loops and shortens compilation.
"""

import gc
import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.types import Integer, unliteral

from periclust.errors import InputError
from periclust.runtime.pipeline import Pipeline

F = TypeVar("F", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(rb"^from (periclust[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = _Compiled(function, nogil=True)
    with suppress(RuntimeError):  # no writable cache folder: compile in every process
        compiled._cache = _KernelCache(function)
    return cast(F, compiled)


def cache_folder(compiled: Any) -> Path | None:
    """The folder that holds the caches of a kernel's package, if there is a writable one."""
    if not isinstance(compiled._cache, _KernelCache):
        return None
    own = Path(compiled._cache.cache_path)
    return own.parents[1] if own.name == "__pycache__" else own.parent


def routine(function: F) -> F:
    """Compile a function that only compiled code calls."""
    return cast(F, _Compiled(function, no_cpython_wrapper=True))


def inline(function: F) -> F:
    """Compile a small function into each of its callers."""
    return cast(F, _Compiled(function, no_cpython_wrapper=True, forceinline=True))


class _Compiled(CPUDispatcher):
    """Numba's compiled function, set up to compile soon."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        shared = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=shared | options, pipeline_class=Pipeline)

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        # Otherwise each width of integer, and each literal, compiles the callee again.
        plain = (numba.int64 if isinstance(arg, Integer) else unliteral(arg) for arg in args)
        return super().get_call_template(tuple(plain), keywords)

    def compile(self, signature: Any) -> Any:
        if numba.config.DISABLE_JIT:
            raise InputError(
                "NUMBA_DISABLE_JIT is set, but periclust's kernels use vector instructions and "
                "cannot run as plain Python. Unset it."
            )
        # With vectors explicit, higher levels only unroll loops, which is slow and gains nothing.
        with global_compiler_lock:
            level, was_collecting = numba.config.OPT, gc.isenabled()
            numba.config.OPT = type(level)(1)
            gc.disable()  # the compiler's many small objects set off collections that free little
            try:
                return super().compile(signature)
            finally:
                numba.config.OPT = level
                if was_collecting:
                    gc.enable()


class _KernelCache(FunctionCache):
    """Numba's cache, made safe against stale callees and against racing processes."""

    def _use_entry_for(self, signature: Any) -> None:
        # An index for each variant: processes that add to one index can swap each other's code,
        # and Numba unpickles an index, whose classes may be gone, before it sees that it is stale.
        variant = signature, numba.config.BOUNDSCHECK, processor(), numba.__version__
        sources = _source_digest(self._py_func.__module__)
        digest = hashlib.sha256(repr((variant, sources)).encode()).hexdigest()
        name = f"{self._impl.filename_base}.{digest[:16]}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, digest)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Unlike the parent, skip loading the compiler's registries: a hit does not need them.
        self._use_entry_for(signature)
        with suppress(OSError):
            if (compiled := self._load_overload(signature, target_context)) is not None:
                return compiled
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._use_entry_for(signature)
        with suppress(OSError):  # a full disk costs the next process time, not this one its result
            self._save_overload(signature, compiled)


def processor() -> Any:
    """Its architecture, name and features. Machines that share a home need code of their own."""
    return cpu_target.target_context.codegen().magic_tuple()


@cache
def _source_digest(module: str) -> str:
    """Fingerprint a module and all that it imports, as Numba watches only a kernel's own file."""
    digests, waiting = dict[str, bytes](), [module]
    while waiting:
        if (name := waiting.pop()) not in digests:
            digests[name], imported = _read_module(name)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


@cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """The digest of a module's source, and the names of ours that it imports."""
    path = getattr(sys.modules[name], "__file__", None)
    source = Path(path).read_bytes() if path else b""
    imported = []
    for parent, members in _OWN_IMPORT.findall(source):
        imported += [parent, *(parent + b"." + word for word in re.findall(rb"\w+", members))]
    return hashlib.sha256(source).digest(), [
        n for n in map(bytes.decode, imported) if n in sys.modules
    ]


@cache
def _announce_compilation() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("periclust: compiling for this machine; later runs reuse the code", file=sys.stderr)
