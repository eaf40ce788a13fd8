"""The centres of HDBSCAN's clusters, weighted by the strength of each row's membership."""

from typing import Any

import numpy as np

from periclust.algorithms.hdbscan.fitting import Fit
from periclust.algorithms.medoids.assigning import summed_distances
from periclust.geometry.arcs import means_on_sphere
from periclust.geometry.checks import Names
from periclust.geometry.fitted import Geometry
from periclust.geometry.mean import group_means
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.lanes import WIDTH, as_blocks
from periclust.runtime.workers import Workers

_PAIRS_PER_TASK = 20_000_000


def centroids(fit: Fit, box: Any, names: Names) -> Floats:
    """The means, in the input's units and ranges."""
    points, geometry, workers = fit.points, fit.geometry, fit.workers
    if not fit.n_clusters:
        return np.empty((0, points.shape[1]))
    if geometry.on_sphere:
        vectors = geometry.coordinates(points, workers)
        means, _ = means_on_sphere(vectors, fit.labels, fit.n_clusters, _shares(fit), workers)
        return geometry.restore(means, workers)
    flat, coordinates = Geometry.for_squares(points, names, None, workers, box, geometry.divisors)
    found = group_means(coordinates, fit.labels, fit.n_clusters, flat.cell, _shares(fit), workers)
    return flat.restore(found, workers)


def medoids(fit: Fit) -> Floats:
    """The members with the least summed distance to their clusters."""
    coordinates, shares = fit.geometry.coordinates(fit.points, fit.workers), _shares(fit)
    ruler = fit.geometry.ruler(coordinates if fit.weights is None else coordinates[fit.weights > 0])

    def medoid_among(rows: Integers) -> int:
        points, weights = coordinates[rows], shares[rows]
        members = as_blocks(points)
        totals = Workers(fit.workers.n_threads, len(rows) ** 2 // 100).map(
            "Finding medoids",
            lambda start, stop: summed_distances(ruler, members, weights, points[start:stop]),
            len(rows),
            WIDTH * (1 + _PAIRS_PER_TASK // (WIDTH * len(rows))),
        )
        return int(rows[np.concatenate(totals).argmin()])

    edges = np.bincount(fit.labels + 1).cumsum()[:-1]
    _, *clusters = np.split(np.argsort(fit.labels, kind="stable"), edges)
    return fit.points[[medoid_among(rows) for rows in clusters]]


def _shares(fit: Fit) -> Floats:
    return fit.probabilities if fit.weights is None else fit.probabilities * fit.weights
