"""Finds nearest centres by visiting only the points whose centre may have changed.

The totals carry over from pass to pass, corrected for the points visited. This works in any cell
and any dimension.
"""

import numpy as np

from periclust.algorithms.kmeans.center_index import CenterIndex
from periclust.algorithms.kmeans.ledger import Centers, Points, advance, carry_over, renew_totals
from periclust.algorithms.kmeans.screen import Winding
from periclust.algorithms.kmeans.searching import Batch, renew_labels
from periclust.algorithms.kmeans.totals import Totals
from periclust.geometry.cell import Cell
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers


class ByBounds:
    _centers: Centers
    _totals: Totals
    _peaks: Floats  # of the weights and the squares since they were last added up

    def __init__(
        self, points: Floats, weights: Floats | None, cell: Cell, space: Space, workers: Workers
    ) -> None:
        self._space, self._workers, n_rows = space, workers, len(points)
        self._winding = winding = Winding.fit(points, cell)
        pairs = np.zeros((n_rows, len(winding.screen.factors)), np.int32)
        is_plain = np.empty(n_rows, np.bool_)
        workers.over_rows(
            "Indexing", lambda a, b: winding.wind(points[a:b], pairs[a:b], is_plain[a:b]), n_rows
        )
        weights = read_only(np.ones(n_rows) if weights is None else weights)
        labels, expiries = np.zeros((2, n_rows), np.uint32), np.empty((2, n_rows))
        self._points = Points(points, weights, pairs, is_plain, *labels, *expiries)
        lengths = cell.periods[cell.periodic] if cell.vectors is None else cell.vectors
        self._rounding = 1e-14 * float(np.abs(lengths).max(initial=0)) * len(lengths)
        self._n_centers = 0

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        centers = np.array(centers)
        if len(centers) != self._n_centers:
            self._points.labels[:] = 0
            self._start(centers)
        else:
            self._centers = self._centers._replace(current=centers, previous=self._centers.current)
            advance(self._space, self._centers, self._totals)
            if not carry_over(self._totals, self._renew(afresh=False), self._peaks):
                self._start(centers)
        if labels is not None:
            labels[:] = self._points.labels
        return Totals(*map(np.array, self._totals))

    def _start(self, centers: Floats) -> None:
        """A pass that takes nothing over from the last."""
        self._n_centers, n_rows = len(centers), len(self._points.labels)
        moves, (label_clock, *image_clock) = np.empty_like(centers), np.zeros((3, len(centers)))
        self._centers = Centers(
            centers, centers, moves, label_clock, image_clock[0], image_clock[1], self._rounding
        )
        self._index = CenterIndex.empty(centers, self._winding.screen, self._space, n_rows)
        self._batches: dict[int, Batch] = {}
        self._totals = self._renew(afresh=True)
        self._peaks = np.array(self._totals[:2])

    def _renew(self, afresh: bool) -> Totals:
        """Bring the points up to date. Return the change of the totals, or all if `afresh`."""
        space, points, centers, index = self._space, self._points, self._centers, self._index
        index.fill(centers.current, self._winding)

        def renew_rows(start: int, stop: int) -> Totals:
            changes = Totals.zeros(*centers.current.shape)
            if afresh:
                self._batches[start] = Batch.empty(index, self._workers.cancelled)
                points.label_expiry[start:stop] = points.image_expiry[start:stop] = -1
            batch = self._batches[start]
            renew_labels(space, points, centers, index, batch, start, stop)
            renew_totals(
                space, points, centers, changes, afresh, batch.rows, batch.step, start, stop
            )
            return changes

        n_rows, n_axes = points.coordinates.shape
        work = n_rows * (n_axes + 8) * min(len(index.blocks) + 2, 8)
        chunk = max(-(-n_rows // (2 * min(max(work >> 23, 1), 32))), 2 * self._n_centers, 4096)
        return Totals.sum(self._workers.map("Assigning", renew_rows, n_rows, chunk))
