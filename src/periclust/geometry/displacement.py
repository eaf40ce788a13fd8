"""Nearest-image displacements and Euclidean distances between given points."""

import math
from functools import partial

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.folding import Folding, subtract_nearest_image
from periclust.geometry.images import compact, short_reach
from periclust.geometry.space import Space, between_points
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    empty_blocks,
    fill_block,
    store,
    where_less,
)
from periclust.runtime.workers import Workers

# Squares of numbers outside this range overflow or lose digits.
_TINY, _HUGE = 1e-140, 1e140


def displacements(starts: Floats, ends: Floats, cell: Cell) -> Floats:
    """Row by row, the shortest vector from a start to an image of its end.

    A single start or end serves all rows.
    """
    result = _displacements_within(math.inf, starts, ends, cell)
    if not cell.periodic.all() and (vectors := compact(cell, reach=0).vectors) is not None:
        # Short ones again, in the cell that an eps of their length gets, so that they round alike.
        reach = short_reach(vectors, cell.periodic)
        is_short = lengths(result) <= reach
        starts, ends = (points[is_short] for points in np.broadcast_arrays(starts, ends))
        result[is_short] = _displacements_within(reach, starts, ends, cell)
    return result


def _displacements_within(reach: float, starts: Floats, ends: Floats, cell: Cell) -> Floats:
    result = np.empty(ends.shape if len(starts) == 1 else starts.shape)
    workers = Workers(None, result.size)
    starts, ends, space = _prepare(starts, ends, cell, workers, reach)
    workers.over_rows("Measuring", partial(_displace, space, starts, ends, result), len(result))
    return result


def lengths(vectors: Floats) -> Floats:
    """Euclidean lengths of rows, summed in the order that the eps test uses."""
    result = np.empty(len(vectors))
    _measure_rows(read_only(np.ascontiguousarray(vectors)), result)
    return result


def pairwise_distances(starts: Floats, ends: Floats, cell: Cell) -> Floats:
    workers = Workers(None, starts.size * len(ends) // WIDTH)
    starts, ends, space = _prepare(starts, ends, cell, workers)
    result = np.empty((len(starts), len(ends)))
    if not _TINY < max(np.abs(starts).max(initial=0), np.abs(ends).max(initial=0)) < _HUGE:
        for row, start in enumerate(starts):
            result[row] = lengths(displacements(start[None], ends, cell))
        return result
    blocks = as_blocks(ends)

    def measure_rows(first: int, stop: int) -> None:
        scratch = empty_blocks(2, starts.shape[1])
        _measure_pairs(space, starts[first:stop], blocks, scratch, result[first:stop])

    chunk = workers.share(len(starts), WIDTH, WIDTH + 10_000_000 // (1 + ends.size))
    workers.map("Measuring", measure_rows, len(starts), chunk)
    return result


def _prepare(
    starts: Floats, ends: Floats, cell: Cell, workers: Workers, reach: float = math.inf
) -> tuple[Floats, Floats, Space]:
    cell = compact(cell, reach=reach)
    space = Space.of(cell, reach=reach).folded(cell)
    return wrap(starts, cell, workers), wrap(ends, cell, workers), space


@kernel
def _measure_pairs(
    space: Space, starts: Floats, ends: Floats, scratch: Floats, result: Floats
) -> None:
    """Sixteen starts at a time. The first block of `scratch` holds them, the second lengths."""
    for first in range(0, len(starts), WIDTH):
        fill_block(starts, first, scratch, 0)
        rows = result[first : first + WIDTH]
        for end in range(rows.shape[1]):
            store(scratch, 1, 0, math.sqrt(between_points(space, ends, end, scratch, 0)))
            for lane in range(len(rows)):
                rows[lane, end] = scratch[1, 0, lane]


@kernel
def _displace(
    space: Space, starts: Floats, ends: Floats, result: Floats, first: int, stop: int
) -> None:
    for row in range(first, stop):
        start, end, step = (
            starts[min(row, len(starts) - 1)],
            ends[min(row, len(ends) - 1)],
            result[row],
        )
        for axis in range(len(step)):
            step[axis] = end[axis] - start[axis]
        shorten(step, space.periods, space.folding)


@kernel
def _measure_rows(vectors: Floats, result: Floats) -> None:
    for row in range(len(vectors)):
        square = 0.0
        for axis in range(vectors.shape[1]):
            square += vectors[row, axis] * vectors[row, axis]
        length = math.sqrt(square)
        if not _TINY <= length <= _HUGE:
            length = 0.0
            for axis in range(vectors.shape[1]):
                length = math.hypot(length, vectors[row, axis])
        result[row] = length


@inline
def shorten(difference: Floats, periods: Floats, folding: Folding | None) -> None:
    """Turn the difference of two points of a compact cell into its shortest image, in place."""
    for axis in range(len(difference)):
        difference[axis] = shortest_way(difference[axis], periods[axis])
    subtract_nearest_image(folding, difference)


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
