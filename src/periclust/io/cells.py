"""Turns a column's cells into numbers: what is missing becomes NaN, what is unreadable an error."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.table import Kind, Table


@dataclass(frozen=True)
class Spelling:
    """What the user says of how cells are written; None leaves it to the cells."""

    na: tuple[str, ...] = ()  # CODE or COLUMN=CODE
    decimal: str | None = None
    day_first: bool | None = None
    timezone: str | None = None
    keep_codes: bool = False

    def codes(self, table: Table) -> dict[str, tuple[int | None, str]]:
        """Each of `na` as the one column that it is for, if any, and its code."""
        parts = {text: text.rpartition("=") for text in self.na}
        return {
            text: (table.index(name), code) if re.search(r"\w", name) else (None, text)
            for text, (name, _, code) in parts.items()
        }

    def for_column(self, table: Table, column: int) -> "Spelling":
        own = (code for at, code in self.codes(table).values() if at in (None, column))
        return replace(self, na=tuple(own))


@dataclass
class Cells:
    """One column of a table. This class reads stored numbers, and `TextCells` all else."""

    table: Table
    column: int
    spelling: Spelling  # for this column
    codes_met: set[str] = field(default_factory=set)  # among the numbers that were read

    @property
    def name(self) -> str:
        return self.table.name(self.column)

    @cached_property
    def kind(self) -> Kind:
        return self.table.kind(self.column)

    @property
    def codes(self) -> tuple[str, ...]:
        return *self.spelling.na, *self.table.facts[self.column].codes

    @cached_property
    def holds_numbers(self) -> bool:
        return True

    def holds_times(self) -> bool:
        return False

    def holds_dates(self) -> bool:
        """Of a column of times: whether they are more than durations or times of day."""
        return True

    def compass_turns(self) -> NDArray[np.float64] | None:
        """N is 0, E is 0.25, and so on; None unless the column holds compass points."""
        return None

    def distinct(self) -> tuple[list[Any], NDArray[np.int64]]:
        """The different cells, and each row's place among them, which is -1 if it is missing."""
        numbers = self.numbers()
        values, places = np.unique(numbers, return_inverse=True)
        return values[~np.isnan(values)].tolist(), np.where(np.isnan(numbers), -1, places)

    def holds(self, code: str) -> bool:
        """Whether a code for a missing value occurs."""
        return code in self.codes_met

    @cached_property
    def unchecked_numbers(self) -> NDArray[Any]:
        """Infinite where a cell is no number."""
        return self.table.floats(self.column)

    def numbers(self) -> NDArray[np.float64]:
        values = self.unchecked_numbers
        for code in self.codes:
            if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", code) and self.spelling.decimal != ",":
                continue  # -9,999 may not be -9.999, so it matches as text alone
            with suppress(ValueError), np.errstate(over="ignore"):
                if (is_code := values == float(code.replace(",", "."))).any():
                    values = np.where(is_code, np.nan, values)
                    self.codes_met.add(code)
        return self.checked(values, "a finite number")

    def checked(self, values: NDArray[Any], expected: str) -> NDArray[np.float64]:
        """Name the first cell whose value is infinite."""
        if len(bad := np.flatnonzero(np.isinf(values))):
            cell = self.table.cell(self.column, bad[0])
            others = f" (as in {len(bad) - 1:,} more rows)" if len(bad) > 1 else ""
            may_be_header = bad[-1] == 0 and self.kind == "text"
            raise InputError(
                f"row {self.table.n_before + bad[0] + 1} of column {self.name!r} holds "
                f"{cell[:80]!r}, which is not {expected}{others}; if it marks a unit or a missing "
                "value, skip its row with --na"
                + "; if that row holds the names, give --header"
                * int(may_be_header)
            )
        return np.asarray(values, dtype=np.float64)
