"""Reduced distances from one point or box to the sixteen in a block.

Points and boxes go through one formula whose every step is monotonic, so a bound between boxes
holds for their points even after rounding, and pruning needs no safety margin.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from periclust.geometry.cell import Cell
from periclust.geometry.folding import Folding, fold
from periclust.geometry.images import image_shifts
from periclust.geometry.norms import Norm, accumulate
from periclust.runtime.arrays import Floats
from periclust.runtime.jit import inline
from periclust.runtime.lanes import Lanes, fill, load, pick, where_less


class Space(NamedTuple):
    """How to measure between points that lie in one compact cell."""

    periods: Floats  # inf on open axes
    wraps: bool  # whether any period can matter
    shifts: Floats | None  # the images of a skewed cell
    norm: Norm | None
    gates: Floats | None  # per further axis, the widest gap within any reach, and the period
    folding: Folding | None  # a quicker way through the shifts, which agrees with them to rounding

    @classmethod
    def of(cls, cell: Cell, norm: Norm | None = None, reach: float = math.inf) -> "Space":
        """Distances are exact up to `reach`, and beyond it never too small."""
        shifts = image_shifts(cell, 2.0 if norm is None else norm.power, reach)
        return cls(
            cell.periods, shifts is None and bool(cell.periodic.any()), shifts, norm, None, None
        )

    def folded(self, cell: Cell) -> "Space":
        """For Euclidean distances between any two points, where no boxes can narrow the images."""
        if self.shifts is None or self.norm is not None or self.gates is not None:
            return self
        return self._replace(folding=Folding.of(cell, self.shifts))

    def for_one_thread(self) -> "Space":
        """A copy that `narrowed` may reorder."""
        return self if self.shifts is None else self._replace(shifts=self.shifts.copy())


class Boxes(NamedTuple):
    """Blocks of lowest and highest corners. Points are boxes whose corners are the same."""

    low: Floats
    high: Floats


class _Measure(IntEnum):
    POINTS = 0
    NEAREST = 1
    FARTHEST = 2
    OWN = 3  # the farthest within each box


@inline
def between_points(space: Space, points: Floats, slot: int, others: Floats, block: int) -> Lanes:
    return _between_points(space, space.folding, points, slot, others, block)


@inline
def _between_points(
    space: Space, folding: Folding | None, points: Floats, slot: int, others: Floats, block: int
) -> Lanes:
    if folding is not None:
        return fold(folding, points, slot, others, block)[0]
    one, many = Boxes(points, points), Boxes(others, others)
    return _over_images(space, _Measure.POINTS, one, slot, many, block)


@inline
def nearest(space: Space, one: Boxes, slot: int, many: Boxes, block: int) -> Lanes:
    """No two points of the boxes are closer than this."""
    return _over_images(space, _Measure.NEAREST, one, slot, many, block)


@inline
def farthest(space: Space, one: Boxes, slot: int, many: Boxes, block: int) -> Lanes:
    """No two points of the boxes are farther apart than this."""
    return _over_images(space, _Measure.FARTHEST, one, slot, many, block)


@inline
def diameters(space: Space, boxes: Boxes, block: int) -> Lanes:
    """No two points of one box are farther apart than this."""
    total = fill(0.0)
    for axis in range(len(space.periods)):
        extent = load(boxes.high, block, axis) - load(boxes.low, block, axis)
        total = accumulate(total, min(extent, space.periods[axis] / 2), space.norm)
    return _gated(total, space.gates, len(space.periods), _Measure.OWN, boxes, 0, boxes, block)


@inline
def _over_images(
    space: Space, measure: _Measure, one: Boxes, slot: int, many: Boxes, block: int
) -> Lanes:
    if space.wraps:  # decided out here, so that the loop over axes stays in registers
        best = _over_axes(space, measure, True, 0, one, slot, many, block)
    else:
        best = fill(math.inf)
        for image in range(_count_images(space.shifts)):
            total = _over_axes(space, measure, False, image, one, slot, many, block)
            best = total if image == 0 else min(best, total)
    return _gated(best, space.gates, len(space.periods), measure, one, slot, many, block)


@inline
def _gated(
    total: Lanes,
    gates: Floats | None,
    first_axis: int,
    measure: _Measure,
    one: Boxes,
    slot: int,
    many: Boxes,
    block: int,
) -> Lanes:
    """Infinite where the gap along a further axis is too wide, so that every walk prunes by it."""
    if gates is None:
        return total
    for gate in range(len(gates)):
        axis, period = first_axis + gate, gates[gate, 1]
        low, high = load(many.low, block, axis), load(many.high, block, axis)
        above, below = pick(one.low, slot, axis) - high, low - pick(one.high, slot, axis)
        near, far = max(max(above, below), 0.0), -min(above, below)
        if measure == _Measure.OWN:
            gap = min(high - low, period / 2)
        elif measure == _Measure.FARTHEST:
            gap = min(min(far, period - near), period / 2)
        else:
            gap = min(near, period - far)
        total = where_less(gates[gate, 0], gap, math.inf, total)
    return total


@inline
def _over_axes(
    space: Space,
    measure: _Measure,
    wraps: bool,
    image: int,
    one: Boxes,
    slot: int,
    many: Boxes,
    block: int,
) -> Lanes:
    total = fill(0.0)
    for axis in range(len(space.periods)):
        shift, period = _shift(space.shifts, image, axis), space.periods[axis]
        # How far the one lies above the many, and below them; negative where they overlap.
        above = pick(one.low, slot, axis) - load(many.high, block, axis) - shift
        below = load(many.low, block, axis) - pick(one.high, slot, axis) - (0.0 - shift)
        if measure == _Measure.POINTS:
            near = far = abs(above)
        else:
            near, far = max(max(above, below), 0.0), -min(above, below)
        if measure == _Measure.FARTHEST:
            gap = min(min(far, period - near), period / 2) if wraps else far
        else:
            gap = min(near, period - far) if wraps else near
        total = accumulate(total, gap, space.norm)
    return total


@inline
def _count_images(shifts: Floats | None) -> int:
    if shifts is None:
        return 1
    return len(shifts)


@inline
def _shift(shifts: Floats | None, image: int, axis: int) -> float:
    if shifts is None:
        return 0.0
    return shifts[image, axis]  # type: ignore[no-any-return]


@inline
def narrowed(
    space: Space, limit: float, one: Boxes, slot: int, other: Boxes, other_slot: int
) -> Space:
    """The space without the periods and images that cannot bring two boxes within `limit`.

    Most boxes are far from every seam, and so are measured at the price of open space.
    """
    wraps = False
    if space.wraps:
        for axis in range(len(space.periods)):
            least, most = _steps_between(one, slot, other, other_slot, axis)
            far = max(most, -least)
            across = space.periods[axis] - far
            wraps |= across < far and accumulate(0.0, across, space.norm) <= limit
    (shifts,) = _images_in_reach(space.shifts, space.norm, limit, one, slot, other, other_slot)
    return Space(space.periods, wraps, shifts, space.norm, space.gates, None)


@inline
def _images_in_reach(
    shifts: Floats | None,
    norm: Norm | None,
    limit: float,
    one: Boxes,
    slot: int,
    other: Boxes,
    other_slot: int,
) -> tuple[Floats | None]:
    """Move the shifts of use in either direction to the front, in place, and return that part.

    None is of use that leaves the boxes farther apart than they are at most without one.
    """
    if shifts is None:
        return (shifts,)
    x, y = (
        _steps_between(one, slot, other, other_slot, 0),
        _steps_between(one, slot, other, other_slot, 1),
    )
    has_depth = shifts.shape[1] > 2  # a skewed cell has two axes or three
    z = _steps_between(one, slot, other, other_slot, 2) if has_depth else (0.0, 0.0)
    unshifted = accumulate(accumulate(0.0, max(x[1], -x[0]), norm), max(y[1], -y[0]), norm)
    limit, n_useful = min(limit, accumulate(unshifted, max(z[1], -z[0]), norm)), 0
    for image in range(len(shifts)):
        dx, dy, dz = shifts[image, 0], shifts[image, 1], shifts[image, 2] if has_depth else 0.0
        forwards = _with_gap(_with_gap(_with_gap(0.0, x, dx, norm), y, dy, norm), z, dz, norm)
        backwards = _with_gap(_with_gap(_with_gap(0.0, x, -dx, norm), y, -dy, norm), z, -dz, norm)
        if min(forwards, backwards) <= limit:
            for axis in range(shifts.shape[1]):
                displaced = shifts[n_useful, axis]
                shifts[n_useful, axis] = shifts[image, axis]
                shifts[image, axis] = displaced
            n_useful += 1
    return (shifts[:n_useful],)  # without reference counts, Numba returns no bare view


@inline
def _steps_between(
    one: Boxes, slot: int, other: Boxes, other_slot: int, axis: int
) -> tuple[float, float]:
    """The least and the most by which a point of one box lies above a point of the other."""
    least = pick(one.low, slot, axis) - pick(other.high, other_slot, axis)
    return least, pick(one.high, slot, axis) - pick(other.low, other_slot, axis)


@inline
def _with_gap(total: float, steps: tuple[float, float], shift: float, norm: Norm | None) -> float:
    below, above = steps[0] - shift, shift - steps[1]
    gap = below if below > above else above
    return float(accumulate(total, gap if gap > 0 else 0.0, norm))
