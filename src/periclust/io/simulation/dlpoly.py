"""DL_POLY's CONFIG, REVCON and HISTORY. MDAnalysis turns the cell, and not the atoms with it."""

from functools import partial
from pathlib import Path

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import NO_CELL, of_vectors
from periclust.geometry.foreign import centred
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.snapshot import Entries, Entry, Snapshot, Units
from periclust.io.simulation.text import CUT_SHORT, open_text, share_read, take

_SLAB = 6
_PARALLELEPIPEDS = (1, 2, 3, _SLAB)  # by the key imcon; 0 is no cell


def entries(path: Path) -> Entries:
    with open_text(path) as file:
        level, key = map(int, take(file, 2)[1].split()[:2])
        size, lines = level + 2, filter(str.strip, file)  # an atom has `size` lines
        for line in lines:
            if not line.startswith("timestep"):
                yield Entry(1.0, partial(_parse, [line, *lines], size, key, None))
                return
            words = line.split()
            block = take(file, 1)
            has_vectors = not block[0].lstrip()[0].isalpha()
            block += take(file, 3 * has_vectors + int(words[2]) * size - 1)
            time = float(words[6]) if words[6:] else int(words[1]) * float(words[5])
            yield Entry(share_read(file), partial(_parse, block, size, int(words[4]), time))


def _parse(lines: list[str], size: int, key: int, time: float | None) -> Snapshot:
    if key and key not in _PARALLELEPIPEDS:
        raise InputError(f"DL_POLY's boundary {key} is not the cell that its vectors span")
    box = NO_CELL
    if not lines[0].lstrip()[0].isalpha():
        vectors, lines = np.loadtxt(lines[:3], usecols=range(3)), lines[3:]
        box = of_vectors(*centred(vectors, np.array([True, True, key != _SLAB]) & bool(key)))
    if len(lines) % size:
        raise InputError(CUT_SHORT)
    records = [line.split() for line in lines[::size]]
    columns = {"name": np.array([record[0] for record in records], object)}
    for name, place, kind in ("id", 1, np.int64), ("mass", 2, float):
        if all(record[place:] for record in records) and (name == "id" or time is not None):
            columns[name] = np.array([record[place] for record in records], kind)
    order = columns["id"].argsort() if "id" in columns else slice(None)
    positions = np.loadtxt(lines[1::size], usecols=range(3), ndmin=2)[order]
    atoms = Atoms(len(positions), {name: values[order] for name, values in columns.items()})
    return Snapshot(positions, box, time, Units("Å", "ps"), atoms)
