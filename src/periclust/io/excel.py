"""Reads a sheet of a workbook. Each cell keeps its type."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from periclust.errors import InputError, parsing
from periclust.io.headers import find_layout, holds_values
from periclust.io.layout import SAMPLE_ROWS
from periclust.io.table import Table
from periclust.io.text import load_csv, take_layout

_TYPES: list[tuple[set[type], str]] = [
    ({int}, "BIGINT"),
    ({int, float}, "DOUBLE"),
    ({date}, "DATE"),
    ({date, datetime}, "TIMESTAMP"),
    ({time}, "TIME"),
    ({bool}, "BOOLEAN"),
]
_ABOUT_THE_DATA = re.compile(r"(?i)notes?|read ?me|info|about|meta ?data|cover|contents|legend")


def read_sheet(
    table: Table,
    path: Path,
    *,
    sheet: str | None,
    header: int | None,
    wanted: Sequence[str],
    codes: Sequence[str],
) -> None:
    """Fill `table` from the named sheet, or else from the one with the `wanted` columns."""
    with parsing():
        book = CalamineWorkbook.from_path(path)
    with book:
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"there is no sheet {sheet!r}; the sheets are {names}")
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        candidates = sorted(shown or names, key=lambda name: bool(_ABOUT_THE_DATA.fullmatch(name)))
        best, rows = (-1, False, False), list[list[object]]()
        for name in [sheet] if sheet else candidates:
            with parsing():
                found = book.get_sheet_by_name(name, load_merged_cells=False)
                cells = found.to_python(skip_empty_area=False, preserve_errors=True)
            if (merit := _merit(table, _sample(cells, header), header, wanted)) > best:
                best, chosen, rows = merit, name, [[*map(_exact, row)] for row in cells]
            if best == (len(wanted), True, True):
                break
    if sheet is None and len(names) > 1:
        table.notes.append(f"Read sheet {chosen!r} of {names}; --sheet picks another.")
    sample = _sample(rows, header)
    layout = find_layout(sample, header, codes=codes)
    take_layout(table, layout, [", ".join(filter(None, sample[n])) for n in layout.left_out])
    _load(table, rows[layout.first_row :])


def _sample(rows: Sequence[Sequence[object]], header: int | None) -> list[list[str]]:
    return [
        [str(_text(_exact(cell))) for cell in row] for row in rows[: SAMPLE_ROWS + (header or 0)]
    ]


def _merit(
    table: Table, sample: list[list[str]], header: int | None, wanted: Sequence[str]
) -> tuple[int, bool, bool]:
    """How many of the wanted columns a sheet has, whether it has data, and whether anything."""
    with suppress(InputError):
        table.names, first_row, *_ = find_layout(sample, header)
        names = (
            [text, text.rpartition(":")[0] or text, text.partition("..")[0]] for text in wanted
        )
        n_found = sum(any(table.locate(name) is not None for name in forms) for forms in names)
        return n_found, holds_values(sample[first_row:]), True
    return 0, False, False


def _load(table: Table, rows: list[list[object]]) -> None:
    columns = [[row[i] for row in rows] for i in range(len(table.names))]
    kinds = [{type(cell) for cell in column if cell != ""} for column in columns]
    types = [
        next((name for allowed, name in _TYPES if found and found <= allowed), "VARCHAR")
        for found in kinds
    ]
    mixed = [i for i, found in enumerate(kinds) if types[i] == "VARCHAR" and found - {str}]
    for i in mixed:
        table.facts[i].originals = columns[i]
        columns[i] = [*map(_text, columns[i])]
        columns.append([*map(_without_marks, columns[i])])
    body = table.scratch / "body.csv"
    with body.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerows(zip(*columns, strict=True))
    arrays = load_csv(table, body, ",", types + ["VARCHAR"] * len(mixed))
    table.arrays = arrays[: len(types)]
    for i, array in zip(mixed, arrays[len(types) :], strict=True):
        table.facts[i].unambiguous = array


def _exact(cell: object) -> object:
    """The cell as it was typed: a workbook stores 12 as 12.0."""
    if isinstance(cell, CellError):
        return cell.value
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _text(cell: object) -> object:
    """A workbook stores 24:00 as one day."""
    if isinstance(cell, timedelta) and (seconds := round(cell.total_seconds(), 3)) >= 0:
        minutes, seconds = divmod(seconds, 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{'0' * (seconds < 10)}{seconds:g}"
    return cell


def _without_marks(cell: object) -> object:
    """1.234 as 1234e-3, which means the same whichever decimal mark the text beside it has."""
    if not isinstance(cell, float):
        return cell
    is_negative, digits, exponent = Decimal(repr(cell)).as_tuple()
    return f"{'-' * is_negative}{''.join(map(str, digits))}e{exponent}"
