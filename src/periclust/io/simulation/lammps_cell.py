"""What LAMMPS dumps and data files share: their units, and the marks of a two-dimensional run."""

from typing import Any

import numpy as np

from periclust.geometry.box import Box, of_vectors
from periclust.io.simulation.snapshot import OWN_UNIT, Units
from periclust.runtime.arrays import Floats

_UNITS = {
    "real": Units("Å", "fs"),
    "metal": Units("Å", "ps"),
    "si": Units("m", "s"),
    "cgs": Units("cm", "s"),
    "electron": Units("bohr", "fs"),
    "micro": Units("µm", "µs"),
    "nano": Units("nm", "ns"),
    "lj": Units("sigma", "tau"),
}


def units_of(style: str | None, counts_steps: bool) -> Units:
    units = _UNITS.get(style or "", Units(OWN_UNIT))
    return units._replace(time="steps") if counts_steps else units


def cell_around(positions: Floats, vectors: Floats, periodic: Any, origin: Floats) -> Box:
    """A two-dimensional run calls z periodic, and keeps every atom at z = 0 in a thin cell."""
    height = vectors[2, 2]
    is_thin = origin[2] < 0 < origin[2] + height and height < np.abs(vectors[:2]).max()
    # Scaled coordinates are rounded to six digits.
    if is_thin and np.abs(positions[:, 2]).max(initial=0) <= 1e-6 * height:
        periodic = np.array([True, True, False]) & periodic
    return of_vectors(vectors, periodic, origin)
