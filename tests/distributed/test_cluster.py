"""On worker processes."""

import os
import signal

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from distributed.diagnostics.plugin import SchedulerPlugin
from numpy.testing import assert_allclose, assert_array_equal

from periclust import DBSCAN, KMeans
from periclust.distributed.cluster import map_in_order

OPTIONS = {"eps": 0.0035, "min_samples": 5, "min_cluster_size": 10, "box": 1}


@pytest.fixture(scope="module")
def X():
    return da.random.default_rng(0).random((120_000, 2), chunks=(20_000, 2))


class Killer(SchedulerPlugin):
    """Kills the worker that first finishes a task of some name."""

    def __init__(self, pids, task):
        self.pids, self.task, self.n_killed = pids, task, 0

    def transition(self, key, start, finish, *args, worker=None, **kwargs):
        if finish == "memory" and str(key).startswith(self.task) and not self.n_killed:
            os.kill(self.pids[worker], signal.SIGKILL)
            self.n_killed += 1


def fit_and_kill(model, X, task, cluster, client):
    client.wait_for_workers(2)
    killer = Killer(client.run(os.getpid), task)
    cluster.scheduler.add_plugin(killer, name=task)
    with dask.config.set({"periclust.tile-rows": 20_000}):
        model.fit(X)
    assert killer.n_killed == 1
    return model


def test_everything_listens_on_loopback(cluster):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_the_client_gets_neither_points_nor_labels(X, client, monkeypatch):
    sizes, gather = [], client.gather

    def measured_gather(*args, **kwargs):
        results = gather(*args, **kwargs)
        sizes.append(dask.sizeof.sizeof(results))
        return results

    with monkeypatch.context() as patch, dask.config.set({"periclust.tile-rows": 20_000}):
        patch.setattr(client, "gather", measured_gather)
        model = DBSCAN(scale="auto", **OPTIONS | {"eps": 0.012}).fit(X)
    assert 0 < sum(sizes) < len(X)  # less than a byte for each point
    assert_array_equal(model.labels_, model.fit(X.compute()).labels_)


@pytest.mark.parametrize("task", ["_cluster", "_rank"])
def test_a_killed_worker_changes_no_label(task, X, cluster, client):
    model = fit_and_kill(DBSCAN(**OPTIONS), X, task, cluster, client)
    expected = DBSCAN(**OPTIONS).fit(X.compute())
    assert expected.n_clusters_ > 100
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)


def test_a_killed_worker_changes_no_centre(X, cluster, client):
    options = {"n_clusters": 5, "init": X[:5].compute(), "box": 1, "tol": 0.01}
    model = fit_and_kill(KMeans(**options), X, "assign", cluster, client)
    expected = KMeans(**options).fit(X.compute())
    assert_allclose(model.inertia_, expected.inertia_, rtol=1e-12)
    assert_array_equal(model.labels_, expected.labels_)


def test_results_before_a_faulty_item_arrive_in_order(client):
    def items():
        yield from range(7)
        raise ValueError("cut short")

    results = []
    with pytest.raises(ValueError, match="cut short"):
        results.extend(map_in_order(client, np.square, items()))
    assert results == [0, 1, 4, 9, 16, 25, 36]
