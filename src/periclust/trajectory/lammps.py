"""LAMMPS text dumps.

MDAnalysis drops the origin and the boundary flags and needs a constant number of atoms, and ASE
drops the ids, so the few header lines are read here.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.runtime.arrays import Floats
from periclust.trajectory.atoms import Atoms
from periclust.trajectory.frame import Units
from periclust.trajectory.snapshot import (
    CUT_SHORT,
    Entries,
    Entry,
    Snapshot,
    open_text,
    parse_atoms,
    share_read,
    take,
    take_atoms,
)

_COLUMNS = {
    "id": ("ids", np.int64),
    "mol": ("molnums", np.int64),
    "mass": ("masses", float),
    "type": ("types", object),
    "element": ("elements", object),
}
_UNITS = {
    "real": ("Å", "fs"),
    "metal": ("Å", "ps"),
    "si": ("m", "s"),
    "cgs": ("cm", "s"),
    "electron": ("bohr", "fs"),
    "micro": ("µm", "µs"),
    "nano": ("nm", "ns"),
    "lj": ("sigma", "tau"),
}


def entries(path: Path) -> Entries:
    with open_text(path) as file:
        items: dict[str, Any] = {}
        is_inside_frame = False
        for line in filter(str.strip, file):
            name, is_inside_frame = line.removeprefix("ITEM:").strip(), True
            if not line.endswith("\n"):
                break
            if not line.startswith("ITEM:"):
                raise InputError(f"expected a line with ITEM:, not {line[:40].strip()!r}")
            if name.startswith("BOX BOUNDS"):
                items["BOX"] = name.split()[2:], take(file, 3)
            elif name.startswith("ATOMS"):
                if missing := {"BOX", "NUMBER OF ATOMS"} - items.keys():
                    raise InputError(f"ITEM: {min(missing)} is missing")
                lines = take_atoms(file, int(items["NUMBER OF ATOMS"]))
                yield Entry(share_read(file), partial(_parse, dict(items), name.split()[1:], lines))
                is_inside_frame = False
            else:
                items[name] = take(file, 1)[0].strip()
        if is_inside_frame:
            raise InputError(CUT_SHORT)


def _parse(items: dict[str, Any], header: list[str], lines: list[str]) -> Snapshot:
    words, bounds = items["BOX"]
    vectors, origin = _cell(np.loadtxt(bounds))
    flags = words[-3:] if words and words[-1] not in ("yz", "origin") else ["pp"] * 3
    periodic = np.array(flags) == "pp"

    style, axes = _coordinate_style(header)
    known = {_COLUMNS[n][0]: (i, _COLUMNS[n][1]) for i, n in enumerate(header) if n in _COLUMNS}
    coordinates = {axis: (header.index(axis + style), float) for axis in axes}
    records = parse_atoms(lines, known | coordinates, len(header))
    positions = np.zeros((len(records), 3))
    for column, axis in enumerate(axes):
        positions[:, column] = records[axis]
    if "s" in style:
        positions = origin + positions @ vectors
    # A two-dimensional run calls z periodic, and keeps every atom at z = 0 in a thin cell.
    if axes == "xy" or (origin[2] < 0 < origin[2] + vectors[2, 2] and not positions[:, 2].any()):
        periodic[2] = False

    length, time_unit = _UNITS.get(items.get("UNITS", ""), ("the file's own unit", ""))
    time = items.get("TIME", items.get("TIMESTEP"))
    return Snapshot(
        positions,
        Box.from_vectors(vectors, periodic, origin),
        None if time is None else float(time),
        Units(length, time_unit if "TIME" in items else "steps"),
        Atoms(len(records), **{name: records[name] for name in known}),
        is_ordered="ids" in known,
    )


def _coordinate_style(header: list[str]) -> tuple[str, str]:
    """Plain, unwrapped, scaled, or both; and the axes that are given in that style."""
    styles = "", "u", "s", "su"
    axes = "xyz" if any("z" + style in header for style in styles) else "xy"
    for style in styles:
        if all(axis + style in header for axis in axes):
            return style, axes
    raise InputError(f"the columns {' '.join(header)} hold no full set of coordinates")


def _cell(bounds: Floats) -> tuple[Floats, Floats]:
    """Row vectors and origin. A tilted cell is written as its bounding box and its tilts."""
    if bounds.shape[1] == 4:
        return bounds[:, :3], bounds[:, 3]
    xy, xz, yz = bounds[:, 2] if bounds.shape[1] == 3 else (0.0, 0.0, 0.0)
    tilts = np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]], float)
    low = bounds[:, 0] - tilts.clip(max=0).sum(axis=0)
    high = bounds[:, 1] - tilts.clip(min=0).sum(axis=0)
    return np.diag(high - low) + tilts, low
