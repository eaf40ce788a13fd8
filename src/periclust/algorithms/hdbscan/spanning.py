"""The minimum spanning tree of mutual reachability, by Borůvka's rounds.

An edge weighs the largest of its length and the core distances of its ends. In each round every
*group* of joined points finds its lightest edge to a stranger. Which of several equal edges it
finds depends on the threads' timing, but the groups that exist below any weight do not.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.hdbscan import by_products, by_tree
from periclust.algorithms.hdbscan.forest import (
    NOBODY,
    Forest,
    lone_points,
    regroup,
)
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.intrinsics import compare_and_swap
from periclust.runtime.jit import kernel
from periclust.runtime.lanes import (
    pick,
)
from periclust.spatial.nearest import Index
from periclust.spatial.tree import LIGHT_RUN, Tree, slots_of
from periclust.spatial.union_find import union
from periclust.spatial.walk import (
    Walk,
)


class Edges(NamedTuple):
    ends: Integers  # two per edge
    weights: Floats


def spanning_tree(index: Index, cores: Floats) -> Edges:
    """The edges between rows, given the reduced core distance of each."""
    tree, workers, n_slots = index.tree, index.workers, len(index.tree.rows)
    forest, choices = lone_points(tree, cores, workers), workers.full(n_slots, NOBODY, np.int64)
    # An edge is kept at the root that it absorbs.
    found = Edges(np.empty((n_slots, 2), np.uint32), workers.full(n_slots, -1, float))

    def choose(slots: slice) -> None:
        _choose(forest, choices, slots.start, slots.stop)

    def join(slots: slice) -> int:
        return _join(tree, forest, choices, found, slots.start, slots.stop)

    def gather(slots: slice) -> Edges:
        roots = np.flatnonzero(found.weights[slots] >= 0) + slots.start
        return Edges(found.ends.take(roots, axis=0), found.weights.take(roots))

    n_groups = len(cores)
    while n_groups > 1:
        _find_partners(index, forest)
        workers.in_slices("Joining groups", choose, n_slots, 1)
        n_groups -= sum(workers.in_slices("Joining groups", join, n_slots, 1))
    ends, weights = zip(*workers.in_slices("Joining groups", gather, n_slots, 1), strict=True)
    return Edges(np.concatenate(ends), np.concatenate(weights))


def first_hosts(index: Index, cores: Floats) -> tuple[Integers, Floats]:
    """For each row, the core point that first has it within eps, which may be itself.

    Also that eps, reduced like the `cores`.
    """
    tree, forest = index.tree, lone_points(index.tree, cores, index.workers)
    forest.floors.fill(0)  # a border point need not be core itself
    forest.ceilings[:] = forest.cores.reshape(-1)
    _find_partners(index, forest)
    slots = slots_of(tree.lanes_of())
    slots = slots[forest.partners[slots] != NOBODY]
    rows, hosts, reached = tree.rows[slots], np.arange(len(cores)), cores.copy()
    hosts[rows], reached[rows] = tree.rows[forest.partners[slots]], forest.floors.reshape(-1)[slots]
    return hosts, reached


def _find_partners(index: Index, forest: Forest) -> None:
    tree = index.tree

    def regroup_twigs(walk: Walk, start: int, stop: int) -> None:
        regroup(tree, forest, *tree.leaves_of(start, stop))

    index.search.over_twigs("Joining groups", tree, tree, regroup_twigs, LIGHT_RUN // 2)
    if index.products is None:
        by_tree.find_partners(index.search, tree, forest)
    else:
        by_products.find_partners(index.products, tree, forest)


@kernel
def _choose(forest: Forest, choices: Integers, start: int, stop: int) -> None:
    """Give each group one of its lightest edges. With two, a heavier edge could close a circle."""
    for slot in range(start, stop):
        while forest.partners[slot] != NOBODY:
            group, weight = int(pick(forest.groups, slot, 0)), pick(forest.floors, slot, 0)
            rival = choices[group]
            if rival != NOBODY and pick(forest.floors, rival, 0) <= weight:
                break
            if compare_and_swap(choices, group, rival, slot):
                break


@kernel
def _join(
    tree: Tree, forest: Forest, choices: Integers, found: Edges, start: int, stop: int
) -> int:
    """Add each group's edge, unless equal edges have joined its ends already. Count them."""
    n_edges = 0
    for group in range(start, stop):
        slot = choices[group]
        if slot != NOBODY:
            choices[group], forest.ceilings[group] = NOBODY, math.inf
            partner = forest.partners[slot]
            root = union(forest.parents, tree.rows, group, partner)
            if root >= 0:
                found.ends[root, 0], found.ends[root, 1] = tree.rows[slot], tree.rows[partner]
                found.weights[root] = pick(forest.floors, slot, 0)
                n_edges += 1
    return n_edges
