"""The k shortest distances found so far for some queries, and optionally the points they lead to.

A list of up to sixteen is kept sorted in lanes. A longer one is unsorted, and thinned when full.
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
    shifted,
    store,
    value_at,
    where_less,
)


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

    @classmethod
    def empty(cls, n_queries: int, k: int) -> "Shortlists":
        return cls(k, ListTable.empty(n_queries, k), np.empty(WIDTH, np.int64), empty_blocks(1, 1))


def blocks_per_list(k: int) -> int:
    return 1 if k <= WIDTH else 2 + 3 * k // (2 * WIDTH)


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
    if lists.k <= WIDTH:
        row = load(table.blocks, query, 0)
        for other in bits(chosen):
            distance, moved = value_at(distances, other), shifted(row, 0.0)
            if slots is not None:
                known, slot = load(slots.blocks, query, 0), float(leaf * WIDTH + other)
                known_moved = where_less(distance, moved, shifted(known, 0.0), slot)
                store(slots.blocks, query, 0, where_less(distance, row, known_moved, known))
            row = min(row, max(moved, distance))
        store(table.blocks, query, 0, row)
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
