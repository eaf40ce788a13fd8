"""Measures listed pairs, by the same arithmetic that found them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from periclust.geometry.displacement import shortest_way
from periclust.geometry.lattice import Lattice
from periclust.geometry.norms import Norm, accumulate
from periclust.geometry.ruler import Ruler, distances_to, root
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.intrinsics import prefetch_row
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, largest, pick, store

SLACK = 1 + 1e-9  # on a bound, so that rounding rules no image out
_AHEAD = 32


class Ends(NamedTuple):
    """The coordinates that the two rows of a pair refer to."""

    starts: Floats
    ends: Floats
    is_own: bool  # whether they are the same points

    def converted(self, convert: Callable[[Floats], Floats]) -> "Ends":
        ends = convert(self.ends)
        return Ends(ends if self.is_own else convert(self.starts), ends, self.is_own)


class Images(NamedTuple):
    """Lattice vectors that lead from the nearest image of a pair's end to others."""

    vectors: Floats  # by rising size, so the first is zero
    sizes: Floats  # their largest components
    for_itself: Flags  # which of them make a pair of a point and itself


class Listed(NamedTuple):
    i: Integers
    j: Integers
    lengths: Floats
    images: Integers

    @classmethod
    def empty(cls, size: int) -> "Listed":
        i, j = np.empty(size, np.int64), np.empty(size, np.int64)
        return cls(i, j, np.empty(size), np.empty(size, np.uint32))


@kernel
def measure(
    ruler: Ruler,
    cutoff: float,
    points: Ends,
    i: Integers,
    j: Integers,
    scratch: Floats,
    distances: Floats,
) -> None:
    """`scratch` has blocks for a batch of pairs, and a last one of zeros."""
    space, batch = ruler.space, (len(scratch) - 1) * WIDTH
    unshifted = Space(space.periods, space.wraps, None, space.norm, None, None)
    near = _surely_nearest(space.shifts, space.norm)
    for first in range(0, len(i), batch):
        results = distances[first : first + batch]
        _gather_steps(points, i[first : first + batch], j[first:], scratch)
        for block in range(-(-len(results) // WIDTH)):
            reduced = between_points(unshifted, scratch, batch, scratch, block)
            if space.wraps or largest(reduced) < near:
                lengths = root(reduced, space.norm, ruler)
            else:
                lengths = distances_to(ruler, scratch, batch, scratch, block)
            store(scratch, block, 0, min(lengths, cutoff))  # a root may round a tie upwards
        for pair in range(len(results)):
            results[pair] = pick(scratch, pair, 0)


@inline
def _gather_steps(points: Ends, i: Integers, j: Integers, steps: Floats) -> None:
    """Three axes to a pass, in a loop so tight that its loads overlap."""
    last = steps.shape[1] - 1
    for axis in range(0, last + 1, 3):
        x, y, z = np.uint64(axis), np.uint64(min(axis + 1, last)), np.uint64(min(axis + 2, last))
        for block in range(-(-len(i) // WIDTH)):
            rows, others, lanes = i[block * WIDTH :], j[block * WIDTH :], steps[block]
            for lane in range(min(len(rows), WIDTH)):
                start, end = (
                    points.starts[np.uint64(rows[lane])],
                    points.ends[np.uint64(others[lane])],
                )
                dx, dy, dz = end[x] - start[x], end[y] - start[y], end[z] - start[z]
                lanes[x, lane], lanes[y, lane], lanes[z, lane] = dx, dy, dz


class AsGiven(NamedTuple):
    """The rows and the cell in the input's units."""

    rows: Ends
    divisors: Floats
    lattice: Lattice
    columns: Integers  # of the periodic vectors, among all


@kernel
def displace(
    space: Space,
    points: Ends,
    i: Integers,
    j: Integers,
    offsets: Floats | None,
    given: AsGiven,
    scratch: Floats,
    shifts: Integers,
    displacements: Floats,
) -> None:
    """Write the shifts or the displacements: whichever has rows.

    `offsets` lead on from each pair's nearest image.
    """
    near, lattice = _surely_nearest(space.shifts, space.norm), given.lattice
    for pair in range(len(i)):
        row, other = np.uint32(i[pair]), np.uint32(j[pair])
        image = _nearest_image(space.shifts, space.norm, near, points, row, other)
        ahead, longest = min(pair + _AHEAD, len(i) - 1), 0.0
        for ends in (points, given.rows):
            prefetch_row(ends.starts, i[ahead])
            prefetch_row(ends.ends, j[ahead])
        for axis in range(len(scratch)):
            step = _step(space.shifts, space.periods, points, row, other, image, axis)
            if offsets is not None:
                step += offsets[pair, axis]
            difference = given.rows.ends[other, axis] - given.rows.starts[row, axis]
            scratch[axis] = step * given.divisors[axis] - difference
            longest = max(longest, abs(scratch[axis]))
            if len(displacements):
                displacements[pair, axis] = difference
            else:
                shifts[pair, axis] = 0
        for vector in range(len(given.columns) if longest else 0):
            cells = 0.0
            for axis in range(len(scratch)):
                cells += scratch[axis] * lattice.duals[vector, axis]
            if len(shifts):
                shifts[pair, given.columns[vector]] = np.rint(cells)
            for axis in range(len(scratch) if len(displacements) else 0):
                displacements[pair, axis] += np.rint(cells) * lattice.vectors[vector, axis]


@kernel
def list_images(
    space: Space,
    points: Ends,
    i: Integers,
    j: Integers,
    images: Images,
    reaches: Floats,
    limits: Floats,
    scratch: Floats,
    listed: Listed,
) -> int:
    """Count the images within each pair's reach, and list them if there is room."""
    count, near = 0, _surely_nearest(space.shifts, space.norm)
    for pair in range(len(i)):
        row, other, size = np.uint32(i[pair]), np.uint32(j[pair]), 0.0
        nearest = _nearest_image(space.shifts, space.norm, near, points, row, other)
        for axis in range(len(scratch)):
            scratch[axis] = _step(space.shifts, space.periods, points, row, other, nearest, axis)
            size = max(size, abs(scratch[axis]))
        for image in range(len(images.sizes)):
            if images.sizes[image] > (reaches[row] + size) * SLACK:
                break
            total = 0.0
            for axis in range(len(scratch)):
                total = accumulate(
                    total, abs(scratch[axis] + images.vectors[image, axis]), space.norm
                )
            is_itself = points.is_own and row == other
            if total <= limits[row] and (images.for_itself[image] or not is_itself):
                if count < len(listed.i):
                    listed.i[count], listed.j[count] = row, other
                    listed.lengths[count], listed.images[count] = total, image
                count += 1
    return count


@inline
def _step(
    shifts: Floats | None,
    periods: Floats,
    points: Ends,
    row: Any,
    other: Any,
    image: int,
    axis: int,
) -> float:
    difference = points.ends[other, axis] - points.starts[row, axis]
    if shifts is None:
        return shortest_way(difference, periods[axis])
    # Of two images that are equally near, a reversed pair gets the opposite one.
    sign = -1.0 if points.is_own and row > other else 1.0
    return float(difference - sign * shifts[image, axis])


@inline
def _nearest_image(
    shifts: Floats | None, norm: Norm | None, near: float, points: Ends, row: Any, other: Any
) -> int:
    if shifts is None:
        return 0
    best, least = 0, math.inf
    for image in range(len(shifts)):
        total = 0.0
        for axis in range(shifts.shape[1]):
            step = _step(shifts, shifts[0], points, row, other, image, axis)
            total = accumulate(total, abs(step), norm)
        if total < least:
            best, least = image, total
        if image == 0 and total < near:
            break
    return best


@inline
def _surely_nearest(shifts: Floats | None, norm: Norm | None) -> float:
    """A reduced distance below which no shift makes a step shorter."""
    if shifts is None:
        return math.inf
    least = math.inf
    for image in range(1, len(shifts)):
        whole = half = 0.0
        for component in shifts[image]:
            whole = accumulate(whole, abs(component), norm)
            half = accumulate(half, abs(component) / 2, norm)
        least = min(least, half, whole / 2)  # the last is for powers below 1
    return least * 0.999
