"""Finds each group's lightest edge by searching outwards from its leaves."""

import math

from periclust.algorithms.hdbscan.forest import (
    MIXED,
    NOBODY,
    Forest,
    offer,
    strangers,
)
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    empty_blocks,
    largest,
    load,
    smallest,
    where,
)
from periclust.spatial.tree import LIGHT_RUN, Tree
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    gaps_to,
    parent_of,
    start_within,
    with_limit,
)


def find_partners(search: Search, tree: Tree, forest: Forest) -> None:
    def mark_twigs(walk: Walk, start: int, stop: int) -> None:
        _mark_pure_branches(tree, forest.node_groups, start, stop)

    def search_leaves(walk: Walk, start: int, stop: int) -> None:
        _search_leaves(walk, tree, forest, empty_blocks(1, 1), *tree.leaves_of(start, stop))

    search.over_twigs("Joining groups", tree, tree, mark_twigs, 10 * LIGHT_RUN)
    _mark_pure_branches(tree, forest.node_groups, *tree.levels[[2, -1]].tolist())
    search.over_twigs("Joining groups", tree, tree, search_leaves)


@kernel
def _mark_pure_branches(tree: Tree, node_groups: Floats, start: int, stop: int) -> None:
    for branch in range(start, stop):
        group = node_groups[tree.first_child[branch]]
        for lane in bits(tree.occupied[branch]):
            if node_groups[tree.first_child[branch] + lane] != group:
                group = MIXED
        node_groups[branch] = group


@kernel
def _search_leaves(
    walk: Walk, tree: Tree, forest: Forest, reach: Floats, start: int, stop: int
) -> None:
    """Let each point look for an edge lighter than its group's; `reach` is the weight to beat."""
    for leaf in range(start, stop):
        asked = 0
        for lane in bits(tree.occupied[leaf]):
            asked |= (forest.partners[leaf * WIDTH + lane] == NOBODY) << lane
            reach[0, 0, lane] = math.inf
        asking, limit = _tighten(forest, reach, leaf, asked)
        searched, ancestor = -1, leaf
        while asking and ancestor < len(tree.occupied) - 1:
            space, size = start_within(walk, limit, tree, leaf, tree, ancestor)
            while size and asking:
                size -= 1
                node = walk.nodes[size]
                candidates = asking & strangers(forest, leaf, forest.node_groups[node])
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
    space: Space, tree: Tree, forest: Forest, reach: Floats, leaf: int, candidates: int, other: int
) -> bool:
    """Weigh the edges from some points of a leaf to another leaf. Say if any was lighter."""
    improved = False
    for lane in bits(candidates):
        slot, group = leaf * WIDTH + lane, forest.groups[leaf, 0, lane]
        lengths = between_points(space, tree.points, slot, tree.points, other)
        weights = max(max(lengths, load(forest.cores, other, 0)), forest.floors[leaf, 0, lane])
        lighter = (weights < reach[0, 0, lane]) & strangers(forest, other, group)
        if lighter:
            weight = smallest(where(lighter, weights, math.inf))
            forest.partners[slot] = other * WIDTH + lowest_bit(lighter & (weights <= weight))
            reach[0, 0, lane], improved = weight, True
            offer(forest, int(group), weight)
    return improved


@inline
def _tighten(forest: Forest, reach: Floats, leaf: int, asking: int) -> tuple[int, float]:
    """Apply the groups' ceilings. Return the points that can still win, and their widest reach."""
    for lane in bits(asking):
        ceiling = forest.ceilings[int(forest.groups[leaf, 0, lane])]
        if ceiling < reach[0, 0, lane]:  # outdone, so its own edge may stay short of its best
            reach[0, 0, lane], forest.partners[leaf * WIDTH + lane] = ceiling, NOBODY
    asking &= load(forest.floors, leaf, 0) < load(reach, 0, 0)
    return asking, largest(where(asking, load(reach, 0, 0), 0.0))
