"""Matches the types that a cutoff by pair names with those of the rows."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks

_TYPES_SHOWN = 20


def types_in(cutoffs: Mapping[Any, Any]) -> list[Any]:
    if not cutoffs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in cutoffs):
        raise InputError("A cutoff by type has pairs as its keys, as in {('O', 'H'): 1.2}.")
    return list(dict.fromkeys(name for pair in cutoffs for name in pair))


def is_of_type(types: Any, name: Any) -> Any:
    """Files give numbered types as numbers or as words, so 1 and "1" are the same."""
    if types.dtype.kind in "US":
        return types == np.array(name if isinstance(name, bytes) else str(name), types.dtype.kind)
    if types.dtype.kind == "O":
        return types == (str(name) if isinstance(next(iter(types), ""), str) else name)
    with suppress(TypeError, ValueError):
        return types == float(name)
    return np.zeros(len(types), np.bool_)


def unknown_type(name: Any, known: Any) -> InputError:
    names = sorted(set(map(str, known)) - {""})
    shown = ", ".join(names[:_TYPES_SHOWN]) + ", ..." * (len(names) > _TYPES_SHOWN)
    return InputError(f"There is no type {checks.shown(name)} to link; the types are {shown}.")
