"""How good the suggested eps and k are: python -m benchmarks.choosing [SECTION ...]"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks import labelled
from benchmarks.harness import DATA, Table, race, run_sections
from periclust import DBSCAN, Box, datasets, dbscan, suggest_eps, suggest_k

N_DRAWS = 20
SEED = 2024  # the rules were tuned on draws from other seeds


def separated_blobs(seed, n_axes, noise, n_points=3000):
    """Points in 2 to 6 blobs of spread 0.03, with centres at least 0.3 apart."""
    rng, n_blobs = np.random.default_rng(seed), 2 + seed % 5
    while True:
        centers = rng.random((n_blobs, n_axes))
        if (Box(1).pairwise(centers) + np.eye(n_blobs)).min() > 0.3:
            return datasets.wrapped_blobs(
                n_points, centers=centers, spread=0.03, noise=noise, random_state=rng
            )


def draws_of(kind):
    return [(*kind(np.random.default_rng([SEED, draw])), None) for draw in range(N_DRAWS)]


def agreement(X, truth, box):
    """Whether the suggestion is clear; its adjusted Rand index; that of DBSCAN(eps="auto")."""
    found = suggest_eps(X, box=box)
    labels = dbscan(X, found.eps, min_samples=found.min_samples, box=box)[1]
    with warnings.catch_warnings(action="ignore"):
        with_five = DBSCAN("auto", box=box).fit_predict(X)
    return found.clear, *(adjusted_rand_score(truth, L) for L in (labels, with_five))


def eps():
    """Mean adjusted Rand index of DBSCAN with the suggested eps"""
    cases = {}
    if DATA:
        sets = pd.read_csv(DATA / "shapes" / "labelled_sets.csv.gz").groupby("set")
        real = [(rows[["x", "y", "z"]].dropna(axis=1), rows["label"], None) for _, rows in sets]
        cases = {"Public sets, tuned on": real[::2], "Public sets, held out": real[1::2]}
    for n_axes in range(2, 6):
        draws = [(*separated_blobs(seed, n_axes, 0.1), 1) for seed in range(N_DRAWS)]
        cases[f"Periodic blobs, {n_axes}D"] = draws
    cases |= {label: draws_of(kind) for label, kind in labelled.KINDS.items()}
    table = Table("Data", "Sets", "Default", "min_samples=5", "Clear", "Clear, yet under 0.5")
    for label, draws in cases.items():
        clear, *scores = np.array([agreement(*draw) for draw in draws]).T
        means = (f"{score.mean():.3f}" for score in scores)
        table.row(label, len(draws), *means, int(clear.sum()), int(clear @ (scores[0] < 0.5)))


def k():
    """How often suggest_k finds the number of blobs"""
    cases = {
        f"Periodic blobs, {noise:.0%} noise": [
            (*separated_blobs(seed, n, noise), 1) for seed in range(N_DRAWS) for n in range(2, 6)
        ]
        for noise in (0, 0.05, 0.1)
    }
    cases |= {name: draws_of(kind) for name, kind in labelled.KINDS.items() if "Blobs" in name}
    table = Table("Data", "Sets", "Right", "Clear")
    for label, draws in cases.items():
        found = [suggest_k(X, box=box, random_state=0) for X, _, box in draws]
        right = [len(np.unique(truth[truth >= 0])) for _, truth, _ in draws]
        hits = sum(one.k == k for one, k in zip(found, right, strict=True))
        table.row(label, len(draws), hits, sum(one.clear for one in found))


def no_groups():
    """How often a choice is called clear on points without groups"""
    rng = np.random.default_rng(SEED)
    shapes = [(n_rows, n_axes) for n_rows in (30, 100, 500, 3000) for n_axes in (1, 2, 3, 5, 10)]
    draws = [draw(shape) for shape in shapes * 3 for draw in (rng.random, rng.standard_normal)]
    skewed = [rng.lognormal(0, sigma, shape) for shape in shapes for sigma in (1, 1.5, 2)]
    table = Table("Data", "Sets", "suggest_eps", "suggest_k")
    calls = suggest_eps, partial(suggest_k, random_state=0)
    for label, sets in {"Uniform or Gaussian": draws, "Lognormal": skewed}.items():
        table.row(label, len(sets), *(sum(call(X).clear for X in sets) for call in calls))


def cost():
    """Seconds for a million points in six blobs in 3D"""
    X, truth = separated_blobs(4, 3, 0.05, 1_000_000)
    found = suggest_eps(X, box=1)
    tasks = {
        "suggest_eps": partial(suggest_eps, X, box=1),
        "DBSCAN with that eps": partial(dbscan, X, found.eps, min_samples=found.min_samples, box=1),
        "suggest_eps, min_samples=5": partial(suggest_eps, X, 5, box=1),
        "DBSCAN with that": partial(dbscan, X, suggest_eps(X, 5, box=1).eps, box=1),
        "suggest_k": partial(suggest_k, X, box=1, random_state=0),
    }
    assert adjusted_rand_score(truth, tasks["DBSCAN with that eps"]()[1]) > 0.9
    assert tasks["suggest_k"]().k == truth.max() + 1
    table = Table("Call", "Seconds")
    for label, seconds in zip(tasks, race(*tasks.values()), strict=True):
        table.row(label, f"{seconds:.2g}")


if __name__ == "__main__":
    run_sections(eps, k, no_groups, cost)
