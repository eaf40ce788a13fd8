"""Ranks centres by their rough distances, which settle most rows without a measurement."""

import numpy as np

from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.int_lanes import (
    MAX_INT,
    IntLanes,
    fill_ints,
    rough_roots,
    squared_gaps,
    tagged,
)
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, empty_blocks, load, store
from periclust.runtime.workers import Workers
from periclust.spatial.quantizing import (
    Quantizer,
    lower_bound,
    quantize_rows,
    rough_squares,
    upper_bound,
)

_FEWEST_NUMBERS, _MOST_CENTERS = 30_000, 400
_RUN = 8  # blocks


def clear_labels(
    geometry: Geometry, centers: Floats, points: Floats, workers: Workers
) -> Integers | None:
    """The nearest centre of each row of the input, or -1 where that is in doubt.

    None if this way is not the quickest. Winding wraps the rows; NaN is in doubt.
    """
    (n_rows, n_axes), sample = points.shape, points[:: len(points) // 256 + 1]
    if points.size < _FEWEST_NUMBERS or len(centers) > _MOST_CENTERS:
        return None
    if geometry.cell.vectors is not None or not np.isfinite(sample).all():
        return None
    quantizer = Quantizer.for_points(geometry.coordinates(sample, workers), geometry.cell.periods)
    if (np.abs(quantizer.origin) * quantizer.densities).max() > 1e12:  # scaling rounds too much
        return None
    pairs, in_range = (
        np.zeros((len(centers), len(quantizer.factors)), np.int32),
        np.empty(len(centers), np.bool_),
    )
    quantize_rows(quantizer, read_only(centers), pairs.view(np.int16), in_range)
    owners = np.where(in_range, np.arange(len(centers)), -1)
    candidates = np.arange(len(centers), dtype=np.uint32)

    # Short rows are taken a block at a time, which fills the vectors.
    n_joined = WIDTH if n_axes < 2 * WIDTH else 1
    divisors = 1.0 if geometry.divisors is None else geometry.divisors
    as_given = (
        quantizer.origin * divisors,
        quantizer.densities / divisors,
        quantizer.ranges.clip(0, 2**29),
    )
    joined = Quantizer(*np.tile(as_given, n_joined), *quantizer[3:])  # type: ignore[call-arg]
    labels = np.empty(n_rows, np.int32)
    labels[n_rows // WIDTH * WIDTH :] = -1

    def label(start: int, stop: int) -> None:
        rows = slice(start * WIDTH, stop * WIDTH)
        given = points[rows].reshape(-1, n_joined * n_axes)
        shorts, in_range = np.empty(given.size + 1, np.int16), np.empty(len(given), np.bool_)
        quantize_rows(joined, given, shorts[:-1].reshape(given.shape), in_range)
        scratch = empty_blocks(_RUN, max(pairs.shape[1], 2), np.int32)
        _label(quantizer, pairs, candidates, owners, shorts.view(np.uint16), scratch, labels[rows])
        labels[rows].reshape(-1, n_joined)[np.flatnonzero(~in_range)] = -1

    workers.over_rows("Assigning", label, n_rows // WIDTH, 4 * n_axes)
    return labels


@kernel
def _label(
    quantizer: Quantizer,
    centers: Integers,
    candidates: Integers,
    owners: Integers,
    shorts: Integers,
    scratch: Integers,
    labels: Integers,
) -> None:
    n_axes, mask = len(quantizer.origin), 1
    while mask < len(centers) - 1:
        mask = 2 * mask + 1
    for first in range(0, len(labels), _RUN * WIDTH):
        n_blocks = min(_RUN, (len(labels) - first) // WIDTH)
        for block in range(n_blocks):
            for pair in range(len(quantizer.factors)):  # a spare half has the factor 0
                start = (first + block * WIDTH) * n_axes + 2 * pair
                for lane in range(WIDTH):
                    at = np.uint64(start + lane * n_axes)
                    scratch[block, pair, lane] = shorts[at] | shorts[at + np.uint64(1)] << 16
        for block in range(n_blocks):
            least, second, _ = rank(quantizer, centers, candidates, scratch, block, mask)
            upper, lower = bounds_of(quantizer, least, second, mask)
            in_doubt, own = lower <= upper, labels[first + block * WIDTH :]
            store(scratch, block, 0, least)
            for lane in range(WIDTH):
                own[lane] = owners[scratch[block, 0, lane] & mask] | -(in_doubt >> lane & 1)


@inline
def rank(
    quantizer: Quantizer,
    centers: Integers,
    candidates: Integers,
    blocks: Integers,
    block: int,
    mask: int,
) -> tuple[IntLanes, IntLanes, IntLanes]:
    """The three least rough squares of a block's rows. The bits of `mask` name their centres."""
    none = fill_ints(MAX_INT)
    least, n_together = (none, none, none), len(candidates) // 4 * 4
    for position in range(0, n_together, 4):  # so that no sum waits for the one before
        a, b = candidates[position], candidates[position + 1]
        c, d = candidates[position + 2], candidates[position + 3]
        of_a = of_b = of_c = of_d = fill_ints(0)
        for pair in range(len(quantizer.factors)):
            rows, factors = load(blocks, block, pair), quantizer.factors[pair]
            of_a = of_a + squared_gaps(centers[a, pair], rows, factors)
            of_b = of_b + squared_gaps(centers[b, pair], rows, factors)
            of_c = of_c + squared_gaps(centers[c, pair], rows, factors)
            of_d = of_d + squared_gaps(centers[d, pair], rows, factors)
        least = _with(_with(least, tagged(of_a, mask, a)), tagged(of_b, mask, b))
        least = _with(_with(least, tagged(of_c, mask, c)), tagged(of_d, mask, d))
    for position in range(n_together, len(candidates)):
        squares = rough_squares(quantizer, centers, candidates[position], blocks, block)
        least = _with(least, tagged(squares, mask, candidates[position]))
    return least


@inline
def _with(
    least: tuple[IntLanes, IntLanes, IntLanes], squares: IntLanes
) -> tuple[IntLanes, IntLanes, IntLanes]:
    first, second, third = least
    rest = max(first, squares)
    return min(first, squares), min(second, rest), min(third, max(second, rest))


@inline
def bounds_of(
    quantizer: Quantizer, least: IntLanes, second: IntLanes, mask: int
) -> tuple[Lanes, Lanes]:
    """The most that the nearest centre can be away, and the least that any other is."""
    upper = upper_bound(quantizer, rough_roots(tagged(least, mask, mask)))
    return upper, lower_bound(quantizer, rough_roots(tagged(second, mask, 0)))
