"""k-medoids from a user's arguments to a result in the user's units."""

from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.kmeans.seeding import as_generator
from periclust.algorithms.measuring import measure, ruler_for
from periclust.algorithms.medoids.assigning import nearest_centers, recentered
from periclust.algorithms.medoids.swapping import swap_until_stable
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.metric import Metric
from periclust.geometry.ruler import Ruler
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

# Swaps are tried among at most this many distinct points, or this many per cluster if that is more.
SAMPLE_SIZE = 20_000
SAMPLE_PER_CLUSTER = 40
_LEAST_REFINEMENT = 1e-5  # as a share of the inertia


class Predictor(NamedTuple):
    metric: Metric
    medoids: Floats  # their coordinates

    def nearest(self, data: Floats, n_jobs: int | None) -> tuple[Integers, Floats]:
        """For rows in the input's units, the nearest medoid and its distance in scaled units."""
        workers = Workers(n_jobs, data.size)
        points = self.metric.coordinates(data, workers)
        ruler = ruler_for(self.metric, points, self.medoids)
        return nearest_centers(ruler, points, self.medoids, workers)


class Fit(NamedTuple):
    medoid_rows: Integers
    centers: Floats  # those rows, wrapped into the box
    labels: Integers
    inertia: float  # in scaled units
    n_iter: int
    n_found: int  # the distinct medoids
    predictor: Predictor


class _Problem(NamedTuple):
    ruler: Ruler
    points: Floats  # distinct
    weights: Floats  # positive
    max_iter: int
    workers: Workers


class _Solution(NamedTuple):
    medoids: Integers
    labels: Integers
    distances: Floats
    cost: float
    n_iter: int


def fit(
    X: Any,
    n_clusters: int = 8,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    p: float | None = None,
    sample_weight: Any = None,
    n_init: int = 2,
    max_iter: int = 100,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Fit:
    """Cluster the rows of `X`. The arguments are those of `periclust.KMedoids`."""
    data, weights, fitted, coordinates, ruler = measure(
        X, sample_weight, box=box, scale=scale, metric=metric, p=p, n_jobs=n_jobs
    )
    n_clusters = checks.cluster_count(n_clusters, len(data))
    n_init = checks.positive_integer(n_init, "n_init")
    max_iter = checks.positive_integer(max_iter, "max_iter")
    rng, workers = as_generator(random_state), Workers(n_jobs, data.size * len(data) // 100)

    rows, masses = _distinct_rows(coordinates, np.ones(len(data)) if weights is None else weights)
    n_found, n_iter = min(n_clusters, len(rows)), 1
    if len(rows) > n_clusters:
        problem = _Problem(ruler, coordinates.take(rows, axis=0), masses, max_iter, workers)
        best = _solve(problem, n_clusters, n_init, rng)
        rows, n_iter = rows[best.medoids], best.n_iter
    # Numbered by their coordinates, so that the labels depend on the medoids alone.
    rows = np.resize(rows[np.lexsort(coordinates[rows].T[::-1])], n_clusters)
    labels, distances = nearest_centers(ruler, coordinates, coordinates[rows], workers)
    inertia = float((distances if weights is None else distances * weights).sum())
    cell = as_box(box).resolve(data.shape[1], checks.column_names(X))
    centers = np.array(wrap(data[rows], cell, workers))
    return Fit(
        rows, centers, labels, inertia, n_iter, n_found, Predictor(fitted, coordinates[rows])
    )


def _distinct_rows(points: Floats, weights: Floats) -> tuple[Integers, Floats]:
    """The first row of each distinct point that has weight, and its share of the heaviest's.

    They come in the order of a hash: as good as random, yet the same for any order of the rows.
    """
    keys = np.zeros(len(points), np.uint64)
    for column in points.T:
        keys ^= (column + 0.0).view(np.uint64)  # adding turns -0 into 0
        for _ in range(2):
            keys = (keys ^ keys >> 32) * np.uint64(0x9E3779B97F4A7C15)
    shares = weights / weights.max()
    rows = np.argsort(keys)
    rows = rows[shares[rows] > 0]
    ordered = points.take(rows, axis=0)
    starts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
    masses = np.add.reduceat(shares[rows], starts)
    return np.minimum.reduceat(rows, starts), masses / masses.max()


def _solve(problem: _Problem, n_clusters: int, n_init: int, rng: np.random.Generator) -> _Solution:
    n_points = len(problem.points)
    size = max(SAMPLE_SIZE, SAMPLE_PER_CLUSTER * n_clusters)
    starts = [rng.choice(n_points, n_clusters, replace=False) for _ in range(n_init)]
    if n_points <= size:
        return _best_after_swaps(problem, np.arange(n_points), problem.weights, starts)
    best = _assigned(problem, starts[0], 0)
    # A rough solution shows which points matter, and so what the full sample must hold.
    for n_draws in (size // 5, size):
        sample, weights = _draw_sample(problem, best, n_draws, rng)
        starts = [rng.choice(len(sample), n_clusters, replace=False) for _ in range(n_init)]
        best = _best_after_swaps(problem, sample, weights, starts)
    for _ in range(problem.max_iter):
        medoids = recentered(*problem[:3], *best[:3], problem.workers)
        cost, best = best.cost, _assigned(problem, medoids, best.n_iter)
        if best.cost >= cost * (1 - _LEAST_REFINEMENT):
            break
    return best


def _best_after_swaps(
    problem: _Problem, sample: Integers, weights: Floats, starts: list[Integers]
) -> _Solution:
    """Swap within the sample from each start, one to a thread, and judge on all the points."""
    ruler, points, _, max_iter, workers = problem

    def swap(start: int, _: int) -> tuple[Integers, int]:
        return swap_until_stable(ruler, points[sample], weights, starts[start], max_iter, workers)

    found = workers.map("Swapping", swap, len(starts), 1)
    solutions = (_assigned(problem, sample[medoids], n_iter) for medoids, n_iter in found)
    return min(solutions, key=lambda solution: solution.cost)


def _assigned(problem: _Problem, medoids: Integers, n_iter: int) -> _Solution:
    ruler, points, weights, _, workers = problem
    labels, distances = nearest_centers(ruler, points, points[medoids], workers)
    return _Solution(medoids, labels, distances, float((distances * weights).sum()), n_iter)


def _draw_sample(
    problem: _Problem, rough: _Solution, n_draws: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Points, with weights that make them stand for all. Far points and small clusters are kept.

    Half the chance goes by a point's share of the cost, and half by its share of its cluster.
    """
    weights = problem.weights
    by_cluster = weights / np.bincount(rough.labels, weights)[rough.labels] / len(rough.medoids)
    by_cost = weights * rough.distances / (rough.cost or 1)
    chances = np.minimum(n_draws * (by_cluster + by_cost) / 2, 1)
    chances[rough.medoids] = 1
    sample = np.flatnonzero(rng.random(len(chances)) < chances)
    return sample, weights[sample] / chances[sample]
