"""Finds nearest centres by visiting only the points whose centre may have changed.

The totals carry over from pass to pass, corrected for the points visited.
"""

import numpy as np

from periclust.algorithms.kmeans.ledger import (
    NOT_PLAIN,
    STANDINGS,
    STRAGGLES,
    Centers,
    Points,
    advance,
    carry_over,
)
from periclust.algorithms.kmeans.searching import Batch, Pass, renew
from periclust.algorithms.kmeans.totals import Totals
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.lanes import WIDTH, empty_blocks
from periclust.runtime.workers import Workers
from periclust.spatial.quantizing import Quantizer, quantize_rows

# Of many centres, every sixth makes a first pass, which groups the rows well enough.
_MANY, _THINNING = 400, 6


class ByBounds:
    _centers: Centers
    _totals: Totals
    _peaks: Floats  # of the weights and the squares since they were last added up

    def __init__(
        self, points: Floats, weights: Floats | None, space: Space, workers: Workers
    ) -> None:
        self._space, self._workers, n_rows = space, workers, len(points)
        self._quantizer = quantizer = Quantizer.for_points(points, space.periods)
        expiries = empty_blocks(-(-n_rows // WIDTH), 1, np.float32)
        expiries[-1] = np.inf
        self._points = Points(
            points,
            read_only(np.empty(0) if weights is None else weights),
            np.zeros((n_rows, len(quantizer.factors)), np.int32),
            np.zeros(expiries.size, np.uint32),
            expiries.reshape(-1)[:n_rows],
            expiries,
        )

        def quantize(start: int, stop: int) -> None:
            rows, in_range = slice(start, stop), np.empty(stop - start, np.bool_)
            quantize_rows(
                quantizer, points[rows], self._points.pairs[rows].view(np.int16), in_range
            )
            self._points.standings[rows][~in_range] = NOT_PLAIN

        workers.over_rows("Indexing", quantize, n_rows)
        self._n_centers = 0

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        centers = np.array(centers)
        if len(centers) != self._n_centers:
            self._guess_labels(centers)
            self._start(centers)
        else:
            self._centers = self._centers._replace(current=centers, previous=self._centers.current)
            if not carry_over(self._totals, self._renew(afresh=False), self._peaks):
                self._start(centers)
        if labels is not None:
            labels[:] = self._points.standings[: len(labels)]
            labels //= STANDINGS
        return Totals(*map(np.array, self._totals))

    def _guess_labels(self, centers: Floats) -> None:
        standings = self._points.standings
        if len(centers) > _MANY:
            self.assign(centers[::_THINNING])
            standings += standings // STANDINGS * (STANDINGS * (_THINNING - 1))
        else:
            standings &= NOT_PLAIN
            standings |= STRAGGLES

    def _start(self, centers: Floats) -> None:
        """A pass that takes only guesses over from the last."""
        self._n_centers, self._centers = len(centers), Centers.at(centers, self._space)
        self._batches: dict[int, Batch] = {}
        self._totals = Totals.zeros(*centers.shape)
        self._totals = self._renew(afresh=True)
        self._peaks = np.array(self._totals[:2])

    def _renew(self, afresh: bool) -> Totals:
        """Bring the points up to date, and return the change of the totals."""
        points, centers, n_centers = self._points, self._centers, self._n_centers
        advance(self._space, self._quantizer, centers, self._totals)
        tag_mask = (1 << (n_centers - 1).bit_length()) - 1
        this = Pass(
            self._space, self._quantizer, points, centers, tag_mask, afresh, self._workers.cancelled
        )

        def renew_blocks(start: int, stop: int) -> Totals:
            changes, rows = Totals.zeros(*centers.current.shape), slice(start * WIDTH, stop * WIDTH)
            if afresh:
                self._batches[start] = Batch.empty((stop - start) * WIDTH, centers)
                points.expiries[rows] = -1
            renew(this, self._batches[start], changes, start, stop)
            return changes

        n_rows, n_axes = points.coordinates.shape
        work = n_rows * (n_axes + 8) * min(len(centers.blocks) + 2, 8)
        # Groups fill their blocks only in chunks with many rows per centre.
        n_chunks = 2 * min(max(work >> 23, 1), max(n_rows // (128 * n_centers), 2), 32)
        n_blocks = len(points.expiry_blocks)
        chunk = max(-(-n_blocks // n_chunks), 256)
        return Totals.sum(self._workers.map("Assigning", renew_blocks, n_blocks, chunk))
