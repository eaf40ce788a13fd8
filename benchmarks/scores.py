"""The silhouette and the indices of agreement: python -m benchmarks.scores [SECTION ...]"""

from functools import partial

import numpy as np
from sklearn import metrics

import periclust
from benchmarks import workloads
from benchmarks.harness import Table, race, run_sections


def silhouette():
    """Our periodic silhouette and scikit-learn's open one"""
    table = Table("Rows x columns, k", "scikit-learn", "periclust", "Ratio")
    cases = [(500, 2, 5), (12_000, 1, 5), (12_000, 2, 10), (12_000, 3, 300), (12_000, 8, 10)]
    for n_rows, n_axes, k in [*cases, (12_000, 32, 10)]:
        X = workloads.blobs(n_rows, n_axes)
        labels = periclust.KMeans(k, box=1, random_state=0).fit_predict(X)
        peer = partial(metrics.silhouette_samples, X, labels)
        ours = partial(periclust.silhouette_samples, X, labels)
        assert np.allclose(ours(box=1000), peer(), atol=1e-6)
        times = race(peer, partial(ours, box=1), patience=1)
        table.versus(f"{n_rows:,} x {n_axes}, {k}", *times)
    table.summarise()


def agreement():
    """All six indices, and scikit-learn's adjusted Rand index alone"""
    table = Table("Rows, k", "scikit-learn", "periclust", "Ratio")
    for n_rows, k in [(1000, 5), (1_000_000, 10), (1_000_000, 100_000)]:
        labels = np.random.default_rng(0).integers(k, size=(2, n_rows))
        peer = partial(metrics.adjusted_rand_score, *labels)
        ours = partial(periclust.compare, *labels)
        assert np.isclose(ours().adjusted_rand, peer())
        table.versus(f"{n_rows:,}, {k:,}", *race(peer, ours, patience=1))


if __name__ == "__main__":
    run_sections(silhouette, agreement)
