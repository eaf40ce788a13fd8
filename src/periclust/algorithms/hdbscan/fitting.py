"""Checks HDBSCAN's arguments and runs its steps."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.choosing.distances import require_rows
from periclust.algorithms.dbscan.numbering import NOISE, Clustering, number_clusters
from periclust.algorithms.hdbscan.hierarchy import NONE, build_hierarchy, groups_below
from periclust.algorithms.hdbscan.selection import Rules, select
from periclust.algorithms.hdbscan.spanning import Edges, spanning_tree
from periclust.algorithms.kmeans.frame import read_points
from periclust.geometry import checks
from periclust.geometry.metric import Metric, fit_metric
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import Index, query_nearest, slots_of

_MAX_ALPHA = 10  # and its inverse; so its power cannot push a reduced distance out of range


class Copies(NamedTuple):
    """Weighted rows as repeated ones, but with no more copies than can make a difference."""

    counts: Integers  # per row
    masses: Floats  # per copy; a row's last copy stands for all that were left out

    @classmethod
    def of(cls, weights: Floats, most: int) -> "Copies":
        if len(wrong := np.flatnonzero((weights < 0) | (weights % 1 != 0))):
            raise ValueError(
                "HDBSCAN counts rows, so sample_weight must hold whole numbers of at least 0; "
                f"row {wrong[0]} has {weights[wrong[0]]:g}."
            )
        counts = np.minimum(weights, most).astype(np.intp)
        masses = np.ones(counts.sum())
        masses[np.cumsum(counts)[counts > 0] - 1] += (weights - counts)[counts > 0]
        return cls(counts, masses)

    def per_row(self, per_copy: Any, weightless: float) -> Any:
        return np.where(self.counts > 0, per_copy[np.cumsum(self.counts) - 1], weightless)


class Linkage(NamedTuple):
    """The spanning tree, which holds DBSCAN's core clusters for every eps."""

    edges: Edges  # sorted by weight
    cores: Floats
    copies: Copies | None

    @property
    def masses(self) -> Floats | None:
        return None if self.copies is None else self.copies.masses

    def cut(self, cut_distance: float, min_cluster_size: int, n_jobs: int | None) -> Integers:
        cut_distance = _at_least_zero(cut_distance, "cut_distance")
        checks.positive_integer(min_cluster_size, "min_cluster_size")
        groups = groups_below(self.edges, cut_distance)
        is_large = np.bincount(groups, self.masses) >= min_cluster_size
        groups[~is_large.take(groups) | (self.cores > cut_distance)] = NONE
        return self.numbered(groups, Workers(n_jobs, len(groups))).labels

    def numbered(self, groups: Integers, workers: Workers) -> Clustering:
        """Labels for the input's rows, in the order of each cluster's lowest row."""
        if self.copies is not None:
            groups = self.copies.per_row(groups, NONE)
        verdicts = np.full(groups.max() + 2, NOISE, np.uint32)
        np.minimum.at(verdicts, groups, np.arange(0, 2 * len(groups), 2, dtype=np.uint32))
        verdicts[NONE] = NOISE
        return number_clusters(verdicts.take(groups), workers)


class Fit(NamedTuple):
    labels: Integers
    probabilities: Floats
    n_clusters: int
    linkage: Linkage
    points: Floats
    weights: Floats | None
    metric: Metric
    workers: Workers


def fit(
    X: Any,
    *,
    min_cluster_size: int = 5,
    min_samples: int | None = None,
    cluster_selection_method: str = "eom",
    cluster_selection_epsilon: float = 0.0,
    max_cluster_size: int | None = None,
    allow_single_cluster: bool = False,
    alpha: float = 1.0,
    box: Any = None,
    scale: Any = None,
    metric: Any = "euclidean",
    p: float | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Fit:
    """The arguments are those of :class:`periclust.HDBSCAN`."""
    if checks.positive_integer(min_cluster_size, "min_cluster_size") < 2:
        raise ValueError("min_cluster_size must be at least 2, not 1.")
    k = min_cluster_size if min_samples is None else min_samples
    k = checks.positive_integer(k, "min_samples")
    if not 1 / _MAX_ALPHA <= checks.positive_number(alpha, "alpha") <= _MAX_ALPHA:
        raise ValueError(f"alpha must lie from {1 / _MAX_ALPHA} to {_MAX_ALPHA}, not {alpha!r}.")
    method = checks.one_of(cluster_selection_method, ["eom", "leaf"], "cluster_selection_method")
    if max_cluster_size is not None:
        checks.positive_integer(max_cluster_size, "max_cluster_size")
    epsilon = _at_least_zero(cluster_selection_epsilon, "cluster_selection_epsilon")
    largest = float(max_cluster_size or math.inf)
    rules = Rules(method == "leaf", epsilon, largest, bool(allow_single_cluster))

    points, names = read_points(X)
    weights = checks.as_weights(sample_weight, len(points))
    workers = Workers(n_jobs, points.size * k)
    fitted = fit_metric(points, names, weights, workers, box=box, scale=scale, metric=metric, p=p)
    copies = None if weights is None else Copies.of(weights, max(k, min_cluster_size))
    linkage = link(points, copies, fitted, k, float(alpha), workers)

    if len(linkage.cores) < min_cluster_size:
        clusters, strengths = np.full(len(linkage.cores), NONE), np.zeros(len(linkage.cores))
    else:
        hierarchy = build_hierarchy(linkage.edges, linkage.masses, min_cluster_size)
        clusters, strengths = select(hierarchy, linkage.masses, rules)
    _, labels, n_clusters = linkage.numbered(clusters, workers)
    probabilities = strengths if copies is None else copies.per_row(strengths, 0.0)
    return Fit(labels, probabilities, n_clusters, linkage, points, weights, fitted, workers)


def link(
    points: Floats, copies: Copies | None, metric: Metric, k: int, alpha: float, workers: Workers
) -> Linkage:
    if copies is not None:
        points = read_only(points.repeat(copies.counts, axis=0))
    require_rows(len(points), k, k)
    index = Index.of(points, metric, workers)
    lanes = index.tree.occupied[: index.tree.n_leaves]
    reduced = query_nearest(index, k, lanes, lambda ranked: ranked[:, -1])
    cores = np.empty(len(points))
    cores[index.tree.rows.take(slots_of(lanes))] = index.ruler.distances(reduced)

    # Stretching the cores by alpha, and shrinking all weights back, divides only the lengths.
    if alpha != 1:
        reduced = index.ruler.stretched(reduced, alpha)
    ends, weights = spanning_tree(index, reduced)
    order = np.argsort(weights)
    weights = index.ruler.distances(weights.take(order)) / alpha
    return Linkage(Edges(ends.take(order, axis=0), weights), cores, copies)


def _at_least_zero(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{what} must be a number of at least 0, not {value!r}.")
    return float(value)
