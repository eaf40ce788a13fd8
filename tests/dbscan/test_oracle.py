"""The oracle itself, held to scikit-learn and to a far wider search over images."""

from itertools import product

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from sklearn.cluster import dbscan


def test_both_forms_equal_scikit_learn_in_open_space(rng):
    X, weights, space = (
        rng.random((600, 2)),
        rng.integers(-1, 4, 600),
        oracle.Rectangular([None] * 2),
    )
    ours = oracle.DBSCAN(X, 0.045, space, weights=weights)
    cores, labels = dbscan(X, 0.045, sample_weight=weights)
    assert_array_equal(ours.cores, cores)
    assert_array_equal(ours.labels, labels)
    pairs = cKDTree(X).query_pairs(0.045, output_type="ndarray")
    for found, expected in zip(
        oracle.dbscan_of_pairs(600, pairs, 5), dbscan(X, 0.045), strict=True
    ):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
@pytest.mark.parametrize("n_axes", [2, 3])
def test_enough_images_of_a_skewed_cell_are_searched(rng, n_axes, p):
    space = oracle.random_skewed(rng, n_axes, tilt=2)
    X = space.wrap(oracle.random_points(rng, 8, space))
    images = np.array(list(product(range(-14, 15), repeat=n_axes))) * space.repeats @ space.vectors
    expected = [[oracle.measure(b - a + images, p).min() for b in X] for a in X]
    assert_allclose(space.measures(X, X, p), expected, atol=1e-12)
