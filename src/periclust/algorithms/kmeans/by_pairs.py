"""Finds nearest centres by measuring every pair, which needs no preparation."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.totals import Totals, squared_step
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.jit import kernel
from periclust.runtime.lanes import (
    WIDTH,
    as_blocks,
    empty_blocks,
    fill,
    fill_block,
    store,
    where_less,
)
from periclust.runtime.workers import Workers

_POINTS, _FOUND = range(2)  # the blocks of the scratch space


class ByPairs(NamedTuple):
    points: Floats
    weights: Floats | None
    space: Space
    workers: Workers

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        (n_centers, n_axes), centers = centers.shape, np.array(centers)
        weights = read_only(np.empty(0) if self.weights is None else self.weights)
        wanted = np.empty(0, np.int32) if labels is None else labels
        blocks = as_blocks(centers)

        def assign_rows(start: int, stop: int) -> Totals:
            totals, rows = Totals.zeros(n_centers, n_axes), slice(start, stop)
            scratch = empty_blocks(2, max(n_axes, 2)), np.empty(n_axes + WIDTH)[:n_axes]
            given = self.points[rows], weights[rows], wanted[rows]
            _assign(self.space, *given, centers, blocks, totals, *scratch)
            return totals

        return Totals.sum(self.workers.over_rows("Assigning", assign_rows, *self.points.shape))


@kernel
def _assign(
    space: Space,
    points: Floats,
    weights: Floats,
    labels: Integers,
    centers: Floats,
    blocks: Floats,
    totals: Totals,
    scratch: Floats,
    step: Floats,
) -> None:
    """Empty `weights` are all 1, and empty `labels` are not wanted."""
    n_rows, n_axes = points.shape
    for first in range(0, n_rows, WIDTH):
        fill_block(points, first, scratch, _POINTS)
        closest, least = fill(0.0), fill(math.inf)
        for center in range(len(centers)):
            squares = between_points(space, blocks, center, scratch, _POINTS)
            closest = where_less(squares, least, float(center), closest)
            least = min(least, squares)
        store(scratch, _FOUND, 0, closest)
        store(scratch, _FOUND, 1, least)

        for lane in range(min(WIDTH, n_rows - first)):
            row, label = np.uint64(first + lane), np.uint32(scratch[_FOUND, 0, lane])
            weight = weights[row] if len(weights) else 1.0
            totals.weights[label] += weight
            totals.squares[label] += weight * scratch[_FOUND, 1, lane]
            if len(labels):
                labels[row] = label
                continue
            squared_step(space, centers, int(label), points, first + lane, step)
            for axis in range(n_axes):
                totals.offsets[label, axis] += weight * step[axis]
