"""Finds the nearest centres of the rows whose guarantee has expired.

The rows are grouped by their centres, so that a group need only be rough_squares against the centres
around its own. Stragglers, which would widen that circle for all, are a group by themselves and
meet every centre. A row that the quantizer shows to keep its centre and its image is done with; the
others are measured exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.ledger import (
    LEEWAY_FACTOR,
    STANDINGS,
    STRAGGLES,
    Centers,
    Finding,
    Points,
    enter,
    expiry,
    measure,
)
from periclust.algorithms.kmeans.totals import Totals
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import append_bits
from periclust.runtime.int_lanes import (
    MAX_INT,
    as_lanes,
    fill_ints,
    gather_ints,
    greater,
    ints_at_most,
    largest_int,
    least_slack,
    lesser,
    load_ints,
    rough_roots,
    scaled_gaps,
    smallest_int,
    store_ints,
    tagged,
)
from periclust.runtime.intrinsics import lowest_bit, prefetch_row
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.lanes import WIDTH, empty_blocks, load, look_up, pick, smallest, store, where
from periclust.spatial.quantizing import Quantizer, lower_bound, rough_squares, upper_bound

_RUN = 16  # blocks of rows that share a list of candidates
_AHEAD = 8  # rows that are on their way from memory
_BELOW_ROUNDING = 1 - 1e-12
_ALL_LANES = (1 << WIDTH) - 1


class Pass(NamedTuple):
    """What the threads of a pass share. A *key* is a square of the quantizer, ending in a centre."""

    space: Space
    quantizer: Quantizer
    points: Points
    centers: Centers
    tag_mask: int
    afresh: bool  # labels are mere guesses, and the totals are empty
    cancelled: Flags


class Batch(NamedTuple):
    """One thread's scratch space. What is in blocks belongs to the run of rows in hand."""

    expired: Integers  # rows
    groups: Integers  # of those
    rows: Integers  # the same, group after group
    ends: Integers  # of each group in them
    candidates: Integers
    pairs: Integers  # blocks
    keys: Integers  # blocks: each row's three least
    expiries: Floats  # a block
    unsettled: Integers  # slots
    point: Floats  # a block with one row in it
    step: Floats

    @classmethod
    def empty(cls, n_rows: int, centers: Centers) -> "Batch":
        n_centers, n_axes = centers.current.shape
        size = min(max(128 * n_centers, 4096), -(-n_rows // WIDTH) * WIDTH)
        return cls(
            *np.empty((3, size + WIDTH), np.uint32),  # type: ignore[call-arg]
            *np.empty((2, n_centers + 2 * WIDTH), np.uint32),
            empty_blocks(_RUN, centers.pairs.shape[1], np.int32),
            empty_blocks(_RUN, 3, np.int32),
            empty_blocks(1, 1, np.float32),
            np.empty((_RUN + 1) * WIDTH, np.uint32),
            empty_blocks(1, n_axes),
            np.empty(n_axes + WIDTH)[:n_axes],
        )


@kernel
def renew(this: Pass, batch: Batch, changes: Totals, start: int, stop: int) -> None:
    """Bring some blocks of rows up to date, and write what that changes in the totals."""
    n_blocks = len(batch.rows) // WIDTH - 1
    for first in range(start, stop, n_blocks):
        _group_expired(this.points, this.centers, batch, first, min(first + n_blocks, stop))
        position = 0
        for group in range(len(this.centers.current) + 1):
            while position < batch.ends[group]:
                if this.cancelled[0]:
                    return
                count = min(batch.ends[group] - position, _RUN * WIDTH)
                _renew_run(this, batch, changes, group, batch.rows[position : position + count])
                position += count


@inline
def _group_expired(points: Points, centers: Centers, batch: Batch, start: int, stop: int) -> None:
    """A counting sort by centre, with the stragglers last."""
    count, n_centers = 0, len(centers.current)
    for block in range(start, stop):
        readings = look_up(centers.clocks, points.standings, block)
        is_expired = load(points.expiry_blocks, block, 0) <= readings
        count = append_bits(batch.expired, count, block * WIDTH, is_expired)
    for position in range(count):
        row = batch.expired[position]
        prefetch_row(points.pairs, row)
        standing = points.standings[row]
        batch.groups[position] = n_centers if standing & STRAGGLES else standing // STANDINGS
    for group in range(n_centers + 2):
        batch.ends[group] = 0
    for position in range(count):
        batch.ends[np.uint64(batch.groups[position] + 1)] += 1
    for group in range(n_centers):
        batch.ends[group + 1] += batch.ends[group]
    for position in range(count):
        group = batch.groups[position]
        batch.rows[batch.ends[group]] = batch.expired[position]
        batch.ends[group] += 1


@inline
def _renew_run(this: Pass, batch: Batch, changes: Totals, group: int, rows: Integers) -> None:
    points, n_blocks = this.points, -(-len(rows) // WIDTH)
    for block in range(n_blocks):
        gather_ints(points.pairs, rows[block * WIDTH :], batch.pairs, block)
    n_candidates, beyond = _list_candidates(this, batch, group, n_blocks)

    n_unsettled = 0
    for block in range(n_blocks):
        _screen_candidates(this, batch, block, n_candidates)
        own = rows[block * WIDTH : (block + 1) * WIDTH]
        lanes = (1 << len(own)) - 1
        if group < len(this.centers.current) and not this.afresh:
            lanes &= ~_settle(this, batch, group, block, own, beyond)
        n_unsettled = append_bits(batch.unsettled, n_unsettled, block * WIDTH, lanes)
    for position in range(n_unsettled + _AHEAD):
        if position < n_unsettled:
            prefetch_row(points.coordinates, rows[batch.unsettled[position]])
        if position >= _AHEAD:
            slot = batch.unsettled[position - _AHEAD]
            _decide(this, batch, changes, rows[slot], slot, beyond)


@inline
def _list_candidates(this: Pass, batch: Batch, group: int, n_blocks: int) -> tuple[int, float]:
    """Count the centres that may be nearest to a run's rows. Bound the distance to the others."""
    quantizer, centers = this.quantizer, this.centers
    own, last_gap, beyond = min(group, len(centers.current) - 1), MAX_INT, math.inf
    if own == group and len(centers.blocks) > 1:
        widest = fill_ints(0)
        for block in range(n_blocks):
            widest = greater(
                widest, rough_squares(quantizer, centers.pairs, own, batch.pairs, block)
            )
        radius = upper_bound(quantizer, math.sqrt(largest_int(widest)))
        beyond = 1.125 * radius  # the radius would do, but would leave the outermost row no lead
        last_gap = int(min((radius + beyond + quantizer.error) ** 2, MAX_INT))
    count = 0
    for block in range(len(centers.blocks)):
        gaps = rough_squares(quantizer, centers.pairs, own, centers.pair_blocks, block)
        is_near = ints_at_most(gaps, last_gap)
        if is_near:
            count = append_bits(batch.candidates, count, block * WIDTH, is_near)
    while batch.candidates[count - 1] >= len(centers.current):
        count -= 1
    return count, math.inf if count == len(centers.current) else beyond


@inline
def _screen_candidates(this: Pass, batch: Batch, block: int, n_candidates: int) -> None:
    first = second = third = fill_ints(MAX_INT)
    for position in range(n_candidates):
        center = batch.candidates[position]
        squares = rough_squares(this.quantizer, this.centers.pairs, center, batch.pairs, block)
        keys = tagged(squares, this.tag_mask, center)
        first, keys = lesser(first, keys), greater(first, keys)
        second, third = lesser(second, keys), lesser(third, greater(second, keys))
    store_ints(batch.keys, block, 0, first)
    store_ints(batch.keys, block, 1, second)
    store_ints(batch.keys, block, 2, third)


@inline
def _settle(
    this: Pass, batch: Batch, center: int, block: int, rows: Integers, beyond: float
) -> int:
    """Renew the guarantees of a block as if nothing had changed; return where that is true."""
    quantizer, centers, mask = this.quantizer, this.centers, this.tag_mask
    first, second = load_ints(batch.keys, block, 0), load_ints(batch.keys, block, 1)
    distances = upper_bound(quantizer, rough_roots(tagged(first, mask, mask)))
    lead = min(lower_bound(quantizer, rough_roots(tagged(second, mask, 0))), beyond) - distances
    if this.space.wraps:
        slack = fill_ints(MAX_INT)
        for pair in range(len(quantizer.factors)):
            own = load_ints(batch.pairs, block, pair)
            gaps = scaled_gaps(centers.pairs[center, pair], own, quantizer.factors[pair])
            slack = lesser(slack, least_slack(centers.seams[center, pair], gaps))
        lead = min(lead, as_lanes(slack) * LEEWAY_FACTOR)
    store(batch.expiries, 0, 0, expiry(centers, center * STANDINGS, lead))
    for lane in range(len(rows)):
        this.points.expiries[rows[lane]] = batch.expiries[0, 0, lane]
    is_clear = (lead > 0.0) & (distances <= centers.reaches[center])
    with_own = tagged(first, mask, center)
    return int(is_clear & ints_at_most(first, with_own) & ints_at_most(with_own, first))


@inline
def _decide(this: Pass, batch: Batch, changes: Totals, row: int, slot: int, beyond: float) -> None:
    """Measure the quantizer's choice for a row; if need be its runner-up, and then every centre."""
    space, quantizer, points, centers, mask = this[:5]
    label, runner_up = pick(batch.keys, slot, 0) & mask, pick(batch.keys, slot, 1)
    per_unit, others = (
        1 / quantizer.unit,
        min(lower_bound(quantizer, math.sqrt(runner_up & ~mask)), beyond),
    )
    square = measure(space, points, row, centers.current, label, batch.step)
    if others <= math.sqrt(square) * per_unit:
        rival = min(runner_up & mask, len(centers.current) - 1)
        to_rival = measure(space, points, row, centers.current, rival, batch.step)
        label = rival if to_rival < square else label
        nearer, farther = math.sqrt(min(square, to_rival)), math.sqrt(max(square, to_rival))
        third = lower_bound(quantizer, math.sqrt(pick(batch.keys, slot, 2) & ~mask))
        others = min(farther * per_unit * _BELOW_ROUNDING, third, beyond)
        if others <= nearer * per_unit:
            label, others = _among_all(this, batch.point, row, nearer * per_unit)
        square = measure(space, points, row, centers.current, label, batch.step)
    finding = Finding(label, batch.step, square, math.sqrt(square) * per_unit, others)
    enter(space, quantizer.unit, points, centers, changes, this.afresh, row, finding)


@routine
def _among_all(this: Pass, point: Floats, row: int, reach: float) -> tuple[int, float]:
    """The nearest centre of a row that has one within `reach`, and a bound on the others."""
    space, quantizer, points, centers = this[:4]
    for axis in range(len(space.periods)):
        point[0, axis, 0] = points.coordinates[row, axis]
    best, first, second, bound = 0, math.inf, math.inf, math.inf
    for block in range(len(centers.blocks)):
        square = smallest_int(
            rough_squares(quantizer, points.pairs, row, centers.pair_blocks, block)
        )
        gap = lower_bound(quantizer, math.sqrt(square))
        if gap > 1.1 * reach:
            bound = min(bound, gap)
            continue
        in_use = _ALL_LANES >> max((block + 1) * WIDTH - len(centers.current), 0)
        squares = where(in_use, between_points(space, point, 0, centers.blocks, block), math.inf)
        least = smallest(squares)
        lane = lowest_bit(squares <= least)
        second = min(second, max(first, least), smallest(where(1 << lane, math.inf, squares)))
        if least < first:
            best, first = block * WIDTH + lane, least
    return best, min(bound, math.sqrt(second) / quantizer.unit) * _BELOW_ROUNDING
