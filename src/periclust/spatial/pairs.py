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
from periclust.spatial.tree import Tree
from periclust.spatial.walk import leaves_near, neighbours, points_near

TWIG_SLOTS = WIDTH * WIDTH


class Queue(NamedTuple):
    """One thread's scratch space, with an entry per waiting point."""

    points: Integers  # slots, counted from the twig's first
    partners: Integers  # a mask of the other twig's leaves that the point has yet to meet
    met: Integers  # the leaf that it met in this round
    found: Integers  # a mask of its neighbours in that leaf
    wanted: Integers  # per leaf of the twig, the partners that its points may be given

    @classmethod
    def empty(cls) -> "Queue":
        return cls(*np.full((5, TWIG_SLOTS + WIDTH), -1, np.int32))


@inline
def queue_points(
    queue: Queue, space: Space, limit: float, queries: Tree, twig: int, leaves: int, tree: Tree, other: int
) -> int:
    """Queue the points of some leaves of a twig that are near another twig; return their number."""
    first_leaf, size = queries.first_child[twig], 0
    for lane in bits(leaves):
        near = points_near(space, limit, tree.boxes, tree.place[other], queries, first_leaf + lane)
        size = append_bits(queue.points, size, lane * WIDTH, near)
    points = Boxes(queries.points, queries.points)
    for entry in range(size):
        slot = first_leaf * WIDTH + queue.points[entry]
        queue.partners[entry] = leaves_near(space, limit, points, slot, tree, other)
    n_waiting = 0
    for entry in range(size):
        n_waiting = requeue(queue, entry, n_waiting, queue.wanted[queue.points[entry] // WIDTH])
    return n_waiting


@inline
def measure_round(
    queue: Queue, size: int, space: Space, limit: float, queries: Tree, twig: int, tree: Tree, other: int
) -> None:
    first_slot, first_partner = queries.first_child[twig] * WIDTH, tree.first_child[other]
    for entry in range(size):
        point, partners = queue.points[entry], queue.partners[entry]
        # Within one twig the best guess is the point's own leaf, and then those after it.
        lane = point // WIDTH
        partner = (lane + lowest_bit((partners | partners << WIDTH) >> lane)) % WIDTH
        queue.partners[entry], queue.met[entry] = partners ^ 1 << partner, first_partner + partner
        queue.found[entry] = neighbours(
            space, limit, queries.points, first_slot + point, tree, first_partner + partner
        )


@inline
def requeue(queue: Queue, entry: int, n_waiting: int, wanted: int) -> int:
    """Keep an entry for the next round if any of its partners is wanted; return the new size."""
    partners = queue.partners[entry] & wanted
    queue.points[n_waiting], queue.partners[n_waiting] = queue.points[entry], partners
    return int(n_waiting + (partners != 0))
