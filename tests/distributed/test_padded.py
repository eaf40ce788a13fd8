import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster
from sklearn.utils.estimator_checks import parametrize_with_checks

from periclust import DBSCAN, Box, Padded


@pytest.mark.parametrize("seed", range(40))
def test_padding_gives_the_periodic_labels(seed, box_of):
    rng, p = np.random.default_rng(seed), [2, 1, np.inf, 3][seed // 10]
    n_axes = 2 + seed // 2 % 2
    space = (oracle.random_skewed if seed % 2 else oracle.random_rectangular)(rng, n_axes)
    X = oracle.random_points(rng, 200, space)
    eps, weights = oracle.eps_for(X, space, 3, p), rng.integers(3, size=200) if seed % 3 else None
    expected = oracle.DBSCAN(X, eps, space, 4, p, weights)
    metric = {"metric": "chebyshev"} if p == np.inf else {"metric": "minkowski", "p": p}
    inner = cluster.DBSCAN(eps, min_samples=4, **metric)
    model = Padded(inner, box_of(space)).fit(X, sample_weight=weights)
    assert_array_equal(model.labels_, expected.labels)
    assert_array_equal(model.core_sample_indices_, expected.cores)
    assert not hasattr(inner, "labels_")


@pytest.mark.parametrize("border", ["first", "nearest", "noise"])
def test_an_estimators_own_border_rule_is_kept(border, rng):
    X, options = rng.random((3000, 2)), {"eps": 0.022, "min_samples": 6, "border": border}
    expected = DBSCAN(box=1, **options).fit_predict(X)
    assert_array_equal(Padded(DBSCAN(**options), 1).fit_predict(X), expected)


def test_a_border_point_on_the_seam_is_no_bridge():
    X = np.c_[[0, 9, 14, 17, 83, 86, 91]]
    model = Padded(cluster.DBSCAN(10, min_samples=4), 100).fit(X)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1, 1]
    assert model.core_sample_indices_.tolist() == [1, 6]


def test_links_are_transitive():
    X = [(25, 10), (15, 20), (25, 40), (5, 15), (5, 45), (25, 25), (15, 35), (5, 30)]
    assert not Padded(cluster.DBSCAN(12, min_samples=1), [30, None]).fit_predict(X).any()


def test_all_noise():
    model = Padded(cluster.DBSCAN(1), 10).fit([[0], [5]])
    assert (model.labels_.tolist(), model.n_clusters_) == ([-1, -1], 0)


@pytest.mark.parametrize(
    ("estimator", "box", "shape", "cause"),
    [
        (cluster.DBSCAN(0.5), 1, (9, 2), "spans 50%.*periclust.DBSCAN"),
        (cluster.DBSCAN(0.3), Box.from_vectors([[1, 0], [0.5, 0.5]]), (9, 2), "spans"),
        (cluster.DBSCAN(0.3), 1, (1000, 40), "40 periodic axes.*periclust.DBSCAN"),
        (cluster.DBSCAN(0.1, metric="cosine"), 1, (9, 2), "not 'cosine'"),
        (cluster.KMeans(2), 1, (9, 2), "estimator's eps"),
        (cluster.OPTICS(eps=0.1), 1, (30, 2), "no core_sample_indices_"),
        (DBSCAN(0.1, min_cluster_size=3), 1, (9, 2), "min_cluster_size"),
    ],
)
def test_refusals(estimator, box, shape, cause, rng):
    with pytest.raises(ValueError, match=cause):
        Padded(estimator, box).fit(rng.random(shape))


@parametrize_with_checks([Padded(cluster.DBSCAN(), {0: 1000})])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
