"""Chooses rows as first centres. Draws follow the weights, so integer ones equal repeated rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.distinct import distinct_rows
from periclust.algorithms.kmeans.lloyd import Solver, squares_to
from periclust.geometry.space import Boxes, Space, between_points, nearest
from periclust.runtime.arrays import Floats, Integers, read_only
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
    store,
    total,
    value_at,
    weight_blocks,
)
from periclust.runtime.progress import report
from periclust.runtime.workers import Workers
from periclust.spatial.ordering import sort_into_leaves

_SAMPLE, _SAMPLE_PER_CLUSTER = 4096, 128  # rows
_WORTH_SORTING = 64  # clusters
_NUMBERS_PER_CHUNK = 500_000


class _Seeding(NamedTuple):
    """A *segment* is a run of blocks. A row that cannot come near its box leaves it unvisited."""

    space: Space
    points: Floats  # blocks
    weights: Floats  # blocks; 0 in spare lanes
    closest: Floats  # blocks: the squared distance to the chosen rows, except for the newest one
    segment_size: int
    n_segments: int
    boxes: Boxes  # none if the rows are unsorted; this and the rest are blocks, by segment
    farthest: Floats  # the greatest of `closest`
    costs: Floats  # its weighted sum


def seeds(solver: Solver, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++. Of many rows, it runs on a weighted sample that stands for all.

    Half of that sample is drawn by the squared distance to a first, rough choice of centres, so
    that it misses no far rows (Bachem, Lucic and Krause, 2018).
    """
    points, weights, geometry, _, workers, _ = solver
    space, size = geometry.space, max(_SAMPLE, _SAMPLE_PER_CLUSTER * n_clusters)
    total_weight = len(points) if weights is None else float(weights.sum())
    is_counted = weights is not None and (weights == np.rint(weights)).all()
    if (total_weight if is_counted else len(points)) <= 3 * size:
        return _plus_plus(points, weights, space, n_clusters, rng, workers)

    sample = points[random_rows(len(points), weights, size // 4, rng)]
    rough = _plus_plus(sample, None, space, n_clusters, rng, workers, is_greedy=False)
    labels, squares = solver.labels(rough), np.empty(len(points))

    def measure(start: int, stop: int) -> tuple[slice, float, float]:
        rows = slice(start, stop)
        squares[rows] = own = squares_to(space, points[rows], labels[rows], rough)
        if weights is None:
            return rows, own.sum(), len(own)
        return rows, (own * weights[rows]).sum(), weights[rows].sum()

    parts, costs, masses = zip(*workers.over_rows("Seeding", measure, *points.shape), strict=True)
    if not (mean_square := sum(costs) / total_weight):
        return rough
    edges = np.cumsum([0, *(np.array(costs) / mean_square + masses)])
    targets = (np.arange(size) + rng.random(size)) * (edges[-1] / size)
    firsts = [*targets.searchsorted(edges[:-1]), size]

    def draw(part: int, _: int) -> Integers:
        rows, own = parts[part], targets[firsts[part] : firsts[part + 1]] - edges[part]
        shares = squares[rows] / mean_square + 1
        running = np.cumsum(shares if weights is None else shares * weights[rows])
        return np.asarray(rows.start + running[:-1].searchsorted(own, "right"))

    drawn = np.concatenate(workers.map("Seeding", draw, len(parts), 1))
    weights = 1 / (squares[drawn] / mean_square + 1)
    return _plus_plus(points[drawn], weights, space, n_clusters, rng, workers)


def _plus_plus(
    points: Floats,
    weights: Floats | None,
    space: Space,
    n_clusters: int,
    rng: np.random.Generator,
    workers: Workers,
    is_greedy: bool = True,
) -> Floats:
    """Each centre is the best of a few rows, drawn by weight times squared distance.

    Centres repeat once every distinct point of positive weight has been chosen.
    """
    if is_sorted := n_clusters >= _WORTH_SORTING:
        # Copies are merged first, so that they sort as their weights would.
        firsts, _, weights = distinct_rows(points, weights)
        order = sort_into_leaves(read_only(points[firsts]), workers).rows
        points, weights = points[firsts[order]], weights[order]
    seeding = _segmented(points, weights, space, is_sorted)
    n_trials, n_groups = 2 + int(math.log(n_clusters)) if is_greedy else 1, len(seeding.costs)
    chosen, costs = np.empty(n_clusters, np.int64), empty_blocks(n_groups, n_trials)
    trials = random_rows(len(points), weights, 1, rng).repeat(n_trials)
    newest, n_visits = int(trials[0]), n_trials * seeding.n_segments
    draws = rng.random((n_clusters, n_trials))

    def try_rows(start: int, stop: int) -> int:
        return _try_rows(seeding, newest, trials, costs, start, stop)

    for index in range(n_clusters):
        n_numbers = n_visits * seeding.segment_size * WIDTH * points.shape[1]
        n_chunks = min(n_numbers // _NUMBERS_PER_CHUNK + 1, 2 * workers.n_threads)
        if n_chunks == 1:  # handing it to a thread would take longer
            n_visits = try_rows(0, n_groups)
        else:
            n_visits = sum(workers.map("Seeding", try_rows, n_groups, -(-n_groups // n_chunks)))
        report("Seeding", index / n_clusters)
        newest, cost = _choose_and_draw(seeding, costs, draws[index], trials)
        chosen[index] = newest
        if cost == 0:
            chosen[index:] = newest
            break
    return np.asarray(points[chosen])


def _segmented(points: Floats, weights: Floats | None, space: Space, is_sorted: bool) -> _Seeding:
    blocks, shares = as_blocks(points), weight_blocks(weights, len(points))
    size = min(math.isqrt(len(blocks)) // 8 + 1, 32)
    n_segments = -(-len(blocks) // size)
    segments = [blocks[first : first + size] for first in range(0, len(blocks) * is_sorted, size)]
    low, high = (
        as_blocks(np.reshape([end(part, axis=(0, 2)) for part in segments], (-1, points.shape[1])))
        for end in (np.min, np.max)
    )
    closest = np.full(shares.shape, np.inf)
    farthest = np.full((-(-n_segments // WIDTH), 1, WIDTH), np.inf)
    costs = np.zeros(farthest.shape)
    return _Seeding(
        space, blocks, shares, closest, size, n_segments, Boxes(low, high), farthest, costs
    )


def random_rows(
    n_rows: int, weights: Floats | None, count: int, rng: np.random.Generator
) -> Integers:
    """Rows drawn by weight. One that repeats leaves an empty cluster, which Lloyd repairs."""
    if weights is None:
        return (rng.random(count) * n_rows).astype(np.int64)
    running = np.cumsum(weights)
    return np.asarray(running.searchsorted(rng.random(count) * running[-1], side="right"))


@kernel
def _try_rows(
    seeding: _Seeding, newest: int, trials: Integers, costs: Floats, start: int, stop: int
) -> int:
    """Take in the newest centre, and sum per segment what cost each trial would leave.

    Return the number of segments visited.
    """
    n_visits, spots = 0, Boxes(seeding.points, seeding.points)
    for group in range(start, stop):
        for trial in range(-1, len(trials)):
            row = newest if trial < 0 else trials[trial]
            if trial >= 0:
                store(costs, group, trial, load(seeding.costs, group, 0))
            gaps = fill(0.0)
            if len(seeding.boxes.low):
                gaps = nearest(seeding.space, spots, row, seeding.boxes, group)
            in_use = lanes_before(seeding.n_segments, group)
            for lane in bits((gaps < load(seeding.farthest, group, 0)) & in_use):
                first = (group * WIDTH + lane) * seeding.segment_size
                cost = most = fill(0.0)
                for block in range(first, min(first + seeding.segment_size, len(seeding.points))):
                    closest = _closest_with(seeding, row, block)
                    cost = cost + closest * load(seeding.weights, block, 0)
                    most = max(most, closest)
                    if trial < 0:
                        store(seeding.closest, block, 0, closest)
                if trial < 0:
                    seeding.costs[group, 0, lane] = total(cost)
                    seeding.farthest[group, 0, lane] = largest(most)
                else:
                    costs[group, trial, lane] = total(cost)
                n_visits += 1
    return n_visits


@kernel
def _choose_and_draw(
    seeding: _Seeding, costs: Floats, draws: Floats, trials: Integers
) -> tuple[int, float]:
    """Return the best trial and the cost that it leaves, and draw the next ones by that cost."""
    best, least = 0, math.inf
    for trial in range(len(trials)):
        sums = fill(0.0)
        for group in range(len(costs)):
            sums = sums + load(costs, group, trial)
        if total(sums) * (1 + 1e-12) < least:  # rounding must not decide ties
            best, least = trial, total(sums)
    newest = trials[best]
    for trial in range(len(trials)):
        trials[trial] = _row_at(seeding, newest, costs, best, draws[trial] * least)
    return newest, least


@inline
def _row_at(seeding: _Seeding, newest: int, costs: Floats, trial: int, target: float) -> int:
    """The row at which the running cost passes a target."""
    group, left, row = 0, target, newest
    for other in range(len(costs)):
        cost = total(load(costs, other, trial))
        if cost > 0:
            group, left = other, target
        target -= cost
        if target < 0:
            break
    segment, target = _lane_at(load(costs, group, trial), left)
    first = (group * WIDTH + max(segment, 0)) * seeding.segment_size
    for block in range(first, min(first + seeding.segment_size, len(seeding.points))):
        shares = _closest_with(seeding, newest, block) * load(seeding.weights, block, 0)
        cost = total(shares)
        if cost > 0 and target >= 0:
            row = block * WIDTH + _lane_at(shares, target)[0]
        target -= cost
        if target < 0:
            break
    return row


@inline
def _lane_at(shares: Lanes, target: float) -> tuple[int, float]:
    """The last lane with a share that starts by the target, or -1; and the target within it."""
    found, rest = -1, target
    for lane in range(WIDTH):
        if value_at(shares, lane) > 0 and target >= 0:
            found, rest = lane, target
        target -= value_at(shares, lane)
    return found, rest


@inline
def _closest_with(seeding: _Seeding, row: int, block: int) -> Any:
    squares = between_points(seeding.space, seeding.points, row, seeding.points, block)
    return min(load(seeding.closest, block, 0), squares)
