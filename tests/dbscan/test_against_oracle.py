"""Labels and core rows equal, as arrays, to those of brute force."""

from itertools import product

import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal

NORMS = [2, 1, np.inf, 3, 1.5]
BORDERS = ["first", "nearest", "noise"]

# Whole numbers and powers of two, so that equal distances are equal floats.
LATTICE_SPACES = {
    "line": oracle.Rectangular([(-64, 64)]),
    "torus": oracle.Rectangular([(0, 16), (-7, 10)]),
    "cylinder": oracle.Rectangular([None, (3, 19)]),
    "open plane": oracle.Rectangular([None, None]),
    "cube": oracle.Rectangular([(0, 7), (0, 8), (-4, 4)]),
    "skewed": oracle.Skewed([[16, 0], [6, 16]]),
    "very skewed": oracle.Skewed([[16, 0], [-8, 16]], origin=np.array([-3.0, 2.0])),
    "skewed slab": oracle.Skewed([[8, 0, 0], [4, 8, 0], [-2, 3, 8]], (True, True, False)),
}


def lattice_points(rng, space):
    n_axes = len(space.vectors if isinstance(space, oracle.Skewed) else space.ranges)
    side, n_points = {1: (128, 110), 2: (16, 150), 3: (8, 170)}[n_axes]
    return rng.integers(0, side, (n_points, n_axes)).astype(float)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("n_axes", [1, 2, 3, 4, 5, 8, 16])
def test_random_rectangular_and_mixed_boxes(fit_like_oracle, n_axes, p):
    for seed, border in enumerate(BORDERS):
        rng = np.random.default_rng([seed, n_axes])
        space = oracle.random_rectangular(rng, n_axes, open_share=0.3 * seed)
        X = oracle.random_points(rng, 400, space)
        eps = oracle.eps_for(X, space, 4, p)
        _, expected = fit_like_oracle(X, eps, space, p, min_samples=5, border=border)
        assert 0 < len(expected.cores) < len(X)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("n_axes", [2, 3])
def test_random_skewed_cells(fit_like_oracle, n_axes, p):
    for seed, border in enumerate(2 * BORDERS):
        rng = np.random.default_rng([seed, n_axes])
        space = oracle.random_skewed(rng, n_axes)
        X = oracle.random_points(rng, 250, space)
        eps = {2: 0.06, 3: 0.14}[n_axes] * n_axes ** (1 / p - 1 / 2)
        _, expected = fit_like_oracle(X, eps, space, p, min_samples=4, border=border)
        assert 0 < len(expected.cores) < len(X)


@pytest.mark.parametrize("p", [2, 1, np.inf, 3])
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("space", LATTICE_SPACES.values(), ids=LATTICE_SPACES)
def test_lattices_full_of_ties(fit_like_oracle, rng, space, border, p):
    for eps, min_samples in (1, 1), (1, 4), (2, 7), (2, 11), (3, 19):
        X = lattice_points(rng, space)
        fit_like_oracle(X, eps, space, p, min_samples=min_samples, border=border)


@pytest.mark.parametrize("squared", [2, 3, 5, 6, 13])
@pytest.mark.parametrize("space", LATTICE_SPACES.values(), ids=LATTICE_SPACES)
def test_eps_that_is_a_rounded_square_root(fit_like_oracle, rng, space, squared):
    X = lattice_points(rng, space)[:: squared // 2]
    for eps in np.sqrt(squared), np.nextafter(np.sqrt(squared), 0):
        fit_like_oracle(X, eps, space, min_samples=4, border="nearest")


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_rounded_decimals_whose_ties_are_decided_by_the_last_bit(fit_like_oracle, rng, n_axes):
    space = oracle.Rectangular([(0, 3.0), (-1.5, 1.5), None][:n_axes])
    X = (rng.random((40 * n_axes**2, n_axes)) * 2.9 - [0, 1.5, 0][:n_axes]).round(1)
    for eps, p in product([0.1, 0.2, 0.3, 0.5], [2, np.inf]):
        fit_like_oracle(X, eps, space, p, min_samples=4)


@pytest.mark.parametrize("p", [2, 1, np.inf, 3])
@pytest.mark.parametrize("make_space", [oracle.random_rectangular, oracle.random_skewed])
@pytest.mark.parametrize("n_axes", [2, 3])
def test_eps_up_to_and_beyond_the_size_of_the_box(fit_like_oracle, make_space, n_axes, p):
    for seed, eps in enumerate([0.3, 0.45, 0.55, 0.7, 0.9, 3.0]):
        rng = np.random.default_rng([seed, n_axes])
        space = make_space(rng, n_axes)
        X = oracle.random_points(rng, 60, space)
        counts = (space.measures(X, X, p, eps) <= oracle.threshold(eps, p)).sum(axis=1)
        # At these thresholds one neighbour too few or too many changes the core rows.
        for min_samples in int(np.median(counts)), int(counts.max()) + 1:
            fit_like_oracle(X, eps, space, p, min_samples=min_samples, border="nearest")


@pytest.mark.parametrize(
    "space",
    [
        oracle.Rectangular([(0, 0.01), (0, 20)]),
        oracle.Skewed([[0.02, 0], [7.3, 20]]),
        oracle.Skewed([[4, 0], [41.5, 3]]),
        oracle.Skewed([[4, 0], [41.5, 3]], (False, True)),
        oracle.Skewed([[3, 0, 0], [1, 3, 0], [1.4, 1.2, 0.05]]),
    ],
)
def test_cells_thinner_than_eps_or_tilted_by_many_cells(fit_like_oracle, rng, space):
    fit_like_oracle(oracle.random_points(rng, 150, space), 0.2, space, min_samples=4)


@pytest.mark.parametrize("p", [2, 1, np.inf])
@pytest.mark.parametrize("n_angles", [40, 300])
def test_hundreds_of_angles(fit_like_oracle, rng, n_angles, p):
    space = oracle.Rectangular([(-np.pi, np.pi)] * n_angles)
    conformers = rng.uniform(-np.pi, np.pi, (6, n_angles))
    X = rng.normal(conformers[rng.integers(6, size=300)], 0.4)
    _, expected = fit_like_oracle(X, oracle.eps_for(X, space, 5, p), space, p, min_samples=6)
    assert expected.labels.max() >= 3


WEIGHTS = {
    "whole": lambda rng, n: rng.integers(0, 4, n),
    "fractional": lambda rng, n: rng.integers(1, 17, n) / 8,
    "negative": lambda rng, n: rng.integers(-3, 6, n),
    "a few heavy": lambda rng, n: np.where(rng.random(n) < 0.05, 100, 0.125),
}


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("weigh", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize("make_space", [oracle.random_rectangular, oracle.random_skewed])
def test_weights(fit_like_oracle, rng, make_space, weigh, border):
    space = make_space(rng, 2)
    X = oracle.random_points(rng, 500, space)
    for eps, min_samples in (0.04, 5), (0.15, 45):
        options = {"min_samples": min_samples, "border": border}
        fit_like_oracle(X, eps, space, weights=weigh(rng, len(X)), **options)


def test_negative_weight_next_to_a_heavy_clump_takes_its_core_status(fit_like_oracle, rng):
    X = np.vstack([rng.normal(0, 0.001, (200, 2)), [[0.9, 0.0]]])
    weights = np.append(np.ones(200), -198)
    model, _ = fit_like_oracle(X, 1.0, oracle.Rectangular([(0, 8), None]), weights=weights)
    assert model.n_clusters_ == 0


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("min_cluster_size", [1, 6, 15, 10_000])
def test_min_cluster_size(fit_like_oracle, rng, min_cluster_size, border, weighted):
    space = oracle.Rectangular([(0, 1), (0, 1)])
    X = rng.random((700, 2))
    weights = rng.integers(1, 8, len(X)) / 4 if weighted else None
    options = {"min_samples": 5, "border": border, "min_cluster_size": min_cluster_size}
    model, expected = fit_like_oracle(X, 0.04, space, weights=weights, **options)
    assert_array_equal(model.components_, X[expected.cores])


@pytest.mark.parametrize("n_points", [1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 257])
def test_sizes_around_whole_leaves(fit_like_oracle, rng, n_points):
    space = oracle.Rectangular([(0, 1), (0, 1)])
    for min_samples in 1, 3, n_points, n_points + 1:
        X = rng.random((n_points, 2))
        fit_like_oracle(X, 0.8 / np.sqrt(n_points), space, min_samples=min_samples)


AWKWARD = {
    "far outlier": lambda X: np.vstack([X, [[1e15, 0.5, -1e12]]]),
    "constant column": lambda X: X * [1, 1, 0],
    "all the same": lambda X: np.zeros_like(X),
    "duplicates": lambda X: np.repeat(X[:20], np.arange(1, 41, 2), axis=0),
    "ever closer": lambda X: X * 0.5 ** np.arange(len(X))[:, None],
    "on the faces": lambda X: np.where(X < 0.4, 0, np.where(X > 0.6, 1, X)),
    "large offset": lambda X: np.add(X, [1e9, 0, -1e9]),
}


@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
def test_points_that_defeat_a_uniform_grid(fit_like_oracle, rng, spoil):
    space = oracle.Rectangular([None, (0, 1), None])
    for eps in 1e-9, 0.12:
        fit_like_oracle(spoil(rng.random((400, 3))), eps, space, min_samples=4)


@pytest.mark.parametrize("unit", [1e-100, 1e-30, 1e30, 1e100])
@pytest.mark.parametrize("skew", [0, 0.4])
def test_units_far_outside_single_precision(fit_like_oracle, rng, unit, skew):
    space = oracle.Skewed(unit * np.array([[1, 0], [skew, 1]]))
    _, expected = fit_like_oracle(unit * rng.random((300, 2)), unit * 0.05, space, min_samples=3)
    assert expected.labels.max() > 5


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (2.0**40, 1), (0, 2.0**-200)])
@pytest.mark.parametrize("periods", [[None], [3], [3, None, 2**-12, 2**24, 2**50]], ids=str)
def test_ties_in_many_axes_survive_the_screen(fit_like_oracle, rng, border, offset, unit, periods):
    X = rng.integers(0, 2, (700, 23)) * rng.integers(-2, 3, 23)
    X[:40, 0] += 10**7  # far beyond 16 bits
    periods = (periods * 23)[:23]
    space = oracle.Rectangular([period and (0, period * unit) for period in periods])
    X = offset + unit * X.astype(float)
    eps = np.sort(np.sort(space.measures(X[50:70], X))[:, 5])[2]
    _, expected = fit_like_oracle(X, eps, space, min_samples=6, border=border)
    assert 0 < len(expected.cores) < len(X)
