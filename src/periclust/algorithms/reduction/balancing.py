"""Exchanges kept rows for neighbours until their targets are right on average.

The least noisy value of a skewed target is its commonest, not its mean. So what the rows fall
short of their cells' means is carried from cell to cell, and later rows are chosen to make it up.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import squared_step
from periclust.algorithms.reduction.dataset import Dataset
from periclust.algorithms.reduction.surrogate import Surrogate
from periclust.algorithms.reduction.thinning import Partition
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel

_PAYBACK = 0.2  # the part of the debt that a cell is asked for; more would add noise
_LOYALTY = 0.15  # what a row pays for its distance from the present one, beside missing the aim
_NEARBY = 21  # cells, beside whose mean weight a cell's debt counts
_HEAVIEST = 4.0  # times that mean; above 1 / _PAYBACK, a cell would pay more than is owed


class _Points(NamedTuple):
    coordinates: Floats
    weights: Floats
    targets: Floats  # NaN where missing or wild
    noise: Floats


class _Route(NamedTuple):
    """The cells, with near ones close together."""

    members: Integers  # points, cell after cell
    edges: Integers
    kept: Integers  # points
    shares: Floats


class _Scratch(NamedTuple):
    step: Floats
    squares: Floats  # per member, from its cell's present row
    debt: Floats


def balance(data: Dataset, surrogate: Surrogate, cells: Partition) -> Partition:
    if surrogate.trust > 0.5:  # no row was chosen for its lack of noise
        return cells
    members, labels, kept = cells
    weights = data.shares()
    residuals = np.where(surrogate.is_tame, surrogate.residuals, np.nan)
    noise = np.nansum(residuals**2, axis=1)
    points = _Points(data.points, weights, surrogate.fit + residuals, noise)

    labels, kept = np.argsort(np.argsort(kept))[labels], np.sort(kept)
    totals, window = np.bincount(labels, weights[members]), np.ones(_NEARBY) / _NEARBY
    nearby = np.convolve(np.pad(totals, _NEARBY // 2, "symmetric"), window, "valid")
    route = _Route(
        members[np.argsort(labels, kind="stable")],
        np.append(0, np.bincount(labels).cumsum()),
        members[kept],
        np.minimum(totals / nearby, _HEAVIEST),
    )
    n_axes, n_outputs = data.points.shape[1], residuals.shape[1]
    scratch = _Scratch(np.empty(n_axes), np.empty(len(members)), np.zeros(n_outputs))
    _repay(data.geometry.space, points, route, scratch)
    places = np.empty(len(weights), np.intp)
    places[members] = np.arange(len(members))
    return Partition(members, labels, places[route.kept])


@kernel
def _repay(space: Space, points: _Points, route: _Route, scratch: _Scratch) -> None:
    targets, debt = points.targets, scratch.debt
    for cell, present in enumerate(route.kept):
        start, stop = route.edges[cell], route.edges[cell + 1]
        weight = noise = scatter = 0.0
        for place in range(start, stop):
            point = route.members[place]
            scratch.squares[place] = square = _square(space, points, point, present, scratch.step)
            if square < math.inf:
                weight += points.weights[point]
                noise += points.weights[point] * points.noise[point]
                scatter += points.weights[point] * square
        for place in range(start, stop):
            point = route.members[place]
            if scratch.squares[place] < math.inf:
                share = route.shares[cell] * (points.weights[point] / weight)
                for output in range(len(debt)):
                    debt[output] += share * _rise(targets, present, point, output)

        least = math.inf
        for place in range(start, stop):
            point = route.members[place]
            cost = _LOYALTY * (noise / weight + 1e-12) * scratch.squares[place] / (scatter / weight)
            for output in range(len(debt)):
                cost += (_rise(targets, present, point, output) - _PAYBACK * debt[output]) ** 2
            if cost < least:
                least, route.kept[cell] = cost, point
        for output in range(len(debt)):
            debt[output] -= route.shares[cell] * _rise(targets, present, route.kept[cell], output)


@inline
def _square(space: Space, points: _Points, point: int, other: int, step: Floats) -> float:
    """The squared distance, which is infinite unless both points have the same targets."""
    for output in range(points.targets.shape[1]):
        if math.isnan(points.targets[point, output]) != math.isnan(points.targets[other, output]):
            return math.inf
    return squared_step(space, points.coordinates, other, points.coordinates, point, step)


@inline
def _rise(targets: Floats, point: int, other: int, output: int) -> float:
    rise = float(targets[other, output] - targets[point, output])
    return 0.0 if math.isnan(rise) else rise
