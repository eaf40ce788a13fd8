"""The cells of other programs, as row vectors, periodic flags and an origin.

Objects are recognised by their attributes, so that none of the libraries is imported to ask.
"""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.runtime.arrays import Floats

ForeignCell: TypeAlias = tuple[Floats, Any, Any]


def cell_of(thing: Any) -> ForeignCell:
    if hasattr(thing, "get_celldisp"):  # ASE leaves the origin of extended XYZ among the notes
        origin = thing.info.get("Origin", thing.get_celldisp())
        return thing.cell.array, thing.pbc, np.ravel(origin)
    if hasattr(thing, "to_matrix") and hasattr(thing, "is2D"):  # freud's vectors are columns
        periodic = np.array(thing.periodic) & [True, True, not thing.is2D]
        return centred(np.array(thing.to_matrix(), float).T, periodic)
    if hasattr(thing, "configuration"):
        return _of_gsd(thing.configuration)
    if hasattr(thing, "dimensions"):
        return _of_mdanalysis(thing), True, 0.0
    raise InputError(
        "Box.of takes an MDAnalysis Universe, AtomGroup or Timestep, an ase.Atoms, a freud.Box or "
        f"a gsd.hoomd.Frame, not {type(thing).__name__}."
    )


def centred(rows: Floats, periodic: Any = True) -> ForeignCell:
    return rows, periodic, -rows.sum(axis=0) / 2


def vectors_from(lengths: Iterable[Any], angles: Iterable[Any]) -> Floats:
    """A crystallographic cell. A side of length 0 is open, and its angles mean nothing."""
    a, b, c = (side and checks.positive_number(side, "A cell length") for side in lengths)
    counts = (b and c, a and c, a and b)
    angles = tuple(angle if count else 90 for angle, count in zip(angles, counts, strict=True))
    if not all(0 < checks.as_number(angle) < 180 for angle in angles):
        shown = ", ".join(map(checks.shown, angles))
        raise InputError(f"The cell is flat: its angles ({shown}) must lie within 0 to 180.")
    angles = tuple(map(float, angles))
    # As sines, so that a right angle gives exactly 0.
    cos_alpha, cos_beta, cos_gamma = (math.sin(math.radians(90 - angle)) for angle in angles)
    sin_gamma = math.sin(math.radians(angles[2]))
    tilt = (cos_alpha - cos_beta * cos_gamma) / sin_gamma
    height_squared = 1 - cos_beta**2 - tilt**2
    if height_squared < 1e-14:
        raise InputError(f"The cell is flat: no cell with a volume has the angles {angles}.")
    directions = [[1, 0, 0], [cos_gamma, sin_gamma, 0], [cos_beta, tilt, math.sqrt(height_squared)]]
    return np.asarray(np.array([[a], [b], [c]], float) * directions)


def _of_gsd(configuration: Any) -> ForeignCell:
    """Tilts are shares of a side, and in two dimensions Lz means nothing."""
    lx, ly, lz, xy, xz, yz = map(float, configuration.box)
    lz *= configuration.dimensions != 2
    return centred(np.array([[lx, 0, 0], [xy * ly, ly, 0], [xz * lz, yz * lz, lz]]))


def _of_mdanalysis(thing: Any) -> Floats:
    """It keeps neither an origin nor the way in which a cell is turned."""
    if (dimensions := thing.dimensions) is None:
        return np.zeros((3, 3))
    reader: Any = getattr(getattr(thing, "universe", None), "trajectory", None)
    format = getattr(reader, "format", None)
    # Only CHARMM starts the lines of a title with a star.
    is_charmm = format == "DCD" and reader._file.header["remarks"].startswith("*")
    if (format == "GSD" or is_charmm) and not np.allclose(dimensions[3:], 90):
        raise InputError(
            f"MDAnalysis misreads the tilted cell of this {format} file; use trajectory.read."
        )
    return vectors_from(dimensions[:3], dimensions[3:])
