"""Inputs large enough for a deep tree and for threads, against SciPy's neighbour search."""

import tracemalloc
from itertools import product

import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import cKDTree
from sklearn import cluster

from periclust import DBSCAN, Box, datasets, dbscan


def clumps(rng, n_points, n_axes):
    """Cusps: the density falls by orders of magnitude away from each centre."""
    centres = rng.random((300, n_axes))[rng.integers(300, size=n_points)]
    radii = 0.05 * rng.random((n_points, 1)) ** 1.5
    return (centres + radii * rng.normal(size=centres.shape)) % 1


# name: points in the unit box, eps, min_samples, norm
WORKLOADS = {
    "line": (lambda rng: rng.random((100_000, 1)), 3e-5, 6, 2),
    "uniform 2D": (lambda rng: rng.random((100_000, 2)), 0.0038, 5, 2),
    "dense 2D": (lambda rng: rng.random((40_000, 2)), 0.022, 72, 2),
    "friends 3D": (lambda rng: rng.random((100_000, 3)), 0.0187, 1, 2),
    "cusps 3D": (lambda rng: clumps(rng, 80_000, 3), 0.005, 12, 2),
    "filaments": (lambda rng: datasets.bubbles(60_000, rng), 0.009, 10, 2),
    "rounded": (lambda rng: rng.integers(0, 256, (70_000, 2)) / 256, 1 / 256, 7, 2),
    "manhattan 3D": (lambda rng: clumps(rng, 50_000, 3), 0.012, 8, 1),
    "chebyshev 2D": (lambda rng: rng.random((60_000, 2)), 0.004, 5, np.inf),
    "cusps 7D": (lambda rng: clumps(rng, 30_000, 7), 0.04, 10, 2),
    "cusps 16D": (lambda rng: clumps(rng, 10_000, 16), 0.08, 5, 2),
}


def assert_same(result, expected):
    assert 0 < expected[1].max() < len(expected[1]) - 1
    assert_array_equal(result[0], expected[0])
    assert_array_equal(result[1], expected[1])


@pytest.mark.parametrize("workload", WORKLOADS.values(), ids=WORKLOADS)
def test_periodic_box_on_every_thread_count(rng, workload):
    make, eps, min_samples, p = workload
    X = make(rng)
    pairs = cKDTree(X, boxsize=1).query_pairs(eps, p, output_type="ndarray")
    expected = oracle.dbscan_of_pairs(len(X), pairs, min_samples)
    options = {"min_samples": min_samples, "box": 1, "metric": "minkowski", "p": p}
    for n_jobs in 1, 2, 3, 8, -1, None:
        assert_same(dbscan(X, eps, n_jobs=n_jobs, **options), expected)


@pytest.mark.parametrize("periodic", [(True, True), (True, True, True), (True, False, True)])
def test_skewed_cell_on_every_thread_count(rng, periodic):
    n_axes, n_points = len(periodic), 50_000
    vectors = np.array([[1, 0, 0], [0.8, 0.9, 0], [-0.45, 0.3, 1.1]])[:n_axes, :n_axes]
    X, eps = rng.random((n_points, n_axes)) @ vectors, {2: 0.005, 3: 0.026}[n_axes]
    tree, pairs = cKDTree(X), []
    for image in product(*((-1, 0, 1) if repeats else (0,) for repeats in periodic)):
        found = tree.sparse_distance_matrix(
            cKDTree(X + image @ vectors), eps, output_type="ndarray"
        )
        pairs.append(np.column_stack([found["i"], found["j"]])[found["i"] < found["j"]])
    expected = oracle.dbscan_of_pairs(n_points, np.vstack(pairs), 5)
    box = Box.from_vectors(vectors, periodic)
    for n_jobs in 1, 2, 5:
        assert_same(dbscan(X, eps, min_samples=5, box=box, n_jobs=n_jobs), expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_open_space_against_scikit_learn(rng, weighted):
    X = clumps(rng, 60_000, 3)
    weights = rng.integers(-1, 4, len(X)) if weighted else None
    options = {"eps": 0.006, "min_samples": 9, "sample_weight": weights}
    assert_same(dbscan(X, **options), cluster.dbscan(X, **options))


def test_nearest_border_rule_and_predict_on_threads(rng):
    X, new, eps = rng.random((60_000, 2)), rng.random((60_000, 2)), 0.005
    pairs = cKDTree(X, boxsize=1).query_pairs(eps, output_type="ndarray")
    cores, labels = oracle.dbscan_of_pairs(len(X), pairs, 6)
    tree, core_labels = cKDTree(X[cores], boxsize=1), np.append(labels[cores], -1)
    for n_jobs in 1, 3:
        model = DBSCAN(eps, min_samples=6, box=1, border="nearest", n_jobs=n_jobs).fit(X)
        for points, found in (X, model.labels_), (new, model.predict(new)):
            assert_array_equal(found, core_labels[tree.query(points, distance_upper_bound=eps)[1]])


def test_weights_that_round_differently_in_each_order_do_not_depend_on_threads(rng):
    X, weights = rng.random((80_000, 2)), rng.choice([0.1, 0.2, 0.7], 80_000)
    options = {"min_samples": 2, "box": 1, "sample_weight": weights}
    expected = dbscan(X, 0.004, n_jobs=1, **options)
    for n_jobs in 2, 7:
        assert_same(dbscan(X, 0.004, n_jobs=n_jobs, **options), expected)


def test_one_long_chain_in_random_order_is_one_cluster(rng):
    X = rng.permutation(200_000)[:, None] * [1.0, 0.0]
    assert not dbscan(X, 1, min_samples=3, box=[200_000, None], n_jobs=4)[1].any()


@pytest.mark.parametrize("copies", [60_000, 1_000_000])
def test_duplicates_are_not_compared_pair_by_pair(copies):
    """Comparing every pair of the larger input would take many minutes."""
    cores, labels = dbscan(np.tile([[0.25], [0.75]], (copies, 1)), 0.1, min_samples=5)
    assert len(cores) == 2 * copies
    assert_array_equal(labels, np.tile([0, 1], copies))


def labels_and_peak_bytes(X, eps, **options):
    dbscan(X[:50_000], eps, **options)  # compiling is not counted
    tracemalloc.start()
    try:
        return dbscan(X, eps, **options)[1], tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_disc_where_all_are_neighbours_needs_no_neighbour_lists(rng):
    radii, angles = 0.4 * np.sqrt(rng.random(200_000)), 2 * np.pi * rng.random(200_000)
    X = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    labels, peak = labels_and_peak_bytes(X, 1, min_samples=10)
    assert not labels.any()
    assert peak < 100 * len(X)


@pytest.mark.parametrize("eps", [0.001, 0.02, 0.2])
def test_working_memory_is_under_100_bytes_a_point_whatever_eps_is(rng, eps):
    X = rng.random((300_000, 3))
    assert labels_and_peak_bytes(X, eps, min_samples=10, box=1)[1] < 100 * len(X)


@pytest.mark.parametrize(("eps", "n_clusters"), [(0.999, 2), (0.99999, 1)])
def test_a_ring_round_a_tight_core(rng, eps, n_clusters):
    angles = rng.uniform(0, 2 * np.pi, 30_000)
    X = np.vstack([np.c_[np.cos(angles), np.sin(angles)], rng.normal(0, 1e-5, (30_000, 2))])
    labels = dbscan(X, eps, min_samples=500)[1]
    assert_array_equal(labels, np.repeat([0, n_clusters - 1], 30_000))


def test_nearest_borders_beside_a_stack_of_copies(rng):
    X = rng.random((6000, 2))
    X[::2] = rng.choice([0.3, 0.32], (3000, 1))
    model = DBSCAN(0.02, min_samples=8, border="nearest").fit(X)
    queries, cores = rng.uniform(0.25, 0.4, (2000, 2)), model.core_sample_indices_
    distances, nearest = cKDTree(X[cores]).query(queries)
    expected = np.where(distances <= 0.02, model.labels_[cores[nearest]], -1)
    assert_array_equal(model.predict(queries), expected)
