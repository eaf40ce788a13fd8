"""Least-squares means on circles, without sorting across chunks.

The best mean is the plain mean of one way to cut the circle open. A histogram gives the cost of a
cut at each edge of a bin, and a bound for the cuts inside it. Only bins that might hold a better
cut are divided further.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from periclust.distributed.graphs import Lazy, each, fold
from periclust.geometry.cell import Cell
from periclust.geometry.circles import CUT_TIE, cuts_of_bins
from periclust.geometry.displacement import displacements
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

_MAX_SKEWED_STEPS = 100
_PARTS = 64  # into which a bin is divided
_LEVELS = 5  # a cut within a bin of the last level gains less than rounding takes
_MAX_OPEN = 1024  # bins per circle; more than this tie only where the values are evenly spaced

# Gives a chunk's points inside the cell, their weights, and their groups.
Grouping: TypeAlias = Callable[[Any], tuple[Floats, Floats | None, Integers]]


class _Circle(NamedTuple):
    """The histogram of one group along one axis, in turns from the start of its range."""

    edges: Floats  # where each bin starts, rising
    weights: Floats
    sums: Floats  # of the distances from those edges


def group_means(
    parts: list[Lazy], grouping: Grouping, starts: Floats, cell: Cell
) -> tuple[Floats, Floats]:
    """`geometry.mean.group_means` over all chunks, and the weight of each group."""
    means, scale = starts, np.abs(starts if cell.vectors is None else cell.vectors).max()
    for _ in range(1 if cell.vectors is None else _MAX_SKEWED_STEPS):
        sums = fold(sum, each(_offsets, parts, grouping=grouping, centers=means, cell=cell))
        steps = sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)
        means = np.array(wrap(means + steps, cell, Workers(1, 0)))
        if np.abs(steps).max() <= 1e-13 * max(scale, np.abs(means).max()):
            break
    wraps = cell.vectors is None and cell.periodic.any()
    return best_on_circles(parts, grouping, means, cell) if wraps else means, sums[:, 0]


def _offsets(chunk: Any, grouping: Grouping, centers: Floats, cell: Cell) -> Floats:
    """Per group, its weight and then the weighted sum of the steps from its centre."""
    points, weights, groups = grouping(chunk)
    steps = displacements(centers[groups], points, cell) if len(points) else points
    shares = np.ones(len(points)) if weights is None else weights
    return np.array([np.bincount(groups, shares * v, len(centers)) for v in (1, *steps.T)], float).T


def best_on_circles(parts: list[Lazy], grouping: Grouping, centers: Floats, cell: Cell) -> Floats:
    """Move each group's centre to its best mean along every periodic axis of a rectangular cell."""
    axes, means = np.flatnonzero(cell.periodic), centers.copy()
    circles: dict[int, _Circle] = {}  # circle number i is entry i of `centers[:, axes]`, flattened
    opened = np.arange(len(centers) * len(axes))  # a bin's key is its circle's number and its place
    for level in range(_LEVELS):
        options = {"grouping": grouping, "cell": cell, "level": level}
        weights, sums = fold(sum, each(_divide_bins, parts, opened=opened, **options))
        numbers, places = np.divmod(opened, _PARTS**level)
        n_bins, still_open = _PARTS ** (level + 1), [np.empty(0, np.int64)]
        for number in np.unique(numbers).tolist():
            own = slice(*numbers.searchsorted([number, number + 1]))
            edges = (places[own, None] * _PARTS + np.arange(_PARTS)).ravel() / n_bins
            bins = np.array([edges, weights[own].ravel(), sums[own].ravel()])
            if number in circles:
                old = np.array(circles[number])
                bins = np.hstack([bins, old[:, ~np.isin(old[0], edges)]])
            bins = bins[:, bins[1] > 0]
            if bins.size:
                circles[number] = circle = _Circle(*bins[:, bins[0].argsort()])
                _, costs, bounds = cuts_of_bins(*circle)
                best = np.flatnonzero((bounds < costs.min() - 1e-15) & np.isin(circle.edges, edges))
                best = np.sort(best[bounds[best].argsort()[:_MAX_OPEN]])
                still_open.append(number * n_bins + (circle.edges[best] * n_bins).astype(np.int64))
        if not len(opened := np.concatenate(still_open)):
            break
    for number, circle in circles.items():
        (group, axis), (turns, costs, _) = divmod(number, len(axes)), cuts_of_bins(*circle)
        is_best = np.append(0, costs[:-1]) <= costs[:-1].min(initial=0) + CUT_TIE
        turn = turns[is_best.argmax() - 1]  # a cut after the last bin is one before the first
        low, period = cell.low[axes[axis]], cell.periods[axes[axis]]
        move = (turn - (centers[group, axes[axis]] - low) / period + 0.5) % 1 - 0.5
        if abs(move) > 1e-13:  # otherwise the centre is that mean, and has more exact digits
            means[group, axes[axis]] = low + turn % 1 * period
    return np.array(wrap(means, cell, Workers(1, 0)))


def _divide_bins(
    chunk: Any, grouping: Grouping, opened: Integers, cell: Cell, level: int
) -> Floats:
    totals, n_bins = np.zeros((2, len(opened) * _PARTS)), _PARTS ** (level + 1)
    points, weights, groups = grouping(chunk)
    if len(points):
        for index, axis in enumerate(np.flatnonzero(cell.periodic)):
            turns = (points[:, axis] - cell.low[axis]) / cell.periods[axis]
            places = np.minimum(turns * n_bins, n_bins - 1).astype(np.int64)
            circles = groups.astype(np.int64) * cell.periodic.sum() + index
            keys, within = np.divmod(circles * n_bins + places, _PARTS)
            found = opened.searchsorted(keys).clip(max=len(opened) - 1)
            shares = (opened[found] == keys) * (1.0 if weights is None else weights)
            for total, values in zip(totals, (1.0, turns - places / n_bins), strict=True):
                total += np.bincount(found * _PARTS + within, shares * values, len(total))
    return totals.reshape(2, -1, _PARTS)
