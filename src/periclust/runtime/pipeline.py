"""Numba's compiler, without the work that our kernels do not need."""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# For features that kernels do not use: closures, `with`, array expressions and literal loops.
_IDLE_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
}


class Pipeline(Compiler):
    def define_pipelines(self) -> Any:
        state, (pipeline,) = self.state, super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _IDLE_PASSES]
        pipeline.finalize()
        if state.flags.no_cpython_wrapper:
            state.library = _Callee(state.targetctx.codegen(), state.func_id.func_qualname)
        return [pipeline]


class _Callee(JITCodeLibrary):
    """Code that is linked into kernels and optimised there, and so needs no machine code."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0
