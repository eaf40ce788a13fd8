"""Draws rows from all chunks by their weight."""

import numpy as np

from periclust.distributed.chunks import Chunk
from periclust.distributed.graphs import Lazy, each, fetch
from periclust.runtime.arrays import Floats, read_only


def draw_rows(
    parts: list[Lazy], count: int, unit: float, rng: np.random.Generator
) -> tuple[Floats, Floats | None, float]:
    """Rows drawn by weight, or all that have any if they are no more than `count`.

    The last value is the weight of all rows.
    """
    sizes, masses = np.array(fetch(each(weigh, parts, unit=unit))).T
    targets: list[Floats | None] = [None] * len(sizes)
    if sizes.sum() > count:  # drawn along all the rows, so that the chunking does not matter
        ends = masses.cumsum()
        drawn = np.sort(rng.random(count)) * ends[-1]
        shares = np.split(drawn, drawn.searchsorted(ends[:-1]))
        targets = [share - start for share, start in zip(shares, ends - masses, strict=True)]
    points, weights = zip(*fetch(each(_take, parts, targets, unit=unit)), strict=True)
    joined = None if weights[0] is None else np.hstack(weights)
    return read_only(np.concatenate(points)), joined, float(masses.sum())


def weighty_rows(chunk: Chunk, unit: float) -> Chunk:
    """Those whose weight is not zero, with their weights in this unit."""
    points, weights = chunk
    return chunk if weights is None else Chunk(points[weights > 0], weights[weights > 0] / unit)


def weigh(chunk: Chunk, unit: float = 1.0) -> tuple[int, float]:
    """The count of the rows that have weight, and its sum in this unit."""
    if chunk.weights is None:
        return len(chunk.points), len(chunk.points)
    with np.errstate(over="ignore"):  # which is refused later
        return int(np.count_nonzero(chunk.weights)), float((chunk.weights / unit).sum())


def _take(chunk: Chunk, targets: Floats | None, unit: float) -> Chunk:
    points, weights = chunk = weighty_rows(chunk, unit)
    if targets is None:
        return chunk
    rows = targets if weights is None else weights.cumsum().searchsorted(targets, side="right")
    return Chunk(points.take(rows.astype(np.intp), 0, mode="clip"), None)
