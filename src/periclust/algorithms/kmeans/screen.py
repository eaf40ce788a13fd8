"""Bounds on distances from 16-bit coordinates, at a fraction of the price of the distances.

Each axis is wound onto a circle of 65,536 steps. Winding never moves two values apart, so an open
axis can be wound too, and an outlier costs the other points no resolution. Between *plain* points,
which winding does not bring closer either, the screen gives an upper bound as well.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.cell import Cell
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.jit import inline, kernel
from periclust.runtime.keys import Keys, add_keys, fill_keys, load_keys, squared_gaps
from periclust.runtime.lanes import Lanes

_STEPS = 1 << 16
_MAX_TURNS = 2.0**14  # so that the steps fit in 32 bits


class Screen(NamedTuple):
    origin: Floats
    densities: Floats  # steps per unit of length
    windows: Floats  # a plain point is fewer steps than this from the origin
    factors: Integers  # pairs: 65,536 times the length of a step, in `unit`
    unit: float  # the length that the screen's squares are in
    error: float  # the most that rounding adds to a distance


class Winding(NamedTuple):
    """Turns points into the pairs of 16-bit coordinates that a screen compares."""

    screen: Screen
    duals: Floats | None  # the axes of a skewed cell are its fractional coordinates

    @classmethod
    def fit(cls, points: Floats, cell: Cell) -> "Winding":
        sample, periods = points[:: len(points) // 256 + 1], cell.periods
        duals, stretches = None, np.ones(len(periods))
        if cell.vectors is not None:
            duals = np.asarray(np.linalg.inv(cell.vectors), np.float64)
            periods = np.where(cell.periodic, 1, np.inf)
            lengths = np.linalg.norm(cell.vectors, axis=1)
            sample = sample @ duals
            stretches = lengths * np.linalg.svdvals(cell.vectors / lengths[:, None])[-1] * 0.999999
        ordered, margin = np.sort(sample, axis=0), len(sample) // 64
        circles = 3.5 * (ordered[-1 - margin] - ordered[margin])
        circles[circles < 1e-140] = max(circles.max() * 1e-6, 1e-140)
        wraps = periods < np.inf  # such an axis is wound a whole number of times
        turns = np.clip(np.floor(periods[wraps] / circles[wraps]), 1, _MAX_TURNS / 4)
        circles[wraps] = periods[wraps] / turns
        lengths = circles * stretches
        # A factor has to fit in 15 bits, and the sum of all the squares in 31.
        unit = max(
            lengths.max() / 32_767, math.hypot(*lengths) / (92_000 - 4 * len(lengths) ** 0.5)
        )
        factors = np.zeros(len(lengths) + len(lengths) % 2, np.int16)
        factors[: len(lengths)] = lengths / unit
        error = 1.51 * math.sqrt(len(lengths)) * unit
        windows = np.where(circles == periods, np.inf, _STEPS / 4 - 1)
        if duals is not None:  # the stretches give a lower bound only
            windows[:] = 0
        origin, pairs = ordered[len(sample) // 2], factors.view(np.int32)
        return cls(Screen(origin, _STEPS / circles, windows, pairs, unit, error), duals)

    def wind(self, points: Floats, pairs: Integers, is_plain: Flags) -> None:
        if self.duals is not None:
            points = points @ self.duals
        _wind(self.screen, read_only(points), pairs.view(np.int16), is_plain)


@kernel
def _wind(screen: Screen, points: Floats, steps: Integers, is_plain: Flags) -> None:
    for row in range(len(points)):
        n_outside = 0
        for axis in range(points.shape[1]):
            position = (points[row, axis] - screen.origin[axis]) * screen.densities[axis]
            n_outside += abs(position) >= screen.windows[axis]
            position = min(max(position, -_MAX_TURNS * _STEPS), _MAX_TURNS * _STEPS)
            steps[row, axis] = np.int32(np.rint(position))
        is_plain[row] = n_outside == 0


@inline
def screened(screen: Screen, pairs: Integers, row: int, blocks: Integers, block: int) -> Keys:
    """The screen's squared distances from one row to the sixteen points in a block."""
    squares = fill_keys(0)
    for pair in range(len(screen.factors)):
        gaps = squared_gaps(pairs[row, pair], load_keys(blocks, block, pair), screen.factors[pair])
        squares = add_keys(squares, gaps)
    return squares


@inline
def at_least(screen: Screen, square: Lanes) -> Lanes:
    """The least distance at which the screen can report this square; for lanes too."""
    return math.sqrt(square) * screen.unit - screen.error


@inline
def at_most(screen: Screen, square: Lanes) -> Lanes:
    """The greatest, between plain points. The factors are rounded down, which adds to the error."""
    return math.sqrt(square) * screen.unit + 4 / 3 * screen.error
