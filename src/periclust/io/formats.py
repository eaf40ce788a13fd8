"""Saves the result of a query as text, Parquet or a workbook."""

import csv
import io
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from periclust.errors import InputError
from periclust.io.table import Table, literal

SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384

_SHEET_CHARACTERS = 32_767  # in a cell
_SHEET_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}


def save_query(table: Table, query: str, names: list[str], path: Path) -> None:
    """The extension of `path`, in lower case, names the format."""
    if path.suffix == ".parquet":
        copy_query(table, query, path, "FORMAT parquet")
    elif path.suffix == ".xlsx":
        _write_sheet(table, query, names, path)
    else:
        _write_text(table, query, names, path)


def copy_query(table: Table, query: str, path: Path, options: str) -> None:
    import duckdb

    try:
        table.run(lambda db: db.execute(f"COPY ({query}) TO {literal(path)} ({options})"))
    except duckdb.IOException as error:
        cause = re.search(r'": (\w[\w /]+)', str(error))  # the system's words, after a quoted path
        raise OSError(cause[1] if cause else str(error)) from error


def _write_text(table: Table, query: str, names: list[str], path: Path) -> None:
    separator = "\t" if path.name.endswith((".tsv", ".tsv.gz")) else ","
    # DuckDB's own header would rename blank and repeated names.
    header = io.StringIO()
    csv.writer(header, delimiter=separator, lineterminator="\r\n").writerow(names)
    line = header.getvalue().removesuffix("\r\n") + "\n"  # only what ends a line gets quotes
    options = f"HEADER false, PREFIX {literal(line)}, SUFFIX '\n'"
    copy_query(table, query, path, f"FORMAT csv, DELIMITER '{separator}', {options}")


@contextmanager
def _workbook(draft: Path) -> Iterator[Any]:
    """A workbook that keeps its scratch files beside the draft, and fails with an OSError."""
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": draft.parent}
    packed = io.BytesIO()  # on a full disk, an open archive would fail again when collected
    try:
        with xlsxwriter.Workbook(packed, options) as book:
            yield book
    except xlsxwriter.exceptions.FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # closes the archive before its buffer
        raise OSError(str(error)) from error
    draft.write_bytes(packed.getvalue())


def _write_sheet(table: Table, query: str, names: list[str], path: Path) -> None:
    rows = table.db.sql(query)
    # A sheet has no zones, lists or bytes.
    rows = rows.select(
        ", ".join(_for_sheet(f"#{i + 1}", str(type_)) for i, type_ in enumerate(rows.types))
    )
    with _workbook(path) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _SHEET_FORMATS.items()}
        for r, row in enumerate([names, *rows.fetchall()]):
            for c, cell in enumerate(row):
                if isinstance(cell, str) and len(cell) > _SHEET_CHARACTERS:
                    raise InputError(
                        f"row {r} of column {names[c]!r} has more than the {_SHEET_CHARACTERS:,} "
                        "characters that a sheet's cell holds; use .parquet or .csv"
                    )
                if _stays_text(cell):
                    sheet.write_string(r, c, str(cell))  # never a formula or a link
                else:
                    sheet.write(r, c, cell, formats.get(type(cell)))


def _stays_text(cell: object) -> bool:
    """A sheet keeps 15 digits of an integer, and its calendar is sound only from 1901."""
    if isinstance(cell, date):
        return cell.year <= 1900
    return isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 1e15)


def _for_sheet(cell: str, type_: str) -> str:
    is_native = re.fullmatch(r"\w*(INT|INTEGER)|DOUBLE|BOOLEAN|DATE|TIME|TIMESTAMP(_\w+)?", type_)
    if type_.startswith(("FLOAT", "DECIMAL")) and not type_.endswith("]"):
        return f"{cell}::VARCHAR::DOUBLE"
    return cell if is_native else f"{cell}::VARCHAR"
