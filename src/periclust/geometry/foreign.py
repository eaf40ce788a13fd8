"""The cells of other libraries, as row vectors, periodic flags and an origin.

Objects are recognised by their attributes, so that none of the libraries is imported to ask.
"""

from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box


def box_of(thing: Any) -> Box:
    if isinstance(thing, Box):
        return thing
    if hasattr(thing, "get_celldisp"):
        return _of_ase(thing)
    if hasattr(thing, "to_matrix") and hasattr(thing, "is2D"):
        return _of_freud(thing)
    if hasattr(thing, "dimensions"):  # MDAnalysis keeps neither an origin nor open axes
        lengths_and_angles = thing.dimensions
        if lengths_and_angles is None:
            return Box()
        return Box.from_lengths_angles(*map(float, lengths_and_angles))
    raise InputError(
        "Box.of takes an MDAnalysis Universe, AtomGroup or Timestep, an ase.Atoms or a freud.Box, "
        f"not {type(thing).__name__}."
    )


def _of_ase(atoms: Any) -> Box:
    """Vectors are rows. The reader of extended XYZ leaves the origin among the other notes."""
    if not atoms.pbc.any():
        return Box()
    origin = atoms.info.get("Origin", atoms.get_celldisp())
    return Box.from_vectors(atoms.cell.array, atoms.pbc, np.ravel(origin))


def _of_freud(box: Any) -> Box:
    """Vectors are columns, and the cell is centred on zero. Flat systems keep three columns."""
    rows = np.array(box.to_matrix(), float).T
    periodic = np.array(box.periodic) & [True, True, not box.is2D]
    return Box.from_vectors(rows, periodic, -rows.sum(axis=0) / 2)
