"""The global optimum of k-means in one column, open or periodic.

Optimal clusters are runs of the sorted values, so a solution is a list of *borders*: the first
index of each run. The cost of a run obeys the quadrangle inequality, and two facts follow.

* On a line, a solution is optimal if it cannot be improved by moving every border within the run
  above it, nor by moving every border within the run below it.
* On a circle, some optimum has one border in each run of the optimum of the circle cut open.

Both are searches with one *window* per border, and the windows together hold each value once.
"""

import math

import numpy as np

from periclust.algorithms.kmeans.exact_windows import Windows, best_cycle
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

# The search on a line starts from the optimum of the values merged in groups of this size.
_GROUP = 8
# Values are brought to about this power of two, where their squares neither overflow nor vanish.
_EXPONENT = 400


def optimal_centers(
    values: Floats, weights: Floats | None, period: float, n_clusters: int, workers: Workers
) -> Floats:
    """The sorted centres with the least weighted sum of squared distances to the values.

    The values lie within one period, which is inf on a line; a centre may lie up to a period above
    them. With fewer distinct values of positive weight than clusters, those values are returned.
    """
    values, weights = _distinct(values, weights)
    if len(values) <= n_clusters:
        return values
    wraps = period < math.inf
    shift = _EXPONENT - math.frexp(max(-values[0], values[-1], period if wraps else 0))[1]
    values, period = np.ldexp(values, shift), math.ldexp(period, shift)
    borders = _borders_on_line(values, weights, n_clusters, workers)
    if wraps:
        borders = _borders_on_circle(values, weights, period, borders, workers)
    starts = np.unique(borders % len(values))
    return np.sort(np.ldexp(_means(values, weights, starts, period), -shift))


def _distinct(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    if weights is None:
        values, counts = np.unique(values, return_counts=True)
        return values, counts.astype(np.float64)
    shares = weights / weights.max()
    values, shares = values[shares > 0], shares[shares > 0]
    values, inverse = np.unique(values, return_inverse=True)
    return values, np.bincount(inverse, shares).astype(np.float64)


def _borders_on_line(
    values: Floats, weights: Floats, n_clusters: int, workers: Workers
) -> Integers:
    n_values = len(values)
    if n_values >= 2 * _GROUP * n_clusters:
        starts = np.arange(0, n_values, _GROUP)
        merged = _means(values, weights, starts, math.inf), np.add.reduceat(weights, starts)
        borders = np.minimum(_GROUP * _borders_on_line(*merged, n_clusters, workers), n_values)
    else:
        borders = np.arange(n_clusters) * n_values // n_clusters
    gaps = np.diff(values, append=values[-1])
    windows = Windows.between(borders, gaps, weights, workers)
    least = math.inf
    for is_upwards in (True, False):
        while True:
            # The ends of the line are one fixed border, before the first run or after the last.
            if is_upwards:
                low, high = windows.slots(first=0)
                high[0] = low[0]
            else:
                low, high = windows.slots(first=n_clusters - 1)
                low[0] = high[0]
            cost, slots = best_cycle(windows, low, high, workers)
            moved = np.append(0, windows.borders_at(slots[1:]))
            if cost >= least or np.array_equal(moved, borders):
                break
            least, borders = cost, moved
            windows.move_to(borders, gaps, weights, workers)
    return np.asarray(borders)


def _borders_on_circle(
    values: Floats, weights: Floats, period: float, line: Integers, workers: Workers
) -> Integers:
    gaps = np.append(np.diff(values), max(period - (values[-1] - values[0]), 0))
    windows = Windows.between(line, gaps, weights, workers)
    shortest = int(np.diff(line, append=len(values)).argmin())
    return windows.borders_at(best_cycle(windows, *windows.slots(first=shortest), workers)[1])


def _means(values: Floats, weights: Floats, starts: Integers, period: float) -> Floats:
    """The mean of each run, measured from its first value. The last run may cross the seam."""
    first = starts[0]
    anchors, starts = values[starts], starts - first
    weights = np.roll(weights, -first)
    offsets = np.roll(values, -first) - np.repeat(anchors, np.diff(starts, append=len(values)))
    offsets[len(values) - first :] += period
    return anchors + np.add.reduceat(offsets * weights, starts) / np.add.reduceat(weights, starts)
