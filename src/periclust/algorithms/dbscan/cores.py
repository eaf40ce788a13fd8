"""Which points have enough weight within eps to be core."""

from typing import NamedTuple

import numpy as np

from periclust.geometry.space import Boxes, Space, farthest
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import count_bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH
from periclust.spatial.tree import Tree
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    facing,
    is_twig,
    leaves_near,
    neighbours,
    points_near,
    start_walk,
)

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
    pending: Integers  # per leaf, the queries still being counted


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
    node_weights, pending = tree.fold(np.add, leaf_weights), everyone.copy()
    census = Census(np.empty_like(everyone), np.empty_like(everyone))

    def count_twigs(walk: Walk, start: int, stop: int) -> None:
        count = _Count(weights, node_weights, needed, enough, np.empty(WIDTH**2), pending)
        _count_twigs(walk, queries, tree, count, census, start, stop)

    search.over_twigs("Counting neighbours", queries, tree, count_twigs)
    return census


@kernel
def _count_twigs(
    walk: Walk, queries: Tree, tree: Tree, count: _Count, census: Census, start: int, stop: int
) -> None:
    for twig in range(start, stop):
        for index in range(WIDTH**2):
            count.totals[index] = 0.0
        leaves = queries.occupied[twig]  # those with pending points
        shared = 0.0  # the weight of the branches within eps of the whole twig
        space, size = start_walk(walk, queries, twig, tree)
        while size and leaves and shared < count.enough:
            size -= 1
            node = walk.nodes[size]
            if node < len(tree.place) - 1 and _is_within(
                space, walk.limit, queries, twig, tree, node
            ):
                shared += count.node_weights[node]
            elif is_twig(tree, node):
                near = facing(space, walk.limit, queries, twig, tree, node)
                leaves = _count_pair(
                    near,
                    walk.limit,
                    queries,
                    twig,
                    leaves,
                    tree,
                    node,
                    count,
                    count.enough - shared,
                )
            else:
                size = descend(walk, size, space, queries, twig, tree, node)

        for lane in bits(queries.occupied[twig]):
            leaf, core, company = queries.first_child[twig] + lane, 0, 0
            for point in range(WIDTH):
                total = shared + count.totals[lane * WIDTH + point]
                core |= (total >= count.needed) << point
                company |= _may_have_company(total, count.weights) << point
            census.core[leaf] = core & queries.occupied[leaf]
            census.fringe[leaf] = company & ~core & queries.occupied[leaf]


@inline
def _is_within(space: Space, limit: float, queries: Tree, twig: int, tree: Tree, node: int) -> bool:
    place = tree.place[node]
    spans = farthest(space, queries.boxes, queries.place[twig], tree.boxes, place // WIDTH)
    return bool((spans <= limit) >> place % WIDTH & 1)


@inline
def _count_pair(
    space: Space,
    limit: float,
    queries: Tree,
    twig: int,
    leaves: int,
    tree: Tree,
    other: int,
    count: _Count,
    enough: float,
) -> int:
    """Count one twig's points around another's. Return the leaves with points still pending."""
    other_place, first_partner = tree.place[other], tree.first_child[other]
    points = Boxes(queries.points, queries.points)
    for lane in bits(leaves & leaves_near(space, limit, tree.boxes, other_place, queries, twig)):
        leaf = queries.first_child[twig] + lane
        spans = farthest(
            space, queries.boxes, queries.place[leaf], tree.boxes, other - tree.n_leaves
        )
        whole, whole_weight = (spans <= limit) & tree.occupied[other], 0.0
        for partner in bits(whole):
            whole_weight += count.node_weights[first_partner + partner]
        pending = count.pending[leaf]
        if whole_weight >= enough:
            for point in range(WIDTH):
                count.totals[lane * WIDTH + point] += whole_weight
            pending = 0
        for point in bits(
            pending & points_near(space, limit, tree.boxes, other_place, queries, leaf)
        ):
            slot = leaf * WIDTH + point
            total = count.totals[lane * WIDTH + point] + whole_weight
            for partner in bits(leaves_near(space, limit, points, slot, tree, other) & ~whole):
                found = neighbours(
                    space, limit, queries.points, slot, tree, first_partner + partner
                )
                total += _weigh(found, first_partner + partner, count.weights)
                if total >= enough:
                    break
            count.totals[lane * WIDTH + point] = total
            pending &= ~((total >= enough) << point)
        count.pending[leaf] = pending
        leaves &= ~((pending == 0) << lane)
    return leaves


@inline
def _weigh(lanes: int, leaf: int, weights: Floats | None) -> float:
    if weights is None:
        return float(count_bits(lanes))
    total = 0.0
    for lane in bits(lanes):
        total += weights[leaf * WIDTH + lane]
    return total


@inline
def _may_have_company(total: float, weights: Floats | None) -> bool:
    return weights is not None or total > 1
