"""Lloyd's iteration: give each point to its nearest centre, move each centre to its mean."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import Assigner, Totals, squared_step
from periclust.geometry.displacement import shorten
from periclust.geometry.fitted import Geometry
from periclust.geometry.mean import group_means
from periclust.geometry.space import Space
from periclust.geometry.wrapping import wrap, wrap_value
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.progress import report
from periclust.runtime.workers import Workers

_EPSILON = float(np.finfo(np.float64).eps)
# Whole numbers, four decimals, sixty-fourths and 360ths are multiples of one over this.
_GRID = 360_000.0
# A cluster is far at this many times the mean square within which a quarter of the weight lies.
_FAR = 100


class Solver(NamedTuple):
    """The points, and the steps of the iteration that need to see them all."""

    points: Floats  # inside the cell
    weights: Floats | None  # all above 0
    geometry: Geometry
    assigner: Assigner
    workers: Workers
    has_fixed_order: bool = False  # of adding; then rounding errors decide ties alike every time

    def exact_means(self, centers: Floats) -> Floats:
        """The best mean of each centre's points."""
        return self._means(self.labels(centers), centers)

    def repaired(self, centers: Floats, empty: Integers) -> tuple[Floats, Floats] | None:
        """Give empty clusters the points farthest from their centres.

        Return all the means and weights; None if every point lies on a centre.
        """
        labels, starts = self.labels(centers), centers.copy()
        places, _ = farthest_places(self.geometry.space, self.points, labels, centers, len(empty))
        if not len(places):
            return None
        starts[empty[: len(places)]] = places
        labels = handed_over(self.points, labels, places, empty)
        weights = np.bincount(labels, self.weights, len(starts)).astype(float)
        return self._means(labels, starts), weights

    def labels(self, centers: Floats) -> Integers:
        """Of `points`."""
        labels = np.empty(len(self.points), np.int32)
        self.assigner.assign(centers, labels)
        return labels

    def _means(self, labels: Integers, starts: Floats) -> Floats:
        points, weights, geometry, _, workers, _ = self
        return group_means(points, labels, len(starts), geometry.cell, weights, workers, starts)


def run(solver: Solver, centers: Floats, max_iter: int, tolerance: float) -> tuple[Floats, int]:
    """Iterate until the centres' squared steps add up to `tolerance` times the points' variance.

    Also count the passes.
    """
    cell, space = solver.geometry.cell, solver.geometry.space
    size = np.where(cell.periods < np.inf, cell.periods, 0.0)
    if cell.vectors is not None:
        size = np.abs(cell.vectors).sum(axis=0)
    scratch, spreads = np.empty((2, len(size))), np.empty(len(centers))

    def round_off(means: Floats, weights: Floats, totals: Totals) -> None:
        if not solver.has_fixed_order:
            _round_off(means, weights, totals, cell.low, cell.high, size)

    def has_settled(moved: Floats, totals: Totals) -> bool:
        variance = tolerance and _mean_variance(space, moved, totals, np.inf, spreads, scratch)
        is_settled = _has_settled(
            space, centers, moved - centers, totals, size, tolerance * variance
        )
        if not (is_settled and variance):
            return is_settled
        # A few far rows can make up the variance, and beside it any step of the others is small.
        near = _mean_variance(space, moved, totals, _far_from(spreads, totals), spreads, scratch)
        return 2 * near > variance or _has_settled(
            space, centers, moved - centers, totals, size, tolerance * near
        )

    centers = np.array(centers)
    for n_passes in range(1, max_iter + 1):
        report("Moving centres", n_passes / max_iter)
        totals = solver.assigner.assign(centers)
        if not totals.weights.all():
            repaired = solver.repaired(centers, np.flatnonzero(totals.weights == 0))
            if repaired is not None:
                centers, weights = repaired
                round_off(centers, weights, totals)
                continue
        # The mean step to the nearest images never raises the cost, and needs no sorting.
        moved = np.empty_like(centers)
        _move(centers, totals, cell.low, cell.high, cell.periods, moved)
        round_off(moved, totals.weights, totals)
        if cell.vectors is not None:
            moved = np.array(wrap(moved, cell, Workers(1, 0)))
        is_done = has_settled(moved, totals)
        if is_done and space.wraps:  # but on a circle it can stall short of the best mean
            exact = solver.exact_means(centers)
            round_off(exact, totals.weights, totals)
            moved, is_done = exact, has_settled(exact, totals)
        centers = moved
        if is_done:
            break
    return centers, n_passes


@kernel
def _move(
    centers: Floats, totals: Totals, low: Floats, high: Floats, periods: Floats, moved: Floats
) -> None:
    """Write the centres after their mean steps, each axis in its range."""
    for center in range(len(centers)):
        weight = totals.weights[center]
        for axis in range(len(low)):
            step = totals.offsets[center, axis] / weight if weight > 0 else 0.0
            value = centers[center, axis] + step
            if not low[axis] <= value < high[axis]:
                value = wrap_value(value, low[axis], high[axis], periods[axis])
            moved[center, axis] = value


@kernel
def _round_off(
    means: Floats, weights: Floats, totals: Totals, low: Floats, high: Floats, size: Floats
) -> None:
    """Take the rounding errors out of means of round numbers.

    Such rows often tie between two centres, or between the two ways round. The errors would decide
    that, and they depend on the order of adding, which chunks and assigners change.
    """
    for center in range(len(means)):
        n_steps = weights[center] * _GRID
        radius = np.sqrt(totals.squares[center] / totals.weights[center])
        for axis in range(len(size)):
            mean = means[center, axis]
            rounded = np.rint(mean * n_steps) / n_steps + 0.0
            error = min(64 * _EPSILON * (abs(mean) + size[axis] + radius), 1e-12 * radius)
            if abs(rounded - mean) <= error:
                is_inside = low[axis] <= rounded < high[axis]
                means[center, axis] = rounded if is_inside else low[axis]


@kernel
def _mean_variance(
    space: Space, means: Floats, totals: Totals, far: float, spreads: Floats, scratch: Floats
) -> float:
    """The variance per column, with each cluster at its image nearest to the heaviest one.

    `spreads` gets each cluster's mean square from there. Those above `far` are left out.
    """
    step, offset = scratch[0], scratch[1]
    heaviest, weight, squares = 0, 0.0, 0.0
    for center in range(len(means)):
        heaviest = center if totals.weights[center] > totals.weights[heaviest] else heaviest
    for axis in range(len(step)):
        offset[axis] = 0.0
    for center in range(len(means)):
        own, own_squares = totals.weights[center], totals.squares[center]
        for axis in range(len(step)):
            step[axis] = means[center, axis] - means[heaviest, axis]
        shorten(step, space.periods, space.folding)
        for axis in range(len(step) * (own > 0)):
            own_squares += own * step[axis] ** 2 - totals.offsets[center, axis] ** 2 / own
        spreads[center] = max(own_squares, 0.0) / own if own > 0 else 0.0
        if spreads[center] <= far:
            weight, squares = weight + own, squares + own_squares
            for axis in range(len(step)):
                offset[axis] += own * step[axis]
    for axis in range(len(step)):
        squares -= offset[axis] ** 2 / weight
    return max(squares, 0.0) / weight / len(step)


def _far_from(spreads: Floats, totals: Totals) -> float:
    order = spreads.argsort()
    running = totals.weights[order].cumsum()
    return _FAR * float(spreads[order[running.searchsorted(running[-1] / 4)]])


@kernel
def _has_settled(
    space: Space,
    centers: Floats,
    steps: Floats,
    totals: Totals,
    size: Floats,
    tolerance: float,
) -> bool:
    """Whether the steps are within the tolerance, or no more than rounding."""
    total, is_rounding = 0.0, True
    for center in range(len(steps)):
        shorten(steps[center], space.periods, space.folding)
        weight = totals.weights[center]
        radius = np.sqrt(totals.squares[center] / weight) if weight > 0 else 0.0
        for axis in range(len(size)):
            total += steps[center, axis] ** 2
            rounding = _EPSILON * (2 * abs(centers[center, axis]) + 8 * size[axis] + 2048 * radius)
            is_rounding &= abs(steps[center, axis]) <= rounding
    return is_rounding or 0 < total <= tolerance


def squares_to(space: Space, points: Floats, labels: Integers, centers: Floats) -> Floats:
    """The squared distance from each point to its own centre."""
    squares = np.empty(len(points))
    _measure(space, points, labels, centers, np.empty(points.shape[1]), squares)
    return squares


def farthest_places(
    space: Space, points: Floats, labels: Integers, centers: Floats, count: int
) -> tuple[Floats, Floats]:
    """Up to `count` distinct points off their centres, farthest first, and their squares."""
    squares, n_wanted = squares_to(space, points, labels, centers), count
    while True:  # a point's copies go with it, so more rows than places may be needed
        rank = max(len(squares) - n_wanted, 0)
        far = np.flatnonzero((squares >= np.partition(squares, rank)[rank]) & (squares > 0))
        places, their_squares = farthest_among(points[far], squares[far], count)
        if len(places) == count or len(far) < n_wanted:
            return places, their_squares
        n_wanted = 4 * len(far)


def farthest_among(points: Floats, squares: Floats, count: int) -> tuple[Floats, Floats]:
    places, first = np.unique(points, axis=0, return_index=True)
    taken = np.argsort(-squares[first], kind="stable")[:count]
    return places[taken], squares[first[taken]]


def handed_over(points: Floats, labels: Integers, places: Floats, takers: Integers) -> Integers:
    """Change the labels, so that the points at each place go to its taker."""
    rows = np.flatnonzero(np.isin(points[:, 0], places[:, 0]))
    for place, taker in zip(places, takers, strict=False):
        labels[rows[(points[rows] == place).all(axis=1)]] = taker
    return labels


@kernel
def _measure(
    space: Space, points: Floats, labels: Integers, centers: Floats, step: Floats, squares: Floats
) -> None:
    for row in range(len(points)):
        squares[row] = squared_step(space, centers, labels[row], points, row, step)
