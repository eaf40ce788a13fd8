"""Finds nearest centres point by point, skipping those that the triangle inequality rules out.

Centres are split into groups, and each point keeps a lower bound on its distance to each group
(Yinyang k-means; with one group, Hamerly's). That holds in any box and any dimension.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import Totals
from periclust.geometry.displacement import shorten, shortest_way
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.intrinsics import add_in_any_order, lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, as_blocks, load, smallest, where
from periclust.runtime.workers import Workers
from periclust.spatial.ordering import sort_into_leaves

_MAX_GROUPS = 32
# Bounds give way by this share at each step, which is far more than rounding can take.
_SLACK = 1e-12


class _Points(NamedTuple):
    coordinates: Floats
    weights: Floats
    labels: Integers
    lower: Floats  # per group, a bound on the distance to any of its centres but the point's own


class _Centers(NamedTuple):
    coordinates: Floats
    blocks: Floats  # the same, neighbours together
    spare: Floats  # blocks: inf in the lanes that hold no centre, else 0
    numbers: Integers  # per slot, rising within each block
    slots: Integers  # per centre
    group_size: int  # in blocks
    drifts: Floats  # per group, the farthest that a centre has moved since the last pass


class _Scratch(NamedTuple):
    step: Floats  # from a point's centre to it
    point: Floats  # a block with the point in its first lane
    cancelled: Flags


class ByBounds:
    def __init__(
        self, points: Floats, weights: Floats | None, space: Space, workers: Workers
    ) -> None:
        self._coordinates, self._space, self._workers = points, space, workers
        self._weights = read_only(np.ones(len(points)) if weights is None else weights)
        lengths = space.periods[space.periods < np.inf] if space.shifts is None else space.shifts
        self._rounding = 1e-14 * np.abs(lengths).max(initial=0)
        self._centers: _Centers | None = None

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        if self._centers is None or len(self._centers.coordinates) != len(centers):
            self._centers = self._start(centers)
        self._centers = moved = self._move(self._centers, centers)
        n_rows, n_axes = self._coordinates.shape

        def assign_rows(start: int, stop: int) -> Totals:
            totals = Totals.zeros(*centers.shape)
            step = np.empty(n_axes + 16)[:n_axes]  # padded, so that no two threads share a line
            scratch = _Scratch(step, np.empty((1, n_axes, WIDTH)), self._workers.cancelled)
            _assign(self._space, self._points, moved, scratch, totals, start, stop)
            return totals

        chunk = max(-(-n_rows // 32), 2 * len(centers), 1 + 100_000 // (n_axes + 8))
        totals = Totals.sum(self._workers.map("Assigning", assign_rows, n_rows, chunk))
        if labels is not None:
            labels[:] = self._points.labels
        return totals

    def _start(self, centers: Floats) -> _Centers:
        """Group the centres, and forget all bounds."""
        n_centers, n_blocks = len(centers), -(-len(centers) // WIDTH)
        numbers = np.arange(n_blocks * WIDTH)
        if n_blocks > 1 and len(self._coordinates) > 10_000:
            numbers[:n_centers] = sort_into_leaves(read_only(centers), self._workers).rows
            numbers.reshape(n_blocks, WIDTH).sort()
        group_size = -(-n_blocks // _MAX_GROUPS)
        n_rows, n_groups = len(self._coordinates), -(-n_blocks // group_size)
        self._points = _Points(
            self._coordinates,
            self._weights,
            np.zeros(n_rows, np.int32),
            np.zeros((n_rows, n_groups)),
        )
        spare = np.where(numbers < n_centers, 0, np.inf).reshape(n_blocks, 1, WIDTH)
        slots = np.argsort(numbers[:n_centers])
        return _Centers(centers, spare, spare, numbers, slots, group_size, np.zeros(n_groups))

    def _move(self, old: _Centers, centers: Floats) -> _Centers:
        centers = np.array(centers)
        drifts = np.zeros_like(old.drifts)
        steps = centers - old.coordinates
        _measure_drifts(self._space, steps, old.slots, old.group_size * WIDTH, drifts)
        return old._replace(
            coordinates=centers,
            blocks=as_blocks(centers[old.numbers[: len(centers)]]),
            drifts=drifts * (1 + _SLACK) + self._rounding,
        )


@kernel
def _measure_drifts(
    space: Space, steps: Floats, slots: Integers, group_slots: int, drifts: Floats
) -> None:
    for center in range(len(steps)):
        shorten(steps[center], space.periods, space.shifts)
        square = 0.0
        for axis in range(steps.shape[1]):
            square += steps[center, axis] ** 2
        group = slots[center] // group_slots
        drifts[group] = max(drifts[group], math.sqrt(square))


@kernel
def _assign(
    space: Space,
    points: _Points,
    centers: _Centers,
    scratch: _Scratch,
    totals: Totals,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        label = points.labels[row]
        square = _step_from(space, space.shifts, points, row, centers, label, scratch.step)
        reach, n_in_reach = math.sqrt(square), 0
        for group in range(len(centers.drifts)):
            bound = points.lower[row, group] * (1 - _SLACK) - centers.drifts[group]
            points.lower[row, group] = bound
            n_in_reach += not bound > reach
        if n_in_reach:
            if scratch.cancelled[0]:
                return
            nearest = _search(space, points, row, centers, label, reach, scratch.point)
            if nearest != label:
                points.labels[row] = label = nearest
                square = _step_from(space, space.shifts, points, row, centers, label, scratch.step)
        weight = points.weights[row]
        totals.weights[label] += weight
        totals.squares[label] += weight * square
        for axis in range(len(scratch.step)):
            totals.pulls[label, axis] += weight * scratch.step[axis]


@inline
def _step_from(
    space: Space,
    shifts: Floats | None,
    points: _Points,
    row: int,
    centers: _Centers,
    center: int,
    step: Floats,
) -> float:
    """Write the shortest step from a centre to a point, and return its squared length."""
    square = 0.0
    for axis in range(len(step)):
        difference = points.coordinates[row, axis] - centers.coordinates[center, axis]
        step[axis] = way = shortest_way(difference, space.periods[axis])
        square = add_in_any_order(square, way * way)
    if shifts is None:
        return square
    # Within half of the shortest lattice vector, no other image is nearer.
    shortest = 0.0
    for axis in range(len(step)):
        shortest += shifts[1, axis] ** 2
    if 4 * square < shortest:
        return square
    shorten(step, space.periods, shifts)
    square = 0.0
    for axis in range(len(step)):
        square += step[axis] ** 2
    return square


@inline
def _search(
    space: Space,
    points: _Points,
    row: int,
    centers: _Centers,
    label: int,
    reach: float,
    point: Floats,
) -> int:
    """Measure the groups that may hold a centre within `reach`. Return the nearest centre."""
    for axis in range(len(space.periods)):
        point[0, axis, 0] = points.coordinates[row, axis]
    own_group = centers.slots[label] // WIDTH // centers.group_size
    best, best_square, best_group, runner_up = label, math.inf, own_group, 0.0
    for group in range(len(centers.drifts)):
        if points.lower[row, group] > reach and group != own_group:
            continue
        first = second = math.inf
        found = len(centers.numbers)
        start = group * centers.group_size
        for block in range(start, min(start + centers.group_size, len(centers.blocks))):
            squares = between_points(space, point, 0, centers.blocks, block)
            squares = squares + load(centers.spare, block, 0)
            least = smallest(squares)
            if least > first or least > best_square:
                first, second = min(first, least), min(second, max(first, least))
                continue
            lane = lowest_bit(squares <= least)
            number = centers.numbers[block * WIDTH + lane]
            found = number if least < first else min(found, number)
            first, second = least, min(first, smallest(where(1 << lane, math.inf, squares)))
        points.lower[row, group] = math.sqrt(first)
        if first < best_square or (first == best_square and found < best):
            best, best_square, best_group, runner_up = found, first, group, second
    points.lower[row, best_group] = math.sqrt(runner_up)
    return best
