"""The one reader: a path or standard input in, a `Table` out."""

import errno
import glob
import json
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.io.table import ArrayTable, Table, literal

STANDARD_STREAM = Path("-")
PARQUET = (".parquet", ".pq")


@contextmanager
def open_table(
    path: Path,
    *,
    separator: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Table]:
    """Read a file in the format that its extension names; any other extension means text."""
    with ExitStack() as stack:
        suffix = path.suffix.lower()
        with _naming(path):
            if path != STANDARD_STREAM:
                path.stat()  # one message for a missing file, whichever library would open it
            if suffix in (".npy", ".npz"):
                table: Table = stack.enter_context(ArrayTable(_numpy_columns(path, sheet)))
            else:
                table = stack.enter_context(Table())
                if suffix in PARQUET:
                    import duckdb

                    _read_parquet(table, path)
                    stack.enter_context(_naming(path, duckdb.Error))  # rows are read on demand
                elif suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
                    from periclust.io.excel import read_sheet

                    read_sheet(table, path, sheet=sheet, header=header)
                else:
                    from periclust.io.text import read_text

                    data = sys.stdin.buffer.read() if path == STANDARD_STREAM else path.read_bytes()
                    read_text(table, data, separator=separator, header=header, encoding=encoding)
                    del data
        yield table


@contextmanager
def _naming(path: Path, errors: type[Exception] = Exception) -> Iterator[None]:
    """Turn the errors of every format's library into one that names the file."""
    try:
        yield
    except errors as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0] or repr(error)
        if getattr(error, "errno", None) == errno.ENOSPC:
            cause = f"its working copy does not fit in {tempfile.gettempdir()}; set TMPDIR"
        name = "standard input" if path == STANDARD_STREAM else path
        raise ValueError(f"cannot read {name}: {cause}") from error


def _read_parquet(table: Table, path: Path) -> None:
    pattern = literal(glob.escape(str(path.resolve())))
    source = f"read_parquet({pattern}, hive_partitioning = false)"
    table.names = table.db.sql(f"FROM {source}").columns
    aliases = ", ".join(f"c{i}" for i in range(len(table.names)))
    table.db.sql(f"CREATE VIEW cells({aliases}) AS FROM {source}")
    query = f"SELECT value FROM parquet_kv_metadata({pattern}) WHERE key = 'pandas'"
    for (frame,) in table.db.sql(query).fetchall():
        for column in json.loads(frame).get("columns", ()):
            if "/" in (zone := (column.get("metadata") or {}).get("timezone") or ""):
                table.zones[column["name"]] = zone
            if tick := re.fullmatch(r"timedelta64\[(\w+)\]", column.get("numpy_type") or ""):
                table.ticks[column["name"]] = tick[1]


def _numpy_columns(path: Path, only: str | None) -> dict[str, NDArray[Any]]:
    """The columns of an array, or of all the arrays in an archive side by side."""
    loaded = np.load(path, mmap_mode="r")
    if isinstance(loaded, np.ndarray):
        return _columns_of("column", loaded)
    with loaded:
        if only is not None and only not in loaded:
            raise ValueError(f"there is no array {only!r}; the arrays are {loaded.files}")
        arrays: Mapping[str, NDArray[Any]] = {only: loaded[only]} if only else dict(loaded)
    if len({array.shape[:1] for array in arrays.values()}) != 1:
        shapes = {name: array.shape for name, array in arrays.items()}
        raise ValueError(f"its arrays differ in length, {shapes}; pick one with --array")
    return {k: v for name, array in arrays.items() for k, v in _columns_of(name, array).items()}


def _columns_of(name: str, array: NDArray[Any]) -> dict[str, NDArray[Any]]:
    if fields := array.dtype.names:
        return {k: v for field in fields for k, v in _columns_of(field, array[field]).items()}
    if array.ndim == 1:
        return {name: array}
    if array.ndim == 2 and array.shape[1]:
        return {f"{name}{i}": column for i, column in enumerate(array.T)}
    raise ValueError(f"expected an array with one row per point, not one of shape {array.shape}")
