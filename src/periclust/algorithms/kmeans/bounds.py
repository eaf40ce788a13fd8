"""The bounds that carry over from one pass to the next, and the totals that follow from them.

A point has an upper bound on the distance to its centre, and a lower bound on that to any other
(Hamerly, 2010). It keeps its centre until the centres' drift has used up the margin between the
two, and its image until its centre has moved as far as the nearest seam was. So that no pass need
update every bound, drift is added up, and a point holds only the total at which its bounds fail.

For the points within its `reach`, a centre adds up only the drift of the centres around it. Far
points share one total over all centres. Drifts and reaches are in the quantizer's unit.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import Totals, add_point, square_of, squared_step
from periclust.geometry.displacement import shortest_way
from periclust.geometry.space import Space
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.int_lanes import MAX_INT, MAX_SHORT, rough_roots
from periclust.runtime.intrinsics import min_in_any_order
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, empty_blocks, fill, largest, load, pick
from periclust.spatial.quantizing import Quantizer, lower_bound, quantize_rows, rough_squares

# Drifts are raised by this factor, which is far more than rounding can take from them.
_ROUND_UP = 1 + 1e-12
_ROUND_DOWN = 1 - 2.0**-23  # to single precision
# Totals that have shrunk by this factor have lost too many digits.
_MAX_SHRINKAGE = 1e3
# A centre reaches this many times its cluster's radius, or everywhere if centres are few.
_RADII, _FEW, _EVERYWHERE = 1.5, 24, 2e5
# No margin is wider than this share of the reach.
_WIDEST_MARGIN = 0.25
# A drift is at least this many times its own centre's move.
SEAM_FACTOR = 2.0
# A point's state is its label, followed by two bits. A point out of the quantizer's range is far.
IS_FAR, OUT_OF_RANGE, N_STATES = 1, 2, 4


class BoundedPoints(NamedTuple):
    coordinates: Floats
    weights: Floats  # empty if all are 1
    pairs: Integers  # as the quantizer sees them
    states: Integers  # this and the rest have whole blocks
    drift_limits: Floats  # in single precision
    limit_blocks: Floats  # the same memory


class MovingCenters(NamedTuple):
    current: Floats
    previous: Floats
    moves: Floats  # the shortest steps from the one to the other
    blocks: Floats  # of the current ones
    pairs: Integers  # as the quantizer sees them
    pair_blocks: Integers
    in_range: Flags
    seam_steps: Integers  # per axis, the rough gap up to which the move has changed no image
    seams: Integers  # the same, as pairs
    lengths: Floats  # blocks: of the moves, in the quantizer's unit
    reaches: Floats  # below 0 if the centre is out of range
    drifts: Floats  # per state, the total so far
    rounding: float  # of a length that crosses a seam

    @classmethod
    def at(cls, places: Floats, space: Space) -> "MovingCenters":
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
            np.zeros(n_centers * N_STATES),
            1e-14 * float(periods.max(initial=0)) * len(periods),
        )


def advance(space: Space, quantizer: Quantizer, centers: MovingCenters, totals: Totals) -> None:
    """Take in the centres' new places, add up the drifts, and refer the totals to those places."""
    shorts = centers.pairs.view(np.int16)
    quantize_rows(quantizer, read_only(centers.current), shorts, centers.in_range)
    _follow_moves(space, quantizer.unit, centers, totals)
    _add_drifts(quantizer, centers, totals)


@kernel
def _follow_moves(space: Space, unit: float, centers: MovingCenters, totals: Totals) -> None:
    n_centers, n_axes = centers.current.shape
    for center in range(n_centers):
        for axis in range(n_axes):
            period, offset = space.periods[axis], totals.offsets[center, axis]
            difference = centers.current[center, axis] - centers.previous[center, axis]
            centers.moves[center, axis] = step = shortest_way(difference, period)
            totals.offsets[center, axis] -= totals.weights[center] * step
            totals.squares[center] -= step * (offset + totals.offsets[center, axis])
            room = (period / 2 - abs(step) - centers.rounding) / unit - 3  # a rough gap's error
            centers.seam_steps[center, axis] = int(min(max(room, 0.0), MAX_SHORT))
    for slot in range(len(centers.blocks) * WIDTH):
        center, (block, lane) = min(slot, n_centers - 1), divmod(slot, WIDTH)
        length = math.sqrt(square_of(centers.moves[center]))
        centers.lengths[block, 0, lane] = (length + centers.rounding) / unit
        for axis in range(n_axes):
            centers.blocks[block, axis, lane] = centers.current[center, axis]
        for pair in range(centers.pairs.shape[1]):
            centers.pair_blocks[block, pair, lane] = centers.pairs[center, pair]


@kernel
def _add_drifts(quantizer: Quantizer, centers: MovingCenters, totals: Totals) -> None:
    n_centers, longest = len(centers.current), 0.0
    for center in range(n_centers):
        longest = max(longest, pick(centers.lengths, center, 0))
        drift = _drift_within_reach(quantizer, centers, center)
        reach = centers.reaches[center]
        wanted = _EVERYWHERE
        if n_centers > _FEW and totals.weights[center] > 0:
            radius = math.sqrt(abs(totals.squares[center]) / totals.weights[center])
            wanted = min(_RADII * radius / quantizer.unit + 16 * quantizer.error, wanted)
        wanted = wanted if centers.in_range[center] else -1.0
        if wanted < 0.8 * reach:  # the bounds rest on the old reach, so they all fail
            drift = max(drift, _WIDEST_MARGIN * reach)
        if not 0.8 * reach <= wanted <= reach:
            centers.reaches[center] = wanted
        centers.drifts[center * N_STATES] = (centers.drifts[center * N_STATES] + drift) * _ROUND_UP
    overall = (centers.drifts[IS_FAR] + min(2 * longest, _EVERYWHERE)) * _ROUND_UP
    for state in range(len(centers.drifts)):
        if state % N_STATES:
            centers.drifts[state] = overall


@inline
def _drift_within_reach(quantizer: Quantizer, centers: MovingCenters, center: int) -> float:
    """The most that the last moves took from the margin of a point within a centre's reach."""
    own, reach = pick(centers.lengths, center, 0), centers.reaches[center]
    # Such a point is one margin out at most, so a centre beyond this is a margin behind.
    horizon = (2 + 3 * _WIDEST_MARGIN) * reach
    last_gap, drifts = int(min((horizon + quantizer.error) ** 2, MAX_INT)), fill(0.0)
    for block in range(len(centers.blocks) * (reach > 0)):
        gaps = rough_squares(quantizer, centers.pairs, center, centers.pair_blocks, block)
        if gaps <= last_gap:
            closing = load(centers.lengths, block, 0) + own
            drifts = max(drifts, min(closing, horizon - lower_bound(quantizer, rough_roots(gaps))))
    return float(largest(drifts))


@inline
def drift_limit(centers: MovingCenters, state: int, margin: Lanes) -> Lanes:
    """The total drift at which bounds with this margin fail; for floats too."""
    reach = _EVERYWHERE if state & IS_FAR else centers.reaches[state // N_STATES]
    return (centers.drifts[state] + min(max(margin, -1.0), _WIDEST_MARGIN * reach)) * _ROUND_DOWN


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
        for axis in range(totals.offsets.shape[1]):
            totals.offsets[center, axis] += changes.offsets[center, axis]
    return is_precise


class Nearest(NamedTuple):
    label: int
    step: Floats  # from that centre
    square: float  # of the step
    upper: float  # bound on its length, in the quantizer's unit
    lower: float  # bound on the distance to any other centre


@inline
def record(
    space: Space,
    unit: float,
    points: BoundedPoints,
    centers: MovingCenters,
    changes: Totals,
    afresh: bool,
    row: int,
    nearest: Nearest,
) -> None:
    """Record a point's centre. Unless `afresh`, the totals already hold the point."""
    (label, step, square, upper, lower), to_seam = nearest, math.inf
    for axis in range(len(step) * space.wraps):  # by how much the last move missed a seam
        room = space.periods[axis] / 2 - abs(step[axis]) - abs(centers.moves[label, axis])
        to_seam = min_in_any_order(to_seam, room)
    old, out_of_range = points.states[row] // N_STATES, points.states[row] & OUT_OF_RANGE
    is_far = (out_of_range != 0) | (upper > centers.reaches[label])
    if afresh and len(centers.current) > _FEW:  # no radius is known but that of the points so far
        is_far |= square * changes.weights[label] > _RADII**2 * changes.squares[label]
    points.states[row] = state = label * N_STATES + out_of_range + is_far
    margin = min(lower - upper, SEAM_FACTOR / unit * to_seam)
    points.drift_limits[row] = drift_limit(centers, state, margin)

    if not afresh and label == old and to_seam > centers.rounding:
        return
    weight = points.weights[row] if len(points.weights) else 1.0
    add_point(changes, label, weight, step, square)
    if not afresh:  # it is held at the image that it had in the last pass
        squared_step(space, centers.previous, old, points.coordinates, row, step)
        for axis in range(len(step)):
            step[axis] -= centers.moves[old, axis]
        add_point(changes, old, -weight, step, square_of(step))
