"""The one error that is the caller's to mend. Any other is a fault of ours."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Data, a file or an option that cannot be used; the message names the cause."""


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Name the file in whatever is wrong with it."""
    try:
        yield
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG):
            cause = f"its working copy does not fit in {tempfile.gettempdir()}; set TMPDIR"
        raise InputError(f"cannot read {source}: {cause}") from error


@contextmanager
def parsing() -> Iterator[None]:
    """Around a format's library, which meets a bad file with errors of every kind."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(str(error).strip().partition("\n")[0] or repr(error)) from error
