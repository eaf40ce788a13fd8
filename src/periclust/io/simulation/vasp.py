"""VASP's POSCAR, CONTCAR and XDATCAR.

ASE holds all of an XDATCAR in memory, ends in silence at a damaged header, and wants the symbols.
"""

import re
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import of_vectors
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.snapshot import Entries, Entry, Snapshot, Units
from periclust.io.simulation.text import (
    Fields,
    number,
    open_text,
    parse_atoms,
    share_read,
    take,
    take_atoms,
)
from periclust.runtime.arrays import Floats

_STEP = re.compile(r"configuration\s*=\s*(\d*)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\.?\d")


class _Header(NamedTuple):
    vectors: Floats
    scale: Floats  # of x, y and z
    atoms: Atoms


def entries(path: Path) -> Entries:
    with open_text(path) as file:
        header, mode = _header(file.readline(), file)
        # What follows the positions of a POSCAR or CONTCAR is no frame.
        is_series = _STEP.search(mode) or "xdatcar" in path.name.lower()
        while True:
            lines = take_atoms(file, header.atoms.n_atoms)
            yield Entry(share_read(file), partial(_parse, header, mode, lines))
            if not is_series or not (line := file.readline()):
                return
            if _STEP.search(line) or not (line.strip() or mode.strip()):  # once an empty line
                mode = line
            elif line.strip():  # a cell that changes is written again
                header, mode = _header(line, file)
            elif (following := file.readline()).strip():  # after an empty title
                header, mode = _header(line, file, following)
            else:
                return


def _header(title: str, file: IO[str], scale_line: str = "") -> tuple[_Header, str]:
    """The header, and the line that says how the positions are given."""
    scale = np.array(_leading_numbers(scale_line or take(file, 1)[0]))
    vectors = np.array([_leading_numbers(line)[:3] for line in take(file, 3)])
    if len(scale) not in (1, 3) or vectors.shape != (3, 3):
        raise InputError("a VASP file has a title, one or three scale factors, and three vectors")
    if scale[0] < 0:  # the volume
        scale = np.cbrt(-scale[:1] / abs(np.linalg.det(vectors)))

    symbols: list[str] = []
    while not _leading_numbers(line := take(file, 1)[0]):
        symbols += re.split("[!#]", line)[0].split()
    counts = _leading_numbers(line)
    while len(counts) < len(symbols) and (more := _leading_numbers(take(file, 1)[0])):
        counts += more
    if not symbols and re.fullmatch(rf"\s*([A-Z][a-z]?\s+){{{len(counts)}}}", title):
        symbols = title.split()  # the custom before they had a line of their own
    if symbols and len(symbols) != len(counts):
        raise InputError(f"it names {len(symbols)} species and counts {len(counts)}")
    # A symbol may be followed by the kind and hash of its potential.
    kinds = [re.split("[_/]", symbol)[0] for symbol in symbols] or range(1, len(counts) + 1)
    column = np.repeat(np.array(list(map(str, kinds)), object), list(map(int, counts)))
    atoms = Atoms(len(column), {"species" if symbols else "type": column})

    (mode,) = take(file, 1)
    if mode.lstrip().lower().startswith("s"):  # selective dynamics
        (mode,) = take(file, 1)
    return _Header(vectors * scale, scale, atoms), mode


def _leading_numbers(line: str) -> list[float]:
    return [number(word) for word in takewhile(_NUMBER.match, re.split("[!#]", line)[0].split())]


def _parse(header: _Header, mode: str, lines: list[str]) -> Snapshot:
    fields: Fields = {axis: (place, float) for place, axis in enumerate("xyz")}
    given = np.column_stack(list(parse_atoms(lines, fields, 3).values()))
    is_cartesian = mode.lstrip().lower().startswith(("c", "k"))
    step = _STEP.search(mode)
    return Snapshot(
        given * header.scale if is_cartesian else given @ header.vectors,
        of_vectors(header.vectors),
        float(step[1]) if step and step[1] else None,
        Units("Å", "steps"),
        header.atoms,
    )
