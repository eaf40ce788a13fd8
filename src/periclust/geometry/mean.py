"""The least-squares (Fréchet) mean: along one axis, and of groups of points in a cell."""

import math

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.displacement import shorten, shortest_way
from periclust.geometry.space import Space
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.intrinsics import add_in_any_order, prefetch_row
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers

_MAX_SKEWED_STEPS = 1000
_SKEWED_STARTS = 8
_FEW_VALUES = 8192
_N_BINS = 512


def mean_and_variance(values: Floats, period: float, weights: Floats | None) -> tuple[float, float]:
    """The point with the least weighted squared distance to the values, and that distance's mean.

    The values lie within one period; the mean may lie up to a period above them.
    """
    mean, variance = _of_columns(values[None], np.array([float(period)]), weights)[:, 0]
    return float(mean), float(variance)


def _of_columns(columns: Floats, periods: Floats, weights: Floats | None) -> Floats:
    """A row of means and a row of variances, for one open column or any periodic ones."""
    if periods[0] == math.inf or columns.shape[1] <= _FEW_VALUES:
        return _by_sorting(columns, periods, weights)
    weights = np.ones(columns.shape[1]) if weights is None else np.ascontiguousarray(weights)
    found = []
    for values, period in zip(read_only(np.ascontiguousarray(columns)), periods, strict=True):
        fewer, masses = _merge_safely(values, period, read_only(weights))
        mean = _by_sorting(fewer[None], np.array([period]), masses)[0, 0]
        shift, variance = _moments_about(values, period, read_only(weights), mean)
        found.append((mean + shift, variance))
    return np.array(found).T


def _merge_safely(values: Floats, period: float, weights: Floats) -> tuple[Floats, Floats]:
    """Fewer values with the same mean: each bin that cannot hold the best cut becomes one value."""
    low = values.min()
    width = max((values.max() - low) / period, 1e-300) / (_N_BINS - 0.5)  # in periods
    bins, sums = np.empty(len(values), np.uint16), np.zeros((2, _N_BINS))
    _fill_bins(values, float(period), weights, low, width, bins, sums)
    shares, turns = sums / sums[0].sum()
    moved, pulls = np.cumsum(shares), turns - shares * turns.sum()
    changes = 2 * np.cumsum(pulls) + moved * (1 - moved)
    # A cut within a bin does no better than if all the bin's weight lay on its lower edge.
    bounds = changes - 2 * (turns - shares * np.arange(_N_BINS) * width)
    is_open = bounds < changes.min() + 1e-13
    kept, is_merged = np.flatnonzero(is_open.take(bins)), ~is_open & (shares > 0)
    merged = low + turns[is_merged] / shares[is_merged] * period
    return np.append(values[kept], merged), np.append(weights[kept], sums[0, is_merged])


@kernel
def _fill_bins(
    values: Floats,
    period: float,
    weights: Floats,
    low: float,
    width: float,
    bins: Integers,
    sums: Floats,
) -> None:
    per_period, per_width = 1 / period, 1 / width
    for index in range(len(values)):
        turn = (values[index] - low) * per_period
        bins[index] = number = np.uint32(turn * per_width)
        sums[0, number] += weights[index]
        sums[1, number] += weights[index] * turn


@kernel
def _moments_about(
    values: Floats, period: float, weights: Floats, center: float
) -> tuple[float, float]:
    """The mean and the variance of the shortest ways from a centre."""
    weight = first = second = 0.0
    for index in range(len(values)):
        way = shortest_way(values[index] - center, period)
        weight = add_in_any_order(weight, weights[index])
        first = add_in_any_order(first, weights[index] * way)
        second = add_in_any_order(second, weights[index] * way * way)
    return first / weight, max(second / weight - (first / weight) ** 2, 0.0)


def _by_sorting(columns: Floats, periods: Floats, weights: Floats | None) -> Floats:
    if weights is None:
        columns = np.sort(columns) if periods[0] < math.inf else columns
        masses = np.ones(columns.shape)
    elif periods[0] < math.inf:
        order = np.argsort(columns)
        columns, masses = np.take_along_axis(columns, order, axis=1), weights[order]
    else:
        masses = np.array([weights])
    found = np.empty((2, len(columns)))
    _means_of_ordered(read_only(np.ascontiguousarray(columns)), periods, masses, found)
    return found


@kernel
def _means_of_ordered(columns: Floats, periods: Floats, weights: Floats, found: Floats) -> None:
    for column in range(len(columns)):
        found[0, column], found[1, column] = _mean_of_ordered(
            columns[column], periods[column], weights[column]
        )


@inline
def _mean_of_ordered(values: Floats, period: float, weights: Floats) -> tuple[float, float]:
    heaviest, weight = 0, 0.0
    for index in range(len(values)):
        heaviest = index if weights[index] > weights[heaviest] else heaviest
        weight += weights[index]
    cut = _best_cut(values, period, weights, weight) if period < math.inf else 0
    # Measured from one of the values, so that a constant column has exactly no variance.
    anchor, lift = values[heaviest], period if heaviest < cut else 0.0
    mean = variance = 0.0
    for index in range(len(values)):
        offset = values[index] - anchor + ((period if index < cut else 0.0) - lift)
        mean += weights[index] * offset
    mean /= weight
    for index in range(len(values)):
        offset = values[index] - anchor + ((period if index < cut else 0.0) - lift)
        variance += weights[index] * (offset - mean) ** 2
    return anchor + mean + (
        period if anchor + mean < values[0] and lift else 0.0
    ), variance / weight


@inline
def _best_cut(ordered: Floats, period: float, weights: Floats, weight: float) -> int:
    """How many of the lowest values to move up a period for the least variance.

    The optimum is the plain mean of one of the ways to cut the circle open.
    """
    mean = 0.0
    for index in range(len(ordered)):
        mean += weights[index] / weight * ((ordered[index] - ordered[0]) / period)
    best, least, moved, pull = 0, 0.0, 0.0, 0.0
    for index in range(len(ordered) - 1):
        share = weights[index] / weight
        moved += share
        pull += share * ((ordered[index] - ordered[0]) / period - mean)
        change = 2 * pull + moved * (1 - moved)
        if change < least and (moved < 0.5 or change < -1e-14):  # near 1, `moved` is inexact
            best, least = index + 1, change
    return best


def mean_of(points: Floats, cell: Cell, weights: Floats | None, workers: Workers) -> Floats:
    """The mean of points inside a compact cell; if it is skewed, the best of several local ones."""
    labels = np.zeros(len(points), np.int64)
    if cell.vectors is None:
        return np.asarray(group_means(points, labels, 1, cell, weights, workers)[0])
    shares = np.ones(len(points)) if weights is None else weights / weights.max()
    # The starts are quantiles of the sorted points, so row order and repeated rows do not matter.
    order = np.lexsort(points.T)
    running = np.cumsum(shares[order])
    quantiles = (np.arange(_SKEWED_STARTS) + 0.5) / _SKEWED_STARTS * running[-1]
    means = [
        group_means(points, labels, 1, cell, weights, workers, points[[row]])
        for row in order[np.unique(np.searchsorted(running, quantiles))]
    ]
    unit, space = _unit(cell.vectors), Space.of(cell)
    costs = [
        _moments(points, labels, shares, mean, space, unit, workers)[2].sum() for mean in means
    ]
    return np.asarray(means[np.argmin(costs)][0])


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
    labels = np.ascontiguousarray(labels, np.int64)
    shares = np.ones(len(points)) if weights is None else weights / weights.max()
    means = np.full((n_groups, points.shape[1]), np.nan) if starts is None else starts.copy()
    if starts is None or cell.vectors is None:
        _take_heaviest(read_only(points), labels, shares, np.zeros(n_groups), means)
    is_known = ~np.isnan(means[:, 0])
    space = Space.of(cell)
    unit = _unit(cell.periods[cell.periodic] if cell.vectors is None else cell.vectors)
    for _ in range(_MAX_SKEWED_STEPS):
        weight, sums, squares, low, high = _moments(
            points, labels, shares, means, space, unit, workers
        )
        weight = np.where(weight[:, :1] > 0, weight[:, :1], np.inf)
        steps = sums / weight
        means += steps
        if cell.vectors is None:
            reach = np.maximum(high - steps, steps - low)
            variances = squares / weight - (np.where(cell.periodic, steps, 0) / unit) ** 2
            in_doubt = _may_be_local(cell, reach, np.sqrt(np.abs(variances)) * unit)
            _solve_by_sorting(points, labels, weights, cell, in_doubt, means, workers)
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


def _solve_by_sorting(
    points: Floats,
    labels: Integers,
    weights: Floats | None,
    cell: Cell,
    in_doubt: Flags,
    means: Floats,
    workers: Workers,
) -> None:
    if not in_doubt.any():
        return
    keys = (np.maximum(labels, -1) + 1).astype(np.min_scalar_type(len(means)))  # radix sorted
    order, edges = np.argsort(keys, kind="stable"), np.bincount(keys).cumsum()

    groups = np.flatnonzero(in_doubt.any(axis=1))

    def solve(start: int, stop: int) -> None:
        for group in groups[start:stop]:
            rows = order[edges[group] : edges[group + 1]]
            shares = None if weights is None else weights[rows] / weights[rows].max()
            axes = np.flatnonzero(in_doubt[group])
            columns = np.empty((len(axes), len(rows)))
            _gather(read_only(points), rows, axes, columns)
            means[group, axes] = _of_columns(columns, cell.periods[axes], shares)[0]

    workers.map("Averaging", solve, len(groups), workers.share(len(groups)))


@kernel
def _gather(points: Floats, rows: Integers, axes: Integers, columns: Floats) -> None:
    for position in range(len(rows)):
        prefetch_row(points, rows[min(position + 16, len(rows) - 1)])
        for column in range(len(axes)):
            columns[column, position] = points[rows[position], axes[column]]


@kernel
def _take_heaviest(
    points: Floats, labels: Integers, weights: Floats, heaviest: Floats, anchors: Floats
) -> None:
    for row in range(len(points)):
        if labels[row] >= 0 and weights[row] > heaviest[labels[row]]:
            heaviest[labels[row]] = weights[row]
            for axis in range(points.shape[1]):
                anchors[labels[row], axis] = points[row, axis]


def _moments(
    points: Floats,
    labels: Integers,
    weights: Floats,
    anchors: Floats,
    space: Space,
    unit: float,
    workers: Workers,
) -> Floats:
    """Per group and axis: the weight (on axis 0), and the steps' sum, squares, least and most."""

    def add(start: int, stop: int) -> Floats:
        moments, rows = np.zeros((5, *anchors.shape)), slice(start, stop)
        part = read_only(points[rows]), labels[rows], weights[rows]
        _add_moments(*part, anchors, space, unit, moments, np.empty(points.shape[1] + 16))
        return moments

    chunk = max(len(points) // 16, 1 << 15, 16 * len(anchors))
    parts = np.array(workers.map("Averaging", add, len(points), chunk))
    return np.array([*parts[:, :3].sum(axis=0), parts[:, 3].min(axis=0), parts[:, 4].max(axis=0)])


@kernel
def _add_moments(
    points: Floats,
    labels: Integers,
    weights: Floats,
    anchors: Floats,
    space: Space,
    unit: float,
    moments: Floats,
    scratch: Floats,
) -> None:
    step, per_unit = scratch[: points.shape[1]], 1 / unit
    for row in range(len(points)):
        group, weight = labels[row], weights[row]
        if group < 0 or weight == 0:
            continue
        for axis in range(len(step)):
            step[axis] = points[row, axis] - anchors[group, axis]
        shorten(step, space.periods, space.shifts)
        moments[0, group, 0] += weight
        for axis in range(len(step)):
            way, least, most = step[axis], moments[3, group, axis], moments[4, group, axis]
            moments[1, group, axis] += weight * way
            moments[2, group, axis] += weight * (way * per_unit) * (way * per_unit)
            moments[3, group, axis] = way if way < least else least
            moments[4, group, axis] = way if way > most else most
