"""Suggests DBSCAN's eps: the one whose clusters last longest as eps changes."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.choosing.distances import require_rows
from periclust.algorithms.choosing.ladder import Ladder, Sweep, round_up
from periclust.algorithms.choosing.lasting import clear_score, is_one_cloud, knee_of, score_rungs
from periclust.algorithms.choosing.places import CURVE_SIZE, Places
from periclust.algorithms.choosing.steps import FEW_STACKS, recorded_step
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers

MOST_PLACES = 120_000  # of more, samples are judged
SAMPLE_SIZE, _SAMPLE_SHARE = 30_000, 1 / 40  # a sample has the larger of the two
_FEWEST_SAMPLED = 32  # places of a cluster, for a sample to tell how many rows it has
_STRIDE = 1.1  # times the step: a row of the next step lies a little aside in the other columns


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
    """An eps and the evidence for it.

    Attributes
    ----------
    eps : float
        For DBSCAN, in scaled units.
    min_samples : int
        The one that goes with it, whether given or chosen.
    curve : ndarray
        The k-distances in ascending order; of a sample, if there are many rows.
    clear : bool
        Whether the clusters last longer than chance would have them. If not, eps is a guess.
    eps_by_column : ndarray of shape (n_features,)
        eps in each column's own units.
    steps : ndarray of shape (n_features,)
        The step in which each column is recorded, in its own units; 0 if in none.
    knee : float
        The distance at which `curve` bends.
    sweeper : object
        What computes `sweep`, when that is first read.

    Examples
    --------
    >>> suggest_eps([[hour] for hour in range(12)], 3, box=12).eps_by_column.tolist()
    [1.0]
    """

    eps: float
    min_samples: int
    curve: Floats
    clear: bool
    eps_by_column: Floats
    steps: Floats
    knee: float
    sweeper: _Sweeper

    @property
    def sweep(self) -> Sweep:
        """The `clusters`, `largest_share` and `noise_share` of DBSCAN at each of many `eps`."""
        return self.sweeper.sweep


class _Choice(NamedTuple):
    score: float
    eps: float
    k: int  # min_samples
    is_clear: bool
    largest_share: float
    clustered_share: float
    dimension: float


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
    """The eps for DBSCAN whose clusters last longest as eps shrinks and grows.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    min_samples : int, optional
        DBSCAN's. By default it is chosen too.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev" and "minkowski" work in any box. "great_circle",
        "haversine" and "cosine" are as in `DBSCAN`.
    p : float, default=None
        The power of the "minkowski" metric; None is 2.
    sample_weight : array of shape (n_samples,), optional
        How many rows each stands for.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    suggestion : EpsSuggestion
        `eps` and `min_samples`; `clear`, which is false if eps is only a guess; and the evidence,
        which `plot.knee` draws.

    Examples
    --------
    >>> suggestion = suggest_eps([[hour] for hour in range(12)], 3, box=12)
    >>> suggestion.eps, suggestion.clear, suggestion.sweep.clusters.tolist()
    (1.0, False, [1])
    """
    X, box, *_ = in_numbers(X, box)
    points, names = checks.as_points(X)
    weights, workers = checks.as_weights(sample_weight, len(points)), Workers(n_jobs, points.size)
    geometry = Geometry.fit(
        points, names, weights, workers, box, scale, metric, p, minds_zeros=True
    )
    return suggest(points, geometry, min_samples, weights, workers)


def suggest(
    points: Floats,
    geometry: Geometry,
    min_samples: int | None,
    weights: Floats | None,
    workers: Workers,
) -> EpsSuggestion:
    """`suggest_eps` for input that is already checked."""
    if geometry.tolerances is not None:
        raise InputError("With within, eps cannot be chosen from the data; give it.")
    if weights is not None:
        _require_counts(weights)
    places = Places.of(points, weights, geometry, workers)
    needed = 1 if min_samples is None else checks.positive_integer(min_samples, "min_samples")
    require_rows(places.n_rows, needed, needed)
    divisors = (
        np.degrees(geometry.scale / geometry.radius) if geometry.in_degrees else geometry.scale
    )
    some = places.sample(CURVE_SIZE)
    steps = np.array([recorded_step(column, some.counts) for column in some.points.T])
    least = 0.0 if geometry.is_cosine else float((steps / divisors).max())
    if points.shape[1] > 1:
        least *= _STRIDE
    elif (steps % 1).any() or (divisors != 1).any():  # rounding may lengthen some of the steps
        least *= 1 + 1e-9

    # A min_samples of our choosing grows with the rows that one judged row stands for, its grain.
    k = None if min_samples is None else needed
    if len(places) < FEW_STACKS and np.median(places.counts) >= max(k or 4, 2):
        choice, grain = _between_stacks(places, k or 4, least), 1
    else:
        grain = 1 if k else max(places.usual_count // 4, places.heavy_count // 16, 1)
        places = places.thinned(grain)
        if len(places) <= MOST_PLACES:
            choice = _best_rung(places, k, least)
        else:
            choice, places, factor = _best_of_many(places, k, least)
            grain *= factor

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
    return _Choice(0.0, eps or 1.0, min_samples, False, 1.0, 1.0, places.dimension)


def _best_rung(
    places: Places, min_samples: int | None, least: float, known_share: float = 0
) -> _Choice:
    """The best of all rungs from `least` up, on the ladder of each `min_samples` worth trying.

    The `known_share` of the rows lies in large clusters, and had better not be left as noise.
    """
    dimension = places.dimension
    few, many = min(max(len(places) // 8, 2), 4), min(max(len(places) // 4, 2), 16)
    ks = {few * places.usual_count, many * places.usual_count, many * places.heavy_count}
    choices = []
    for k in [min_samples] if min_samples else {min(k, places.n_rows) for k in ks}:
        ladder = Ladder.of(places, k)
        rungs = ladder.rungs(least, dimension)
        scores, sweep = score_rungs(ladder, rungs, places, k)
        shares = 1 - sweep.noise_share
        best = int((scores * (1 + np.minimum(shares, known_share))).argmax())
        score, eps, largest, share = (
            float(values[best]) for values in (scores, rungs, sweep.largest_share, shares)
        )
        is_clear = score >= clear_score(dimension) and not is_one_cloud(sweep, best, places)
        choices.append(_Choice(score, eps, k, is_clear, largest, share, dimension))
    return max(choices)


def _best_of_many(places: Places, k: int | None, least: float) -> tuple[_Choice, Places, int]:
    """A thin sample shows the large clusters and windows show the small ones; the better wins.

    Also the places that the choice is for, and the rows that each of theirs stands for.
    """
    size = max(SAMPLE_SIZE, int(len(places) * _SAMPLE_SHARE))
    factor = places.n_rows // size
    sample = places.sample(size) if k else places.thinned(factor)
    thin_k = k and max(round(k * size / len(places)), min(k, 16 * sample.usual_count))
    coarse = _best_rung(sample, thin_k, least)
    fine = _best_rung(places.windows(size), k, least, coarse.clustered_share * coarse.is_clear)
    is_faint = coarse.largest_share * len(sample) < _FEWEST_SAMPLED
    if fine.is_clear and (is_faint or fine.score > coarse.score + clear_score(fine.dimension)):
        return fine, places, 1
    if k or is_faint:
        min_samples = k or 16 * places.usual_count
        return _at_full_density(coarse, sample, places, min_samples, least), places, 1
    return coarse, sample, factor


def _at_full_density(
    choice: _Choice, sample: Places, places: Places, min_samples: int, least: float
) -> _Choice:
    """The eps at which as large a share of all rows is core as the choice makes of the sample."""
    k, factor = choice.k, places.n_rows / sample.n_rows
    share = (sample.curve(k) <= choice.eps).mean()
    by_share = np.quantile(places.curve(min_samples), share)
    by_volume = choice.eps * (min_samples / k / factor) ** (1 / choice.dimension)
    eps = max(min(max(by_share, by_volume), choice.eps), least)
    return choice._replace(eps=round_up(eps), k=min_samples)
