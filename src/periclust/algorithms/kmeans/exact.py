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

from periclust.algorithms.kmeans.exact_windows import Windows, best_paths
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers

# The search on a line starts from the optimum of the values merged in groups of this size.
_GROUP = 8
# Values are brought to about this power of two, where their squares neither overflow nor vanish.
_EXPONENT = 400
_MARGIN = 1e-9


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
    gaps = np.append(np.diff(values), max(period - (values[-1] - values[0]), 0) if wraps else 0)
    windows = _optimum_on_line(values, gaps, weights, n_clusters, workers)
    borders = windows.borders
    if wraps:
        borders = _optimum_on_circle(windows, values, weights, period, workers)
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


def _optimum_on_line(
    values: Floats, gaps: Floats, weights: Floats, n_clusters: int, workers: Workers
) -> Windows:
    """The clusters of the optimum, as windows."""
    n_values = len(values)
    borders = np.arange(n_clusters) * n_values // n_clusters
    if n_values >= 2 * _GROUP * n_clusters:
        starts = np.arange(0, n_values, _GROUP)
        means, masses = _means(values, weights, starts, math.inf), np.add.reduceat(weights, starts)
        rough = _optimum_on_line(means, np.append(np.diff(means), 0), masses, n_clusters, workers)
        borders = np.minimum(_GROUP * rough.borders, n_values)
    windows, least = Windows.between(borders, gaps, weights, workers), math.inf
    while True:
        # The ends of the line are one fixed cut: before the first run, or after the last.
        upwards, downwards = windows.slots(first=0), windows.slots(first=n_clusters - 1)
        lows, highs = np.concatenate([upwards, downwards], axis=1)
        costs, paths = best_paths(
            windows, np.array([lows[0, 0], highs[1, 0]]), lows, highs, workers
        )
        moved = np.append(0, windows.borders_at(paths[costs.argmin(), 1:]))
        if costs.min() >= least or np.array_equal(moved, windows.borders):
            return windows
        least = costs.min()
        windows.move_to(moved, gaps, weights, workers)


def _optimum_on_circle(
    windows: Windows, values: Floats, weights: Floats, period: float, workers: Workers
) -> Integers:
    """Search the cuts of the shortest window by halves: the other borders rise with the cut."""
    window = int(np.diff(windows.first_slots).argmin())
    lows, highs = windows.slots(first=window)
    # Per slot of that window: the weight before it, and the values on either side of it.
    first, rows = lows[0, 0], np.arange(lows[0, 0] - 1, highs[0, 0] + 1) - window
    before = weights.take(rows[:-1], mode="wrap").cumsum()
    beside = values.take(rows, mode="wrap") + period * (rows // len(values))

    def most_to_gain(low: Integers, high: Integers) -> Floats:
        """How much dearer than an optimum with its cut in low..high any other cut there can be.

        Each value that changes sides costs twice the distance between the two centres times its
        distance from the optimal border. The margins cover the rounding of the differences.
        """
        weight = before[high - first] * (1 + _MARGIN) - before[low - first]
        length = beside[high - first + 1] - beside[low - first] + _MARGIN * period
        return np.asarray(2 * period * weight * length)

    least, best = math.inf, lows[0]
    while len(lows):
        cuts = (lows[:, 0] + highs[:, 0]) // 2
        costs, paths = best_paths(windows, cuts, lows, highs, workers)
        if costs.min() < least:
            least, best = costs.min(), paths[costs.argmin()].copy()
        excess = costs * (1 - _MARGIN) - least
        is_below = (lows[:, 0] < cuts) & (excess <= most_to_gain(lows[:, 0], cuts))
        is_above = (cuts < highs[:, 0]) & (excess <= most_to_gain(cuts, highs[:, 0]))
        below, above = paths[is_below], paths[is_above]
        below[:, 0] -= 1
        above[:, 0] += 1
        lows, highs = np.vstack([lows[is_below], above]), np.vstack([below, highs[is_above]])
    return windows.borders_at(best)


def _means(values: Floats, weights: Floats, starts: Integers, period: float) -> Floats:
    """The mean of each run, measured from its first value. The last run may cross the seam."""
    means = np.empty(len(starts))
    _average_runs(values, weights, starts, period, means)
    return means


@kernel
def _average_runs(
    values: Floats, weights: Floats, starts: Integers, period: float, means: Floats
) -> None:
    n_values = len(values)
    for run in range(len(starts)):
        stop = starts[run + 1] if run + 1 < len(starts) else starts[0] + n_values
        anchor, moment, total = values[starts[run]], 0.0, 0.0
        for place in range(starts[run], stop):
            index, lift = (place, 0.0) if place < n_values else (place - n_values, period)
            moment += weights[index] * (values[index] - anchor + lift)
            total += weights[index]
        means[run] = anchor + moment / total
