"""The `scale` argument on chunks."""

import math
from functools import partial
from typing import Any

import numpy as np

from periclust.distributed.chunks import Chunk, Chunks
from periclust.distributed.graphs import each, fold
from periclust.distributed.means import Grouping, best_on_circles
from periclust.geometry.box import as_box
from periclust.geometry.cell import Cell
from periclust.geometry.ranges import power_of_two_below
from periclust.geometry.scaling import resolve_scale
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers


def divisors_for(chunks: Chunks, box: Any, scale: Any) -> Floats | None:
    """The sample serves to check `scale`, and all chunks to measure "auto"."""
    cell = as_box(box).resolve(chunks.sample.shape[1], chunks.names)
    given = resolve_scale(scale, chunks.sample, chunks.names, cell, None, Workers(1, 0))
    return _spreads(chunks, cell) if isinstance(scale, str) else given


def _spreads(chunks: Chunks, cell: Cell) -> Floats:
    grouping = partial(_as_one_group, cell=cell, heaviest=chunks.heaviest)
    # Measured from a point that counts, so that a constant column has exactly no spread.
    anchor, largest = fold(_first_anchor, each(_anchor, chunks.parts, grouping=grouping))
    units = np.array([power_of_two_below(size) for size in largest])

    def moments(center: Floats) -> tuple[Floats, Floats]:
        options = {"grouping": grouping, "center": center, "periods": cell.periods, "units": units}
        weight, first, second = fold(sum, each(_moments, chunks.parts, **options))
        return center + first / weight * units, second / weight - (first / weight) ** 2

    mean, rough = moments(anchor)
    if cell.periodic.any():
        mean = best_on_circles(chunks.parts, grouping, mean[None], cell)[0]
    spreads = np.sqrt(np.maximum(moments(mean)[1], 0)) * units * (rough > 0)
    return np.asarray(np.where(spreads > 0, spreads, 1.0))


def _as_one_group(
    chunk: Chunk, cell: Cell, heaviest: float
) -> tuple[Floats, Floats | None, Integers]:
    points, weights = chunk
    shares = None if weights is None else weights / heaviest
    return wrap(points, cell, Workers(1, 0)), shares, np.zeros(len(points), np.int64)


def _anchor(chunk: Chunk, grouping: Grouping) -> tuple[Floats | None, Floats]:
    """A point that has weight, if there is one, and each column's largest size."""
    points, weights, _ = grouping(chunk)
    counted = points if weights is None else points[weights > 0]
    return counted[0] if len(counted) else None, np.abs(points).max(axis=0, initial=0)


def _first_anchor(parts: list[tuple[Floats | None, Floats]]) -> tuple[Floats | None, Floats]:
    anchors, sizes = zip(*parts, strict=True)
    return next((anchor for anchor in anchors if anchor is not None), None), np.max(sizes, axis=0)


def _moments(
    chunk: Chunk, grouping: Grouping, center: Floats, periods: Floats, units: Floats
) -> Floats:
    """Per column, the sums of the powers 0 to 2 of the shortest ways from a centre."""
    points, weights, _ = grouping(chunk)
    shares, moments = np.ones(len(points)) if weights is None else weights, []
    for column, middle, period, unit in zip(points.T, center, periods, units, strict=True):
        ways = column / unit - middle / unit
        if period < math.inf:
            ways -= period / unit * np.round(ways * (unit / period))
        moments.append([shares.sum(), (shares * ways).sum(), (shares * ways * ways).sum()])
    return np.array(moments).T
