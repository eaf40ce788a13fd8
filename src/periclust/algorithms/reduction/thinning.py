"""Step two: k-means in every group, and the real point nearest to each centre.

All groups share one run of Lloyd's iteration, in which a point sees the centres of its own piece.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans import lloyd
from periclust.algorithms.kmeans.totals import Totals, add_point, squared_step
from periclust.algorithms.reduction.dataset import Dataset
from periclust.algorithms.reduction.passes import Groups
from periclust.algorithms.reduction.splitting import Seeds, split
from periclust.errors import InputError
from periclust.geometry.space import Boxes, Space, between_points, narrowed, nearest
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    empty_blocks,
    fill,
    lanes_before,
    largest,
    load,
    smallest,
    value_at,
    where,
)

MAX_ITER, _ROUGH_ITER = 15, 6


class Partition(NamedTuple):
    members: Integers  # the points that are in a group, with near ones close together
    labels: Integers  # per member, its cell
    kept: Integers  # per cell, the member that stands for it

    def representatives(self, n_points: int) -> Integers:
        """Each point's representative among the points, or -1 if it is in no group."""
        representatives = np.full(n_points, -1)
        representatives[self.members] = self.members[self.kept][self.labels]
        return representatives


def thin(data: Dataset, groups: Groups, is_rough: bool = False) -> Partition:
    """`is_rough` if the cells will be divided further."""
    n_steps = _ROUGH_ITER if is_rough else MAX_ITER
    data = data._replace(weights=data.shares())
    start, geometry = split(data, groups), data.geometry
    points = read_only(data.points.take(start.members, axis=0))
    weights = read_only(data.weights[start.members])
    assigner = _WithinPieces(data._replace(points=points, weights=weights), start, n_steps)
    solver = lloyd.Solver(points, weights, geometry, assigner, data.workers, has_fixed_order=True)
    centers, _ = lloyd.run(solver, start.centers, n_steps, tolerance=0.0)
    labels = np.empty(len(points), np.int64)
    _require_distances(assigner.assign(centers, labels).squares[np.bincount(labels) > 1])
    return Partition(start.members, labels, assigner.closest)


def _require_distances(scatters: Floats) -> None:
    """Of the cells with several points. These are distinct, so a scatter of 0 has underflowed."""
    if 2 * np.count_nonzero(scatters) < len(scatters):
        raise InputError(
            "Most rows are too close together beside the largest values: floats cannot hold both "
            "squares. Remove those values, or take the logarithm of their column."
        )


class _Points(NamedTuple):
    coordinates: Floats
    blocks: Floats
    weights: Floats
    labels: Integers


class _Centers(NamedTuple):
    coordinates: Floats
    blocks: Floats
    sizes: Integers  # in points
    closest: Integers  # of those points
    least: Floats  # its squared distance


class _Scratch(NamedTuple):
    box: Boxes  # around the block in hand in the first lane, and its piece's centres in the second
    step: Floats
    cancelled: Flags


class _WithinPieces:
    """An assigner for Lloyd's iteration. No centre gives up its last point."""

    def __init__(self, data: Dataset, start: Seeds, n_steps: int) -> None:
        self._data, self._start, self._sizes = data, start, np.diff(start.edges)
        labels = np.arange(len(self._sizes)).repeat(self._sizes)
        self._points = _Points(data.points, as_blocks(data.points), data.weights, labels)
        self._centers = np.full(start.centers.shape, np.nan)
        self._totals = Totals.zeros(*start.centers.shape)
        # At first a centre goes twice the way to its mean. Its points are then as near as before,
        # so the cost cannot rise, and it leaves the shallow minimum in which the cuts have put it.
        self._strides = iter([2] * math.ceil(n_steps / 2))
        self.closest = np.empty(len(self._sizes), np.int64)

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        (n_centers, n_axes), workers, totals = centers.shape, self._data.workers, self._totals
        space, pieces, edges = self._data.geometry.space, self._start.pieces, self._start.edges
        has_moved = np.logical_or.reduceat((centers != self._centers).any(axis=1), pieces[:-1])
        busy = np.column_stack([pieces[:-1], pieces[1:]])[has_moved]
        self._centers, least = centers.copy(), np.empty(n_centers)
        moved = _Centers(self._centers, as_blocks(centers), self._sizes, self.closest, least)

        def assign_pieces(start: int, stop: int) -> None:
            box = Boxes(empty_blocks(1, n_axes), empty_blocks(1, n_axes))
            scratch = _Scratch(box, np.empty(n_axes + 16)[:n_axes], workers.cancelled)
            own = space.for_one_thread()
            _assign(own, self._points, moved, totals, scratch, busy[start:stop], edges)

        workers.map("Moving centres", assign_pieces, len(busy), workers.share(len(busy)))
        # Without the offsets that are only rounding, a piece comes to rest and is skipped.
        squared_offsets = np.einsum("ij,ij->i", totals.offsets, totals.offsets)
        totals.offsets[squared_offsets <= 1e-18 * totals.weights * totals.squares] = 0
        if labels is not None:
            labels[:] = self._points.labels
        return totals._replace(offsets=totals.offsets * next(self._strides, 1))


@kernel
def _assign(
    space: Space,
    points: _Points,
    centers: _Centers,
    totals: Totals,
    scratch: _Scratch,
    pieces: Integers,
    edges: Integers,
) -> None:
    for piece in range(len(pieces)):
        first_center, center_stop = pieces[piece, 0], pieces[piece, 1]
        for center in range(first_center, center_stop):
            totals.weights[center] = totals.squares[center] = 0.0
            centers.least[center] = math.inf
            for axis in range(len(scratch.step)):
                totals.offsets[center, axis] = 0.0
        for axis in range(len(scratch.step)):
            low = high = centers.coordinates[first_center, axis]
            for center in range(first_center, center_stop):
                value = centers.coordinates[center, axis]
                low, high = min(low, value), max(high, value)
            scratch.box.low[0, axis, 1], scratch.box.high[0, axis, 1] = low, high
        start, stop = edges[first_center], edges[center_stop]
        for block in range(start // WIDTH, (stop - 1) // WIDTH + 1):
            if scratch.cancelled[0]:
                return
            lanes = _lanes_within(block, start, stop)
            found = _search(
                space, points, block, lanes, centers, first_center, center_stop, scratch
            )
            for lane in bits(lanes):
                point, label = block * WIDTH + lane, int(value_at(found, lane))
                if centers.sizes[points.labels[point]] > 1:
                    centers.sizes[points.labels[point]] -= 1
                    centers.sizes[label] += 1
                    points.labels[point] = label
                _add(space, points, point, centers, totals, scratch.step)


@inline
def _lanes_within(block: int, start: int, stop: int) -> int:
    return lanes_before(stop, block) - lanes_before(start, block)


@inline
def _search(
    space: Space,
    points: _Points,
    block: int,
    lanes: int,
    centers: _Centers,
    start: int,
    stop: int,
    scratch: _Scratch,
) -> Lanes:
    """The nearest centre of each point in some lanes. Those out of their box's reach go unseen."""
    for axis in range(len(scratch.step)):
        values = load(points.blocks, block, axis)
        scratch.box.low[0, axis, 0] = smallest(where(lanes, values, math.inf))
        scratch.box.high[0, axis, 0] = largest(where(lanes, values, -math.inf))
    least, found, previous = where(lanes, math.inf, 0.0), fill(float(start)), -1
    for lane in bits(lanes):  # the present centres bring the reach down at once
        center = points.labels[block * WIDTH + lane]
        if center != previous:
            squares = between_points(space, centers.blocks, center, points.blocks, block)
            least, found = min(least, squares), where(squares < least, float(center), found)
        previous = center
    spots = Boxes(centers.blocks, centers.blocks)
    near = narrowed(space, largest(least), scratch.box, 0, scratch.box, 1)
    for others in range(start // WIDTH, (stop - 1) // WIDTH + 1):
        in_reach = nearest(near, scratch.box, 0, spots, others) < largest(least)
        for lane in bits(in_reach & _lanes_within(others, start, stop)):
            center = others * WIDTH + lane
            squares = between_points(near, centers.blocks, center, points.blocks, block)
            least, found = min(least, squares), where(squares < least, float(center), found)
    return found


@inline
def _add(
    space: Space, points: _Points, point: int, centers: _Centers, totals: Totals, step: Floats
) -> None:
    label = points.labels[point]
    square = squared_step(space, centers.coordinates, label, points.coordinates, point, step)
    add_point(totals, label, points.weights[point], step, square)
    if square < centers.least[label]:
        centers.least[label], centers.closest[label] = square, point
