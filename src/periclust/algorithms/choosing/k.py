"""Suggests the number of clusters for k-means, by the silhouette and the valleys between them."""

from collections.abc import Iterable
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.choosing.scoring import Scorer, Trial
from periclust.algorithms.kmeans.metrics import is_on_sphere
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

MAX_KS = 10_000
# By default every k up to the first is tried, some up to the second, and more if there is cause.
_EVERY_K, _SOME_K, _MOST_K = 10, 60, 300
_GROWTH, _ROWS_PER_K = 1.6, 8
# Giving stray points clusters of their own raises the silhouette a little with every further k.
_MARGIN = 0.04
_STRAY_SHARE = 0.01  # of the rows, which may lie in clusters that no valley parts from the rest


class KSuggestion(NamedTuple):
    """A number of clusters, and the scores of all that were tried.

    Attributes
    ----------
    k : int
        The chosen number.
    ks : ndarray
        All that were tried, ascending.
    inertia : ndarray
        That of k-means for each of `ks`.
    silhouette : ndarray
        That of each of `ks`; NaN where it has no meaning, as for k = 1.
    clear : bool
        Whether valleys part the clusters. If not, k is a guess.
    centers : ndarray of shape (k, n_features)
        Those that were scored for `k`; they can be the `init` of `KMeans`.

    Examples
    --------
    >>> found = suggest_k([[23], [0], [1], [7], [8], [15], [16]], [2, 3], box=24)
    >>> found.ks.tolist(), sorted(found.centers.ravel().tolist())
    ([2, 3], [0.0, 7.5, 15.5])
    """

    k: int
    ks: Integers
    inertia: Floats
    silhouette: Floats
    clear: bool
    centers: Floats


def suggest_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    sample_weight: Any = None,
    n_init: int = 1,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> KSuggestion:
    """Run k-means for each of `ks`, and choose by the silhouette and the valleys between clusters.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    ks : iterable of int, optional
        The numbers to try; one above the number of rows is left out. By default they start at 2 and
        grow as far as the data give cause, up to 300.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : {"euclidean", "great_circle", "haversine"}, default="euclidean"
        As in `KMeans`. Places on a sphere are scored by the straight lines between them.
    sample_weight : array of shape (n_samples,), optional
        How much each row counts. Integer weights act like repeated rows.
    n_init : int, default=1
        How many starts to try for each k.
    random_state : int, RandomState, Generator or None, default=None
        One seed gives one result.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    suggestion : KSuggestion
        `k` and its `centers`; `clear`, which is false if k is only a guess; and the scores, which
        `plot.scores` draws.

    Examples
    --------
    >>> suggest_k([[23], [0], [1], [7], [8], [15], [16]], box=24).k
    3
    """
    X, box, *_ = in_numbers(X, box)
    if is_on_sphere(metric):
        (places, names), workers = checks.as_points(X), Workers(1, 0)
        sphere = Geometry.fit(places, names, None, workers, box, scale, metric)
        vectors = sphere.coordinates(places, workers) * sphere.radius
        options: dict[str, Any] = {"n_init": n_init, "random_state": random_state, "n_jobs": n_jobs}
        found = suggest_k(vectors, ks, sample_weight=sample_weight, **options)
        return found._replace(centers=sphere.restore(found.centers, workers))
    asked = list(range(2, _EVERY_K + 1)) if ks is None else _read_ks(ks)
    scorer = Scorer(X, box, scale, sample_weight, random_state, n_jobs)
    n_rows = len(scorer.points)
    trials = {k: scorer.trial(k, n_init) for k in asked if k <= n_rows}
    if all(np.isnan(trial.silhouette) for trial in trials.values()):
        raise InputError(
            f"None of the ks {checks.shown(asked)} can be scored: that needs a k of at least 2, at "
            f"least k distinct rows, and more than k rows in all (X has {n_rows})."
        )
    while ks is None and (more := _worth_trying(trials, min(n_rows // _ROWS_PER_K, _MOST_K))):
        trials = dict(sorted({**trials, **{k: scorer.trial(k, n_init) for k in more}}.items()))
    _drop_stray_centers(trials, scorer)

    k = _choose(trials, is_default=ks is None)
    inertia, silhouette = np.array([trial[:2] for trial in trials.values()]).T
    is_clear = trials[k].n_parted > 1 and trials[k].parted_share > 2 / 3
    return KSuggestion(k, np.array(list(trials)), inertia, silhouette, is_clear, trials[k].centers)


def _choose(trials: dict[int, Trial], is_default: bool) -> int:
    """Of the ks with a silhouette near the best, the one whose clusters are best parted."""
    scores = {
        k: trial.silhouette
        for k, trial in trials.items()
        # Small clusters get good silhouettes by chance, or from the steps of recorded values.
        if trial.silhouette > -1 and (k <= _EVERY_K or trial.parted_share > 0.5 or not is_default)
    }
    least = max(scores.values()) - _MARGIN
    # The silhouette takes groups for one if they are much nearer to each other than to the rest,
    # so a k whose clusters are all parted needs no good one.
    good = [k for k in scores if scores[k] >= least or trials[k].parted_share >= 1 - _STRAY_SHARE]
    # Of many clusters of stray points, some are parted by chance.
    return max(good, key=lambda k: trials[k].n_parted - k / 4)


def _drop_stray_centers(trials: dict[int, Trial], scorer: Scorer) -> None:
    """Start smaller ks from the parted clusters of larger ones, and keep what is better parted.

    The least inertia may spend a centre on a background, and leave two near groups with one.
    """
    for k in reversed(trials):
        trial, fewer = trials[k], trials[k].n_parted
        if trial.parted_share > 2 / 3 and fewer in trials and trials[fewer].n_parted < fewer < k:
            other = scorer.trial(fewer, 1, trial.centers[trial.is_parted])
            if other.n_parted > trials[fewer].n_parted:
                trials[fewer] = other


def _worth_trying(trials: dict[int, Trial], most: int) -> list[int]:
    """A larger k while the best are near the end, and then those that close in on the best."""
    ks = list(trials)
    best = {
        _choose(trials, is_default=True),
        max(ks, key=lambda k: np.nan_to_num(trials[k].silhouette) * (trials[k].n_parted > 0)),
        max(ks, key=lambda k: trials[k].n_parted),
    }
    if ks[-1] < most and (ks[-1] < _SOME_K or 2 * max(best) > ks[-1]):
        return [min(round(ks[-1] * _GROWTH), most)]
    return [(a + b) // 2 for a, b in pairwise(ks) if b - a > 1 and best & {a, b}]


def _read_ks(ks: Iterable[int]) -> list[int]:
    if not isinstance(ks, Iterable):
        raise InputError(f"ks must list the numbers to try, such as range(2, 11), not {ks!r}.")
    if len(given := list(islice(ks, MAX_KS + 1))) > MAX_KS:
        raise InputError(f"ks lists more than the limit of {MAX_KS:,} numbers.")
    return sorted({checks.positive_integer(k, "Each of ks") for k in given})
