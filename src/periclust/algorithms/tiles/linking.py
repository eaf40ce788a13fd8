"""Turns the clusters that tiles find by themselves into those of the whole.

A cluster is named by its *leader*, its lowest core row, and noise by -1. A halo point may be core
without its tile knowing, but never the other way round; so whatever a tile joins belongs together.
Each pair of neighbouring cores is joined by the tiles that own them. What remains is to *link* the
leader that a core point has in a halo to the one that it has at home.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.workers import Workers


class Mergers(NamedTuple):
    """The leaders that give way, rising, and the leaders of their whole clusters."""

    old: Integers
    new: Integers

    @classmethod
    def of(cls, links: list[Integers]) -> "Mergers":
        leaders, ends = np.unique(np.concatenate(links, axis=1), return_inverse=True)
        graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (len(leaders),) * 2)
        _, groups = connected_components(graph, directed=False)
        lowest = leaders[np.unique(groups, return_index=True)[1]][groups]
        return cls(leaders[lowest != leaders], lowest[lowest != leaders])

    def apply(self, leaders: Integers) -> Integers:
        if not len(self.old):
            return leaders
        found = self.old.searchsorted(leaders).clip(max=len(self.old) - 1)
        return np.where(self.old[found] == leaders, self.new[found], leaders)


class Tile(NamedTuple):
    """The clusters of a tile's own points. They are numbered in the order of their leaders."""

    rows: Integers  # rising
    labels: Integers
    is_core: Flags
    leaders: Integers  # per cluster

    def links(self, rows: Integers, leaders: Integers) -> Integers:
        """The distinct pairs that follow from what other tiles call some core rows of this one."""
        places = self.rows.searchsorted(rows)
        is_core = self.is_core[places]  # all are, but for rounding in a sum of weights or an image
        pairs = np.array([self.leaders[self.labels[places[is_core]]], leaders[is_core]])
        pairs = pairs[:, pairs[0] != pairs[1]]
        pairs = pairs[:, np.lexsort(pairs)]
        return pairs[:, np.diff(pairs, prepend=-1).any(axis=0)]

    def merged(self, mergers: Mergers) -> "Tile":
        leaders, labels = np.unique(mergers.apply(self.leaders), return_inverse=True)
        new_labels = np.append(labels, -1).astype(np.int32)
        return self._replace(labels=new_labels[self.labels], leaders=leaders)


class Contested(NamedTuple):
    """What the rule "first" must look at again: a merger can move a cluster ahead of another."""

    borders: Integers  # among the tile's own points
    border_points: Floats
    core_points: Floats  # of the clusters that reach into the halo
    core_labels: Integers


class HaloCores(NamedTuple):
    """The core points in a halo."""

    places: Integers  # among the points that were clustered
    rows: Integers
    leaders: Integers


def summarise_tile(
    rows: Integers, points: Floats, is_own: Flags, cores: Integers, labels: Integers, rule: str
) -> tuple[Tile, HaloCores, Contested | None]:
    """Sum up a clustering of a tile and its halo, whose `rows` rise, as do its `cores`."""
    is_core = np.zeros(len(rows), bool)
    is_core[cores] = True
    core_labels, labels = labels[cores], labels.astype(np.int32)
    leaders = np.full(labels.max(initial=-1) + 1, np.iinfo(np.int64).max)
    np.minimum.at(leaders, core_labels, rows[cores])
    own, halo = np.flatnonzero(is_own), np.flatnonzero(is_core & ~is_own)
    tile = Tile(rows[own], labels[own], is_core[own], leaders)

    contested, borders = None, np.flatnonzero((tile.labels >= 0) & ~tile.is_core)
    if rule == "first" and len(borders) and len(halo):
        is_open = np.bincount(labels[halo], minlength=len(leaders)) > 0
        rivals = cores[is_open[core_labels]]
        border_points, core_points = points.take(own[borders], 0), points.take(rivals, 0)
        contested = Contested(borders.astype(np.int32), border_points, core_points, labels[rivals])
    return tile, HaloCores(halo, rows[halo], leaders[labels[halo]]), contested


def apply_mergers(
    tile: Tile, contested: Contested | None, mergers: Mergers, engine: OnTree, workers: Workers
) -> Tile:
    """The tile with the leaders of the whole, and each border point in its first cluster."""
    merged = tile.merged(mergers)
    if contested is not None:
        labels = merged.leaders.searchsorted(mergers.apply(tile.leaders))[contested.core_labels]
        queries, cores = read_only(contested.border_points), read_only(contested.core_points)
        first = engine.attacher(cores, labels, "first", workers)(queries, workers)
        is_reached = first >= 0
        reached = contested.borders[is_reached]
        merged.labels[reached] = np.minimum(merged.labels[reached], first[is_reached])
    return merged
