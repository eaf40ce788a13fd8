"""Reads a column of text as numbers or as compass points."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io import numerals
from periclust.io.arrow import Column, to_floats
from periclust.io.cells import Cells
from periclust.io.cycles import COMPASS
from periclust.io.words import MISSING

_TURNS = {point: i / 16 for i, point in enumerate(COMPASS)}
_FIRST_ROWS = 4096
# Such as a detection limit, or a reading below it.
_BOUND = r"^([<>≤≥~]=? ?([-+]?[\d.,]+(e[-+]?\d+)?|lo[dq]|m?dl)|n\.?d\.?|b[dq]l|trace)$"


class TextCells(Cells):
    @cached_property
    def text(self) -> Column:
        """Without surrounding spaces, and null where a value is missing."""
        return self._tidied(self._written)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether numbers outweigh words; a word that recurs, such as `calm`, counts once."""
        if self.kind != "text":
            return self.kind == "number"
        if self._plain_numbers is not None:
            return not np.isnan(self._plain_numbers).all()
        is_number = np.isfinite(_readings(self._sample)).any(axis=0)
        is_word = ~is_number & ~numerals.matching(self._sample, _BOUND)
        return bool(is_number.any() and 2 * is_word.sum() <= len(is_word))

    def holds_times(self) -> bool:
        return self.kind == "time" or self._mostly(r"\d:\d\d|\d[-/]\d+[-/]\d")

    def holds_dates(self) -> bool:
        if self.kind == "time":
            return str(self.table.type(self.column)).startswith(("date", "timestamp"))
        return not self._mostly(r"^\d\d?:\d\d[^-/]*$")

    def holds(self, code: str) -> bool:
        if super().holds(code) or self.kind == "other":
            return super().holds(code)
        return bool(numerals.matching(self._written, rf"^\s*{re.escape(code.strip())}\s*$").any())

    @cached_property
    def unchecked_numbers(self) -> NDArray[Any]:
        if self._plain_numbers is not None:
            return self._plain_numbers
        mark = self._decimal_mark()
        values = numerals.plain_numbers(self._written, mark) if mark == "," else None
        return numerals.numbers(self.text, mark) if values is None else values

    def compass_turns(self) -> NDArray[np.float64] | None:
        if not self._mostly(f"^({'|'.join(_TURNS)})$"):
            return None
        words, places = self.distinct()
        turns = np.array([*(_TURNS.get(word.upper(), np.inf) for word in words), np.nan])
        return self.checked(turns[places], "a compass point")

    def distinct(self) -> tuple[list[str], NDArray[np.int64]]:
        coded = self.text.cast("large_string").combine_chunks().dictionary_encode()
        places = np.nan_to_num(to_floats(coded.indices), nan=-1).astype(np.int64)
        return coded.dictionary.to_pylist(), places

    @cached_property
    def _written(self) -> Column:
        cells = self.table.facts[self.column].unambiguous
        cells = self.table.column(self.column) if cells is None else cells
        try:
            return cells if cells.type == "string" else cells.cast("large_string")
        except (NotImplementedError, ValueError):
            raise InputError(
                f"column {self.name!r} holds {cells.type}, not single values"
            ) from None

    def _tidied(self, cells: Column) -> Column:
        return numerals.tidied(cells, [*MISSING, *(code.strip() for code in self.codes)])

    @cached_property
    def _sample(self) -> Column:
        """The different cells of the first rows, which stand for all unless they are missing."""
        first = self._tidied(self._written[:_FIRST_ROWS]).drop_null()
        return (first if len(first) else self.text.drop_null()[:_FIRST_ROWS]).unique()

    @cached_property
    def _plain_numbers(self) -> NDArray[Any] | None:
        """The values, if no cell leaves anything to decide. Most columns need only this."""
        is_point_in_doubt = self.spelling.decimal == "," or self.table.separator == ";"
        if is_point_in_doubt and numerals.contains(self._written, "."):
            return None
        return numerals.plain_numbers(self._written)

    def _mostly(self, pattern: str) -> bool:
        """Whether this is a column of text in which at least half the cells match."""
        if self.kind != "text":
            return False
        matches = numerals.matching(self._sample, pattern)
        return bool(matches.any() and 2 * matches.sum() >= len(matches))

    def _decimal_mark(self) -> str:
        """The mark that this column's cells show, or else those of the other columns."""
        if mark := self.spelling.decimal or _evident_mark(self._sample):
            return mark
        # 1.234 is in doubt only among semicolons, which go with decimal commas.
        doubtful = ".," if self.table.separator == ";" else ","
        if not any(numerals.contains(self.text, mark) for mark in doubtful):
            return "."
        if mark := _evident_mark(self.text):
            return mark
        point, comma = readings = _readings(self.text)
        if not (is_ambiguous := np.isfinite(readings).all(axis=0) & (point != comma)).any():
            return "."
        others = (TextCells(self.table, i, self.spelling) for i in range(len(self.table.names)))
        marks = {_evident_mark(other._sample) for other in others if other.kind == "text"}
        if len(marks := marks - {""}) == 1:
            return marks.pop()
        raise InputError(
            f"{self.table.cell(self.column, int(is_ambiguous.argmax()))!r} in column {self.name!r} "
            "may have a decimal or a thousands mark; give --decimal . or --decimal ,"
        )


def _readings(text: Column) -> NDArray[np.float64]:
    """The values with a decimal point, and with a decimal comma."""
    return np.array([numerals.numbers(text, mark) for mark in ".,"])


def _evident_mark(text: Column) -> str:
    """The decimal mark of most cells that can be read in only one way, if there are any."""
    point, comma = np.isfinite(_readings(text))
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return "." if points > commas else "," if commas else ""
