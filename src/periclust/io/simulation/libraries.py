"""The optional readers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from periclust.errors import InputError


class MissingExtra(InputError):
    """Passes unchanged through the handlers that name a bad frame."""


def library(name: str) -> Any:
    try:
        with quietly():
            return import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise MissingExtra(f"This needs {package}: pip install 'periclust[md]'") from None


@contextmanager
def quietly() -> Iterator[None]:
    """MDAnalysis warns about what is of no use here, such as absent velocities and charges."""
    with warnings.catch_warnings(action="ignore"):
        yield


def cause_of(error: Exception) -> str:
    """On a bad file the readers raise nearly every kind of error, some with pages of text."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
