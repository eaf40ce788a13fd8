"""The spanning tree of a user's rows, which holds DBSCAN's core clusters for every eps."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.choosing.distances import reduced_kth, require_rows
from periclust.algorithms.dbscan.numbering import NOISE, Clustering, number_clusters
from periclust.algorithms.hdbscan.hierarchy import NONE, groups_below
from periclust.algorithms.hdbscan.spanning import Edges, spanning_tree
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import Index, reduced_kth_by_weight

_SHORTEST_EDGE = 1e-290  # shorter ones count as 0, as stability needs their inverses


class Linkage(NamedTuple):
    """Its rows are those of the input that have weight."""

    edges: Edges  # sorted by weight
    cores: Floats
    masses: Floats | None
    has_weight: Flags | None  # per row of the input

    @classmethod
    def of(
        cls,
        points: Floats,
        weights: Floats | None,
        geometry: Geometry,
        k: int,
        alpha: float,
        workers: Workers,
    ) -> "Linkage":
        """The weights are whole numbers."""
        has_weight = None if weights is None else weights > 0
        masses = None if weights is None else weights[has_weight]
        require_rows(len(points) if masses is None else int(masses.sum()), k, k)
        points = points if masses is None else read_only(points[has_weight])
        index = Index.of(points, geometry, workers, is_reused=True)
        if masses is None:
            reduced = reduced_kth(index, k, len(points))
        else:
            reduced = reduced_kth_by_weight(index, masses.astype(np.int64), k)
        reduced[geometry.zero_rows(points)] = 2  # a right angle from all rows, even their like
        cores = index.ruler.distances(reduced)

        # Stretching the cores by alpha, and shrinking all weights back, divides only the lengths.
        if alpha != 1:
            reduced = index.ruler.stretched(reduced, alpha)
        ends, reduced_weights = spanning_tree(index, reduced)
        order = np.argsort(reduced_weights)
        lengths = index.ruler.distances(reduced_weights.take(order)) / alpha
        lengths[: lengths.searchsorted(_SHORTEST_EDGE)] = cores[cores < _SHORTEST_EDGE] = 0
        return cls(Edges(ends.take(order, axis=0), lengths), cores, masses, has_weight)

    @property
    def total_mass(self) -> float:
        return len(self.cores) if self.masses is None else float(self.masses.sum())

    def edges_with_loops(self, min_cluster_size: int) -> Edges:
        """A row that is heavy enough is a cluster by itself, from its core distance on."""
        if self.masses is None:
            return self.edges
        heavy = np.flatnonzero(self.masses >= min_cluster_size).astype(np.uint32)
        ends = np.concatenate([np.column_stack([heavy, heavy]), self.edges.ends])
        weights = np.append(self.cores[heavy], self.edges.weights)
        order = np.argsort(weights, kind="stable")
        return Edges(ends.take(order, axis=0), weights.take(order))

    def cut(self, cut_distance: float, min_cluster_size: int, n_jobs: int | None) -> Integers:
        cut_distance = checks.number_within(cut_distance, 0, math.inf, "cut_distance")
        checks.positive_integer(min_cluster_size, "min_cluster_size")
        groups = groups_below(self.edges, cut_distance)
        is_large = np.bincount(groups, self.masses) >= min_cluster_size
        groups[~is_large.take(groups) | (self.cores > cut_distance)] = NONE
        return by_lowest_row(self.per_input_row(groups, NONE), Workers(n_jobs, len(groups))).labels

    def per_input_row(self, values: Any, if_weightless: float) -> Any:
        if self.has_weight is None:
            return values
        result = np.full(len(self.has_weight), if_weightless, values.dtype)
        result[self.has_weight] = values
        return result


def by_lowest_row(groups: Integers, workers: Workers) -> Clustering:
    """Labels in the order of each group's lowest row."""
    leaders = np.full(groups.max() + 2, NOISE, np.uint32)
    np.minimum.at(leaders, groups, np.arange(len(groups), dtype=np.uint32))
    leaders[NONE] = NOISE
    return number_clusters(leaders.take(groups), workers)
