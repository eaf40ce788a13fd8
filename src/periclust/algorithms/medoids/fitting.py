"""k-medoids from a user's arguments to a result in the user's units."""

from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.distinct import shuffled_distinct_rows
from periclust.algorithms.medoids.assigning import nearest_centers, recentered
from periclust.algorithms.medoids.swapping import Candidates, swap_until_stable
from periclust.algorithms.randomness import as_generator
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.geometry.ranges import extents_of
from periclust.geometry.ruler import Ruler
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

# Swaps are tried among all of up to this many distinct points, or this many per cluster if that is
# more. Beyond, they are tried in a sample, which can be smaller where the clusters are few.
SAMPLE_SIZE = 20_000
SAMPLE_PER_CLUSTER = 40
_SMALLEST_SAMPLE, _AMPLE_PER_CLUSTER = 5000, 500
_LEAST_REFINEMENT = 1e-5  # as a share of the inertia


class Fit(NamedTuple):
    medoid_rows: Integers
    centers: Floats  # those rows, wrapped into the box
    labels: Integers
    inertia: float  # in scaled units
    n_iter: int
    n_found: int  # the distinct medoids
    medoids: Floats  # the rows as they were given, from which `labels` were measured
    geometry: Geometry


class _Inputs(NamedTuple):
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
    data, names = checks.as_points(X)
    weights, workers = checks.as_masses(sample_weight, len(data)), Workers(n_jobs, data.size)
    geometry = Geometry.fit(data, names, weights, workers, box, scale, metric, p)
    coordinates = geometry.coordinates(data, workers)
    ruler = geometry.ruler(coordinates)
    n_clusters = checks.cluster_count(n_clusters, len(data))
    n_init = checks.positive_integer(n_init, "n_init")
    max_iter = checks.positive_integer(max_iter, "max_iter")
    rng, workers = as_generator(random_state), Workers(n_jobs, data.size * len(data) // 100)

    shares = None if weights is None else weights / weights.max()
    rows, masses = shuffled_distinct_rows(coordinates, shares)
    masses /= masses.max()
    n_found, n_iter = min(n_clusters, len(rows)), 1
    if len(rows) > n_clusters:
        inputs = _Inputs(ruler, coordinates.take(rows, axis=0), masses, max_iter, workers)
        best = _solve(inputs, n_clusters, n_init, rng)
        rows, n_iter = rows[best.medoids], best.n_iter
    # Numbered by their coordinates, so that the labels depend on the medoids alone.
    rows = np.resize(rows[np.lexsort(coordinates[rows].T[::-1])], n_clusters)
    labels, distances = nearest_centers(ruler, coordinates, coordinates[rows], workers)
    inertia = weighted_sum(distances, weights)
    centers = np.array(wrap(data[rows], geometry.given, workers))
    return Fit(rows, centers, labels, inertia, n_iter, n_found, data[rows], geometry)


def predict(
    geometry: Geometry, medoids: Floats, data: Floats, n_jobs: int | None
) -> tuple[Integers, Floats]:
    """For rows in the input's units, the nearest medoid and its distance in scaled units."""
    workers = Workers(n_jobs, data.size)
    points = geometry.coordinates(data, workers)
    centers = np.array(geometry.coordinates(read_only(medoids), workers))
    ruler = geometry.ruler(points, extents_of(points, centers))
    return nearest_centers(ruler, points, centers, workers)


def weighted_sum(distances: Floats, weights: Floats | None) -> float:
    with np.errstate(over="ignore"):
        return float((distances if weights is None else distances * weights).sum())


def _solve(inputs: _Inputs, n_clusters: int, n_init: int, rng: np.random.Generator) -> _Solution:
    ruler, points, weights, max_iter, workers = inputs
    most = max(SAMPLE_SIZE, SAMPLE_PER_CLUSTER * n_clusters)

    def best_after_swaps(sample: Integers, masses: Floats) -> _Solution:
        """Swap within the sample from each start, one to a thread, and judge on all the points."""
        candidates = Candidates.of(ruler, points[sample], masses, workers)
        starts = [rng.choice(len(sample), n_clusters, replace=False) for _ in range(n_init)]

        def swap(start: int, _: int) -> tuple[Integers, int]:
            return swap_until_stable(candidates, starts[start], max_iter, workers)

        found = workers.map("Swapping", swap, n_init, 1)
        solutions = (_assigned(inputs, sample[medoids], n_iter) for medoids, n_iter in found)
        return min(solutions, key=lambda solution: solution.cost)

    if len(points) <= most:
        return best_after_swaps(np.arange(len(points)), weights)
    size = min(max(_SMALLEST_SAMPLE, _AMPLE_PER_CLUSTER * n_clusters), most)
    best = _assigned(inputs, rng.choice(len(points), n_clusters, replace=False), 0)
    # A rough solution shows which points matter, and so what the full sample must hold.
    for n_draws in (size // 5, size):
        best = best_after_swaps(*_draw_sample(inputs, best, n_draws, rng))
    for _ in range(max_iter):
        medoids = recentered(
            ruler, points, weights, best.medoids, best.labels, best.distances, workers
        )
        cost, best = best.cost, _assigned(inputs, medoids, best.n_iter)
        if best.cost >= cost * (1 - _LEAST_REFINEMENT):
            break
    return best


def _assigned(inputs: _Inputs, medoids: Integers, n_iter: int) -> _Solution:
    ruler, points, weights, _, workers = inputs
    labels, distances = nearest_centers(ruler, points, points[medoids], workers)
    return _Solution(medoids, labels, distances, weighted_sum(distances, weights), n_iter)


def _draw_sample(
    inputs: _Inputs, rough: _Solution, n_draws: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Points, with weights that make them stand for all. Far points and small clusters are kept.

    Half the chance goes by a point's share of the cost, and half by its share of its cluster.
    """
    weights = inputs.weights
    by_cluster = weights / np.bincount(rough.labels, weights)[rough.labels] / len(rough.medoids)
    by_cost = weights * rough.distances / (rough.cost or 1)
    chances = np.minimum(n_draws * (by_cluster + by_cost) / 2, 1)
    chances[rough.medoids] = 1
    sample = np.flatnonzero(rng.random(len(chances)) < chances)
    return sample, weights[sample] / chances[sample]
