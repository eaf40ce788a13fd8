"""Periodic k-means beside its open peers: python -m benchmarks.kmeans [SECTION ...]"""

from functools import partial

import faiss
import numpy as np
import sklearn.cluster

from benchmarks.harness import Table, race, run_sections
from benchmarks.workloads import blobs, embeddings, uniform
from periclust import KMeans

N_STEPS = 30


def _faiss_steps(X, k, n_steps):
    model = faiss.Kmeans(X.shape[1], k, niter=n_steps, max_points_per_centroid=len(X))
    model.train(X, init_centroids=X[:k])
    assert len(model.obj) == n_steps


def _same_steps(make, cases):
    table = Table("Points", "Columns", "k", "Steps", "scikit-learn", "faiss", "periclust", "Ratio")
    for n_points, n_axes, k in cases:
        X = make(n_points, n_axes)
        options = {"init": X[:k], "n_init": 1, "tol": 0, "max_iter": N_STEPS}
        theirs = sklearn.cluster.KMeans(k, **options).fit(X)
        assert np.isclose(KMeans(k, **options).fit(X).inertia_, theirs.inertia_, rtol=1e-6)
        # Stop before anyone has converged, so that all take the same steps.
        fewest = min(theirs.n_iter_, KMeans(k, box=1, **options).fit(X).n_iter_)
        options["max_iter"] = n_steps = fewest - 2 * (fewest < N_STEPS)
        times = race(
            partial(sklearn.cluster.KMeans(k, **options).fit, X),
            partial(_faiss_steps, X.astype(np.float32), k, n_steps),
            partial(KMeans(k, box=1, **options).fit, X),
            rounds=3,
            patience=1,
        )
        table.ratios.append(min(times[:2]) / times[2])
        seconds = (f"{time:.3g} s" for time in times)
        table.row(f"{n_points:,}", n_axes, k, n_steps, *seconds, f"{table.ratios[-1]:.1f}x")
    table.summarise()


def steps():
    """Lloyd steps on blobs, from the same centres"""
    sizes = {8: 1_000_000, 100: 1_000_000, 1000: 300_000}
    _same_steps(blobs, [(n, n_axes, k) for n_axes in (2, 3, 5, 8) for k, n in sizes.items()])


def wide():
    """The same in 32 columns"""
    _same_steps(blobs, [(200_000, 32, 8), (200_000, 32, 100)])


def no_clusters():
    """The same on uniform points, where bounds and boxes help least"""
    _same_steps(uniform, [(300_000, n_axes, k) for n_axes in (2, 8, 32) for k in (8, 100)])


def _points(n_points, n_axes):
    """Periodic blobs, or in many columns open embeddings; and the box."""
    if n_axes > 16:
        return embeddings(n_points, n_axes, seed=5), None
    return blobs(n_points, n_axes, seed=5), 1


def whole_fits():
    """Default fits, seeding included, over five seeds"""
    table = Table("Points", "Columns", "k", "scikit-learn", "periclust", "Ratio", "Inertia ratio")
    for n_points, n_axes, k in [
        (1000, 2, 8),
        (1000, 8, 8),
        (1_000_000, 2, 8),
        (1_000_000, 3, 30),
        (1_000_000, 8, 8),
        (300_000, 16, 40),
        (100_000, 64, 20),
        (30_000, 400, 20),
    ]:
        X, box = _points(n_points, n_axes)
        KMeans(k, box=box).fit(X)
        seconds, inertias = np.zeros(2), np.zeros(2)
        for seed in range(5):
            peer = sklearn.cluster.KMeans(k, random_state=seed)
            fits = partial(peer.fit, X), partial(KMeans(k, box=box, random_state=seed).fit, X)
            seconds += race(*fits, rounds=20, patience=0.05)
            inertias += peer.inertia_, KMeans(k, random_state=seed).fit(X).inertia_
        ratios = f"{seconds[0] / seconds[1]:.1f}x", f"{inertias[1] / inertias[0]:.3f}"
        table.row(f"{n_points:,}", n_axes, k, *(f"{s / 5:.3g} s" for s in seconds), *ratios)


def predictions():
    """`predict` against scikit-learn's"""
    table = Table("Points, columns, k", "scikit-learn", "periclust", "Ratio")
    for n_points, n_axes, k in [
        (1000, 5, 8),
        (1_000_000, 3, 10),
        (1_000_000, 5, 8),
        (1_000_000, 12, 50),
        (200_000, 50, 15),
        (50_000, 384, 100),
    ]:
        X, box = _points(n_points, n_axes)
        peer = sklearn.cluster.KMeans(k, random_state=0).fit(X[:5000])
        twin, ours = (
            KMeans(k, box=b, init=peer.cluster_centers_).fit(X[:5000]) for b in (None, box)
        )
        twin.cluster_centers_ = peer.cluster_centers_
        assert np.mean(twin.predict(X) == peer.predict(X)) > 0.9999
        times = race(partial(peer.predict, X), partial(ours.predict, X), rounds=20, patience=0.5)
        table.versus(f"{n_points:,}, {n_axes}, {k}", *times)


def many_clusters():
    """A default fit of 300,000 points in 3D, over one from random centres"""
    table, X = Table("k", "Default", "Random centres", "Ratio"), blobs(300_000, 3, seed=5)
    for k in 300, 3000, 30_000:
        fits = (KMeans(k, box=1, init=init, n_init=1).fit for init in ("k-means++", "random"))
        table.versus(f"{k:,}", *race(*(partial(fit, X) for fit in fits), rounds=2, patience=1))


def seeding():
    """Mean inertia of default fits in open space, over 200 seeds"""
    table = Table("Columns", "k", "scikit-learn", "periclust")
    for n_axes, k in [(2, 8), (3, 30), (8, 50)]:
        X, cells = blobs(5000, n_axes), []
        for model in (sklearn.cluster.KMeans, KMeans):
            inertias = [model(k, random_state=seed).fit(X).inertia_ for seed in range(200)]
            cells.append(f"{np.mean(inertias):.2f} ± {np.std(inertias) / 200**0.5:.2f}")
        table.row(n_axes, k, *cells)


if __name__ == "__main__":
    run_sections(steps, wide, no_clusters, whole_fits, predictions, many_clusters, seeding)
