"""What holds a cluster together, and how far across the cell that can reach."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.geometry.cell import Cell
from periclust.geometry.displacement import displacements
from periclust.geometry.fitted import Geometry
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers
from periclust.spatial.reaches import Reaches, components
from periclust.spatial.union_find import find, union


class Links(NamedTuple):
    cutoff: float  # the longest, in the Minkowski norm `power`, after dividing by `divisors`
    is_core: Flags | None = None  # per row; the other rows hang on their nearest core row
    bonds: Integers | None = None  # two rows of rows, linked at any distance
    power: float = 2.0
    divisors: Floats | None = None
    spans: Floats | None = None  # of each bond, from its start to its end; by default the shortest
    reaches: Reaches | None = None  # if pairs have cutoffs of their own

    def and_bonds(self, bonds: Integers, spans: Floats) -> "Links":
        if self.bonds is not None and self.spans is not None:
            bonds, spans = np.hstack([self.bonds, bonds]), np.vstack([self.spans, spans])
        return self._replace(bonds=bonds, spans=spans)

    def within(self, labels: Integers, points: Floats, cell: Cell) -> "Links":
        """Without the bonds that leave a cluster, and with the others by their shortest way."""
        if self.bonds is None or self.spans is not None:
            return self
        starts, ends = labels[self.bonds]
        bonds = self.bonds[:, (starts == ends) & (starts >= 0)]
        return self._replace(bonds=bonds, spans=shortest_spans(points, bonds, cell))

    def among(self, rows: Integers) -> "Links":
        """Those by distance between some rows, which are counted anew."""
        is_core = None if self.is_core is None else self.is_core[rows]
        reaches = self.reaches and self.reaches.of_rows(rows)
        return self._replace(is_core=is_core, bonds=None, spans=None, reaches=reaches)

    def leaders(self, points: Floats, cell: Cell, workers: Workers) -> Integers:
        """The lowest row that each row is connected to, core or not."""
        geometry = Geometry(cell, self.divisors, self.power).within(self.cutoff)
        if self.reaches is None:
            leaders = OnTree(geometry, self.cutoff).components(points, workers)
        else:
            coordinates = geometry.coordinates(points, workers)
            leaders = components(coordinates, geometry.cell, self.reaches, workers)
        return leaders if self.bonds is None else joined_by(self.bonds, leaders)

    @property
    def longest(self) -> float:
        """In the input's units."""
        return self.cutoff * (1.0 if self.divisors is None else float(self.divisors.max()))

    def with_rounding(self, lattice: Lattice) -> "Links":
        """Moving a point by a period rounds it, which must not break a link of just the cutoff."""
        corner = np.abs(lattice.vectors).sum(axis=0) + np.abs(lattice.origin)
        size = (corner if self.divisors is None else corner / self.divisors).sum()
        slack = 4 * math.ulp(size)
        reaches = self.reaches and self.reaches._replace(cutoffs=self.reaches.cutoffs + slack)
        return self._replace(cutoff=self.cutoff + slack, reaches=reaches)

    def reach(self, cell: Cell, lattice: Lattice) -> Floats:
        """The fraction of each lattice vector that links need to span."""
        vectors, duals, _ = lattice
        if self.divisors is not None:
            vectors, duals = vectors / self.divisors, duals * self.divisors
        # A link over more than a cell is a shorter one plus links of a point to its own images;
        # where points do not link to themselves, it is one that differs from another by a vector.
        cells = 1 if self.reaches is None else 2
        if cell.vectors is None:
            return np.asarray(np.minimum(self.cutoff * duals.sum(axis=1), cells + 1e-9))
        longest = self.cutoff * len(cell.vectors) ** max(0.5 - 1 / self.power, 0)
        longest = min(longest, cells * np.abs(vectors).sum())
        return np.asarray(longest * np.hypot.reduce(duals, axis=1))


def shortest_spans(points: Floats, bonds: Integers, cell: Cell) -> Floats:
    starts, ends = points.take(bonds, 0)
    return displacements(starts, ends, cell) if bonds.size else starts


def joined_by(bonds: Integers, leaders: Integers) -> Integers:
    """The leaders of friends-of-friends once bonded rows are linked too; in place."""
    _join(leaders, np.arange(len(leaders), dtype=leaders.dtype), np.ascontiguousarray(bonds))
    return leaders


@kernel
def _join(leaders: Integers, rows: Integers, bonds: Integers) -> None:
    for bond in range(bonds.shape[1]):
        union(leaders, rows, bonds[0, bond], bonds[1, bond])
    for row in range(len(leaders)):
        leaders[row] = find(leaders, row)
