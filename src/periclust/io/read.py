"""The one reader: a path or standard input in, a `Table` out."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from periclust.errors import InputError, parsing, reading
from periclust.io.arrays import ArrayTable, read_arrays, side_by_side
from periclust.io.table import Table

STANDARD_STREAM = Path("-")
PARQUET = (".parquet", ".pq")
HDF5 = (".hdf5", ".h5", ".hdf", ".he5")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# The options of the command that mean something in each format.
_OPTIONS = {
    "NumPy": ("--sheet",),
    "HDF5": ("--sheet", "--particle-type"),
    "Parquet": (),
    "Excel": ("--sheet", "--header"),
    "text": ("--sep", "--header", "--encoding"),
    "simulation": ("--frame", "--select"),
}


@contextmanager
def open_table(
    path: Path,
    *,
    separator: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    frame: int | None = None,
    select: str | None = None,
    particle_type: str | None = None,
    wanted: Sequence[str] = (),
    na: Sequence[str] = (),
    partition: Mapping[str, str | None] | None = None,
    in_pieces: bool = False,
) -> Iterator[Table]:
    """Read a file of any format.

    `wanted` columns help to pick a sheet, and `na` to tell data from units.
    `partition` adds columns to a Parquet file. With `in_pieces`, text is read only as far as
    `Table.pieces` is followed.
    """
    codes = [text.rpartition("=")[2] for text in na]
    with ExitStack() as stack:
        name = "standard input" if path == STANDARD_STREAM else path
        with reading(name):
            format_ = _format_of(path)
        if format_ == "simulation":
            from periclust.io.frames import frame_table

            table: Table = stack.enter_context(frame_table(path, frame, select))
        with reading(name):
            if format_ == "NumPy":
                table = stack.enter_context(ArrayTable(side_by_side(read_arrays(path, sheet))))
            elif format_ == "HDF5":
                from periclust.io.hdf5 import hdf5_table

                table = stack.enter_context(hdf5_table(path, sheet, particle_type))
            elif format_ == "Parquet":
                from periclust.io.parquet import ParquetTable

                table = parquet = stack.enter_context(ParquetTable())
                parquet.open(path, partition or {})
            elif format_ == "Excel":
                from periclust.io.excel import read_sheet

                table = stack.enter_context(Table())
                read_sheet(table, path, sheet=sheet, header=header, wanted=wanted, codes=codes)
            elif format_ == "text":
                from periclust.io.long_text import LongText, next_piece
                from periclust.io.text import decoded, read_text

                table = stack.enter_context(LongText() if in_pieces else Table())
                file = stack.enter_context(_unpacked(path, stack))
                text = decoded(table, (next_piece if in_pieces else _read_all)(file), encoding)
                if path == STANDARD_STREAM or path.suffix.lower() == ".zip" or not path.is_file():
                    _refuse_atoms(text, table.scratch / "start")
                read_on = read_text(table, text, separator=separator, header=header, codes=codes)
                if isinstance(table, LongText):
                    table.go_on(file, name, encoding, read_on)
                del text
        given = {"--sep": separator, "--header": header, "--encoding": encoding, "--sheet": sheet}
        given |= {"--frame": frame, "--select": select, "--particle-type": particle_type}
        for option, value in given.items():
            if value is not None and option not in _OPTIONS[format_]:
                table.notes.append(f"{option} has no effect on this {format_} file.")
        yield table


def _format_of(path: Path) -> str:
    if path == STANDARD_STREAM:
        return "text"
    path.stat()  # one message for a missing file, whichever library would open it
    if (suffix := path.suffix.lower()) in (".npy", ".npz"):
        return "NumPy"
    if suffix in _WORKBOOKS:
        return "Excel"
    if suffix in HDF5:
        return "HDF5"
    if is_parquet(path):
        return "Parquet"
    from periclust.io.simulation import is_simulation

    return "simulation" if is_simulation(path) else "text"


def _refuse_atoms(text: str, scratch: Path) -> None:
    """Read as a table, a dump would lose its cell."""
    from periclust.io.simulation import is_simulation

    scratch.write_text(text[:100_000], "utf-8")
    if is_simulation(scratch):
        raise InputError("it is a simulation's file, which is read by name, not from a pipe or zip")


def is_parquet(path: Path) -> bool:
    """Also under a name such as a.parquet.gzip, which tells how it is compressed inside."""
    if path.suffix.lower() in PARQUET or not path.is_file():  # a pipe can be read only once
        return path.suffix.lower() in PARQUET
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"  # the mark, and the start of a page's header


@parsing()
def _unpacked(path: Path, stack: ExitStack) -> Any:
    if path.suffix.lower() == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(path))
        names = [name for name in archive.namelist() if not re.search("^__MACOSX|/$", name)]
        if len(names) != 1:
            raise InputError(f"it is an archive of {len(names)} files; unpack the one you mean")
        return archive.open(names[0])
    from xopen import xopen

    return xopen(str(path), "rb", threads=0)


@parsing()
def _read_all(file: BinaryIO) -> bytes:
    return file.read()
