"""The k shortest distances found so far for some queries, and optionally the points they lead to.

A short list is kept sorted in lanes. A longer one is unsorted, and thinned when full.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, routine
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    empty_blocks,
    load,
    pick,
    shifted,
    store,
    value_at,
    where_less,
)

MOST_SORTED = 3 * WIDTH


class ListTable(NamedTuple):
    """A row per query."""

    rows: Floats
    blocks: Floats  # the same memory, as lanes

    @classmethod
    def empty(cls, n_queries: int, k: int) -> "ListTable":
        blocks = empty_blocks(n_queries, blocks_per_list(k))
        return cls(blocks.reshape(n_queries, -1), blocks)


class Shortlists(NamedTuple):
    k: int
    distances: ListTable  # reduced
    lengths: Integers  # per lane of the leaf in hand, how much of a long list is in use
    reach: Floats  # one block: per lane of the leaf in hand, a bound on its k-th distance
    waiting: Floats  # one block: distances and slots on their way into a sorted list; lane numbers

    @classmethod
    def empty(cls, n_queries: int, k: int) -> "Shortlists":
        lengths, reach, waiting = np.empty(WIDTH, np.int64), empty_blocks(1, 1), empty_blocks(1, 3)
        waiting[0, 2] = np.arange(WIDTH)
        return cls(k, ListTable.empty(n_queries, k), lengths, reach, waiting)


def blocks_per_list(k: int) -> int:
    return -(-k // WIDTH) if k <= MOST_SORTED else 2 + 3 * k // (2 * WIDTH)


@inline
def admit(
    lists: Shortlists,
    slots: ListTable | None,
    query: int,
    lane: int,
    distances: Lanes,
    leaf: int,
    chosen: int,
) -> None:
    """Add the chosen points of a leaf to a list, whose query is in `lane` of the leaf in hand."""
    table = lists.distances
    if lists.k <= MOST_SORTED:
        # What drops out of a block is what the next one has to take in.
        waiting, last_block = lists.waiting, table.blocks.shape[1] - 1
        store(waiting, 0, 0, distances)
        store(waiting, 0, 1, load(waiting, 0, 2) + float(leaf * WIDTH))
        for block in range(last_block + 1):
            row = known = load(table.blocks, query, block)
            if slots is not None:
                known = load(slots.blocks, query, block)
            is_last = block == last_block
            for other in bits(
                chosen if is_last else chosen & (distances < value_at(row, WIDTH - 1))
            ):
                distance, slot = pick(waiting, other, 0), pick(waiting, other, 1)
                if not is_last:
                    waiting[0, 0, np.uint64(other)] = value_at(max(row, distance), WIDTH - 1)
                    dropped = where_less(distance, row, known, slot)
                    waiting[0, 1, np.uint64(other)] = value_at(dropped, WIDTH - 1)
                moved = shifted(row, 0.0)
                if slots is not None:
                    taken = where_less(distance, moved, shifted(known, 0.0), slot)
                    known = where_less(distance, row, taken, known)
                row = min(row, max(moved, distance))
            store(table.blocks, query, block, row)
            if slots is not None:
                store(slots.blocks, query, block, known)
        lists.reach[0, 0, lane] = table.rows[query, lists.k - 1]
        return
    length = lists.lengths[lane]
    for other in bits(chosen):
        table.rows[query, length] = value_at(distances, other)
        if slots is not None:
            slots.rows[query, length] = leaf * WIDTH + other
        length += 1
    is_first_time = length >= lists.k and lists.reach[0, 0, lane] == math.inf
    if is_first_time or length > table.rows.shape[1] - WIDTH:
        select(table.rows, slots, query, length, lists.k)
        length, lists.reach[0, 0, lane] = lists.k, table.rows[query, lists.k - 1]
    lists.lengths[lane] = length


@routine
def select(table: Floats, slots: ListTable | None, row: int, length: int, k: int) -> None:
    """Quickselect: move the k least of a row's values to its front, the greatest of them last."""
    start, stop = 0, length
    while stop - start > 1:
        first, middle = table[row, start], table[row, (start + stop) // 2]
        pivot = max(min(first, middle), min(max(first, middle), table[row, stop - 1]))
        split = _partition(table, slots, row, start, stop, pivot)
        if split == start:  # the pivot is the least, so set aside its equals
            split = _partition(table, slots, row, start, stop, np.nextafter(pivot, math.inf))
            if k <= split:
                return
        start, stop = (start, split) if k <= split else (split, stop)


@inline
def _partition(
    table: Floats, slots: ListTable | None, row: int, start: int, stop: int, pivot: float
) -> int:
    """Move the values below the pivot to the front, without a branch. Return where they stop."""
    split = start
    for index in range(start, stop):
        value = _swap(table, row, index, split)
        if slots is not None:
            _swap(slots.rows, row, index, split)
        split += value < pivot
    return split


@inline
def _swap(table: Floats, row: int, one: int, other: int) -> float:
    value = table[row, np.uint64(one)]
    table[row, np.uint64(one)] = table[row, np.uint64(other)]
    table[row, np.uint64(other)] = value
    return float(value)
