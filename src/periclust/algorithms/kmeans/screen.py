"""Bounds on distances from 16-bit coordinates, at a fraction of the price of the distances.

Each axis is wound onto a circle of 65,536 steps. Winding never moves two values apart, so an open
axis can be wound too, and an outlier costs the other points no resolution. Between *plain* points,
which winding does not bring closer either, the screen gives an upper bound as well.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.runtime.keys import Keys, add_keys, dot, fill_keys, load_keys, scaled_gaps
from periclust.runtime.lanes import Lanes

_STEPS = 1 << 16
_MAX_TURNS = 2.0**14  # so that the steps fit in 32 bits


class Screen(NamedTuple):
    """Turns points into pairs of 16-bit coordinates, and their distances back into lengths."""

    origin: Floats
    densities: Floats  # steps per unit of length
    windows: Floats  # a plain point is fewer steps than this from the origin
    factors: Integers  # pairs: 65,536 times the length of a step, in `unit`
    unit: float  # the length that the screen's distances are in
    error: float  # the most that rounding adds to one of them

    @classmethod
    def fit(cls, points: Floats, periods: Floats) -> "Screen":
        ordered = np.sort(points[:: len(points) // 256 + 1], axis=0)
        margin = len(ordered) // 64
        circles = 7 * np.minimum(ordered[-1 - margin] / 2 - ordered[margin] / 2, 1e290)
        circles[circles < 1e-140] = max(circles.max() * 1e-6, 1e-140)
        # A periodic axis is wound a whole number of times, unless it is too short to count.
        wraps = (periods > 1e-290) & (periods < np.inf)
        with np.errstate(over="ignore"):
            turns = np.clip(np.floor(periods[wraps] / circles[wraps]), 1, _MAX_TURNS / 4)
        circles[wraps] = periods[wraps] / turns
        # A factor has to fit in 15 bits, and the sum of all the squares in 31.
        root = math.sqrt(len(periods))
        unit = max(circles.max() / 32_767, math.hypot(*circles) / (92_000 - 4 * root))
        factors = np.zeros(len(periods) + len(periods) % 2, np.int16)
        factors[: len(periods)] = circles / unit
        windows = np.where(circles == periods, np.inf, _STEPS / 4 - 1)
        origin, pairs = ordered[len(ordered) // 2], factors.view(np.int32)
        return cls(origin, _STEPS / circles, windows, pairs, unit, 1.52 * root)


@kernel
def wind(screen: Screen, points: Floats, steps: Integers, is_plain: Flags) -> None:
    """`steps` are pairs, viewed as 16-bit numbers."""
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
        gaps = scaled_gaps(pairs[row, pair], load_keys(blocks, block, pair), screen.factors[pair])
        squares = add_keys(squares, dot(gaps, gaps))
    return squares


@inline
def at_least(screen: Screen, reported: Lanes) -> Lanes:
    """The least distance, in its unit, at which the screen can report this one; for floats too."""
    return reported - screen.error


@inline
def at_most(screen: Screen, reported: Lanes) -> Lanes:
    """The greatest, between plain points. The factors are rounded down, which adds to the error."""
    return reported + 4 / 3 * screen.error
