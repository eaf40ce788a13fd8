"""Finds the nearest centres of a batch of rows: by the screen where it is clear, else exactly."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.center_index import CenterIndex, last_gap_in_reach, past_gap
from periclust.algorithms.kmeans.ledger import Centers, Points, expired, measure
from periclust.algorithms.kmeans.screen import at_least, at_most, screened
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.keys import (
    LAST_KEY,
    as_lanes,
    fill_keys,
    greater,
    lesser,
    load_keys,
    replaced,
    smallest_key,
    store_keys,
    tagged,
)
from periclust.runtime.lanes import WIDTH, load, smallest, store, where

_BATCH = 512
_LANES = np.uint64(WIDTH)


class Batch(NamedTuple):
    """One thread's scratch space. A *key* is a square of the screen, ending in a centre's slot."""

    rows: Integers
    keys: Integers  # blocks: per row, the least key and the second least
    bounds: Floats  # blocks: below the centres not screened, below all but the best, above the best
    reaches: Floats  # per row, the distance to some centre
    wound: Integers  # a block of rows, as the screen sees them
    point: Floats  # a block with one row in it
    step: Floats
    cancelled: Flags

    @classmethod
    def empty(cls, index: CenterIndex, cancelled: Flags) -> "Batch":
        n_axes = index.blocks.shape[1]
        return cls(
            np.zeros(_BATCH + WIDTH, np.uint32),
            np.zeros((_BATCH // WIDTH, 2, WIDTH), np.int32),
            np.full((_BATCH // WIDTH, 3, WIDTH), np.inf),
            np.empty(_BATCH),
            np.empty((1, len(index.screen.factors), WIDTH), np.int32),
            np.empty((1, n_axes, WIDTH)),
            np.empty(n_axes + WIDTH)[:n_axes],
            cancelled,
        )


@kernel
def renew_labels(
    space: Space,
    points: Points,
    centers: Centers,
    index: CenterIndex,
    batch: Batch,
    start: int,
    stop: int,
) -> None:
    """Search for the rows whose label has expired. Each stage is a loop that seldom branches."""
    for first in range(start, stop, _BATCH):
        if batch.cancelled[0]:
            return
        last = min(first + _BATCH, stop)
        count = expired(points.label_expiry, centers.label_clock, points, first, last, batch.rows)
        if index.has_gaps:
            _screen_near_centers(space, points, centers, index, batch, count)
        else:
            _screen_all_centers(points, index, batch, count)
        for position in range(_accept_clear(points, centers, index, batch, count)):
            _decide(space, points, centers, index, batch, position)


@inline
def _screen_all_centers(points: Points, index: CenterIndex, batch: Batch, count: int) -> None:
    """Sixteen rows at a time against one centre after the other."""
    for block in range(-(-count // WIDTH)):
        rows = batch.rows[block * WIDTH :]
        for pair in range(batch.wound.shape[1]):
            for lane in range(WIDTH):
                batch.wound[0, pair, lane] = points.pairs[rows[lane], pair]
        first = second = fill_keys(LAST_KEY)
        for center in range(len(index.pairs)):
            squares = screened(index.screen, index.pairs, center, batch.wound, 0)
            keys = tagged(squares, index.tag_mask, center)
            first, second = lesser(first, keys), lesser(second, greater(first, keys))
        store_keys(batch.keys, block, 0, first)
        store_keys(batch.keys, block, 1, second)


@inline
def _screen_near_centers(
    space: Space, points: Points, centers: Centers, index: CenterIndex, batch: Batch, count: int
) -> None:
    """One row at a time against the blocks of centres around its own."""
    for position in range(count):
        row = batch.rows[position]
        square, _ = measure(space, points, row, centers.current, points.labels[row], batch.step)
        batch.reaches[position] = math.sqrt(square) + centers.rounding
    for position in range(count):
        row = batch.rows[position]
        label, reach = points.labels[row], batch.reaches[position]
        last_gap, beyond = last_gap_in_reach(index, reach), math.inf
        first = second = fill_keys(LAST_KEY)
        for entry in range(len(index.blocks)):
            gap = index.gaps[label, entry]
            if gap > last_gap:
                beyond = past_gap(index, gap, reach)
                break
            squares = screened(index.screen, points.pairs, row, index.wound, gap & index.tag_mask)
            keys = tagged(squares, index.tag_mask, load_keys(index.tags, gap & index.tag_mask, 0))
            first, second = lesser(first, keys), lesser(second, greater(first, keys))
        block, lane = position // WIDTH, position % WIDTH
        batch.bounds[block, 0, lane] = beyond
        batch.keys[block, 0, lane] = best = smallest_key(first)
        batch.keys[block, 1, lane] = smallest_key(replaced(first, best, second))


@inline
def _accept_clear(
    points: Points, centers: Centers, index: CenterIndex, batch: Batch, count: int
) -> int:
    """Label the rows on which the screen leaves no doubt. Keep the others, and count them."""
    for block in range(-(-count // WIDTH)):
        first, second = load_keys(batch.keys, block, 0), load_keys(batch.keys, block, 1)
        lower = at_least(index.screen, as_lanes(tagged(second, index.tag_mask, 0)))
        upper = at_most(index.screen, as_lanes(tagged(first, index.tag_mask, index.tag_mask)))
        store(batch.bounds, block, 1, min(lower, load(batch.bounds, block, 0)))
        store(batch.bounds, block, 2, upper)
    n_left = 0
    for position in range(count):
        place = np.uint64(position)  # an unsigned index needs no test of its sign
        row, part, lane = batch.rows[place], place // _LANES, place % _LANES
        label = index.numbers[np.uint32(batch.keys[part, 0, lane] & index.tag_mask)]
        bound = batch.bounds[part, 1, lane]
        lead = bound - batch.bounds[part, 2, lane]
        _relabel(points, centers, row, label, lead)
        if not ((lead > 0) & points.is_plain[row] & index.is_plain[label]):
            batch.rows[n_left], batch.reaches[n_left] = row, bound
            n_left += 1
    return n_left


@inline
def _decide(
    space: Space, points: Points, centers: Centers, index: CenterIndex, batch: Batch, position: int
) -> None:
    """Measure the screen's choice for a row exactly, and if that is not enough, its rivals too."""
    row, bound = batch.rows[position], batch.reaches[position]
    best = points.labels[row]
    first, _ = measure(space, points, row, centers.current, best, batch.step)
    reach = math.sqrt(first) + centers.rounding
    if bound <= reach:
        for axis in range(len(batch.step)):
            batch.point[0, axis, 0] = points.coordinates[row, axis]
        around, last_gap = best if index.has_gaps else 0, last_gap_in_reach(index, reach)
        bound = first = second = math.inf
        for entry in range(len(index.blocks)):
            gap = index.gaps[around, entry]
            if gap > last_gap:
                bound = min(bound, past_gap(index, gap, reach))
                break
            block = gap & index.tag_mask
            square = smallest_key(screened(index.screen, points.pairs, row, index.wound, block))
            if at_least(index.screen, square) > 1.1 * reach:
                bound = min(bound, at_least(index.screen, square))
                continue
            squares = between_points(space, batch.point, 0, index.blocks, block)
            squares = squares + load(index.spare, block, 0)
            least = smallest(squares)
            is_least = squares <= least
            others = where(is_least & -is_least, math.inf, squares)
            second = min(second, max(first, least), smallest(others))
            if least <= first:
                best, first = best if least == first else LAST_KEY, least
                for lane in bits(is_least):
                    best = min(best, index.numbers[block * WIDTH + lane])
        bound = min(bound, math.sqrt(second))
    _relabel(points, centers, row, best, bound * (1 - 1e-12) - math.sqrt(first))


@inline
def _relabel(points: Points, centers: Centers, row: int, label: int, lead: float) -> None:
    """`lead` is a lower bound on how much farther the second nearest centre is."""
    if label != points.labels[row]:
        points.labels[row], points.image_expiry[row] = label, -1.0
    points.label_expiry[np.uint64(row)] = centers.label_clock[np.uint64(label)] + lead
