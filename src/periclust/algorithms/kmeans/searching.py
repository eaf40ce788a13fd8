"""Finds the nearest centres of the rows whose bounds are stale, and gives them new ones.

The rows are grouped by their centres, so that a group need only meet the centres around its own.
Far rows, which would widen that circle for all, are a group by themselves and meet every centre.
A row whose rough bounds show that it keeps its centre and its image is done with; the others
are measured exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.bounds import (
    IS_FAR,
    N_STATES,
    SEAM_FACTOR,
    BoundedPoints,
    MovingCenters,
    Nearest,
    drift_limit,
    record,
)
from periclust.algorithms.kmeans.ranking import bounds_of, rank
from periclust.algorithms.kmeans.totals import Totals, squared_step
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import append_bits
from periclust.runtime.int_lanes import (
    MAX_INT,
    as_lanes,
    fill_ints,
    gather_ints,
    largest_int,
    least_slack,
    scaled_gaps,
    smallest_int,
    tagged,
)
from periclust.runtime.intrinsics import lowest_bit, prefetch_row
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.lanes import (
    WIDTH,
    empty_blocks,
    lanes_before,
    load,
    look_up,
    pick,
    smallest,
    store,
    where,
)
from periclust.spatial.quantizing import Quantizer, lower_bound, rough_squares, upper_bound

_RUN = 16  # blocks of rows that share a list of candidates
_AHEAD = 8  # rows that are on their way from memory
_BELOW_ROUNDING = 1 - 1e-12


class Iteration(NamedTuple):
    """What the threads of a pass share."""

    space: Space
    quantizer: Quantizer
    points: BoundedPoints
    centers: MovingCenters
    tag_mask: int  # the low bits of a rough square, which give way to its centre's number
    afresh: bool  # labels are mere guesses, and the totals are empty
    cancelled: Flags


class Scratch(NamedTuple):
    """One thread's scratch space. What is in blocks belongs to the run of rows in hand."""

    stale: Integers  # rows
    groups: Integers  # of those
    rows: Integers  # the same, group after group
    ends: Integers  # of each group in them
    candidates: Integers
    pairs: Integers  # blocks
    least: Integers  # blocks: each row's three least tagged squares
    drift_limits: Floats  # a block
    doubtful: Integers  # slots
    point: Floats  # a block with one row in it
    step: Floats

    @classmethod
    def empty(cls, n_rows: int, centers: MovingCenters) -> "Scratch":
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
def update_bounds(
    this: Iteration, scratch: Scratch, changes: Totals, start: int, stop: int
) -> None:
    """Bring some blocks of rows up to date, and write what that changes in the totals."""
    n_blocks = len(scratch.rows) // WIDTH - 1
    for first in range(start, stop, n_blocks):
        _group_stale(this.points, this.centers, scratch, first, min(first + n_blocks, stop))
        position = 0
        for group in range(len(this.centers.current) + 1):
            while position < scratch.ends[group]:
                if this.cancelled[0]:
                    return
                count = min(scratch.ends[group] - position, _RUN * WIDTH)
                rows = scratch.rows[position : position + count]
                _update_run(this, scratch, changes, group, rows)
                position += count


@inline
def _group_stale(
    points: BoundedPoints, centers: MovingCenters, scratch: Scratch, start: int, stop: int
) -> None:
    """A counting sort by centre, with the far rows last."""
    count, n_centers = 0, len(centers.current)
    for block in range(start, stop):
        drifts = look_up(centers.drifts, points.states, block)
        is_stale = load(points.limit_blocks, block, 0) <= drifts
        count = append_bits(scratch.stale, count, block * WIDTH, is_stale)
    for position in range(count):
        row = scratch.stale[position]
        prefetch_row(points.pairs, row)
        state = points.states[row]
        scratch.groups[position] = n_centers if state & IS_FAR else state // N_STATES
    for group in range(n_centers + 2):
        scratch.ends[group] = 0
    for position in range(count):
        scratch.ends[np.uint64(scratch.groups[position] + 1)] += 1
    for group in range(n_centers):
        scratch.ends[group + 1] += scratch.ends[group]
    for position in range(count):
        group = scratch.groups[position]
        scratch.rows[scratch.ends[group]] = scratch.stale[position]
        scratch.ends[group] += 1


@inline
def _update_run(
    this: Iteration, scratch: Scratch, changes: Totals, group: int, rows: Integers
) -> None:
    points, n_blocks = this.points, -(-len(rows) // WIDTH)
    for block in range(n_blocks):
        gather_ints(points.pairs, rows[block * WIDTH :], scratch.pairs, block)
    n_candidates, beyond = _list_candidates(this, scratch, group, n_blocks)

    n_doubtful = 0
    for block in range(n_blocks):
        _rank_candidates(this, scratch, block, n_candidates)
        own = rows[block * WIDTH : (block + 1) * WIDTH]
        lanes = (1 << len(own)) - 1
        if group < len(this.centers.current) and not this.afresh:
            lanes &= ~_confirm(this, scratch, group, block, own, beyond)
        n_doubtful = append_bits(scratch.doubtful, n_doubtful, block * WIDTH, lanes)
    for position in range(n_doubtful + _AHEAD):
        if position < n_doubtful:
            prefetch_row(points.coordinates, rows[scratch.doubtful[position]])
        if position >= _AHEAD:
            slot = scratch.doubtful[position - _AHEAD]
            _measure_exactly(this, scratch, changes, rows[slot], slot, beyond)


@inline
def _list_candidates(
    this: Iteration, scratch: Scratch, group: int, n_blocks: int
) -> tuple[int, float]:
    """Count the centres that may be nearest to a run's rows. Bound the distance to the others."""
    quantizer, centers = this.quantizer, this.centers
    own, last_gap, beyond = min(group, len(centers.current) - 1), MAX_INT, math.inf
    if own == group and len(centers.blocks) > 1:
        widest = fill_ints(0)
        for block in range(n_blocks):
            squares = rough_squares(quantizer, centers.pairs, own, scratch.pairs, block)
            widest = max(widest, squares)
        radius = upper_bound(quantizer, math.sqrt(largest_int(widest)))
        beyond = 1.125 * radius  # the radius would do, but would leave the outermost row no margin
        last_gap = int(min((radius + beyond + quantizer.error) ** 2, MAX_INT))
    count = 0
    for block in range(len(centers.blocks)):
        gaps = rough_squares(quantizer, centers.pairs, own, centers.pair_blocks, block)
        is_near = gaps <= last_gap
        if is_near:
            count = append_bits(scratch.candidates, count, block * WIDTH, is_near)
    while scratch.candidates[count - 1] >= len(centers.current):
        count -= 1
    return count, math.inf if count == len(centers.current) else beyond


@inline
def _rank_candidates(this: Iteration, scratch: Scratch, block: int, n_candidates: int) -> None:
    candidates, centers = scratch.candidates[:n_candidates], this.centers.pairs
    first, second, third = rank(
        this.quantizer, centers, candidates, scratch.pairs, block, this.tag_mask
    )
    store(scratch.least, block, 0, first)
    store(scratch.least, block, 1, second)
    store(scratch.least, block, 2, third)


@inline
def _confirm(
    this: Iteration, scratch: Scratch, center: int, block: int, rows: Integers, beyond: float
) -> int:
    """Renew the bounds of a block as if nothing had changed; return where that is true."""
    quantizer, centers, mask = this.quantizer, this.centers, this.tag_mask
    first, second = load(scratch.least, block, 0), load(scratch.least, block, 1)
    upper, lower = bounds_of(quantizer, first, second, mask)
    margin = min(lower, beyond) - upper
    if this.space.wraps:
        slack = fill_ints(MAX_INT)
        for pair in range(len(quantizer.factors)):
            own = load(scratch.pairs, block, pair)
            gaps = scaled_gaps(centers.pairs[center, pair], own, quantizer.factors[pair])
            slack = min(slack, least_slack(centers.seams[center, pair], gaps))
        margin = min(margin, as_lanes(slack) * SEAM_FACTOR)
    store(scratch.drift_limits, 0, 0, drift_limit(centers, center * N_STATES, margin))
    for lane in range(len(rows)):
        this.points.drift_limits[rows[lane]] = scratch.drift_limits[0, 0, lane]
    is_clear = (margin > 0.0) & (upper <= centers.reaches[center])
    with_own = tagged(first, mask, center)
    return int(is_clear & (first <= with_own) & (with_own <= first))


@inline
def _measure_exactly(
    this: Iteration, scratch: Scratch, changes: Totals, row: int, slot: int, beyond: float
) -> None:
    """Measure a row's roughly nearest centre; if need be its runner-up, and then every centre."""
    space, quantizer, points, centers, mask = this[:5]
    label, runner_up = pick(scratch.least, slot, 0) & mask, pick(scratch.least, slot, 1)
    per_unit = 1 / quantizer.unit
    lower = min(lower_bound(quantizer, math.sqrt(runner_up & ~mask)), beyond)
    square = squared_step(space, centers.current, label, points.coordinates, row, scratch.step)
    if lower <= math.sqrt(square) * per_unit:
        rival = min(runner_up & mask, len(centers.current) - 1)
        to_rival = squared_step(
            space, centers.current, rival, points.coordinates, row, scratch.step
        )
        label = rival if to_rival < square else label
        nearer, farther = math.sqrt(min(square, to_rival)), math.sqrt(max(square, to_rival))
        third = lower_bound(quantizer, math.sqrt(pick(scratch.least, slot, 2) & ~mask))
        lower = min(farther * per_unit * _BELOW_ROUNDING, third, beyond)
        if lower <= nearer * per_unit:
            label, lower = _among_all(this, scratch.point, row, nearer * per_unit)
        square = squared_step(space, centers.current, label, points.coordinates, row, scratch.step)
    nearest = Nearest(label, scratch.step, square, math.sqrt(square) * per_unit, lower)
    record(space, quantizer.unit, points, centers, changes, this.afresh, row, nearest)


@routine
def _among_all(this: Iteration, point: Floats, row: int, reach: float) -> tuple[int, float]:
    """The nearest centre of a row that has one within `reach`, and a bound on the others."""
    space, quantizer, points, centers = this[:4]
    for axis in range(len(space.periods)):
        point[0, axis, 0] = points.coordinates[row, axis]
    best, first, second, bound = 0, math.inf, math.inf, math.inf
    for block in range(len(centers.blocks)):
        rough = rough_squares(quantizer, points.pairs, row, centers.pair_blocks, block)
        gap = lower_bound(quantizer, math.sqrt(smallest_int(rough)))
        if gap > 1.1 * reach:
            bound = min(bound, gap)
            continue
        in_use = lanes_before(len(centers.current), block)
        squares = where(in_use, between_points(space, point, 0, centers.blocks, block), math.inf)
        least = smallest(squares)
        lane = lowest_bit(squares <= least)
        second = min(second, max(first, least), smallest(where(1 << lane, math.inf, squares)))
        if least < first:
            best, first = block * WIDTH + lane, least
    return best, min(bound, math.sqrt(second) / quantizer.unit) * _BELOW_ROUNDING
