"""The least-squares mean along one axis, periodic or open."""

import math

import numpy as np

from periclust.runtime.arrays import Floats


def mean_and_variance(values: Floats, period: float, weights: Floats | None) -> tuple[float, float]:
    """The point with the least weighted squared distance to the values, and that distance's mean.

    The values lie within one period; the mean may lie up to a period above them.
    """
    if weights is None:
        weights = np.ones(len(values))
        values = values if period == math.inf else np.sort(values)
    elif period < math.inf:
        order = np.argsort(values)
        values, weights = values[order], weights[order]
    if period < math.inf:
        values = values.copy()
        values[: _best_cut(values, period, weights)] += period
    # Measured from one of the values, so that a constant column has exactly no variance.
    anchor = values[weights.argmax()]
    mean = np.average(values - anchor, weights=weights)
    return anchor + mean, np.average((values - anchor - mean) ** 2, weights=weights)


def _best_cut(ordered: Floats, period: float, weights: Floats) -> int:
    """How many of the lowest values to move up a period for the least variance.

    The optimum is the plain mean of one of the ways to cut the circle open.
    """
    turns = (ordered - ordered[0]) / period
    shares = weights / weights.sum()
    moved = np.cumsum(shares)
    change = 2 * (np.cumsum(shares * turns) - moved * (shares @ turns)) + moved * (1 - moved)
    return (int(change.argmin()) + 1) % len(ordered)
