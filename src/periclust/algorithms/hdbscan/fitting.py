"""Checks HDBSCAN's arguments and runs its steps."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.hdbscan.hierarchy import NONE, build_hierarchy
from periclust.algorithms.hdbscan.linkage import Linkage, by_lowest_row
from periclust.algorithms.hdbscan.selection import Rules, select, top_of_root
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.checks import as_dense_points
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

MAX_ALPHA = 10  # and its inverse; so its power cannot push a reduced distance out of range


class Fit(NamedTuple):
    labels: Integers
    probabilities: Floats
    n_clusters: int
    linkage: Linkage
    points: Floats
    weights: Floats | None
    geometry: Geometry
    workers: Workers
    limits: Floats  # per cluster: a row belongs to it if it is reached below this distance
    settings: dict[str, Any]  # min_cluster_size, min_samples and alpha, as they were used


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
    """The arguments are those of `HDBSCAN`."""
    min_cluster_size = checks.positive_integer(min_cluster_size, "min_cluster_size")
    if min_cluster_size < 2:
        raise InputError("min_cluster_size must be at least 2, not 1.")
    k = min_cluster_size if min_samples is None else min_samples
    k = checks.positive_integer(k, "min_samples")
    alpha = checks.number_within(alpha, 1 / MAX_ALPHA, MAX_ALPHA, "alpha")
    method = checks.one_of(cluster_selection_method, ["eom", "leaf"], "cluster_selection_method")
    if max_cluster_size is not None:
        checks.positive_integer(max_cluster_size, "max_cluster_size")
    epsilon = checks.number_within(
        cluster_selection_epsilon, 0, math.inf, "cluster_selection_epsilon"
    )
    largest = float(max_cluster_size or math.inf)
    rules = Rules(method == "leaf", epsilon, largest, bool(allow_single_cluster))

    points, names = as_dense_points(X, n_jobs)
    weights, workers = _read_counts(sample_weight, len(points)), Workers(n_jobs, points.size * k)
    geometry = Geometry.fit(
        points, names, weights, workers, box, scale, metric, p, minds_zeros=True
    )
    linkage = Linkage.of(points, weights, geometry, k, alpha, workers)

    n_rows = len(linkage.cores)
    if linkage.total_mass < min_cluster_size:
        clusters, strengths = np.full(n_rows, NONE), np.zeros(n_rows)
        tops = np.zeros(1)
    else:
        edges = linkage.edges_with_loops(min_cluster_size)
        hierarchy = build_hierarchy(edges, n_rows, linkage.masses, min_cluster_size)
        clusters, strengths = select(hierarchy, linkage.masses, rules)
        tops = np.append(hierarchy.tops[:-1], np.nextafter(top_of_root(hierarchy, rules), math.inf))
    clusters = linkage.per_input_row(clusters, NONE)
    _, labels, n_clusters = by_lowest_row(clusters, workers)
    of_label = np.zeros(n_clusters + 1, clusters.dtype)
    of_label[labels] = clusters
    settings = {"min_cluster_size": min_cluster_size, "min_samples": k, "alpha": alpha}
    probabilities = linkage.per_input_row(strengths, 0.0)
    return Fit(
        labels,
        probabilities,
        n_clusters,
        linkage,
        points,
        weights,
        geometry,
        workers,
        tops[of_label[:-1]],
        settings,
    )


def _read_counts(sample_weight: Any, n_rows: int) -> Floats | None:
    if (weights := checks.as_weights(sample_weight, n_rows)) is None:
        return None
    if len(wrong := np.flatnonzero((weights < 0) | (weights % 1 != 0))):
        raise InputError(
            "HDBSCAN counts rows, so sample_weight must hold whole numbers of at least 0; "
            f"row {wrong[0]} has {weights[wrong[0]]:g}."
        )
    checks.require_countable(weights, "For HDBSCAN")
    return weights
