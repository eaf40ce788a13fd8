"""Counts neighbours, or adds up their weights, without listing them."""

from typing import NamedTuple

import numpy as np

from periclust.geometry.space import Space, between_points, farthest
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import count_bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    empty_blocks,
    fill,
    if_at_most,
    load,
    pick,
    store,
    total,
    where,
)
from periclust.runtime.workers import Workers
from periclust.spatial.queue import Queue, measure_round, queue_points, requeue
from periclust.spatial.screen import Screen
from periclust.spatial.tree import Tree, build_tree, slots_of
from periclust.spatial.walk import (
    Search,
    Walk,
    cliques,
    descend,
    facing,
    is_all_near,
    is_twig,
    is_worth_opening,
    leaves_near,
    parent_of,
    points_near,
    start_walk,
)

# Ten weights of 0.1 reach 1 in whatever order they are added.
WEIGHT_TOLERANCE = 1 - 2.0**-44


class Density(NamedTuple):
    """Masks per leaf of the queries."""

    dense: Integers  # with the needed weight in reach
    border_candidates: Integers  # with less, but perhaps with a neighbour


class _Count(NamedTuple):
    weights: Floats | None  # a block per leaf
    node_weights: Floats
    needed: float
    enough: float  # where counting may stop: never, if some weights are negative
    is_own_tree: bool  # whether the queries are the counted points
    totals: Floats  # scratch, per slot of the twig in hand
    lanes: Floats  # the same, as blocks
    results: Floats  # a block per leaf of the queries; empty if the totals are not wanted


def find_dense(
    search: Search,
    screen: Screen | None,
    queries: Tree,
    tree: Tree,
    weights: Floats | None,
    needed: float,
) -> Density:
    """Count the tree's weight around each query, only as far as the answer needs."""
    if weights is None and needed == 1 and queries is tree:
        return Density(tree.lanes_of(), np.zeros_like(tree.lanes_of()))
    return _count(search, screen, queries, tree, weights, needed, empty_blocks(0, 1))


def weight_within(search: Search, coordinates: Floats, weights: Floats, chosen: Flags) -> Floats:
    """The whole weight in reach of each chosen row, its own included."""
    tree = build_tree(coordinates, search.workers)
    queries, totals = tree.restricted_to(tree.lanes_of(chosen)), empty_blocks(tree.n_leaves, 1)
    _count(search, Screen.between(search, queries, tree), queries, tree, weights, np.inf, totals)
    slots, by_row = slots_of(queries.lanes_of()), np.empty(len(chosen))
    by_row[tree.rows[slots]] = totals.ravel()[slots]
    return by_row[chosen]


def _count(
    search: Search,
    screen: Screen | None,
    queries: Tree,
    tree: Tree,
    weights: Floats | None,
    needed: float,
    results: Floats,
) -> Density:
    leaf_weights = np.bitwise_count(tree.lanes_of()).astype(float)
    needed = enough = needed * WEIGHT_TOLERANCE
    if weights is not None:
        enough = needed if weights.min() >= 0 else np.inf
        weights = _weigh_slots(tree, weights, leaf_weights, search.workers)
    node_weights = tree.fold(np.add, leaf_weights, search.workers)
    pending = queries._replace(occupied=queries.occupied.copy())  # points leave it when settled
    density = Density(queries.lanes_of().copy(), np.empty_like(queries.lanes_of()))

    def count_twigs(walk: Walk, start: int, stop: int) -> None:
        totals = empty_blocks(WIDTH, 1)
        is_own_tree = queries.points is tree.points
        count = _Count(
            weights, node_weights, needed, enough, is_own_tree, totals.ravel(), totals, results
        )
        _count_twigs(walk, Queue.empty(screen), pending, tree, count, density, start, stop)

    search.over_twigs("Counting neighbours", queries, tree, count_twigs)
    return density


def _weigh_slots(tree: Tree, weights: Floats, leaf_weights: Floats, workers: Workers) -> Floats:
    """Return the weights as blocks, and fill in each leaf's total."""
    blocks = empty_blocks(tree.n_leaves, 1)
    workers.map(
        "Weighing",
        lambda start, stop: _weigh_leaves(tree, weights, blocks, leaf_weights, start, stop),
        tree.n_leaves,
        workers.share(tree.n_leaves, most=1 << 16),
    )
    return blocks


@kernel
def _weigh_leaves(
    tree: Tree, weights: Floats, blocks: Floats, totals: Floats, start: int, stop: int
) -> None:
    for leaf in range(start, stop):
        for point in range(WIDTH):
            blocks[leaf, 0, point] = weights[tree.rows[leaf * WIDTH + point]]
        totals[leaf] = _weigh(tree.occupied[leaf], leaf, blocks)


@kernel
def _count_twigs(
    walk: Walk,
    queue: Queue,
    pending: Tree,
    tree: Tree,
    count: _Count,
    density: Density,
    start: int,
    stop: int,
) -> None:
    for twig in range(start, stop):
        for lane in range(WIDTH):
            store(count.lanes, lane, 0, fill(0.0))
        leaves = pending.occupied[twig]
        shared = 0.0  # the weight of the branches in reach of the whole twig
        space, size = start_walk(walk, pending, twig, tree)
        # Only a twig that is small beside the cutoff can have whole branches within reach.
        is_small = cliques(space, walk.limit, pending, twig) == leaves
        # In its own tree a twig goes outwards, since most counts end close to home.
        searched, home = -1, twig if count.is_own_tree else walk.nodes[0]
        walk.nodes[0] = home
        while pending.occupied[twig] and shared < count.enough:
            if not size:
                if home >= len(tree.occupied) - 2:
                    break
                searched, home = home, parent_of(tree, home)
                walk.nodes[0], size = home, 1
            size -= 1
            node, enough = walk.nodes[size], count.enough - shared
            if node == searched:
                continue
            is_new = node != home or searched < 0
            if is_small and is_new and is_all_near(space, walk.limit, pending, twig, tree, node):
                shared += count.node_weights[node]
            elif not is_twig(tree, node):
                if is_worth_opening(space, walk.limit, pending, twig, tree, node):
                    size = descend(walk, size, space, pending, twig, tree, node)
            else:
                near = facing(space, walk.limit, pending, twig, tree, node)
                if count.is_own_tree and node == twig:
                    _count_by_leaves(near, walk.limit, pending, twig, tree, count, enough)
                else:
                    _count_by_points(
                        queue, near, walk.limit, pending, twig, tree, node, count, enough
                    )

        for lane in bits(leaves):
            leaf, totals = pending.first_child[twig] + lane, load(count.lanes, lane, 0) + shared
            dense, company = count.needed <= totals, _may_have_company(totals, count.weights)
            density.border_candidates[leaf] = density.dense[leaf] & company & ~dense
            density.dense[leaf] &= dense
            if len(count.results):
                store(count.results, leaf, 0, totals)


@inline
def _count_by_leaves(
    space: Space, limit: float, pending: Tree, twig: int, tree: Tree, count: _Count, enough: float
) -> None:
    """Count a twig around its own points: most pairs are near, so a whole leaf counts at once."""
    first_leaf, block = tree.first_child[twig], twig - tree.n_leaves
    for lane in bits(pending.occupied[twig]):
        leaf, place = first_leaf + lane, block * WIDTH + lane
        whole = (farthest(space, tree.boxes, place, tree.boxes, block) <= limit) & tree.occupied[
            twig
        ]
        totals = load(count.lanes, lane, 0)
        for partner in bits(whole):
            totals = totals + count.node_weights[first_leaf + partner]
        partners = leaves_near(space, limit, tree.boxes, place, tree, twig) & ~whole
        for offset in bits((partners | partners << WIDTH) >> lane & (1 << WIDTH) - 1):
            if not (totals < enough) & pending.occupied[leaf]:
                break
            partner = first_leaf + (lane + offset) % WIDTH  # its own leaf first, then the next
            for point in bits(points_near(space, limit, tree.boxes, place, tree, partner)):
                slot = partner * WIDTH + point
                distances = between_points(space, tree.points, slot, tree.points, leaf)
                totals = totals + if_at_most(distances, limit, _weight_of(slot, count.weights))
        store(count.lanes, lane, 0, totals)
        _settle(pending, twig, lane, totals < enough)


@inline
def _count_by_points(
    queue: Queue,
    space: Space,
    limit: float,
    pending: Tree,
    twig: int,
    tree: Tree,
    other: int,
    count: _Count,
    enough: float,
) -> None:
    """Count another twig around the few pending points that are near it."""
    size, changed = queue_points(queue, space, limit, pending, twig, tree, other), 0
    while size:
        measure_round(queue, size, space, limit, pending, twig, tree, other)
        n_waiting = 0
        for entry in range(size):
            point = queue.points[entry]
            count.totals[point] += _weigh(queue.found[entry], queue.met[entry], count.weights)
            changed |= (count.totals[point] >= enough) << point // WIDTH
            n_waiting = requeue(queue, entry, n_waiting, count.totals[point] < enough)
        size = n_waiting
    for lane in bits(changed):
        _settle(pending, twig, lane, load(count.lanes, lane, 0) < enough)


@inline
def _settle(pending: Tree, twig: int, lane: int, still_short: int) -> None:
    leaf = pending.first_child[twig] + lane
    pending.occupied[leaf] &= still_short
    pending.occupied[twig] &= ~((pending.occupied[leaf] == 0) << lane)


@inline
def _weight_of(slot: int, weights: Floats | None) -> float:
    if weights is None:
        return 1.0
    return float(pick(weights, slot, 0))


@inline
def _weigh(lanes: int, leaf: int, weights: Floats | None) -> float:
    if weights is None:
        return float(count_bits(lanes))
    return float(total(where(lanes, load(weights, leaf, 0), 0.0)))


@inline
def _may_have_company(totals: Lanes, weights: Floats | None) -> int:
    return int(totals > 1.0) if weights is None else -1
