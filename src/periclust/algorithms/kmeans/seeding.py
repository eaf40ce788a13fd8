"""Chooses rows as first centres. Draws follow the weights, so integer ones equal repeated rows."""

import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    as_blocks,
    fill,
    load,
    store,
    total,
    value_at,
    weight_blocks,
)
from periclust.runtime.progress import report
from periclust.runtime.workers import Workers

# Costs are summed per segment of this many blocks, so that a draw scans one segment only.
_SEGMENT = 32


def as_generator(random_state: Any) -> np.random.Generator:
    if random_state is None:  # as in scikit-learn, numpy.random.seed then decides
        random_state = np.random.randint(2**31 - 1)  # noqa: NPY002
    is_seed = isinstance(random_state, Integral) and int(random_state) >= 0
    if not is_seed and not isinstance(random_state, np.random.RandomState | np.random.Generator):
        raise InputError(
            "random_state must be None, an integer of at least 0 or one of NumPy's generators, "
            f"not {random_state!r}."
        )
    return np.random.default_rng(random_state)


class _Seeding(NamedTuple):
    space: Space
    points: Floats  # blocks
    weights: Floats  # blocks; 0 in spare lanes
    closest: Floats  # blocks: the squared distance to the chosen rows, except for the newest one


def plus_plus(
    points: Floats,
    weights: Floats | None,
    space: Space,
    n_clusters: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Integers:
    """Greedy k-means++: each row is the best of a few, drawn by weight times squared distance.

    Rows repeat once every distinct point of positive weight has been chosen.
    """
    blocks, shares = as_blocks(points), weight_blocks(weights, len(points))
    seeding = _Seeding(space, blocks, shares, np.full(shares.shape, np.inf))
    n_segments, n_trials = -(-len(blocks) // _SEGMENT), 2 + int(math.log(n_clusters))
    chunk = min(max(-(-n_segments // (2 * workers.n_threads)), 32), 2048)
    chosen = np.empty(n_clusters, np.int64)
    trials = random_rows(len(points), weights, 1, rng)
    newest = int(trials[0])
    for index in range(n_clusters):
        costs = np.empty((len(trials), n_segments))

        def try_rows(start: int, stop: int, state: Any = (newest, trials, costs)) -> None:
            _try_rows(seeding, *state, start, stop)  # type: ignore[call-arg]

        workers.map("Seeding", try_rows, n_segments, chunk)
        report("Seeding", index / n_clusters)
        sums = costs.sum(axis=1)
        best = (sums <= sums.min() * (1 + 1e-12)).argmax()  # rounding must not decide ties
        chosen[index:] = newest = int(trials[best])
        if sums[best] == 0:
            break
        trials = np.empty(n_trials, np.int64)
        _draw(seeding, newest, costs[best], rng.random(n_trials) * sums[best], trials)
    return chosen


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
) -> None:
    """Take in the newest centre, and sum per segment what cost each trial would leave."""
    space, points = seeding.space, seeding.points
    for segment in range(start, stop):
        first, last = segment * _SEGMENT, min((segment + 1) * _SEGMENT, len(points))
        for block in range(first, last):
            store(seeding.closest, block, 0, _closest_with(seeding, newest, block))
        for trial in range(len(trials)):
            cost = fill(0.0)
            for block in range(first, last):
                squares = between_points(space, points, trials[trial], points, block)
                closest = min(load(seeding.closest, block, 0), squares)
                cost = cost + closest * load(seeding.weights, block, 0)
            costs[trial, segment] = total(cost)


@kernel
def _draw(seeding: _Seeding, newest: int, costs: Floats, targets: Floats, rows: Integers) -> None:
    """Find the rows at which the running cost passes the targets."""
    for trial in range(len(targets)):
        left, segment, passed = targets[trial], 0, 0.0
        for other in range(len(costs)):
            if costs[other] > 0 and passed <= targets[trial]:
                segment, left = other, targets[trial] - passed
            passed += costs[other]
        rows[trial] = newest
        for block in range(segment * _SEGMENT, min((segment + 1) * _SEGMENT, len(seeding.points))):
            cost = _closest_with(seeding, newest, block) * load(seeding.weights, block, 0)
            for lane in range(WIDTH):
                if value_at(cost, lane) > 0 and left >= 0:
                    rows[trial] = block * WIDTH + lane
                left -= value_at(cost, lane)
            if left < 0:
                break


@inline
def _closest_with(seeding: _Seeding, row: int, block: int) -> Any:
    squares = between_points(seeding.space, seeding.points, row, seeding.points, block)
    return min(load(seeding.closest, block, 0), squares)
