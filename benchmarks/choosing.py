"""How good the suggested eps and k are: python -m benchmarks.choosing [SECTION ...]"""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import DATA, Table, race, run_sections
from periclust import DBSCAN, Box, datasets, dbscan, suggest_eps, suggest_k

N_DRAWS = 20


def separated_blobs(seed, n_axes, noise, n_points=3000):
    """Points in 2 to 6 blobs of spread 0.03, with centres at least 0.3 apart."""
    rng, n_blobs = np.random.default_rng(seed), 2 + seed % 5
    while True:
        centers = rng.random((n_blobs, n_axes))
        if (Box(1).pairwise(centers) + np.eye(n_blobs)).min() > 0.3:
            return datasets.wrapped_blobs(
                n_points, centers=centers, spread=0.03, noise=noise, random_state=rng
            )


def agreement(X, truth, min_samples, box):
    labels = DBSCAN("auto", min_samples=min_samples, box=box).fit_predict(X)
    return adjusted_rand_score(truth, labels)


def eps():
    """Adjusted Rand index of DBSCAN(eps="auto"); for blobs with 10% noise, the median of 20"""
    cases = {
        f"Blobs, {n_axes}D": ([separated_blobs(seed, n_axes, 0.1) for seed in range(N_DRAWS)], 1)
        for n_axes in range(2, 6)
    }
    for path in sorted((DATA / "shapes").glob("*.csv")) if DATA else ():
        rows = np.loadtxt(path, str, delimiter=",", skiprows=1)
        cases[path.stem] = [(rows[:, :2].astype(float), rows[:, 2])], None
    table = Table("Data", "min_samples=None", "min_samples=5")
    for label, (draws, box) in cases.items():
        scores = [[agreement(X, truth, m, box) for m in (None, 5)] for X, truth in draws]
        table.row(label, *(f"{score:.2f}" for score in np.median(scores, axis=0)))


def k():
    """How often suggest_k finds the number of blobs"""
    table = Table("Noise", "Right")
    for noise in (0, 0.05, 0.1):
        draws = [separated_blobs(seed, n, noise) for seed in range(N_DRAWS) for n in range(2, 6)]
        hits = sum(suggest_k(X, box=1, random_state=0).k == truth.max() + 1 for X, truth in draws)
        table.row(f"{noise:.0%}", f"{hits} of {len(draws)}")


def cost():
    """Seconds for a million points in six blobs in 3D"""
    X, truth = separated_blobs(4, 3, 0.05, 1_000_000)
    found = suggest_eps(X, box=1)
    tasks = {
        "suggest_eps": partial(suggest_eps, X, box=1),
        "DBSCAN with that eps": partial(dbscan, X, found.eps, min_samples=found.min_samples, box=1),
        "suggest_k": partial(suggest_k, X, box=1, random_state=0),
    }
    assert adjusted_rand_score(truth, tasks["DBSCAN with that eps"]()[1]) > 0.9
    assert tasks["suggest_k"]().k == truth.max() + 1
    table = Table("Call", "Seconds")
    for label, seconds in zip(tasks, race(*tasks.values()), strict=True):
        table.row(label, f"{seconds:.2g}")


if __name__ == "__main__":
    run_sections(eps, k, cost)
