"""The groups of points that a spanning tree has joined so far, and what is known of their edges."""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    empty_blocks,
    fill,
    load,
)
from periclust.runtime.workers import Workers
from periclust.spatial.tree import Tree, slots_of
from periclust.spatial.union_find import find

NOBODY = MIXED = -1


class Forest(NamedTuple):
    """Blocks have one axis, and arrays go by slot unless noted. Distances are reduced."""

    cores: Floats  # blocks
    groups: Floats  # blocks: the root slot of each point's group, as floats to compare in lanes
    floors: Floats  # blocks: no edge to a stranger weighs less; this only rises as groups grow
    partners: Integers  # a stranger whose edge weighs exactly the floor, if one is known
    ceilings: Floats  # per root, the weight of an edge that the group is known to have
    parents: Integers
    node_cores: Floats  # per node, the least core distance
    node_groups: Floats  # per node, the group of all its points, or MIXED


def lone_points(tree: Tree, cores: Floats, workers: Workers) -> Forest:
    n_slots, least_cores = len(tree.rows), np.empty(tree.n_leaves)
    by_slot, groups, floors = (empty_blocks(tree.n_leaves, 1) for _ in range(3))
    parents = np.empty(n_slots, np.uint32)

    def begin(leaves: slice) -> None:
        slots = slice(leaves.start * WIDTH, leaves.stop * WIDTH)
        in_use, own = slots_of(tree.occupied[leaves]), by_slot.reshape(-1)[slots]
        own.fill(math.inf)
        own[in_use] = cores.take(tree.rows[slots].take(in_use))
        floors[leaves], least_cores[leaves] = by_slot[leaves], by_slot[leaves, 0].min(axis=1)
        groups.reshape(-1)[slots] = parents[slots] = np.arange(slots.start, slots.stop)

    workers.in_slices("Joining groups", begin, tree.n_leaves, WIDTH)
    return Forest(
        by_slot,
        groups,
        floors,
        workers.full(n_slots, NOBODY, np.int64),
        workers.full(n_slots, math.inf, float),
        parents,
        tree.fold(np.minimum, least_cores, workers),
        np.empty(len(tree.occupied)),
    )


@kernel
def regroup(tree: Tree, forest: Forest, start: int, stop: int) -> None:
    """Bring the groups up to date, and offer the edges that still lead to strangers."""
    for leaf in range(start, stop):
        for lane in bits(tree.occupied[leaf]):
            slot = leaf * WIDTH + lane
            group = find(forest.parents, int(forest.groups[leaf, 0, lane]))
            forest.groups[leaf, 0, lane] = group
            partner = forest.partners[slot]
            if partner != NOBODY and find(forest.parents, partner) == group:
                forest.partners[slot] = NOBODY
            elif partner != NOBODY:
                offer(forest, group, forest.floors[leaf, 0, lane])
        first = forest.groups[leaf, 0, 0]
        is_mixed = strangers(forest, leaf, first) & tree.occupied[leaf]
        forest.node_groups[leaf] = MIXED if is_mixed else first


@inline
def offer(forest: Forest, group: int, weight: float) -> None:
    # A race here is harmless: whichever write wins is the weight of one of the group's edges.
    if weight < forest.ceilings[group]:
        forest.ceilings[group] = weight


@inline
def strangers(forest: Forest, leaf: int, group: float) -> int:
    """The mask of a leaf's points outside a group."""
    return int(fill(0.0) < abs(load(forest.groups, leaf, 0) - group))
