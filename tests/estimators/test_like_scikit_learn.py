"""What scikit-learn's users rely on, beyond `check_estimator`."""

import inspect
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import periclust
from periclust import DBSCAN, HDBSCAN, FuzzyCMeans, KMeans, KMedoids, Padded, silhouette_score

X, BLOBS = periclust.datasets.gaussians(2, 200, box=None, random_state=0)
SEEDED = [make(4, random_state=0) for make in (KMeans, KMedoids, FuzzyCMeans)]

RUN_THEIR_TESTS_ON_OURS = """
import importlib, sys, pytest, sklearn.cluster, periclust
from unittest.mock import patch
name, module, selection = sys.argv[1:]
class Swap:
    def pytest_collection(self):
        with patch.object(sklearn.cluster, name, getattr(periclust, name)):
            importlib.import_module(module)
status = pytest.main(["-q", "-pno:cacheprovider", "-k", selection, "--pyargs", module], [Swap()])
assert getattr(sys.modules[module], name) is getattr(periclust, name)
sys.exit(status)
"""
THEIR_TESTS_THAT_DO_NOT_APPLY = {
    ("KMeans", "test_k_means"): {
        "another class": "minibatch",
        "private names": "init_auto sample_weight_init sample_weight_zero tol_scaled blas_limited",
        "wording and notices": "wrong_params verbose warning_n_init warning_elkan",
        "results are float64": "float_precision",
    },
    ("HDBSCAN", "test_hdbscan"): {
        "private names": "labelling_distinct",
        "wording and notices": "too_many_min_samples default_copy_warning",
        "NaN and infinity are refused": "outlier_data usable test_hdbscan_sparse[csr",
        "latitudes beyond the pole are refused": "haversine",
    },
}


@pytest.mark.parametrize(("name", "module"), THEIR_TESTS_THAT_DO_NOT_APPLY)
def test_scikit_learns_own_tests(tmp_path, name, module):
    left_out = " ".join(THEIR_TESTS_THAT_DO_NOT_APPLY[name, module].values()).split()
    arguments = name, f"sklearn.cluster.tests.{module}", f"not ({' or '.join(left_out)})"
    command = [sys.executable, "-c", RUN_THEIR_TESTS_ON_OURS, *arguments]
    env = os.environ | {"PYTHONHASHSEED": "0"}  # one of their tests takes its metric from a set
    run = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("name", ["DBSCAN", "KMeans", "HDBSCAN"])
def test_their_calls_are_accepted(name):
    ours, theirs = getattr(periclust, name), getattr(cluster, name)

    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]

    assert positional(ours) == positional(theirs)
    for method, function in inspect.getmembers(theirs, inspect.isfunction):
        if not method.startswith("_"):
            needed = positional(function)
            assert positional(getattr(ours, method))[: len(needed)] == needed
    defaults = theirs().get_params()
    if name == "HDBSCAN":
        defaults["copy"] = True  # their default differs from release to release
    changed = {key for key, value in defaults.items() if getattr(ours(), key) != value}
    assert changed == ({"algorithm"} if name == "KMeans" else set())
    fitted = ours(**defaults).fit(X)
    for attribute, value in vars(theirs(**defaults).fit(X)).items():
        if attribute.endswith("_") and not attribute.startswith("_"):
            found = np.asarray(getattr(fitted, attribute))
            assert (found.shape, found.dtype) == (np.shape(value), np.asarray(value).dtype)


@pytest.mark.parametrize("parent", [DBSCAN, HDBSCAN, KMeans, KMedoids, FuzzyCMeans])
def test_a_subclass_may_have_other_parameters(parent):
    fixed = {"random_state": 0} if hasattr(parent(), "random_state") else {}

    class OnTheClock(parent):
        def __init__(self, hours=24):
            super().__init__(box=hours, **fixed)
            self.hours = hours

    expected = parent(box=12, **fixed).fit_predict(12 * X)
    assert_array_equal(clone(OnTheClock(12)).fit_predict(12 * X), expected)


@pytest.mark.parametrize(
    "model", [DBSCAN(0.2), HDBSCAN(), Padded(cluster.DBSCAN(0.2), 50), *SEEDED], ids=repr
)
def test_weights_are_routed_through_a_pipeline(model):
    weights = np.where(BLOBS == 0, 0, 3)
    expected = clone(model).fit_predict(StandardScaler().fit_transform(X), sample_weight=weights)
    assert (expected != clone(model).fit_predict(StandardScaler().fit_transform(X))).any()
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            clone(model).set_fit_request(sample_weight=True),
        )
        assert_array_equal(pipeline.fit_predict(X, sample_weight=weights), expected)


def test_sparse_rows_get_the_labels_of_dense_ones():
    expected = HDBSCAN(10, 1).fit_predict(X)
    assert expected.max() > 1
    assert_array_equal(HDBSCAN(10, 1).fit_predict(sparse.csr_array(X)), expected)


def test_distances_come_as_a_frame_on_request():
    frame = pd.DataFrame(X, columns=["a", "b"], index=np.arange(len(X)) + 7)
    ours, theirs = (
        make(2, init=X[:2]).set_output(transform="pandas").fit_transform(frame)
        for make in (KMeans, cluster.KMeans)
    )
    assert (list(ours.columns), list(ours.index)) == (list(theirs.columns), list(theirs.index))
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("model", [DBSCAN(0.05), *SEEDED], ids=repr)
def test_columns_in_another_order_are_refused(model):
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        clone(model).fit(frame).predict(frame[["b", "a"]])


def test_numpys_seed_decides_a_sampled_silhouette():
    def score():
        np.random.seed(0)  # noqa: NPY002
        return silhouette_score(X, BLOBS, sample_size=50)

    assert score() == score()
