"""The one writer: the input's rows with results beside them, in a file that appears whole."""

import csv
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.io.points import Points
from periclust.io.read import STANDARD_STREAM
from periclust.io.table import Table, identifier, literal

TABLE_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx", ".npy")
SKIPPED = -2  # the label of a skipped row in an array, which has no blanks

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384
_SHEET_CHARACTERS = 32_767  # in a cell
_SHEET_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?"


def check_destination(path: Path, formats: Collection[str], source: Path | None = None) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if not path.name.lower().endswith(tuple(formats)):
        raise ValueError(f"cannot write {path}: its extension must be one of {' '.join(formats)}")
    if path.exists():
        if not (path.is_file() and os.access(path, os.W_OK)):
            raise ValueError(f"cannot write {path}: it is not a writable file")
        if source is not None and _is_input(path, source):
            raise ValueError(f"cannot write {path}: it is the input")
    with _folder_beside(path):
        pass


def _is_input(path: Path, source: Path) -> bool:
    if source == STANDARD_STREAM:
        return os.path.samestat(path.stat(), os.fstat(0))
    return source.exists() and path.samefile(source)


@contextmanager
def _folder_beside(path: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".periclust-", dir=path.resolve().parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only if the block succeeds."""
    with _folder_beside(path) as folder:
        draft = folder / path.name.lower()
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())


def check_room(path: Path, table: Table, points: Points) -> None:
    """Refuse, before the fit, a table too large for the format."""
    too_large = len(points.used) > _SHEET_ROWS or len(table.names) >= _SHEET_COLUMNS
    if too_large and path.suffix.lower() == ".xlsx":
        raise ValueError(
            f"cannot write {path}: a sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} "
            "columns; use .parquet or .csv"
        )


def write_table(
    path: Path,
    table: Table,
    points: Points,
    added: Mapping[str, NDArray[Any]],
    *,
    only: NDArray[Any] | None = None,
    without: int | None = None,
) -> None:
    """Write the table with columns `added`, which have a value for each of the points.

    Skipped rows get blanks. A .npy file holds the first added column alone. `only` writes no rows
    but those points, ascending, for which alone `added` has values. `without` is a column to omit.
    """
    used = points.used
    if only is not None:
        used = np.zeros_like(used)
        used[np.flatnonzero(points.used)[only]] = True
    columns = [_for_every_row(values, used) for values in added.values()]
    if path.suffix.lower() == ".npy":
        with whole_file(path) as draft:
            np.save(draft, columns[0])
        return

    names = list(table.names) if any(table.names) else [*map(table.name, range(len(table.names)))]
    names = [name for i, name in enumerate(names) if i != without]
    for name in added:
        names.append(_unused(name, names))
        if names[-1] != name:
            table.notes.append(f"The input has a column {name!r}; the new one is {names[-1]!r}.")
    table.db.register("added", {"used": used} | {f"a{i}": c for i, c in enumerate(columns)})
    is_typed = path.suffix.lower() in (".parquet", ".xlsx")
    cells = _typed_cells(table, points) if is_typed else [f"c{i}" for i in range(len(table.names))]
    cells = [cell for i, cell in enumerate(cells) if i != without]
    cells += [f"CASE WHEN used THEN a{i} END" for i in range(len(columns))]
    fields = (f"{cell} AS {identifier(names[i] or f'column{i}')}" for i, cell in enumerate(cells))
    query = f"SELECT {', '.join(fields)} FROM cells POSITIONAL JOIN added"
    query += "" if only is None else " WHERE used"

    if path == STANDARD_STREAM:
        _write_text(table, query, names, draft := table.scratch / "output.csv")
        with draft.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    _write_query(table, query, names, path)


def write_columns(path: Path, table: Table, columns: Mapping[str, NDArray[Any]]) -> None:
    """Write a new table of numbers, through the database of `table`. NaN becomes a blank."""
    if path.suffix.lower() == ".xlsx" and len(next(iter(columns.values()))) > _SHEET_ROWS:
        raise ValueError(f"cannot write {path}: a sheet holds {_SHEET_ROWS:,} rows; use .csv")
    arrays = {f"a{i}": np.ascontiguousarray(values) for i, values in enumerate(columns.values())}
    table.db.register("numbers", arrays)
    fields = (f"a{i} AS {identifier(name)}" for i, name in enumerate(columns))
    _write_query(table, f"SELECT {', '.join(fields)} FROM numbers", list(columns), path)


def _write_query(table: Table, query: str, names: list[str], path: Path) -> None:
    with whole_file(path) as draft:
        if draft.suffix == ".parquet":
            _copy(table, query, draft, "FORMAT parquet")
        elif draft.suffix == ".xlsx":
            _write_sheet(table, query, names, draft)
        else:
            _write_text(table, query, names, draft)


def _for_every_row(values: NDArray[Any], used: NDArray[np.bool_]) -> NDArray[Any]:
    if len(values) == len(used):
        return values
    spread = np.full(len(used), SKIPPED, dtype=values.dtype)
    spread[used] = values
    return spread


def _unused(name: str, names: list[str]) -> str:
    taken = {other.strip().lower() for other in names}
    candidates = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _typed_cells(table: Table, points: Points) -> list[str]:
    """SQL for each column, in which a text file's numbers are numbers unless that changes them."""
    cells = [f"c{i}" for i in range(len(table.names))]
    if table.separator is None:
        return cells
    for i, cell in enumerate(cells):
        is_whole = f"TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}"
        # 1.10 is a number where it was clustered, but elsewhere it may be a version.
        is_real = f"regexp_full_match({cell}, '{_PLAIN_NUMBER}')"
        if i not in points.columns:
            is_real += rf" AND NOT regexp_matches({cell}, '\.\d+0$')"
        for type_, fits in (("BIGINT", is_whole), ("DOUBLE", is_real)):
            misfit = f"FROM cells WHERE {cell} IS NOT NULL AND ({fits}) IS NOT TRUE LIMIT 1"
            if not table.db.sql(misfit).fetchall():
                cells[i] = f"{cell}::{type_}"
                break
    return cells


def _copy(table: Table, query: str, path: Path, options: str) -> None:
    import duckdb

    try:
        table.run(lambda db: db.sql(f"COPY ({query}) TO {literal(path)} ({options})"))
    except duckdb.IOException as error:
        cause = re.search(r'": (\w[\w /]+)', str(error))  # the system's words, after a quoted path
        raise OSError(cause[1] if cause else str(error)) from error


def _write_text(table: Table, query: str, names: list[str], path: Path) -> None:
    separator = "\t" if path.name.endswith((".tsv", ".tsv.gz")) else ","
    # DuckDB's own header would rename blank and repeated names.
    header = io.StringIO()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    options = f"HEADER false, PREFIX {literal(header.getvalue())}, SUFFIX '\n'"
    _copy(table, query, path, f"FORMAT csv, DELIMITER '{separator}', {options}")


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
        raise OSError(str(error)) from error
    draft.write_bytes(packed.getbuffer())


def _write_sheet(table: Table, query: str, names: list[str], path: Path) -> None:
    rows = table.db.sql(query)
    # A sheet has no zones, lists or bytes, and keeps 15 digits of an integer.
    rows = rows.select(
        ", ".join(_for_sheet(f"#{i + 1}", str(type_)) for i, type_ in enumerate(rows.types))
    )
    with _workbook(path) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _SHEET_FORMATS.items()}
        for r, row in enumerate([names, *rows.fetchall()]):
            for c, cell in enumerate(row):
                if isinstance(cell, str) and len(cell) > _SHEET_CHARACTERS:
                    raise ValueError(
                        f"row {r} of column {names[c]!r} has more than the {_SHEET_CHARACTERS:,} "
                        "characters that a sheet's cell holds; use .parquet or .csv"
                    )
                if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 1e15):
                    sheet.write_string(r, c, str(cell))  # never a formula or a link
                else:
                    sheet.write(r, c, cell, formats.get(type(cell)))


def _for_sheet(cell: str, type_: str) -> str:
    is_native = re.fullmatch(r"\w*(INT|INTEGER)|DOUBLE|BOOLEAN|DATE|TIME|TIMESTAMP(_\w+)?", type_)
    if type_.startswith(("FLOAT", "DECIMAL")) and not type_.endswith("]"):
        return f"{cell}::VARCHAR::DOUBLE"
    return cell if is_native else f"{cell}::VARCHAR"
