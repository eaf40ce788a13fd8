"""What is known about each point from one pass to the next, and the totals that follow from it.

A point keeps its centre until the centres have moved as far as the runner-up was behind (Hamerly,
2010), and its image until its centre has moved as far as the nearest seam was. A *clock* adds up
that motion, and each point has the reading at which its guarantee expires.

Each centre has a clock for the points within its *reach*, which heeds only the centres around it.
The points beyond, the *stragglers*, go by a clock that heeds all centres. Clocks and reaches are
in the quantizer's unit.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import Totals, add_point
from periclust.geometry.displacement import shortest_way
from periclust.geometry.space import Space
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.int_lanes import MAX_INT, ints_at_most, rough_roots
from periclust.runtime.intrinsics import add_in_any_order, min_in_any_order
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, empty_blocks, fill, largest, load, pick
from periclust.spatial.quantizing import (
    MAX_SHORT,
    Quantizer,
    lower_bound,
    quantize_rows,
    rough_squares,
)

# Clocks run fast by this factor, which is far more than rounding can take from them.
_HASTE = 1 + 1e-12
_ROUND_DOWN = 1 - 2.0**-23  # to single precision
# Totals that have shrunk by this factor have lost too many digits.
_MAX_SHRINKAGE = 1e3
# A centre reaches this many times its cluster's radius, or everywhere if centres are few.
_RADII, _FEW, _EVERYWHERE = 1.5, 24, 2e5
# No guarantee is longer than this share of the reach.
_LONGEST_LEAD = 0.25
# A clock runs at least this many times as fast as its centre moves.
LEEWAY_FACTOR = 2.0
# A point's *standing* is its label, followed by two bits. Points that are not plain straggle.
STRAGGLES, NOT_PLAIN, STANDINGS = 1, 2, 4


class Points(NamedTuple):
    coordinates: Floats
    weights: Floats  # empty if all are 1
    pairs: Integers  # as the quantizer sees them
    standings: Integers  # this and the rest have whole blocks
    expiries: Floats  # in single precision
    expiry_blocks: Floats  # the same memory


class Centers(NamedTuple):
    current: Floats
    previous: Floats
    moves: Floats  # the shortest steps from the one to the other
    blocks: Floats  # of the current ones
    pairs: Integers  # as the quantizer sees them
    pair_blocks: Integers
    in_range: Flags
    seam_steps: Integers  # per axis, the quantizer's gap up to which the move has changed no image
    seams: Integers  # the same, as pairs
    lengths: Floats  # blocks: of the moves, in the quantizer's unit
    reaches: Floats  # below 0 if the centre is not plain
    clocks: Floats  # per standing, the reading of its clock
    rounding: float  # of a length that crosses a seam

    @classmethod
    def at(cls, places: Floats, space: Space) -> "Centers":
        """`advance` fills in the rest."""
        (n_centers, n_axes), n_blocks = places.shape, -(-len(places) // WIDTH)
        pairs, seams = np.zeros((2, n_centers, -(-n_axes // 2)), np.int32)
        seam_steps = seams.view(np.int16)
        seam_steps[:] = MAX_SHORT
        periods = space.periods[space.periods < np.inf]
        return cls(
            places,
            places,
            np.empty_like(places),
            empty_blocks(n_blocks, n_axes),
            pairs,
            empty_blocks(n_blocks, pairs.shape[1], np.int32),
            np.empty(n_centers, np.bool_),
            seam_steps,
            seams,
            np.zeros((n_blocks, 1, WIDTH)),
            np.zeros(n_centers),
            np.zeros(n_centers * STANDINGS),
            1e-14 * float(periods.max(initial=0)) * len(periods),
        )


def advance(space: Space, quantizer: Quantizer, centers: Centers, totals: Totals) -> None:
    """Take in the centres' new places, advance the clock, and refer the totals to those places."""
    quantize_rows(
        quantizer, read_only(centers.current), centers.pairs.view(np.int16), centers.in_range
    )
    _follow_moves(space, quantizer.unit, centers, totals)
    _advance_clocks(quantizer, centers, totals)


@kernel
def _follow_moves(space: Space, unit: float, centers: Centers, totals: Totals) -> None:
    n_centers, n_axes = centers.current.shape
    for center in range(n_centers):
        for axis in range(n_axes):
            period, pull = space.periods[axis], totals.pulls[center, axis]
            difference = centers.current[center, axis] - centers.previous[center, axis]
            centers.moves[center, axis] = step = shortest_way(difference, period)
            totals.pulls[center, axis] -= totals.weights[center] * step
            totals.squares[center] -= step * (pull + totals.pulls[center, axis])
            room = (
                period / 2 - abs(step) - centers.rounding
            ) / unit - 3  # the quantizer's rounding
            centers.seam_steps[center, axis] = int(min(max(room, 0.0), MAX_SHORT))
    for slot in range(len(centers.blocks) * WIDTH):
        center, (block, lane) = min(slot, n_centers - 1), divmod(slot, WIDTH)
        length = math.sqrt(_square(centers.moves[center]))
        centers.lengths[block, 0, lane] = (length + centers.rounding) / unit
        for axis in range(n_axes):
            centers.blocks[block, axis, lane] = centers.current[center, axis]
        for pair in range(centers.pairs.shape[1]):
            centers.pair_blocks[block, pair, lane] = centers.pairs[center, pair]


@kernel
def _advance_clocks(quantizer: Quantizer, centers: Centers, totals: Totals) -> None:
    n_centers, longest = len(centers.current), 0.0
    for center in range(n_centers):
        longest = max(longest, pick(centers.lengths, center, 0))
        tick, reach, wanted = (
            _tick(quantizer, centers, center),
            centers.reaches[center],
            _EVERYWHERE,
        )
        if n_centers > _FEW and totals.weights[center] > 0:
            radius = math.sqrt(abs(totals.squares[center]) / totals.weights[center])
            wanted = min(_RADII * radius / quantizer.unit + 16 * quantizer.error, wanted)
        wanted = wanted if centers.in_range[center] else -1.0
        if wanted < 0.8 * reach:  # the guarantees rest on the old reach, so they all end
            tick = max(tick, _LONGEST_LEAD * reach)
        if not 0.8 * reach <= wanted <= reach:
            centers.reaches[center] = wanted
        centers.clocks[center * STANDINGS] = (centers.clocks[center * STANDINGS] + tick) * _HASTE
    reading = (centers.clocks[STRAGGLES] + min(2 * longest, _EVERYWHERE)) * _HASTE
    for standing in range(len(centers.clocks)):
        if standing % STANDINGS:
            centers.clocks[standing] = reading


@inline
def _tick(quantizer: Quantizer, centers: Centers, center: int) -> float:
    """The most that the last moves took from the lead of a point within a centre's reach."""
    own, reach = pick(centers.lengths, center, 0), centers.reaches[center]
    # Such a point has drifted out by one lead at most, so a centre beyond this is a lead behind.
    horizon = (2 + 3 * _LONGEST_LEAD) * reach
    last_gap, ticks = int(min((horizon + quantizer.error) ** 2, MAX_INT)), fill(0.0)
    for block in range(len(centers.blocks) * (reach > 0)):
        gaps = rough_squares(quantizer, centers.pairs, center, centers.pair_blocks, block)
        if ints_at_most(gaps, last_gap):
            closing = load(centers.lengths, block, 0) + own
            ticks = max(ticks, min(closing, horizon - lower_bound(quantizer, rough_roots(gaps))))
    return float(largest(ticks))


@inline
def expiry(centers: Centers, standing: int, lead: Lanes) -> Lanes:
    """When a guarantee ends; for floats too."""
    reach = _EVERYWHERE if standing & STRAGGLES else centers.reaches[standing // STANDINGS]
    return (centers.clocks[standing] + min(max(lead, -1.0), _LONGEST_LEAD * reach)) * _ROUND_DOWN


@kernel
def carry_over(totals: Totals, changes: Totals, peaks: Floats) -> bool:
    """Add the changes, and say whether the totals are still precise, given their peaks."""
    is_precise = True
    for center in range(len(totals.weights)):
        for kind, (values, more) in enumerate(
            ((totals.weights, changes.weights), (totals.squares, changes.squares))
        ):
            peaks[kind, center] = max(peaks[kind, center], values[center])
            values[center] += more[center]
            is_precise &= peaks[kind, center] <= _MAX_SHRINKAGE * values[center]
        for axis in range(totals.pulls.shape[1]):
            totals.pulls[center, axis] += changes.pulls[center, axis]
    return is_precise


@inline
def measure(
    space: Space, points: Points, row: int, centers: Floats, center: int, step: Floats
) -> float:
    """Write the shortest step from a centre to a point, and return its squared length."""
    for axis in range(len(step)):
        difference = points.coordinates[row, axis] - centers[center, axis]
        step[axis] = shortest_way(difference, space.periods[axis])
    return _square(step)  # apart, each loop turns into vectors


class Finding(NamedTuple):
    label: int
    step: Floats  # from that centre
    square: float  # of the step
    distance: float  # in the quantizer's unit
    others: float  # no other centre is nearer than this


@inline
def enter(
    space: Space,
    unit: float,
    points: Points,
    centers: Centers,
    changes: Totals,
    afresh: bool,
    row: int,
    finding: Finding,
) -> None:
    """Record a point's centre. Unless `afresh`, the totals already hold the point."""
    (label, step, square, distance, others), leeway = finding, math.inf
    for axis in range(len(step) * space.wraps):  # by how much the last move missed a seam
        room = space.periods[axis] / 2 - abs(step[axis]) - abs(centers.moves[label, axis])
        leeway = min_in_any_order(leeway, room)
    old, not_plain = points.standings[row] // STANDINGS, points.standings[row] & NOT_PLAIN
    straggles = (not_plain != 0) | (distance > centers.reaches[label])
    if afresh and len(centers.current) > _FEW:  # no radius is known but that of the points so far
        straggles |= square * changes.weights[label] > _RADII**2 * changes.squares[label]
    points.standings[row] = standing = label * STANDINGS + not_plain + straggles
    lead = min(others - distance, LEEWAY_FACTOR / unit * leeway)
    points.expiries[row] = expiry(centers, standing, lead)

    if not afresh and label == old and leeway > centers.rounding:
        return
    weight = points.weights[row] if len(points.weights) else 1.0
    add_point(changes, label, weight, step, square)
    if not afresh:  # it is held at the image that it had in the last pass
        measure(space, points, row, centers.previous, old, step)
        for axis in range(len(step)):
            step[axis] -= centers.moves[old, axis]
        add_point(changes, old, -weight, step, _square(step))


@inline
def _square(vector: Floats) -> float:
    square = 0.0
    for axis in range(len(vector)):
        square = add_in_any_order(square, vector[axis] * vector[axis])
    return square
