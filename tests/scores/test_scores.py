import itertools
import math
import tracemalloc

import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn import metrics

from periclust import KMeans, compare, silhouette_samples, silhouette_score, wcss


def by_definition(distances, labels):
    result = np.zeros(len(labels))
    for row, (away, label) in enumerate(zip(distances, labels, strict=True)):
        if (size := (labels == label).sum()) > 1:
            own = away[labels == label].sum() / (size - 1)
            other = min(away[labels == each].mean() for each in np.setdiff1d(labels, label))
            result[row] = (other - own) / (max(own, other) or 1)
    return result


def test_silhouette_measures_round_the_circle():
    score = silhouette_score([[350], [10], [170], [190]], [0, 0, 1, 1], box=360)
    assert score == pytest.approx(1 - 20 / 170)


@pytest.mark.parametrize(
    ("make_space", "p"),
    [*((oracle.random_rectangular, p) for p in (2, 1, 3, np.inf)), (oracle.random_skewed, 2)],
)
def test_silhouette_equals_its_definition(rng, box_of, make_space, p):
    for n_axes, n_rows, n_labels in [(2, 70, 3), (3, 33, 20), (2, 5, 2), (3, 150, 2)]:
        space = make_space(rng, n_axes)
        X, labels = oracle.random_points(rng, n_rows, space), np.arange(n_rows) % n_labels - 1
        distances = space.measures(X, X, p) ** (1 / 3 if p == 3 else 1)
        found = silhouette_samples(X, labels, box=box_of(space), metric="minkowski", p=p)
        assert found == pytest.approx(by_definition(distances, labels), abs=1e-12)


@pytest.mark.parametrize("sizes", [[300, 261], [5, 270, 1, 333, 270, 40]])
def test_silhouette_of_large_clusters_among_small_ones(rng, sizes):
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    X = rng.random((len(sizes), 2))[labels] + rng.normal(0, 0.2, (len(labels), 2))
    expected = by_definition(oracle.Rectangular([(0, 1)] * 2).measures(X, X), labels)
    assert silhouette_samples(X, labels, box=1) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("limits", [None, (-12, 12)])
@pytest.mark.parametrize("step", [1, 2.0**-20])
def test_silhouette_of_one_long_column(rng, limits, step):
    X = np.round(rng.normal(10, 6, (1300, 1)) / step) * step
    labels = np.where(rng.random(1300) < 0.2, 2, X[:, 0] % 24 // 15)
    expected = by_definition(oracle.Rectangular([limits]).measures(X, X), labels)
    assert silhouette_samples(X, labels, box=[limits]) == pytest.approx(expected, abs=1e-12)
    if limits is None:
        assert silhouette_samples(X + 2.0**31, labels) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("n_rows", [6, 900])
def test_coincident_clusters_score_zero(n_rows):
    assert not silhouette_samples(np.full((n_rows, 1), 0.1), np.arange(n_rows) % 2, box=1).any()


@pytest.mark.parametrize("metric", ["euclidean", "haversine"])
def test_open_silhouette_is_scikit_learns(rng, metric):
    X, labels = rng.uniform(-1.5, 1.5, (200, 2)), rng.choice(["a", "b", "c"], 200)
    expected = metrics.silhouette_samples(X, labels, metric=metric)
    assert silhouette_samples(X, labels, metric=metric) == pytest.approx(expected, abs=1e-9)


def test_silhouette_ignores_units_and_threads(rng):
    X, labels = rng.random((2000, 2)), rng.integers(4, size=2000)
    expected = silhouette_samples(X, labels, box=1, n_jobs=1)
    assert silhouette_samples(X, labels, box=1, n_jobs=3).tolist() == expected.tolist()
    for unit in (1e-200, 1e200):
        assert silhouette_samples(X * unit, labels, box=unit) == pytest.approx(expected)
    stretched = silhouette_samples(X * [24, 360], labels, box=[24, 360], scale=[24, 360])
    assert stretched == pytest.approx(expected)


def test_silhouette_holds_no_matrix(rng):
    X, labels = rng.random((8000, 2)), rng.integers(1000, size=8000)
    silhouette_score(X[:50], labels[:50] % 2, box=1)
    tracemalloc.start()
    silhouette_score(X, labels, box=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes


def test_sampled_silhouette_estimates_the_whole(rng):
    X = rng.random((3000, 2))
    labels = X[:, 0] < 0.5
    whole = silhouette_score(X, labels, box=1)
    sampled = silhouette_score(X, labels, box=1, sample_size=600, random_state=0)
    assert 0 < abs(sampled - whole) < 0.02
    assert sampled == silhouette_score(X, labels, box=1, sample_size=600, random_state=0)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 0, 0], "at least 2 clusters"),
        ([0, 1, 2], "fewer than the 3 rows"),
        ([0, 1], "2 labels for 3 rows"),
        ([0, np.nan, 1], r"NaN\) in row 1"),
        (["a", None, "b"], "missing labels"),
        (pd.array(["a", None, "b"]), "missing labels"),
        ([[0, 1]] * 3, "one label per row"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score([[0], [1], [2]], labels)


def test_wcss_uses_the_least_squares_mean():
    assert wcss([[0], [150], [240]], [5, 5, 5], box=360) == pytest.approx(22_200)
    assert wcss([[170, -175], [-170, 175]], ["a", "a"], box=[(-180, 180)] * 2) == 250
    assert wcss([[0], [4], [9]], [0, 0, 1], sample_weight=[3, 1, 0]) == pytest.approx(12)


def test_wcss_equals_a_search_over_centres(rng):
    X, labels = rng.integers(0, 12, (18, 2)), np.arange(18) % 3
    grid = np.arange(0, 12, 1 / 6)  # holds every mean of six whole numbers
    gaps = np.abs(X[:, :, None] - grid)
    gaps[:, 0] = np.minimum(gaps[:, 0], 12 - gaps[:, 0])
    least = sum((gaps[labels == label] ** 2).sum(axis=0).min(axis=1) for label in range(3))
    assert wcss(X, labels, box=[12, None], scale=[1, 2]) == pytest.approx(least @ [1, 1 / 4])


def test_wcss_is_the_inertia_of_a_converged_fit(rng):
    X, weights = rng.random((300, 2)) * [24, 5], rng.random(300)
    space = {"box": [24, None], "scale": "auto"}
    model = KMeans(4, tol=0, random_state=0, **space).fit(X, sample_weight=weights)
    assert wcss(X, model.labels_, sample_weight=weights, **space) == pytest.approx(model.inertia_)


def test_indices_equal_counts_over_all_pairs(rng):
    a, b = rng.integers(-1, 3, 60), rng.choice(["x", "y", "z"], 60)
    kinds = [(a[i] == a[j], b[i] == b[j]) for i, j in itertools.combinations(range(60), 2)]
    both, only_a, only_b, neither = map(kinds.count, itertools.product([True, False], repeat=2))
    assert compare(a, b)._asdict() == pytest.approx(
        {
            "rand": (both + neither) / len(kinds),
            "adjusted_rand": metrics.adjusted_rand_score(a, b),
            "arabie_boorman": (only_a + only_b) / len(kinds),
            "hubert": (both + neither - only_a - only_b) / len(kinds),
            "fowlkes_mallows": both / math.sqrt((both + only_a) * (both + only_b)),
            "jaccard": both / (both + only_a + only_b),
        }
    )


@pytest.mark.parametrize("labels", [[7], [0, 0, 0], [0, 1, 2], [0, 0, 1]])
def test_identical_partitions_agree_fully(labels):
    assert compare(labels, [str(-label) for label in labels]) == (1, 1, 0, 1, 1, 1)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.uint64, float, str, object])
def test_the_type_of_the_labels_does_not_matter(rng, dtype):
    one, other = rng.integers(-100, 100, (2, 300))
    one = one % 2 if dtype is bool else one
    assert compare(one.astype(dtype), other) == compare(one, other)


def test_one_cluster_against_singletons():
    assert compare([0, 0, 0], [0, 1, 2]) == (0, 0, 1, -1, 0, 0)


def test_large_counts_do_not_overflow_and_many_clusters_need_no_full_table():
    rows = np.arange(400_000)
    for a, b in [(rows % 2, rows % 4), (rows // 2, rows // 4)]:
        assert compare(a, b).adjusted_rand == pytest.approx(metrics.adjusted_rand_score(a, b))


def test_small_steps_are_not_lost_among_many_far_values():
    X = np.append([0, 1, 10, 11], np.arange(1, 21) * 1e200)[:, None]
    with pytest.raises(ValueError, match="too close together"):
        wcss(X, np.append([0, 0, 1, 1], np.arange(2, 22)))
