"""The one writer: the input's rows with results beside them, in a file that appears whole."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from itertools import compress, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.destinations import whole_file
from periclust.io.points import Points
from periclust.io.read import STANDARD_STREAM
from periclust.io.table import Table

SKIPPED = -2  # the label of a skipped row in an array, which has no blanks
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384


def check_room(path: Path | None, table: Table, n_rows: int) -> None:
    """Refuse, before they are made, more rows or columns than the format holds."""
    if path:
        _check_sheet(path, n_rows, len(table.names) + 1)


def _check_sheet(path: Path, n_rows: int, n_columns: int) -> None:
    if path.suffix.lower() == ".xlsx" and (n_rows > SHEET_ROWS or n_columns > SHEET_COLUMNS):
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

    from periclust.io.arrow import from_numpy, only_rows
    from periclust.io.formats import Output, in_common_types, save

    names = list(table.names) if any(table.names) else [*map(table.name, range(len(table.names)))]
    new_names: list[str] = []
    for name in added if replacing is None else list(added)[:-1]:
        new_names.append(_unused(name, names + new_names))
        if new_names[-1] != name:
            table.notes.append(
                f"The input has a column {name!r}; the new one is {new_names[-1]!r}."
            )
    is_typed = table.separator is not None and path.suffix.lower() in (".parquet", ".xlsx")
    clustered = set(points.columns)

    def batches() -> Iterator[list[Any]]:
        rows = slice(0)
        for own in in_common_types(table.batches, clustered) if is_typed else table.batches():
            rows = slice(rows.stop, rows.stop + len(own[0]))
            batch = own + [from_numpy(values[rows], used[rows]) for values in columns]
            if replacing is not None:
                batch[replacing] = batch.pop()
            yield batch if only is None else [only_rows(cells, used[rows]) for cells in batch]

    originals = {
        i: facts.originals if only is None else list(compress(facts.originals, used))
        for i, facts in table.facts.items()
        if facts.originals is not None and i != replacing
    }
    names = names[: table.n_stored] + new_names
    output = Output(names, batches(), table.metadata(replacing), originals)
    if path == STANDARD_STREAM:
        save(output, draft := table.scratch / "output.csv", table)
        with draft.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with whole_file(path) as draft:
        save(output, draft, table)


def write_columns(path: Path, table: Table, columns: Mapping[str, NDArray[Any]]) -> None:
    """Write a new table of numbers, through the database of `table`. NaN becomes a blank."""
    from periclust.io.arrow import from_numpy
    from periclust.io.formats import Output, save

    _check_sheet(path, len(next(iter(columns.values()))), len(columns))
    with whole_file(path) as draft:
        save(Output(list(columns), [[*map(from_numpy, columns.values())]], {}, {}), draft, table)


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
