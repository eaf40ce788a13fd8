"""Sorts rows so that neighbours in space are neighbours in memory, and cuts them into leaves."""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.intrinsics import prefetch_row
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH
from periclust.runtime.workers import Workers
from periclust.spatial.grid import UNCUT, Grid, count_cells, fit_grid, open_cells, scatter

_LOOKAHEAD = 512
_COARSE_CELL = 512  # rows; smaller cells do not repay a grid of their own


class Leaves(NamedTuple):
    rows: Integers  # all rows, leaf after leaf
    starts: Integers  # where each leaf starts in them, and where the last one stops
    depths: Integers  # how deep the cut at each of those places lies; shallow cuts part big regions


class _Order(NamedTuple):
    """An order in the making; each array has one entry per position."""

    rows: Integers
    depths: Integers  # of the cut before the position, with one more entry for the end
    cells: Integers  # scratch
    spare: Integers  # scratch


def sort_into_leaves(points: Floats, workers: Workers) -> Leaves:
    """The result depends on the points alone, not on the number of threads."""
    n_rows = len(points)
    order = _Order(
        np.empty(n_rows, np.uint32),
        np.empty(n_rows + 1, np.uint16),
        np.empty(n_rows, np.uint16),
        np.empty(n_rows, np.uint32),
    )

    def begin(part: slice) -> None:
        order.rows[part] = np.arange(part.start, part.stop, dtype=np.uint32)
        order.depths[part] = UNCUT

    workers.in_slices("Sorting", begin, n_rows, 1)
    order.depths[0] = order.depths[-1] = 0
    edges = _cut_into_pieces(points, order, workers)

    def finish(piece: int, _: int) -> tuple[Integers, Integers]:
        start, stop = edges[piece], edges[piece + 1]
        found = np.empty(stop - start, np.uint32)
        starts = found[
            : _cut_leaves(points, order, Grid.empty(points.shape[1]), start, stop, found)
        ]
        return starts.copy(), order.depths[starts]

    starts, depths = zip(*workers.map("Sorting", finish, len(edges) - 1, 1), strict=True)
    end = np.array([n_rows], np.uint32)
    return Leaves(
        order.rows, np.concatenate([*starts, end]), np.concatenate([*depths, order.depths[end]])
    )


def _cut_into_pieces(points: Floats, order: _Order, workers: Workers) -> list[int]:
    """Sort coarsely, with all threads, until the pieces are small enough for one thread each."""
    usual = min(max(len(points) // 128, 1 << 13), 1 << 17)
    edges, waiting, largest = {0, len(points)}, [(0, len(points))], max(4 * usual, len(points) >> 6)
    while waiting:
        start, stop = waiting.pop()
        if stop - start <= largest:
            continue
        cuts = start + _sort_by_cell(points, order, start, stop, workers)
        oversized = np.flatnonzero(cuts[1:] - cuts[:-1] > largest)
        if len(cuts) > 2:
            waiting += [(int(cuts[cell]), int(cuts[cell + 1])) for cell in oversized]
        edges.update(cuts[oversized].tolist(), cuts[oversized + 1].tolist())
        edges.update(cuts[cuts.searchsorted(np.arange(start, stop, usual))].tolist())
    return sorted(edges)


def _sort_by_cell(
    points: Floats, order: _Order, start: int, stop: int, workers: Workers
) -> Integers:
    """One counting sort on all threads. Return the edges of the cells that have rows."""
    rows, cells, spare = order.rows[start:stop], order.cells[start:stop], order.spare[start:stop]
    grid = Grid.empty(points.shape[1])
    n_bits = min(fit_grid(grid, points, rows), (len(rows) // _COARSE_CELL).bit_length())
    if n_bits == 0:
        return np.array([0, len(rows)])

    def count(part: slice) -> tuple[int, Integers]:
        own = Grid(*grid[:4], np.empty_like(grid.codes), np.zeros(len(grid.counts), np.uint32))
        spare[part] = rows[part]
        for first in range(part.start, part.stop, 8192):  # each axis makes a pass: stay in cache
            run = slice(first, min(first + 8192, part.stop))
            count_cells(own, n_bits, points, rows[run], cells[run])
        return part.start, own.counts

    def place(part: slice) -> None:
        scatter(spare[part], cells[part], positions[part.start], rows)

    counts = dict(workers.in_slices("Sorting", count, len(rows), 6))
    position = sum(counts.values(), np.zeros(len(grid.counts), np.uint32))
    has_rows = position[: 1 << n_bits] > 0
    open_cells(position, n_bits, order.depths[start : stop + 1])
    edges, positions = np.append(position[: 1 << n_bits][has_rows], len(rows)), {}
    for first, own_counts in counts.items():
        positions[first], position = position, position + own_counts
    workers.in_slices("Sorting", place, len(rows), 6)
    return edges


@kernel
def _cut_leaves(
    points: Floats, order: _Order, grid: Grid, start: int, stop: int, starts: Integers
) -> int:
    """Write where each leaf starts, sorting further wherever too many rows are still uncut."""
    n_leaves = 0
    while start < stop:
        end = group_end(order.depths, start, stop, 1)
        if order.depths[end] != UNCUT:
            starts[n_leaves] = start
            n_leaves += 1
            for ahead in range(start + _LOOKAHEAD, min(end + _LOOKAHEAD, stop)):
                prefetch_row(points, order.rows[ahead])  # hides the wait for the next cell's rows
            start = end
            continue
        while order.depths[end] == UNCUT:
            end += 1
        rows, cells, spare = order.rows[start:end], order.cells[start:end], order.spare[start:end]
        n_bits = fit_grid(grid, points, rows)
        if n_bits == 0:  # duplicates may be cut anywhere
            for position in range(start + WIDTH, end, WIDTH):
                order.depths[position] = UNCUT - 1
            continue
        for cell in range(1 << n_bits):
            grid.counts[cell] = 0
        count_cells(grid, n_bits, points, rows, cells)
        open_cells(grid.counts, n_bits, order.depths[start : end + 1])
        for index in range(len(rows)):
            spare[index] = rows[index]
        scatter(spare, cells, grid.counts, rows)
    return n_leaves


@inline
def group_end(depths: Integers, start: int, stop: int, fewest: int) -> int:
    """Where to end a group of at most WIDTH items: at the last of the shallowest cuts in reach."""
    best = UNCUT * 2 * WIDTH
    for size in range(min(fewest, stop - start), min(WIDTH, stop - start) + 1):
        best = min(best, depths[start + size] * 2 * WIDTH - size)
    return start + (-best & (2 * WIDTH - 1))
