"""Each point's nearest medoid, and better medoids close to the present ones."""

import numpy as np

from periclust.algorithms.medoids.swapping import FIRST, FIRST_MEDOID, rank_blocks
from periclust.geometry.ruler import Ruler, distances_to
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.lanes import WIDTH, as_blocks, empty_blocks, fill, store
from periclust.runtime.workers import Workers

_NUMBERS_PER_TASK = 30_000_000
_CANDIDATES = 8 * WIDTH


def nearest_centers(
    ruler: Ruler, points: Floats, centers: Floats, workers: Workers
) -> tuple[Integers, Floats]:
    """Each point's nearest centre, the first of equals, and its distance."""
    labels, distances = np.empty(len(points), np.intp), np.empty(len(points))
    center_blocks = as_blocks(centers)

    def assign(start: int, stop: int) -> None:
        blocks = as_blocks(points[start:stop])
        ranks = empty_blocks(len(blocks), 4)
        rank_blocks(ruler, blocks, center_blocks, len(centers), ranks)
        labels[start:stop] = ranks[:, FIRST_MEDOID].ravel()[: stop - start]
        distances[start:stop] = ranks[:, FIRST].ravel()[: stop - start]

    chunk = min(WIDTH + _NUMBERS_PER_TASK // centers.size, 1 << 14)
    workers.map("Assigning", assign, len(points), chunk)
    return labels, distances


def recentered(
    ruler: Ruler,
    points: Floats,
    weights: Floats,
    medoids: Integers,
    labels: Integers,
    distances: Floats,
    workers: Workers,
) -> Integers:
    """For each cluster, the member that serves it best among those nearest to its medoid."""
    order = np.argsort(labels.astype(np.min_scalar_type(len(medoids))), kind="stable")
    edges = np.append(0, np.bincount(labels, minlength=len(medoids)).cumsum())

    def recenter(cluster: int, _: int) -> int:
        rows = order[edges[cluster] : edges[cluster + 1]]
        nearest = rows
        if len(rows) >= _CANDIDATES:
            nearest = rows[np.argpartition(distances[rows], _CANDIDATES - 1)[: _CANDIDATES - 1]]
        candidates = np.append(medoids[cluster], nearest)  # first, so that it wins a tie
        members = as_blocks(points.take(rows, axis=0))
        totals = summed_distances(ruler, members, weights[rows], points[candidates])
        return int(candidates[totals.argmin()])

    return np.array(workers.map("Refining", recenter, len(medoids), 1))


def summed_distances(ruler: Ruler, members: Floats, weights: Floats, candidates: Floats) -> Floats:
    """From each of the candidate rows to all the members, which come as blocks."""
    blocks = as_blocks(candidates)
    totals = empty_blocks(len(blocks), 1)
    _sum_distances(ruler, members, weights, blocks, totals)
    return totals.ravel()[: len(candidates)]


@kernel
def _sum_distances(
    ruler: Ruler, members: Floats, weights: Floats, candidates: Floats, totals: Floats
) -> None:
    for block in range(len(candidates)):
        total = fill(0.0)
        for slot in range(len(weights)):
            total = total + distances_to(ruler, members, slot, candidates, block) * weights[slot]
        store(totals, block, 0, total)
