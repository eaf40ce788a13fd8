"""The one reader: a path or standard input in, a `Table` out."""

import errno
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from periclust.errors import InputError
from periclust.io.arrays import ArrayTable, read_columns
from periclust.io.parquet import ParquetTable
from periclust.io.table import Table

STANDARD_STREAM = Path("-")
PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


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
                table: Table = stack.enter_context(ArrayTable(read_columns(path, sheet)))
            elif suffix in PARQUET:
                import duckdb

                table = parquet = stack.enter_context(ParquetTable(path))
                parquet.read_schema()
                stack.enter_context(_naming(path, duckdb.Error))  # rows are read on demand
            elif suffix in _WORKBOOKS:
                from periclust.io.excel import read_sheet

                table = stack.enter_context(Table())
                read_sheet(table, path, sheet=sheet, header=header)
            else:
                from periclust.io.text import read_text

                table = stack.enter_context(Table())
                read_text(
                    table, _unpacked(path), separator=separator, header=header, encoding=encoding
                )
        yield table


@contextmanager
def _naming(path: Path, errors: type[Exception] = Exception) -> Iterator[None]:
    """Turn the errors of every format's library into one that names the file."""
    try:
        yield
    except errors as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0] or repr(error)
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG):
            cause = f"its working copy does not fit in {tempfile.gettempdir()}; set TMPDIR"
        name = "standard input" if path == STANDARD_STREAM else path
        raise InputError(f"cannot read {name}: {cause}") from error


def _unpacked(path: Path) -> bytes:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not re.search("^__MACOSX|/$", name)]
            if len(names) != 1:
                raise InputError(f"it is an archive of {len(names)} files; unpack the one you mean")
            return archive.read(names[0])
    from xopen import xopen

    with xopen(str(path), "rb", threads=0) as file:
        return file.read()
