"""FasterPAM (Schubert and Rousseeuw 2021), trying sixteen candidates at a time."""

import math
from typing import NamedTuple

from periclust.geometry.ruler import Ruler, distances_to
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.lanes import (
    WIDTH,
    as_blocks,
    empty_blocks,
    fill,
    load,
    pick,
    smallest,
    store,
    value_at,
    where,
)
from periclust.runtime.workers import Workers

# A swap must gain this share of the distances that it changes, or it may be rounding.
_LEAST_GAIN = 1e-11
# Distances that take longer to measure than to read back are kept, up to this many.
MAX_KEPT = 32_000_000
_CHEAP_AXES = 6
# Rows of `ranks`: each point's distances to its nearest two medoids, and which those are.
FIRST, SECOND, FIRST_MEDOID, SECOND_MEDOID = range(4)


class Candidates(NamedTuple):
    """The points among which medoids are swapped. All starts share them."""

    ruler: Ruler
    points: Floats
    weights: Floats
    kept: Floats  # for the first blocks of points, their distances to every point

    @classmethod
    def of(cls, ruler: Ruler, points: Floats, weights: Floats, workers: Workers) -> "Candidates":
        blocks = as_blocks(points)
        n_kept = 0 if _is_cheap(ruler) else min(MAX_KEPT // (WIDTH * len(points)), len(blocks))
        kept = empty_blocks(n_kept, len(points))
        if n_kept:
            workers.map(
                "Measuring",
                lambda start, stop: _keep_distances(ruler, blocks, kept, start, stop),
                n_kept,
                workers.share(n_kept, most=8),
            )
        return cls(ruler, points, weights, kept)


def _is_cheap(ruler: Ruler) -> bool:
    space = ruler.space
    has_cheap_root = not ruler.on_sphere and (
        space.norm is None or space.norm.power in (1, math.inf)
    )
    return has_cheap_root and space.shifts is None and len(space.periods) <= _CHEAP_AXES


class _State(NamedTuple):
    points: Floats  # blocks
    weights: Floats
    kept: Floats
    medoids: Integers
    centers: Floats  # the medoids' coordinates, as blocks
    ranks: Floats  # blocks
    losses: Floats  # per medoid, what its own points lose if each of sixteen candidates replaces it


def swap_until_stable(
    candidates: Candidates, medoids: Integers, max_iter: int, workers: Workers
) -> tuple[Integers, int]:
    """Medoids that no swap with another point improves, and the passes that it took."""
    ruler, points, weights, kept = candidates
    blocks, centers = as_blocks(points), as_blocks(points[medoids])
    ranks, losses = empty_blocks(len(blocks), 4), empty_blocks(len(medoids), 1)
    rank_blocks(ruler, blocks, centers, len(medoids), ranks)
    state = _State(blocks, weights, kept, medoids.copy(), centers, ranks, losses)
    n_tried = _swap_eagerly(ruler, state, min(max_iter, 1 << 30), workers.cancelled)
    return state.medoids, -(-n_tried // len(blocks))


@kernel
def _keep_distances(ruler: Ruler, points: Floats, kept: Floats, start: int, stop: int) -> None:
    for block in range(start, stop):
        for slot in range(kept.shape[1]):
            store(kept, block, slot, distances_to(ruler, points, slot, points, block))


@kernel
def rank_blocks(
    ruler: Ruler, points: Floats, centers: Floats, n_centers: int, ranks: Floats
) -> None:
    """Find each point's nearest two centres; among equals, the first."""
    for block in range(len(points)):
        first = second = fill(math.inf)
        first_medoid = second_medoid = fill(0.0)
        for center in range(n_centers):
            away, number = distances_to(ruler, centers, center, points, block), fill(center)
            is_first, is_second = away < first, away < second
            second_medoid = where(is_first, first_medoid, where(is_second, number, second_medoid))
            first_medoid = where(is_first, number, first_medoid)
            first, second = min(first, away), min(second, max(first, away))
        store(ranks, block, FIRST, first)
        store(ranks, block, SECOND, second)
        store(ranks, block, FIRST_MEDOID, first_medoid)
        store(ranks, block, SECOND_MEDOID, second_medoid)


@kernel
def _swap_eagerly(ruler: Ruler, state: _State, max_passes: int, cancelled: Flags) -> int:
    """Go round the blocks of candidates until a whole round brings no swap; count the blocks."""
    n_blocks = len(state.points)
    n_tried = n_in_vain = 0
    while n_in_vain < n_blocks and n_tried < max_passes * n_blocks and not cancelled[0]:
        block = n_tried % n_blocks
        medoid, lane = _best_swap(ruler, state, block)
        if medoid < 0:
            n_tried, n_in_vain = n_tried + 1, n_in_vain + 1
        else:
            _replace(ruler, state, medoid, min(block * WIDTH + lane, len(state.weights) - 1))
            n_in_vain = 0
    return n_tried


@routine
def _best_swap(ruler: Ruler, state: _State, block: int) -> tuple[int, int]:
    """The medoid to replace and the lane of its successor, or -1 if none in the block gains."""
    points, ranks, losses = state.points, state.ranks, state.losses
    for medoid in range(len(losses)):
        store(losses, medoid, 0, fill(0.0))
    gains = fill(0.0)  # of the points that come nearer, whichever medoid goes
    for slot in range(len(state.weights)):
        if block < len(state.kept):
            away = load(state.kept, block, slot)
        else:
            away = distances_to(ruler, points, slot, points, block)
        weight = state.weights[slot]
        first, medoid = pick(ranks, slot, FIRST), int(pick(ranks, slot, FIRST_MEDOID))
        nearest = min(away, first)
        gains = gains + (first - nearest) * weight
        lost = (min(away, pick(ranks, slot, SECOND)) - nearest) * weight
        store(losses, medoid, 0, load(losses, medoid, 0) + lost)
    gains = gains * (1 - _LEAST_GAIN)
    best_medoid, best_lane, least = -1, 0, 0.0
    for medoid in range(len(losses)):
        changes = load(losses, medoid, 0) - gains
        if changes < least:
            least = smallest(changes)
            best_medoid, best_lane = medoid, lowest_bit(changes <= least)
    return best_medoid, best_lane


@routine
def _replace(ruler: Ruler, state: _State, medoid: int, successor: int) -> None:
    points, ranks = state.points, state.ranks
    state.medoids[medoid] = successor
    for axis in range(points.shape[1]):
        state.centers[medoid // WIDTH, axis, medoid % WIDTH] = pick(points, successor, axis)
    for block in range(len(points)):
        away = distances_to(ruler, points, successor, points, block)
        orphans = abs(load(ranks, block, FIRST_MEDOID) - float(medoid)) < 0.5
        orphans |= abs(load(ranks, block, SECOND_MEDOID) - float(medoid)) < 0.5
        for lane in bits((away < load(ranks, block, SECOND)) & ~orphans):
            _offer(ranks, block, lane, value_at(away, lane), medoid)
        for lane in bits(orphans):
            _rank_afresh(ruler, state, block, lane)


@routine
def _rank_afresh(ruler: Ruler, state: _State, block: int, lane: int) -> None:
    ranks = state.ranks
    ranks[block, FIRST, lane] = ranks[block, SECOND, lane] = math.inf
    for others in range(len(state.centers)):
        away = distances_to(ruler, state.points, block * WIDTH + lane, state.centers, others)
        for other in bits(away < ranks[block, SECOND, lane]):
            if others * WIDTH + other < len(state.medoids):
                _offer(ranks, block, lane, value_at(away, other), others * WIDTH + other)


@inline
def _offer(ranks: Floats, block: int, lane: int, away: float, medoid: int) -> None:
    if away < ranks[block, FIRST, lane]:
        ranks[block, SECOND, lane] = ranks[block, FIRST, lane]
        ranks[block, SECOND_MEDOID, lane] = ranks[block, FIRST_MEDOID, lane]
        ranks[block, FIRST, lane], ranks[block, FIRST_MEDOID, lane] = away, medoid
    elif away < ranks[block, SECOND, lane]:
        ranks[block, SECOND, lane], ranks[block, SECOND_MEDOID, lane] = away, medoid
