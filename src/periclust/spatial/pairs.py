"""Lists the pairs of points in reach of each other.

The search records *hits*, each a point with its neighbours in one leaf, and counts the pairs. Then
the result is allocated once, and the hits are spelled out into it.
"""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Integers
from periclust.runtime.bits import append_bits, bits
from periclust.runtime.intrinsics import count_bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH
from periclust.spatial.queue import TWIG_SLOTS, Queue, measure_round, queue_points, requeue
from periclust.spatial.screen import Screen
from periclust.spatial.tally import Tally, require_room
from periclust.spatial.tree import Tree
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    facing,
    is_all_near,
    is_twig,
    is_worth_opening,
    start_walk,
    starts_after,
)

_HITS_PER_LEAF = 100  # room for these is kept; a run of twigs with more is searched a second time
_HEADER = 3  # before the hits between two twigs: the twigs, and the number of hits
_MOST_PER_VISIT = _HEADER + TWIG_SLOTS * WIDTH + 1


class _Run(NamedTuple):
    """What some consecutive twigs have found."""

    start: int
    stop: int
    n_pairs: int
    n_entries: int
    hits: Integers | None  # unless there was no room for them


def find_pairs(
    search: Search, queries: Tree, tree: Tree, mirrored: bool = False
) -> tuple[Integers, Integers]:
    """The rows of each pair, in an order that depends on the points alone.

    Within one tree a pair comes once, the lower row first; if `mirrored`, all come again reversed.
    """
    screen, is_own = Screen.between(search, queries, tree), queries is tree
    tally = Tally()

    def record(walk: Walk, start: int, stop: int, room: int) -> _Run:
        hits = np.empty(room + _MOST_PER_VISIT, np.uint32)
        n_pairs, size = _record(walk, Queue.empty(screen), queries, tree, is_own, hits, start, stop)
        return _Run(start, stop, n_pairs, size, hits[:size] if size <= room else None)

    def count(walk: Walk, start: int, stop: int) -> _Run:
        first_leaf, leaf_stop = queries.leaves_of(start, stop)
        run = record(walk, start, stop, _HITS_PER_LEAF * (leaf_stop - first_leaf))
        tally.add(run.n_pairs << mirrored)
        return run

    runs = search.over_twigs("Finding neighbours", queries, tree, count)
    edges = np.cumsum([0, *(run.n_pairs for run in runs)]).tolist()
    require_room(edges[-1] << mirrored)
    i, j = np.empty((2, 1 + mirrored, edges[-1]), np.int64)  # one piece gets huge pages sooner

    def spell_out(number: int, _: int) -> None:
        run, part = runs[number], slice(edges[number], edges[number + 1])
        hits = run.hits
        if hits is None:
            hits = record(search.walk_in(tree), run.start, run.stop, run.n_entries).hits
        assert hits is not None
        scratch = np.empty(TWIG_SLOTS**2 + WIDTH, np.uint16)
        _spell_out(hits, queries, tree, is_own, scratch, i[0, part], j[0, part])
        if mirrored:
            i[1, part], j[1, part] = j[0, part], i[0, part]

    search.workers.map("Listing pairs", spell_out, len(runs), 1)
    return i.reshape(-1), j.reshape(-1)


@kernel
def _record(
    walk: Walk,
    queue: Queue,
    queries: Tree,
    tree: Tree,
    is_own: bool,
    hits: Integers,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Count the pairs, and the entries that their hits need. Write those that there is room for."""
    n_pairs, size, room = 0, 0, len(hits) - _MOST_PER_VISIT
    for twig in range(start, stop):
        space, n_nodes = start_walk(walk, queries, twig, tree)
        while n_nodes:
            n_nodes -= 1
            other = walk.nodes[n_nodes]
            if is_own and starts_after(tree, other, twig):
                continue
            if not is_twig(tree, other):
                if is_worth_opening(space, walk.limit, queries, twig, tree, other):
                    n_nodes = descend(walk, n_nodes, space, queries, twig, tree, other)
                continue
            near, is_same = facing(space, walk.limit, queries, twig, tree, other), other == twig
            is_same &= is_own
            if (
                size > room
                and not is_same
                and is_all_near(near, walk.limit, queries, twig, tree, other)
            ):
                n_points = _count_points(queries, twig)
                n_pairs += n_points * _count_points(tree, other)
                size += _HEADER + n_points * count_bits(tree.occupied[other])
                continue

            first = min(size, room) + _HEADER
            end, first_leaf = first, np.int64(tree.first_child[other])
            n_queued = queue_points(queue, near, walk.limit, queries, twig, tree, other)
            if is_same:  # each point meets only those before it
                for entry in range(n_queued):
                    queue.partners[entry] &= (2 << queue.points[entry] // WIDTH) - 1
            while n_queued:
                measure_round(queue, n_queued, near, walk.limit, queries, twig, tree, other)
                n_waiting = 0
                for entry in range(n_queued):
                    point, lane = np.int64(queue.points[entry]), queue.met[entry] - first_leaf
                    before = min(point - lane * WIDTH, WIDTH) if is_same else WIDTH
                    found = queue.found[entry] & (1 << before) - 1
                    hits[np.uint64(end)] = (point * WIDTH + lane) << WIDTH | found
                    end, n_pairs = end + (found != 0), n_pairs + count_bits(found)
                    n_waiting = requeue(queue, entry, n_waiting, True)
                n_queued = n_waiting
            if end > first:
                hits[first - 3], hits[first - 2], hits[first - 1] = twig, other, end - first
                size += _HEADER + end - first
    return n_pairs, size


@inline
def _count_points(tree: Tree, twig: int) -> int:
    count = 0
    for lane in bits(tree.occupied[twig]):
        count += count_bits(tree.occupied[tree.first_child[twig] + lane])
    return count


@kernel
def _spell_out(
    hits: Integers,
    queries: Tree,
    tree: Tree,
    is_own: bool,
    scratch: Integers,
    i: Integers,
    j: Integers,
) -> None:
    """`scratch` takes the pairs of two twigs, each as two slots within their twigs."""
    position = n_done = 0
    while position < len(hits):
        rows = queries.rows[queries.first_child[hits[position]] * WIDTH :]
        other_rows = tree.rows[tree.first_child[hits[position + 1]] * WIDTH :]
        first, n_pairs = position + _HEADER, 0
        position = first + hits[position + 2]
        for index in range(first, position):
            hit = np.int64(hits[np.uint64(index)])
            n_pairs = append_bits(scratch, n_pairs, (hit >> WIDTH) * WIDTH, hit & (1 << WIDTH) - 1)
        starts, ends = i[n_done:], j[n_done:]
        for pair in range(n_pairs):
            slots = np.uint64(scratch[pair])
            row = rows[slots // np.uint64(TWIG_SLOTS)]
            other = other_rows[slots % np.uint64(TWIG_SLOTS)]
            starts[pair] = min(row, other) if is_own else row
            ends[pair] = max(row, other) if is_own else other
        n_done += n_pairs
