"""The memberships that given centres imply, and the sums that give the next centres."""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.displacement import shortest_ways
from periclust.geometry.folding import Folding, fold
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    empty_blocks,
    fill,
    load,
    pick,
    store,
    value_at,
    weight_blocks,
    where,
)
from periclust.runtime.workers import Workers

# Tasks are cut by the size of the data alone, so that sums do not depend on the threads.
_NUMBERS_PER_TASK = 1_000_000
_FEWEST_BLOCKS = 32


class PointBlocks(NamedTuple):
    """The points, as the kernels take them."""

    space: Space
    points: Floats  # blocks
    weights: Floats  # blocks, with 0 in the spare lanes
    n_points: int
    m: float

    @classmethod
    def of(cls, space: Space, points: Floats, weights: Floats | None, m: float) -> "PointBlocks":
        return cls(space, as_blocks(points), weight_blocks(weights, len(points)), len(points), m)


class Sums(NamedTuple):
    """Sums over the points, each weighted by its membership to the power m."""

    weights: Floats  # per centre
    offsets: Floats  # per centre and axis, of the shortest displacements to the points
    objective: float


def memberships_of(packed: PointBlocks, centers: Floats, workers: Workers) -> Floats:
    result, blocks = np.empty((packed.n_points, len(centers))), as_blocks(centers)

    def write(start: int, stop: int) -> None:
        _write_memberships(packed, blocks, empty_blocks(len(centers), 2), result, start, stop)

    workers.map("Assigning", write, len(packed.points), _chunk(centers))
    return result


def weighted_sums(packed: PointBlocks, centers: Floats, workers: Workers) -> Sums:
    (n_centers, n_axes), blocks = centers.shape, as_blocks(centers)

    def add(start: int, stop: int) -> Floats:
        sums = empty_blocks(n_centers, n_axes + 2)
        sums[:] = 0
        _add_sums(packed, blocks, empty_blocks(n_centers, 2), sums, start, stop)
        return np.asarray(sums.sum(axis=2))

    sums = np.sum(workers.map("Clustering", add, len(packed.points), _chunk(centers)), axis=0)
    return Sums(sums[:, n_axes], sums[:, :n_axes], float(sums[:, n_axes + 1].sum()))


def _chunk(centers: Floats) -> int:
    return max(_NUMBERS_PER_TASK // (WIDTH * centers.size), _FEWEST_BLOCKS, len(centers))


_SQUARE, _CLOSENESS = 0, 1  # rows of `scratch`


@routine
def _closeness(
    packed: PointBlocks, centers: Floats, scratch: Floats, block: int
) -> tuple[Lanes, Lanes]:
    """Memberships before their division by the sum. Return that sum and the least square.

    They are taken relative to the nearest centre, so no power overflows and 0 is a fine distance.
    """
    least, total = fill(math.inf), fill(0.0)
    for center in range(len(scratch)):
        square = between_points(packed.space, centers, center, packed.points, block)
        store(scratch, center, _SQUARE, square)
        least = min(least, square)
    for center in range(len(scratch)):
        square = load(scratch, center, _SQUARE)
        closeness = _power(where(square <= least, 1.0, least / square), 1 / (packed.m - 1))
        store(scratch, center, _CLOSENESS, closeness)
        total = total + closeness
    return total, least


@inline
def _power(base: Lanes, exponent: float) -> Lanes:
    """The exponents of m = 2, 1.5 and 3 are spared the general routine, which takes each lane."""
    if exponent == 1:
        return base
    if exponent == 2:
        return base * base
    return math.sqrt(base) if exponent == 0.5 else base**exponent


@kernel
def _write_memberships(
    packed: PointBlocks, centers: Floats, scratch: Floats, result: Floats, start: int, stop: int
) -> None:
    for block in range(start, stop):
        total, _ = _closeness(packed, centers, scratch, block)
        for center in range(len(scratch)):
            membership = load(scratch, center, _CLOSENESS) / total
            for lane in range(min(WIDTH, packed.n_points - block * WIDTH)):
                result[block * WIDTH + lane, center] = value_at(membership, lane)


@kernel
def _add_sums(
    packed: PointBlocks, centers: Floats, scratch: Floats, sums: Floats, start: int, stop: int
) -> None:
    n_axes = packed.points.shape[1]
    for block in range(start, stop):
        total, least = _closeness(packed, centers, scratch, block)
        common = load(packed.weights, block, 0) * _power(1.0 / total, packed.m)
        for center in range(len(scratch)):
            square = load(scratch, center, _SQUARE)
            # closeness ** m, since closeness ** (m - 1) is the ratio of the squares.
            ratio = where(square <= least, 1.0, least / square)
            weight = common * load(scratch, center, _CLOSENESS) * ratio
            _add_offsets(packed, packed.space.folding, centers, center, block, weight, sums)
            store(sums, center, n_axes, load(sums, center, n_axes) + weight)
            store(sums, center, n_axes + 1, load(sums, center, n_axes + 1) + weight * square)


@inline
def _add_offsets(
    packed: PointBlocks,
    folding: Folding | None,
    centers: Floats,
    center: int,
    block: int,
    weight: Lanes,
    sums: Floats,
) -> None:
    """Add each point's shortest displacement from the centre, times its weight."""
    points = packed.points
    if folding is not None:
        _, x, y, z = fold(folding, centers, center, points, block)
    for axis in range(points.shape[1]):
        if folding is None:
            offset = load(points, block, axis) - pick(centers, center, axis)
            offset = shortest_ways(offset, packed.space.periods[axis])
        else:
            offset = x if axis == 0 else y if axis == 1 else z
        store(sums, center, axis, load(sums, center, axis) + weight * offset)
