"""Checks DBSCAN's arguments, picks the tree or the graph, and runs it."""

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from periclust.algorithms.choosing.eps import EpsSuggestion, suggest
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
    """Cluster the rows of `X`; return the core rows and every row's label, with -1 for noise.

    The arguments are those of :class:`periclust.DBSCAN`. As in scikit-learn's function, the
    default metric is Minkowski, which is Euclidean unless `p` is given.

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
    suggestion: EpsSuggestion | None  # if eps was "auto"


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
    is_automatic, suggestion = isinstance(eps, str) and eps == "auto", None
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
    return Fit(
        clustering,
        unfiltered,
        new_labels,
        engine,
        data,
        weights,
        workers,
        eps,
        min_samples,
        suggestion,
    )


def _prepare_graph(
    X: Any, eps: float, box: Any, scale: Any, n_threads: int, search: dict[str, Any]
) -> "tuple[OnGraph, Any]":
    from periclust.algorithms.dbscan.on_graph import OnGraph  # imports scikit-learn

    engine = OnGraph.checked(eps, search, n_threads)
    data = engine.read(X)
    require_open_space(X, box, scale, search["metric"], search["metric_params"])
    return engine, data
