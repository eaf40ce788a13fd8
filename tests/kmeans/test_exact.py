"""The exact solver for one column, against exhaustive search and the textbook recurrence."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest

from periclust.algorithms.kmeans import exact
from periclust.runtime.workers import Workers


def solve(values, k, period=math.inf, weights=None, n_jobs=None):
    values = np.asarray(values, float)
    weights = None if weights is None else np.asarray(weights, float)
    return exact.optimal_centers(values, weights, period, k, Workers(n_jobs, len(values)))


def inertia(values, centers, period=math.inf, weights=None):
    gaps = np.abs(np.subtract.outer(np.asarray(values, float), centers)) % period
    squares = np.minimum(gaps, period - gaps).min(axis=1) ** 2
    return squares.sum() if weights is None else squares @ weights


def scatter(values, weights):
    if not weights.any():
        return 0.0
    offsets = values - values[weights.argmax()]
    return weights @ (offsets - np.average(offsets, weights=weights)) ** 2


def unrollings(values, weights, period):
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    for cut in range(len(values) if period < math.inf else 1):
        yield np.append(values[cut:], values[:cut] + period), np.roll(weights, -cut)


def least_over_labellings(values, weights, k, period):
    """Assumes nothing of the shape of clusters."""
    rows = range(len(values))
    costs = {(): 0.0}
    for size in rows:
        for group in itertools.combinations(rows, size + 1):
            ways = unrollings(values[list(group)], weights[list(group)], period)
            costs[group] = min(scatter(*way) for way in ways)
    return min(
        sum(costs[tuple(row for row in rows if labels[row] == label)] for label in range(k))
        for labels in itertools.product(range(k), repeat=len(values))
    )


def least_over_runs(values, weights, k, period):
    """The quadratic recurrence, for every way to cut the circle."""
    n = len(values)
    line, line_weights = next(unrollings(values, weights, period))
    if period < math.inf:
        line, line_weights = np.append(line, line + period), np.tile(line_weights, 2)
    costs = np.full((len(line) + 1, len(line) + 1), np.inf)
    for start in range(len(line) + 1):
        for stop in range(start, min(start + n, len(line)) + 1):
            costs[start, stop] = scatter(line[start:stop], line_weights[start:stop])
    paths = costs[: n if period < math.inf else 1]
    for _ in range(k - 1):
        paths = (paths[:, :, None] + costs).min(axis=1)
    return paths.diagonal(n).min()


@pytest.mark.parametrize("period", [12.0, math.inf])
def test_equals_exhaustive_search_with_ties_and_weights(period):
    rng = np.random.default_rng(0)
    for _ in range(60):
        n, k = rng.integers(1, 7), rng.integers(1, 4)
        values, weights = rng.integers(0, 12, n) * 1.0, rng.integers(0, 4, n) * 1.0
        weights[0] += 1
        found = inertia(values, solve(values, k, period, weights), period, weights)
        assert found == pytest.approx(least_over_labellings(values, weights, k, period), abs=1e-9)


SHAPES = {
    "uniform": lambda rng, n: rng.random(n),
    "lattice": lambda rng, n: np.arange(n) / n,
    "ties": lambda rng, n: rng.integers(0, 24, n) / 24,
    "skewed": lambda rng, n: rng.random(n) ** 8,
    "skewed down": lambda rng, n: 0.999 * (1 - rng.random(n) ** 4),
    "clumps": lambda rng, n: (rng.choice(rng.random(6), n) + rng.normal(0, 0.01, n)) % 1,
}


@pytest.mark.parametrize("period", [1.0, math.inf])
@pytest.mark.parametrize("shape", SHAPES)
def test_equals_the_textbook_recurrence(shape, period):
    rng = np.random.default_rng(1)
    for n, k in [(70, 2), (66, 4), (50, 3), (40, 9), (30, 17), (25, 1), (33, 5)]:
        values = SHAPES[shape](rng, n)
        weights = rng.lognormal(0, 3, n) if k % 2 else np.ones(n)
        centers = solve(values, k, period, weights if k % 2 else None)
        assert len(centers) == min(k, len(set(values)))
        assert (np.diff(centers) > 0).all()
        expected = least_over_runs(values, weights, k, period)
        assert inertia(values, centers, period, weights) == pytest.approx(expected, 1e-9, 1e-20)


@pytest.mark.parametrize(
    ("values", "weights", "period", "k", "expected"),
    [
        ([0, 150, 240], None, 360, 1, [250]),
        ([0, 0, 90], None, 360, 1, [30]),
        ([23, 1, 11, 13], None, 24, 2, [12, 24]),
        ([2, 6, 500], [1, 1, 0], math.inf, 2, [2, 6]),
        ([0, 4], [3, 1], math.inf, 1, [1]),
        ([0, 0, 0, 90], None, 360, 3, [0, 90]),
    ],
)
def test_known_centers(values, weights, period, k, expected):
    assert solve(values, k, period, weights) == pytest.approx(expected)


@pytest.mark.parametrize("period", [2.0**42, math.inf])
def test_tight_groups_far_apart_lose_no_digits(period):
    group = np.array([0, 1, 2, 10, 11, 12, 30, 31, 32]) / 64
    offsets = [0, 1.7e9, 1.7e12]
    centers = solve(np.add.outer(offsets, group).ravel(), 9, period)
    assert centers.tolist() == np.add.outer(offsets, group[1::3]).ravel().tolist()


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_any_unit_of_values_and_weights(unit):
    centers = solve(np.array([23, 2, 11, 13]) * unit, 2, 24 * unit, np.full(4, unit))
    assert centers / unit == pytest.approx([12, 24.5])


def test_light_values_beside_a_heavy_one_still_count():
    centers = solve([0, 10, 11, 20, 21], 3, weights=[1e30, 1, 1, 1, 1])
    assert centers == pytest.approx([0, 10.5, 20.5])


def test_large_circle_is_the_same_for_any_seam_and_thread_count():
    values = np.random.default_rng(2).integers(0, 2**20, 40_000) * 1.0
    centers = solve(values, 7, 2.0**20, n_jobs=1)
    assert centers.tolist() == solve(values, 7, 2.0**20, n_jobs=3).tolist()
    for turn in (1234, 700_000):
        turned = solve((values + turn) % 2**20, 7, 2.0**20)
        assert np.sort((turned - turn) % 2**20) == pytest.approx(np.sort(centers % 2**20))


def test_memory_does_not_grow_with_clusters():
    values = np.random.default_rng(3).random(30_000)
    solve(values[:100], 2, 1.0)
    peaks = []
    for k in (4, 200):
        tracemalloc.start()
        solve(values, k, 1.0, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("shape", SHAPES)
def test_skipping_dear_cuts_loses_nothing(shape, monkeypatch):
    rng = np.random.default_rng(4)
    for k in (1, 2, 3, 5, 12) * 3:
        values, weights = SHAPES[shape](rng, 3000), rng.lognormal(0, k % 3, 3000)
        found = inertia(values, solve(values, k, 1.0, weights), 1.0, weights)
        with monkeypatch.context() as patch:
            patch.setattr(exact, "_MARGIN", 1.0)  # no cut is then too dear
            expected = inertia(values, solve(values, k, 1.0, weights), 1.0, weights)
        assert found == pytest.approx(expected, rel=1e-12)
