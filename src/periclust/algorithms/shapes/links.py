"""What holds a cluster together, and how far across the cell that can reach."""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Flags, Floats, Integers


class Links(NamedTuple):
    cutoff: float  # in the Minkowski norm `power`, after dividing by `divisors`
    is_core: Flags | None = None  # per row; the other rows hang on their nearest core row
    bonds: Integers | None = None  # two rows of rows, linked at any distance
    power: float = 2.0
    divisors: Floats | None = None
    spans: Floats | None = None  # of each bond, from its start to its end

    def and_bonds(self, bonds: Integers, spans: Floats) -> "Links":
        assert self.bonds is not None
        assert self.spans is not None
        bonds, spans = np.hstack([self.bonds, bonds]), np.vstack([self.spans, spans])
        return self._replace(bonds=bonds, spans=spans)

    @property
    def longest(self) -> float:
        """In the input's units."""
        return self.cutoff * (1.0 if self.divisors is None else float(self.divisors.max()))

    def with_rounding(self, lattice: Lattice) -> "Links":
        """Moving a point by a period rounds it, which must not break a link of just the cutoff."""
        corner = np.abs(lattice.vectors).sum(axis=0) + np.abs(lattice.origin)
        size = (corner if self.divisors is None else corner / self.divisors).sum()
        return self._replace(cutoff=self.cutoff + 4 * math.ulp(size))

    def reach(self, cell: Cell, lattice: Lattice) -> Floats:
        """The fraction of each lattice vector that links need to span."""
        vectors, duals, _ = lattice
        if self.divisors is not None:
            vectors, duals = vectors / self.divisors, duals * self.divisors
        # A link over more than a cell is a shorter one plus links of a point to its own images.
        if cell.vectors is None:
            return np.asarray(np.minimum(self.cutoff * duals.sum(axis=1), 1 + 1e-9))
        longest = self.cutoff * len(cell.vectors) ** max(0.5 - 1 / self.power, 0)
        return np.asarray(min(longest, np.abs(vectors).sum()) * np.hypot.reduce(duals, axis=1))
