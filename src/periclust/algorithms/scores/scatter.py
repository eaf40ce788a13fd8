"""The within-cluster sum of squares of any labelling."""

from typing import Any

import numpy as np

from periclust.algorithms.scores.labels import as_codes
from periclust.geometry import checks
from periclust.geometry.displacement import displacements
from periclust.geometry.fitted import Geometry
from periclust.geometry.mean import group_means
from periclust.runtime.workers import Workers


def wcss(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    scale: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The weighted sum of squared distances from each row to its cluster's least-squares mean.

    It is in scaled units. Every distinct label is a cluster, -1 included.

    Examples
    --------
    >>> wcss([[23], [1], [11], [13]], [0, 0, 1, 1], box=24)
    4.0
    """
    data, names = checks.as_points(X)
    codes, sizes = as_codes(labels, "labels", len(data))
    weights, workers = checks.as_masses(sample_weight, len(data)), Workers(n_jobs, data.size)
    geometry, points = Geometry.for_squares(data, names, weights, workers, box, scale)
    if weights is not None:
        points, codes, weights = points[weights > 0], codes[weights > 0], weights[weights > 0]
    means = group_means(points, codes, len(sizes), geometry.cell, weights, workers)
    steps = displacements(means[codes], points, geometry.cell)
    squares = np.einsum("ij,ij->i", steps, steps)
    if weights is None:
        return float(squares.sum()) * geometry.unit * geometry.unit
    heaviest = float(weights.max())
    return float((squares * (weights / heaviest)).sum()) * geometry.unit * heaviest * geometry.unit
