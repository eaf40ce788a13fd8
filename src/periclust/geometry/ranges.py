"""How far apart rows may lie, for the methods that rank distances or add them up.

Lengths are taken in a unit, a power of two, in which the longest distance fits into a float.
Rows are refused if their usual distance vanishes in that unit. A search with a cutoff needs no
such rule, since its unit follows the cutoff.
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
    return math.ldexp(0.5, math.frexp(largest)[1])


def extents_of(*parts: Floats) -> Floats:
    """How far the rows of all the parts spread along each axis."""
    ends = [[(column.min(), column.max()) for column in part.T] for part in parts]
    with np.errstate(over="ignore"):
        return np.asarray(np.ptp(ends, axis=(0, 2)))


def require_resolvable(coordinates: Floats, size: float, shortest: float, power: float) -> None:
    """Refuse rows that are mostly closer than the `shortest` distance that keeps its digits."""
    if size < TAME_SIZE:
        if not 2 < power < math.inf:
            return
        coordinates = coordinates[:: 1 + len(coordinates) // 1000]
    with np.errstate(over="ignore"):
        distinct = np.unique(coordinates.reshape(-1, coordinates.shape[-1]), axis=0)
        gaps = np.abs(np.diff(distinct, axis=0)).max(axis=1)
    if len(gaps) and (usual := np.sort(gaps)[len(gaps) // 4]) < shortest:
        raise InputError(
            f"Beside {size:.3g} in X or its box, rows {usual:.3g} apart are too close together: to "
            f"the power {power:g}, floats cannot hold both. Drop values that only stand for "
            "missing data, or give a scale."
        )
