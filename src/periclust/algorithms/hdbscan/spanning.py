"""The minimum spanning tree of mutual reachability, by Borůvka's rounds.

An edge weighs the largest of its length and the core distances of its ends. In each round every
*group* of joined points finds its lightest edge to a stranger. Which of several equal edges it
finds depends on the threads' timing, but the groups that exist below any weight do not.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, empty_blocks, fill, largest, load, pick, smallest, where
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import Index
from periclust.spatial.tree import Tree, slots_of
from periclust.spatial.union_find import find
from periclust.spatial.walk import Walk, descend, gaps_to, parent_of, start_within, with_limit

_NOBODY = _MIXED = -1


class Edges(NamedTuple):
    ends: Integers  # two per edge
    weights: Floats


class _Forest(NamedTuple):
    """Blocks have one axis, and arrays go by slot unless noted. Distances are reduced."""

    cores: Floats  # blocks
    groups: Floats  # blocks: the root slot of each point's group, as floats to compare in lanes
    floors: Floats  # blocks: no edge to a stranger weighs less; this only rises as groups grow
    partners: Integers  # a stranger whose edge weighs exactly the floor, if one is known
    ceilings: Floats  # per root, the weight of an edge that the group is known to have
    parents: Integers
    node_cores: Floats  # per node, the least core distance
    node_groups: Floats  # per node, the group of all its points, or _MIXED


def spanning_tree(index: Index, cores: Floats) -> Edges:
    """The edges between rows, given the reduced core distance of each."""
    tree, n_edges = index.tree, 0
    forest = _lone_points(tree, cores, index.workers)
    edges = Edges(np.empty((len(cores) - 1, 2), np.uint32), np.empty(len(cores) - 1))
    choices = np.full(len(forest.parents), _NOBODY, np.int64)
    while n_edges < len(edges.weights):
        _find_partners(index, forest)
        n_edges = _join(tree, forest, choices, edges, n_edges)
    return edges


def first_hosts(index: Index, cores: Floats) -> tuple[Integers, Floats]:
    """For each row, the core point that first has it within eps, which may be itself.

    Also that eps, reduced like the `cores`.
    """
    tree, forest = index.tree, _lone_points(index.tree, cores, index.workers)
    forest.floors.fill(0)  # a border point need not be core itself
    forest.ceilings[:] = forest.cores.reshape(-1)
    _find_partners(index, forest)
    slots = slots_of(tree.lanes_of())
    slots = slots[forest.partners[slots] != _NOBODY]
    rows, hosts, reached = tree.rows[slots], np.arange(len(cores)), cores.copy()
    hosts[rows], reached[rows] = tree.rows[forest.partners[slots]], forest.floors.reshape(-1)[slots]
    return hosts, reached


def _find_partners(index: Index, forest: _Forest) -> None:
    tree = index.tree

    def regroup(walk: Walk, start: int, stop: int) -> None:
        _regroup(tree, forest, *tree.leaves_of(start, stop))

    def search(walk: Walk, start: int, stop: int) -> None:
        _search_leaves(walk, tree, forest, empty_blocks(1, 1), *tree.leaves_of(start, stop))

    index.search.over_twigs("Joining groups", tree, tree, regroup)
    _mark_pure_branches(tree, forest.node_groups)
    index.search.over_twigs("Joining groups", tree, tree, search)


def _lone_points(tree: Tree, cores: Floats, workers: Workers) -> _Forest:
    n_slots = tree.n_leaves * WIDTH
    by_slot, groups, floors = (empty_blocks(tree.n_leaves, 1) for _ in range(3))
    by_slot.fill(math.inf)
    slots = slots_of(tree.lanes_of())
    by_slot.reshape(-1)[slots] = cores.take(tree.rows.take(slots))
    floors[:] = by_slot
    parents = np.arange(n_slots, dtype=np.uint32)
    groups.reshape(-1)[:] = parents
    least_cores = np.minimum.reduceat(by_slot.reshape(-1), parents[::WIDTH])
    return _Forest(
        by_slot,
        groups,
        floors,
        np.full(n_slots, _NOBODY, np.int64),
        np.full(n_slots, math.inf),
        parents,
        tree.fold(np.minimum, least_cores, workers),
        np.empty(len(tree.occupied)),
    )


@kernel
def _regroup(tree: Tree, forest: _Forest, start: int, stop: int) -> None:
    """Bring the groups up to date, and offer the edges that still lead to strangers."""
    for leaf in range(start, stop):
        for lane in bits(tree.occupied[leaf]):
            slot = leaf * WIDTH + lane
            group = find(forest.parents, int(forest.groups[leaf, 0, lane]))
            forest.groups[leaf, 0, lane] = group
            partner = forest.partners[slot]
            if partner != _NOBODY and find(forest.parents, partner) == group:
                forest.partners[slot] = _NOBODY
            elif partner != _NOBODY:
                _offer(forest, group, forest.floors[leaf, 0, lane])
        first = forest.groups[leaf, 0, 0]
        is_mixed = _strangers(forest, leaf, first) & tree.occupied[leaf]
        forest.node_groups[leaf] = _MIXED if is_mixed else first


@kernel
def _mark_pure_branches(tree: Tree, node_groups: Floats) -> None:
    for branch in range(tree.n_leaves, len(node_groups)):
        group = node_groups[tree.first_child[branch]]
        for lane in bits(tree.occupied[branch]):
            if node_groups[tree.first_child[branch] + lane] != group:
                group = _MIXED
        node_groups[branch] = group


@kernel
def _search_leaves(
    walk: Walk, tree: Tree, forest: _Forest, reach: Floats, start: int, stop: int
) -> None:
    """Let each point look for an edge lighter than its group's; `reach` is the weight to beat."""
    for leaf in range(start, stop):
        asked = 0
        for lane in bits(tree.occupied[leaf]):
            asked |= (forest.partners[leaf * WIDTH + lane] == _NOBODY) << lane
            reach[0, 0, lane] = math.inf
        asking, limit = _tighten(forest, reach, leaf, asked)
        searched, ancestor = -1, leaf
        while asking and ancestor < len(tree.occupied) - 1:
            space, size = start_within(walk, limit, tree, leaf, tree, ancestor)
            while size and asking:
                size -= 1
                node = walk.nodes[size]
                candidates = asking & _strangers(forest, leaf, forest.node_groups[node])
                if not candidates or node == searched or walk.gaps[size] >= limit:
                    continue
                least = max(gaps_to(space, tree, node, tree, leaf), forest.node_cores[node])
                candidates &= least < load(reach, 0, 0)
                if candidates and node >= tree.n_leaves:
                    size = descend(with_limit(walk, limit), size, space, tree, leaf, tree, node)
                elif candidates and _compare(space, tree, forest, reach, leaf, candidates, node):
                    asking, limit = _tighten(forest, reach, leaf, asking)
            searched, ancestor = ancestor, parent_of(tree, ancestor)
        for lane in bits(asked):
            forest.floors[leaf, 0, lane] = max(forest.floors[leaf, 0, lane], reach[0, 0, lane])


@inline
def _compare(
    space: Space, tree: Tree, forest: _Forest, reach: Floats, leaf: int, candidates: int, other: int
) -> bool:
    """Weigh the edges from some points of a leaf to another leaf. Say if any was lighter."""
    improved = False
    for lane in bits(candidates):
        slot, group = leaf * WIDTH + lane, forest.groups[leaf, 0, lane]
        lengths = between_points(space, tree.points, slot, tree.points, other)
        weights = max(max(lengths, load(forest.cores, other, 0)), forest.floors[leaf, 0, lane])
        lighter = (weights < reach[0, 0, lane]) & _strangers(forest, other, group)
        if lighter:
            weight = smallest(where(lighter, weights, math.inf))
            forest.partners[slot] = other * WIDTH + lowest_bit(lighter & (weights <= weight))
            reach[0, 0, lane], improved = weight, True
            _offer(forest, int(group), weight)
    return improved


@inline
def _tighten(forest: _Forest, reach: Floats, leaf: int, asking: int) -> tuple[int, float]:
    """Apply the groups' ceilings. Return the points that can still win, and their widest reach."""
    for lane in bits(asking):
        ceiling = forest.ceilings[int(forest.groups[leaf, 0, lane])]
        if ceiling < reach[0, 0, lane]:  # outdone, so its own edge may stay short of its best
            reach[0, 0, lane], forest.partners[leaf * WIDTH + lane] = ceiling, _NOBODY
    asking &= load(forest.floors, leaf, 0) < load(reach, 0, 0)
    return asking, largest(where(asking, load(reach, 0, 0), 0.0))


@inline
def _offer(forest: _Forest, group: int, weight: float) -> None:
    # A race here is harmless: whichever write wins is the weight of one of the group's edges.
    if weight < forest.ceilings[group]:
        forest.ceilings[group] = weight


@inline
def _strangers(forest: _Forest, leaf: int, group: float) -> int:
    """The mask of a leaf's points outside a group."""
    return int(fill(0.0) < abs(load(forest.groups, leaf, 0) - group))


@kernel
def _join(tree: Tree, forest: _Forest, choices: Integers, edges: Edges, n_edges: int) -> int:
    """Add each group's lightest edge, unless equal edges have joined its ends already."""
    for slot in range(len(choices)):
        if forest.partners[slot] != _NOBODY:
            group = int(pick(forest.groups, slot, 0))
            rival = choices[group]
            if rival == _NOBODY or pick(forest.floors, slot, 0) < pick(forest.floors, rival, 0):
                choices[group] = slot
    for group in range(len(choices)):
        slot = choices[group]
        if slot != _NOBODY:
            choices[group], forest.ceilings[group] = _NOBODY, math.inf
            partner = forest.partners[slot]
            one, other = find(forest.parents, group), find(forest.parents, partner)
            if one != other:
                forest.parents[max(one, other)] = min(one, other)
                edges.ends[n_edges, 0], edges.ends[n_edges, 1] = tree.rows[slot], tree.rows[partner]
                edges.weights[n_edges] = pick(forest.floors, slot, 0)
                n_edges += 1
    return n_edges
