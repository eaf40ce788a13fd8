"""Ways to choose training rows, and two small models that show how much those rows teach."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale

from benchmarks.harness import DATA
from periclust import KMeans, TwoStepReducer, datasets, k_distances

N_ROWS, N_TEST = 30_000, 5_000
CAMPAIGNS = {
    "3 columns": {"n_inputs": 2},
    "5 columns": {"n_inputs": 4, "n_clumps": 30, "background": 0.02},
    "6 columns": {"n_inputs": 5, "n_clumps": 6, "background": 0.03},
    "16 columns": {"n_inputs": 15},
}
TABLES = {  # the target, and the inputs unless they are all other columns
    "casp": ("RMSD", None),
    "california_housing": ("median_house_value", None),
    "qualikiz_4d_grid": ("gam_leq_GB", ["Ati", "q", "smag", "Ti_Te"]),
}


class Task(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    tests: list  # (X, y) over the whole domain, and where the data lie


def campaign_task(name, seed):
    X, y = datasets.campaign(N_ROWS + N_TEST, **CAMPAIGNS[name], random_state=seed)
    domain = datasets.campaign(N_TEST, X.shape[1], background=1, random_state=1000 + seed)
    return Task(X[:N_ROWS], y[:N_ROWS], [domain, (X[N_ROWS:], y[N_ROWS:])])


def table_task(name, seed):
    """A fifth is held out. Its tenth farthest from other rows stands in for the whole domain."""
    target, inputs = TABLES[name]
    frame = pd.read_csv(DATA / "tables" / f"{name}.csv.gz")
    frame = frame[[*(inputs or frame.columns.drop(target)), target]].dropna().drop_duplicates()
    table = np.random.default_rng(seed).permutation(frame.to_numpy())[: N_ROWS * 5 // 4]
    X, y, n_test = table[:, :-1], scale(table[:, -1]), len(table) // 5
    sparse = np.argsort(k_distances(X, 10, scale="auto")[:n_test])[-n_test // 10 :]
    return Task(X[n_test:], y[n_test:], [(X[sparse], y[sparse]), (X[:n_test], y[:n_test])])


def two_step(task, size, seed):
    return TwoStepReducer(size, random_state=seed).fit(task.X, task.y).indices_


def random(task, size, seed):
    return np.random.default_rng(seed).choice(len(task.X), size, replace=False)


def farthest_point(task, size, seed):
    columns = scale(np.column_stack([task.X, task.y])).T.astype(np.float32, order="C")
    halves = (columns**2).sum(axis=0) / 2
    rows, closest = [seed], np.full(len(task.X), np.inf, np.float32)
    while len(rows) < size:
        newest = rows[-1]
        np.minimum(closest, halves + halves[newest] - columns[:, newest] @ columns, out=closest)
        closest[newest] = -np.inf
        rows.append(closest.argmax())
    return np.array(rows)


def k_means(task, size, seed):
    points = scale(np.column_stack([task.X, task.y]))
    centers = KMeans(size, max_iter=15, random_state=seed).fit(points).cluster_centers_
    return pairwise_distances_argmin(centers, points)


def trees(X, y, seed):
    return ExtraTreesRegressor(20, random_state=seed).fit(X, y).predict


def network(X, y, seed):
    """Every training set gets the same number of steps, at a falling rate."""
    middle, spread = X.mean(axis=0), X.std(axis=0)
    rows = np.resize(np.arange(len(X)), N_ROWS)
    inputs = ((X - middle) / spread).astype(np.float32)[rows]
    targets = scale(y).astype(np.float32)[rows]
    model = MLPRegressor(
        hidden_layer_sizes=(48, 48), batch_size=128, warm_start=True, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, epochs in (0.01, 4), (0.002, 2), (0.0003, 1):
            model.set_params(learning_rate_init=rate, max_iter=epochs).fit(inputs, targets)
    return lambda X: model.predict((X - middle) / spread) * y.std() + y.mean()


def errors(task, rows, seed):
    """The root mean square error of the trees and then the network, each on both test sets."""
    models = [train(task.X[rows], task.y[rows], seed) for train in (trees, network)]
    return [np.sqrt(np.mean((model(X) - y) ** 2)) for model in models for X, y in task.tests]


def in_ten_rounds(task, keep, seed):
    """Each round reduces the last output, with its weights, and the next tenth of the rows."""
    rows, weights = np.empty(0, int), np.empty(0)
    for new in np.array_split(np.arange(len(task.X)), 10):
        rows, weights = np.append(rows, new), np.append(weights, np.ones(len(new)))
        model = TwoStepReducer(keep, random_state=seed).fit(task.X[rows], task.y[rows], weights)
        rows, weights = rows[model.indices_], model.weights_
    return rows
