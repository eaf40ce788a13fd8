"""How far the halo of a tile reaches."""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.fitted import Geometry
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Floats

# A halo that is a little too wide changes nothing, so it covers far more than rounding.
_MARGIN = 1e-9


class TileAxes(NamedTuple):
    """Axes along which tiles are boxes: the columns, or the fractions of a skewed cell."""

    lattice: Lattice | None  # of a skewed cell, with its open vectors too
    low: Floats
    periods: Floats  # inf on open axes
    reach: Floats  # the most that two neighbours differ by

    @classmethod
    def of(cls, geometry: Geometry, eps: float) -> "TileAxes":
        cell = geometry.cell
        if cell.vectors is None:
            return cls(
                None, cell.low, cell.periods, np.full(len(cell.periods), geometry.chord(eps))
            )
        lattice, power = Lattice.spanned_by(cell.vectors, cell.origin), geometry.power
        conjugate = math.inf if power <= 1 else 1 / (1 - 1 / power)  # by Hölder's inequality
        longest = np.abs(lattice.duals).max(axis=1)
        reach = eps * longest * np.linalg.norm(lattice.duals.T / longest, conjugate, axis=0)
        low, periods = np.where(cell.periodic, 0.0, -np.inf), np.where(cell.periodic, 1.0, np.inf)
        return cls(lattice, low, periods, reach)

    @property
    def high(self) -> Floats:
        return np.where(self.periods < np.inf, self.low, 0) + self.periods

    def positions(self, coordinates: Floats) -> Floats:
        """One row per axis."""
        along = coordinates if self.lattice is None else self.lattice.fractions(coordinates)
        return np.ascontiguousarray(along.T)

    def halo_width(self, axis: int, low: float, high: float) -> float:
        """By how much a range is widened at each end: two reaches.

        The first holds every neighbour of the range's own points, and the second holds theirs, so
        that it is known which of those neighbours are core.
        """
        sizes = [abs(size) for size in (low, high, self.periods[axis]) if math.isfinite(size)]
        width = 2 * self.reach[axis] * (1 + _MARGIN) + _MARGIN**1.5 * max(sizes, default=0)
        return float(width if self.lattice is None else width + _MARGIN)
