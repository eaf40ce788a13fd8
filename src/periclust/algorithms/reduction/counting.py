"""Counts all the neighbours of some points. DBSCAN itself stops at `min_samples`."""

import numpy as np

from periclust.algorithms.reduction.cloud import Cloud
from periclust.geometry.space import between_points
from periclust.runtime.arrays import Flags, Floats
from periclust.runtime.bits import bits
from periclust.runtime.jit import kernel
from periclust.runtime.lanes import WIDTH, fill, load, store, where
from periclust.spatial.nearest import slots_of
from periclust.spatial.tree import Tree, build_tree
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    facing,
    is_twig,
    leaves_near,
    points_near,
    start_walk,
)


def weight_within(cloud: Cloud, eps: float, chosen: Flags) -> Floats:
    """The weight within eps of each chosen point, its own included."""
    tree = build_tree(cloud.points, cloud.workers)
    lanes = np.packbits(chosen.take(tree.rows), bitorder="little").view("<u2")
    queries = tree.restricted_to(lanes & tree.occupied[: tree.n_leaves])
    weights, totals = cloud.weights.take(tree.rows), np.zeros((queries.n_leaves, 1, WIDTH))
    Search(*cloud.metric.neighbourhood(eps), cloud.workers).over_twigs(
        "Measuring density",
        queries,
        tree,
        lambda walk, start, stop: _weigh_twigs(walk, queries, tree, weights, totals, start, stop),
    )
    slots = slots_of(queries.occupied[: queries.n_leaves])
    by_point = np.empty(len(chosen))
    by_point[queries.rows[slots]] = totals.ravel()[slots]
    return by_point[chosen]


@kernel
def _weigh_twigs(
    walk: Walk, queries: Tree, tree: Tree, weights: Floats, totals: Floats, start: int, stop: int
) -> None:
    for twig in range(start, stop):
        space, size = start_walk(walk, queries, twig, tree)
        while size:
            size -= 1
            node = walk.nodes[size]
            if not is_twig(tree, node):
                size = descend(walk, size, space, queries, twig, tree, node)
                continue
            near = facing(space, walk.limit, queries, twig, tree, node)
            for lane in bits(queries.occupied[twig]):
                leaf, found = queries.first_child[twig] + lane, fill(0.0)
                place = queries.place[leaf]
                for other in bits(leaves_near(near, walk.limit, queries.boxes, place, tree, node)):
                    partner = tree.first_child[node] + other
                    for point in bits(
                        points_near(near, walk.limit, queries.boxes, place, tree, partner)
                    ):
                        slot = partner * WIDTH + point
                        squares = between_points(near, tree.points, slot, queries.points, leaf)
                        found = found + where(squares <= walk.limit, weights[slot], 0.0)
                store(totals, leaf, 0, load(totals, leaf, 0) + found)
