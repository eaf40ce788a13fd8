"""Starts k-means in every group at once: the cell with the most scatter is cut until there are k.

A cut crosses the widest axis at the mean. That takes n log k steps where k-means++ takes n k.
"""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.reduction.dataset import Dataset
from periclust.algorithms.reduction.passes import Groups
from periclust.geometry.displacement import shorten
from periclust.geometry.space import Space
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.jit import inline, kernel, routine

MAX_PIECE = 512  # cells


class Seeds(NamedTuple):
    members: Integers  # the points, cell after cell
    edges: Integers  # where each cell starts in them, and where the last one stops
    centers: Floats
    pieces: Integers  # likewise among the cells: a group, or a part of one with too many cells


class _Points(NamedTuple):
    members: Integers
    offsets: Floats  # from the first point of the group, so that no seam runs through a cluster
    weights: Floats


class _Cells(NamedTuple):
    """Group after group, in the order in which they were cut off."""

    starts: Integers
    stops: Integers
    means: Floats
    widest: Integers
    parents: Integers
    n_parts: Integers  # the cells that it has become, itself included
    opens_piece: Flags


class _Scratch(NamedTuple):
    scatters: Floats  # a binary tree of maxima over the group's cells, which are its leaves
    moments: Floats
    cancelled: Flags


def split(data: Dataset, groups: Groups) -> Seeds:
    n_groups, n_cells, n_axes = len(groups.ks), int(groups.ks.sum()), data.points.shape[1]
    keys = (groups.of_point + 1).astype(np.min_scalar_type(n_groups))  # radix sorted
    edges = np.bincount(keys).cumsum()
    members = np.argsort(keys, kind="stable")[edges[0] :]
    edges, first_cells = edges - edges[0], np.append(0, groups.ks.cumsum())
    anchors = data.points[members[edges[:-1]]]
    points = _Points(members, data.points.take(members, axis=0), data.weights[members])
    starts, stops, widest, parents, n_parts = np.ones((5, n_cells), np.int64)
    means, opens_piece = np.empty((n_cells, n_axes)), np.ones(n_cells, np.bool_)
    cells = _Cells(starts, stops, means, widest, parents, n_parts, opens_piece)

    def split_groups(start: int, stop: int) -> None:
        scatters, moments = np.empty(2 * groups.ks[start:stop].max()), np.empty((2, n_axes + 16))
        scratch = _Scratch(scatters, moments, data.workers.cancelled)
        for_groups = anchors[start:stop], edges[start : stop + 1], first_cells[start : stop + 1]
        _split_groups(data.geometry.space, points, cells, scratch, *for_groups)

    data.workers.map("Dividing", split_groups, n_groups, data.workers.share(n_groups))
    order = np.argsort(starts)
    centers = read_only((means + anchors.repeat(groups.ks, axis=0))[order])
    return Seeds(
        members,
        np.append(starts[order], len(members)),
        wrap(centers, data.geometry.cell, data.workers),
        np.append(np.flatnonzero(opens_piece[order]), n_cells),
    )


@kernel
def _split_groups(
    space: Space,
    points: _Points,
    cells: _Cells,
    scratch: _Scratch,
    anchors: Floats,
    edges: Integers,
    first_cells: Integers,
) -> None:
    scatters = scratch.scatters
    for group in range(len(anchors)):
        for point in range(edges[group], edges[group + 1]):
            for axis in range(anchors.shape[1]):
                points.offsets[point, axis] -= anchors[group, axis]
            shorten(points.offsets[point], space.periods, space.folding)
        first, k = first_cells[group], first_cells[group + 1] - first_cells[group]
        for node in range(2 * k):
            scatters[node] = -1.0
        cells.starts[first], cells.stops[first] = edges[group], edges[group + 1]
        _enter(scatters, k, _measure(points, cells, first, scratch.moments))

        for new in range(first + 1, first + k):
            if scratch.cancelled[0]:
                return
            node = 1
            while node < k:
                node = 2 * node + (scatters[2 * node + 1] > scatters[2 * node])
            old = cells.parents[new] = first + node - k
            cells.stops[new] = cells.stops[old]
            cells.starts[new] = cells.stops[old] = _cut(points, cells, old)
            for cell in (old, new):
                _enter(scatters, k + cell - first, _measure(points, cells, cell, scratch.moments))

        for cell in range(first + k - 1, first, -1):  # undo the cuts, the last one first
            cells.n_parts[cells.parents[cell]] += cells.n_parts[cell]
            cells.opens_piece[cell] = cells.n_parts[cells.parents[cell]] > MAX_PIECE


@inline
def _enter(scatters: Floats, node: int, scatter: float) -> None:
    scatters[node] = scatter
    while node > 1:
        node //= 2
        scatters[node] = max(scatters[2 * node], scatters[2 * node + 1])


@routine
def _measure(points: _Points, cells: _Cells, cell: int, moments: Floats) -> float:
    """Find a cell's mean and widest axis. Return its scatter, or -1 if it cannot be cut."""
    start, stop, n_axes = cells.starts[cell], cells.stops[cell], points.offsets.shape[1]
    for axis in range(n_axes):
        moments[0, axis] = moments[1, axis] = 0.0
    weight = scatter = most = 0.0
    for point in range(np.uint64(start), np.uint64(stop)):
        share = points.weights[point]
        weight += share
        for axis in range(n_axes):
            step = points.offsets[point, axis] - points.offsets[np.uint64(start), axis]
            moments[0, axis] += share * step
            moments[1, axis] += share * step * step
    cells.widest[cell] = 0
    for axis in range(n_axes):
        mean_step = moments[0, axis] / weight
        cells.means[cell, axis] = points.offsets[start, axis] + mean_step
        along = max(moments[1, axis] - moments[0, axis] * mean_step, 0.0)
        scatter += along
        if along > most:
            most, cells.widest[cell] = along, axis
    return scatter if stop - start > 1 else -1.0


@inline
def _cut(points: _Points, cells: _Cells, cell: int) -> int:
    """Move the points below the mean to the front. Return where the others start."""
    start, stop, across = cells.starts[cell], cells.stops[cell], cells.widest[cell]
    offsets, members, weights = points.offsets, points.members, points.weights
    mean, low, high = cells.means[cell, across], start, stop - 1
    while low <= high:
        if offsets[low, across] < mean:
            low += 1
        elif offsets[high, across] >= mean:
            high -= 1
        else:
            members[low], members[high] = members[high], members[low]
            weights[low], weights[high] = weights[high], weights[low]
            for axis in range(offsets.shape[1]):
                offsets[low, axis], offsets[high, axis] = offsets[high, axis], offsets[low, axis]
            low, high = low + 1, high - 1
    return int(low if start < low < stop else (start + stop) // 2)  # rounding can empty a side
