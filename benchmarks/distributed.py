"""Dask on two small workers against one process, and padding against the tree."""

import tempfile
import threading
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client
from sklearn import cluster

from benchmarks import workloads
from benchmarks.harness import Table, race, run_sections
from periclust import DBSCAN, KMeans, Padded
from periclust.distributed.cluster import local_cluster

FILE_ROWS = 1_000_000


def write_files(folder, n_points):
    for number in range(n_points // FILE_ROWS):
        frame = pd.DataFrame(workloads.uniform(FILE_ROWS, 3, seed=number), columns=[*"xyz"])
        frame.to_parquet(Path(folder, f"{number:05}.parquet"), use_dictionary=False)


def checksum(labels):
    return np.array([zlib.crc32(np.ascontiguousarray(labels, np.int64))])


def in_memory(model, warm_up, folder):
    """The seconds and CPU seconds of the fit alone, and the checksum of each file's labels."""
    X = np.concatenate([pd.read_parquet(path) for path in sorted(Path(folder).iterdir())])
    warm_up.fit(X[:FILE_ROWS])
    start, before = time.perf_counter(), time.process_time()
    labels = model.fit(X).labels_
    seconds, cpu = time.perf_counter() - start, time.process_time() - before
    return seconds, cpu, np.concatenate([checksum(part) for part in labels.reshape(-1, FILE_ROWS)])


@contextmanager
def peak_memory(processes):
    peaks, done = np.zeros(len(processes)), threading.Event()

    def watch():
        while not done.wait(0.05):
            np.maximum(peaks, [process.memory_info().rss for process in processes], out=peaks)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peaks
    finally:
        done.set()


def usage(processes):
    """CPU seconds of these processes and of the machine, and bytes sent and written."""
    machine = psutil.cpu_times()
    return np.array(
        [
            sum(sum(process.cpu_times()[:2]) for process in processes),
            machine.user + machine.system,
            psutil.net_io_counters().bytes_sent,
            sum(process.io_counters().write_bytes for process in processes),
        ]
    )


def compare(make_model, sizes):
    headings = "In memory", "Dask", "Ratio", "Per point", "Client", "Worker", "Sent", "Written"
    table = Table("Points", *headings, "CPU per point", "CPU ratio", "CPU of other programs")
    for n_points in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_files(folder, n_points)
            with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # spares the client
                models = make_model(n_points), make_model(FILE_ROWS)
                alone, cpu_alone, expected = apart.submit(in_memory, *models, folder).result()
            with local_cluster(2, memory_limit="1.5GB") as workers, Client(workers):
                X = dd.read_parquet(folder)
                make_model(2 * FILE_ROWS).fit(X.partitions[:2])  # loads the kernels
                pids = [None, *(nanny.pid for nanny in workers.workers.values())]
                processes = [psutil.Process(pid) for pid in pids]
                with peak_memory(processes) as peaks:
                    before, start = usage(processes), time.perf_counter()
                    labels = make_model(n_points).fit(X).labels_
                    found = labels.map_blocks(checksum, chunks=(1,), dtype=int).compute()
                    seconds, used = time.perf_counter() - start, usage(processes) - before
        np.testing.assert_array_equal(found, expected)
        table.row(
            f"{n_points:,}",
            f"{alone:.1f} s",
            f"{seconds:.1f} s",
            f"{seconds / alone:.1f}x",
            f"{seconds / n_points * 1e9:.0f} ns",
            *(f"{peak / 1e9:.2f} GB" for peak in (peaks[0], peaks[1:].max())),
            *(f"{size / n_points:.0f} B" for size in used[2:]),
            f"{used[0] / n_points * 1e9:.0f} ns",
            f"{used[0] / cpu_alone:.1f}x",
            f"{max(1 - used[0] / used[1], 0):.0%}",
        )


def dbscan_for(n_points):
    return DBSCAN(workloads.eps_for(10, n_points, 3), min_samples=10, box=1)


def dbscan():
    """DBSCAN on 10 million points from Parquet"""
    compare(dbscan_for, [10_000_000])


def large():
    """DBSCAN on 100 million points; the fit in memory needs 10 GB"""
    compare(dbscan_for, [100_000_000])


def kmeans():
    """Thirty passes of k-means with 100 clusters"""
    init = workloads.uniform(100, 3, seed=1000)
    compare(lambda _: KMeans(100, init=init, max_iter=30, tol=0, box=1), [10_000_000])


def padded():
    """Padding scikit-learn's DBSCAN"""
    table = Table("Points", "Images", "scikit-learn, open", "Padded", "periclust.DBSCAN")
    for n_axes in (2, 3):
        X, eps = workloads.uniform(200_000, n_axes), workloads.eps_for(10, 200_000, n_axes)
        plain, ours = cluster.DBSCAN(eps, min_samples=10), DBSCAN(eps, min_samples=10, box=1)
        wrapped = Padded(plain, 1)
        np.testing.assert_array_equal(wrapped.fit_predict(X), ours.fit_predict(X))
        seconds = race(*(lambda m=model, X=X: m.fit(X) for model in (plain, wrapped, ours)))
        images = len(wrapped.estimator_.labels_) / len(X) - 1
        table.row(f"200,000 in {n_axes}D", f"{images:.0%}", *(f"{s:.3g} s" for s in seconds))


if __name__ == "__main__":
    run_sections(dbscan, large, kmeans, padded)
