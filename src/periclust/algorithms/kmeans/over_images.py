"""Finds nearest centres in a skewed cell: each image of a centre is a centre in open space."""

import numpy as np

from periclust.algorithms.kmeans.totals import Assigner, Totals
from periclust.geometry.cell import Cell
from periclust.runtime.arrays import Floats, Integers


class OverImages:
    def __init__(self, in_open_space: Assigner, cell: Cell, shifts: Floats) -> None:
        assert cell.vectors is not None
        self._in_open_space, self._origin, self._shifts = in_open_space, cell.origin, shifts
        # An image serves no point of the cell if a step along some lattice vector brings it nearer
        # to all of them. That is so once its product with the vector passes a limit.
        self._steps = steps = shifts[1:15].T
        extents = np.maximum(cell.vectors[cell.periodic] @ steps, 0).sum(axis=0)
        self._limits = (extents + (steps**2).sum(axis=0) / 2) * (1 + 1e-6) - shifts @ steps

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        products = (centers - self._origin) @ self._steps
        may_serve = (products[:, None] <= self._limits).all(axis=2)
        may_serve[:, 0] = True
        owners, images = may_serve.nonzero()
        totals = self._in_open_space.assign(centers[owners] + self._shifts[images], labels)
        if labels is not None:
            labels[:] = owners.take(labels)
        firsts = np.flatnonzero(images == 0)
        return Totals(*(np.add.reduceat(sums, firsts) for sums in totals))
