"""Many columns, where a matrix product rules pairs out, against measuring every pair."""

import hierarchy_oracle
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from periclust import HDBSCAN, dbscan, k_distances, neighbor_pairs
from periclust.algorithms.hdbscan.fitting import fit
from periclust.spatial import products

SHAPES = {
    "one cloud": lambda rng, X: X,
    "topics": lambda rng, X: X + 3 * rng.standard_normal((7, 40))[rng.integers(7, size=len(X))],
    "specks that single precision cannot part": lambda rng, X: (
        1e-5 * X + rng.standard_normal((3, 40))[rng.integers(3, size=len(X))]
    ),
    "far from the origin": lambda rng, X: X + 1e9,
    "one far row": lambda rng, X: np.vstack([X[1:], 1e25 * X[0]]),
    "tiny": lambda rng, X: X * 1e-60,
    "ties and copies": lambda rng, X: np.sign(X[rng.integers(150, size=len(X))]),
}


@pytest.fixture(params=SHAPES.values(), ids=SHAPES)
def X(request, rng, monkeypatch):
    monkeypatch.setattr(products, "_LEAST_SEARCHED", -1)
    monkeypatch.setattr(products, "_TILE", 128)
    return request.param(rng, rng.standard_normal((421, 40)))


@pytest.mark.parametrize(("k", "room"), [(1, 0), (6, 0), (6, 10**9), (60, 10**9)])
def test_spanning_tree(X, k, room, monkeypatch):
    monkeypatch.setattr(products, "_MOST_KEPT", room)
    matrix = hierarchy_oracle.reachability(cdist(X, X), k)
    ends, weights = fit(X, min_samples=k).linkage.edges
    assert_allclose(weights, hierarchy_oracle.spanning_weights(matrix), rtol=1e-12)
    assert_allclose(weights, matrix[tuple(ends.T)], rtol=1e-12)


@pytest.mark.parametrize("k", [1, 20, 70, 420])
def test_nearest_rows(X, k):
    distances = cdist(X, X)
    for others, first in (None, 1), (X, 0):
        pairs = neighbor_pairs(X, Y=others, k=k)
        expected = np.sort(distances)[:, first : first + k]
        assert_allclose(pairs.distance.reshape(-1, k), expected, rtol=1e-12)
        assert_allclose(distances[pairs.i, pairs.j], pairs.distance, rtol=1e-12)
        assert others is not None or (pairs.i != pairs.j).all()


def test_k_distances_say_to_the_last_bit_who_is_core(rng):
    X = rng.standard_normal((400, 64))
    reaches = k_distances(X, 5)
    for eps in reaches[:10]:
        assert_array_equal(dbscan(X, eps, min_samples=5)[0], np.flatnonzero(reaches <= eps))


@pytest.mark.parametrize("n_axes", [2, 40])
def test_heavy_rows_are_not_repeated(rng, n_axes):
    X, weights = rng.random((300, n_axes)), rng.integers(1, 10**12, 300)
    k = int(weights.sum() // 5)
    distances = cdist(X, X)
    order = distances.argsort()
    ranks = (weights[order].cumsum(axis=1) < k).sum(axis=1)
    expected = np.sort(distances)[np.arange(300), ranks]
    assert_allclose(fit(X, min_samples=k, sample_weight=weights).linkage.cores, expected)
    assert HDBSCAN(5, 999_999).fit(X[:100], sample_weight=999_999).labels_.max() == 99
