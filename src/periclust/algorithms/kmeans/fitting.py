"""k-means from a user's arguments to a result in the user's units."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.kmeans import lloyd, seeding
from periclust.algorithms.kmeans.assigning import assigner_for
from periclust.algorithms.kmeans.exact import optimal_centers
from periclust.algorithms.kmeans.lloyd import Solver
from periclust.algorithms.kmeans.ranking import clear_labels
from periclust.algorithms.randomness import as_generator
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.checks import as_dense_points
from periclust.geometry.displacement import pairwise_distances
from periclust.geometry.fitted import Geometry
from periclust.geometry.ranges import unit_for
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers


class Fit(NamedTuple):
    centers: Floats  # in the input's units and ranges
    labels: Integers
    inertia: float  # in scaled units
    n_iter: int
    n_found: int  # the clusters that have any weight
    geometry: Geometry


class Settings(NamedTuple):
    """The checked arguments of the iteration."""

    n_clusters: int
    init: Any
    n_init: int
    max_iter: int
    tol: float
    is_exact: bool  # whether the best clusters of one column are sought

    @classmethod
    def read(
        cls,
        shape: tuple[int, ...],
        k: int,
        init: Any,
        n_init: Any,
        max_iter: int,
        tol: float,
        algorithm: str,
    ) -> "Settings":
        k, n_columns = checks.cluster_count(k, shape[0]), shape[1]
        max_iter = checks.positive_integer(max_iter, "max_iter")
        tol = checks.number_within(tol, 0, 1e100, "tol")
        is_auto = isinstance(n_init, str) and n_init == "auto"
        n_init = 10 if is_auto else checks.positive_integer(n_init, 'n_init, unless it is "auto",')
        if is_named := isinstance(init, str):
            checks.one_of(init, ["k-means++", "random"], "An init given as text")
            n_init = 1 if is_auto and init == "k-means++" else n_init
        elif not callable(init):
            init, n_init = as_centers(init, k, n_columns), 1
        checks.one_of(algorithm, ["auto", "exact", "lloyd", "elkan"], "algorithm")
        if algorithm == "exact" and n_columns != 1:
            raise InputError(f'algorithm="exact" solves one column only, and X has {n_columns}.')
        is_exact = algorithm == "exact" or (algorithm == "auto" and n_columns == 1 and is_named)
        return cls(k, init, 1 if is_exact else n_init, max_iter, tol, is_exact)


def fit(
    X: Any,
    n_clusters: int = 8,
    *,
    box: Any = None,
    scale: Any = None,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    algorithm: str = "auto",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Fit:
    """Cluster the rows of `X`. The arguments are those of `periclust.KMeans`."""
    data, names = as_dense_points(X, n_jobs)
    settings = Settings.read(data.shape, n_clusters, init, n_init, max_iter, tol, algorithm)
    n_clusters, _, n_init, max_iter, tol, is_exact = settings
    rng = as_generator(random_state)
    weights, weight_unit = _read_weights(sample_weight, len(data))
    workers = _workers(n_jobs, data, n_clusters)
    geometry, all_points = Geometry.for_squares(data, names, weights, workers, box, scale)

    points = all_points
    if weights is not None and not weights.all():
        points, weights = read_only(points[weights > 0]), weights[weights > 0]
    assigner = assigner_for(
        points, weights, geometry, n_clusters, workers, is_iterated=not is_exact
    )
    solver = Solver(points, weights, geometry, assigner, workers)

    best = None
    for _ in range(n_init):
        start = first_centers(solver, data, settings, rng)
        found, n_iter = (start, 1) if is_exact else lloyd.run(solver, start, max_iter, tol)
        # Labels come from the centres as they are reported, so that `predict` repeats them.
        centers, labels = geometry.restore(found, workers), np.empty(len(points), np.int32)
        totals = assigner.assign(geometry.coordinates(centers, workers), labels)
        cost = float(totals.squares.sum())
        if best is None or cost < best.inertia * (1 - 1e-12):  # rounding must not decide ties
            n_found = int(np.count_nonzero(totals.weights))
            best = Fit(centers, labels, cost, n_iter, n_found, geometry)
    assert best is not None
    if points is not all_points:
        best = best._replace(labels=_nearest(geometry, best.centers, all_points, None, workers)[0])
    return best._replace(inertia=best.inertia * geometry.unit * weight_unit * geometry.unit)


def predict(
    geometry: Geometry,
    centers: Floats,
    points: Floats,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> tuple[Integers, float]:
    """The nearest centre of each of `as_dense_points`' rows, and their inertia."""
    weights, weight_unit = _read_weights(sample_weight, len(points))
    workers = _workers(n_jobs, points, len(centers))
    labels, cost = _nearest(
        geometry, centers, geometry.coordinates(points, workers), weights, workers
    )
    return labels, cost * geometry.unit * weight_unit * geometry.unit


def labels_of(
    geometry: Geometry, centers: Floats, points: Floats, names: checks.Names, n_jobs: int | None
) -> Integers:
    """`predict`'s labels alone, for rows that may still hold NaN: most are then read only once."""
    workers = _workers(n_jobs, points, len(centers))
    labels = clear_labels(geometry, geometry.coordinates(centers, workers), points, workers)
    in_doubt = slice(None) if labels is None else np.flatnonzero(labels < 0)
    rest = points[in_doubt]
    if not np.isfinite(rest).all():
        checks.require_finite(points, "X", names)
    if labels is None:
        return predict(geometry, centers, points, None, n_jobs)[0]
    if len(rest):
        labels[in_doubt] = predict(geometry, centers, rest, None, n_jobs)[0]
    return labels


def distances(
    geometry: Geometry, centers: Floats, points: Floats, n_jobs: int | None = None
) -> Floats:
    """From each of `as_dense_points`' rows to each centre, in scaled units."""
    workers = _workers(n_jobs, points, len(centers))
    starts, ends = geometry.coordinates(points, workers), geometry.coordinates(centers, workers)
    result = pairwise_distances(starts, ends, geometry.cell)
    if geometry.unit != 1:
        with np.errstate(over="ignore"):
            result *= geometry.unit
    return result


def _nearest(
    geometry: Geometry, centers: Floats, points: Floats, weights: Floats | None, workers: Workers
) -> tuple[Integers, float]:
    labels = np.empty(len(points), np.int32)
    assigner = assigner_for(points, weights, geometry, len(centers), workers, is_iterated=False)
    squares = assigner.assign(geometry.coordinates(centers, workers), labels).squares
    if np.isfinite(squares).all():
        return labels, float(squares.sum())
    if weights is None or weights.all():
        return labels, math.inf
    # The rows that overflow may be those of no weight.
    points, weights = read_only(points[weights > 0]), weights[weights > 0]
    return labels, _nearest(geometry, centers, points, weights, workers)[1]


def _workers(n_jobs: int | None, points: Floats, n_clusters: int) -> Workers:
    # Passes are many and short, so threads pay off later than in a job of one pass.
    job_size = points.size * (n_clusters + 16) // 256
    return Workers(n_jobs, job_size if job_size > 12_000 else 0)


def _read_weights(sample_weight: Any, n_rows: int) -> tuple[Floats | None, float]:
    weights = checks.as_masses(sample_weight, n_rows)
    unit = 1.0 if weights is None else unit_for(weights.max())
    return None if weights is None else weights / unit, unit


def as_centers(init: Any, n_clusters: int, n_columns: int) -> Floats:
    centers = checks.as_floats(init, "init")
    if centers.shape != (n_clusters, n_columns):
        raise InputError(
            f"init has the shape {centers.shape}, but {n_clusters} centres in {n_columns} columns "
            f"have the shape {(n_clusters, n_columns)}."
        )
    checks.require_finite(centers, "init")
    return centers


def first_centers(
    solver: Solver, data: Floats, settings: Settings, rng: np.random.Generator
) -> Floats:
    points, weights, geometry, _, workers, _ = solver
    n_clusters, init = settings.n_clusters, settings.init
    if settings.is_exact:  # rising through the range; the last repeats if values are too few
        period = float(geometry.cell.periods[0])
        found = optimal_centers(points[:, 0], weights, period, n_clusters, workers)
        centers = np.sort(wrap(np.reshape(found, (-1, 1)), geometry.cell, workers), axis=0)
        return centers.take(np.arange(n_clusters), axis=0, mode="clip")
    if callable(init):
        given = init(data, n_clusters, random_state=np.random.RandomState(rng.bit_generator))
        return geometry.coordinates(as_centers(given, n_clusters, data.shape[1]), workers)
    if not isinstance(init, str):
        return geometry.coordinates(init, workers)
    if init == "random":
        return points[seeding.random_rows(len(points), weights, n_clusters, rng)]
    return seeding.seeds(solver, n_clusters, rng)
