"""What is known about each point from one pass to the next, and the totals that follow from it.

A point keeps its centre until the centres have moved as far as the runner-up was behind (Hamerly,
2010), and its image until its own centre has moved as far as the nearest seam was. Each cluster has
a *clock* for either motion, and each point the readings at which its two guarantees expire.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import Totals
from periclust.geometry.displacement import shorten, shortest_way
from periclust.geometry.space import Space
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import add_in_any_order, min_in_any_order, prefetch_row
from periclust.runtime.jit import inline, kernel

# Clocks run fast by this factor, which is far more than rounding can take from them.
_HASTE = 1 + 1e-12
# Totals that have shrunk by this factor have lost too many digits.
_MAX_SHRINKAGE = 1e3


class Points(NamedTuple):
    coordinates: Floats
    weights: Floats
    pairs: Integers  # as the screen sees them
    is_plain: Flags
    labels: Integers
    counted_in: Integers  # the cluster whose totals hold the point
    label_expiry: Floats
    image_expiry: Floats


class Centers(NamedTuple):
    current: Floats
    previous: Floats
    moves: Floats  # the shortest steps from the one to the other
    label_clock: Floats
    image_clock: Floats
    image_tick: Floats  # its last advance
    rounding: float  # of a length that crosses a seam


@kernel
def advance(space: Space, centers: Centers, totals: Totals) -> None:
    """Measure the centres' moves, advance the clocks, and refer the totals to the new places."""
    longest = second_longest = 0.0
    for center in range(len(centers.current)):
        move, widest = centers.moves[center], 0.0
        for axis in range(len(move)):
            move[axis] = centers.current[center, axis] - centers.previous[center, axis]
        shorten(move, space.periods, space.shifts)
        for axis in range(len(move)):
            widest, pull = max(widest, abs(move[axis])), totals.pulls[center, axis]
            totals.pulls[center, axis] -= totals.weights[center] * move[axis]
            totals.squares[center] -= move[axis] * (pull + totals.pulls[center, axis])
        length = math.sqrt(_square(move))
        longest, second_longest = max(longest, length), max(second_longest, min(longest, length))
        centers.image_tick[center] = tick = (widest if space.wraps else length) + centers.rounding
        centers.image_clock[center] = (centers.image_clock[center] + tick) * _HASTE
    for center in range(len(centers.current)):
        # Its own move and the longest of the others.
        tick = longest + min(math.sqrt(_square(centers.moves[center])), second_longest)
        centers.label_clock[center] += tick + centers.rounding
        centers.label_clock[center] *= _HASTE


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


@kernel
def renew_totals(
    space: Space,
    points: Points,
    centers: Centers,
    changes: Totals,
    afresh: bool,
    rows: Integers,
    step: Floats,
    start: int,
    stop: int,
) -> None:
    """Write what the rows whose image has expired change in the totals, or if `afresh`, add."""
    for first in range(start, stop, len(rows)):
        last = min(first + len(rows), stop)
        count = expired(points.image_expiry, centers.image_clock, points, first, last, rows)
        for position in range(count):
            prefetch_row(points.coordinates, rows[min(position + 8, count - 1)])
            row = rows[position]
            label, old, weight = points.labels[row], points.counted_in[row], points.weights[row]
            square, leeway = measure(space, points, row, centers.current, label, step)
            points.image_expiry[row] = centers.image_clock[label] + leeway
            points.counted_in[row] = label
            if not afresh and label == old and leeway > centers.image_tick[label]:
                continue  # too far from every seam to have crossed one
            _add(changes, label, weight, step, square)
            if not afresh:  # the totals hold the point at the image that it had in the last pass
                measure(space, points, row, centers.previous, old, step)
                for axis in range(len(step)):
                    step[axis] -= centers.moves[old, axis]
                _add(changes, old, -weight, step, _square(step))


@inline
def expired(
    expiries: Floats, clocks: Floats, points: Points, start: int, stop: int, rows: Integers
) -> int:
    """List the rows whose guarantee has expired, and count them."""
    count = 0
    for first in range(start, stop, 64):
        # By way of a mask, since a store whose address waits for a load holds up the next loads.
        mask = 0
        for offset in range(min(64, stop - first)):
            row = np.uint64(first + offset)  # an unsigned index needs no test of its sign
            mask |= (expiries[row] <= clocks[points.labels[row]]) << offset
        for offset in bits(mask):
            rows[np.uint64(count)] = first + offset
            count += 1
    return count


@inline
def measure(
    space: Space, points: Points, row: int, centers: Floats, center: int, step: Floats
) -> tuple[float, float]:
    """Write the shortest step from a centre to a point.

    Return its squared length, and how far the centre can move before another image is nearer.
    """
    square, leeway = 0.0, math.inf
    for axis in range(len(step)):
        difference = points.coordinates[row, axis] - centers[center, axis]
        step[axis] = shortest_way(difference, space.periods[axis])
    for axis in range(len(step)):  # apart, each loop turns into vectors
        square = add_in_any_order(square, step[axis] * step[axis])
        leeway = min_in_any_order(leeway, space.periods[axis] / 2 - abs(step[axis]))
    return _among_images(space.periods, space.shifts, step, square, leeway)


@inline
def _among_images(
    periods: Floats, shifts: Floats | None, step: Floats, square: float, leeway: float
) -> tuple[float, float]:
    if shifts is None:
        return square, leeway
    half_shortest = math.sqrt(_square(shifts[1])) / 2  # no other image is nearer within this
    if square >= half_shortest**2:
        shorten(step, periods, shifts)
        square = _square(step)
    return square, half_shortest - math.sqrt(square)


@inline
def _add(totals: Totals, center: int, weight: float, step: Floats, square: float) -> None:
    totals.weights[center] += weight
    totals.squares[center] += weight * square
    for axis in range(len(step)):
        totals.pulls[center, axis] += weight * step[axis]


@inline
def _square(vector: Floats) -> float:
    square = 0.0
    for axis in range(len(vector)):
        square = add_in_any_order(square, vector[axis] * vector[axis])
    return square
