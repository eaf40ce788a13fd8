"""Reads numbers from Arrow's text, as people and programs spell them."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from periclust.io.arrow import Column, from_numpy, joined, over_pieces, to_flags, to_floats

_SPACES = " \t\u00a0\u2009\u202f"
_FULL_WIDTH = "\uff0b-\uff19"
_TRIAL_ROWS = 256


def tidied(column: Column, missing: Iterable[str]) -> Column:
    """The cells as text without surrounding spaces, and null where they are one of `missing`."""
    pattern = f"^({'|'.join(map(re.escape, missing))})$"

    def tidy(piece: Column) -> Column:
        text = pc.utf8_trim(piece.cast(pa.string()), _SPACES)
        is_missing = pc.match_substring_regex(text, pattern, ignore_case=True)
        return pc.if_else(is_missing, pa.nulls(len(text), pa.string()), text)

    return joined(over_pieces(tidy, column))


def matching(text: Column, pattern: str) -> NDArray[np.bool_]:
    return to_flags(pc.match_substring_regex(text, pattern, ignore_case=True))


def contains(text: Column, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(text.cast(pa.string()), mark)).as_py())


def plain_numbers(text: Column, decimal: str = ".") -> NDArray[np.float64] | None:
    """The values, if every cell is null or a number as programs write it."""

    def parse(piece: Column) -> NDArray[np.float64]:
        if decimal == "," and contains(piece, "."):
            raise pa.ArrowInvalid
        return to_floats(piece if decimal == "." else pc.replace_substring(piece, ",", "."))

    try:
        if len(text) > _TRIAL_ROWS:
            parse(text[:_TRIAL_ROWS])  # Arrow is slow to fail on many cells
        return np.concatenate(over_pieces(parse, text))
    except pa.ArrowInvalid:
        return None


def numbers(text: Column, decimal: str) -> NDArray[np.float64]:
    """With this decimal mark and any thousands marks. Null is NaN, and the unreadable infinite."""
    return np.concatenate(over_pieces(partial(_numbers, decimal=decimal), text))


def _numbers(text: Column, decimal: str) -> NDArray[Any]:
    if (values := plain_numbers(text, decimal)) is not None:
        return values
    text = _in_ascii(text)
    text = pc.replace_substring_regex(text, r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2")
    text = pc.replace_substring_regex(text, r"[dD]([-+]\d+)$", r"e\1")  # Fortran's exponent
    thousands = f"[{',' if decimal == '.' else '.'}' ]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
    is_number = matching(text, rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?$")
    bare = pc.replace_substring_regex(text.filter(from_numpy(is_number)), thousands, "")
    values = np.where(to_flags(text.is_null()), np.nan, np.inf)
    values[is_number] = to_floats(pc.replace_substring(bare, ",", "."))
    return values


def _in_ascii(text: Column) -> Column:
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    text = pc.replace_substring_regex(text, "[\u2212\u2013]", "-")
    text = pc.replace_substring(text, "\u2019", "'")
    # Normalising all else too would turn 10² into 102.
    text = pc.replace_substring_regex(text, f"[^ -~{_SPACES}{_FULL_WIDTH}]", "?")
    return pc.utf8_normalize(text, "NFKC")
