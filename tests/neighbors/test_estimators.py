"""The neighbour estimators do what scikit-learn's do, in a box too."""

import subprocess
import sys

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster, neighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import periclust
from periclust import KNeighborsTransformer, NearestNeighbors, RadiusNeighborsTransformer

CLASSES = NearestNeighbors, KNeighborsTransformer, RadiusNeighborsTransformer
RUN_THEIR_TESTS_ON_OURS = """
import sys, pytest, sklearn.neighbors, periclust
for name in "NearestNeighbors", "KNeighborsTransformer", "RadiusNeighborsTransformer":
    setattr(sklearn.neighbors, name, getattr(periclust, name))
files = "test_neighbors", "test_graph", "test_neighbors_pipeline"
modules = [f"sklearn.neighbors.tests.{file}" for file in files]
status = pytest.main(["-q", "-pno:cacheprovider", "-k", sys.argv[1], "--pyargs", *modules])
assert sys.modules[modules[1]].KNeighborsTransformer is periclust.KNeighborsTransformer
sys.exit(status)
"""
THEIR_TESTS_THAT_DO_NOT_APPLY = {
    "other classes": "classifier regressor",
    "private names": "test_auto_algorithm",
    "a tree or an estimator as X": "test_unsupervised_inputs",
    "which of several equal points comes first": "test_k_and_radius_neighbors_duplicates",
    "algorithm is ignored, so kd_tree takes the sphere": "test_neighbors_metrics[42-float64-hav",
}


@parametrize_with_checks([make(box=box) for make in CLASSES for box in (None, 100.0)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_tests(tmp_path):
    left_out = " ".join(THEIR_TESTS_THAT_DO_NOT_APPLY.values()).split()
    command = [sys.executable, "-c", RUN_THEIR_TESTS_ON_OURS, f"not ({' or '.join(left_out)})"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("make", CLASSES)
def test_every_parameter_of_theirs_has_their_default(make):
    assert getattr(neighbors, make.__name__)().get_params().items() <= make().get_params().items()


@pytest.mark.parametrize("make_space", [oracle.random_rectangular, oracle.random_skewed])
@pytest.mark.parametrize("radius", [0.2, 3.0])
def test_every_method_equals_theirs_on_brute_force_distances(rng, box_of, make_space, radius):
    space = make_space(rng, 3)
    X, Y = (oracle.random_points(rng, size, space) for size in (260, 40))
    ours = NearestNeighbors(radius=radius, box=box_of(space)).fit(X)
    theirs = neighbors.NearestNeighbors(radius=radius, metric="precomputed")
    theirs.fit(space.measures(X, X))
    for queries, distances in (None, None), (Y, space.measures(Y, X)):
        assert_allclose(ours.kneighbors(queries), theirs.kneighbors(distances))
        for is_sorted in False, True:
            found = ours.radius_neighbors(queries, sort_results=is_sorted)
            expected = theirs.radius_neighbors(distances, sort_results=is_sorted)
            for own, their in zip(found, expected, strict=True):
                assert list(map(len, own)) == list(map(len, their))
                assert_allclose(np.concatenate(own), np.concatenate(their))
        for method in "kneighbors_graph", "radius_neighbors_graph":
            for mode in "distance", "connectivity":
                own = getattr(ours, method)(queries, mode=mode)
                their = getattr(theirs, method)(distances, mode=mode)
                assert type(own) is type(their)
                assert_allclose(own.toarray(), their.toarray())


def test_a_radius_for_each_query():
    search = NearestNeighbors(box=10).fit([[0], [1], [3], [8]])
    found = search.radius_neighbors([[0], [0]], [1, 2], return_distance=False)
    assert [rows.tolist() for rows in found] == [[0, 1], [0, 1, 3]]
    found = search.radius_neighbors(radius=[0, 2, np.inf, 2.5], return_distance=False)
    assert [rows.tolist() for rows in found] == [[], [0, 2], [0, 1, 3], [0]]


def test_a_graph_makes_scikit_learn_periodic():
    X, _ = periclust.datasets.gaussians(2, 600, random_state=0)
    theirs = cluster.DBSCAN(0.04, metric="precomputed")
    labels = make_pipeline(RadiusNeighborsTransformer(radius=0.04, box=1), theirs).fit_predict(X)
    assert_array_equal(labels, periclust.dbscan(X, 0.04, box=1)[1])
    assert labels.max() < cluster.DBSCAN(0.04).fit_predict(X).max()


def test_named_columns_and_a_fitted_scale():
    X = pd.DataFrame({"hour": [23.0, 1.0, 12.0], "speed": [0.0, 10.0, 0.0]})
    search = NearestNeighbors(n_neighbors=1, box={"hour": 24}, scale={"speed": 10}).fit(X)
    X.iloc[1] = 12
    assert_allclose(search.kneighbors()[0].ravel(), [5**0.5, 5**0.5, 11])
    with pytest.raises(ValueError, match="same order"):
        search.kneighbors(X[["speed", "hour"]])


def test_what_only_scikit_learn_measures_takes_no_box():
    with pytest.raises(ValueError, match="'cosine' cannot be combined with a box"):
        NearestNeighbors(metric="cosine", box=1).fit(np.eye(3))
    with pytest.raises(ValueError, match="sparse X cannot be combined with a scale"):
        NearestNeighbors(scale=2).fit(sparse.eye_array(3))
