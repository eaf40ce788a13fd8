"""What reduced tables teach, and how fast they are made: python -m benchmarks.reduction [SECTION]

Each section on quality takes up to ten CPU minutes. The real tables need PERICLUST_DATA.
"""

import math
import tempfile
import time
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks import surrogates, tables
from benchmarks.distributed import FILE_ROWS, peak_memory
from benchmarks.harness import N_THREADS, Table, peak_bytes, race, run_sections
from periclust import Schedule, TwoStepReducer, datasets
from periclust.distributed.cluster import local_cluster

SEEDS = range(10, 14)  # others served for tuning
LIVING_SEEDS = range(12)  # the drift of one seed is good to a tenth only
METHODS = {
    "With target": surrogates.with_target,
    "Without": surrogates.without_target,
    "Twinning": surrogates.twinning,
    "k-means": surrogates.k_means,
}
MODELS = "Extra trees", "Boosted", "Network"
SCHEDULES = {
    5: Schedule(0.3, 0.16, 0.04, 0.08, 10, 0.1, 0.2, 0.5, 1e-4, 10, 500),
    16: Schedule(0.7, 0.5, 0.1, 0.3, 10, 0.1, 0.2, 0.5, 1e-9, 10, 500),
}


def mean_errors(tasks, choose, **options):
    """The geometric mean over seeds, of models trained on the rows `choose(task, seed=seed)`."""
    with threadpool_limits(1):  # the models are too small to gain from threads
        errors = [
            surrogates.errors(task, choose(task, seed=seed), seed, **options)
            for seed, task in tasks.items()
        ]
    return geometric(errors, axis=0)


def geometric(values, axis=None):
    return np.exp(np.log(values).mean(axis=axis))


def shown(values):
    return [f"{value:.2f}" for value in np.ravel(values)]


def compare(names, make_task, methods, factor=20):
    """Errors as multiples of those from as many random rows: by table, and then by method."""
    table = Table("Table", "Rows", *MODELS, *(f"{name}, sparse" for name in MODELS), *methods)
    ratios = []
    for name in names:
        tasks = {seed: make_task(name, seed) for seed in SEEDS}
        n_rows = len(tasks[SEEDS[0]].X)
        of_random, *others = (
            mean_errors(tasks, partial(method, size=n_rows // factor))
            for method in (surrogates.random, *methods.values())
        )
        ratios.append(own := others / of_random)
        table.row(name, f"{n_rows:,}", *shown(own[0]), *shown(geometric(own[:, 0], axis=1)))
    print()
    table = Table("Rows", "All test rows", "Worst table and model", "Sparse", "Worst, sparse")
    for name, own in zip(methods, np.swapaxes(ratios, 0, 1), strict=True):
        table.row(name, *shown([(geometric(own[:, i]), own[:, i].max()) for i in (0, 1)]))
    print()


def all_rows(task, size, seed):
    return slice(None)


def held_out():
    """Real tables that had no part in tuning, 20 times smaller"""
    compare(tables.HELD_OUT, surrogates.table_task, METHODS | {"All rows": all_rows})


def tuning():
    """Real tables that served for tuning, 20 times smaller"""
    compare(tables.TUNING, surrogates.table_task, METHODS | {"All rows": all_rows})


def classes():
    """Real tables with classes, 20 times smaller; the first three served for tuning"""
    compare(tables.CLASSES_TUNING | tables.CLASSES_HELD_OUT, surrogates.table_task, METHODS)


def other_sizes():
    """The held-out tables, 5 and 50 times smaller"""
    for factor in 5, 50:
        compare(
            tables.HELD_OUT, surrogates.table_task, {"With target": METHODS["With target"]}, factor
        )


def campaigns():
    """Synthetic campaigns, 20 times smaller; the sparse rows cover the whole domain"""
    for name in "With target", "Without":
        compare(surrogates.CAMPAIGNS, surrogates.campaign_task, {name: METHODS[name]})
    compare(surrogates.CAMPAIGNS, surrogates.campaign_task, {"All rows": all_rows})


def living():
    """Error after ten rounds, as a multiple of that after one reduction of everything"""
    headings = "Trees, data", "Network, data", "Trees, domain", "Network, domain"
    table, size = Table("Campaign", "keep", *headings), surrogates.N_ROWS // 20
    errors = partial(mean_errors, models=(surrogates.trees, surrogates.network))
    for name in surrogates.CAMPAIGNS:
        tasks = {seed: surrogates.campaign_task(name, seed) for seed in LIVING_SEEDS}
        once = errors(tasks, partial(surrogates.with_target, size=size))
        for keep in 0.05, size:
            drift = errors(tasks, partial(surrogates.in_ten_rounds, keep=keep)) / once
            table.row(name, keep, *shown(drift))


def passes_on_scikit_learn(X, schedule):
    """For each pass, its groups: their rows, their k-means labels and the rows that they keep."""
    points, rows, radii = scale(X), np.arange(len(X)), schedule.radii
    unit_ball = math.pi ** (X.shape[1] / 2) / math.gamma(X.shape[1] / 2 + 1)

    def thinned(members, k):
        model = KMeans(max(math.floor(k + 1e-9), 1), random_state=0).fit(points[members])
        kept = members[pairwise_distances_argmin(model.cluster_centers_, points[members])]
        return members, model.labels_, kept

    for number, eps in enumerate(radii):
        model = DBSCAN(eps, min_samples=schedule.min_samples, n_jobs=N_THREADS).fit(points[rows])
        labels, groups = model.labels_, []
        sizes = np.bincount(labels + 1)[1:]
        goes_on = np.append((sizes > schedule.n_max) & (number < len(radii) - 1), False)
        if number and (noise := rows[labels < 0]).size:
            groups.append(thinned(noise, schedule.noise_ratio * len(noise)))
        is_core = np.isin(np.arange(len(rows)), model.core_sample_indices_)
        for label in np.flatnonzero(~goes_on[:-1]):
            members, n = rows[labels == label], sizes[label]
            if n < schedule.n_min:
                groups.append((members, np.arange(n), members))
                continue
            # Searching the cluster alone is faster, and misses only others' border points.
            search = NearestNeighbors(radius=eps).fit(points[members])
            graph = search.radius_neighbors_graph(points[members[is_core[labels == label]]])
            density = graph.nnz / graph.shape[0] / (unit_ball * eps ** X.shape[1])
            uniform, zeta = schedule.ratio * n, schedule.zeta
            fading = 1 + (uniform - 1) * math.exp(-schedule.tau * density)
            groups.append(thinned(members, (1 - zeta) * uniform + zeta * fading))
        yield groups
        if not (rows := rows[goes_on[labels]]).size:
            return


def many_clumps(n_rows, n_columns):
    """Clumps small enough for scikit-learn, whose DBSCAN holds every neighbourhood."""
    n_clumps, rng = n_rows // 200, np.random.default_rng(0)
    spread, shares = rng.uniform(0.008, 0.02, n_clumps), np.arange(1, n_clumps + 1) ** -0.5
    options = {"spread": spread, "shares": shares, "noise": 0.03, "box": None, "random_state": 0}
    return datasets.wrapped_blobs(n_rows, n_columns, centers=n_clumps, **options)[0]


def check_against(ours, X, groups):
    """Assert the same groups. Return our k-means cost as a multiple of the peer's."""
    group_of, cell_of = np.full((2, len(X)), -1)
    for number, (members, labels, _) in enumerate(groups):
        group_of[members], cell_of[members] = number, members[labels]
    pairs = np.unique(np.column_stack([group_of, ours.groups_]), axis=0)
    assert len(pairs) == len(np.unique(group_of)) == len(np.unique(ours.groups_))
    points = scale(X)[group_of >= 0]

    def cost(cells):
        _, cells, sizes = np.unique(cells[group_of >= 0], return_inverse=True, return_counts=True)
        return (points**2).sum() - sum((np.bincount(cells, x) ** 2 / sizes).sum() for x in points.T)

    n_kept = sum(len(kept) for *_, kept in groups)
    assert abs(len(ours.indices_) - n_kept) <= n_kept / 1000
    return cost(ours.representative_) / cost(cell_of)


def versus_scikit_learn():
    """The same passes on scikit-learn's DBSCAN and KMeans, 200,000 rows"""
    table = Table("Columns", "scikit-learn", "periclust", "Ratio")
    for n_columns, schedule in SCHEDULES.items():
        X, reducer, groups = many_clumps(200_000, n_columns), TwoStepReducer(schedule=schedule), []

        def peer(X=X, schedule=schedule, groups=groups):
            for found in passes_on_scikit_learn(X, schedule):
                groups += found

        (theirs,) = race(peer, rounds=1)
        cost = check_against(reducer.fit(X), X, groups)
        label = f"{n_columns}: {len(groups):,} groups, {cost:.2f} times the k-means cost"
        table.versus(label, theirs, *race(partial(reducer.fit, X)))


def growth():
    """Campaigns with default settings, without and with their target"""
    table = Table("Columns", "Rows", "Seconds", "With target", "Peak memory / input", "With target")
    for n_rows, n_inputs in (2000, 4), (30_000, 4), (500_000, 4), (5_000_000, 4), (200_000, 15):
        X, y = datasets.campaign(n_rows, n_inputs, random_state=0)
        both, reducer = np.column_stack([X, y]), TwoStepReducer(random_state=0)
        TwoStepReducer().fit(X[:2000], y[:2000])  # compiles, which would count as memory
        fits = partial(reducer.fit, both), partial(reducer.fit, X, y)
        memory = [f"{peak_bytes(fit) / both.nbytes:.1f}" for fit in fits]
        assert (len(reducer.indices_), reducer.weights_.sum()) == (n_rows // 20, n_rows)
        table.row(n_inputs + 1, f"{n_rows:,}", *(f"{each:.3g}" for each in race(*fits)), *memory)


def campaign_files(folder, n_files, noise):
    """Parquet files, each with a campaign of its own round other operating points."""
    for number in range(n_files):
        X, y = datasets.campaign(FILE_ROWS, 4, random_state=number)
        y += np.random.default_rng(number).normal(0, noise, len(y))
        frame = pd.DataFrame(X, columns=[*"abcd"]).assign(flux=y)
        frame.to_parquet(Path(folder, f"{number:05}.parquet"), use_dictionary=False)
    return dd.read_parquet(folder)


def dask_quality():
    """Error of extra trees after a reduction on Dask, as a multiple of that in memory"""
    table = Table("Rows", "Noise", "keep", "Where the data lie", "Whole domain")
    domain = datasets.campaign(50_000, 4, background=1, random_state=1000)
    for noise, keep in (0, 0.05), (0.02, 0.05), (0.02, 0.01):
        with tempfile.TemporaryDirectory() as folder, local_cluster(1) as one, Client(one):
            lazy = campaign_files(folder, 3, noise)
            lazy = lazy[[*"abcd"]], lazy.flux
            X, y = (each.compute().to_numpy() for each in lazy)
            kept = [
                TwoStepReducer(keep, random_state=0).fit(*each).indices_ for each in (lazy, (X, y))
            ]
        left = X[np.setdiff1d(np.arange(0, len(X), 30), np.concatenate(kept))]
        task = surrogates.Task(X, X, y, [(left, datasets.campaign_response(left)), domain])
        on_dask, in_memory = (surrogates.errors(task, rows, 0, [surrogates.trees]) for rows in kept)
        table.row(f"{len(X):,}", noise, keep, *shown(np.divide(on_dask, in_memory)))


def dask_large():
    """50 million rows from Parquet, on two workers of 2 GB; it needs 6 GB of disk"""
    table = Table("Rows", "Kept", "Seconds", "CPU seconds", "Client", "Worker")
    with tempfile.TemporaryDirectory() as folder:
        lazy = campaign_files(folder, 50, 0.02)
        with local_cluster(2, memory_limit="2GB") as workers, Client(workers):
            pids = [None, *(nanny.pid for nanny in workers.workers.values())]
            processes, start = [psutil.Process(pid) for pid in pids], time.perf_counter()
            with peak_memory(processes) as peaks:
                model = TwoStepReducer(random_state=0).fit(lazy[[*"abcd"]], lazy.flux)
            seconds = time.perf_counter() - start
            cpu = sum(sum(process.cpu_times()[:2]) for process in processes)  # none was restarted
    counts = (
        f"{count:,.0f}" for count in (model.weights_.sum(), len(model.indices_), seconds, cpu)
    )
    table.row(*counts, *(f"{peak / 1e9:.2f} GB" for peak in (peaks[0], peaks[1:].max())))


if __name__ == "__main__":
    quality = held_out, tuning, classes, other_sizes, campaigns, living
    run_sections(*quality, versus_scikit_learn, growth, dask_quality, dask_large)
