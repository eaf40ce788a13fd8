"""Finds nearest centres by visiting only the points whose centre may have changed.

The totals carry over from pass to pass, corrected for the points visited.
"""

import numpy as np

from periclust.algorithms.kmeans.bounds import (
    IS_FAR,
    N_STATES,
    OUT_OF_RANGE,
    BoundedPoints,
    MovingCenters,
    advance,
    carry_over,
)
from periclust.algorithms.kmeans.searching import Iteration, Scratch, update_bounds
from periclust.algorithms.kmeans.totals import Totals
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.lanes import WIDTH, empty_blocks
from periclust.runtime.workers import Workers
from periclust.spatial.quantizing import Quantizer, quantize_rows

# Of many centres, every sixth makes a first pass, which groups the rows well enough.
_MANY, _THINNING = 400, 6


class ByBounds:
    _centers: MovingCenters
    _totals: Totals
    _peaks: Floats  # of the weights and the squares since they were last added up

    def __init__(
        self, points: Floats, weights: Floats | None, space: Space, workers: Workers
    ) -> None:
        self._space, self._workers, n_rows = space, workers, len(points)
        self._quantizer = quantizer = Quantizer.for_points(points, space.periods)
        drift_limits = empty_blocks(-(-n_rows // WIDTH), 1, np.float32)
        drift_limits[-1] = np.inf
        self._points = BoundedPoints(
            points,
            read_only(np.empty(0) if weights is None else weights),
            np.zeros((n_rows, len(quantizer.factors)), np.int32),
            np.zeros(drift_limits.size, np.uint32),
            drift_limits.reshape(-1)[:n_rows],
            drift_limits,
        )

        def quantize(start: int, stop: int) -> None:
            rows, in_range = slice(start, stop), np.empty(stop - start, np.bool_)
            shorts = self._points.pairs[rows].view(np.int16)
            quantize_rows(quantizer, points[rows], shorts, in_range)
            self._points.states[rows][~in_range] = OUT_OF_RANGE

        workers.over_rows("Indexing", quantize, *points.shape)
        self._n_centers = 0

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        centers = np.array(centers)
        if len(centers) != self._n_centers:
            self._guess_labels(centers)
            self._start(centers)
        else:
            self._centers = self._centers._replace(current=centers, previous=self._centers.current)
            if not carry_over(self._totals, self._update(afresh=False), self._peaks):
                self._start(centers)
        if labels is not None:
            states = self._points.states.view(np.int32)
            self._workers.in_slices(
                "Assigning",
                lambda rows: np.floor_divide(states[rows], N_STATES, labels[rows]),
                len(labels),
                1,
            )
        return Totals(*map(np.array, self._totals))

    def _guess_labels(self, centers: Floats) -> None:
        states = self._points.states
        if len(centers) > _MANY:
            self.assign(centers[::_THINNING])
            states += states // N_STATES * (N_STATES * (_THINNING - 1))
        else:
            states &= OUT_OF_RANGE
            states |= IS_FAR

    def _start(self, centers: Floats) -> None:
        """A pass that takes only guesses over from the last."""
        self._n_centers, self._centers = len(centers), MovingCenters.at(centers, self._space)
        self._scratch: dict[int, Scratch] = {}
        self._totals = Totals.zeros(*centers.shape)
        self._totals = self._update(afresh=True)
        self._peaks = np.array(self._totals[:2])

    def _update(self, afresh: bool) -> Totals:
        """Bring the points up to date, and return the change of the totals."""
        points, centers, n_centers = self._points, self._centers, self._n_centers
        advance(self._space, self._quantizer, centers, self._totals)
        tag_mask = (1 << (n_centers - 1).bit_length()) - 1
        this = Iteration(
            self._space, self._quantizer, points, centers, tag_mask, afresh, self._workers.cancelled
        )

        def update_blocks(start: int, stop: int) -> Totals:
            changes, rows = Totals.zeros(*centers.current.shape), slice(start * WIDTH, stop * WIDTH)
            if afresh:
                self._scratch[start] = Scratch.empty((stop - start) * WIDTH, centers)
                points.drift_limits[rows] = -1
            update_bounds(this, self._scratch[start], changes, start, stop)
            return changes

        n_rows, n_axes = points.coordinates.shape
        work = n_rows * (n_axes + 8) * min(len(centers.blocks) + 2, 8)
        # Groups fill their blocks only in chunks with many rows per centre.
        n_chunks = 2 * min(max(work >> 22, 1), max(n_rows // (128 * n_centers), 2), 64)
        n_blocks = len(points.limit_blocks)
        chunk = max(-(-n_blocks // n_chunks), 256)
        return Totals.sum(self._workers.map("Assigning", update_blocks, n_blocks, chunk))
