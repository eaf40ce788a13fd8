"""Fits k-means for one k after another, and scores each on the same rows."""

from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.choosing.steps import FEW_STACKS, fill_their_grid, recorded_step
from periclust.algorithms.choosing.valleys import parted_clusters
from periclust.algorithms.distinct import distinct_rows
from periclust.algorithms.kmeans import fitting
from periclust.algorithms.randomness import as_generator
from periclust.algorithms.scores.silhouette import silhouette_score
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.displacement import pairwise_distances
from periclust.geometry.scaling import resolve_scale
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.workers import Workers

SAMPLE_SIZE = 3000  # rows for the silhouette, which measures every pair
# Centres are fitted to at most this many rows, or this many per cluster if that is more.
FITTED_ROWS = 30_000
FITTED_PER_CLUSTER = 100


class Trial(NamedTuple):
    inertia: float
    silhouette: float
    is_parted: Flags  # per cluster, whether it has valleys all round
    parted_share: float  # of the rows
    centers: Floats

    @property
    def n_parted(self) -> int:
        return int(self.is_parted.sum())


class Scorer:
    def __init__(
        self,
        X: Any,
        box: Any,
        scale: Any,
        sample_weight: Any,
        random_state: Any,
        n_jobs: int | None,
    ) -> None:
        points, names = checks.as_points(X)
        self.points = points
        self._weights = weights = checks.as_masses(sample_weight, len(points))
        self._rng, self._workers = as_generator(random_state), Workers(n_jobs, points.size)
        cell = as_box(box).resolve(points.shape[1], names)
        if cell.vectors is None:  # the rows lose their column names, so the box must do without
            ranges = zip(cell.low, cell.high, strict=True)
            box = [(low, high) if low > -np.inf else None for low, high in ranges]
        divisors = resolve_scale(scale, points, names, cell, weights, self._workers)
        self._geometry: dict[str, Any] = {"box": box, "scale": divisors, "n_jobs": n_jobs}
        self._scored = _sample(len(points), weights, SAMPLE_SIZE, self._rng)
        self._fitted: dict[int, Integers] = {}

        # The gaps between the steps of a column are no valleys, so rows are spread over them.
        rows = points[self._scored]
        steps = [recorded_step(column, np.ones(len(rows), int)) for column in rows.T]
        self._spread = rows + self._rng.uniform(-0.5, 0.5, rows.shape) * steps

        # Copies of a row are no further evidence, unless it is the steps that made rows equal.
        distinct = rows[distinct_rows(rows, None)[0]]
        are_copies = FEW_STACKS <= len(distinct) < len(rows) and not fill_their_grid(
            distinct, steps
        )
        self._worth = len(distinct if are_copies else np.unique(self._scored)) / len(rows)

    def trial(self, k: int, n_init: int, init: Floats | None = None) -> Trial:
        points, weights = self.points, self._weights
        if len(points) > (size := max(FITTED_ROWS, FITTED_PER_CLUSTER * k)):
            if size not in self._fitted:
                self._fitted = {size: _sample(len(points), weights, size, self._rng)}
            if len(self._fitted[size]) == size:  # otherwise few rows have any weight
                points, weights = points[self._fitted[size]], None
        fit = self._fit(points, weights, k, n_init, init)
        labels, inertia, geometry = fit.labels, fit.inertia, fit.geometry
        if points is not self.points:
            n_jobs = self._geometry["n_jobs"]
            labels, inertia = fitting.predict(
                geometry, fit.centers, self.points, self._weights, n_jobs
            )
        if fit.n_found < k or np.isnan(silhouette := self.silhouette(labels)):
            return Trial(inertia, np.nan, np.zeros(k, bool), 0.0, fit.centers)
        spread, centers = (
            geometry.coordinates(P, self._workers) for P in (self._spread, fit.centers)
        )
        is_parted, shares = parted_clusters(spread, centers, geometry.cell, self._worth)
        return Trial(inertia, silhouette, is_parted, float(shares @ is_parted), fit.centers)

    def _fit(
        self, points: Floats, weights: Floats | None, k: int, n_init: int, init: Floats | None
    ) -> fitting.Fit:
        """A poor start would give its k an undeserved low score, so one more is made.

        It has centres to spare, which leave no group out, and merges those that cost least.
        """
        options = {"sample_weight": weights, "random_state": self._rng, **self._geometry}
        if init is not None:
            return fitting.fit(points, k, init=init, **options)
        fit = fitting.fit(points, k, n_init=n_init, **options)
        if points.shape[1] == 1 or (n_spare := min(k // 2 + 1, len(points) - k)) == 0:
            return fit  # it is exact
        fine = fitting.fit(points, k + n_spare, max_iter=10, **options)
        centers = fine.geometry.coordinates(fine.centers, self._workers)
        squares = pairwise_distances(centers, centers, fine.geometry.cell) ** 2
        np.fill_diagonal(squares, np.inf)
        shares = None if weights is None else weights / weights.max()
        sizes = np.bincount(fine.labels, shares, len(centers)) + 1e-9
        is_kept = np.ones(len(sizes), bool)
        for _ in range(n_spare):
            costs = squares / np.add.outer(1 / sizes, 1 / sizes)
            light, heavy = sorted(divmod(costs.argmin(), len(sizes)), key=lambda i: sizes[i])
            sizes[heavy] += sizes[light]
            squares[light] = squares[:, light] = np.inf
            is_kept[light] = False
        other = fitting.fit(points, k, init=fine.centers[is_kept], **options)
        return other if other.inertia < fit.inertia else fit

    def silhouette(self, labels: Integers) -> float:
        judged = labels[self._scored]
        if not 1 < len(np.unique(judged)) < len(judged):
            return np.nan
        return float(silhouette_score(self.points[self._scored], judged, **self._geometry))


def _sample(n_rows: int, weights: Floats | None, size: int, rng: np.random.Generator) -> Integers:
    """Up to `size` rows, each as often as its weight asks."""
    if weights is None:
        return rng.choice(n_rows, min(n_rows, size), replace=False)
    if weights.max() <= size and weights.sum() <= size and not (weights % 1).any():
        return np.arange(n_rows).repeat(weights.astype(np.intp))
    shares = weights / weights.max()
    return rng.choice(n_rows, size, p=shares / shares.sum())
