"""Rousseeuw's silhouette, from every pair of points, in memory that grows with the points alone."""

import math
from typing import Any

import numpy as np

from periclust.algorithms.measuring import Measured, measure
from periclust.algorithms.scores.labels import as_codes
from periclust.geometry import checks
from periclust.geometry.lengths import distances_to
from periclust.geometry.ruler import Ruler
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, as_blocks, fill, store, where
from periclust.runtime.workers import Workers

# In one column, sorting beats measuring every pair from about this many rows per cluster.
_ROWS_FOR_SORTING = 400
_NUMBERS_PER_TASK = 50_000_000


def silhouette_samples(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    p: float | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """For each row, from -1 to 1, how much nearer it is to its own cluster than to the next.

    The value is ``(b - a) / max(a, b)``, where `a` is the mean distance to the rest of the row's
    cluster and `b` the least mean distance to another. A row alone in its cluster gets 0.
    `box`, `scale`, `metric` and `p` are those of :class:`periclust.KMedoids`.

    Examples
    --------
    >>> silhouette_samples([[350], [10], [180]], [0, 0, 1], box=360).round(2).tolist()
    [0.88, 0.88, 0.0]
    """
    measured = measure(X, None, box=box, scale=scale, metric=metric, p=p, n_jobs=n_jobs)
    return _silhouettes(measured, labels, n_jobs)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    p: float | None = None,
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of `silhouette_samples`; with `sample_size`, among so many random rows.

    Examples
    --------
    >>> round(silhouette_score([[350], [10], [170], [190]], [0, 0, 1, 1], box=360), 3)
    0.882
    """
    measured = measure(X, None, box=box, scale=scale, metric=metric, p=p, n_jobs=n_jobs)
    if sample_size is not None:
        n_rows = len(measured.coordinates)
        size = min(checks.positive_integer(sample_size, "sample_size"), n_rows)
        rows = np.random.default_rng(random_state).choice(n_rows, size, replace=False)
        labels = as_codes(labels, "labels", n_rows)[0][rows]
        measured = measured._replace(coordinates=measured.coordinates[rows])
    return float(_silhouettes(measured, labels, n_jobs).mean())


def _silhouettes(measured: Measured, labels: Any, n_jobs: int | None) -> Floats:
    points, ruler = measured.coordinates, measured.ruler
    codes, sizes = as_codes(labels, "labels", len(points))
    if not 1 < len(sizes) < len(points):
        raise ValueError(
            f"Number of labels is {len(sizes)}. A silhouette needs at least 2 clusters, and fewer "
            f"than the {len(points)} rows."
        )
    if points.shape[1] == 1 and len(points) >= _ROWS_FOR_SORTING * len(sizes):
        order = np.argsort(points[:, 0])
        own, other = _by_sorting(points[order, 0], ruler.space.periods[0], codes[order], sizes)
    else:
        order = np.argsort(codes, kind="stable")
        own, other = _by_pairs(points[order], ruler, sizes, n_jobs)
    n_mates = sizes[codes[order]] - 1
    own = own / np.maximum(n_mates, 1)
    larger, result = np.maximum(own, other), np.empty(len(points))
    result[order] = np.where(n_mates > 0, other - own, 0) / np.where(larger > 0, larger, 1)
    return result


def _by_pairs(
    points: Floats, ruler: Ruler, sizes: Integers, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """Each point's summed distance to its own cluster, and its least mean distance to another."""
    blocks, edges = as_blocks(points), np.append(0, sizes.cumsum())
    found = np.empty((len(blocks), 2, WIDTH))
    workers = Workers(n_jobs, points.size * len(points) // 100)
    workers.map(
        "Measuring",
        lambda start, stop: _measure_clusters(ruler, blocks, edges, found, start, stop),
        len(blocks),
        workers.share(len(blocks), most=1 + _NUMBERS_PER_TASK // (WIDTH * points.size)),
    )
    return found[:, 0].ravel()[: len(points)], found[:, 1].ravel()[: len(points)]


@kernel
def _measure_clusters(
    ruler: Ruler, points: Floats, edges: Integers, found: Floats, start: int, stop: int
) -> None:
    for block in range(start, stop):
        own, other = fill(0.0), fill(math.inf)
        for cluster in range(len(edges) - 1):
            first, end = edges[cluster], edges[cluster + 1]
            total = fill(0.0)
            for slot in range(first, end):
                total = total + distances_to(ruler, points, slot, points, block)
            members = _lanes_before(end, block) - _lanes_before(first, block)
            own = where(members, total, own)
            other = where(members, other, min(other, total / float(end - first)))
        store(found, block, 0, own)
        store(found, block, 1, other)


@inline
def _lanes_before(slot: int, block: int) -> int:
    return (1 << min(max(slot - block * WIDTH, 0), WIDTH)) - 1


def _by_sorting(
    values: Floats, period: float, codes: Integers, sizes: Integers
) -> tuple[Floats, Floats]:
    """`_by_pairs` for one sorted column, from running sums over each cluster."""
    own, other = np.empty((2, len(values)))
    other[:] = np.inf
    for cluster, size in enumerate(sizes):
        rows = np.flatnonzero(codes == cluster)
        # Measured from a member, so that a tight cluster far from 0 keeps its digits.
        offsets = values - values[rows[size // 2]]
        totals = np.empty(len(values))
        _sum_distances(offsets, offsets[rows], period, np.append(0, offsets[rows].cumsum()), totals)
        own[rows], totals[rows] = totals[rows], np.inf
        np.minimum(other, totals / size, out=other)
    return own, other


@kernel
def _sum_distances(
    values: Floats, members: Floats, period: float, running: Floats, totals: Floats
) -> None:
    """Members fall into four runs: far below a value, below, above, and far above."""
    n_members = len(members)
    far_below = below = near = 0
    for row in range(len(values)):
        value = values[row]
        while far_below < n_members and members[far_below] < value - period / 2:
            far_below += 1
        while below < n_members and members[below] < value:
            below += 1
        while near < n_members and members[near] <= value + period / 2:
            near += 1
        total = (below - far_below) * value - (running[below] - running[far_below])
        total += (running[near] - running[below]) - (near - below) * value
        if far_below:
            total += far_below * (period - value) + running[far_below]
        if near < n_members:
            total += (n_members - near) * (period + value) - (running[n_members] - running[near])
        totals[row] = max(total, 0.0)
