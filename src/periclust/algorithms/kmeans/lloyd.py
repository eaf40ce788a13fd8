"""Lloyd's iteration: give each point to its nearest centre, move each centre to its mean."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import Assigner, Totals
from periclust.geometry.cell import Cell
from periclust.geometry.displacement import shorten
from periclust.geometry.mean import group_means
from periclust.geometry.space import Space
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.progress import report
from periclust.runtime.workers import Workers

_EPSILON = float(np.finfo(np.float64).eps)


class Problem(NamedTuple):
    points: Floats  # inside the cell
    weights: Floats | None  # all above 0
    cell: Cell
    space: Space
    assigner: Assigner
    workers: Workers


def run(problem: Problem, centers: Floats, max_iter: int, tolerance: float) -> tuple[Floats, int]:
    """Iterate until the centres' squared steps add up to `tolerance`. Also count the passes."""
    cell = problem.cell
    size = np.where(cell.periods < np.inf, cell.periods, 0.0)
    if cell.vectors is not None:
        size = np.abs(cell.vectors).sum(axis=0)

    def has_settled(moved: Floats, totals: Totals) -> bool:
        return _has_settled(problem.space, centers, moved - centers, totals, size, tolerance)

    centers = np.array(centers)
    for n_passes in range(1, max_iter + 1):
        report("Moving centres", n_passes / max_iter)
        totals = problem.assigner.assign(centers)
        if not totals.weights.all() and (repaired := _repair(problem, centers)) is not None:
            centers = repaired
            continue
        # The mean step to the nearest images never raises the cost, and needs no sorting.
        moved = np.empty_like(centers)
        if not _move(centers, totals, cell.low, cell.high, moved) or cell.vectors is not None:
            moved = np.array(wrap(moved, cell, Workers(1, 0)))
        is_done = has_settled(moved, totals)
        if is_done and problem.space.wraps:  # but on a circle it can stall short of the best mean
            exact = _means(problem, _labels(problem, centers), centers)
            moved, is_done = exact, has_settled(exact, totals)
        centers = moved
        if is_done:
            break
    return centers, n_passes


def mean_variance(problem: Problem) -> float:
    """The variance per column, which `tol` is relative to; round a circle, a little above it."""
    points, cell = problem.points, problem.cell
    # Any place near the mean will do, as the mean step from it is taken off.
    some = slice(None, None, len(points) // 256 + 1)
    sample, weights = points[some], None if problem.weights is None else problem.weights[some]
    wraps = cell.periods < np.inf
    middle = np.average(sample, axis=0, weights=weights, keepdims=True)
    if cell.vectors is not None:
        middle = sample[:1]
    elif wraps.any():
        turns = 2 * np.pi / cell.periods[wraps]
        phases = np.average(np.exp(1j * turns * sample[:, wraps]), axis=0, weights=weights)
        middle[0, wraps] = np.angle(phases) / turns
    middle = wrap(middle, cell, Workers(1, 0))
    weight, squares, pulls = problem.assigner.assign(middle)
    return float(max(squares[0] / weight[0] - ((pulls / weight) ** 2).sum(), 0) / points.shape[1])


@kernel
def _move(centers: Floats, totals: Totals, low: Floats, high: Floats, moved: Floats) -> bool:
    """Write the centres after their mean steps, and say whether all are still in range."""
    is_inside = True
    for center in range(len(centers)):
        weight = totals.weights[center]
        for axis in range(len(low)):
            step = totals.pulls[center, axis] / weight if weight > 0 else 0.0
            moved[center, axis] = value = centers[center, axis] + step
            is_inside &= low[axis] <= value < high[axis]
    return is_inside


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
        shorten(steps[center], space.periods, space.shifts)
        weight = totals.weights[center]
        radius = np.sqrt(totals.squares[center] / weight) if weight > 0 else 0.0
        for axis in range(len(size)):
            total += steps[center, axis] ** 2
            rounding = _EPSILON * (2 * abs(centers[center, axis]) + 8 * size[axis] + 2048 * radius)
            is_rounding &= abs(steps[center, axis]) <= rounding
    return is_rounding or 0 < total <= tolerance


def _labels(problem: Problem, centers: Floats) -> Integers:
    labels = np.empty(len(problem.points), np.int32)
    problem.assigner.assign(centers, labels)
    return labels


def _means(problem: Problem, labels: Integers, starts: Floats) -> Floats:
    points, weights, cell = problem[:3]
    return group_means(points, labels, len(starts), cell, weights, problem.workers, starts)


def _repair(problem: Problem, centers: Floats) -> Floats | None:
    """Give empty clusters the points farthest from their centres, and return all the means.

    None if every point lies on a centre, so that none is to be had.
    """
    points, labels = problem.points, _labels(problem, centers)
    empty = np.flatnonzero(np.bincount(labels, minlength=len(centers)) == 0)
    squares, step = np.empty(len(points)), np.empty(points.shape[1])
    _measure(problem.space, points, labels, centers, step, squares)
    n_wanted = len(empty)
    while True:  # a point's copies go with it, so more rows than empty clusters may be needed
        rank = max(len(squares) - n_wanted, 0)
        far = np.flatnonzero((squares >= np.partition(squares, rank)[rank]) & (squares > 0))
        places, first, place_of = np.unique(
            points[far], axis=0, return_index=True, return_inverse=True
        )
        if len(places) >= len(empty) or len(far) < n_wanted:
            break
        n_wanted = 4 * len(far)
    if not len(far):
        return None
    taken = np.argsort(-squares[far[first]], kind="stable")[: len(empty)]
    new_labels, starts = labels[far[first]], centers.copy()
    new_labels[taken] = empty[: len(taken)]
    starts[empty[: len(taken)]] = places[taken]
    labels[far] = new_labels[place_of]
    return _means(problem, labels, starts)


@kernel
def _measure(
    space: Space, points: Floats, labels: Integers, centers: Floats, step: Floats, squares: Floats
) -> None:
    for row in range(len(points)):
        for axis in range(len(step)):
            step[axis] = points[row, axis] - centers[labels[row], axis]
        shorten(step, space.periods, space.shifts)
        squares[row] = 0.0
        for axis in range(len(step)):
            squares[row] += step[axis] ** 2
