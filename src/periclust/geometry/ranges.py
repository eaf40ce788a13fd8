"""How far apart rows may lie, for the methods that report, rank or add up distances.

Lengths are taken in a unit, a power of two, in which the longest distance fits into a float.
Rows are refused if their distances vanish in that unit. DBSCAN needs no such rule, since it only
compares with eps, and its unit follows that.
"""

import math

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Floats

# Between this and its inverse, squares and their products need no change of unit.
TAME_SIZE = 1e50


def unit_for(largest: float) -> float:
    """A power of two to divide by, if products of such numbers could overflow or vanish."""
    if largest == 0 or 1 / TAME_SIZE < largest < TAME_SIZE:
        return 1.0
    return power_of_two_below(largest)


def power_of_two_below(size: float) -> float:
    """Dividing by it is exact, and brings the size to between 1 and 2."""
    return math.ldexp(0.5, math.frexp(size)[1])


def extents_of(*parts: Floats) -> Floats:
    """How far the rows of all the parts spread along each axis."""
    ends = [[(column.min(), column.max()) for column in part.T] for part in parts]
    with np.errstate(over="ignore"):
        return np.asarray(np.ptp(ends, axis=(0, 2)))


def require_resolvable(coordinates: Floats, size: float, shortest: float, power: float) -> None:
    """Refuse rows that are closer than the `shortest` distance that keeps its digits.

    The last axis holds the coordinates. A high power leaves so little room that only the usual
    distance is judged; otherwise it is the least step in any column.
    """
    n_axes = coordinates.shape[-1]
    with np.errstate(over="ignore"):
        if 2 < power < math.inf:
            sample = coordinates[:: 1 + coordinates.size // n_axes // 300].reshape(-1, n_axes)
            sample = np.unique(sample, axis=0)
            gaps = np.abs(sample - np.roll(sample, 1 + len(sample) // 3, axis=0)).max(axis=1)
            step = np.median(gaps[gaps > 0]) if gaps.any() else math.inf
        elif size >= TAME_SIZE:
            columns = np.vstack([coordinates.reshape(-1, n_axes), np.zeros(n_axes)])
            gaps = np.diff(np.sort(columns, axis=0), axis=0)
            step = gaps.min(initial=math.inf, where=gaps > 0)
        else:
            return
    if step < shortest:
        raise InputError(
            f"Beside {size:.3g} in X or its box, values {step:.3g} apart are too close together: "
            f"to the power {power:g}, floats cannot hold both. Drop values that only stand for "
            "missing data, or give a scale."
        )
