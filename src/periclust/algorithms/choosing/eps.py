"""Suggests DBSCAN's eps: the knee of the sorted k-distances."""

import math
from decimal import ROUND_CEILING, Context
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.choosing.distances import measure, repeated, require_rows
from periclust.algorithms.distinct import group_equal_rows
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.metric import Metric, fit_metric
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

SAMPLE_SIZE = 20_000  # rows on the curve; their neighbours are sought among all rows
# A few far outliers would flatten the rest of the curve, so the knee is sought without them.
_OUTLIER_QUANTILE, _OUTLIER_FACTOR = 0.95, 10
_MIN_SAG = 0.1  # below the chord, as a share of the curve's height


class EpsSuggestion(NamedTuple):
    """An eps and the evidence for it."""

    eps: float
    min_samples: int
    curve: Floats  # the k-distances in ascending order
    clear: bool  # whether the curve has a knee
    eps_by_column: Floats  # eps in each column's own units


def suggest_eps(
    X: Any,
    min_samples: int | None = None,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    p: float | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> EpsSuggestion:
    """The eps at which the sorted k-distances bend from the clusters' to the noise's.

    The arguments are those of :class:`periclust.DBSCAN`. `min_samples` defaults to twice the
    number of columns plus four.

    Returns
    -------
    EpsSuggestion
        `eps` and `min_samples` for DBSCAN; the sorted `curve`; `clear`, which is false when the
        curve has no knee, and so gives little support to any eps; and `eps_by_column`.

    Examples
    --------
    >>> suggestion = suggest_eps([[hour] for hour in range(12)], 3, box=12)
    >>> suggestion.eps, suggestion.clear
    (1.0, False)
    """
    points, names = checks.as_points(X)
    weights, workers = checks.as_weights(sample_weight, len(points)), Workers(n_jobs, points.size)
    fitted = fit_metric(points, names, weights, workers, box=box, scale=scale, metric=metric, p=p)
    return suggest(points, fitted, min_samples, weights, workers)


def suggest(
    points: Floats,
    metric: Metric,
    min_samples: int | None,
    weights: Floats | None,
    workers: Workers,
) -> EpsSuggestion:
    """`suggest_eps` for input that is already checked."""
    counts = None if weights is None else _whole_counts(weights)
    n_rows, n_columns = len(points) if counts is None else int(counts.sum()), points.shape[1]
    if min_samples is None:
        min_samples = max(min(2 * n_columns + 4, n_rows // 2), 1)
    require_rows(n_rows, checks.positive_integer(min_samples, "min_samples"), min_samples)
    k = min(max(min_samples, 2), n_rows)  # the first neighbour is the point itself, at 0

    curve = _sorted_curve(points, counts, metric, k, workers)
    eps, clear = _knee(curve, k, n_columns)
    if eps == 0:  # repeated rows hide the spacing, which the distinct ones still show
        places = _distinct(points if counts is None else points[counts > 0], metric, workers)
        if len(places) >= 2 * k:
            curve = _sorted_curve(places, None, metric, k, workers)
            eps, clear = _knee(curve, k, n_columns)
        elif len(places) > 1:
            eps, clear = measure(places, metric, 2, workers).min() / 2, False
    eps = _round_up(eps) or 1.0  # if all rows coincide, any eps will do
    divisors = np.ones(n_columns) if metric.divisors is None else metric.divisors
    return EpsSuggestion(eps, int(min_samples), curve, clear, eps * divisors)


def _whole_counts(weights: Floats) -> Integers:
    """How many rows each weight stands for. Fractions carry over to the next row."""
    checks.require_countable(weights, "To choose eps")
    if weights.sum() < 1.5 < np.count_nonzero(weights):
        raise InputError(
            f"To choose eps, sample_weight counts rows, but it adds up to only {weights.sum():g}. "
            "Scale it so that a usual row weighs 1."
        )
    return np.diff(np.floor(np.cumsum(weights) + 0.5), prepend=0).astype(np.int64)


def _sorted_curve(
    points: Floats, counts: Integers | None, metric: Metric, k: int, workers: Workers
) -> Floats:
    n_rows = len(points) if counts is None else int(counts.sum())
    sample = np.random.default_rng(0).choice(n_rows, min(n_rows, SAMPLE_SIZE), replace=False)
    if counts is not None:
        points, last_copies = repeated(points, counts, k)
        sample = last_copies[np.searchsorted(np.cumsum(counts), sample, "right")]
    rows, repeats = np.unique(sample, return_counts=True)
    chosen = np.zeros(len(points), bool)
    chosen[rows] = True
    return np.sort(measure(points, metric, k, workers, chosen=chosen).repeat(repeats))


def _distinct(points: Floats, metric: Metric, workers: Workers) -> Floats:
    rows, starts = group_equal_rows(metric.coordinates(read_only(points), workers))
    return read_only(points[rows[starts]])


def _knee(curve: Floats, k: int, n_columns: int) -> tuple[float, bool]:
    """The height at which the curve lies farthest below its chord, and whether that is a knee."""
    fence = _OUTLIER_FACTOR * curve[int(_OUTLIER_QUANTILE * (len(curve) - 1))]
    kept = curve[curve <= fence]
    if kept[0] == kept[-1]:
        return float(kept[0]), bool(0 < fence < curve[-1])
    sag = np.linspace(0, 1, len(kept)) - (kept - kept[0]) / (kept[-1] - kept[0])
    # Distances that differ by rounding alone, as on a grid, must all fall on one side of eps.
    height = float(kept[kept <= kept[sag.argmax()] * (1 + 1e-9)][-1])
    # Uniform points have a tail too. The cube root of the volume that holds k of them is nearly
    # normal (Wilson and Hilferty), which bounds how far chance lifts the highest of n.
    chance = 1 + (math.sqrt(2 * math.log(len(curve))) + 1) / (3 * math.sqrt(k - 1))
    return height, bool(sag.max() >= _MIN_SAG and curve[-1] > height * chance ** (3 / n_columns))


def _round_up(eps: float) -> float:
    """Three digits, so that the printed value gives the same clusters when typed in again."""
    return float(Context(3, ROUND_CEILING).create_decimal(repr(float(eps))))
