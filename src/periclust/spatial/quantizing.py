"""Coordinates in 16 bits, which bound distances at a fraction of the price of measuring them.

Each axis is wound onto a circle of 65,536 steps, where differences wrap by themselves. Winding
never moves two values apart, so an open axis can be wound too, and an outlier costs the other
points no resolution. Between points *in range*, which winding does not bring closer either, the
rough distance gives an upper bound as well.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.int_lanes import MAX_SHORT, IntLanes, fill_ints, squared_gaps
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import Lanes, load

_STEPS = 1 << 16  # on a circle
_MAX_TURNS = 2.0**14  # so that the steps fit in 32 bits


class Quantizer(NamedTuple):
    """Turns points into pairs of 16-bit coordinates, and their distances back into lengths."""

    origin: Floats
    densities: Floats  # steps per unit of length
    ranges: Floats  # a point in range is fewer steps than this from the origin
    factors: Integers  # pairs: 65,536 times the length of a step, in `unit`
    unit: float  # the length that rough distances are in
    error: float  # the most that rounding adds to one of them

    @classmethod
    def for_points(cls, points: Floats, periods: Floats) -> "Quantizer":
        """With circles so long that nearly all points are in range."""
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
        unit = max(circles.max() / MAX_SHORT, math.hypot(*circles) / (92_000 - 4 * root))
        return cls._on_circles(ordered[len(ordered) // 2], circles, periods, unit)

    @classmethod
    def for_unit(cls, origin: Floats, periods: Floats, unit: float) -> "Quantizer":
        """With the longest circles that the unit allows."""
        longest = MAX_SHORT * unit
        with np.errstate(all="ignore"):
            turns = np.where(periods < np.inf, np.ceil(periods / longest).clip(1), 1)
            circles = np.minimum(periods / turns, longest)
        # A circle below the unit has the factor 0, so its axis does not count.
        circles[(circles < unit) | (turns >= _MAX_TURNS)] = unit / 2
        return cls._on_circles(origin, circles, periods, unit)

    @classmethod
    def _on_circles(
        cls, origin: Floats, circles: Floats, periods: Floats, unit: float
    ) -> "Quantizer":
        factors = np.zeros(len(periods) + len(periods) % 2, np.int16)
        factors[: len(periods)] = circles / unit
        ranges = np.where(circles == periods, np.inf, _STEPS / 4 - 1)
        error = 1.52 * math.sqrt(len(periods))
        return cls(origin, _STEPS / circles, ranges, factors.view(np.int32), unit, error)


@inline
def in_steps(quantizer: Quantizer, value: float, axis: int) -> float:
    """A coordinate before it is rounded, and cut to its low 16 bits."""
    steps = (value - quantizer.origin[axis]) * quantizer.densities[axis]
    return float(min(max(steps, -_MAX_TURNS * _STEPS), _MAX_TURNS * _STEPS))


@kernel
def quantize_rows(quantizer: Quantizer, points: Floats, shorts: Integers, in_range: Flags) -> None:
    """`shorts` are pairs, viewed as 16-bit numbers."""
    for row in range(len(points)):
        n_outside = 0
        for axis in range(points.shape[1]):
            steps = in_steps(quantizer, points[row, axis], axis)
            n_outside += not abs(steps) < quantizer.ranges[axis]
            shorts[row, axis] = np.int32(np.rint(steps))
        in_range[row] = n_outside == 0


@inline
def rough_squares(
    quantizer: Quantizer, pairs: Integers, row: int, blocks: Integers, block: int
) -> IntLanes:
    """The rough squared distances from one row to the sixteen points in a block."""
    squares = fill_ints(0)
    for pair in range(len(quantizer.factors)):
        others, factors = load(blocks, block, pair), quantizer.factors[pair]
        squares = squares + squared_gaps(pairs[row, pair], others, factors)
    return squares


@inline
def lower_bound(quantizer: Quantizer, rough: Lanes) -> Lanes:
    """The least distance, in the unit, that can have this rough one; for floats too."""
    return rough - quantizer.error


@inline
def upper_bound(quantizer: Quantizer, rough: Lanes) -> Lanes:
    """The greatest, between points in range. The factors are rounded down, which adds to it."""
    return rough + 4 / 3 * quantizer.error
