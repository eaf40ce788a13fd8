"""Chooses rows for a target: one from each cell, then more where a model of those goes wrong.

Of the rows that would serve, the one whose target is least noisy is taken.
"""

import math

import numpy as np

from periclust.algorithms.reduction.dataset import Dataset
from periclust.algorithms.reduction.surrogate import Surrogate
from periclust.algorithms.reduction.thinning import Partition
from periclust.algorithms.reduction.trees import predict_by_forest
from periclust.geometry.displacement import displacements
from periclust.runtime.arrays import Flags, Floats, Integers

_ROUNDS, _TREES = 6, 6
_FEWEST_ADDED = 10  # in a round
_CENTRALITY = 0.15  # what a cell's first row pays for its distance from the middle, beside noise
_SPARSE = 1.5  # times the mean weight of a cell
_GAP_COST = 4.0  # a missing target counts as so many times the mean noise
_NOISE_COST = 3.0  # what a further row pays for noise, beside the error that it would mend
_FEW = 0.07  # the share of the points up to which that holds in full


def select_rows(
    data: Dataset,
    surrogate: Surrogate,
    cells: Partition,
    is_wild: Flags,
    size: int,
    evenness: float,
    rng: np.random.Generator,
) -> Partition:
    """Divide cells until there are `size`."""
    members, labels = cells.members, cells.labels.copy()
    features, fit = surrogate.features.take(members, 0), surrogate.fit.take(members, 0)
    residuals = surrogate.residuals.take(members, 0)
    points, is_wild = data.points.take(members, 0), is_wild[members]
    weights = data.shares()[members]

    def squares(rows: Integers, others: Integers) -> Floats:
        steps = displacements(points.take(rows, 0), points.take(others, 0), data.geometry.cell)
        return np.asarray(np.einsum("ij,ij->i", steps, steps))

    def cell_means(values: Floats) -> Floats:
        return (np.bincount(labels, weights * values) / np.bincount(labels, weights))[labels]

    # Only a row with few others near it can be right against the model.
    of_cells = np.bincount(labels, weights)
    trust = (surrogate.trust / (1 + (of_cells / (_SPARSE * of_cells.mean())) ** 4))[labels, None]
    is_known, residuals = ~np.isnan(residuals), np.nan_to_num(residuals)
    given, truth = fit + residuals, fit + trust * residuals
    noise = ((given - truth) ** 2).sum(axis=1)
    noise += (_GAP_COST * noise.mean() + 1e-9) * (~is_known).mean(axis=1)

    n_outputs = fit.shape[1]  # the more they are, the less the model knows of each
    off_centre = squares(np.arange(len(labels)), cells.kept[labels])
    costs = _CENTRALITY * n_outputs * off_centre / (cell_means(off_centre) + 1e-300)
    costs += (1 - trust[:, 0]) * noise / (cell_means(noise) + 1e-300)
    gaps = (~is_known).mean(axis=1)
    kept = _best_in_cells(labels, -(costs + 2 * n_outputs * costs.max() * gaps))

    # Many rows can teach more than the model knows, so they must not merely agree with it.
    noise_cost = _NOISE_COST / n_outputs * min(_FEW * len(labels) / size, 1) ** 2
    rounds_left = min(math.ceil((size - len(kept)) / _FEWEST_ADDED), _ROUNDS)
    errors, most_wild = truth, 2 * is_wild[kept].sum()
    while len(kept) < size:
        if rounds_left:
            guesses = predict_by_forest(features, kept, given[kept], _TREES, rng, data.workers)
            errors = (truth - guesses) * is_known
        # An error that the whole cell shares is one that a further row can mend.
        gains = sum(error * cell_means(error) for error in errors.T) - noise_cost * noise
        gains *= (np.bincount(labels, weights) ** (1 - evenness))[labels]
        gains[kept] = -math.inf
        best = _best_in_cells(labels, gains)
        best = best[gains[best] > -math.inf]
        best = best[np.argsort(-gains[best], kind="stable")]
        # Wild points have had their share of the first rows, and may get as many again.
        is_allowed = ~is_wild[best] | (is_wild[best].cumsum() <= most_wild - is_wild[kept].sum())
        best = best[is_allowed] if is_allowed.any() else best
        count = math.ceil((size - len(kept)) / max(rounds_left, 1))
        added = best[:count]

        new_cell = np.full(len(kept), -1)
        new_cell[labels[added]] = len(kept) + np.arange(len(added))
        kept, rounds_left = np.append(kept, added), max(rounds_left - 1, 0)
        rows = np.flatnonzero(new_cell[labels] >= 0)
        old, new = labels[rows], new_cell[labels[rows]]
        labels[rows] = np.where(squares(rows, kept[new]) < squares(rows, kept[old]), new, old)
        labels[kept] = np.arange(len(kept))
    return Partition(members, labels, kept)


def _best_in_cells(labels: Integers, scores: Floats) -> Integers:
    highest = np.full(labels.max() + 1, -math.inf)
    np.maximum.at(highest, labels, scores)
    rows = np.flatnonzero(scores == highest[labels])
    return rows[np.unique(labels[rows], return_index=True)[1]]
