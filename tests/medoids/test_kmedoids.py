import itertools
import tracemalloc

import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import haversine_distances
from sklearn.utils.estimator_checks import parametrize_with_checks

from periclust import KMedoids
from periclust.algorithms.medoids import fitting, swapping


def assert_no_swap_improves(model, distances, weights):
    medoids = model.medoid_indices_
    assert len(set(medoids)) == model.n_clusters
    assert model.labels_.tolist() == distances[medoids].argmin(axis=0).tolist()
    assert model.inertia_ == pytest.approx(distances[medoids].min(axis=0) @ weights)
    for leaving in range(len(medoids)):
        rest = distances[np.delete(medoids, leaving)].min(axis=0, initial=np.inf)
        assert (np.minimum(distances, rest) @ weights).min() >= model.inertia_ * (1 - 1e-9)


@pytest.mark.parametrize(
    ("make_space", "p"),
    [*((oracle.random_rectangular, p) for p in (2, 1, 3, np.inf)), (oracle.random_skewed, 2)],
)
def test_ends_where_no_swap_improves(rng, box_of, make_space, p):
    for n_axes, n_rows, k in [(2, 90, 4), (3, 120, 35), (2, 17, 1), (3, 16, 15), (2, 64, 2)]:
        space = make_space(rng, n_axes)
        X, weights = oracle.random_points(rng, n_rows, space), rng.lognormal(size=n_rows)
        model = KMedoids(k, box=box_of(space), metric="minkowski", p=p, n_init=1, random_state=0)
        model.fit(X, sample_weight=weights)
        assert_no_swap_improves(model, space.measures(X, X, p) ** (1 / 3 if p == 3 else 1), weights)
        assert model.cluster_centers_ == pytest.approx(space.wrap(X[model.medoid_indices_]))
        assert model.predict(X).tolist() == model.labels_.tolist()
        assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)


def test_great_circles(rng):
    X = rng.uniform(-1, 1, (80, 2)) * [1.5, 3.1]
    model = KMedoids(3, metric="haversine", random_state=0).fit(X)
    assert_no_swap_improves(model, haversine_distances(X), np.ones(80))


def test_restarts_reach_the_optimum_of_small_circles_with_ties(rng):
    for _ in range(20):
        X = rng.integers(0, 24, (14, 1))
        distances = oracle.Rectangular([(0, 24)]).measures(X, X)
        trios = itertools.combinations(range(14), 3)
        least = min(distances[list(trio)].min(axis=0).sum() for trio in trios)
        assert KMedoids(3, box=24, n_init=20, random_state=0).fit(X).inertia_ == least


def test_weights_repeats_row_order_and_threads_give_one_result(rng):
    X, counts = rng.random((1500, 2)), rng.integers(0, 4, 1500)
    weighted = KMedoids(9, box=1, random_state=1, n_jobs=1).fit(X, sample_weight=counts)
    repeated = KMedoids(9, box=1, random_state=1, n_jobs=3)
    repeated.fit(rng.permutation(X.repeat(counts, axis=0)))
    assert weighted.cluster_centers_.tolist() == repeated.cluster_centers_.tolist()
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert counts[weighted.medoid_indices_].all()


def test_columns_by_name_with_a_scale():
    frame = pd.DataFrame({"wdir": [350, 360, 20, 170, 180, 190], "speed": [1, 2, 3, 9, 9, 9]})
    model = KMedoids(2, box={"wdir": 360}, scale={"wdir": 10}, metric="manhattan").fit(frame)
    assert model.cluster_centers_.tolist() == [[0, 2], [180, 9]]
    assert model.inertia_ == 7


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_any_unit(unit):
    model = KMedoids(2, box=24 * unit).fit(np.array([[23], [0], [2], [11], [12], [15]]) * unit)
    assert (model.medoid_indices_.tolist(), model.inertia_ / unit) == ([1, 4], pytest.approx(7))


def test_fewer_distinct_points_than_clusters():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = KMedoids(3, box=360).fit([[0], [360], [720], [90]])
    assert (model.labels_.tolist(), model.inertia_) == ([0, 0, 0, 1], 0)


def test_sampling_comes_close_to_the_full_search_and_keeps_a_tiny_far_group(rng, monkeypatch):
    X = rng.random((6, 2))[rng.integers(6, size=6000)] + rng.normal(0, 0.04, (6000, 2))
    X[:2, 1] += 500
    full = KMedoids(7, box=[1, None], random_state=0).fit(X)
    monkeypatch.setattr(fitting, "SAMPLE_SIZE", 400)
    one, other = (KMedoids(7, box=[1, None], random_state=0, n_jobs=n).fit(X) for n in (1, 3))
    assert one.inertia_ <= 1.002 * full.inertia_
    assert one.medoid_indices_.min() < 2
    assert one.medoid_indices_.tolist() == other.medoid_indices_.tolist()


@pytest.mark.parametrize("n_kept", [20_000, 90_000_000])
def test_kept_distances_change_nothing(rng, monkeypatch, n_kept):
    X, model = rng.random((300, 9)), KMedoids(12, box=1, random_state=0)
    monkeypatch.setattr(swapping, "MAX_KEPT", 0)
    expected = model.fit(X).medoid_indices_.tolist()
    monkeypatch.setattr(swapping, "MAX_KEPT", n_kept)
    assert model.fit(X).medoid_indices_.tolist() == expected


def test_holds_no_matrix(rng):
    X = rng.random((5000, 2))
    KMedoids(2, box=1).fit(X[:50])
    tracemalloc.start()
    KMedoids(100, box=1, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * X.nbytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 4}, "more clusters than rows"),
        ({"metric": "canberra"}, "metric must be"),
        ({"metric": "minkowski", "p": 500}, "at most 32"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 1.5}, "max_iter"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(**{"n_clusters": 2} | options).fit([[0], [1], [2]])


@parametrize_with_checks([KMedoids(3)])
def test_follows_scikit_learn(estimator, check):
    check(estimator)
