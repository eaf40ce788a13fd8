"""Metrics other than the Euclidean, and the combinations that have no meaning."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import radius_neighbors_graph

from periclust import DBSCAN, Box, dbscan

OPEN_PLANE = oracle.Rectangular([None, None])


def city_block(a, b):
    return np.abs(a - b).sum()


def assert_like_scikit_learn(X, eps, sample_weight=None, **options):
    ours = DBSCAN(eps, **options).fit(X, sample_weight=sample_weight)
    theirs = cluster.DBSCAN(eps, **options).fit(X, sample_weight=sample_weight)
    assert theirs.labels_.max() > 0
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert_array_equal(ours.labels_, theirs.labels_)
    return ours


@pytest.mark.parametrize(
    ("eps", "options"),
    [
        (0.16, {"metric": "cityblock"}),
        (0.16, {"metric": "l1"}),
        (0.11, {"metric": "l2"}),
        (0.09, {"metric": "chebyshev"}),
        (0.10, {"metric": "minkowski", "p": 3.5}),
        (0.16, {"metric": "minkowski", "metric_params": {"p": 1}, "p": None}),
        (0.11, {"metric": "minkowski", "p": 2, "metric_params": {"w": np.array([1, 4, 0.25])}}),
        (0.11, {"metric": "euclidean", "p": 1}),
        (0.40, {"metric": "minkowski", "p": 0.5}),
        (0.012, {"metric": "sqeuclidean"}),
        (0.001, {"metric": "cosine"}),
        (0.20, {"metric": "canberra"}),
        (0.11, {"metric": "seuclidean", "metric_params": {"V": np.array([1, 2, 0.5])}}),
        (0.16, {"metric": city_block}),
        (0.11, {"algorithm": "ball_tree", "leaf_size": 5}),
    ],
)
@pytest.mark.filterwarnings("ignore:Mind that for 0 < p < 1", "ignore:Parameter p is found")
def test_open_metrics_equal_scikit_learns(rng, eps, options):
    X = rng.random((300, 3))
    model = assert_like_scikit_learn(X, eps, rng.integers(1, 3, 300), min_samples=5, **options)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(("alias", "p"), [("l1", 1), ("cityblock", 1), ("l2", 2), ("minkowski", 2)])
def test_other_names_of_the_norms_work_in_a_box(rng, alias, p):
    X = rng.random((300, 2))
    expected = oracle.DBSCAN(X, 0.06, oracle.Rectangular([(0, 1)] * 2), p=p)
    assert_array_equal(dbscan(X, 0.06, box=1, metric=alias)[1], expected.labels)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_high_power_neither_overflows_nor_underflows(unit):
    X = unit * np.array([[0, 0], [0.5, 0.5], [3, 0]])
    assert dbscan(X, unit, min_samples=2, metric="minkowski", p=200)[1].tolist() == [0, 0, -1]


INDIRECT = {
    "dense matrix": lambda X: (pairwise_distances(X), "precomputed"),
    "sparse matrix": lambda X: (radius_neighbors_graph(X, 0.2, mode="distance"), "precomputed"),
    "sparse points": lambda X: (sparse.csr_array(X), "euclidean"),
    "callable": lambda X: (X, lambda a, b: np.hypot(*(a - b))),
}


@pytest.mark.parametrize("min_cluster_size", [None, 14])
@pytest.mark.parametrize("border", ["first", "nearest", "noise"])
@pytest.mark.parametrize("prepare", INDIRECT.values(), ids=INDIRECT)
def test_every_option_works_off_the_engine(rng, prepare, border, min_cluster_size):
    X, weights = rng.random((200, 2)), rng.integers(1, 3, 200)
    options = {"min_samples": 7, "border": border, "min_cluster_size": min_cluster_size}
    expected = oracle.DBSCAN(X, 0.075, OPEN_PLANE, weights=weights, **options)
    given, metric = prepare(X)
    cores, labels = dbscan(given, 0.075, metric=metric, sample_weight=weights, **options)
    assert_array_equal(cores, expected.cores)
    assert_array_equal(labels, expected.labels)


def test_ties_for_nearest_go_by_coordinates_with_a_callable(rng):
    X = rng.integers(0, 14, (130, 2)).astype(float)
    expected = oracle.DBSCAN(X, 1, OPEN_PLANE, min_samples=5, p=1, border="nearest")
    assert_array_equal(dbscan(X, 1, metric=city_block, border="nearest")[1], expected.labels)


def test_predict_takes_distances_to_the_fitted_rows_when_precomputed(rng):
    X, new = rng.random((200, 2)), rng.random((50, 2))
    model = DBSCAN(0.075, metric="precomputed").fit(pairwise_distances(X))
    expected = oracle.DBSCAN(X, 0.075, OPEN_PLANE).predict(new)
    assert_array_equal(model.predict(pairwise_distances(new, X)), expected)


def on_the_globe(rng, n_points):
    return np.column_stack([np.arcsin(rng.uniform(-1, 1, n_points)), rng.uniform(-7, 7, n_points)])


@pytest.mark.parametrize(("eps", "min_samples"), [(0.06, 4), (0.2, 40)])
def test_haversine_equals_scikit_learns(rng, eps, min_samples):
    X = on_the_globe(rng, 3000)
    model = assert_like_scikit_learn(X, eps, min_samples=min_samples, metric="haversine")
    assert_array_equal(model.predict(X), model.labels_)


def test_haversine_joins_across_the_pole_and_the_date_line():
    X = np.radians([[89.9, 0], [89.9, 180], [0, 179.9], [0, -179.9], [0, 0]])
    _, labels = dbscan(X, np.radians(0.21), min_samples=2, metric="haversine")
    assert labels.tolist() == [0, 0, 1, 1, -1]


@pytest.mark.parametrize(("eps", "label"), [(3.1, -1), (np.pi, 0), (4, 0), (6.2, 0), (100, 0)])
def test_haversine_reaches_the_antipode_from_pi_onwards(eps, label):
    for X in np.radians([[[0, 0], [0, 180]], [[90, 0], [-90, 0]], [[28, 11], [-28, -169]]]):
        assert dbscan(X, eps, min_samples=2, metric="haversine")[1].tolist() == [label] * 2


def test_haversine_resolves_centimetres_on_the_earth():
    X = np.array([0.9, 2.5]) + np.array([[0, 0], [0.01, 0], [0.03, 0]]) / 6.371e6
    assert dbscan(X, 0.011 / 6.371e6, min_samples=2, metric="haversine")[1].tolist() == [0, 0, -1]


SQUARE = np.array([[0.0, 1.0], [1.0, 0.0]])


@pytest.mark.parametrize(
    ("X", "options", "named"),
    [
        (SQUARE, {"metric": "precomputed", "box": 1}, "precomputed"),
        (SQUARE, {"metric": "precomputed", "scale": "auto"}, "precomputed"),
        (SQUARE, {"metric": "cosine", "box": 1}, "cosine"),
        (SQUARE, {"metric": city_block, "box": 1}, "callable|function|city_block"),
        (sparse.csr_array(SQUARE), {"box": 1}, "sparse"),
        (SQUARE, {"metric": "haversine", "box": 7}, "haversine"),
        (SQUARE, {"metric": "haversine", "scale": [1, 2]}, "haversine"),
        (np.eye(3), {"metric": "haversine"}, "haversine"),
        (52 * SQUARE, {"metric": "haversine"}, "radians"),
        (SQUARE, {"scale": "auto", "box": Box.from_vectors([[2, 0], [1, 2]])}, "skewed"),
        (SQUARE, {"metric": "no such metric"}, "no such metric"),
        (np.ones((2, 3)), {"metric": "precomputed"}, "square|shape"),
    ],
)
def test_a_combination_without_meaning_is_refused_by_name(X, options, named):
    with pytest.raises(ValueError, match=named):
        dbscan(X, **options)
    with pytest.raises(ValueError, match=named):
        DBSCAN(**options).fit(X)
