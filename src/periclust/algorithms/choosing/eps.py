"""Suggests DBSCAN's eps: the one whose clusters last longest as eps changes."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.choosing.distances import require_rows
from periclust.algorithms.choosing.ladder import Ladder, Sweep, round_up
from periclust.algorithms.choosing.lasting import clear_score, knee_of, score_rungs
from periclust.algorithms.choosing.places import CURVE_SIZE, MOST_PLACES, Places
from periclust.algorithms.choosing.steps import recorded_step
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.metric import Metric, fit_metric
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers

SAMPLE_SIZE, _SAMPLE_SHARE = 30_000, 1 / 40  # a sample has the larger of the two
_FEW_STACKS = 16  # so few places of many rows each are taken for the clusters themselves
_SMALL_SHARE = 0.05  # of the windows; a larger cluster may be one that they cut


class _Sweeper:
    """Makes the sweep when it is asked for, since that takes a spanning tree of all places."""

    def __init__(self, places: Places, k: int, eps: float, least: float, dimension: float) -> None:
        self._given = places, k, eps, least, dimension

    @cached_property
    def sweep(self) -> Sweep:
        places, k, eps, least, dimension = self._given
        ladder = Ladder.of(places, k)
        return ladder.climb(np.union1d(ladder.rungs(least, dimension), eps))[0]


class EpsSuggestion(NamedTuple):
    """An eps and the evidence for it."""

    eps: float
    min_samples: int
    curve: Floats  # the k-distances in ascending order
    clear: bool  # whether the clusters last longer than chance would have them
    eps_by_column: Floats  # eps in each column's own units
    steps: Floats  # in which each column is recorded, in its own units; 0 if in none
    knee: float  # of the curve
    sweeper: _Sweeper

    @property
    def sweep(self) -> Sweep:
        """The `clusters`, `largest_share` and `noise_share` of DBSCAN at each of many `eps`."""
        return self.sweeper.sweep


class _Choice(NamedTuple):
    score: float
    eps: float
    k: int  # min_samples
    largest_share: float
    dimension: float

    @property
    def is_clear(self) -> bool:
        return self.score >= clear_score(self.dimension)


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
    """The eps whose clusters last longest as eps shrinks and grows.

    The arguments are those of :class:`periclust.DBSCAN`. Without `min_samples`, that is chosen too.

    Returns
    -------
    EpsSuggestion
        `eps` and `min_samples` for DBSCAN; `clear`, which is false when no clusters last, so that
        eps is a guess; `eps_by_column`; and the evidence: the `sweep` over eps, the sorted `curve`
        of k-distances with its `knee`, and the `steps` in which the columns are recorded.

    Examples
    --------
    >>> suggestion = suggest_eps([[hour] for hour in range(12)], 3, box=12)
    >>> suggestion.eps, suggestion.clear, suggestion.sweep.clusters.tolist()
    (1.0, False, [1])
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
    if weights is not None:
        _require_counts(weights)
    places = Places.of(points, weights, metric, workers)
    needed = 1 if min_samples is None else checks.positive_integer(min_samples, "min_samples")
    require_rows(places.n_rows, needed, needed)
    divisors = np.ones(points.shape[1]) if metric.divisors is None else metric.divisors
    some = places.sample(CURVE_SIZE)
    steps = np.array([recorded_step(column, some.counts) for column in some.points.T])
    least = float((steps / divisors).max())
    if (steps % 1).any() or (divisors != 1).any():  # rounding may lengthen some of the steps
        least *= 1 + 1e-9

    # A min_samples of our choosing grows with the rows that one judged row stands for, its grain.
    k = None if min_samples is None else needed
    if len(places) < _FEW_STACKS and np.median(places.counts) >= max(k or 4, 2):
        choice, grain = _between_stacks(places, k or 4, least), 1
    else:
        grain = 1 if k else max(places.usual_count // 4, places.heavy_count // 16, 1)
        places = places.thinned(grain)
        size = max(SAMPLE_SIZE, int(len(places) * _SAMPLE_SHARE))
        is_large = len(places) > MOST_PLACES
        choice = _best_rung(places.windows(size) if is_large else places, k, least)
        if is_large and not (choice.is_clear and choice.largest_share < _SMALL_SHARE):
            if k:
                choice = _at_full_density(places, places.sample(size), k, least)
            else:
                factor = places.n_rows // size
                places, grain = places.thinned(factor), grain * factor
                choice = _best_rung(places, None, least)

    eps, curve = choice.eps, places.curve(choice.k)
    sweeper = _Sweeper(places, choice.k, eps, least, choice.dimension)
    evidence = steps, knee_of(curve), sweeper
    return EpsSuggestion(eps, choice.k * grain, curve, choice.is_clear, eps * divisors, *evidence)


def _require_counts(weights: Floats) -> None:
    checks.require_countable(weights, "To choose eps")
    if weights.sum() < 1.5 < np.count_nonzero(weights):
        raise InputError(
            f"To choose eps, sample_weight counts rows, but it adds up to only {weights.sum():g}. "
            "Scale it so that a usual row weighs 1."
        )


def _between_stacks(places: Places, min_samples: int, least: float) -> _Choice:
    """An eps that leaves each place a cluster of its own, unless they are steps of one scale."""
    gaps = Ladder.of(places, 1).edges.weights
    eps = round_up(max(least, gaps[0] / 2)) if len(gaps) else 0.0
    return _Choice(0.0, eps or 1.0, min_samples, 1.0, places.dimension)


def _best_rung(places: Places, min_samples: int | None, least: float) -> _Choice:
    """The best of all rungs from `least` up, on the ladder of each `min_samples` worth trying."""
    dimension = places.dimension
    few, many = min(max(len(places) // 8, 2), 4), min(max(len(places) // 4, 2), 16)
    ks = {few * places.usual_count, many * places.usual_count, many * places.heavy_count}
    choices = []
    for k in [min_samples] if min_samples else {min(k, places.n_rows) for k in ks}:
        ladder = Ladder.of(places, k)
        rungs = ladder.rungs(least, dimension)
        scores, sweep = score_rungs(ladder, rungs, places, k)
        best = scores.argmax()
        score, eps, largest = (
            float(values[best]) for values in (scores, rungs, sweep.largest_share)
        )
        choices.append(_Choice(score, eps, k, largest, dimension))
    return max(choices)


def _at_full_density(places: Places, sample: Places, min_samples: int, least: float) -> _Choice:
    """Choose on a thin sample, and find the eps at which as large a share of all rows is core."""
    factor = len(places) / len(sample)
    k = max(round(min_samples / factor), min(min_samples, 16 * sample.usual_count))
    choice = _best_rung(sample, k, least)
    share = (sample.curve(k) <= choice.eps).mean()
    by_share = np.quantile(places.curve(min_samples), share)
    by_volume = choice.eps * (min_samples / k / factor) ** (1 / choice.dimension)
    eps = max(min(max(by_share, by_volume), choice.eps), least)
    return choice._replace(eps=round_up(eps), k=min_samples)
