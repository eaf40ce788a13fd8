"""Brings points into a cell. Points that are already inside keep every bit."""

import numpy as np

from periclust.errors import InputError
from periclust.geometry.cell import Cell
from periclust.geometry.lattice import Lattice, fraction_of
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers

# A point on a skewed face may compute as just outside it; it is not moved for that.
_ON_FACE = 1e-13
# Each round removes fifteen digits of distance from the cell, of at most 308.
_MAX_ROUNDS = 25


def wrap(points: Floats, cell: Cell, workers: Workers) -> Floats:
    """The points inside the cell, read-only. Nothing is copied if all are inside already."""
    points = read_only(points)
    if not cell.periodic.any():
        return points
    wrapped = np.empty_like(points)  # costs nothing until it is written
    lattice = None if cell.vectors is None else Lattice.of(cell)
    low, high = cell.low.max(), cell.high.min()

    def wrap_rows(start: int, stop: int) -> bool:
        source, target = points[start:stop], wrapped[start:stop]
        if lattice is None:
            if low <= source.min() and source.max() < high:
                return False
            return _wrap_rectangular(source, target, cell.low, cell.high, cell.periods)
        is_moved = _wrap_skewed(source, target, lattice)
        if is_moved and not np.isfinite(target).all():
            row = start + np.isfinite(target).all(axis=1).argmin()
            raise InputError(f"Row {row} lies too far from the skewed cell to be wrapped into it.")
        return is_moved

    def copy_unless_wrapped(start: int, stop: int) -> None:
        if not is_written[start]:
            wrapped[start:stop] = points[start:stop]

    is_written = dict(
        workers.over_rows("Wrapping", lambda a, b: (a, wrap_rows(a, b)), *points.shape)
    )
    if not any(is_written.values()):
        return points
    workers.over_rows("Wrapping", copy_unless_wrapped, *points.shape)
    return read_only(wrapped)


@kernel
def _wrap_rectangular(
    points: Floats, wrapped: Floats, low: Floats, high: Floats, periods: Floats
) -> bool:
    """Write the wrapped points, unless all are inside; say whether they were written."""
    n_rows, n_axes = points.shape
    is_any_outside = False
    for row in range(n_rows):
        for axis in range(n_axes):
            is_any_outside |= (points[row, axis] < low[axis]) | (points[row, axis] >= high[axis])
    if not is_any_outside:
        return False
    for row in range(n_rows):
        for axis in range(n_axes):
            value = points[row, axis]
            if value < low[axis] or value >= high[axis]:
                value = wrap_value(value, low[axis], high[axis], periods[axis])
            wrapped[row, axis] = value
    return True


@inline
def wrap_value(value: float, low: float, high: float, period: float) -> float:
    # Whole periods are removed in one exact step, so that ties on a lattice stay ties.
    if abs(value - low) > 2 * period:
        value = np.fmod(value, period)
    value -= period * np.floor((value - low) / period)
    if value < low:
        value += period
    return value if low <= value < high else low  # rounding can land exactly on `high`


@kernel
def _wrap_skewed(points: Floats, wrapped: Floats, lattice: Lattice) -> bool:
    """Write the wrapped points, unless all are inside; say whether they were written."""
    n_rows, n_axes = points.shape
    is_any_outside = False
    last, origin = n_axes - 1, lattice.origin
    for dual in lattice.duals:  # `fraction_of`, spelled out for two axes or three
        depth = dual[last] if n_axes > 2 else 0.0
        for row in range(n_rows):
            fraction = (points[row, 0] - origin[0]) * dual[0] + (points[row, 1] - origin[1]) * dual[
                1
            ]
            fraction += (points[row, np.uint64(last)] - origin[last]) * depth
            is_any_outside |= not ((fraction >= -_ON_FACE) & (fraction < 1))
    if not is_any_outside:
        return False
    for row in range(n_rows):
        for axis in range(n_axes):
            wrapped[row, axis] = points[row, axis]
        for _ in range(_MAX_ROUNDS):
            is_far = False
            for vector in range(len(lattice.vectors)):
                count = _cells_off(fraction_of(wrapped, row, lattice, vector))
                is_far |= abs(count) > 100
                for axis in range(n_axes):
                    wrapped[row, axis] -= count * lattice.vectors[vector, axis]
            if not is_far:
                break
    return True


@inline
def _cells_off(fraction: float) -> float:
    return 0.0 if -_ON_FACE <= fraction < 1 else float(np.floor(fraction + _ON_FACE))
