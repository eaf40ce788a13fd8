"""DBSCAN beside `dbscan`, freud and scikit-learn. Real data is used if PERICLUST_DATA is set."""

import multiprocessing
import os
import signal
from contextlib import contextmanager, nullcontext
from functools import partial

import freud
import numpy as np
import pandas as pd
import sklearn.cluster

import periclust
from benchmarks.harness import DATA, N_THREADS, Table, peak_bytes, race, run_sections
from benchmarks.workloads import blobs, clumps, eps_for, filaments, places, sheet, uniform

MILLION = 1_000_000
SKEWED = np.array([[1, 0, 0], [0.3, 1, 0], [0.4, -0.25, 1]])


def workloads():
    """Name, points in the unit box, eps and min_samples."""
    yield "1M uniform 2D, 5 neighbours", uniform(MILLION, 2), eps_for(5, MILLION, 2), 5
    yield "1M uniform 2D, 1,000 neighbours", uniform(MILLION, 2), eps_for(1000, MILLION, 2), 50
    yield "1M blobs 2D", blobs(MILLION, 2), 0.002, 20
    yield "1M uniform 3D, 3 neighbours", uniform(MILLION, 3), eps_for(3, MILLION, 3), 1
    yield "1M uniform 3D, 10 neighbours", uniform(MILLION, 3), eps_for(10, MILLION, 3), 10
    yield "1M uniform 3D, 500 neighbours", uniform(MILLION, 3), eps_for(500, MILLION, 3), 50
    yield "1M filaments 3D", filaments(MILLION), 0.004, 10
    yield "1M blobs 3D", blobs(MILLION, 3), 0.009, 20
    yield "1M cusped clumps 3D", clumps(MILLION), 0.002, 5
    yield "200k blobs 5D", blobs(200_000, 5), 0.02, 10
    yield "200k blobs 8D", blobs(200_000, 8), 0.04, 10
    yield "200k places 2D, towns", places(200_000), 0.0003, 5
    yield "200k places 2D, regions", places(200_000, seed=1), 0.003, 20
    yield "2M places 2D", places(2 * MILLION, seed=2), 0.0002, 10
    yield "20k blobs 2D", blobs(20_000, 2, n_blobs=8, seed=4), 0.006, 8
    yield "50k filaments 3D", filaments(50_000, 30, seed=4), 0.005, 5
    yield "500k sheet 4D", sheet(500_000, 4), 0.005, 10
    yield "300k sheet 6D", sheet(300_000, 6), 0.01, 15
    if DATA:
        quakes = pd.read_csv(DATA / "particles/earthquakes-23k.csv")[["Longitude", "Latitude"]]
        yield "23k earthquakes 2D", quakes.to_numpy() / 360 + 0.5, 1 / 360, 10
        yield "33k cosmological 3D", np.load(DATA / "particles/cosmo32768.npy") % 1.0, 0.01, 1
        angles = np.loadtxt(DATA / "angles/ILE.csv", delimiter=",", skiprows=1)
        yield "8k dihedrals 4D", angles / (2 * np.pi) % 1, 0.35 / (2 * np.pi), 20


def check_against_sklearn(points, eps, min_samples):
    """Compare labels on a corner of the data: all of it would not fit scikit-learn's memory."""
    sample = points[np.sort(np.argsort(points.max(axis=1))[:20_000])]
    _, expected = sklearn.cluster.dbscan(sample, eps, min_samples=min_samples)
    np.testing.assert_array_equal(
        periclust.dbscan(sample, eps, min_samples=min_samples)[1], expected
    )


def _serve_peer(connection):
    import dbscan

    while arguments := connection.recv():
        while connection.recv():
            dbscan.DBSCAN(*arguments)
            connection.send(None)


def cpp():
    """Periodic fits beside the C++ package `dbscan` on the same points in open space"""
    # The peer's idle threads keep polling, so it gets a process that is stopped between its turns.
    connection, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve_peer, args=[theirs])
    process.start()

    def peer():
        os.kill(process.pid, signal.SIGCONT)
        connection.send(True)
        connection.recv()
        os.kill(process.pid, signal.SIGSTOP)

    def prepare(*arguments):
        connection.send(arguments)
        yield peer
        os.kill(process.pid, signal.SIGCONT)
        connection.send(False)

    try:
        _beside_cpp(contextmanager(prepare))
    finally:
        process.kill()


def cpp_in_one_process():
    """The same in one process, where the peer's idle threads take some of our time"""
    import dbscan

    _beside_cpp(lambda *arguments: nullcontext(partial(dbscan.DBSCAN, *arguments)))


def _beside_cpp(prepare):
    table = Table("Workload", "dbscan", "periclust", "Ratio")
    for name, points, eps, min_samples in workloads():
        points = np.ascontiguousarray(points, float)
        check_against_sklearn(points, eps, min_samples)
        ours = partial(periclust.dbscan, points, eps, min_samples=min_samples, box=1)
        with prepare(points, eps, min_samples) as peer:
            table.versus(name, *race(peer, ours, rounds=15, patience=1.5))
    table.summarise()


def friends():
    """Periodic friends-of-friends beside freud"""
    freud.parallel.set_num_threads(N_THREADS)
    table = Table("Workload", "freud", "periclust", "Ratio")
    for name, points, vectors, eps in [
        ("1M uniform 3D", uniform(MILLION, 3), np.eye(3), eps_for(3, MILLION, 3)),
        ("1M uniform 3D, skewed", uniform(MILLION, 3), SKEWED, eps_for(3, MILLION, 3)),
        ("1M filaments 3D", filaments(MILLION), np.eye(3), 0.002),
    ]:
        points = ((points - 0.5) @ vectors).astype(np.float32)
        box = periclust.Box.from_vectors(vectors, origin=-vectors.sum(axis=0) / 2)
        ours = partial(periclust.dbscan, points, eps, min_samples=1, box=box)
        peer = freud.cluster.Cluster()
        system = freud.Box.from_matrix(vectors.T), points
        times = race(partial(peer.compute, system, neighbors={"r_max": eps}), ours, patience=12)
        # freud measures in single precision, which flips a few pairs.
        np.testing.assert_allclose(ours()[1].max() + 1, peer.num_clusters, rtol=1e-3)
        table.versus(name, *times)


def scikit():
    """The estimator beside scikit-learn's, both in open space"""
    table = Table("Workload", "scikit-learn", "periclust", "Ratio")
    for name, points, eps, min_samples in [
        ("1M uniform 2D", uniform(MILLION, 2), eps_for(5, MILLION, 2), 5),
        ("1M uniform 3D", uniform(MILLION, 3), eps_for(10, MILLION, 3), 10),
        ("50k blobs 16D", blobs(50_000, 16), 0.075, 10),
        ("50k uniform 16D", uniform(50_000, 16), 0.75, 5),
        ("20k blobs 100D", blobs(20_000, 100, n_blobs=10), 0.25, 10),
        ("20k uniform 100D", uniform(20_000, 100), 3.2, 5),
        ("1,000 blobs 2D", blobs(1000, 2, n_blobs=5), 0.02, 5),
    ]:
        ours = periclust.DBSCAN(eps, min_samples=min_samples).fit(points)
        peer = sklearn.cluster.DBSCAN(eps, min_samples=min_samples, n_jobs=N_THREADS)
        serial = sklearn.cluster.DBSCAN(eps, min_samples=min_samples)  # faster on small input
        peers = [peer, serial] if len(points) <= 1000 else [peer]
        *peer_times, time = race(*(partial(model.fit, points) for model in [*peers, ours]))
        np.testing.assert_array_equal(ours.labels_, peer.labels_)
        table.versus(name, min(peer_times), time)


def awkward():
    """Variations on a million uniform 3D points, as a multiple of the plain case"""
    points, eps = uniform(MILLION, 3), eps_for(10, MILLION, 3)
    plain = partial(periclust.dbscan, eps=eps, min_samples=10, box=[1, 1, None])
    periodic = partial(plain, box=1)
    table = Table("Variation", "Time")
    for name, base, varied, options in [
        ("Skewed cell", periodic, points @ SKEWED, {"box": periclust.Box.from_vectors(SKEWED)}),
        ("1,000 copies of each point", periodic, np.tile(points[:1000], (1000, 1)), {}),
        ("Rounded to two decimals", periodic, points.round(2), {}),
        ("One outlier at 1e12", plain, np.vstack([points, [0, 0, 1e12]]), {}),
        ("Weights", periodic, points, {"sample_weight": 2 * uniform(MILLION, 1, seed=1)[:, 0]}),
        ("float32", periodic, points.astype(np.float32), {}),
        ("Outside the box", periodic, points + 3, {}),
        ('border="nearest"', periodic, points, {"border": "nearest"}),
        ("Manhattan", periodic, points, {"metric": "manhattan", "eps": eps * np.pi ** (1 / 3)}),
        ("Minkowski, p = 2.5", periodic, points, {"p": 2.5, "eps": eps * 0.94}),
        ("Minkowski, p = 2.7", periodic, points, {"p": 2.7, "eps": eps * 0.93}),
        ("One thread", periodic, points, {"n_jobs": 1}),
    ]:
        base(varied, **options)
        usual, time = race(partial(base, points), partial(base, varied, **options))
        table.row(name, f"{time / usual:.2f}x")


def scaling():
    """Time and memory per uniform 3D point"""
    table = Table("Points", "Neighbours", "min_samples", "Time per point", "Peak per point")
    periclust.dbscan(uniform(1000, 3), 0.1, box=1)
    for n_points, n_neighbours, min_samples in [
        (MILLION, 10, 10),
        (MILLION, 100_000, 10),
        (10 * MILLION, 10, 10),
        (100 * MILLION, 10, 10),
    ]:
        points, eps = uniform(n_points, 3), eps_for(n_neighbours, n_points, 3)
        fit = partial(periclust.dbscan, points, eps, min_samples=min_samples, box=1)
        time, memory = race(fit)[0] / n_points, peak_bytes(fit) / n_points
        table.row(
            f"{n_points:,}",
            f"{n_neighbours:,}",
            min_samples,
            f"{time * 1e9:.0f} ns",
            f"{memory:.0f} B",
        )


def cliffs():
    """Awkward shapes at two sizes, in microseconds a row"""

    def ring(n_rows):
        rng = np.random.default_rng(0)
        angles, core = rng.uniform(0, 2 * np.pi, n_rows // 2), rng.normal(0, 1e-5, (n_rows // 2, 2))
        return partial(periclust.dbscan, np.r_[np.c_[np.cos(angles), np.sin(angles)], core], 0.9999)

    def nearest(n_rows, step=2):
        X = uniform(n_rows, 3)
        X[::step] = 0.5
        model = periclust.DBSCAN(eps_for(10, n_rows, 3), box=1, border="nearest")
        return partial(model.fit(X).predict, X)

    table = Table("Input", "100,000 rows", "1,000,000 rows")
    for name, prepare in {
        "A ring just out of reach of a tight core": ring,
        '`predict` with `border="nearest"`': partial(nearest, step=MILLION),
        "The same with half the rows equal": nearest,
    }.items():
        times = (race(prepare(n_rows))[0] / n_rows for n_rows in (100_000, MILLION))
        table.row(name, *(f"{seconds * 1e6:.2f}" for seconds in times))


if __name__ == "__main__":
    run_sections(cpp, friends, scikit, awkward, scaling, cliffs, cpp_in_one_process)
