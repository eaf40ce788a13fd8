"""The k nearest points of a tree.

The queries of a leaf search together, outwards from their *home*: the leaf where they lie, then
the rest of its parent, and so on to the root. Their reach is therefore short almost from the start.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.fitted import Geometry
from periclust.geometry.ruler import Ruler
from periclust.geometry.space import Boxes, between_points, nearest
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import count_bits, lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, fill, largest, load, smallest, store, value_at, where
from periclust.runtime.workers import Workers
from periclust.spatial.products import Batch, Products, exact_square
from periclust.spatial.shortlists import (
    MOST_SORTED,
    ListTable,
    Shortlists,
    admit,
    blocks_per_list,
    select,
)
from periclust.spatial.tree import Tree, build_tree, slots_of
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    gaps_to,
    parent_of,
    start_within,
    with_limit,
)

MAX_NEIGHBOURS = 100_000_000_000  # some minutes of a core's work
_SCRATCH_FLOATS = 1 << 17


class Index(NamedTuple):
    """A tree, with what it takes to search it at any distance."""

    tree: Tree
    ruler: Ruler
    workers: Workers
    products: Products | None  # which take the place of the tree's boxes

    @classmethod
    def of(
        cls, points: Floats, geometry: Geometry, workers: Workers, is_reused: bool = False
    ) -> "Index":
        """`is_reused` if all its points will search it several times."""
        tree = build_tree(geometry.coordinates(points, workers), workers)
        index = cls.of_tree(tree, tree, geometry, workers)
        if is_reused and index.products is not None:
            index.products.keep_bounds()
        return index

    @classmethod
    def of_tree(cls, tree: Tree, queries: Tree, geometry: Geometry, workers: Workers) -> "Index":
        extents, products = tree.extents_with(queries), None
        ruler = geometry.ruler(tree.coordinates, extents)
        if queries.n_leaves >= WIDTH:
            products = Products.if_faster(ruler.space, tree, extents.max(), workers)
        return cls(tree, ruler, workers, products)

    @property
    def search(self) -> Search:
        return Search(self.ruler.space, math.inf, self.workers)


class _Queries(NamedTuple):
    tree: Tree
    lanes: Integers  # per leaf of the queries, those that ask
    is_own: bool  # whether they are the searched points
    skips_itself: bool


def summarise_nearest(
    index: Index, k: int, n_rows: int, chosen: Flags | None, summarise: Callable[[Floats], Floats]
) -> Floats:
    """One value for each of the tree's rows, or each chosen one, from its k nearest with itself.

    `summarise` gets the reduced distances of some points, k in each row with the greatest last,
    and makes one value of each row. Thus the whole table is never held. The tree needs k points.
    """
    values = np.empty(n_rows)

    def use(rows: Integers, reduced: Floats, _: Floats) -> None:
        values[rows] = summarise(reduced[:, :k])

    _ask(index, _Queries(index.tree, index.tree.lanes_of(chosen), True, False), k, False, use)
    return values if chosen is None else values[chosen]


def reduced_kth_by_weight(index: Index, counts: Integers, k: int) -> Floats:
    """The reduced distance within which each row has a weight of k, given that all have as much."""
    n_nearest = int(np.sort(counts).cumsum().searchsorted(k)) + 1  # enough even of the lightest
    reduced_kth, counts_by_slot = np.zeros(len(counts)), counts.take(index.tree.rows)

    def use(rows: Integers, reduced: Floats, slots: Floats) -> None:
        order = reduced[:, :n_nearest].argsort(axis=1)
        ranked = np.take_along_axis(slots[: len(rows)], order, axis=1).astype(np.intp)
        ranks, each = (counts_by_slot[ranked].cumsum(axis=1) < k).sum(axis=1), np.arange(len(rows))
        reduced_kth[rows] = reduced[each, order[each, ranks]]

    asked = _Queries(index.tree, index.tree.lanes_of(counts < k), True, False)
    _ask(index, asked, n_nearest, True, use)
    return reduced_kth


def find_nearest(index: Index, queries: Tree, n_rows: int, k: int) -> tuple[Floats, Integers]:
    """The distances and rows of each query's k nearest, ascending. A point is not its own."""
    distances, neighbours = np.empty((n_rows, k)), np.empty((n_rows, k), np.int64)

    def use(rows: Integers, reduced: Floats, slots: Floats) -> None:
        lengths = np.ascontiguousarray(index.ruler.distances(reduced[:, :k]))
        order = lengths.argsort(axis=1) if k > MOST_SORTED else np.arange(k)[None]
        _deliver(rows, lengths, slots, order, index.tree.rows, distances, neighbours)

    is_own = queries is index.tree
    _ask(index, _Queries(queries, queries.lanes_of(), is_own, is_own), k, True, use)
    return distances, neighbours


def _ask(
    index: Index,
    asked: _Queries,
    k: int,
    wants_slots: bool,
    use: Callable[[Integers, Floats, Floats], None],
) -> None:
    """Call `use(rows, reduced distances, slots)` for one batch of queries after another."""
    if (n_steps := k * int(np.bitwise_count(asked.lanes).sum())) > MAX_NEIGHBOURS:
        raise InputError(
            f"Finding the {k:,} nearest of each row means ranking {n_steps:.2g} neighbours; the "
            f"limit is {MAX_NEIGHBOURS:.0e}. Lower min_samples, which in HDBSCAN is "
            "min_cluster_size unless it is given."
        )
    queries, step = asked.tree, max(_SCRATCH_FLOATS // (blocks_per_list(k) * WIDTH**2), 1)

    def ask_twigs(walk: Walk, first_twig: int, twig_stop: int) -> None:
        first_leaf, leaf_stop = queries.leaves_of(first_twig, twig_stop)
        n_lists, homes = min(step, leaf_stop - first_leaf) * WIDTH, np.empty(WIDTH, np.int64)
        lists, slots = Shortlists.empty(n_lists, k), ListTable.empty(n_lists, k)
        slots.rows.fill(0)  # gates may leave a list short, with infinite distances at its end
        for start in range(first_leaf, leaf_stop, step):
            stop, wanted = min(start + step, leaf_stop), slots if wants_slots else None
            _search_leaves(walk, asked, index.tree, lists, wanted, homes, start, stop)
            rows = queries.rows[start * WIDTH :].take(slots_of(asked.lanes[start:stop]))
            use(rows, lists.distances.rows[: len(rows)], slots.rows)

    def ask_batch(batch: Batch) -> None:
        assert index.products is not None
        lists, slots = Shortlists.empty(len(batch.slots), k), ListTable.empty(len(batch.slots), k)
        reaches = index.products.reach_of(batch, k + asked.skips_itself)
        _search_bounds(batch, reaches, asked.skips_itself, lists, slots)
        use(queries.rows.take(batch.slots), lists.distances.rows, slots.rows)

    if index.products is None:
        index.search.over_twigs("Finding neighbours", queries, index.tree, ask_twigs)
    else:
        index.products.in_batches("Finding neighbours", queries, slots_of(asked.lanes), ask_batch)


@kernel
def _search_bounds(
    batch: Batch, reaches: Floats, skips_itself: bool, lists: Shortlists, slots: ListTable
) -> None:
    for query in range(len(batch.slots)):
        for block in range(lists.distances.blocks.shape[1]):
            store(lists.distances.blocks, query, block, fill(math.inf))
        lists.lengths[0], lists.reach[0, 0, 0] = 0, math.inf
        for block in range(batch.bounds.shape[1]):
            bounds = load(batch.bounds, batch.lines[query], block)
            for lane in bits(bounds <= reaches[query]):
                slot, reach = batch.target_slots[block * WIDTH + lane], lists.reach[0, 0, 0]
                is_itself = skips_itself and slot == batch.slots[query]
                if max(value_at(bounds, lane) * batch.square_unit, 0.0) < reach and not is_itself:
                    square = exact_square(batch, query, block * WIDTH + lane)
                    chosen = (square < reach) << slot % WIDTH
                    admit(lists, slots, query, 0, fill(square), slot // WIDTH, chosen)
        if lists.lengths[0] > lists.k:
            select(lists.distances.rows, slots, query, lists.lengths[0], lists.k)


@kernel
def _search_leaves(
    walk: Walk,
    asked: _Queries,
    tree: Tree,
    lists: Shortlists,
    slots: ListTable | None,
    homes: Integers,
    start: int,
    stop: int,
) -> None:
    queries, first_list = asked.tree, 0
    for leaf in range(start, stop):
        asking = left = np.int64(asked.lanes[leaf])
        for query in range(first_list, first_list + count_bits(asking)):
            for block in range(lists.distances.blocks.shape[1]):
                store(lists.distances.blocks, query, block, fill(math.inf))
        for lane in bits(asking):
            lists.lengths[lane] = 0
            homes[lane] = leaf if asked.is_own else _home_of(walk, queries, leaf, lane, tree)

        while left:
            # Where the queries are sparser than the points, a leaf's homes lie in several twigs.
            ancestor, searched, group = homes[lowest_bit(left)], -1, 0
            for lane in bits(left):
                group |= (parent_of(tree, homes[lane]) == parent_of(tree, ancestor)) << lane
            left, limit = left & ~group, math.inf
            store(lists.reach, 0, 0, where(group, math.inf, 0.0))
            while limit > 0 and ancestor < len(tree.occupied) - 1:
                space, size = start_within(walk, limit, queries, leaf, tree, ancestor)
                while size:
                    size -= 1
                    node = walk.nodes[size]
                    if node == searched or walk.gaps[size] >= limit:
                        continue
                    candidates = gaps_to(space, tree, node, queries, leaf) < load(lists.reach, 0, 0)
                    if candidates and node >= tree.n_leaves:
                        nearer = with_limit(walk, limit)
                        size = descend(nearer, size, space, queries, leaf, tree, node)
                    elif candidates:
                        skipped = asked.skips_itself and node == leaf
                        for lane in bits(candidates):
                            slot = leaf * WIDTH + lane
                            distances = between_points(
                                space, queries.points, slot, tree.points, node
                            )
                            closer = (distances < lists.reach[0, 0, lane]) & tree.occupied[node]
                            query = first_list + count_bits(asking & ((1 << lane) - 1))
                            closer &= ~(skipped << lane)
                            admit(lists, slots, query, lane, distances, node, closer)
                        limit = largest(load(lists.reach, 0, 0))
                searched, ancestor = ancestor, parent_of(tree, ancestor)

        for lane in bits(asking):
            if lists.lengths[lane] > lists.k:
                select(lists.distances.rows, slots, first_list, lists.lengths[lane], lists.k)
            first_list += 1


@inline
def _home_of(walk: Walk, queries: Tree, leaf: int, lane: int, tree: Tree) -> int:
    """The leaf that a query reaches by always stepping to the nearest child."""
    points, node = Boxes(queries.points, queries.points), len(tree.occupied) - 2
    while node >= tree.n_leaves:
        gaps = nearest(walk.space, points, leaf * WIDTH + lane, tree.boxes, node - tree.n_leaves)
        node = tree.first_child[node] + lowest_bit(gaps <= smallest(gaps))
    return node


@kernel
def _deliver(
    rows: Integers,
    lengths: Floats,
    slots: Floats,
    order: Integers,
    row_of_slot: Integers,
    distances: Floats,
    neighbours: Integers,
) -> None:
    """Write each list at its query's row. One row of `order` may serve all."""
    for query in range(len(rows)):
        row, ranking = rows[query], order[min(query, len(order) - 1)]
        for rank in range(len(ranking)):
            entry = np.uint64(ranking[rank])
            distances[row, rank] = lengths[query, entry]
            neighbours[row, rank] = row_of_slot[np.uint32(slots[query, entry])]
