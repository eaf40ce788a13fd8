"""The distinct rows of a data set with their counts, which is all that DBSCAN sees of it."""

from functools import cached_property

import numpy as np

from periclust.algorithms.choosing.distances import reduced_kth
from periclust.algorithms.distinct import shuffled_distinct_rows
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.lanes import WIDTH
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import Index, reduced_kth_by_weight

CURVE_SIZE = 20_000  # rows on the curve of k-distances; their neighbours are sought among all rows
_N_WINDOWS = 16
_NEAR = 8  # neighbours that mark a rim: fewer miss it along a line, more leave small clusters


class Places:
    """Points, each with the number of rows that lie there."""

    def __init__(
        self, points: Floats, counts: Integers, geometry: Geometry, workers: Workers
    ) -> None:
        self.points, self.counts = read_only(points), counts
        self.geometry, self.workers = geometry, workers
        self.n_rows = int(counts.sum())
        # Windows are part of a greater whole, and on their rim a place has lost a near neighbour.
        self.n_rows_of_whole, self.on_rim = self.n_rows, np.zeros(len(points), bool)
        self._kth: dict[tuple[int, bool], Floats] = {}

    @classmethod
    def of(
        cls, points: Floats, weights: Floats | None, geometry: Geometry, workers: Workers
    ) -> "Places":
        """In an order that is as good as random, and does not depend on that of the rows.

        Weights count rows, and their fractions carry over to the next place.
        """
        if weights is not None and not weights.all():
            points, weights = read_only(points[weights > 0]), weights[weights > 0]
        rows, totals = shuffled_distinct_rows(geometry.coordinates(points, workers), weights)
        if weights is None:
            return cls(points.take(rows, axis=0), totals.astype(np.int64), geometry, workers)
        return cls._counted(points.take(rows, axis=0), totals, geometry, workers)

    @classmethod
    def _counted(
        cls, points: Floats, weights: Floats, geometry: Geometry, workers: Workers
    ) -> "Places":
        counts = np.diff(np.floor(np.cumsum(weights) + 0.5), prepend=0).astype(np.int64)
        rows = np.flatnonzero(counts > 0)
        return cls(points.take(rows, axis=0), counts[rows], geometry, workers)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def index(self) -> Index:
        return Index.of(self.points, self.geometry, self.workers, is_reused=True)

    @cached_property
    def usual_count(self) -> int:
        return 1 if self.n_rows == len(self) else int(np.median(self.counts))

    @cached_property
    def heavy_count(self) -> int:
        """That of the heavier places, which make the density; a few great stacks do not count."""
        return 1 if self.n_rows == len(self) else int(np.quantile(self.counts, 0.9))

    @cached_property
    def dimension(self) -> float:
        """In how many directions the places spread, judged from their 4th and 16th nearest."""
        n_axes = self.points.shape[1]
        if len(self) < 32:
            return min(n_axes, 2)
        near, far = (self.distances(self.reduced_kth(k, counted=False)) for k in (4, 16))
        growth = np.log(far[near > 0] / near[near > 0]).sum() / len(self)
        # On average, k points fill the volume of k - 1.5 in logarithms, the first being the centre.
        return float(np.clip(np.log(14.5 / 2.5) / max(growth, 1e-9), 1, n_axes))

    def distances(self, reduced: Floats) -> Floats:
        return self.index.ruler.distances(reduced)

    def reduced_kth(self, k: int, *, counted: bool = True) -> Floats:
        """The reduced distance within which each place has k rows, or else k places."""
        key = k, counted and self.n_rows > len(self)
        if key not in self._kth:
            self._kth[key] = (
                reduced_kth_by_weight(self.index, self.counts, k)
                if key[1]
                else reduced_kth(self.index, k, len(self))
            )
        return self._kth[key]

    def curve(self, k: int) -> Floats:
        """The sorted k-distances of all rows, or of an even sample of them."""
        k = min(max(k, 2), self.n_rows)  # the first neighbour is the row itself
        size = min(self.n_rows, CURVE_SIZE)
        rows = ((np.arange(size) + 0.5) * (self.n_rows / size)).astype(np.int64)
        repeats = np.bincount(self.counts.cumsum().searchsorted(rows, "right"), minlength=len(self))
        if (k, False) in self._kth or self.n_rows > len(self):
            reduced = self.reduced_kth(k).repeat(repeats)
        else:
            reduced = reduced_kth(self.index, k, len(self), repeats > 0)
        return np.sort(self.distances(reduced))

    def thinned(self, factor: int) -> "Places":
        """One row for every `factor`."""
        if factor == 1:
            return self
        if self.n_rows == len(self):
            return self.sample(len(self) // factor)
        return self._counted(self.points, self.counts / factor, self.geometry, self.workers)

    def sample(self, size: int) -> "Places":
        """At most `size` random places."""
        if size >= len(self):
            return self
        return self._at(np.random.default_rng(0).choice(len(self), size, replace=False))

    def windows(self, size: int) -> "Places":
        """About `size` places that fill a few compact regions, at their full density."""
        tree = self.index.tree
        by_leaf = tree.rows.reshape(-1, WIDTH)[: tree.n_leaves]
        length = max(len(by_leaf) * size // len(self) // _N_WINDOWS, 1)
        starts = (np.arange(_N_WINDOWS) + 0.5) / _N_WINDOWS * (len(by_leaf) - length)
        is_inside = np.zeros(len(self), bool)
        is_inside[by_leaf[starts.astype(int)[:, None] + np.arange(length)]] = True
        windows = self._at(np.flatnonzero(is_inside))
        among_all = self.distances(reduced_kth(self.index, _NEAR, len(self), is_inside))
        among_own = windows.distances(windows.reduced_kth(_NEAR, counted=False))
        windows.n_rows_of_whole = self.n_rows
        windows.on_rim = among_own > 1.001 * among_all  # the two trees may round differently
        return windows

    def _at(self, rows: Integers) -> "Places":
        return Places(
            self.points.take(rows, axis=0), self.counts[rows], self.geometry, self.workers
        )
