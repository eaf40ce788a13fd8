"""Ways to choose training rows, and three small models that show how much those rows teach."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale

from benchmarks import tables
from periclust import KMeans, TwoStepReducer, datasets, k_distances

N_ROWS, N_TEST = 30_000, 5_000
CAMPAIGNS = {
    "3 columns": {"n_inputs": 2},
    "5 columns": {"n_inputs": 4, "n_clumps": 30, "background": 0.02},
    "6 columns": {"n_inputs": 5, "n_clumps": 6, "background": 0.03},
    "16 columns": {"n_inputs": 15},
}


class Task(NamedTuple):
    given: object  # the inputs as a user has them, with text and gaps
    X: np.ndarray  # as the models take them
    y: np.ndarray
    tests: list  # (X, y) where the data lie, and where they are sparse


def campaign_task(name, seed):
    X, y = datasets.campaign(N_ROWS + N_TEST, **CAMPAIGNS[name], random_state=seed)
    domain = datasets.campaign(N_TEST, X.shape[1], background=1, random_state=1000 + seed)
    return Task(X[:N_ROWS], X[:N_ROWS], y[:N_ROWS], [(X[N_ROWS:], y[N_ROWS:]), domain])


def table_task(name, seed):
    """A fifth is held out. Its sparsest tenth is that farthest from its tenth nearest row."""
    frame, target = tables.load(name)
    rows = np.random.default_rng(seed).permutation(len(frame))[: N_ROWS * 5 // 4]
    frame, y, n_test = frame.iloc[rows], target.to_numpy()[rows], len(rows) // 5
    filled = frame.fillna(frame.median(numeric_only=True))
    X = pd.get_dummies(filled).to_numpy(float)
    distances = k_distances(filled.select_dtypes("number"), 10, scale="auto")
    sparse = np.argsort(distances[:n_test])[-n_test // 10 :]
    tests = [(X[:n_test], y[:n_test]), (X[sparse], y[sparse])]
    return Task(frame[n_test:], X[n_test:], y[n_test:], tests)


def has_classes(y):
    return y.dtype == object


def with_target(task, size, seed):
    return TwoStepReducer(size, random_state=seed).fit(task.given, task.y).indices_


def without_target(task, size, seed):
    """The target is a column like the others, as it is to the command without --target."""
    table = pd.DataFrame(task.given).add_prefix("x").assign(y=task.y)
    return TwoStepReducer(size, random_state=seed).fit(table).indices_


def random(task, size, seed):
    return np.random.default_rng(seed).choice(len(task.X), size, replace=False)


def standardised(task):
    return scale(
        np.column_stack([task.X, pd.get_dummies(task.y) if has_classes(task.y) else task.y])
    )


def twinning(task, size, seed):
    from twinning import twin

    return twin(standardised(task), len(task.X) // size, seed).astype(int)[:size]


def k_means(task, size, seed):
    points = standardised(task)
    centers = KMeans(size, max_iter=15, random_state=seed).fit(points).cluster_centers_
    return pairwise_distances_argmin(centers, points)


def trees(X, y, seed):
    kind = ensemble.ExtraTreesClassifier if has_classes(y) else ensemble.ExtraTreesRegressor
    return kind(30, random_state=seed).fit(X, y).predict


def boosted(X, y, seed):
    kinds = ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier
    model = kinds[has_classes(y)](max_iter=60, learning_rate=0.15, random_state=seed)
    return model.fit(X, y).predict


def network(X, y, seed):
    """Every training set gets the same number of steps, at a falling rate."""
    middle, spread = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    rows = np.resize(np.random.default_rng(seed).permutation(len(X)), N_ROWS)
    inputs = ((X - middle) / spread).astype(np.float32)[rows]
    targets = y.astype(str) if has_classes(y) else scale(y).astype(np.float32)
    model = (MLPClassifier if has_classes(y) else MLPRegressor)(
        hidden_layer_sizes=(48, 48), batch_size=128, warm_start=True, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, epochs in (0.01, 4), (0.002, 2), (0.0003, 1):
            model.set_params(learning_rate_init=rate, max_iter=epochs).fit(inputs, targets[rows])

    def predict(X):
        found = model.predict((X - middle) / spread)
        return found if has_classes(y) else found * y.std() + y.mean()

    return predict


def error(found, y):
    """The root mean square error, or the share of wrong classes, which is never quite 0."""
    if has_classes(y):
        return (np.sum(found != y) + 0.5) / len(y)
    return np.sqrt(np.mean((found - y) ** 2))


def errors(task, rows, seed, models=(trees, boosted, network)):
    """For each test set and model."""
    trained = [train(task.X[rows], task.y[rows], seed) for train in models]
    return [[error(model(X), y) for model in trained] for X, y in task.tests]


def in_ten_rounds(task, keep, seed):
    """Each round reduces the last output, with its weights, and the next tenth of the rows."""
    rows, weights = np.empty(0, int), np.empty(0)
    for new in np.array_split(np.arange(len(task.X)), 10):
        rows, weights = np.append(rows, new), np.append(weights, np.ones(len(new)))
        model = TwoStepReducer(keep, random_state=seed).fit(task.X[rows], task.y[rows], weights)
        rows, weights = rows[model.indices_], model.weights_
    return rows
