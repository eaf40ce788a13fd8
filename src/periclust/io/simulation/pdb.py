"""PDB files. MDAnalysis misses a cell that stands once above all models, so frames are found here.

CONECT records list the bonds of unusual residues only, and are left out.
"""

from functools import partial
from pathlib import Path
from typing import Any

from periclust.errors import InputError
from periclust.geometry.box import NO_CELL, Box, of_vectors
from periclust.geometry.foreign import vectors_from
from periclust.io.simulation.gromacs import time_in
from periclust.io.simulation.snapshot import Entries, Entry, Snapshot
from periclust.io.simulation.text import CUT_SHORT, fixed_width, open_text, share_read
from periclust.io.simulation.topology import FrameParser

_POSITIONS_START, _POSITIONS_END = 30, 54


def entries(path: Path) -> Entries:
    parse = partial(_parse, FrameParser("PDB", slice(12, 27)))
    with open_text(path) as file:
        cell, title, is_inside_model = "", "", False
        atoms: list[str] = []
        for line in file:
            if line.startswith(("ATOM", "HETATM")):
                if len(line) < _POSITIONS_END:
                    raise InputError(CUT_SHORT)
                atoms.append(line)
            elif line.startswith(("END", "MODEL")):
                if atoms:
                    yield Entry(share_read(file), partial(parse, atoms, cell, title))
                atoms, is_inside_model = [], line.startswith("MODEL")
            elif line.startswith("CRYST1"):
                cell = line
            elif line.startswith("TITLE"):
                title = line
        if is_inside_model:
            raise InputError(f"{CUT_SHORT}: its last MODEL has no ENDMDL")
        if atoms:
            yield Entry(1.0, partial(parse, atoms, cell, title))


def crystal_cell(lengths: Any, angles: Any) -> Box:
    """A structure that is no crystal has a cube of 1 Å in the cell's place."""
    return NO_CELL if max(lengths) <= 1 else of_vectors(vectors_from(lengths, angles))


def _parse(parser: FrameParser, lines: list[str], cell: str, title: str) -> Snapshot:
    box, (time, units) = NO_CELL, time_in(title)
    if cell[6:].strip():
        try:
            box = crystal_cell(fixed_width([cell], 6, 9)[0], fixed_width([cell], 33, 7)[0])
        except ValueError as error:
            raise InputError(f"{cell.strip()!r} is no cell: {error}") from None
    group = cell[55:66].strip()
    is_crystal = box != NO_CELL and group.replace(" ", "") not in ("", "P1", "1")
    caveat = f"The crystal's cell repeats, without the symmetry of {group}; --box can open it."
    positions = fixed_width(lines, _POSITIONS_START, 8)
    return Snapshot(positions, box, time, units, parser(lines), cell_caveat=caveat * is_crystal)
