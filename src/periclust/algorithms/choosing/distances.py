"""k-distances: how far each point must reach to find its nearest neighbours."""

from typing import Any

import numpy as np

from periclust.geometry import checks
from periclust.geometry.metric import Metric, fit_metric
from periclust.runtime.arrays import Flags, Floats
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import Index, query_nearest, slots_of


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
    min_samples : int
    statistic : {"kth", "mean"}, default="kth"
        "kth" is the distance to the `min_samples`-th nearest row, the row itself being the first:
        DBSCAN finds a row core exactly when this is at most eps. "mean" is the mean distance to
        the `min_samples` nearest other rows.
    box, scale, metric, p, n_jobs
        As in :class:`periclust.DBSCAN`, with the Minkowski metrics and "haversine".

    Examples
    --------
    >>> k_distances([[23], [0], [2]], 3, box=24).tolist()
    [3.0, 2.0, 3.0]
    """
    min_samples = checks.positive_integer(min_samples, "min_samples")
    checks.one_of(statistic, ["kth", "mean"], "statistic")
    points, names = checks.as_points(X)
    workers = Workers(n_jobs, points.size * min_samples)
    fitted = fit_metric(points, names, None, workers, box=box, scale=scale, metric=metric, p=p)
    return measure(points, fitted, min_samples, workers, statistic)


def measure(
    points: Floats,
    metric: Metric,
    min_samples: int,
    workers: Workers,
    statistic: str = "kth",
    chosen: Flags | None = None,
) -> Floats:
    """The k-distances of all rows or of the `chosen` ones, whose neighbours are still all rows."""
    k = min_samples + (statistic == "mean")
    require_rows(len(points), k, min_samples)
    index = Index.of(points, metric, workers)
    tree, to_distances = index.tree, index.ruler.distances
    lanes = tree.occupied[: tree.n_leaves]
    if chosen is not None:
        lanes = lanes & np.packbits(chosen.take(tree.rows), bitorder="little").view("<u2")

    def summarise(reduced: Floats) -> Floats:
        if statistic == "mean":
            return np.asarray(to_distances(reduced).sum(axis=1) / min_samples)  # its own is 0
        return to_distances(reduced[:, -1])

    by_row = np.empty(len(points))
    by_row[tree.rows.take(slots_of(lanes))] = query_nearest(index, k, lanes, summarise)
    return by_row if chosen is None else by_row[chosen]


def require_rows(n_rows: int, needed: int, min_samples: int) -> None:
    if n_rows < needed:
        raise ValueError(
            f"min_samples={min_samples} needs at least {needed} rows, but X has {n_rows} "
            f"(n_samples={n_rows})."
        )
