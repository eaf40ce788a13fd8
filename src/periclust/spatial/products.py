"""Rules pairs out by a matrix product, where there are too many axes for boxes to.

In open space |a - b|^2 = |a|^2 + |b|^2 - 2 a.b, which BLAS gives for all pairs at once, in single
precision. The norms are shortened by more than all rounding can add, so the result is a *bound*
that is never above the squared distance. The pairs that it leaves in doubt are measured exactly.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from periclust.geometry.norms import accumulate
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline
from periclust.runtime.lanes import WIDTH
from periclust.runtime.memory import has_room
from periclust.runtime.workers import Workers
from periclust.spatial.tree import Tree, slots_of

_FEWEST_AXES, _MOST_AXES = 24, 100_000
_LEAST_SEARCHED = 0.03  # the share of a tree that a search opens, from which products are faster
_MOST_KEPT = 1 << 31  # bytes
_TILE, _BATCH_FLOATS = 512, 1 << 24
_UNDERFLOW = 1e-30


class Batch(NamedTuple):
    """Some queries, and their bounds to all the targets."""

    slots: Integers
    points: Floats  # rows
    bounds: Floats  # blocks, in single precision
    lines: Integers  # per query, where its bounds are
    square_unit: float  # of the bounds
    targets: Floats  # rows
    target_slots: Integers


class Products:
    """The points of a tree as a matrix. `extent` covers them and all queries."""

    def __init__(self, tree: Tree, extent: float, workers: Workers) -> None:
        self._tree, self._workers, self.slots = tree, workers, slots_of(tree.lanes_of())
        n_rows, n_axes = len(self.slots), tree.points.shape[1]
        sample = np.sort(tree.points[:: tree.n_leaves // 64 + 1, :, 0], axis=0)
        self._origin, self._unit = sample[len(sample) // 2], math.ldexp(1, math.frexp(extent)[1])
        self._slack = 4 * (n_axes + 4) * 2.0**-24
        self._points = np.empty((n_rows, n_axes))
        self._kept: Any = None
        self._matrix = np.zeros((-(-n_rows // WIDTH) * WIDTH, n_axes + 2), np.float32)
        self._matrix[n_rows:, -2] = 1e30  # out of every reach

        def convert(rows: slice) -> None:
            self._points[rows] = _rows_at(tree, self.slots[rows])
            self._matrix[rows] = self._extended(self._points[rows])

        workers.over_rows("Indexing", lambda a, b: convert(slice(a, b)), n_rows, n_axes)

    @classmethod
    def if_faster(
        cls, space: Space, tree: Tree, extent: float, workers: Workers
    ) -> "Products | None":
        is_plain = not space.wraps and space.norm is None and space.gates is None
        if not (is_plain and _FEWEST_AXES <= len(space.periods) <= _MOST_AXES):
            return None
        if tree.n_leaves < WIDTH or not 1e-100 < extent < 1e100:
            return None
        products = cls(tree, extent, workers)
        return products if products._share_searched() > _LEAST_SEARCHED else None

    def keep_bounds(self) -> None:
        """If there is room, work out the bounds between its own points once, and half as many."""
        size = len(self._matrix)
        if (n_bytes := 4 * size * size) > _MOST_KEPT or not has_room(4 * n_bytes):
            return
        kept, starts = np.empty((size, size), np.float32), range(0, size, _TILE)
        tiles = [(one, other) for one in starts for other in starts if other <= one]

        def multiply(tile: int, _: int) -> None:
            rows, columns = (slice(start, start + _TILE) for start in tiles[tile])
            kept[rows, columns] = bounds = _as_left(self._matrix[rows]) @ self._matrix[columns].T
            kept[columns, rows] = bounds.T

        with _blas().limit(limits=1):
            self._workers.map("Multiplying", multiply, len(tiles), 1)
        self._kept = kept

    def in_batches(
        self, stage: str, queries: Tree, slots: Integers, task: Callable[[Batch], None]
    ) -> None:
        def run(start: int, stop: int) -> None:
            task(self._batch(queries, slots[start:stop]))

        most = min(max(_BATCH_FLOATS // len(self.slots), WIDTH), _TILE)
        with _blas().limit(limits=1):
            self._workers.map(
                stage, run, len(slots), self._workers.share(len(slots), most // 2, most)
            )

    def reach_of(self, batch: Batch, k: int) -> Floats:
        """Per query, a bound that those to its k nearest do not pass."""
        n_classes = min(max(4 * k, 256), len(self.slots))
        bounds = batch.bounds.reshape(len(batch.bounds), -1)
        bounds = bounds[:, : len(self.slots) // n_classes * n_classes]
        by_class = bounds.reshape(len(bounds), -1, n_classes)
        # The least of each class belongs to another point, and there are few of those to rank.
        least = np.array([by_class[line].min(axis=0) for line in batch.lines])
        norms = np.square((batch.points - self._origin) / self._unit).sum(axis=1)
        kth = np.partition(least, k - 1)[:, k - 1]
        return np.asarray((kth + 6 * self._slack * norms + 8 * _UNDERFLOW) / (1 - 4 * self._slack))

    def _batch(self, queries: Tree, slots: Integers) -> Batch:
        if self._kept is not None and queries is self._tree:
            lines = self.slots.searchsorted(slots)
            points, bounds = self._points[lines], self._kept
        else:
            lines, points = np.arange(len(slots)), _rows_at(queries, slots)
            bounds = _as_left(self._extended(points)) @ self._matrix.T
        blocks = bounds.reshape(len(bounds), -1, WIDTH)
        return Batch(slots, points, blocks, lines, self._unit**2, self._points, self.slots)

    def _extended(self, points: Floats) -> Any:
        """Each row in the unit, followed by its shortened norm and a one."""
        matrix = np.ones((len(points), points.shape[1] + 2), np.float32)
        matrix[:, :-2] = (points - self._origin) / self._unit
        norms = np.einsum("ij,ij->i", matrix[:, :-2], matrix[:, :-2])
        matrix[:, -2] = norms * (1 - self._slack) - _UNDERFLOW
        return matrix

    def _share_searched(self) -> float:
        """Of some leaves, how many a few points have to open for their ten nearest."""
        tree, slots = self._tree, self.slots[:: len(self.slots) // 6]
        with _blas().limit(limits=1):
            batch = self._batch(tree, slots)
        leaves = tree.place[: tree.n_leaves : tree.n_leaves // 100 + 1]
        low, high = (corner[leaves // WIDTH, :, leaves % WIDTH] for corner in tree.boxes)
        gaps = [np.square(row - row.clip(low, high)).sum(axis=1) for row in batch.points]
        return float(np.mean(gaps <= self.reach_of(batch, 10)[:, None] * batch.square_unit))


def _rows_at(tree: Tree, slots: Integers) -> Floats:
    return np.ascontiguousarray(tree.coordinates[slots // WIDTH, slots % WIDTH])


def _as_left(matrix: Any) -> Any:
    """The factor that makes bounds of extended rows."""
    left = matrix * np.float32(-2)
    left[:, -2:] = matrix[:, :-3:-1]
    return left


@cache
def _blas() -> Any:
    """Our threads each take a product, so BLAS must not start its own."""
    return ThreadpoolController().select(user_api="blas")


@inline
def exact_square(batch: Batch, query: int, target: int) -> float:
    """To the last bit what `between_points` gives."""
    point, other, total = batch.points[query], batch.targets[target], 0.0
    for axis in range(len(point)):
        total = accumulate(total, point[axis] - other[axis], None)
    return total
