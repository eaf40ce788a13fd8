"""The least-squares (Fréchet) mean of groups of points in a cell."""

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.circles import Circles, Rows, means_on_circles
from periclust.geometry.displacement import shorten
from periclust.geometry.space import Space
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers

_MAX_SKEWED_STEPS = 1000
_ASKEW = np.sqrt([0.002, 0.03, 0.5])  # a direction in which the rows of no grid line up
_SKEWED_STARTS, _SKEWED_SAMPLE = 8, 2048


def mean_of(points: Floats, cell: Cell, weights: Floats | None, workers: Workers) -> Floats:
    """The mean of points inside a compact cell; if it is skewed, the best of several local ones."""
    start = None if cell.vectors is None else _best_start(points, cell, weights, workers)
    labels = np.zeros(len(points), np.int64)
    return np.asarray(group_means(points, labels, 1, cell, weights, workers, start)[0])


def _best_start(points: Floats, cell: Cell, weights: Floats | None, workers: Workers) -> Floats:
    """The best of the local means below several rows, of a sample if the rows are many."""
    assert cell.vectors is not None
    shares = np.ones(len(points)) if weights is None else weights / weights.max()
    order = (points * _ASKEW[: points.shape[1]]).sum(axis=1).argsort()
    running = np.cumsum(shares[order])

    def quantiles(count: int) -> Floats:  # so that row order and repeated rows do not matter
        targets = (np.arange(count) + 0.5) / count * running[-1]
        return np.asarray(points[order[running.searchsorted(targets)]])

    starts = np.unique(quantiles(_SKEWED_STARTS), axis=0)
    if len(points) > _SKEWED_SAMPLE:
        points, shares = quantiles(_SKEWED_SAMPLE), np.ones(_SKEWED_SAMPLE)
    labels = np.arange(len(starts)).repeat(len(points))
    rows = Rows(np.tile(points, (len(starts), 1)), labels, np.tile(shares, len(starts)))
    means = group_means(rows.points, labels, len(starts), cell, rows.weights, workers, starts)
    space, unit = Space.of(cell).folded(cell), _unit(cell.vectors)
    costs = _moments(rows, means, space, unit, workers)[2].sum(axis=1)
    return means[[(costs <= costs.min() * (1 + 1e-12)).argmax()]]  # rounding must not decide ties


def group_means(
    points: Floats,
    labels: Integers,
    n_groups: int,
    cell: Cell,
    weights: Floats | None,
    workers: Workers,
    starts: Floats | None = None,
) -> Floats:
    """Each group's mean, for points inside a compact cell. Rows labelled below 0 are left out.

    The means are exact in a rectangular cell. In a skewed one they are the local minima below
    `starts`, by default a heaviest member. A group without weight keeps its start, or is NaN.
    """
    shares = workers.full(len(points), 1, float) if weights is None else weights / weights.max()
    rows = Rows(read_only(points), np.empty(len(points), np.int64), shares)
    workers.in_slices(
        "Averaging", lambda part: np.copyto(rows.labels[part], labels[part]), len(labels), 1
    )
    means = np.full((n_groups, points.shape[1]), np.nan) if starts is None else starts.copy()
    if starts is None or cell.vectors is None:
        _take_heaviest(rows, np.zeros(n_groups), means)
    is_known, space = ~np.isnan(means[:, 0]), Space.of(cell).folded(cell)
    unit = _unit(cell.periods[cell.periodic] if cell.vectors is None else cell.vectors)
    for _ in range(_MAX_SKEWED_STEPS):
        weight, sums, squares, low, high = _moments(rows, means, space, unit, workers)
        weight = np.where(weight[:, :1] > 0, weight[:, :1], np.inf)
        steps = sums / weight
        means += steps
        if space.wraps:
            reach = np.maximum(high - steps, steps - low)
            variances = squares / weight - (np.where(cell.periodic, steps, 0) / unit) ** 2
            in_doubt = _may_be_local(cell, reach, np.sqrt(np.abs(variances)) * unit)
            if in_doubt.any():
                circles = Circles.where(in_doubt, cell.low, cell.periods)
                means[in_doubt] = means_on_circles(rows, circles, workers)
        means[is_known] = wrap(means[is_known], cell, workers)
        if cell.vectors is None or np.abs(steps).max() <= 1e-13 * max(unit, _unit(means[is_known])):
            break
    return means


def _unit(lengths: Floats) -> float:
    """A length that keeps squares from overflowing."""
    return float(np.abs(lengths).max(initial=0)) or 1.0


def _may_be_local(cell: Cell, reach: Floats, spread: Floats) -> Flags:
    """Per group and axis, whether the plain mean is not proved to be the best on the circle.

    Moving a mean by t costs t^2, and wins 2 L times the mean length by which values then lie past
    its antipode. That length is convex in t, 0 up to L/2 - reach, and at most spread/2 at L/2.
    """
    periods = np.where(cell.periodic, cell.periods, np.nan)
    share = np.maximum(reach / periods, 0.25)
    return np.asarray(spread / periods >= 3.99 * share * (0.5 - share))


@kernel
def _take_heaviest(rows: Rows, heaviest: Floats, anchors: Floats) -> None:
    (points, labels, weights), n_open = rows, len(anchors)
    for row in range(len(points)):
        if labels[row] >= 0 and weights[row] > heaviest[labels[row]]:
            heaviest[labels[row]] = weights[row]
            for axis in range(points.shape[1]):
                anchors[labels[row], axis] = points[row, axis]
            n_open -= weights[row] == 1  # none is heavier
            if not n_open:
                return


def _moments(rows: Rows, anchors: Floats, space: Space, unit: float, workers: Workers) -> Floats:
    """Per group and axis: the weight (on axis 0), and the steps' sum, squares, least and most."""
    n_rows, n_axes = rows.points.shape

    def add(start: int, stop: int) -> Floats:
        moments, step = np.zeros((5, *anchors.shape)), np.empty(n_axes + 16)[:n_axes]
        _add_moments(rows.part(start, stop), anchors, space, unit, moments, step)
        return moments

    chunk = max(-(-n_rows // 64), 1 << 15, 16 * len(anchors))
    moments, *others = workers.map("Averaging", add, n_rows, chunk)
    for more in others:
        moments[:3] += more[:3]
        moments[3:] = np.minimum(moments[3], more[3]), np.maximum(moments[4], more[4])
    return moments


@kernel
def _add_moments(
    rows: Rows, anchors: Floats, space: Space, unit: float, moments: Floats, step: Floats
) -> None:
    per_unit = 1 / unit
    for row in range(len(rows.points)):
        group, weight = rows.labels[row], rows.weights[row]
        if group < 0 or weight == 0:
            continue
        for axis in range(len(step)):
            step[axis] = rows.points[row, axis] - anchors[group, axis]
        shorten(step, space.periods, space.folding)
        moments[0, group, 0] += weight
        for axis in range(len(step)):
            way, least, most = step[axis], moments[3, group, axis], moments[4, group, axis]
            moments[1, group, axis] += weight * way
            moments[2, group, axis] += weight * (way * per_unit) * (way * per_unit)
            moments[3, group, axis] = way if way < least else least
            moments[4, group, axis] = way if way > most else most
