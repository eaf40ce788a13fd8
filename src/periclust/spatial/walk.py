"""Finds the parts of a tree that lie within reach of a twig, nearest first.

A search takes one twig of queries at a time, so that some hundred points share the descent:

    space, size = start_walk(walk, queries, twig, tree)
    while size:
        size -= 1
        node = walk.nodes[size]
        if is_twig(tree, node): ...                  # compare leaves, then points
        else: size = descend(walk, size, space, queries, twig, tree, node)

Between these steps the caller may skip a node, or settle it whole.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from periclust.geometry.space import (
    Boxes,
    Space,
    between_points,
    diameters,
    farthest,
    narrowed,
    nearest,
)
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, routine
from periclust.runtime.lanes import WIDTH, Lanes, pick, value_at
from periclust.runtime.workers import Workers
from periclust.spatial.tree import Tree

T = TypeVar("T")


class Walk(NamedTuple):
    """One thread's search."""

    space: Space
    limit: float  # the largest reduced distance that is in reach
    nodes: Integers  # a stack of the branches still to visit
    gaps: Floats  # their reduced distances from the twig
    cancelled: Flags


class Search(NamedTuple):
    """What the threads of a search share."""

    space: Space
    limit: float
    workers: Workers

    def walk_in(self, tree: Tree) -> Walk:
        depth = WIDTH * len(tree.levels)
        stacks = np.empty(depth, np.int64), np.empty(depth)
        return Walk(self.space.for_one_thread(), self.limit, *stacks, self.workers.cancelled)

    def over_twigs(
        self,
        stage: str,
        queries: Tree,
        tree: Tree,
        task: Callable[[Walk, int, int], T],
        fewest: int = 1,
    ) -> list[T]:
        """Return `task(walk, first twig, stop)` for runs of the queries' twigs."""

        def run(start: int, stop: int) -> T:
            return task(self.walk_in(tree), queries.n_leaves + start, queries.n_leaves + stop)

        chunk = self.workers.share(queries.n_twigs, fewest, 512)
        return self.workers.map(stage, run, queries.n_twigs, chunk)


@inline
def start_walk(walk: Walk, queries: Tree, twig: int, tree: Tree) -> tuple[Space, int]:
    """Return the part of the space that matters to the twig, and the size of the stack."""
    top = len(tree.occupied) - 1
    walk.nodes[0], walk.gaps[0] = top, 0.0
    space = facing(walk.space, walk.limit, queries, twig, tree, top - 1)
    return space, 1 if queries.occupied[twig] else 0


@inline
def descend(
    walk: Walk, size: int, space: Space, queries: Tree, twig: int, tree: Tree, branch: int
) -> int:
    """Push the children in reach, with the nearest on top. Return the size of the stack."""
    if walk.cancelled[0]:
        return 0
    gaps = nearest(space, queries.boxes, queries.place[twig], tree.boxes, branch - tree.n_leaves)
    bottom = size
    for lane in bits((gaps <= walk.limit) & tree.occupied[branch]):
        gap, index = value_at(gaps, lane), size
        while index > bottom and walk.gaps[index - 1] < gap:
            walk.nodes[index], walk.gaps[index] = walk.nodes[index - 1], walk.gaps[index - 1]
            index -= 1
        walk.nodes[index], walk.gaps[index] = tree.first_child[branch] + lane, gap
        size += 1
    return size


@routine
def is_worth_opening(
    space: Space, limit: float, queries: Tree, twig: int, tree: Tree, branch: int
) -> bool:
    """A twig's box can reach all of a narrower branch, and yet none of its points any of it."""
    if branch == len(tree.place) - 1 or width_of(tree, branch) >= width_of(queries, twig):
        return True  # the top has no box
    place, first_leaf = tree.place[branch], queries.first_child[twig]
    for lane in bits(leaves_near(space, limit, tree.boxes, place, queries, twig)):
        if points_near(space, limit, tree.boxes, place, queries, first_leaf + lane):
            return True
    return False


@inline
def width_of(tree: Tree, node: int) -> float:
    width, place = 0.0, tree.place[node]
    for axis in range(tree.points.shape[1]):
        width = max(width, pick(tree.boxes.high, place, axis) - pick(tree.boxes.low, place, axis))
    return width


@inline
def is_twig(tree: Tree, branch: int) -> bool:
    return bool(tree.first_child[branch] < tree.n_leaves)


@inline
def starts_after(tree: Tree, branch: int, twig: int) -> bool:
    """Whether all of a branch's twigs come after a twig, and so will meet it in their own turn."""
    while not is_twig(tree, branch):
        branch = tree.first_child[branch]
    return branch > twig


@inline
def facing(space: Space, limit: float, queries: Tree, node: int, tree: Tree, other: int) -> Space:
    """The part of the space that matters between two nodes."""
    return narrowed(space, limit, queries.boxes, queries.place[node], tree.boxes, tree.place[other])


@inline
def is_all_near(
    space: Space, limit: float, queries: Tree, twig: int, tree: Tree, node: int
) -> bool:
    """Whether every point of a node is in reach of every point of a twig."""
    if node == len(tree.place) - 1:
        return False  # the top has no box
    place = tree.place[node]
    spans = farthest(space, queries.boxes, queries.place[twig], tree.boxes, place // WIDTH)
    return bool((spans <= limit) >> place % WIDTH & 1)


@inline
def cliques(space: Space, limit: float, tree: Tree, branch: int) -> int:
    """The mask of a branch's children whose points are all in reach of each other."""
    return int(
        (diameters(space, tree.boxes, branch - tree.n_leaves) <= limit) & tree.occupied[branch]
    )


@inline
def leaves_near(space: Space, limit: float, one: Boxes, slot: int, tree: Tree, twig: int) -> int:
    """The mask of a twig's leaves that are in reach of a box or point."""
    gaps = nearest(space, one, slot, tree.boxes, twig - tree.n_leaves)
    return int((gaps <= limit) & tree.occupied[twig])


@inline
def points_near(space: Space, limit: float, one: Boxes, slot: int, tree: Tree, leaf: int) -> int:
    """The mask of a leaf's points that are in reach of a box."""
    gaps = nearest(space, one, slot, Boxes(tree.points, tree.points), leaf)
    return int((gaps <= limit) & tree.occupied[leaf])


@inline
def neighbours(space: Space, limit: float, points: Floats, slot: int, tree: Tree, leaf: int) -> int:
    """The mask of a leaf's points within eps of a point. This test alone decides a pair."""
    distances = between_points(space, points, slot, tree.points, leaf)
    return int((distances <= limit) & tree.occupied[leaf])


@inline
def start_within(
    walk: Walk, limit: float, queries: Tree, leaf: int, tree: Tree, node: int
) -> tuple[Space, int]:
    """Like `start_walk`, for a leaf that searches one node on its way outwards."""
    walk.nodes[0], walk.gaps[0] = node, 0.0
    return facing(walk.space, limit, queries, leaf, tree, node), 1


@inline
def with_limit(walk: Walk, limit: float) -> Walk:
    return Walk(walk.space, limit, walk.nodes, walk.gaps, walk.cancelled)


@inline
def parent_of(tree: Tree, node: int) -> int:
    return int(tree.n_leaves + tree.place[node] // WIDTH)


@inline
def gaps_to(space: Space, tree: Tree, node: int, queries: Tree, leaf: int) -> Lanes:
    """How near each point of a leaf comes to a node's box."""
    return nearest(space, tree.boxes, tree.place[node], Boxes(queries.points, queries.points), leaf)
