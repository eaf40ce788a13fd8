"""Finds the neighbours between the points of two twigs.

A measurement takes long to finish but little time to start, so the work runs in stages whose
steps neither wait for each other nor branch on a result:

    size = queue_points(...)        # the points near the other twig, each with its near leaves
    while size:
        measure_round(...)          # each point against one of its leaves
        size = ...                  # use the results, and `requeue` the points that want more
"""

from typing import NamedTuple

import numpy as np

from periclust.geometry.space import Boxes, Space
from periclust.runtime.arrays import Integers
from periclust.runtime.bits import append_bits, bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline
from periclust.runtime.lanes import WIDTH
from periclust.spatial.screen import Screen, screen_points
from periclust.spatial.tree import Tree
from periclust.spatial.walk import leaves_near, neighbours, points_near

TWIG_SLOTS = WIDTH * WIDTH


class Queue(NamedTuple):
    """One thread's scratch space, with an entry per waiting point."""

    points: Integers  # slots, counted from the twig's first
    partners: Integers  # a mask of the other twig's leaves that the point has yet to meet
    met: Integers  # the leaf that it met in this round
    found: Integers  # a mask of its neighbours in that leaf
    screen: Screen | None

    @classmethod
    def empty(cls, screen: Screen | None) -> "Queue":
        # Unsigned entries spare each use as an index a test of its sign.
        points, met = np.empty((2, TWIG_SLOTS + WIDTH), np.uint32)
        partners, found = np.empty((2, TWIG_SLOTS + WIDTH), np.int64)
        return cls(points, partners, met, found, screen)


@inline
def queue_points(
    queue: Queue, space: Space, limit: float, queries: Tree, twig: int, tree: Tree, other: int
) -> int:
    """Queue the points of a twig that are near another twig, and return their number."""
    first_leaf, size = queries.first_child[twig], 0
    leaves = leaves_near(space, limit, tree.boxes, tree.place[other], queries, twig)
    for lane in bits(leaves):
        near = points_near(space, limit, tree.boxes, tree.place[other], queries, first_leaf + lane)
        size = append_bits(queue.points, size, lane * WIDTH, near)
    if not _screened(queue.screen, queue, size, first_leaf, tree, other):
        points = Boxes(queries.points, queries.points)
        for entry in range(size):
            slot = first_leaf * WIDTH + queue.points[entry]
            queue.partners[entry] = leaves_near(space, limit, points, slot, tree, other)
    n_waiting = 0
    for entry in range(size):
        n_waiting = requeue(queue, entry, n_waiting, True)
    return n_waiting


@inline
def _screened(
    screen: Screen | None, queue: Queue, size: int, first_leaf: int, tree: Tree, other: int
) -> bool:
    """Find the partners with the screen if there is one, and say whether there is."""
    if screen is None:
        return False
    screen_points(screen, first_leaf, queue.points, size, tree, other, queue.partners)
    return True


@inline
def measure_round(
    queue: Queue,
    size: int,
    space: Space,
    limit: float,
    queries: Tree,
    twig: int,
    tree: Tree,
    other: int,
) -> None:
    first_slot, first_partner = queries.first_child[twig] * WIDTH, tree.first_child[other]
    for entry in range(size):
        partners = queue.partners[entry]
        leaf = first_partner + lowest_bit(partners)
        queue.partners[entry], queue.met[entry] = partners & (partners - 1), leaf
        slot = first_slot + queue.points[entry]
        queue.found[entry] = neighbours(space, limit, queries.points, slot, tree, leaf)


@inline
def requeue(queue: Queue, entry: int, n_waiting: int, wants_more: bool) -> int:
    """Keep an entry for the next round if it has partners left; return the new size."""
    partners = queue.partners[entry]
    queue.points[n_waiting], queue.partners[n_waiting] = queue.points[entry], partners
    return int(n_waiting + (wants_more & (partners != 0)))
