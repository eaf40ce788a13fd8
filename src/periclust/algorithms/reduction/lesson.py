"""What a table has to teach: a quick model of its targets, and the space in which that varies."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.frame import Frame
from periclust.algorithms.reduction.cloud import Cloud
from periclust.algorithms.reduction.columns import MAX_CLASSES, Columns
from periclust.algorithms.reduction.encoding import MOST_AXES, Scales, category_axes, standardised
from periclust.algorithms.reduction.trees import Features, boost, predict_by_forest
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

_INPUT_AXES, _TARGET_AXES = 8, 3  # that the space keeps
_TARGET_FACTOR = 1.5  # the fit's spread in that space, where the inputs together have 1
_EXACT = 0.07  # a mean residual, in spreads of the target, below which the table may have no noise
_HEAVIEST = 10.0  # times the median weight
_MIN_DEPTH, _KEPT_PER_LEAF = 7, 12  # of the model's trees
_GAIN_POWER = 0.375  # from what a column explains to its factor in the space
_TRIAL_ROWS = 4000
_CHANCE = 0.1  # a correlation that shows nothing


class Lesson(NamedTuple):
    features: Features
    fit: Floats  # per point, the model's targets, whose spread is about 1
    residuals: Floats  # NaN where a target is missing
    trust: float  # from 0, where the residuals are noise, to 1, where they may be the model's fault


class Study(NamedTuple):
    lesson: Lesson
    cloud: Cloud  # the points in the space of the inputs that matter, and of the model
    classes: list[Floats]  # of each target that has them
    examples: list[Integers]  # of each target that counts: a point for each of its few values
    importances: Floats  # per input column


def study(
    columns: Columns,
    scales: Scales,
    weights: Floats,
    size: int,
    target_weight: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Study:
    """`columns` has a row for each distinct point."""
    axes = [standardised(columns, scales, column) for column in range(columns.n_inputs)]
    sources = np.repeat(np.arange(len(axes)), [len(each) for each in axes])
    inputs, periods = zip(*(axis for each in axes for axis in each), strict=True)
    features = np.stack(inputs, axis=1, dtype=np.float32)

    targets, classes, counts = _read_targets(columns, scales, features, rng, workers)
    shares = np.minimum(weights, _HEAVIEST * float(np.median(weights))) / np.median(weights)
    # The fit has to be finer than what the kept rows can teach.
    n_outputs = min(targets.shape[1], MOST_AXES)
    depth = round(max(math.log2(size / _KEPT_PER_LEAF), _MIN_DEPTH) + math.log2(n_outputs))
    fit, gains = boost(features, targets, shares.clip(min=1e-6), depth, rng, workers)
    sizes = np.nan_to_num(abs(targets - fit))
    known = np.einsum("i,ij->j", shares, ~np.isnan(targets)).clip(min=1e-300)
    misfit = math.hypot(*(np.einsum("i,ij->j", shares, sizes) / known).tolist())
    lesson = Lesson(features, fit, targets - fit, 1 / (1 + (misfit / _EXACT) ** 4))

    factors = (gains / gains.max() if gains.any() else gains + 1) ** _GAIN_POWER
    n_chosen = min(max(_INPUT_AXES, 2 * n_outputs), np.count_nonzero(factors))
    chosen = np.argsort(-factors, kind="stable")[:n_chosen]
    factors /= np.linalg.norm(factors[chosen])
    trend = _main_axes(fit) * _TARGET_FACTOR * target_weight
    # Rows that differ only in what the space leaves out must not coincide in it.
    trend[:, 0] += (0.05 * misfit + 1e-6) * rng.random(len(trend))
    points = read_only(np.column_stack([*(inputs[axis] * factors[axis] for axis in chosen), trend]))
    box = [periods[axis] * factors[axis] for axis in chosen] + [math.inf] * trend.shape[1]
    frame, coordinates = Frame.fit(points, None, None, workers, box, None)
    cloud = Cloud(coordinates, weights, frame, workers)
    examples = [_one_of_each(values, sizes.sum(axis=1)) for values in counts]
    return Study(lesson, cloud, classes, examples, np.bincount(sources, gains).astype(float))


def _read_targets(
    columns: Columns, scales: Scales, features: Features, rng: np.random.Generator, workers: Workers
) -> tuple[Floats, list[Floats], list[Floats]]:
    """All targets as numbers, of spread 1 together; those of classes; and those of counts."""
    outputs, classes, counts = [], [], []
    for column in range(columns.n_inputs, len(columns.is_category)):
        values, is_class = columns.values[:, column], columns.is_category[column]
        output = standardised(columns, scales, column)[0][0][:, None]
        if not is_class and (n_values := _count_whole_values(values)):
            is_class = n_values <= 3 or not _order_matters(features, values, output, rng, workers)
            counts += [] if is_class else [values]
        if is_class:
            classes.append(values)
            output = category_axes(values)
            output /= math.sqrt(output.var(axis=0).sum()) or 1
        outputs.append(np.where(np.isnan(values)[:, None], np.nan, output))
    return np.hstack(outputs) / math.sqrt(len(outputs)), classes, counts


def _count_whole_values(values: Floats) -> int:
    """The number of different values, if they are few whole numbers that recur, or else 0."""
    known = values[~np.isnan(values)]
    n_values = 0 if (known != known.round()).any() else len(np.unique(known))
    return n_values if n_values <= min(MAX_CLASSES, len(known) / 2) else 0


def _order_matters(
    features: Features, values: Floats, numbers: Floats, rng: np.random.Generator, workers: Workers
) -> bool:
    """Whether whole numbers are counts or grades: easier to learn as numbers than as classes."""
    rows = rng.permutation(np.flatnonzero(~np.isnan(values)))[:_TRIAL_ROWS]
    half = len(rows) // 2

    def correlation(targets: Floats) -> float:
        guesses = predict_by_forest(
            features[rows], np.arange(half), targets[:half], 4, rng, workers
        )
        found, given = (each[half:] - each[half:].mean(axis=0) for each in (guesses, targets))
        return float((found * given).sum() / (math.sqrt((found**2).sum() * (given**2).sum()) or 1))

    as_classes = correlation(category_axes(values[rows]))
    return as_classes < max(0.75 * correlation(numbers[rows]), _CHANCE)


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
