"""Extended XYZ. ASE reads the comment line; its reader of atoms refuses species like "1"."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.trajectory.atoms import Atoms
from periclust.trajectory.frame import Units
from periclust.trajectory.libraries import library
from periclust.trajectory.snapshot import (
    Entries,
    Entry,
    Snapshot,
    open_text,
    parse_atoms,
    share_read,
    take,
    take_atoms,
)

_EXTENDED_KEY = re.compile(r"""\b(lattice|properties|time)["']?\s*=""", re.IGNORECASE)
_PROPERTIES = {
    "species": ("names", object),
    "type": ("types", object),
    "id": ("ids", np.int64),
    "mass": ("masses", float),
    "masses": ("masses", float),
    "mol": ("molnums", np.int64),
    "molecule": ("molnums", np.int64),
}


def entries(path: Path) -> Entries:
    with open_text(path) as file:
        for line in filter(str.strip, file):
            if not line.strip().isdecimal():
                raise InputError(f"expected the number of atoms, not {line[:40].strip()!r}")
            (comment,), lines = take(file, 1), take_atoms(file, int(line))
            yield Entry(share_read(file), partial(_parse, comment, lines))


def _parse(comment: str, lines: list[str]) -> Snapshot:
    is_extended = _EXTENDED_KEY.search(comment)  # any other comment is free text
    notes = library("ase.io.extxyz").key_val_str_to_dict(comment.strip()) if is_extended else {}
    notes = {key.lower(): value for key, value in notes.items()}
    parts, n_fields = notes.get("properties", "species:S:1:pos:R:3").split(":"), 0
    known: dict[str, tuple[int, Any]] = {}
    coordinates: dict[str, tuple[int, Any]] = {}
    for name, width in zip(parts[::3], parts[2::3], strict=True):
        if name.lower() == "pos":
            coordinates = {axis: (n_fields + offset, float) for offset, axis in enumerate("xyz")}
        elif name.lower() in _PROPERTIES:
            attribute, kind = _PROPERTIES[name.lower()]
            known[attribute] = n_fields, kind
        n_fields += int(width)
    if not coordinates:
        raise InputError("Properties has no pos")
    records = parse_atoms(lines, known | coordinates, n_fields)
    columns = {name: records[name] for name in known}
    if "names" in columns:
        columns = {"types": columns["names"], "elements": columns["names"]} | columns

    box = Box()
    if "lattice" in notes:
        rows = np.reshape(notes["lattice"], (3, 3), order="F").T  # ASE gives columns
        box = Box.from_vectors(rows, notes.get("pbc", True), notes.get("origin", 0.0))
    time = notes.get("time")
    return Snapshot(
        np.column_stack([records[axis] for axis in "xyz"]),
        box,
        float(time) if isinstance(time, np.number | float | int) else None,
        Units("the file's own unit (Å by convention)"),
        Atoms(len(records), **columns),
    )
