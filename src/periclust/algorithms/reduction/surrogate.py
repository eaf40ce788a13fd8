"""A quick surrogate model of a table's targets, and the space in which it varies."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.reduction.columns import MAX_CLASSES, Columns
from periclust.algorithms.reduction.dataset import Dataset
from periclust.algorithms.reduction.encoding import (
    MOST_AXES,
    TARGET_SLACK,
    Scales,
    category_axes,
    standardised,
)
from periclust.algorithms.reduction.fences import fences, is_near, tail_of
from periclust.algorithms.reduction.trees import Features, boost, predict_by_forest
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.workers import Workers

_INPUT_AXES, _TARGET_AXES = 8, 3  # that the space keeps
_TARGET_FACTOR = 1.5  # the fit's spread in that space, where the inputs together have 1
_EXACT = 0.07  # a mean residual, in spreads of the target, below which the table may have no noise
_HEAVIEST = 10.0  # times the median weight
_MIN_DEPTH, _KEPT_PER_LEAF = 7, 12  # of the model's trees
_GAIN_POWER = 0.375  # from what a column explains to its factor in the space
_TRIAL_ROWS, _TRIAL_DEPTH = 4000, 5
_FAINT = 0.1  # a correlation too weak to tell classes from a count that is mostly 0
_CHANCE = 2.5  # standard errors of a correlation, within which it shows nothing


class Surrogate(NamedTuple):
    features: Features
    fit: Floats  # per point, the model's targets, whose spread is about 1
    residuals: Floats  # NaN where a target is missing
    is_tame: Flags  # per point and output, whether the target is there and not wild
    trust: float  # from 0, where the residuals are noise, to 1, where they may be the model's fault


class TargetSpace(NamedTuple):
    surrogate: Surrogate
    data: Dataset  # the points in the space of the inputs that matter, and of the model
    classes: list[Floats]  # of each target that has them, with the model's guess in its gaps
    examples: list[Integers]  # of each target that counts: a point for each of its few values
    labels: list[Floats]  # the targets of both kinds, as they are
    importances: Floats  # per input column


class _Target(NamedTuple):
    values: Floats
    outputs: Floats  # as the model learns it, of spread 1; NaN where it is missing
    is_tame: Flags
    has_classes: bool
    is_count: bool


def fit_surrogate(
    columns: Columns,
    scales: Scales,
    weights: Floats,
    size: int,
    target_weight: float,
    rng: np.random.Generator,
    workers: Workers,
) -> TargetSpace:
    """`columns` has a row for each distinct point."""
    axes = [standardised(columns, scales, column) for column in range(columns.n_inputs)]
    sources = np.repeat(np.arange(len(axes)), [len(each) for each in axes])
    inputs, periods = zip(*(axis for each in axes for axis in each), strict=True)
    features = np.stack(inputs, axis=1, dtype=np.float32)

    read = [
        _read_target(columns, scales, column, features, rng, workers)
        for column in range(columns.n_inputs, len(columns.is_category))
    ]
    targets = np.hstack([each.outputs for each in read]) / math.sqrt(len(read))
    widths = [each.outputs.shape[1] for each in read]
    usual = float(np.median(weights))
    shares = np.minimum(weights, _HEAVIEST * usual) / usual
    # The fit has to be finer than what the kept rows can teach.
    n_outputs = min(targets.shape[1], MOST_AXES)
    depth = round(max(math.log2(size / _KEPT_PER_LEAF), _MIN_DEPTH) + math.log2(n_outputs))
    fit, gains = boost(features, targets, shares.clip(min=1e-6), depth, rng, workers)
    sizes = np.nan_to_num(abs(targets - fit))
    known = np.einsum("i,ij->j", shares, ~np.isnan(targets)).clip(min=1e-300)
    misfit = math.hypot(*(np.einsum("i,ij->j", shares, sizes) / known).tolist())
    is_tame = np.column_stack([each.is_tame for each in read]).repeat(widths, axis=1)
    surrogate = Surrogate(features, fit, targets - fit, is_tame, 1 / (1 + (misfit / _EXACT) ** 4))

    factors = (gains / gains.max() if gains.any() else gains + 1) ** _GAIN_POWER
    n_chosen = min(max(_INPUT_AXES, 2 * n_outputs), np.count_nonzero(factors))
    chosen = np.argsort(-factors, kind="stable")[:n_chosen]
    factors /= np.linalg.norm(factors[chosen])
    trend = _main_axes(fit) * _TARGET_FACTOR * target_weight
    # Rows that differ only in what the space leaves out must not coincide in it.
    trend[:, 0] += (0.05 * misfit + 1e-6) * rng.random(len(trend))
    points = read_only(np.column_stack([*(inputs[axis] * factors[axis] for axis in chosen), trend]))
    box = [periods[axis] * factors[axis] for axis in chosen] + [math.inf] * trend.shape[1]
    geometry, coordinates = Geometry.for_squares(points, None, None, workers, box, None)
    data = Dataset(coordinates, weights, geometry, workers)
    fits = np.split(fit, np.cumsum(widths)[:-1], axis=1)
    return TargetSpace(
        surrogate,
        data,
        [
            _with_guesses(each, own)
            for each, own in zip(read, fits, strict=True)
            if each.has_classes
        ],
        [_one_of_each(each.values, sizes.sum(axis=1)) for each in read if each.is_count],
        [each.values for each in read if each.has_classes or each.is_count],
        np.bincount(sources, gains).astype(float),
    )


def _read_target(
    columns: Columns,
    scales: Scales,
    column: int,
    features: Features,
    rng: np.random.Generator,
    workers: Workers,
) -> _Target:
    values, has_classes = columns.values[:, column], bool(columns.is_category[column])
    outputs, is_count = standardised(columns, scales, column)[0][0][:, None], False
    if not has_classes and (n_values := _count_whole_values(values)):
        is_count = n_values > 3 and _order_matters(features, values, outputs, rng, workers)
        has_classes = not is_count
    is_gap = np.isnan(values)
    is_tame, known = ~is_gap, values[~is_gap]
    if has_classes:
        outputs = category_axes(values)
        outputs /= math.sqrt(outputs.var(axis=0).sum()) or 1
    elif len(known):
        low, high = fences(known[is_near(known, None)], None, tail_of(len(known)))
        slack = TARGET_SLACK * (high - low)
        is_tame = (values >= low - slack) & (values <= high + slack)
    outputs = np.where(is_gap[:, None], np.nan, outputs)
    return _Target(values, outputs, is_tame, has_classes, is_count)


def _with_guesses(target: _Target, fit: Floats) -> Floats:
    """A point without a class joins the likeliest, so that a row of that can stand for it."""
    is_gap = np.isnan(target.values)
    if is_gap.all() or not is_gap.any():
        return target.values
    classes, firsts = np.unique(target.values, return_index=True)
    values, fit = target.values.copy(), fit[is_gap]
    best, guesses = np.full((2, len(fit)), -math.inf)
    for label, axes in zip(classes[:-1], target.outputs[firsts[:-1]], strict=True):
        scores = np.einsum("ij,j->i", fit, axes)
        best, guesses = np.maximum(best, scores), np.where(scores > best, label, guesses)
    values[is_gap] = guesses
    return values


def _count_whole_values(values: Floats) -> int:
    """The number of different values, if they are few whole numbers that recur, or else 0."""
    known = values[~np.isnan(values)]
    n_values = 0 if (known != known.round()).any() else len(np.unique(known))
    return n_values if n_values <= min(MAX_CLASSES, len(known) / 2) else 0


def _order_matters(
    features: Features, values: Floats, numbers: Floats, rng: np.random.Generator, workers: Workers
) -> bool:
    """Whether whole numbers are counts or grades: easier to learn as numbers than as classes.

    In doubt they are classes. As numbers, those would lose nearly all rows to the middle ones.
    """
    rows = rng.permutation(np.flatnonzero(~np.isnan(values)))[:_TRIAL_ROWS]
    half = len(rows) // 2

    def correlation(targets: Floats) -> float:
        guesses = predict_by_forest(
            features[rows], np.arange(half), targets[:half], 4, rng, workers, _TRIAL_DEPTH
        )
        found, given = (each[half:] - each[half:].mean(axis=0) for each in (guesses, targets))
        return float((found * given).sum() / (math.sqrt((found**2).sum() * (given**2).sum()) or 1))

    as_numbers = correlation(numbers[rows])
    if as_numbers < _CHANCE / math.sqrt(half):
        return False
    return correlation(category_axes(values[rows])) < max(0.75 * as_numbers, _FAINT)


def _main_axes(values: Floats) -> Floats:
    """The values along the few directions in which they vary most, with a spread of 1 in all."""
    centred = values - values.mean(axis=0)
    directions = np.linalg.eigh(np.einsum("ij,ik->jk", centred, centred))[1]
    along = np.einsum("ij,jk->ik", centred, directions[:, ::-1][:, :_TARGET_AXES])
    spread = math.sqrt(along.var(axis=0).sum())
    return np.asarray(along / max(spread, 0.1))  # a fit that explains nothing is not blown up


def _one_of_each(values: Floats, noise: Floats) -> Integers:
    order = np.argsort(noise, kind="stable")
    distinct, firsts = np.unique(values[order], return_index=True)
    return order[firsts[~np.isnan(distinct)]]
