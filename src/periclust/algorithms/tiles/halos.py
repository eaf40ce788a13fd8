"""How far a halo reaches, and the halo that a whole cell makes of its own images."""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers

# A halo that is a little too wide changes nothing, so it covers far more than rounding.
_MARGIN = 1e-9


class Chart(NamedTuple):
    """Axes along which tiles are boxes: the columns, or the fractions of a skewed cell."""

    origin: Floats
    duals: Floats | None  # from a skewed cell's coordinates to its fractions
    low: Floats
    periods: Floats  # inf on open axes
    reach: Floats  # the most that two neighbours differ by
    steps: Floats  # per axis, the move of one period in coordinates

    @classmethod
    def of(cls, geometry: Geometry, eps: float) -> "Chart":
        cell = geometry.cell
        if cell.vectors is None:
            steps = np.diag(np.where(cell.periodic, cell.periods, 0.0))
            return cls(cell.origin, None, cell.low, cell.periods, np.full(len(steps), eps), steps)
        duals, power = np.asarray(np.linalg.inv(cell.vectors), np.float64), geometry.power
        conjugate = math.inf if power <= 1 else 1 / (1 - 1 / power)  # by Hölder's inequality
        longest = np.abs(duals).max(axis=0)
        reach = eps * longest * np.linalg.norm(duals / longest, conjugate, axis=0)
        low, periods = np.where(cell.periodic, 0.0, -np.inf), np.where(cell.periodic, 1.0, np.inf)
        return cls(cell.origin, duals, low, periods, reach, cell.vectors)

    def positions(self, coordinates: Floats) -> Floats:
        """One row per axis."""
        if self.duals is None:
            return np.ascontiguousarray(coordinates.T)
        return np.asarray(self.duals.T @ (coordinates - self.origin).T)

    def with_halo(self, axis: int, low: float, high: float) -> tuple[float, float]:
        """A range widened by two reaches.

        The first holds every neighbour of the range's own points, and the second holds theirs, so
        that it is known which of those neighbours are core.
        """
        sizes = [abs(size) for size in (low, high, self.periods[axis]) if math.isfinite(size)]
        width = 2 * self.reach[axis] * (1 + _MARGIN) + _MARGIN**1.5 * max(sizes, default=0)
        if self.duals is not None:
            width += _MARGIN
        return low - width, high + width


def images_in_halo(chart: Chart, coordinates: Floats, most: int) -> tuple[Integers, Floats] | None:
    """The rows and the places of the points, followed by those of their images around the cell.

    None if there would be more than `most`. The halo must be narrower than each period.
    """
    rows, places = np.arange(len(coordinates)), coordinates
    positions = chart.positions(coordinates)
    for axis in np.flatnonzero(chart.periods < np.inf).tolist():
        period, along = chart.periods[axis], positions[axis, rows]
        low, high = chart.with_halo(axis, chart.low[axis], chart.low[axis] + period)
        up, down = along + period <= high, along - period >= low
        if len(rows) + up.sum() + down.sum() > most:
            return None
        step = chart.steps[axis]
        rows = np.concatenate([rows, rows[up], rows[down]])
        places = np.concatenate([places, places[up] + step, places[down] - step])
    return rows, places
