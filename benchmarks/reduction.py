"""What reduced tables teach, and how fast they are made: python -m benchmarks.reduction [SECTION]

`quality` and `living` take about ten CPU minutes together. The real tables need PERICLUST_DATA.
"""

import math
from functools import partial

import numpy as np
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks import surrogates
from benchmarks.harness import DATA, N_THREADS, Table, peak_bytes, race, run_sections
from periclust import Schedule, TwoStepReducer, datasets

SEEDS = range(3)
LIVING_SEEDS = range(12)  # the drift of one seed is good to a tenth only
METHODS = surrogates.two_step, surrogates.farthest_point, surrogates.k_means
ERRORS = "Trees, domain", "Trees, data", "Network, domain", "Network, data"
SCHEDULES = {
    5: Schedule(0.3, 0.16, 0.04, 0.08, 10, 0.1, 0.2, 0.5, 1e-4, 10, 500),
    16: Schedule(0.7, 0.5, 0.1, 0.3, 10, 0.1, 0.2, 0.5, 1e-9, 10, 500),
}


def mean_errors(tasks, choose):
    """The geometric mean over seeds, of models trained on the rows `choose(task, seed=seed)`."""
    with threadpool_limits(1):  # the models are too small to gain from threads
        errors = [
            surrogates.errors(task, choose(task, seed=seed), seed) for seed, task in tasks.items()
        ]
    return np.exp(np.log(errors).mean(axis=0))


def quality():
    """Error as a multiple of that from as many random rows"""
    makers = dict.fromkeys(surrogates.CAMPAIGNS, surrogates.campaign_task)
    makers |= dict.fromkeys(surrogates.TABLES if DATA else (), surrogates.table_task)
    table = Table("Table", "Smaller by", "Two-step", "Farthest point", "k-means", "All rows")
    for name, make in makers.items():
        tasks = {seed: make(name, seed) for seed in SEEDS}
        of_all = mean_errors(tasks, lambda task, seed: slice(None))
        for factor in 5, 20, 50:
            size = len(tasks[0].X) // factor
            of_random, *others = (
                mean_errors(tasks, partial(method, size=size))
                for method in (surrogates.random, *METHODS)
            )
            cells = (" ".join(f"{x:.2f}" for x in each / of_random) for each in (*others, of_all))
            table.row(name, factor, *cells)
    print(f"\nEach cell: {'; '.join(ERRORS)}")


def living():
    """Error after ten rounds, as a multiple of that after one reduction of everything"""
    table, size = Table("Campaign", "keep", *ERRORS), surrogates.N_ROWS // 20
    for name in surrogates.CAMPAIGNS:
        tasks = {seed: surrogates.campaign_task(name, seed) for seed in LIVING_SEEDS}
        once = mean_errors(tasks, partial(surrogates.two_step, size=size))
        for keep in 0.05, size:
            drift = mean_errors(tasks, partial(surrogates.in_ten_rounds, keep=keep)) / once
            table.row(name, keep, *(f"{ratio:.2f}" for ratio in drift))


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
    """Campaigns with default settings"""
    table = Table("Columns", "Rows", "Seconds", "Peak memory / input")
    for n_rows, n_inputs in (2000, 4), (500_000, 4), (5_000_000, 4), (200_000, 15):
        X = np.column_stack(datasets.campaign(n_rows, n_inputs, random_state=0))
        TwoStepReducer().fit(X[:2000])  # compiles, which would count as memory
        fit = partial((reducer := TwoStepReducer(random_state=0)).fit, X)
        memory = peak_bytes(fit)
        assert (len(reducer.indices_), reducer.weights_.sum()) == (n_rows // 20, n_rows)
        table.row(X.shape[1], f"{n_rows:,}", f"{race(fit)[0]:.3g}", f"{memory / X.nbytes:.1f}")


if __name__ == "__main__":
    run_sections(quality, living, versus_scikit_learn, growth)
