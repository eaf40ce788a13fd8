"""Matches the types that a cutoff by pair names with those of the rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.runtime.arrays import Flags, Integers

_TYPES_SHOWN = 20


def types_in(cutoffs: Mapping[Any, Any]) -> list[Any]:
    if not cutoffs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in cutoffs):
        raise InputError("A cutoff by type has pairs as its keys, as in {('O', 'H'): 1.2}.")
    return list(dict.fromkeys(name for pair in cutoffs for name in pair))


def word_for(name: Any) -> str:
    """Files give numbered types as numbers or as words, so 1, 1.0 and "1" are the same."""
    if isinstance(name, bytes):
        return name.decode(errors="replace")
    is_whole = isinstance(name, bool | np.bool_ | float | np.floating) and float(name).is_integer()
    return str(int(name) if is_whole else name)


def kinds_of(types: Any, words: Sequence[str]) -> Integers:
    """The place of each type among the words, counted from 1; 0 if it is not among them."""
    numbers = {word: kind for kind, word in enumerate(words, 1)}
    if types.dtype.kind == "O":  # by hashing, as a missing value of pandas cannot be compared
        given = types.tolist()
        known = {name: numbers.get(word_for(name), 0) for name in set(given)}
        return np.fromiter(map(known.__getitem__, given), np.int32, len(given))
    kinds = np.zeros(len(types), np.int32)
    for word, kind in numbers.items():
        np.maximum(kinds, _equals(types, word) * np.int32(kind), out=kinds)
    return kinds


def is_of_type(types: Any, name: Any) -> Flags:
    return kinds_of(types, [word_for(name)]) > 0


def _equals(types: Any, word: str) -> Any:
    if types.dtype.kind not in "biuf":
        return types == (word.encode() if types.dtype.kind == "S" else word)
    for number in int, float:
        with suppress(ValueError, OverflowError):
            return types == number(word)
    return False


def unknown_type(name: Any, known: Any) -> InputError:
    names = sorted(set(map(word_for, known)) - {""})
    shown = ", ".join(names[:_TYPES_SHOWN]) + ", ..." * (len(names) > _TYPES_SHOWN)
    return InputError(f"There is no type {checks.shown(name)} to link; the types are {shown}.")
