"""Connected components of points in reach of each other. A component's *leader* is its lowest row.

What is already known to be joined is never measured again: within a leaf through masks, and for
whole nodes through one member that stands for all. Dense regions therefore cost almost nothing.
"""

from typing import NamedTuple

import numpy as np

from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.int_lanes import fill_lanes, lane_of_least
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH
from periclust.spatial.queue import Queue, measure_round, queue_points, requeue
from periclust.spatial.screen import Screen
from periclust.spatial.tree import LIGHT_RUN, Tree, build_tree
from periclust.spatial.union_find import find, union
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    facing,
    is_twig,
    is_worth_opening,
    leaves_near,
    neighbours,
    points_near,
    start_walk,
    starts_after,
    width_of,
)

NO_ROW = 0xFFFF_FFFF
_SPLIT = -1
_MUCH = 64.0


class _Sets(NamedTuple):
    """Sets only grow, so a thread that reads a stale mask or anchor merely does extra work."""

    parents: Integers  # per slot
    same_set: Integers  # per slot, the lanes of its leaf that are known to be in its set
    anchors: Integers  # per node, a slot in whose set the whole node is known to be, or _SPLIT


class Leaders(NamedTuple):
    """Numbers that rank the components of a tree's points."""

    of_slots: Integers
    lowest: Integers  # per node


def components(search: Search, coordinates: Floats) -> Integers:
    """Each row's leader."""
    tree, by_row = build_tree(coordinates, search.workers), np.empty(len(coordinates), np.uint32)
    link(search, Screen.between(search, tree, tree), tree, by_row)
    return by_row


def link(search: Search, screen: Screen | None, tree: Tree, by_row: Integers) -> Leaders:
    """Find the leaders of a tree's points, and write them at their rows too."""
    n_slots, anchors = len(tree.rows), np.full(len(tree.occupied), _SPLIT)
    sets = _Sets(np.empty(n_slots, np.uint32), np.empty(n_slots, np.int16), anchors)
    leaders, lowest = np.empty(n_slots, np.uint32), np.empty(tree.n_leaves, np.uint32)
    narrowest = np.empty(len(anchors))

    def link_within_leaves(walk: Walk, start: int, stop: int) -> None:
        _link_within_leaves(walk, tree, sets, narrowest, start, stop)

    def link_twigs(walk: Walk, start: int, stop: int) -> None:
        _link_twigs(
            walk,
            None if screen is None else Queue.empty(screen),
            tree,
            narrowest,
            sets,
            start,
            stop,
        )

    def name_leaders(start: int, stop: int) -> None:
        _name_leaders(tree.occupied, tree.rows, sets, leaders, lowest, by_row, start, stop)

    search.over_twigs("Linking", tree, tree, link_within_leaves, LIGHT_RUN // 2)
    tree.fold_twigs(np.minimum, narrowest)
    search.over_twigs("Linking", tree, tree, link_twigs)
    chunk = search.workers.share(tree.n_leaves, 10 * LIGHT_RUN, 1 << 16)
    search.workers.map("Linking", name_leaders, tree.n_leaves, chunk)
    return Leaders(leaders, tree.fold(np.minimum, lowest, search.workers))


@kernel
def _link_within_leaves(
    walk: Walk, tree: Tree, sets: _Sets, widths: Floats, start: int, stop: int
) -> None:
    """Also note the width of each twig."""
    for twig in range(start, stop):
        widths[twig] = width_of(tree, twig)
        space = facing(walk.space, walk.limit, tree, twig, tree, twig)
        for lane in bits(tree.occupied[twig]):
            leaf = tree.first_child[twig] + lane
            first_slot, left = leaf * WIDTH, tree.occupied[leaf]
            while left:
                group = frontier = left & -left
                while frontier and group != left:
                    slot = first_slot + lowest_bit(frontier)
                    found = neighbours(space, walk.limit, tree.points, slot, tree, leaf)
                    frontier = frontier & (frontier - 1) | found & ~group
                    group |= found
                root = first_slot + lane_of_least(tree.rows, leaf, group)
                fill_lanes(sets.parents, leaf, group, root)
                fill_lanes(sets.same_set, leaf, group, group)
                sets.anchors[leaf] = root if group == tree.occupied[leaf] else _SPLIT
                left &= ~group


@kernel
def _link_twigs(
    walk: Walk,
    queue: Queue | None,
    tree: Tree,
    narrowest: Floats,
    sets: _Sets,
    start: int,
    stop: int,
) -> None:
    """Link each twig with itself and with those before it.

    Of two twigs, a much wider one takes the turn, as it can rule out many narrow ones at once.
    `narrowest` has the width of each branch's narrowest twig.
    """
    for twig in range(start, stop):
        space, size = start_walk(walk, tree, twig, tree)
        n_visits, width = 0, narrowest[twig]
        while size:
            size -= 1
            node = walk.nodes[size]
            if narrowest[node] > _MUCH * width:
                continue
            if _MUCH * narrowest[node] >= width and starts_after(tree, node, twig):
                continue
            if sets.anchors[twig] != _SPLIT:
                _try_to_anchor(tree, sets, node)
                if _are_joined(sets, twig, node):
                    continue
            if is_twig(tree, node):
                near = facing(space, walk.limit, tree, twig, tree, node)
                if queue is not None and _are_loose(tree, sets, twig, node):
                    _link_screened(queue, near, walk.limit, tree, sets, twig, node)
                else:
                    _link_pair(near, walk.limit, tree, sets, twig, node)
                n_visits += 1
                if n_visits % 8 == 3:  # too dear for every visit
                    _try_to_anchor_leaves(tree, sets, twig)
                _try_to_anchor(tree, sets, twig)
            elif is_worth_opening(space, walk.limit, tree, twig, tree, node):
                size = descend(walk, size, space, tree, twig, tree, node)


@inline
def _link_pair(space: Space, limit: float, tree: Tree, sets: _Sets, twig: int, other: int) -> None:
    # Whole leaves of the other twig that are known to be in one set; a leaf joins them only once.
    known = tree.occupied[other] + 0 if sets.anchors[other] != _SPLIT else 0
    for lane in bits(leaves_near(space, limit, tree.boxes, tree.place[other], tree, twig)):
        leaf = tree.first_child[twig] + lane
        if _are_joined(sets, leaf, other):
            continue
        partners = leaves_near(space, limit, tree.boxes, tree.place[leaf], tree, other)
        if twig == other:
            partners &= (1 << lane) - 1
        joined = 0
        while partners:
            partner = lowest_bit(partners)
            partners &= partners - 1
            if _link_leaves(space, limit, tree, sets, leaf, tree.first_child[other] + partner):
                joined |= (twig == other) << lane | 1 << partner | known * (known >> partner & 1)
                partners &= ~joined
        if joined and sets.anchors[twig] != _SPLIT and sets.anchors[other] != _SPLIT:
            return
        known = joined if joined & known or not known else known


@inline
def _link_leaves(
    space: Space, limit: float, tree: Tree, sets: _Sets, leaf: int, other: int
) -> bool:
    """Say whether all points of both are now known to be in one set."""
    are_whole = min(sets.anchors[leaf], sets.anchors[other]) != _SPLIT
    if are_whole and _are_joined(sets, leaf, other):
        return True
    left = points_near(space, limit, tree.boxes, tree.place[other], tree, leaf)
    while left:
        slot = leaf * WIDTH + lowest_bit(left)
        left &= left - 1
        found = neighbours(space, limit, tree.points, slot, tree, other)
        _join(tree, sets, slot, other, found)
        if found and are_whole:
            return True
        if found and sets.anchors[other] != _SPLIT:
            left &= ~sets.same_set[slot]
    return False


@inline
def _are_loose(tree: Tree, sets: _Sets, twig: int, other: int) -> bool:
    """Whether so little is joined that screening all pairs beats skipping the joined ones."""
    n_split = 0
    for branch in (twig, other):
        for lane in bits(tree.occupied[branch]):
            n_split += sets.anchors[tree.first_child[branch] + lane] == _SPLIT
    return twig != other and n_split >= 3


@inline
def _link_screened(
    queue: Queue, space: Space, limit: float, tree: Tree, sets: _Sets, twig: int, other: int
) -> None:
    size = queue_points(queue, space, limit, tree, twig, tree, other)
    while size:
        measure_round(queue, size, space, limit, tree, twig, tree, other)
        n_waiting = 0
        for entry in range(size):
            slot = tree.first_child[twig] * WIDTH + queue.points[entry]
            _join(tree, sets, slot, queue.met[entry], queue.found[entry])
            n_waiting = requeue(queue, entry, n_waiting, True)
        size = n_waiting


@inline
def _join(tree: Tree, sets: _Sets, slot: int, leaf: int, lanes: int) -> None:
    while lanes:
        neighbour = leaf * WIDTH + lowest_bit(lanes)
        union(sets.parents, tree.rows, slot, neighbour)
        lanes &= ~sets.same_set[neighbour]


@inline
def _try_to_anchor_leaves(tree: Tree, sets: _Sets, twig: int) -> None:
    for lane in bits(tree.occupied[twig]):
        leaf = tree.first_child[twig] + lane
        if sets.anchors[leaf] != _SPLIT:
            continue
        left = tree.occupied[leaf]
        root = find(sets.parents, leaf * WIDTH + lowest_bit(left))
        while left and find(sets.parents, leaf * WIDTH + lowest_bit(left)) == root:
            left &= ~sets.same_set[leaf * WIDTH + lowest_bit(left)]
        if not left:
            sets.anchors[leaf] = root
            fill_lanes(sets.same_set, leaf, -1, tree.occupied[leaf])


@inline
def _are_joined(sets: _Sets, node: int, other: int) -> bool:
    anchor, other_anchor = sets.anchors[node], sets.anchors[other]
    if min(anchor, other_anchor) == _SPLIT:
        return False
    return find(sets.parents, anchor) == find(sets.parents, other_anchor)


@inline
def _try_to_anchor(tree: Tree, sets: _Sets, branch: int) -> None:
    if sets.anchors[branch] != _SPLIT:
        return
    shared = _SPLIT
    for lane in bits(tree.occupied[branch]):
        anchor = sets.anchors[tree.first_child[branch] + lane]
        if anchor == _SPLIT:
            return
        root = find(sets.parents, anchor)
        if shared != _SPLIT and root != shared:
            return
        shared = root
    sets.anchors[branch] = shared


@kernel
def _name_leaders(
    occupied: Integers,
    rows: Integers,
    sets: _Sets,
    leaders: Integers,
    lowest: Integers,
    by_row: Integers,
    start: int,
    stop: int,
) -> None:
    for leaf in range(start, stop):
        least, left = NO_ROW, occupied[leaf] + 0
        while left:
            slot = leaf * WIDTH + lowest_bit(left)
            leader = rows[np.uint64(find(sets.parents, slot))]
            fill_lanes(leaders, leaf, sets.same_set[slot], leader)
            least, left = min(least, leader + 0), left & ~sets.same_set[slot]
        lowest[leaf] = least
        for point in bits(occupied[leaf]):
            by_row[rows[np.uint64(leaf * WIDTH + point)]] = leaders[np.uint64(leaf * WIDTH + point)]
