"""Nearest-image displacements and Euclidean distances between given points."""

import math

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.lattice import compact, short_reach
from periclust.geometry.space import Space, between_points
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, as_blocks, value_at, where_less
from periclust.runtime.workers import Workers

# Squares of numbers outside this range overflow or lose digits.
_TINY, _HUGE = 1e-140, 1e140


def displacements(starts: Floats, ends: Floats, cell: Cell) -> Floats:
    """Row by row, the shortest vector from a start to an image of its end."""
    result = _displacements_within(math.inf, starts, ends, cell)
    if cell.vectors is not None and not cell.periodic.all():
        # Short ones again, in the cell that an eps of their length gets, so that they round alike.
        reach = short_reach(compact(cell, reach=0))
        is_short = lengths(result) <= reach
        result[is_short] = _displacements_within(reach, starts[is_short], ends[is_short], cell)
    return result


def _displacements_within(reach: float, starts: Floats, ends: Floats, cell: Cell) -> Floats:
    workers = Workers(None, starts.size)
    starts, ends, space = _prepare(starts, ends, cell, workers, reach)
    result = np.empty(starts.shape)
    workers.over_rows(
        "Measuring", lambda a, b: _displace(space, starts[a:b], ends[a:b], result[a:b]), len(starts)
    )
    return result


def lengths(vectors: Floats) -> Floats:
    """Euclidean lengths of rows, summed in the order that the eps test uses."""
    with np.errstate(over="ignore"):
        result = np.sqrt(sum(column * column for column in vectors.T))
        is_extreme = (result < _TINY) | (result > _HUGE)
        result[is_extreme] = np.hypot.reduce(vectors[is_extreme], axis=1, initial=0.0)
    return np.asarray(result)


def pairwise_distances(starts: Floats, ends: Floats, cell: Cell) -> Floats:
    workers = Workers(None, starts.size * len(ends) // WIDTH)
    starts, ends, space = _prepare(starts, ends, cell, workers)
    result = np.empty((len(starts), len(ends)))
    if not _TINY < max(np.abs(starts).max(initial=0), np.abs(ends).max(initial=0)) < _HUGE:
        for row, start in enumerate(starts):
            result[row] = lengths(displacements(np.tile(start, (len(ends), 1)), ends, cell))
        return result
    blocks = as_blocks(starts), as_blocks(ends)
    workers.map(
        "Measuring",
        lambda start, stop: _measure_pairs(space, *blocks, result, start, stop),
        len(starts),
        workers.share(len(starts), most=1 + 10_000_000 // (1 + ends.size)),
    )
    return result


def _prepare(
    starts: Floats, ends: Floats, cell: Cell, workers: Workers, reach: float = math.inf
) -> tuple[Floats, Floats, Space]:
    cell = compact(cell, reach=reach)
    return wrap(starts, cell, workers), wrap(ends, cell, workers), Space.of(cell, reach=reach)


@kernel
def _measure_pairs(
    space: Space, starts: Floats, ends: Floats, result: Floats, start: int, stop: int
) -> None:
    for row in range(start, stop):
        for block in range(len(ends)):
            squares = between_points(space, starts, row, ends, block)
            for lane in range(min(WIDTH, result.shape[1] - block * WIDTH)):
                result[row, block * WIDTH + lane] = math.sqrt(value_at(squares, lane))


@kernel
def _displace(space: Space, starts: Floats, ends: Floats, result: Floats) -> None:
    for row in range(len(starts)):
        for axis in range(starts.shape[1]):
            result[row, axis] = ends[row, axis] - starts[row, axis]
        shorten(result[row], space.periods, space.shifts)


@inline
def shorten(difference: Floats, periods: Floats, shifts: Floats | None) -> None:
    """Turn the difference of two points of a compact cell into its shortest image, in place."""
    if shifts is None:
        for axis in range(len(difference)):
            difference[axis] = shortest_way(difference[axis], periods[axis])
        return
    best, best_square = 0, math.inf
    for image in range(len(shifts)):
        square = 0.0
        for axis in range(len(difference)):
            square += (difference[axis] - shifts[image, axis]) ** 2
        if square < best_square:
            best, best_square = image, square
    for axis in range(len(difference)):
        difference[axis] -= shifts[best, axis]


@inline
def shortest_way(difference: float, period: float) -> float:
    """The signed way round one axis, between two values inside its range."""
    is_longer = abs(difference) > period - abs(difference)
    return difference - math.copysign(period if is_longer else 0.0, difference)  # with no branch


@inline
def shortest_ways(differences: Lanes, period: float) -> Lanes:
    """`shortest_way` in every lane."""
    others = differences - where_less(differences, 0.0, -period, period)
    return where_less(abs(others), abs(differences), others, differences)
