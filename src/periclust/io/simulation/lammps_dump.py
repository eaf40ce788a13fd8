"""LAMMPS text dumps.

MDAnalysis drops the origin and the boundary flags and needs a constant number of atoms, and ASE
drops the ids, so the few header lines are read here.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.lammps_cell import cell_around, units_of
from periclust.io.simulation.snapshot import Entries, Entry, Snapshot
from periclust.io.simulation.text import (
    CUT_SHORT,
    Fields,
    open_text,
    parse_atoms,
    parse_untyped,
    share_read,
    take,
    take_atoms,
)
from periclust.runtime.arrays import Floats

_COLUMNS = {
    "id": np.int64,
    "mol": np.int64,
    "mass": float,
    "type": object,
    "typelabel": object,
    "element": object,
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
            elif name.startswith("NUMBER OF") and name != "NUMBER OF ATOMS":
                raise InputError(f"it is a LAMMPS dump of {name[10:].lower()}, not of atoms")
            else:
                items[name] = take(file, 1)[0].strip()
        if is_inside_frame:
            raise InputError(CUT_SHORT)


def _parse(items: dict[str, Any], header: list[str], lines: list[str]) -> Snapshot:
    words, bounds = items["BOX"]
    vectors, origin = _cell(np.array([line.split() for line in bounds], float))
    flags = words[-3:] if words and words[-1] not in ("yz", "origin") else ["pp"] * 3
    periodic = np.array(flags) == "pp"

    style, axes = _coordinate_style(header)
    known: Fields = {name: (i, _COLUMNS[name]) for i, name in enumerate(header) if name in _COLUMNS}
    coordinates: Fields = {axis: (header.index(axis + style), float) for axis in axes}
    columns = parse_atoms(lines, known | coordinates, len(header))
    positions = np.zeros((len(lines), 3))
    for column, axis in enumerate(axes):
        positions[:, column] = columns.pop(axis)
    if "s" in style:
        positions = origin + positions @ vectors
    if axes == "xy":
        positions[:, 2], periodic[2] = 0, False

    time = items.get("TIME", items.get("TIMESTEP"))
    return Snapshot(
        positions,
        cell_around(positions, vectors, periodic, origin),
        None if time is None else float(time),
        units_of(items.get("UNITS"), counts_steps="TIME" not in items),
        Atoms(len(lines), columns),
        partial(parse_untyped, lines, header, known | coordinates),
        is_ordered="id" in known,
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
