"""Checks DBSCAN's arguments, picks the tree or the graph, and runs it."""

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from periclust.algorithms.choosing.eps import suggest
from periclust.algorithms.dbscan.numbering import Clustering
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry, power_of, require_open_space
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers, count_threads
from periclust.spatial.counting import WEIGHT_TOLERANCE

if TYPE_CHECKING:
    from periclust.algorithms.dbscan.on_graph import OnGraph

Engine: TypeAlias = "OnTree | OnGraph"

BORDER_RULES = ("first", "nearest", "noise")


def dbscan(
    X: Any,
    eps: float | str = 0.5,
    *,
    min_samples: int | None = 5,
    box: Any = None,
    scale: Any = None,
    metric: str | Callable[..., float] = "minkowski",
    p: float | None = None,
    within: Mapping[Any, Any] | None = None,
    border: str = "first",
    min_cluster_size: float | None = None,
    sample_weight: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    n_jobs: int | None = None,
) -> tuple[Integers, Integers]:
    """Cluster the rows of `X` by density, as `DBSCAN` does, without an estimator.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    eps : float or "auto", default=0.5
        Points at a distance of at most `eps` are neighbours. It is in scaled units.
        "auto" takes it from `suggest_eps`.
    min_samples : int, default=5
        A point is *core* if its neighbours, itself included, weigh this much.
        With 1, the clusters are friends-of-friends groups.
        With ``eps="auto"``, None chooses it too, which is better against a heavy background.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str or callable, default="minkowski"
        As in `DBSCAN`. The default is Euclidean unless `p` is given, as in scikit-learn's function.
    p : float, default=None
        The power of the "minkowski" metric; None is 2.
    within : mapping, default=None
        Columns that take no part in the distance, with the most by which neighbours may differ in
        each, as in `DBSCAN`.
    border : {"first", "nearest", "noise"}, default="first"
        Where a point goes that is near a core point but is not core, as in `DBSCAN`.
    min_cluster_size : float, default=None
        Clusters that weigh less become noise.
    sample_weight : array of shape (n_samples,), optional
        How much each row counts. Integer weights act like repeated rows.
    metric_params : dict, default=None
        Further arguments of the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Passed to scikit-learn's neighbour search where that is used. It never changes the result.
    leaf_size : int, default=30
        Likewise.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    core_rows : ndarray of shape (n_core_samples,)
        The rows of the clusters' core points.
    labels : ndarray of shape (n_samples,)
        Clusters are numbered by their lowest core row. Noise is -1.

    Examples
    --------
    >>> core_rows, labels = dbscan([[23.5], [0.5], [12.0]], eps=1, min_samples=2, box=24)
    >>> labels.tolist()
    [0, 0, -1]
    """
    X, box, within = in_numbers(X, box, within)[:3]
    clustering = fit(**locals()).clustering
    return clustering.core_rows, clustering.labels


class Fit(NamedTuple):
    clustering: Clustering
    unfiltered: Clustering  # before `min_cluster_size`
    new_labels: Integers | None  # from the one to the other
    engine: Engine
    data: Any
    weights: Floats | None
    workers: Workers
    eps: float
    min_samples: int


def fit(
    X: Any,
    *,
    eps: Any,
    min_samples: Any,
    border: str,
    min_cluster_size: float | None,
    sample_weight: Any,
    box: Any,
    scale: Any,
    n_jobs: int | None,
    within: Any = None,
    **search: Any,
) -> Fit:
    """`search` holds the arguments that DBSCAN shares with scikit-learn's `NearestNeighbors`."""
    is_automatic = isinstance(eps, str) and eps == "auto"
    if not is_automatic:
        eps = checks.positive_number(eps, "eps")
        min_samples = checks.positive_integer(min_samples, "min_samples")
    checks.one_of(border, BORDER_RULES, "border")
    checks.one_of(search["algorithm"], ["auto", "ball_tree", "kd_tree", "brute"], "algorithm")
    checks.positive_integer(search["leaf_size"], "leaf_size")
    if min_cluster_size is not None:
        checks.positive_number(min_cluster_size, "min_cluster_size")
    power = power_of(search["metric"], search["p"], search["metric_params"])

    engine: Engine
    if power is None or checks.is_sparse(X):
        if is_automatic or within is not None:
            raise InputError(
                f"""{'eps="auto"' if is_automatic else "within"} needs a dense X and a """
                "Minkowski, the cosine or a great-circle metric."
            )
        engine, data = _prepare_graph(X, eps, box, scale, count_threads(n_jobs), search)
        weights = checks.as_weights(sample_weight, data.shape[0])
        workers = Workers(n_jobs, data.shape[0])
    else:
        data, names = checks.as_points(X, n_jobs=n_jobs)
        weights, workers = checks.as_weights(sample_weight, len(data)), Workers(n_jobs, data.size)
        space = box, scale, search["metric"], power, within
        geometry = Geometry.fit(data, names, weights, workers, *space, minds_zeros=True)
        if is_automatic:
            suggestion = suggest(data, geometry, min_samples, weights, workers)
            eps, min_samples = suggestion.eps, suggestion.min_samples
            if not suggestion.clear:
                warnings.warn(
                    f"No clusters last as eps changes, so eps={eps:g} is only a guess: no density "
                    "clearly parts clusters from each other or from noise.",
                    stacklevel=3,
                )
        engine = OnTree(geometry.within(eps), eps)

    clustering = unfiltered = engine.cluster(data, weights, min_samples, border, workers)
    new_labels = None
    if min_cluster_size is not None:
        new_labels = unfiltered.labels_of_large(min_cluster_size * WEIGHT_TOLERANCE, weights)
        clustering = unfiltered.relabelled(new_labels)
    return Fit(clustering, unfiltered, new_labels, engine, data, weights, workers, eps, min_samples)


def _prepare_graph(
    X: Any, eps: float, box: Any, scale: Any, n_threads: int, search: dict[str, Any]
) -> "tuple[OnGraph, Any]":
    from periclust.algorithms.dbscan.on_graph import OnGraph  # imports scikit-learn

    engine = OnGraph.checked(eps, search, n_threads)
    data = engine.read(X)
    require_open_space(X, box, scale, search["metric"], search["metric_params"])
    return engine, data
