"""The clusters that a spanning tree holds, as its edges are added from the lightest up.

Edges of equal weight are added as one, so the hierarchy does not depend on which of the minimum
spanning trees was found, nor on the order of the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.hdbscan.spanning import Edges
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.spatial.union_find import find

NONE = -1
# Steps of 0.1 differ in their last digits. Clusters must not be read into that.
_ROUNDING = 1 + 1e-10


class Hierarchy(NamedTuple):
    """Children come before their parents. The last cluster, the root, holds every row."""

    parents: Integers  # per cluster; NONE for the root
    bottoms: Floats  # per cluster, the weight at which it forms
    tops: Floats  # per cluster, the weight at which it merges into its parent
    homes: Integers  # per row, the first cluster that it belongs to
    entries: Floats  # per row, the weight at which it joins that cluster


class _Growth(NamedTuple):
    """A *band* is a connected set of rows too light to be a cluster. Bands join clusters whole."""

    bands: Integers  # union-find over rows; a band's root row holds its home and entry
    masses: Floats  # per root row
    merged: Integers  # union-find over clusters, whose roots are the current ones


def build_hierarchy(
    edges: Edges, n_rows: int, masses: Floats | None, min_cluster_size: int
) -> Hierarchy:
    """`edges` are sorted by weight. All rows together weigh at least `min_cluster_size`.

    A row that weighs as much by itself has an edge to itself.
    """
    total_mass = n_rows if masses is None else int(masses.sum())
    capacity = 2 * min(total_mass // min_cluster_size, n_rows)
    hierarchy = Hierarchy(
        np.full(capacity, NONE, np.int32),
        np.empty(capacity),
        np.full(capacity, math.inf),
        np.full(n_rows, NONE, np.int32),
        np.empty(n_rows),
    )
    growth = _Growth(
        np.arange(n_rows, dtype=np.int32),
        np.ones(n_rows) if masses is None else masses.copy(),
        np.arange(capacity, dtype=np.int32),
    )
    n_clusters = _grow(hierarchy, growth, edges, min_cluster_size)
    _settle(hierarchy, growth.bands, n_clusters)

    parents = hierarchy.parents[:n_clusters]
    bottoms, tops = hierarchy.bottoms[:n_clusters], hierarchy.tops[:n_clusters]
    lasts = tops > bottoms  # the others were only steps in merging more than two at once
    numbers = np.append(np.cumsum(lasts, dtype=np.int32) - 1, np.int32(NONE))
    homes = numbers.take(hierarchy.homes)
    return Hierarchy(numbers[parents[lasts]], bottoms[lasts], tops[lasts], homes, hierarchy.entries)


@kernel
def _grow(hierarchy: Hierarchy, growth: _Growth, edges: Edges, min_cluster_size: int) -> int:
    homes, n_clusters, first_equal, any_heavy = hierarchy.homes, 0, 0, False
    for edge in range(len(edges.weights)):
        weight = edges.weights[first_equal]
        one, other = (
            find(growth.bands, edges.ends[edge, 0]),
            find(growth.bands, edges.ends[edge, 1]),
        )
        if one == other:
            any_heavy = True
        elif homes[one] == NONE and homes[other] == NONE:
            growth.bands[other] = one
            growth.masses[one] += growth.masses[other]
            any_heavy |= growth.masses[one] >= min_cluster_size
        elif homes[one] == NONE or homes[other] == NONE:
            band, member = (one, other) if homes[one] == NONE else (other, one)
            homes[band], hierarchy.entries[band] = find(growth.merged, homes[member]), weight
        else:
            for band in (one, other):
                child = find(growth.merged, homes[band])
                hierarchy.parents[child] = growth.merged[child] = n_clusters
                hierarchy.tops[child] = weight
            hierarchy.bottoms[n_clusters] = weight
            n_clusters += 1

        if edge + 1 < len(edges.weights) and edges.weights[edge + 1] <= weight * _ROUNDING:
            continue
        # Only now is it known which heavy bands met no cluster at this weight.
        for equal in range(first_equal, edge + 1 if any_heavy else 0):
            band = find(growth.bands, edges.ends[equal, 0])
            if homes[band] == NONE and growth.masses[band] >= min_cluster_size:
                homes[band] = n_clusters
                hierarchy.entries[band] = hierarchy.bottoms[n_clusters] = weight
                n_clusters += 1
        first_equal, any_heavy = edge + 1, False
    return n_clusters


@kernel
def _settle(hierarchy: Hierarchy, bands: Integers, n_clusters: int) -> None:
    """Give each row its band's home, passing over clusters that end where they would be entered."""
    parents, tops = hierarchy.parents, hierarchy.tops
    for cluster in range(n_clusters - 2, -1, -1):
        parents[cluster] = _alive_at(hierarchy, parents[cluster], tops[cluster])
    for row in range(len(bands)):
        band = find(bands, row)
        hierarchy.entries[row] = hierarchy.entries[band]
        hierarchy.homes[row] = _alive_at(hierarchy, hierarchy.homes[band], hierarchy.entries[band])


@inline
def _alive_at(hierarchy: Hierarchy, cluster: int, weight: float) -> int:
    return int(hierarchy.parents[cluster] if hierarchy.tops[cluster] == weight else cluster)


def groups_below(edges: Edges, weight: float) -> Integers:
    """For each row, the lowest row that the sorted edges up to a weight connect it to."""
    groups = np.arange(len(edges.weights) + 1, dtype=np.int32)
    _connect(groups, edges.ends[: np.searchsorted(edges.weights, weight, "right")])
    return groups


@kernel
def _connect(groups: Integers, ends: Integers) -> None:
    for edge in range(len(ends)):
        one, other = find(groups, ends[edge, 0]), find(groups, ends[edge, 1])
        groups[max(one, other)] = min(one, other)
    for row in range(len(groups)):
        groups[row] = groups[groups[row]]
