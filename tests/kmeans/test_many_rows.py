"""The short cuts that only many rows or many centres take: sampled seeds, and rough predictions."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster

from periclust import KMeans, datasets


def seeds_of(X, k, seed, weights=None, **options):
    return KMeans(k, max_iter=1, random_state=seed, **options).fit(X, sample_weight=weights)


def test_three_rows_between_tight_blobs_get_a_centre(rng):
    places = np.array([[0, 0], [0, 10], [10, 0], [10, 10]])
    X = np.vstack([rng.normal(places.repeat(20_000, axis=0), 1e-3), [[5, 5]] * 3])
    for seed in range(5):
        assert np.bincount(seeds_of(X, 5, seed).labels_).min() == 3


@pytest.mark.parametrize(("n_rows", "k"), [(13_000, 12), (1500, 70)])
def test_seeds_are_as_good_as_those_of_scikit_learn(n_rows, k):
    X = datasets.wrapped_blobs(n_rows, centers=30, noise=0.05, random_state=0)[0]
    theirs = [cluster.KMeans(k, max_iter=1, random_state=s).fit(X).inertia_ for s in range(80)]
    ours = [seeds_of(X, k, seed).inertia_ for seed in range(80)]
    assert np.mean(ours) < 1.04 * np.mean(theirs)


@pytest.mark.parametrize(("n_rows", "k"), [(9000, 5), (600, 70)])
def test_weights_are_repeats_and_threads_change_nothing(rng, n_rows, k):
    X, weights = rng.random((n_rows, 2)), rng.integers(1, 6, n_rows)
    expected = seeds_of(X, k, 3, weights, box=1).cluster_centers_
    repeated = [seeds_of(X.repeat(weights, 0), k, 3, box=1, n_jobs=n) for n in (1, 3)]
    assert_allclose(repeated[0].cluster_centers_, expected)
    assert_array_equal(repeated[1].cluster_centers_, repeated[0].cluster_centers_)


@pytest.mark.parametrize("n_axes", [1, 3, 8, 33])
@pytest.mark.parametrize("kind", ["plain", "ties", "heavy tails", "unwrapped", "scaled"])
def test_predictions_are_the_nearest_centres(rng, box_of, n_axes, kind):
    space = oracle.Rectangular(([(0, 1), None, (-1, 1)] * n_axes)[:n_axes])
    shape = 31_000 // n_axes + 5, n_axes
    X = {
        "ties": rng.integers(0, 16, shape) / 16,
        "heavy tails": 0.02 * rng.standard_cauchy(shape),
        "unwrapped": rng.random(shape) + 2 * rng.integers(-3, 3, shape) * 10 ** (shape[1] == 1),
    }.get(kind, rng.random(shape))
    model = KMeans(11, box=box_of(space), scale=4 if kind == "scaled" else None, max_iter=1)
    model.fit(X[:200]).cluster_centers_ = X[:11].copy()
    distances = space.measures(X, X[:11])
    labels = model.predict(X)
    assert_allclose(distances[np.arange(len(X)), labels], distances.min(axis=1), 1e-12, 1e-13)
    if kind == "ties":
        assert_array_equal(labels, distances.argmin(axis=1))


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "an infinite value")])
@pytest.mark.parametrize("row", [0, 12_345, 20_000])
def test_a_row_that_is_not_finite_is_named(rng, value, word, row):
    X = rng.random((20_001, 3))
    model = KMeans(4, box=1).fit(X[:100])
    X[row, 1] = value
    with pytest.raises(ValueError, match=f"{word}.* in row {row}, column 1"):
        model.predict(X)
