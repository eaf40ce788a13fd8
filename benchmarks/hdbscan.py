"""HDBSCAN and k-distances against their peers: python -m benchmarks.hdbscan [SECTION ...]"""

from functools import partial

import numpy as np
from scipy.spatial import cKDTree
from sklearn.metrics import adjusted_rand_score

from benchmarks import workloads
from benchmarks.harness import N_THREADS, Table, peak_bytes, race, run_sections
from periclust import HDBSCAN, k_distances
from periclust.algorithms.hdbscan import fitting

K = 10  # min_samples, the point itself included; both HDBSCAN peers count without it
MIN_CLUSTER_SIZE = 50
CASES = {
    "1M uniform 2D": partial(workloads.uniform, 1_000_000, 2),
    "1M blobs 2D": partial(workloads.blobs, 1_000_000, 2),
    "500k filaments 3D": partial(workloads.filaments, 500_000),
    "500k clumps 3D": partial(workloads.clumps, 500_000),
    "200k uniform 4D": partial(workloads.uniform, 200_000, 4),
    "200k blobs 5D": partial(workloads.blobs, 200_000, 5),
}


def fit(X, box=1.0):
    return HDBSCAN(MIN_CLUSTER_SIZE, K, box=box).fit(X)


def neighbours():
    """k_distances against SciPy's cKDTree, both periodic, building the tree included"""

    def scipy(X):
        return cKDTree(X, boxsize=1).query(X, [K], workers=N_THREADS)[0][:, 0]

    table = Table("Points", "cKDTree", "periclust", "Ratio")
    for label, make in CASES.items():
        X = make()
        np.testing.assert_allclose(k_distances(X, K, box=1), scipy(X), atol=1e-15)
        table.versus(label, *race(partial(scipy, X), partial(k_distances, X, K, box=1)))
    table.summarise()


def whole_fit():
    """A periodic HDBSCAN fit against fast_hdbscan's in open space"""
    import fast_hdbscan

    peer = fast_hdbscan.HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE, min_samples=K - 1)
    # The peer works in single precision and breaks ties its own way.
    X = workloads.blobs(50_000, 3)
    assert adjusted_rand_score(peer.fit_predict(X), fit(X, box=None).labels_) > 0.99
    table = Table("Points", "fast_hdbscan", "periclust", "Ratio")
    for label, make in CASES.items():
        X = make()
        table.versus(label, *race(partial(peer.fit, X), partial(fit, X), patience=2))
    table.summarise()


def spanning_tree():
    """A periodic HDBSCAN fit against quitefastmst's spanning tree alone, in open space"""
    import quitefastmst

    table = Table("Points", "quitefastmst", "periclust", "Ratio")
    for label, make in CASES.items():
        X = make()
        peer = partial(quitefastmst.mst_euclid, X, M=K - 1)
        weights = fitting.fit(X, min_samples=K).linkage.edges.weights
        np.testing.assert_allclose(weights.sum(), peer()[0].sum(), rtol=1e-6)
        table.versus(label, *race(peer, partial(fit, X), patience=2))
    table.summarise()


def wide():
    """Fits on embeddings against scikit-learn's brute force, both in open space"""
    import sklearn.cluster

    table = Table("Points", "scikit-learn", "periclust", "Ratio")
    for n_points, n_axes, metric in [
        (2000, 250, "euclidean"),
        (5000, 400, "euclidean"),
        (5000, 800, "cosine"),
        (15_000, 384, "cosine"),
    ]:
        X, options = workloads.embeddings(n_points, n_axes), {"metric": metric}
        peer = sklearn.cluster.HDBSCAN(K, algorithm="brute", copy=False, **options)
        ours = HDBSCAN(K, **options).fit(X)
        times = race(partial(peer.fit, X), partial(ours.fit, X))
        assert adjusted_rand_score(peer.labels_, ours.labels_) > 0.99  # it breaks ties its own way
        table.versus(f"{n_points:,} x {n_axes}, {metric}", *times)
    table.summarise()


def growth():
    """Time and peak memory of a fit on blobs in 3D, per point"""
    table = Table("Points", "Microseconds", "Bytes")
    for n_points in (250_000, 1_000_000, 4_000_000):
        task = partial(fit, workloads.blobs(n_points, 3))
        task()
        (seconds,) = race(task)
        table.row(f"{n_points:,}", f"{seconds / n_points * 1e6:.2f}", peak_bytes(task) // n_points)


if __name__ == "__main__":
    run_sections(neighbours, whole_fit, spanning_tree, wide, growth)
