"""The distances from a tree's points to their k nearest, each point itself included.

The points of a leaf search together, outwards: their own leaf, then the rest of its parent, and
so on to the root. Their reach is therefore short almost from the start.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from periclust.geometry.fitted import Geometry
from periclust.geometry.ruler import Ruler
from periclust.geometry.space import Boxes, Space, between_points, nearest
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import count_bits
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    empty_blocks,
    fill,
    largest,
    load,
    shifted,
    store,
    value_at,
)
from periclust.runtime.workers import Workers
from periclust.spatial.tree import Tree, build_tree
from periclust.spatial.walk import Search, Walk, descend, facing

_SCRATCH_FLOATS = 1 << 17


class Index(NamedTuple):
    """A tree, with what it takes to search it at any distance."""

    tree: Tree
    ruler: Ruler
    search: Search

    @classmethod
    def of(cls, points: Floats, geometry: Geometry, workers: Workers) -> "Index":
        coordinates = geometry.coordinates(points, workers)
        tree = build_tree(coordinates, workers)
        ruler = geometry.ruler(coordinates, tree.extents)
        return cls(tree, ruler, Search(ruler.space, math.inf, workers))


class _Shortlists(NamedTuple):
    """The shortest reduced distances found so far."""

    k: int
    table: Floats  # a row per query
    blocks: Floats  # the same memory, as lanes
    lengths: Integers  # per lane of the leaf in hand, how much of a long list is in use
    reach: Floats  # one block: per lane of the leaf in hand, a bound on its k-th distance


def query_nearest(
    index: Index, k: int, lanes: Integers, summarise: Callable[[Floats], Floats]
) -> Floats:
    """One value for each point in `lanes`, a mask per leaf, in the order of their slots.

    `summarise` gets the reduced distances of some points, k in each row with the greatest last,
    and makes one value of each row. Thus the whole table is never held. The tree needs k points.
    """
    tree, n_rows = index.tree, 1 if k <= WIDTH else 2 + 3 * k // (2 * WIDTH)
    starts = np.append(0, np.cumsum(np.bitwise_count(lanes), dtype=np.int64))
    values = np.empty(starts[-1])
    step = max(_SCRATCH_FLOATS // (n_rows * WIDTH**2), 1)

    def query_twigs(walk: Walk, first_twig: int, twig_stop: int) -> None:
        first_leaf, leaf_stop = tree.leaves_of(first_twig, twig_stop)
        blocks = empty_blocks(min(step, leaf_stop - first_leaf) * WIDTH, n_rows)
        table = blocks.reshape(len(blocks), -1)
        lists = _Shortlists(k, table, blocks, np.empty(WIDTH, np.int64), empty_blocks(1, 1))
        for start in range(first_leaf, leaf_stop, step):
            stop = min(start + step, leaf_stop)
            _query_leaves(walk, tree, lanes, lists, start, stop)
            values[starts[start] : starts[stop]] = summarise(
                table[: starts[stop] - starts[start], :k]
            )

    index.search.over_twigs("Finding neighbours", tree, tree, query_twigs)
    return values


@kernel
def _query_leaves(
    walk: Walk, tree: Tree, lanes: Integers, lists: _Shortlists, start: int, stop: int
) -> None:
    first_list = 0
    for leaf in range(start, stop):
        asking = np.int64(lanes[leaf])
        store(lists.reach, 0, 0, fill(0.0))
        for lane in bits(asking):
            lists.reach[0, 0, lane], lists.lengths[lane] = math.inf, 0
        for query in range(first_list, first_list + count_bits(asking)):
            store(lists.blocks, query, 0, fill(math.inf))

        limit, searched, ancestor = largest(load(lists.reach, 0, 0)), -1, leaf
        while limit > 0 and ancestor < len(tree.occupied) - 1:
            space, size = start_within(walk, limit, tree, leaf, ancestor)
            while size:
                size -= 1
                node = walk.nodes[size]
                if node == searched or walk.gaps[size] >= limit:
                    continue
                hopeful = gaps_to(space, tree, node, leaf) < load(lists.reach, 0, 0)
                if hopeful and node >= tree.n_leaves:
                    size = descend(with_limit(walk, limit), size, space, tree, leaf, tree, node)
                elif hopeful:
                    for lane in bits(hopeful):
                        slot = leaf * WIDTH + lane
                        distances = between_points(space, tree.points, slot, tree.points, node)
                        closer = (distances < lists.reach[0, 0, lane]) & tree.occupied[node]
                        query = first_list + count_bits(asking & ((1 << lane) - 1))
                        _admit(lists, query, lane, distances, closer)
                    limit = largest(load(lists.reach, 0, 0))
            searched, ancestor = ancestor, parent_of(tree, ancestor)
        for lane in bits(asking):
            if lists.lengths[lane] > lists.k:
                _select(lists.table, first_list, lists.lengths[lane], lists.k)
            first_list += 1


@inline
def _admit(lists: _Shortlists, query: int, lane: int, distances: Lanes, chosen: int) -> None:
    """Add to a list: a short one is kept sorted in lanes, and a long one thinned when full."""
    if lists.k <= WIDTH:
        row = load(lists.blocks, query, 0)
        for other in bits(chosen):
            row = min(row, max(shifted(row, 0.0), value_at(distances, other)))
        store(lists.blocks, query, 0, row)
        lists.reach[0, 0, lane] = lists.table[query, lists.k - 1]
        return
    length = lists.lengths[lane]
    for other in bits(chosen):
        lists.table[query, length] = value_at(distances, other)
        length += 1
    is_first_time = length >= lists.k and lists.reach[0, 0, lane] == math.inf
    if is_first_time or length > lists.table.shape[1] - WIDTH:
        _select(lists.table, query, length, lists.k)
        length, lists.reach[0, 0, lane] = lists.k, lists.table[query, lists.k - 1]
    lists.lengths[lane] = length


@routine
def _select(table: Floats, row: int, length: int, k: int) -> None:
    """Quickselect: move the k least of a row's values to its front, the greatest of them last."""
    start, stop = 0, length
    while stop - start > 1:
        first, middle, last = (
            table[row, start],
            table[row, (start + stop) // 2],
            table[row, stop - 1],
        )
        pivot = max(min(first, middle), min(max(first, middle), last))
        split = _partition(table, row, start, stop, pivot)
        if split == start:  # the pivot is the least, so set aside its equals
            split = _partition(table, row, start, stop, np.nextafter(pivot, math.inf))
            if k <= split:
                return
        start, stop = (start, split) if k <= split else (split, stop)


@inline
def _partition(table: Floats, row: int, start: int, stop: int, pivot: float) -> int:
    """Move the values below the pivot to the front, without a branch. Return where they stop."""
    split = start
    for index in range(start, stop):
        value = table[row, np.uint64(index)]
        table[row, np.uint64(index)] = table[row, np.uint64(split)]
        table[row, np.uint64(split)] = value
        split += value < pivot
    return split


@inline
def start_within(walk: Walk, limit: float, tree: Tree, leaf: int, node: int) -> tuple[Space, int]:
    """Like `start_walk`, for a leaf that searches one of its ancestors."""
    walk.nodes[0], walk.gaps[0] = node, 0.0
    return facing(walk.space, limit, tree, leaf, tree, node), 1


@inline
def with_limit(walk: Walk, limit: float) -> Walk:
    return Walk(walk.space, limit, walk.nodes, walk.gaps, walk.cancelled)


@inline
def parent_of(tree: Tree, node: int) -> int:
    return int(tree.n_leaves + tree.place[node] // WIDTH)


@inline
def gaps_to(space: Space, tree: Tree, node: int, leaf: int) -> Lanes:
    """How near each point of a leaf comes to a node's box."""
    return nearest(space, tree.boxes, tree.place[node], Boxes(tree.points, tree.points), leaf)
