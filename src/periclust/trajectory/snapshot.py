"""What the reader of each format gives, and how text is taken from a file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fileinput import hook_compressed
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.trajectory.atoms import Atoms
from periclust.trajectory.frame import Units

CUT_SHORT = "the file is cut short"


class Snapshot(NamedTuple):
    positions: Any
    box: Box
    time: float | None
    units: Units
    atoms: Atoms | None = None  # if the format describes them in each frame
    is_ordered: bool = True  # whether an atom can be found again in the next frame


class Entry(NamedTuple):
    """A frame that has been found but not parsed, so that skipping it is cheap."""

    share_read: float
    load: Callable[[], Snapshot | None]  # None for a frame without positions


Entries: TypeAlias = Iterator[Entry]


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with hook_compressed(path, "r", encoding="utf-8-sig", errors="replace") as file:
        yield file


def share_read(file: IO[str]) -> float:
    """Also of a compressed file."""
    return os.lseek(file.fileno(), 0, os.SEEK_CUR) / os.fstat(file.fileno()).st_size


def take(file: IO[str], n_lines: int) -> list[str]:
    """Lines of a header, which are never the file's last."""
    lines = list(islice(file, n_lines))
    if len(lines) < n_lines or not lines[-1].endswith("\n"):
        raise InputError(CUT_SHORT)
    return lines


def take_atoms(file: IO[str], n_atoms: int) -> list[str]:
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


def parse_atoms(lines: list[str], wanted: dict[str, tuple[int, Any]], n_fields: int) -> Any:
    """A record array of the fields `name: (position, type)`, sorted by the field "ids" if any."""
    fields = wanted | {"last": (n_fields - 1, "U1")}  # read so that a short line is an error
    layout = np.dtype([(name, kind) for name, (_, kind) in fields.items()])
    if not lines:
        return np.empty(0, layout)
    positions = [position for position, _ in fields.values()]
    records = np.loadtxt(lines, layout, comments=None, usecols=positions, ndmin=1)
    if len(records) < len(lines):
        raise InputError("there is an empty line among the atoms")
    return records[records["ids"].argsort()] if "ids" in wanted else records
