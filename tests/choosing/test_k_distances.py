import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from sklearn.metrics.pairwise import haversine_distances

from periclust import dbscan, k_distances


def test_a_point_is_its_own_first_neighbour():
    X = [[0], [1], [3]]
    assert k_distances(X, 3).tolist() == [3, 2, 3]
    assert k_distances(X, 1).tolist() == [0, 0, 0]


def test_the_mean_is_over_other_points():
    assert k_distances([[0], [1], [3]], 2, statistic="mean").tolist() == [2, 1.5, 2.5]


@given(
    seed=st.integers(0, 2**32),
    n_axes=st.integers(1, 6),
    k=st.sampled_from([1, 2, 5, 15, 16, 17, 32, 33, 70]),
    p=st.sampled_from([2, 2, 1, 3, np.inf]),
)
def test_equal_to_brute_force_in_rectangular_boxes(box_of, seed, n_axes, k, p):
    rng = np.random.default_rng(seed)
    space = oracle.random_rectangular(rng, n_axes)
    X = oracle.random_points(rng, rng.integers(k + 1, 500), space)
    ranked = np.sort(space.measures(X, X, p)) ** (1 / 3 if p == 3 else 1)
    options = {"box": box_of(space), "metric": "minkowski", "p": p}
    np.testing.assert_allclose(k_distances(X, k, **options), ranked[:, k - 1], atol=1e-13)
    means = k_distances(X, k, statistic="mean", **options)
    np.testing.assert_allclose(means, ranked[:, 1 : k + 1].mean(axis=1), atol=1e-13)


@pytest.mark.parametrize("seed", range(12))
def test_equal_to_brute_force_in_skewed_cells(box_of, seed):
    rng = np.random.default_rng(seed)
    space, k = oracle.random_skewed(rng, 2 + seed % 2), [3, 20, 90][seed % 3]
    X = oracle.random_points(rng, 90, space)
    expected = np.sort(space.measures(X, X))[:, k - 1]
    np.testing.assert_allclose(k_distances(X, k, box=box_of(space)), expected, atol=1e-12)


@pytest.mark.parametrize(("k", "n_jobs"), [(7, 1), (7, 3), (40, 2)])
def test_a_deep_tree_with_duplicates_agrees_with_scipy(rng, k, n_jobs):
    X = np.concatenate([rng.random((20_000, 3)) ** 3, np.full((3000, 3), 0.5)])
    expected = cKDTree(X, boxsize=1).query(X, [k])[0][:, 0]
    np.testing.assert_allclose(k_distances(X, k, box=1, n_jobs=n_jobs), expected, atol=1e-15)


def test_a_point_is_core_exactly_when_its_distance_is_within_eps(rng):
    X = rng.integers(0, 40, (400, 2)) / 10
    distances = k_distances(X, 4, box=4, scale=[1, 3])
    for height in np.unique(distances[distances > 0])[:40]:
        for eps in (height, np.nextafter(height, 0)):
            cores, _ = dbscan(X, eps, min_samples=4, box=4, scale=[1, 3])
            np.testing.assert_array_equal(cores, np.flatnonzero(distances <= eps))


@pytest.mark.parametrize("k", [17, 100, 599, 600])
def test_long_lists_full_of_ties(rng, k):
    X = rng.integers(0, 9, (600, 2))
    expected = np.sort(oracle.Rectangular([(0, 9)] * 2).measures(X, X))[:, k - 1]
    np.testing.assert_array_equal(k_distances(X, k, box=9), expected)


def test_on_the_sphere(rng):
    X = rng.uniform([-1.5, -3.1], [1.5, 3.1], (200, 2))
    expected = np.sort(haversine_distances(X))[:, 4]
    np.testing.assert_allclose(k_distances(X, 5, metric="haversine"), expected)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units(unit):
    np.testing.assert_allclose(k_distances(np.array([[0], [1], [3]]) * unit, 3) / unit, [3, 2, 3])


def test_a_far_outlier_does_not_blur_the_rest():
    assert k_distances([[0], [1], [3], [1e200]], 2).tolist() == [1, 1, 2, 1e200]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_samples": 4}, "needs at least 4 rows"),
        ({"min_samples": 3, "statistic": "mean"}, "needs at least 4 rows"),
        ({"min_samples": 0}, "min_samples"),
        ({"min_samples": 2, "statistic": "median"}, "statistic"),
        ({"min_samples": 2, "metric": "canberra"}, "canberra"),
        ({"min_samples": 2, "metric": "minkowski", "p": 100}, "chebyshev"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        k_distances([[0], [1], [3]], **options)
