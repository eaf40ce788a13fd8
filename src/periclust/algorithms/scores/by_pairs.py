"""Each point's summed distance to its own cluster, and its least mean distance to another."""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.ruler import Ruler, distances_to
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.lanes import WIDTH, as_blocks, fill, lanes_before, store, total, where
from periclust.runtime.workers import Workers

# A cluster of this size is measured once against the later ones, and serves both directions.
_ROWS_FOR_SHARING = 256
# Each part of such a cluster holds a sum for every point, and they are added up in order.
_MAX_PARTS = 32
_FEWEST_BLOCKS = 4


class _Batch(NamedTuple):
    """The rows `first` to `end`, to be measured against all from `first` on."""

    points: Floats  # blocks of all rows
    edges: Integers  # of the clusters from `first` on
    rows: Floats  # blocks of this batch
    first: int
    end: int
    found: Floats  # blocks of the two results


def by_pairs(
    points: Floats, ruler: Ruler, sizes: Integers, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """For points in the order of their clusters, the largest cluster first."""
    n_points, blocks, edges = len(points), as_blocks(points), np.append(0, sizes.cumsum())
    workers = Workers(n_jobs, points.size * n_points // 100)
    own, other = np.empty(n_points), np.full(n_points, np.inf)
    n_large = int(np.count_nonzero(sizes >= _ROWS_FOR_SHARING))
    # Each large cluster is a batch, and all the small ones are the last.
    for cluster in range(min(n_large + 1, len(sizes))):
        first, end = edges[cluster], edges[cluster + 1] if cluster < n_large else n_points
        rows = as_blocks(points[first:end])
        found = np.empty((len(rows), 2, WIDTH))
        sums = _measure(ruler, _Batch(blocks, edges[cluster:], rows, first, end, found), workers)
        own[first:end], nearest = found.transpose(1, 0, 2).reshape(2, -1)[:, : end - first]
        other[first:] = np.minimum(other[first:], np.append(nearest, sums / (end - first)))
    return own, other


def _measure(ruler: Ruler, batch: _Batch, workers: Workers) -> Floats:
    """Fill `batch.found`, and return each later point's summed distance to the batch."""

    def measure(start: int, stop: int) -> Floats:
        sums = np.zeros(batch.edges[-1] - batch.end)
        _measure_blocks(ruler, batch, sums, start, stop, workers.cancelled)
        return sums

    chunk = max(-(-len(batch.rows) // _MAX_PARTS), _FEWEST_BLOCKS)
    return np.asarray(sum(workers.map("Measuring", measure, len(batch.rows), chunk)))


@kernel
def _measure_blocks(
    ruler: Ruler, batch: _Batch, sums: Floats, start: int, stop: int, cancelled: Flags
) -> None:
    for block in range(start, stop):
        if cancelled[0]:
            return
        own, other = fill(0.0), fill(math.inf)
        in_use = lanes_before(batch.end - batch.first, block)
        for cluster in range(len(batch.edges) - 1):
            first, end = batch.edges[cluster], batch.edges[cluster + 1]
            summed = fill(0.0)
            for slot in range(first, end):
                away = distances_to(ruler, batch.points, slot, batch.rows, block)
                summed = summed + away
                if first >= batch.end:
                    sums[slot - batch.end] += total(where(in_use, away, 0.0))
            members = lanes_before(end - batch.first, block)
            members -= lanes_before(first - batch.first, block)
            own = where(members, summed, own)
            other = where(members, other, min(other, summed / float(end - first)))
        store(batch.found, block, 0, own)
        store(batch.found, block, 1, other)
