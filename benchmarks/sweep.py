"""Every function, method and command at three sizes, and on awkward kinds of input.

python -m benchmarks.sweep [peers] [small] [medium] [large] [metrics] [commands]
"""

import math
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.cluster
import sklearn.exceptions
import sklearn.metrics
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from scipy.stats import circmean

import periclust as pc
from benchmarks import workloads
from benchmarks.harness import N_THREADS, Table, race, run_sections

SIZES = 1000, 100_000, 5_000_000
K = 10
CUBE = pc.Box(1)
SKEWED = np.array([[1, 0, 0], [-0.45, 0.9, 0], [0.2, 0.35, 1.1]])


class Case:
    """Points in 3D, and the models that earlier calls have fitted to them."""

    def __init__(self, X, box=CUBE, weights=None):
        self.X, self.box, self.weights, self.models = X, box, weights, {}
        self.options = {"box": box, "sample_weight": weights}
        # Half of the distinct points have ten neighbours.
        distinct = np.unique(np.asarray(X), axis=0)
        self.eps = 1.001 * float(np.median(pc.k_distances(distinct, 10, box=box)))

    def fit(self, estimator, *args, **options):
        model = estimator(*args, box=self.box, **options)
        self.models[estimator] = model.fit(self.X, sample_weight=self.weights)

    def labels(self, estimator):
        return self.models[estimator].labels_

    def shape(self, function):
        found = {"cutoff": self.eps, "core": self.models[pc.DBSCAN].core_sample_indices_}
        return function(self.X, self.labels(pc.DBSCAN), box=self.box, weights=self.weights, **found)


def plain(n_rows):
    return workloads.blobs(n_rows, 3, n_blobs=12, width=0.05, noise=0.2, seed=7)


def blobs_case(n_rows):
    return Case(plain(n_rows))


def lattice(n_rows):
    side = int(np.ceil(np.cbrt(n_rows)))
    return np.indices([side] * 3).reshape(3, -1).T[:n_rows] / side


def strands(n_rows):
    """Five helices without any width."""
    along = np.random.default_rng(1).random(n_rows)
    phase = 2 * np.pi * (3 * along + np.arange(n_rows) % 5 / 5)
    return np.column_stack([along, 0.3 * np.cos(phase), 0.3 * np.sin(phase)]) % 1


KINDS = {
    "Sorted": lambda n: Case(plain(n)[plain(n)[:, 0].argsort()]),
    "Lattice": lambda n: Case(lattice(n)),
    "Duplicates": lambda n: Case(plain(n // 50)[np.random.default_rng(2).zipf(1.2, n) % (n // 50)]),
    "Strands": lambda n: Case(strands(n)),
    "Long box": lambda n: Case(plain(n) * [1000, 1, 1], pc.Box([1000, 1, 1])),
    "Skewed": lambda n: Case(plain(n) @ SKEWED, pc.Box.from_vectors(SKEWED)),
    "Weights": lambda n: Case(plain(n), weights=np.random.default_rng(3).geometric(0.3, n)),
    "float32": lambda n: Case(plain(n).astype(np.float32)),
    "Data frame": lambda n: Case(pd.DataFrame(plain(n), columns=list("xyz"))),
}

# Iterations are capped, so that the kinds of input differ in speed and not in when they converge.
CALLS = {
    "Box.wrap": lambda c: c.box.wrap(c.X),
    "Box.displacement": lambda c: c.box.displacement(c.X, [0.1, 0.2, 0.3]),
    "Box.distance": lambda c: c.box.distance(c.X, [0.1, 0.2, 0.3]),
    "Box.pairwise": lambda c: c.box.pairwise(c.X, c.X[:K]),
    "Box.mean": lambda c: c.box.mean(c.X, c.weights),
    "dbscan": lambda c: pc.dbscan(c.X, c.eps, min_samples=10, **c.options),
    "DBSCAN.fit": lambda c: c.fit(pc.DBSCAN, c.eps, min_samples=10),
    "DBSCAN.predict": lambda c: c.models[pc.DBSCAN].predict(c.X),
    "Padded.fit": lambda c: c.fit(pc.Padded, pc.DBSCAN(min(c.eps, 0.3), min_samples=10)),
    "HDBSCAN.fit": lambda c: c.fit(pc.HDBSCAN, 10),
    "KMeans.fit": lambda c: c.fit(pc.KMeans, K, random_state=0, max_iter=20),
    "KMeans.predict": lambda c: c.models[pc.KMeans].predict(c.X),
    "KMeans.transform": lambda c: c.models[pc.KMeans].transform(c.X),
    "KMeans.score": lambda c: c.models[pc.KMeans].score(c.X, sample_weight=c.weights),
    "KMedoids.fit": lambda c: c.fit(pc.KMedoids, K, random_state=0),
    "KMedoids.predict": lambda c: c.models[pc.KMedoids].predict(c.X),
    "FuzzyCMeans.fit": lambda c: c.fit(pc.FuzzyCMeans, K, random_state=0, max_iter=20),
    "FuzzyCMeans.predict_proba": lambda c: c.models[pc.FuzzyCMeans].predict_proba(c.X),
    "TwoStepReducer.fit": lambda c: c.fit(pc.TwoStepReducer, scale=None, random_state=0),
    "k_distances": lambda c: pc.k_distances(c.X, 10, box=c.box),
    "suggest_eps": lambda c: pc.suggest_eps(c.X, **c.options),
    "suggest_k": lambda c: pc.suggest_k(c.X, random_state=0, **c.options),
    "wcss": lambda c: pc.wcss(c.X, c.labels(pc.KMeans), **c.options),
    "silhouette_score": lambda c: pc.silhouette_score(*for_silhouette(c), box=c.box),
    "compare": lambda c: pc.compare(c.labels(pc.KMeans), c.labels(pc.DBSCAN)),
    "describe": lambda c: c.shape(pc.describe),
    "unwrap": lambda c: c.shape(pc.unwrap),
}


def for_silhouette(case):
    """At most 20,000 rows, since its time grows as their square."""
    some = slice(None, None, -(-len(case.X) // 20_000))
    return case.X[some], case.labels(pc.KMeans)[some]


def their_kmeans(case):
    return sklearn.cluster.KMeans(K, random_state=0, max_iter=20).fit(case.X)


def nearest_images(case):
    steps = [0.1, 0.2, 0.3] - case.X
    return steps - np.round(steps)


def their_dbscan(case):
    n_jobs = N_THREADS if len(case.X) > 1000 else 1  # which is faster on small input
    return sklearn.cluster.DBSCAN(case.eps, min_samples=10, n_jobs=n_jobs).fit(case.X)


def their_k_distances(case):
    return cKDTree(case.X, boxsize=1).query(case.X, [10], workers=N_THREADS)


# Per call: the peer, the most rows that it is given, and a function that prepares it.
PEERS = {
    "Box.wrap": ("NumPy", math.inf, lambda c: lambda: c.X % 1),
    "Box.displacement": ("NumPy", math.inf, lambda c: partial(nearest_images, c)),
    "Box.distance": (
        "NumPy",
        math.inf,
        lambda c: lambda: np.linalg.norm(nearest_images(c), axis=1),
    ),
    "Box.pairwise": ("SciPy, open", math.inf, lambda c: partial(cdist, c.X, c.X[:K])),
    "Box.mean": ("SciPy's circmean", math.inf, lambda c: partial(circmean, c.X, 1, axis=0)),
    "DBSCAN.fit": ("scikit-learn", 100_000, lambda c: partial(their_dbscan, c)),
    "HDBSCAN.fit": (
        "scikit-learn",
        1000,
        lambda c: partial(sklearn.cluster.HDBSCAN(10, copy=True).fit, c.X),
    ),
    "KMeans.fit": ("scikit-learn", math.inf, lambda c: partial(their_kmeans, c)),
    "KMeans.predict": ("scikit-learn", math.inf, lambda c: partial(their_kmeans(c).predict, c.X)),
    "KMeans.transform": (
        "scikit-learn",
        math.inf,
        lambda c: partial(their_kmeans(c).transform, c.X),
    ),
    "KMeans.score": ("scikit-learn", math.inf, lambda c: partial(their_kmeans(c).score, c.X)),
    "k_distances": ("SciPy", math.inf, lambda c: partial(their_k_distances, c)),
    "silhouette_score": (
        "scikit-learn",
        math.inf,
        lambda c: partial(sklearn.metrics.silhouette_score, *for_silhouette(c)),
    ),
    "compare": (
        "scikit-learn",
        math.inf,
        lambda c: partial(
            sklearn.metrics.adjusted_rand_score, c.labels(pc.KMeans), c.labels(pc.DBSCAN)
        ),
    ),
}


def times_on(make, n_rows, rivals_of=lambda name, case: []):
    """Per call, our seconds and then the rivals'."""
    warm_up, case = make(min(n_rows, 30_000)), make(n_rows)
    for name, call in CALLS.items():
        call(warm_up)
        yield race(partial(call, case), *rivals_of(name, case), rounds=100, patience=0.3)


def peers():
    """Blobs over noise: our time, and how many times faster than the peer that is"""

    def rivals_of(name, case):
        _, most_rows, prepare = PEERS.get(name, (None, 0, None))
        return [prepare(case)] if len(case.X) <= most_rows else []

    def cell(ours, *theirs):
        return f"{ours * 1e3:,.2f} ms" + "".join(f", {seconds / ours:.1f}x" for seconds in theirs)

    columns = [list(times_on(blobs_case, n_rows, rivals_of)) for n_rows in SIZES]
    table = Table("Call", "Peer", *(f"{n_rows:,} rows" for n_rows in SIZES))
    for name, *row in zip(CALLS, *columns, strict=True):
        table.row(name, PEERS.get(name, [""])[0], *(cell(*times) for times in row))


def _kinds(n_rows):
    usual, *columns = (
        np.ravel(list(times_on(make, n_rows))) for make in (blobs_case, *KINDS.values())
    )
    table = Table("Call", *KINDS)
    for name, ratios in zip(CALLS, np.transpose(columns / usual), strict=True):
        table.row(name, *(f"{ratio:.1f}" for ratio in ratios))


def small():
    """Kinds of input at 1,000 rows, as multiples of the time on blobs"""
    _kinds(SIZES[0])


def medium():
    """The same at 100,000 rows"""
    _kinds(SIZES[1])


def large():
    """The same at 5,000,000 rows"""
    _kinds(SIZES[2])


def metrics():
    """DBSCAN's metrics and border rules, as multiples of the time of the defaults"""
    options = {
        "Manhattan": {"metric": "manhattan"},
        "Chebyshev": {"metric": "chebyshev"},
        **{f"Minkowski, p = {p}": {"metric": "minkowski", "p": p} for p in (0.5, 1.5, 2.7, 3)},
        "Haversine": {"metric": "haversine", "box": None},
        **{f'border="{rule}"': {"border": rule} for rule in ("nearest", "noise")},
    }
    table = Table("Option", *(f"{n_rows:,} rows" for n_rows in SIZES))

    def fit_of(n_rows, border="first", box=1, **metric):
        X = plain(n_rows) if box else plain(n_rows)[:, :2]
        eps = float(np.median(pc.k_distances(X, 10, box=box, **metric)))
        model = pc.DBSCAN(eps, min_samples=10, box=box, border=border, **metric)
        return partial(model.fit(X).fit, X)

    usual = [fit_of(n_rows) for n_rows in SIZES]
    for name, given in options.items():
        pairs = (
            race(default, fit_of(n_rows, **given), rounds=100, patience=0.2)
            for n_rows, default in zip(SIZES, usual, strict=True)
        )
        table.row(name, *(f"{varied / default:.1f}" for default, varied in pairs))


def commands():
    """Whole processes, from a CSV file to a CSV file"""
    table = Table("Command", *(f"{n_rows:,} rows" for n_rows in SIZES))
    written, iterated = "--box 1 -o out.csv", f"-k {K} --seed 0 --box 1 -o out.csv"
    lines = {
        "dbscan": f"--eps {{eps}} --min-samples 10 {written}",
        "hdbscan": f"--min-cluster-size 10 {written}",
        "kmeans": iterated,
        "kmedoids": iterated,
        "cmeans": iterated,
        "eps": "--box 1",
        "reduce": f"--keep 0.05 --seed 0 {written}",
    }
    cells = {name: [] for name in [*lines, "compare"]}
    for n_rows in SIZES:
        case = blobs_case(n_rows)
        with tempfile.TemporaryDirectory() as folder:
            rows = pd.DataFrame(case.X, columns=list("xyz"))
            rows.to_csv(Path(folder, "in.csv"), index=False)
            np.save(Path(folder, "labels.npy"), pc.dbscan(case.X, case.eps, box=1)[1])
            for name, row in cells.items():
                words = f"in.csv {lines[name]}" if name in lines else "labels.npy labels.npy"
                command = [
                    sys.executable,
                    "-m",
                    "periclust",
                    name,
                    *words.format(eps=case.eps).split(),
                ]
                run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
                row.append(f"{race(run, rounds=3)[0]:.2f} s")
    for name, row in cells.items():
        table.row(f"`{name}`", *row)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)  # the capped iterations
    warnings.filterwarnings("ignore", "keep asks for")  # of the duplicates
    run_sections(peers, small, medium, large, metrics, commands)
