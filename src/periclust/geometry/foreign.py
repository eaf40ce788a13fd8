"""The cells of other programs, as row vectors, periodic flags and an origin.

Objects are recognised by their attributes, so that none of the libraries is imported to ask.
"""

from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.runtime.arrays import Flags, Floats

NO_CELL = Box()


def box_of(thing: Any) -> Box:
    if isinstance(thing, Box):
        return thing
    if hasattr(thing, "get_celldisp"):  # ASE leaves the origin of extended XYZ among the notes
        origin = thing.info.get("Origin", thing.get_celldisp())
        return of_vectors(thing.cell.array, thing.pbc, np.ravel(origin))
    if hasattr(thing, "to_matrix") and hasattr(thing, "is2D"):  # freud's vectors are columns
        periodic = np.array(thing.periodic) & [True, True, not thing.is2D]
        return centred(np.array(thing.to_matrix(), float).T, periodic)
    if hasattr(thing, "configuration"):
        return _of_gsd(thing.configuration)
    if hasattr(thing, "dimensions"):
        return _of_mdanalysis(thing)
    raise InputError(
        "Box.of takes an MDAnalysis Universe, AtomGroup or Timestep, an ase.Atoms, a freud.Box or "
        f"a gsd.hoomd.Frame, not {type(thing).__name__}."
    )


def of_vectors(rows: Floats, periodic: Any = True, origin: Any = 0.0) -> Box:
    """Programs give a direction that does not repeat no length."""
    periodic = rows.any(axis=1) & periodic
    return Box.from_vectors(rows, periodic, origin) if any(periodic) else NO_CELL


def centred(rows: Floats, periodic: Any = True) -> Box:
    return of_vectors(rows, periodic, -rows.sum(axis=0) / 2)


def of_lengths_angles(lengths: Any, angles: Any, origin: Any = None) -> Box:
    """A side of length 0 is open, and the angles that it takes part in mean nothing."""
    has_length = np.asarray(lengths) != 0
    if has_length.all() and origin is None:
        return Box.from_lengths_angles(*map(float, lengths), *map(float, angles))
    angles = np.where(np.roll(has_length, 1) & np.roll(has_length, 2), angles, 90)
    vectors, _, _ = in_space(of_lengths_angles(np.where(has_length, lengths, 1), angles))
    return of_vectors(vectors * has_length[:, None], origin=0.0 if origin is None else origin)


def in_space(box: Box, n_axes: int = 3) -> tuple[Floats, Flags, Floats]:
    """Three vectors, their flags and the origin. An open axis may have no length."""
    cell = box.resolve(n_axes)
    vectors, periodic, origin = np.zeros((3, 3)), np.zeros(3, np.bool_), np.zeros(3)
    sides = np.where(cell.periodic, cell.periods, 0.0)
    vectors[:n_axes, :n_axes] = np.diag(sides) if cell.vectors is None else cell.vectors
    periodic[:n_axes], origin[:n_axes] = cell.periodic, cell.origin
    return vectors, periodic, origin


def _of_gsd(configuration: Any) -> Box:
    """Tilts are shares of a side, and in two dimensions Lz means nothing."""
    lx, ly, lz, xy, xz, yz = map(float, configuration.box)
    lz *= configuration.dimensions != 2
    return centred(np.array([[lx, 0, 0], [xy * ly, ly, 0], [xz * lz, yz * lz, lz]]))


def _of_mdanalysis(thing: Any) -> Box:
    """It keeps neither an origin nor the way in which a cell is turned."""
    if (dimensions := thing.dimensions) is None:
        return NO_CELL
    reader: Any = getattr(getattr(thing, "universe", None), "trajectory", None)
    format = getattr(reader, "format", None)
    # Only CHARMM starts the lines of a title with a star.
    is_charmm = format == "DCD" and reader._file.header["remarks"].startswith("*")
    if (format == "GSD" or is_charmm) and not np.allclose(dimensions[3:], 90):
        raise InputError(
            f"MDAnalysis misreads the tilted cell of this {format} file; use trajectory.read."
        )
    return of_lengths_angles(dimensions[:3], dimensions[3:])
