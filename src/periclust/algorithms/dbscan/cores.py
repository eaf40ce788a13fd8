"""Which points have enough weight within eps to be core."""

from typing import NamedTuple

import numpy as np

from periclust.geometry.space import Space, farthest
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import count_bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, empty_blocks, load, store
from periclust.spatial.pairs import TWIG_SLOTS, Queue, measure_round, queue_points, requeue
from periclust.spatial.tree import Tree
from periclust.spatial.walk import Search, Walk, cliques, descend, facing, is_all_near, is_twig, leaves_near, start_walk

# Ten weights of 0.1 reach 1 in whatever order they are added.
WEIGHT_TOLERANCE = 1 - 2.0**-44


class Census(NamedTuple):
    """Masks per leaf of the queries."""

    core: Integers
    fringe: Integers  # not core, but perhaps within eps of a core point


class _Count(NamedTuple):
    weights: Floats | None  # per slot
    node_weights: Floats
    needed: float
    enough: float  # where counting may stop: never, if some weights are negative
    totals: Floats  # scratch, per slot of the twig in hand
    lanes: Floats  # the same, as blocks


def take_census(
    search: Search, queries: Tree, tree: Tree, weights: Floats | None, min_samples: int
) -> Census:
    """Count the tree's weight around each query, only as far as the answer needs."""
    everyone = queries.occupied[: queries.n_leaves]
    if weights is None and min_samples == 1 and queries is tree:
        return Census(everyone, np.zeros_like(everyone))
    sizes = np.bitwise_count(tree.occupied[: tree.n_leaves])
    needed = enough = min_samples * WEIGHT_TOLERANCE
    if weights is None:
        leaf_weights = sizes.astype(float)
    else:
        enough = needed if weights.min() >= 0 else np.inf
        weights = weights.take(tree.rows)
        leaf_weights = weights.reshape(-1, WIDTH).sum(1, where=np.arange(WIDTH) < sizes[:, None])
    node_weights = tree.fold(np.add, leaf_weights)
    pending = queries._replace(occupied=queries.occupied.copy())  # points leave it when settled
    census = Census(everyone.copy(), np.empty_like(everyone))

    def count_twigs(walk: Walk, start: int, stop: int) -> None:
        totals = empty_blocks(WIDTH, 1)
        count = _Count(weights, node_weights, needed, enough, totals.ravel(), totals)
        _count_twigs(walk, Queue.empty(), pending, tree, count, census, start, stop)

    search.over_twigs("Counting neighbours", queries, tree, count_twigs)
    return census


@kernel
def _count_twigs(
    walk: Walk, queue: Queue, pending: Tree, tree: Tree, count: _Count, census: Census, start: int, stop: int
) -> None:
    for twig in range(start, stop):
        for index in range(TWIG_SLOTS):
            count.totals[index] = 0.0
        leaves = pending.occupied[twig]
        shared = 0.0  # the weight of the branches within eps of the whole twig
        space, size = start_walk(walk, pending, twig, tree)
        # Only what is small beside eps can have a whole node within reach.
        small_leaves = cliques(space, walk.limit, pending, twig)
        while size and pending.occupied[twig] and shared < count.enough:
            size -= 1
            node = walk.nodes[size]
            if small_leaves == leaves and is_all_near(space, walk.limit, pending, twig, tree, node):
                shared += count.node_weights[node]
            elif is_twig(tree, node):
                near = facing(space, walk.limit, pending, twig, tree, node)
                _count_pair(queue, near, walk.limit, pending, twig, small_leaves, tree, node, count, shared)
            else:
                size = descend(walk, size, space, pending, twig, tree, node)

        for lane in bits(leaves):
            leaf, totals = pending.first_child[twig] + lane, load(count.lanes, lane, 0) + shared
            core, company = count.needed <= totals, _may_have_company(totals, count.weights)
            census.fringe[leaf] = census.core[leaf] & company & ~core
            census.core[leaf] &= core


@inline
def _count_pair(
    queue: Queue,
    space: Space,
    limit: float,
    pending: Tree,
    twig: int,
    small_leaves: int,
    tree: Tree,
    other: int,
    count: _Count,
    shared: float,
) -> None:
    """Count the points of another twig around the pending points of this one."""
    first_leaf, first_partner = pending.first_child[twig], tree.first_child[other]
    enough = count.enough - shared
    near = leaves = leaves_near(space, limit, tree.boxes, tree.place[other], pending, twig)
    for lane in bits(leaves & small_leaves):
        place = pending.place[first_leaf + lane]
        spans = farthest(space, pending.boxes, place, tree.boxes, other - tree.n_leaves)
        whole, weight = (spans <= limit) & tree.occupied[other], 0.0
        for partner in bits(whole):
            weight += count.node_weights[first_partner + partner]
        store(count.lanes, lane, 0, load(count.lanes, lane, 0) + weight)
        queue.wanted[lane] = ~whole
        pending.occupied[first_leaf + lane] &= load(count.lanes, lane, 0) < enough
        leaves &= ~((pending.occupied[first_leaf + lane] == 0) << lane)

    size = queue_points(queue, space, limit, pending, twig, leaves, tree, other)
    while size:
        measure_round(queue, size, space, limit, pending, twig, tree, other)
        n_waiting = 0
        for entry in range(size):
            point = queue.points[entry]
            count.totals[point] += _weigh(queue.found[entry], queue.met[entry], count.weights)
            n_waiting = requeue(queue, entry, n_waiting, -1 * (count.totals[point] < enough))
        size = n_waiting
    for lane in bits(near):
        queue.wanted[lane] = -1
        pending.occupied[first_leaf + lane] &= load(count.lanes, lane, 0) < enough
        pending.occupied[twig] &= ~((pending.occupied[first_leaf + lane] == 0) << lane)


@inline
def _weigh(lanes: int, leaf: int, weights: Floats | None) -> float:
    if weights is None:
        return float(count_bits(lanes))
    total = 0.0
    for lane in bits(lanes):
        total += weights[leaf * WIDTH + lane]
    return total


@inline
def _may_have_company(totals: Lanes, weights: Floats | None) -> int:
    return int(1.0 < totals) if weights is None else -1
