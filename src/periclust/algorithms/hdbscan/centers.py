"""The centres of HDBSCAN's clusters, weighted by the strength of each row's membership."""

from typing import Any

import numpy as np

from periclust.algorithms.hdbscan.fitting import Fit
from periclust.algorithms.kmeans.frame import Frame
from periclust.algorithms.measuring import ruler_for
from periclust.algorithms.medoids.assigning import summed_distances
from periclust.geometry.checks import Names
from periclust.geometry.mean import group_means
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.lanes import WIDTH, as_blocks
from periclust.runtime.workers import Workers

_PAIRS_PER_TASK = 20_000_000


def centroids(fit: Fit, box: Any, names: Names) -> Floats:
    """The means, in the input's units and ranges."""
    points, metric, workers = fit.points, fit.metric, fit.workers
    if not fit.n_clusters:
        return np.empty((0, points.shape[1]))
    if metric.on_sphere:
        points, box = metric.coordinates(points, workers), None
    frame, coordinates = Frame.fit(points, names, None, workers, box, metric.divisors)
    found = group_means(coordinates, fit.labels, fit.n_clusters, frame.cell, _shares(fit), workers)
    means = frame.restore(found, workers)
    if metric.on_sphere:
        x, y, z = means.T
        return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return means


def medoids(fit: Fit) -> Floats:
    """The members with the least summed distance to their clusters."""
    coordinates, shares = fit.metric.coordinates(fit.points, fit.workers), _shares(fit)
    ruler = ruler_for(
        fit.metric, coordinates if fit.weights is None else coordinates[fit.weights > 0]
    )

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
