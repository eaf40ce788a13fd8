"""Fractional coordinates: how far along each periodic vector of a cell a point lies."""

from typing import NamedTuple

import numpy as np

from periclust.geometry.cell import Cell
from periclust.runtime.arrays import Floats
from periclust.runtime.jit import inline


class Lattice(NamedTuple):
    """The periodic vectors of a cell."""

    vectors: Floats
    duals: Floats  # `duals @ (point - origin)` are a point's fractions of the vectors
    origin: Floats

    @classmethod
    def of(cls, cell: Cell) -> "Lattice":
        if cell.vectors is None:
            vectors, duals = np.diag(cell.periods), np.diag(1 / cell.periods)
        else:
            vectors, duals, _ = cls.spanned_by(cell.vectors, cell.origin)
        return cls(vectors[cell.periodic], duals[cell.periodic], cell.origin)

    @classmethod
    def spanned_by(cls, vectors: Floats, origin: Floats) -> "Lattice":
        """With a vector for every axis, whether or not it wraps."""
        return cls(vectors, np.asarray(np.linalg.inv(vectors), float).T, origin)

    def fractions(self, points: Floats) -> Floats:
        return (points - self.origin) @ self.duals.T

    def steps_in(self, shifts: Floats) -> Floats:
        """The whole numbers of each vector that come nearest to the shifts."""
        return np.asarray(np.rint(shifts @ self.duals.T))


@inline
def fraction_of(points: Floats, row: int, lattice: Lattice, vector: int) -> float:
    fraction = 0.0
    for axis in range(points.shape[1]):
        offset = points[np.uint64(row), axis] - lattice.origin[axis]
        fraction += offset * lattice.duals[vector, axis]
    return fraction
