import os
from pathlib import Path

import numpy as np
import oracle
import pytest
from hypothesis import settings

import periclust

# No deadline: the first example may have to compile.
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

METRICS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each folder's tests in one process, so that its kernels are compiled only once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


def pytest_runtest_setup(item):
    """scikit-learn 1.6.0 also runs this check on estimators that declare no sparse input."""
    if "check_sample_weight_equivalence_on_sparse_data" in item.name:
        tags = item.callspec.params["estimator"].__sklearn_tags__()
        if not tags.input_tags.sparse:
            pytest.skip("the estimator takes no sparse input")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not os.environ.get("PERICLUST_DATA"):
        pytest.skip("PERICLUST_DATA does not name the folder of real data sets")
    return Path(os.environ["PERICLUST_DATA"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def box_of():
    """Turns one of the oracle's spaces into a Box."""

    def box_of(space):
        if isinstance(space, oracle.Skewed):
            return periclust.Box.from_vectors(space.vectors, space.periodic, space.origin)
        return periclust.Box(space.ranges)

    return box_of


@pytest.fixture(scope="session")
def fit_like_oracle(box_of):
    """Fits the estimator and the oracle, asserts that they agree as arrays, and returns both."""

    def fit_like_oracle(X, eps, space, p=2, weights=None, **options):
        expected = oracle.DBSCAN(X, eps, space, p=p, weights=weights, **options)
        metric = {"metric": METRICS[p]} if p in METRICS else {"metric": "minkowski", "p": p}
        model = periclust.DBSCAN(eps, box=box_of(space), **metric, **options)
        model.fit(X, sample_weight=weights)
        np.testing.assert_array_equal(model.core_sample_indices_, expected.cores)
        np.testing.assert_array_equal(model.labels_, expected.labels)
        assert model.n_clusters_ == expected.labels.max() + 1
        return model, expected

    return fit_like_oracle
