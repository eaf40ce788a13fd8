"""k-distances: how far each point must reach to find its nearest neighbours."""

from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Flags, Floats
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import Index, summarise_nearest


def k_distances(
    X: Any,
    min_samples: int,
    *,
    box: Any = None,
    scale: Any = None,
    statistic: str = "kth",
    metric: str = "euclidean",
    p: float | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """For each row of `X`, the distance to its nearest neighbours, in scaled units.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    min_samples : int
        DBSCAN's: how many neighbours count.
    statistic : {"kth", "mean"}, default="kth"
        "kth" is the distance to the `min_samples`-th nearest row, the row itself being the first:
        DBSCAN finds a row core exactly when this is at most eps. "mean" is the mean distance to
        the `min_samples` nearest other rows.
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
    distances : ndarray of shape (n_samples,)
        In the order of the rows.

    Examples
    --------
    >>> k_distances([[23], [0], [2]], 3, box=24).tolist()
    [3.0, 2.0, 3.0]
    """
    min_samples = checks.positive_integer(min_samples, "min_samples")
    checks.one_of(statistic, ["kth", "mean"], "statistic")
    X, box, *_ = in_numbers(X, box)
    points, names = checks.as_points(X)
    workers = Workers(n_jobs, points.size * min_samples)
    geometry = Geometry.fit(points, names, None, workers, box, scale, metric, p)
    k = min_samples + (statistic == "mean")
    require_rows(len(points), k, min_samples)
    index = Index.of(points, geometry, workers)
    if statistic == "kth":
        return index.ruler.distances(reduced_kth(index, k, len(points)))

    def mean_of_others(reduced: Floats) -> Floats:
        return np.asarray(index.ruler.distances(reduced).sum(axis=1) / min_samples)  # its own is 0

    return summarise_nearest(index, k, len(points), None, mean_of_others)


def reduced_kth(index: Index, k: int, n_rows: int, chosen: Flags | None = None) -> Floats:
    """The reduced distance to the k-th nearest, for all rows or for the `chosen` ones."""
    return summarise_nearest(index, k, n_rows, chosen, lambda reduced: reduced[:, -1])


def require_rows(n_rows: int, needed: int, min_samples: int) -> None:
    if n_rows < needed:
        raise InputError(
            f"min_samples={min_samples} needs at least {needed} rows, but X has {n_rows} "
            f"(n_samples={n_rows})."
        )
