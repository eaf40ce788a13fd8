"""Fuzzy c-means from a user's arguments to a result in the user's units."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.cmeans.memberships import PointBlocks, memberships_of, weighted_sums
from periclust.algorithms.kmeans import fitting as kmeans
from periclust.algorithms.randomness import as_generator
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.cell import Cell
from periclust.geometry.circles import mean_and_variance
from periclust.geometry.displacement import displacements
from periclust.geometry.fitted import Geometry
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

MAX_M = 100
_LEAST_EXPONENT = -250  # of a membership of 1 / k to the power m, which must not vanish
MAX_MEMBERSHIPS = 2_000_000_000
# A centre that starts on a point can be held there by that point's membership of 1.
_KMEANS_PASSES = 5
# Most fits end soon. In the others the centres creep one way, and momentum shortens that.
_PLAIN_PASSES = 20
_ROUNDING = 1e-15  # of a coordinate; with tol=0, the last digits might never come to rest


class Fit(NamedTuple):
    centers: Floats  # in the input's units and ranges
    memberships: Floats
    labels: Integers
    objective: float  # in scaled units
    n_iter: int
    has_converged: bool
    n_found: int  # the distinct centres
    geometry: Geometry


class _Inputs(NamedTuple):
    packed: PointBlocks
    points: Floats
    weights: Floats | None
    cell: Cell
    workers: Workers


class _Run(NamedTuple):
    centers: Floats
    objective: float
    n_iter: int
    has_converged: bool


def fit(
    X: Any,
    n_clusters: int = 8,
    *,
    m: float = 2.0,
    box: Any = None,
    scale: Any = None,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int = 1,
    max_iter: int = 1000,
    tol: float = 1e-4,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Fit:
    """Cluster the rows of `X`. The arguments are those of `periclust.FuzzyCMeans`."""
    data, names = checks.as_points(X)
    n_clusters = checks.cluster_count(n_clusters, len(data))
    most = min(MAX_M, -_LEAST_EXPONENT / math.log10(max(n_clusters, 2)))
    if not 1 < checks.as_number(m) <= most:
        raise InputError(
            f"m must be a number above 1 and at most {most:.4g}, not {checks.shown(m)}."
        )
    m, tol = float(m), checks.number_within(tol, 0, 1e100, "tol")
    n_init = checks.positive_integer(n_init, "n_init")
    max_iter = checks.positive_integer(max_iter, "max_iter")
    weights, rng = checks.as_masses(sample_weight, len(data)), as_generator(random_state)
    workers = _workers(n_jobs, data, n_clusters)
    geometry, all_points = Geometry.for_squares(data, names, weights, workers, box, scale)
    points, shares, heaviest = all_points, None, 1.0
    if weights is not None:
        heaviest = float(weights.max())
        points, shares = points[weights > 0], weights[weights > 0] / heaviest
    packed = PointBlocks.of(geometry.space, points, shares, m)
    inputs = _Inputs(packed, points, shares, geometry.cell, workers)

    def start(attempt: int) -> Floats:
        if not isinstance(init, str):
            return geometry.coordinates(kmeans.as_centers(init, n_clusters, data.shape[1]), workers)
        options = {"box": box, "scale": scale, "sample_weight": weights, "n_jobs": n_jobs}
        options |= {"init": init, "n_init": 1, "max_iter": _KMEANS_PASSES, "random_state": rng}
        algorithm = "lloyd" if attempt else "auto"  # the exact solver would repeat itself
        found = kmeans.fit(X, n_clusters, algorithm=algorithm, **options)
        return geometry.coordinates(found.centers, workers)

    attempts = range(n_init if isinstance(init, str) else 1)
    runs = (_iterate(inputs, start(attempt), max_iter, tol) for attempt in attempts)
    best = min(runs, key=lambda run: run.objective)
    centers = geometry.restore(best.centers, workers)
    memberships = predict(geometry, centers, m, data, n_jobs)
    return Fit(
        centers,
        memberships,
        memberships.argmax(axis=1),
        best.objective * geometry.unit * heaviest * geometry.unit,
        best.n_iter,
        best.has_converged,
        len(np.unique(centers, axis=0)),
        geometry,
    )


def predict(
    geometry: Geometry, centers: Floats, m: float, points: Floats, n_jobs: int | None
) -> Floats:
    """The memberships of rows in the input's units."""
    workers = _workers(n_jobs, points, len(centers))
    packed = PointBlocks.of(geometry.space, geometry.coordinates(points, workers), None, m)
    return memberships_of(packed, geometry.coordinates(centers, workers), workers)


def _workers(n_jobs: int | None, points: Floats, n_clusters: int) -> Workers:
    if len(points) * n_clusters > MAX_MEMBERSHIPS:
        raise InputError(
            f"{len(points):,} rows in {n_clusters:,} clusters have more memberships than the limit "
            f"of {MAX_MEMBERSHIPS:,}."
        )
    return Workers(n_jobs, points.size * n_clusters // 100)


def _iterate(inputs: _Inputs, centers: Floats, max_iter: int, tol: float) -> _Run:
    """Alternate between memberships and centres. Neither step raises the objective.

    A pass may start `ahead` of the centres, along their last step (Nesterov's momentum), unless
    the objective is higher there.
    """
    packed, _, _, cell, workers = inputs
    n_iter, has_converged = 0, False
    ahead, lowest, n_pushes = centers, math.inf, 0
    while n_iter < max_iter and not has_converged:
        n_iter += 1
        sums = weighted_sums(packed, ahead, workers)
        if n_pushes and sums.objective > lowest:
            ahead, n_pushes = centers, 0
            sums = weighted_sums(packed, ahead, workers)
        lowest = sums.objective
        tolerance = tol * math.sqrt(sums.objective / sums.weights.sum())
        steps = sums.offsets / np.where(sums.weights > 0, sums.weights, 1)[:, None]
        moved = wrap(ahead + steps, cell, workers)
        has_converged = _is_negligible(steps, tolerance, _ROUNDING * np.abs(ahead).max(axis=0))
        # Following the nearest images can end in a mean that is only locally the best.
        if has_converged and cell.vectors is None and cell.periodic.any():
            exact = _exact_means(inputs, ahead, moved)
            sizes = np.where(cell.periodic, np.maximum(abs(cell.low), abs(cell.high)), 0)
            has_converged = _is_negligible(
                displacements(moved, exact, cell), tolerance, 1e-12 * sizes
            )
            ahead = centers = exact
            n_pushes = 0
        elif n_iter < _PLAIN_PASSES:
            ahead = centers = moved
        else:
            n_pushes += 1
            push = n_pushes / (n_pushes + 3) * displacements(centers, moved, cell)
            ahead, centers = wrap(moved + push, cell, workers), moved
    return _Run(centers, weighted_sums(packed, centers, workers).objective, n_iter, has_converged)


def _is_negligible(steps: Floats, tolerance: float, rounding: Floats) -> bool:
    """Whether no centre moves farther than the tolerance, but for the rounding on each axis."""
    return bool(np.linalg.norm(np.maximum(abs(steps) - rounding, 0), axis=1).max() <= tolerance)


def _exact_means(inputs: _Inputs, centers: Floats, local_means: Floats) -> Floats:
    """The least-squares means under the memberships that the centres imply."""
    packed, points, weights, cell, workers = inputs
    memberships, means = memberships_of(packed, centers, workers), local_means.copy()
    orders = {axis: np.argsort(points[:, axis]) for axis in np.flatnonzero(cell.periodic)}
    columns = {axis: points[:, axis][order] for axis, order in orders.items()}

    def solve(center: int, _: int) -> None:
        shares = memberships[:, center] ** packed.m * (1.0 if weights is None else weights)
        for axis, order in orders.items() if shares.any() else ():
            period = cell.periods[axis]
            means[center, axis] = mean_and_variance(columns[axis], period, shares.take(order))[0]

    workers.map("Averaging", solve, len(centers), 1)
    return wrap(means, cell, workers)
