"""Rousseeuw's silhouette, from every pair of points, in memory that grows with the points alone."""

from typing import Any

import numpy as np

from periclust.algorithms.randomness import as_generator
from periclust.algorithms.scores.by_pairs import by_pairs
from periclust.algorithms.scores.by_sorting import by_sorting
from periclust.algorithms.scores.labels import as_codes
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.geometry.ruler import Ruler
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers

# In one column, sorting beats measuring every pair from about this many rows per cluster.
_ROWS_FOR_SORTING = 400


def silhouette_samples(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    p: float | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """For each row, from -1 to 1, how much nearer it is to its own cluster than to the next.

    The value is ``(b - a) / max(a, b)``, where `a` is the mean distance to the rest of the row's
    cluster and `b` the least mean distance to another. A row alone in its cluster gets 0.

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
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev" and "minkowski" work in any box. "great_circle",
        "haversine" and "cosine" are as in `DBSCAN`.
    p : float, default=None
        The power of the "minkowski" metric; None is 2.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)
        From -1 to 1; higher is better.

    Examples
    --------
    >>> silhouette_samples([[350], [10], [180]], [0, 0, 1], box=360).round(2).tolist()
    [0.88, 0.88, 0.0]
    """
    points, ruler = _read(X, n_jobs, box, scale, metric, p)
    return _silhouettes(points, ruler, labels, n_jobs)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    p: float | None = None,
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of `silhouette_samples`.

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
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev" and "minkowski" work in any box. "great_circle",
        "haversine" and "cosine" are as in `DBSCAN`.
    p : float, default=None
        The power of the "minkowski" metric; None is 2.
    sample_size : int, optional
        Measure only among so many random rows.
    random_state : int, RandomState, Generator or None, default=None
        Draws those rows.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    score : float
        From -1 to 1; higher is better.

    Examples
    --------
    >>> round(silhouette_score([[350], [10], [170], [190]], [0, 0, 1, 1], box=360), 3)
    0.882
    """
    points, ruler = _read(X, n_jobs, box, scale, metric, p)
    if sample_size is not None:
        n_rows = len(points)
        size = min(checks.positive_integer(sample_size, "sample_size"), n_rows)
        rows = as_generator(random_state).choice(n_rows, size, replace=False)
        labels = as_codes(labels, "labels", n_rows)[0][rows]
        points = points[rows]
    return float(_silhouettes(points, ruler, labels, n_jobs).mean())


def _read(X: Any, n_jobs: int | None, box: Any, *options: Any) -> tuple[Floats, Ruler]:
    X, box, *_ = in_numbers(X, box)
    data, names = checks.as_points(X)
    workers = Workers(n_jobs, data.size)
    geometry = Geometry.fit(data, names, None, workers, box, *options)
    coordinates = geometry.coordinates(data, workers)
    return coordinates, geometry.ruler(coordinates)


def _silhouettes(points: Floats, ruler: Ruler, labels: Any, n_jobs: int | None) -> Floats:
    codes, sizes = as_codes(labels, "labels", len(points))
    if not 1 < len(sizes) < len(points):
        raise InputError(
            f"Number of labels is {len(sizes)}. A silhouette needs at least 2 clusters, and fewer "
            f"than the {len(points)} rows."
        )
    if points.shape[1] == 1 and len(points) >= _ROWS_FOR_SORTING * len(sizes):
        order = np.argsort(points[:, 0])
        own, other = by_sorting(points[order, 0], ruler.space.periods[0], codes[order], sizes)
    else:
        order = np.lexsort((codes, -sizes[codes]))
        own, other = by_pairs(points[order], ruler, np.sort(sizes)[::-1], n_jobs)
    n_mates = sizes[codes[order]] - 1
    own = own / np.maximum(n_mates, 1)
    larger, result = np.maximum(own, other), np.empty(len(points))
    result[order] = np.where(n_mates > 0, other - own, 0) / np.where(larger > 0, larger, 1)
    return result
