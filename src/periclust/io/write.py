"""The one writer: the input's rows with results beside them, in a file that appears whole."""

import os
import shutil
import sys
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.formats import SHEET_COLUMNS, SHEET_ROWS, save_query
from periclust.io.points import Points
from periclust.io.read import STANDARD_STREAM
from periclust.io.table import FIRST_ROWS, Table, identifier

TABLE_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx", ".npy")
PICTURE_FORMATS = (".png", ".svg", ".pdf")
SKIPPED = -2  # the label of a skipped row in an array, which has no blanks

_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?"


def check_destination(path: Path, formats: Collection[str], source: Path | None = None) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if not path.name.lower().endswith(tuple(formats)):
        raise InputError(f"cannot write {path}: its extension must be one of {' '.join(formats)}")
    if path.exists():
        if not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(f"cannot write {path}: it is not a writable file")
        if source is not None and _is_input(path, source):
            raise InputError(f"cannot write {path}: it is the input")
    with _folder_beside(path):
        pass


def _is_input(path: Path, source: Path) -> bool:
    if source == STANDARD_STREAM:
        return os.path.samestat(path.stat(), os.fstat(0))
    return source.exists() and path.samefile(source)


@contextmanager
def _folder_beside(path: Path) -> Iterator[Path]:
    # Not from `tempfile`: on Windows, a file would inherit its folder's private permissions.
    folder = path.resolve().parent / f".periclust-{uuid.uuid4().hex}"
    try:
        folder.mkdir()
        yield folder
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only if the block succeeds."""
    with _folder_beside(path) as folder:
        draft = folder / path.name.lower()
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())


def check_room(path: Path | None, table: Table, n_rows: int) -> None:
    """Refuse, before they are made, more rows or columns than the format holds."""
    too_large = n_rows > SHEET_ROWS or len(table.names) >= SHEET_COLUMNS
    if too_large and path and path.suffix.lower() == ".xlsx":
        raise InputError(
            f"cannot write {path}: a sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} "
            "columns; use .parquet or .csv"
        )


def write_table(
    path: Path,
    table: Table,
    points: Points,
    added: Mapping[str, NDArray[Any]],
    *,
    only: NDArray[Any] | None = None,
    replacing: int | None = None,
) -> None:
    """Write the table with columns `added`, which have a value for each of the points.

    Skipped rows get blanks. A .npy file holds the first added column alone. `only` writes no rows
    but those points, ascending, for which alone `added` has values. The last added column takes
    the place of the column `replacing`.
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
    for name in added if replacing is None else list(added)[:-1]:
        names.append(_unused(name, names))
        if names[-1] != name:
            table.notes.append(f"The input has a column {name!r}; the new one is {names[-1]!r}.")
    table.db.register("added", {"used": used} | {f"a{i}": c for i, c in enumerate(columns)})
    is_typed = path.suffix.lower() in (".parquet", ".xlsx")
    cells = _typed_cells(table, points) if is_typed else [f"c{i}" for i in range(len(table.names))]
    cells += [f"CASE WHEN used THEN a{i} END" for i in range(len(columns))]
    if replacing is not None:
        cells[replacing] = cells.pop()
    fields = (f"{cell} AS {identifier(names[i] or f'column{i}')}" for i, cell in enumerate(cells))
    query = f"SELECT {', '.join(fields)} FROM cells POSITIONAL JOIN added"
    query += "" if only is None else " WHERE used"

    if path == STANDARD_STREAM:
        save_query(table, query, names, draft := table.scratch / "output.csv")
        with draft.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with whole_file(path) as draft:
        save_query(table, query, names, draft)


def write_columns(path: Path, table: Table, columns: Mapping[str, NDArray[Any]]) -> None:
    """Write a new table of numbers, through the database of `table`. NaN becomes a blank."""
    if path.suffix.lower() == ".xlsx" and len(next(iter(columns.values()))) > SHEET_ROWS:
        raise InputError(f"cannot write {path}: a sheet holds {SHEET_ROWS:,} rows; use .csv")
    arrays = {f"a{i}": np.ascontiguousarray(values) for i, values in enumerate(columns.values())}
    table.db.register("numbers", arrays)
    fields = (f"a{i} AS {identifier(name)}" for i, name in enumerate(columns))
    with whole_file(path) as draft:
        save_query(table, f"SELECT {', '.join(fields)} FROM numbers", list(columns), draft)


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
    whole = {i: f"TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}" for i, cell in enumerate(cells)}
    real = {i: f"regexp_full_match({cell}, '{_PLAIN_NUMBER}')" for i, cell in enumerate(cells)}
    # 1.10 is a number where it was clustered, but elsewhere it may be a version.
    for i in real.keys() - points.columns:
        real[i] += rf" AND NOT regexp_matches(c{i}, '\.\d+0$')"
    types: dict[int, str] = {}
    for type_, fits in (("BIGINT", whole), ("DOUBLE", real)):
        tests = {i: f"c{i} IS NULL OR ({fits[i]}) IS TRUE" for i in fits if i not in types}
        likely = {i: tests[i] for i in table.always_met(tests, FIRST_ROWS)}
        types |= dict.fromkeys(table.always_met(likely), type_)
    return [f"{cell}::{types.get(i, 'VARCHAR')}" for i, cell in enumerate(cells)]
