"""The within-cluster sum of squares of any labelling."""

from typing import Any

import numpy as np

from periclust.algorithms.kmeans.metrics import is_on_sphere
from periclust.algorithms.scores.labels import as_codes
from periclust.geometry import checks
from periclust.geometry.arcs import means_on_sphere
from periclust.geometry.displacement import displacements
from periclust.geometry.fitted import Geometry
from periclust.geometry.mean import group_means
from periclust.io.dataframes import in_numbers
from periclust.runtime.workers import Workers


def wcss(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The weighted sum of squared distances from each row to its cluster's least-squares mean.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    labels : array of shape (n_samples,)
        The cluster of each row. Every distinct label is one, -1 included.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : {"euclidean", "great_circle", "haversine"}, default="euclidean"
        As in `KMeans`.
    sample_weight : array of shape (n_samples,), optional
        How much each row counts. Integer weights act like repeated rows.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    total : float
        In scaled units, or with "great_circle" in square kilometres.

    Examples
    --------
    >>> wcss([[23], [1], [11], [13]], [0, 0, 1, 1], box=24)
    4.0
    """
    X, box, *_ = in_numbers(X, box)
    data, names = checks.as_points(X)
    codes, sizes = as_codes(labels, "labels", len(data))
    weights, workers = checks.as_masses(sample_weight, len(data)), Workers(n_jobs, data.size)
    if is_on_sphere(metric):
        sphere = Geometry.fit(data, names, weights, workers, box, scale, metric)
        vectors = sphere.coordinates(data, workers)
        return means_on_sphere(vectors, codes, len(sizes), weights, workers)[1] * sphere.radius**2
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
