import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client

from periclust.algorithms.tiles import tiling
from periclust.distributed.cluster import local_cluster


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.shuffle.method": "tasks"}):
        yield


@pytest.fixture
def tiles_of(monkeypatch):
    """Cut down to tiles of so many rows, however much their halos overlap."""
    monkeypatch.setattr(tiling, "MAX_KEPT_SHARE", 1.0)
    return lambda n_rows: dask.config.set({"periclust.tile-rows": n_rows})


@pytest.fixture
def chunked(rng):
    """A Dask array in chunks of random lengths."""

    def chunked(X, n_chunks=3):
        X = np.asarray(X, float)
        edges = np.sort(rng.integers(len(X) + 1, size=n_chunks - 1))
        return da.from_array(X, (tuple(np.diff([0, *edges, len(X)]).tolist()), *X.shape[1:]))

    return chunked


@pytest.fixture(scope="session")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def client(cluster, in_this_thread):
    with dask.config.set({"dataframe.shuffle.method": None}), Client(cluster) as client:
        yield client
