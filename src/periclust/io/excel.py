"""Reads a sheet of a workbook. A column whose cells have one type keeps it."""

import csv
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from periclust.errors import InputError
from periclust.io.layout import SAMPLE_ROWS, find_layout
from periclust.io.table import Table
from periclust.io.text import load_csv

_TYPES: list[tuple[set[type], str]] = [
    ({int}, "BIGINT"),
    ({int, float}, "DOUBLE"),
    ({date}, "DATE"),
    ({date, datetime}, "TIMESTAMP"),
    ({time}, "TIME"),
    ({bool}, "BOOLEAN"),
]


def read_sheet(table: Table, path: Path, *, sheet: str | None, header: int | None) -> None:
    """Fill `table` from the named sheet, or from the first that is neither hidden nor empty."""
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"there is no sheet {sheet!r}; the sheets are {names}")
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        for name in [sheet] if sheet else shown or names:
            found = book.get_sheet_by_name(name, load_merged_cells=False)
            if cells := found.to_python(skip_empty_area=False):
                break
    if sheet is None and len(names) > 1:
        table.notes.append(f"Read sheet {name!r} of {names}; --sheet picks another.")

    rows = [[_exact(cell) for cell in row] for row in cells]
    sample = [list(map(str, row)) for row in rows[: SAMPLE_ROWS + (header or 0)]]
    table.names, first_row = find_layout(sample, header)
    rows = rows[first_row:]
    body = table.scratch / "body.csv"
    with body.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    types = [_type_of([row[i] for row in rows]) for i in range(len(table.names))]
    load_csv(table, body, ",", types)


def _exact(cell: object) -> object:
    """The cell as it was typed: a workbook stores 12 as 12.0, and 24:00 as one day."""
    if isinstance(cell, timedelta) and (seconds := round(cell.total_seconds())) >= 0:
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _type_of(column: Sequence[object]) -> str:
    found = {type(cell) for cell in column if cell != ""}
    return next((name for types, name in _TYPES if found and found <= types), "VARCHAR")
