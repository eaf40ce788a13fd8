"""How text is taken from a file, and columns from its lines."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, TypeAlias

import numpy as np
from xopen import xopen

from periclust.errors import InputError
from periclust.io.simulation.atoms import Columns
from periclust.runtime.arrays import Floats

CUT_SHORT = "the file is cut short"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")

Fields: TypeAlias = dict[str, tuple[int, Any]]  # by name: the position in a line, and the type


def open_text(path: Path) -> IO[str]:
    return xopen(path, "rt", threads=0, encoding="utf-8-sig", errors="replace")


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file without compression, for a library that wants a path."""
    if path.suffix.lower() not in COMPRESSIONS:
        yield path
        return
    with TemporaryDirectory(prefix="periclust-") as folder:
        with xopen(path, "rb", threads=0) as packed, Path(folder, path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        yield Path(folder, path.stem)


def share_read(file: IO[str]) -> float:
    """Also of a compressed file."""
    return os.lseek(file.fileno(), 0, os.SEEK_CUR) / os.fstat(file.fileno()).st_size


def take(file: IO[str], n_lines: int) -> list[str]:
    """Lines of a header, which are never the file's last."""
    lines = list(islice(file, n_lines))
    if len(lines) < n_lines or not lines[-1].endswith("\n"):
        raise InputError(CUT_SHORT)
    return lines


def take_atoms(file: Iterator[str], n_atoms: int) -> list[str]:
    lines = list(islice(file, n_atoms))
    if len(lines) < n_atoms:
        raise InputError(f"{CUT_SHORT}: it announces {n_atoms:,} atoms and holds {len(lines):,}")
    if n_atoms > 1 and not lines[-1].endswith("\n"):
        *others, last = (line.split() or [""] for line in lines[-100:])
        # Where all lines end with as many decimals, a last one with fewer has lost some.
        widths = {decimals(fields[-1]) for fields in others}
        is_clipped = len(widths) == 1 and decimals(last[-1]) < min(widths) and len(others) > 3
        if is_clipped or len(last) < len(others[-1]):
            raise InputError(f"{CUT_SHORT} in its last line; if that is whole, add a line break")
    return lines


def decimals(number: str) -> int:
    return len(number) - number.find(".") if "." in number else 0


def number(word: str) -> float:
    """Fortran may write its exponents with a D."""
    return float(word.lower().replace("d", "e"))


def fixed_width(lines: list[str], start: int, width: int) -> Floats:
    """Three numbers a line, which need no space between them."""
    cells = np.array([line[start : start + 3 * width] for line in lines], f"S{3 * width}")
    return cells.view(f"S{width}").astype(float).reshape(-1, 3)


def parse_atoms(lines: list[str], wanted: Fields, n_fields: int, **options: Any) -> Columns:
    """The wanted fields of each line, sorted by the field "id" if there is one."""
    fields = [*wanted.values(), (n_fields - 1, "U1")]  # so that a short line is an error
    layout = np.dtype([("", kind) for _, kind in fields])
    options = {"comments": None, "usecols": [place for place, _ in fields], "ndmin": 1} | options
    try:
        records = np.loadtxt(lines, layout, **options) if lines else np.empty(0, layout)
    except ValueError:
        if short := [line.strip() for line in lines if len(line.split()) < n_fields]:
            raise InputError(f"expected {n_fields} values in the line {short[0][:60]!r}") from None
        fortran: Any = {place: number for place, kind in fields if kind is float}
        records = np.loadtxt(lines, layout, converters=fortran, **options)
    if len(records) < len(lines):
        raise InputError("there is an empty line among the atoms")
    columns = {name: records[f"f{index}"] for index, name in enumerate(wanted)}
    if "id" not in columns or (columns["id"][1:] >= columns["id"][:-1]).all():
        return columns
    order = columns["id"].argsort()
    return {name: values[order] for name, values in columns.items()}


def parse_untyped(lines: list[str], names: list[str], wanted: Fields, **options: Any) -> Columns:
    """The columns that are not among `wanted`, in the same order of rows, typed by their looks."""
    sample = lines[0].partition(" #")[0].split() if lines else ["0"] * len(names)
    if len(sample) > len(names):  # values without a name, as far as every line has them
        width = min(len(sample), *(len(line.split()) for line in lines))
        names = names + [f"column_{n + 1}" for n in range(len(names), width)]
    fields: Fields = {
        name: (place, float if _is_number(sample[place]) else object)
        for place, name in enumerate(names)
        if name not in wanted
    }
    key = {"id": wanted["id"]} if "id" in wanted else {}
    columns = parse_atoms(lines, key | fields, len(names), **options)
    for name, (place, _) in fields.items():
        values = columns[name]
        if sample[place].lstrip("-").isdecimal() and (np.abs(values) < 2**53).all():
            columns[name] = values if (values % 1).any() else values.astype(np.int64)
    return columns


def _is_number(word: str) -> bool:
    try:
        number(word)
    except ValueError:
        return False
    return True
