"""Changing the import is all that a user of scikit-learn has to do."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from periclust import DBSCAN, Box, datasets, dbscan

RUN_THEIR_TESTS_ON_OURS = """
import sys, pytest, sklearn.cluster, periclust
sklearn.cluster.DBSCAN, sklearn.cluster.dbscan = periclust.DBSCAN, periclust.dbscan
status = pytest.main(["-q", "-pno:cacheprovider", "--pyargs", "sklearn.cluster.tests.test_dbscan"])
theirs = sys.modules["sklearn.cluster.tests.test_dbscan"]
assert (theirs.DBSCAN, theirs.dbscan) == (periclust.DBSCAN, periclust.dbscan)
sys.exit(status)
"""


@parametrize_with_checks([DBSCAN(), DBSCAN(box=100.0, border="nearest")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_dbscan_tests(tmp_path):
    command = [sys.executable, "-c", RUN_THEIR_TESTS_ON_OURS]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr


def test_every_parameter_of_theirs_is_accepted():
    assert cluster.DBSCAN().get_params().items() <= DBSCAN().get_params().items()
    theirs = inspect.signature(cluster.dbscan).parameters
    defaults = {name: theirs[name].default for name in list(theirs)[1:]}
    assert dbscan(np.zeros((5, 2)), **defaults)[1].tolist() == [0] * 5


@pytest.mark.parametrize("n_features", [1, 2, 3, 10, 100])
def test_fitted_attributes_equal_theirs(rng, n_features):
    X, _ = datasets.wrapped_blobs(
        1500, n_features, centers=8, noise=0.3, box=None, random_state=rng
    )
    eps = {1: 0.001, 2: 0.015, 3: 0.03, 10: 0.12, 100: 0.5}[n_features]
    ours, theirs = DBSCAN(eps).fit(X), cluster.DBSCAN(eps).fit(X)
    assert theirs.labels_.max() > 1
    for name in "labels_", "core_sample_indices_", "components_", "n_features_in_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


def test_components_are_the_rows_as_given():
    X = np.array([[-27.5], [2.75], [5.0]])
    assert_array_equal(DBSCAN(1, min_samples=2, box=10, scale=[2]).fit(X).components_, X[:2])


def test_clone_keeps_a_box():
    model = DBSCAN(1.5, min_samples=2, box=Box([24, None]), border="nearest")
    assert clone(model).fit_predict([[23.5, 0], [0.5, 0]]).tolist() == [0, 0]


def test_pipeline(rng):
    X = rng.normal(0, [1, 100], (300, 2))
    ours, theirs = (
        make_pipeline(StandardScaler(), make(0.25)) for make in (DBSCAN, cluster.DBSCAN)
    )
    assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X))


def test_grid_search_finds_that_the_box_is_periodic():
    X, truth = datasets.gaussians(2, 900, random_state=0)
    grid = {"box": [None, Box(1.0)], "eps": [0.005, 0.05]}
    search = GridSearchCV(DBSCAN(min_samples=10), grid, scoring="adjusted_rand_score", cv=3)
    assert search.fit(X, truth).best_params_ == {"box": grid["box"][1], "eps": 0.05}
