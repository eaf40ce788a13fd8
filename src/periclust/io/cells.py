"""Turns a column's cells into numbers: what is missing becomes NaN, what is unreadable an error."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.layout import MISSING
from periclust.io.table import FIRST_ROWS, Kind, Table, literal

_COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_SPACES = " \t\u00a0\u2009\u202f"


@dataclass(frozen=True)
class Spelling:
    """What the user says of how cells are written; None leaves it to the cells."""

    na: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None
    timezone: str | None = None


@dataclass
class Cells:
    """One column of a table, and the ways to read it."""

    table: Table
    column: int
    spelling: Spelling

    @property
    def name(self) -> str:
        return self.table.name(self.column)

    @property
    def kind(self) -> Kind:
        return self.table.kind(self.column)

    @property
    def text(self) -> str:
        """SQL for the cell without surrounding spaces."""
        return f"trim(c{self.column}::VARCHAR, '{_SPACES}')"

    @property
    def is_missing(self) -> str:
        """SQL for whether the cell is blank or one of the codes for a missing value."""
        codes = [*MISSING, *(code.strip().lower() for code in self.spelling.na)]
        return f"coalesce(lower({self.text}) IN ({', '.join(map(literal, codes))}), true)"

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether numbers outweigh words; a word that recurs, such as `calm`, counts once."""
        if self._plain_numbers is not None:
            return self.kind == "number" or not np.isnan(self._plain_numbers).all()
        return self._mostly(f"coalesce({self._number('.')}, {self._number(',')}) IS NOT NULL")

    def holds_compass_points(self) -> bool:
        return self._mostly(f"{self._compass_turn} IS NOT NULL")

    def holds_times(self) -> bool:
        looks_like_time = rf"regexp_matches({self.text}, '\d:\d\d|\d[-/]\d+[-/]\d')"
        return self.kind == "time" or self._mostly(looks_like_time)

    def numbers(self) -> NDArray[np.float64]:
        if self._plain_numbers is not None:
            return self._checked(self._plain_numbers, "a finite number")
        return self.evaluate(self._number(self._decimal_mark()), "a finite number")

    def compass_turns(self) -> NDArray[np.float64]:
        """N is 0, E is 0.25, and so on."""
        return self.evaluate(self._compass_turn, "a compass point")

    def evaluate(self, value: str, expected: str) -> NDArray[np.float64]:
        """Compute the SQL `value`, which is null for a cell that is not what is `expected`."""
        return self._checked(self.table.evaluate([self._marking_faults(value)])[0], expected)

    def _marking_faults(self, value: str) -> str:
        """SQL that is null for a missing cell and infinite for an unreadable one."""
        if self.spelling.na:
            value = f"CASE WHEN NOT {self.is_missing} THEN {value} END"
        return f"coalesce({value}, CASE WHEN NOT {self.is_missing} THEN 'inf'::DOUBLE END)"

    @cached_property
    def _plain_numbers(self) -> NDArray[Any] | None:
        """The values, if no cell leaves anything to decide. Most columns need only this pass."""
        read_plain_numbers([self])
        return self._plain_numbers

    @property
    def _plain_number(self) -> str:
        cell = f"c{self.column}::VARCHAR"
        marks = "_." if self.spelling.decimal == "," or self.table.separator == ";" else "_"
        doubtful = " OR ".join(f"contains({cell}, '{mark}')" for mark in marks)
        return self._marking_faults(
            f"CASE WHEN NOT ({doubtful}) THEN TRY_CAST({cell} AS DOUBLE) END"
        )

    def _checked(self, values: NDArray[Any], expected: str) -> NDArray[np.float64]:
        for code in self.spelling.na:
            if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", code) and self.spelling.decimal != ",":
                continue  # -9,999 may not be -9.999, so it matches as text alone
            with suppress(ValueError):
                values = np.where(values == float(code.replace(",", ".")), np.nan, values)
        if len(bad := np.flatnonzero(np.isinf(values))):
            cell = self.table.cell(self.column, bad[0])
            others = f" (as in {len(bad) - 1:,} more rows)" if len(bad) > 1 else ""
            meaning = "a unit or a missing value" if bad[-1] == 0 else "a missing value"
            raise InputError(
                f"row {bad[0] + 1} of column {self.name!r} holds {cell[:80]!r}, which is not "
                f"{expected}{others}; if it marks {meaning}, skip its row with --na"
            )
        return np.asarray(values, dtype=np.float64)

    def _mostly(self, condition: str) -> bool:
        """Whether this is a column of text in which at least half the cells meet the condition."""
        if self.kind != "text":
            return False
        met, not_met = self._tally(condition)
        return met > 0 and met >= not_met

    def _tally(self, verdict: str) -> tuple[int, int]:
        return self.table.tally(self.column, f"CASE WHEN NOT {self.is_missing} THEN {verdict} END")

    @property
    def _compass_turn(self) -> str:
        return f"(list_position({_COMPASS.split()}, upper({self.text})) - 1) / 16"

    def _number(self, decimal: str) -> str:
        """The cell as a number with this decimal mark and any thousands marks, or null."""
        cell, text = f"c{self.column}::VARCHAR", f"replace({self.text}, '\u2212', '-')"
        thousands = f"[{',' if decimal == '.' else '.'}''{_SPACES}]"
        grouped = rf"[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d*)?"
        ungrouped = f"""CASE
            WHEN regexp_full_match({text}, '{grouped}')
                THEN regexp_replace({text}, '{thousands}', '', 'g')
            WHEN NOT regexp_matches({text}, '{thousands}') THEN {text} END"""
        plain = (
            cell
            if decimal == "."
            else f"CASE WHEN NOT contains({cell}, '.') THEN replace({cell}, ',', '.') END"
        )
        tidied = f"replace({ungrouped}, ',', '.')"
        # SQL reads 1_2 as 12, but in a table it is a label.
        return f"""CASE WHEN NOT contains({cell}, '_')
            THEN coalesce(TRY_CAST({plain} AS DOUBLE), TRY_CAST({tidied} AS DOUBLE)) END"""

    def _decimal_mark(self) -> str:
        """The mark that this column's cells show, or else those of the other columns."""
        if self.spelling.decimal:
            return self.spelling.decimal
        if mark := self._evident_mark():
            return mark
        # 1.234 is in doubt only among semicolons, which go with decimal commas.
        doubtful = "[.,]" if self.table.separator == ";" else ","
        differs = f"{self._number('.')} <> {self._number(',')}"
        query = f"""SELECT c{self.column} FROM cells
            WHERE regexp_matches(c{self.column}::VARCHAR, '{doubtful}') AND {differs} LIMIT 1"""
        if not (ambiguous := self.table.db.sql(query).fetchall()):
            return "."
        others = [Cells(self.table, i, self.spelling) for i in range(len(self.table.names))]
        marks = {c._evident_mark() for c in others if c.kind == "text"}
        if len(marks := marks - {""}) == 1:
            return marks.pop()
        raise InputError(
            f"{ambiguous[0][0]!r} in column {self.name!r} may have a decimal or a thousands mark; "
            "give --decimal . or --decimal ,"
        )

    def _evident_mark(self) -> str:
        """The decimal mark of most cells that can be read in only one way, if there are any."""
        cell = f"c{self.column}::VARCHAR"
        has_mark = f"contains({cell}, '.') OR contains({cell}, ',')"
        point, comma = self._number("."), self._number(",")
        points, commas = self._tally(f"""CASE WHEN {has_mark}
            THEN nullif({point} IS NOT NULL, {comma} IS NOT NULL) END""")
        return "." if points > commas else "," if commas else ""


def read_plain_numbers(columns: Sequence[Cells]) -> None:
    """Take the first pass over columns of one table together, which is faster than one by one."""
    table = columns[0].table
    stored = [cells.column for cells in columns if cells.kind == "number"]
    found = dict(zip(stored, table.floats(stored), strict=True))
    sql = {cells.column: cells._plain_number for cells in columns if cells.kind == "text"}
    likely = table.always_met({i: f"NOT isinf({value})" for i, value in sql.items()}, FIRST_ROWS)
    parsed = zip(likely, table.evaluate([sql[i] for i in likely]), strict=True)
    found |= {i: values for i, values in parsed if not np.isinf(values).any()}
    for cells in columns:
        cells._plain_numbers = found.get(cells.column)
