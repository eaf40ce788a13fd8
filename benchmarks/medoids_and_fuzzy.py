"""k-medoids and fuzzy c-means: python -m benchmarks.medoids_and_fuzzy [SECTION ...]"""

from functools import partial
from unittest.mock import patch

import kmedoids
import numpy as np
import skfuzzy
from sklearn.metrics import pairwise_distances

from benchmarks import workloads
from benchmarks.harness import N_THREADS, Table, peak_bytes, race, run_sections
from periclust import Box, FuzzyCMeans, KMedoids
from periclust.algorithms.medoids import fitting

PASSES = 20


def fasterpam(X, k, seed=0, measure=pairwise_distances):
    return kmedoids.fasterpam(measure(X), k, random_state=seed, n_cpu=N_THREADS).loss


def our_medoids(X, k, seed=0):
    return KMedoids(k, box=1, random_state=seed).fit(X).inertia_


def medoids():
    """Our periodic default fit, and FasterPAM of kmedoids with scikit-learn's open matrix"""
    table = Table("Rows x columns, k", "kmedoids", "periclust", "Ratio", "Our inertia / theirs")
    cases = [(500, 2, 5), (5000, 2, 10), (5000, 3, 100), (5000, 8, 20), (5000, 32, 20)]
    for n_rows, n_axes, k in [*cases, (10_000, 3, 20)]:
        X = workloads.blobs(n_rows, n_axes)
        # Quality is judged on the same periodic distances, over three seeds.
        quality = sum(our_medoids(X, k, seed) for seed in range(3)) / sum(
            fasterpam(X, k, seed, Box(1).pairwise) for seed in range(3)
        )
        assert quality < 1.01
        peer, ours = race(partial(fasterpam, X, k), partial(our_medoids, X, k), patience=1)
        cells = f"{peer:.3g} s", f"{ours:.3g} s", f"{peer / ours:.1f}x", f"{quality:.4f}"
        table.row(f"{n_rows:,} x {n_axes}, {k}", *cells)


def large_medoids():
    """Inputs that are swapped on a sample"""
    table = Table("Rows x columns, k", "Time", "Peak memory", "Inertia / that without sampling")
    for n_rows, k in [(60_000, 20), (60_000, 200), (1_000_000, 20)]:
        fit = partial(our_medoids, workloads.blobs(n_rows, 3), k)
        quality = "not run"
        if n_rows < 100_000:
            with patch.object(fitting, "SAMPLE_SIZE", n_rows):
                unsampled = fit()
            quality = f"{fit() / unsampled:.4f}"
        cells = f"{race(fit, rounds=1)[0]:.2g} s", f"{peak_bytes(fit) / 1e6:.0f} MB", quality
        table.row(f"{n_rows:,} x 3, {k}", *cells)


def cmeans():
    """Twenty passes from the same centres: ours periodic, scikit-fuzzy's open"""
    table = Table("Rows x columns, k, m", "scikit-fuzzy", "periclust", "Ratio")
    cases = [(500, 2, 3, 2), (50_000, 2, 10, 2), (50_000, 2, 10, 1.7), (20_000, 8, 30, 2)]
    for n_rows, n_axes, k, m in [*cases, (20_000, 32, 10, 2)]:
        X, start = workloads.blobs(n_rows, n_axes), workloads.uniform(k, n_axes, seed=1)
        closeness = pairwise_distances(start, X) ** (-2 / (m - 1))
        peer = partial(skfuzzy.cmeans, X.T, k, m, 0, PASSES, init=closeness / closeness.sum(axis=0))
        model = partial(FuzzyCMeans, k, m=m, init=start, max_iter=PASSES, tol=0)
        assert np.allclose(model().fit(X).cluster_centers_, peer()[0], atol=1e-6)
        times = race(peer, partial(model(box=1).fit, X), patience=1)
        table.versus(f"{n_rows:,} x {n_axes}, {k}, {m}", *times)
    table.summarise()


if __name__ == "__main__":
    run_sections(medoids, large_medoids, cmeans)
