"""Finds equal rows by a hash, which is many times faster than sorting whole rows."""

import numpy as np

from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.intrinsics import prefetch_row
from periclust.runtime.jit import inline, kernel

_AHEAD = 16  # rows whose places in the table are on their way from memory


def distinct_rows(values: Floats, weights: Floats | None) -> tuple[Integers, Integers, Floats]:
    """The first of each set of equal rows, each row's set, and each set's weight.

    A row without weight is in no set, and gets -1.
    """
    n_rows = len(values)
    weights = read_only(np.ones(n_rows) if weights is None else weights)
    table = np.full(1 << (2 * n_rows + 1).bit_length(), -1, np.int32)
    set_of, first_rows = np.full(n_rows, -1, np.intp), np.empty(n_rows, np.intp)
    first_rows = first_rows[
        : _number_sets(_patterns(values), weights, table, table.reshape(-1, 2), set_of, first_rows)
    ]
    return first_rows, set_of, np.bincount(set_of + 1, weights)[1:].astype(np.float64)


def shuffled_distinct_rows(values: Floats, weights: Floats | None) -> tuple[Integers, Floats]:
    """First rows and weights, in an order as good as random, yet the same for any order of rows.

    That is the order of the hashes, whose sort brings equal rows together without a table.
    """
    hashes = np.empty(len(values), np.uint64)
    _hash_rows(_patterns(values), hashes)
    rows = hashes.argsort()
    rows = rows if weights is None else rows[weights.take(rows) != 0]
    ordered = values.take(rows, axis=0)
    starts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
    shares = np.ones(len(rows)) if weights is None else weights.take(rows)
    if len(starts) == len(rows):
        return rows, shares
    return np.minimum.reduceat(rows, starts), np.add.reduceat(shares, starts)


def _patterns(values: Floats) -> Integers:
    return np.add(values, 0.0, order="C").view(np.uint64)  # the sum turns -0.0 into 0.0


@inline
def _hash(patterns: Integers, row: int) -> np.uint64:
    mixed = np.uint64(0)
    for axis in range(patterns.shape[1]):
        mixed ^= patterns[row, axis]
        for _ in range(2):
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed


@kernel
def _hash_rows(patterns: Integers, hashes: Integers) -> None:
    for row in range(len(patterns)):
        hashes[row] = _hash(patterns, row)


@kernel
def _number_sets(
    patterns: Integers,
    weights: Floats,
    table: Integers,
    lines: Integers,
    set_of: Integers,
    first_rows: Integers,
) -> int:
    """`table` is a hash table of first rows, in which a row takes the next free place.

    `lines` are the same memory as a matrix.
    """
    n_sets, last_place = 0, len(table) - 1
    for row in range(len(patterns)):
        ahead = _hash(patterns, min(row + _AHEAD, len(patterns) - 1))
        prefetch_row(lines, (np.int64(ahead >> np.uint64(31)) & last_place) // lines.shape[1])
        if weights[row] == 0:
            continue
        place = np.int64(_hash(patterns, row) >> np.uint64(31)) & last_place
        while set_of[row] < 0:
            if table[place] < 0:
                table[place] = first_rows[n_sets] = row
                set_of[row] = n_sets
                n_sets += 1
            other, n_equal = table[place], 0
            for axis in range(patterns.shape[1]):
                n_equal += patterns[row, axis] == patterns[other, axis]
            if n_equal == patterns.shape[1]:
                set_of[row] = set_of[other]
            place = (place + 1) & last_place
    return n_sets
