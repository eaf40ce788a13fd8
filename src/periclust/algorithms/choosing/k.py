"""Suggests the number of clusters for k-means: the fewest that reach a good silhouette."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.kmeans import fitting
from periclust.algorithms.kmeans.seeding import as_generator
from periclust.algorithms.scores.silhouette import silhouette_score
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.scaling import resolve_scale
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

SAMPLE_SIZE = 3000  # rows for the silhouette, which measures every pair
# Centres are fitted to at most this many rows, or this many per cluster if that is more.
FITTED_ROWS = 30_000
FITTED_PER_CLUSTER = 300
MAX_KS = 10_000
N_STARTS = 3  # one poor start would give its k an undeserved low score
# Giving stray points clusters of their own raises the silhouette a little with every further k.
_MARGIN = 0.04


class KSuggestion(NamedTuple):
    """A number of clusters, and the scores of all that were tried."""

    k: int
    ks: Integers
    inertia: Floats
    silhouette: Floats  # NaN where it has no meaning, as for k = 1


def suggest_k(
    X: Any,
    ks: Iterable[int] = range(2, 11),
    *,
    box: Any = None,
    scale: Any = None,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> KSuggestion:
    """Run k-means for each of `ks`, and choose the least with a silhouette near the best.

    The arguments are those of :class:`periclust.KMeans`. A k above the number of rows is left out.

    Returns
    -------
    KSuggestion
        The chosen `k`; and the ascending `ks` with the `inertia` and `silhouette` of each.

    Examples
    --------
    >>> suggest_k([[23], [0], [1], [7], [8], [15], [16]], box=24).k
    3
    """
    points, names = checks.as_points(X)
    asked = _read_ks(ks)
    tried = np.array([k for k in asked if k <= len(points)], np.intp)
    weights, rng = checks.as_masses(sample_weight, len(points)), as_generator(random_state)
    cell = as_box(box).resolve(points.shape[1], names)
    if cell.vectors is None:  # the rows lose their column names, so the box must do without
        ranges = zip(cell.low, cell.high, strict=True)
        box = [(low, high) if low > -np.inf else None for low, high in ranges]
    divisors = resolve_scale(scale, points, names, cell, weights, Workers(n_jobs, points.size))
    geometry: dict[str, Any] = {"box": box, "scale": divisors, "n_jobs": n_jobs}
    judged = _sample(len(points), weights, SAMPLE_SIZE, rng)
    fitted, fitted_weights = points, weights
    if len(points) > (size := max(FITTED_ROWS, FITTED_PER_CLUSTER * int(tried.max(initial=0)))):
        rows = _sample(len(points), weights, size, rng)
        if len(rows) == size:  # otherwise few rows have any weight
            fitted, fitted_weights = points[rows], None

    inertia, silhouette = np.empty(len(tried)), np.full(len(tried), np.nan)
    for index, k in enumerate(tried):
        fit = fitting.fit(
            fitted, k, sample_weight=fitted_weights, n_init=N_STARTS, random_state=rng, **geometry
        )
        labels, inertia[index] = fit.labels, fit.inertia
        if fitted is not points:
            labels, inertia[index] = fitting.predict(
                fit.frame, fit.centers, points, weights, n_jobs
            )
        if fit.n_found == k and 1 < len(np.unique(labels[judged])) < len(judged):
            silhouette[index] = silhouette_score(points[judged], labels[judged], **geometry)
    if np.isnan(silhouette).all():
        raise InputError(
            f"None of the ks {checks.shown(asked)} can be scored: that needs a k of at least 2, at "
            f"least k distinct rows, and more than k rows in all (X has {len(points)})."
        )
    good_enough = tried[silhouette >= np.nanmax(silhouette) - _MARGIN]
    return KSuggestion(int(good_enough[0]), tried, inertia, silhouette)


def _read_ks(ks: Iterable[int]) -> list[int]:
    if not isinstance(ks, Iterable):
        raise InputError(f"ks must list the numbers to try, such as range(2, 11), not {ks!r}.")
    if len(given := list(islice(ks, MAX_KS + 1))) > MAX_KS:
        raise InputError(f"ks lists more than the limit of {MAX_KS:,} numbers.")
    return sorted({checks.positive_integer(k, "Each of ks") for k in given})


def _sample(n_rows: int, weights: Floats | None, size: int, rng: np.random.Generator) -> Integers:
    """Up to `size` rows, each as often as its weight asks."""
    if weights is None:
        return rng.choice(n_rows, min(n_rows, size), replace=False)
    if weights.max() <= size and weights.sum() <= size and not (weights % 1).any():
        return np.arange(n_rows).repeat(weights.astype(np.intp))
    shares = weights / weights.max()
    return rng.choice(n_rows, size, p=shares / shares.sum())
