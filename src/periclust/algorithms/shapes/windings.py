"""Assembles pieces by their joints, and finds the directions in which a cluster never ends.

This is union-find in which each piece also keeps its offset from its parent. A joint within one set
that disagrees with those offsets closes a loop round the cell, and the disagreement is the loop's
*winding*.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import kernel, routine
from periclust.runtime.memory import require_memory
from periclust.runtime.workers import Workers

# The squared sine of the angle below which a direction lies in a span, as rounding leaves it.
PARALLEL = 1e-16


class Joints(NamedTuple):
    """Each row `ends[i]` must move by `steps[i]` lattice vectors more than the row `starts[i]`."""

    starts: Integers
    ends: Integers
    steps: Floats

    def only(self, kept: Flags) -> "Joints":
        return Joints(self.starts[kept], self.ends[kept], self.steps[kept])


class Windings(NamedTuple):
    """Per cluster."""

    ranks: Integers
    bases: Floats  # its first `rank` rows are orthonormal and span the windings


class _Forest(NamedTuple):
    parents: Integers
    offsets: Integers  # in lattice vectors; a root has none
    children: Integers  # the pieces in the order in which they got a parent
    steps: Floats  # scratch, per vector
    shift: Floats  # scratch, per axis


class Assembly:
    """Pieces, given by the `leaders` of their rows, which it uses up."""

    def __init__(self, clusters: Integers, leaders: Integers, lattice: Lattice) -> None:
        n_clusters, (n_vectors, n_axes) = int(clusters[-1]) + 1, lattice.vectors.shape
        shape = n_clusters, n_vectors, n_axes
        require_memory(8 * math.prod(shape), "The clusters' windings", "Use a shorter cutoff.")
        self.windings = Windings(np.zeros(n_clusters, np.int64), np.zeros(shape))
        offsets, scratch = np.zeros((len(leaders), n_vectors), np.int32), (n_vectors, n_axes)
        self._forest = _Forest(leaders, offsets, np.empty_like(leaders), *map(np.empty, scratch))
        self._clusters, self._lattice, self._n_children = clusters, lattice, 0

    def join(self, joints: Joints) -> "Assembly":
        joining = self._forest, joints, self._clusters, self._lattice.vectors, self.windings
        self._n_children = _join(*joining, self._n_children)
        return self

    def move(self, points: Floats, workers: Workers) -> Windings:
        """Move each point to the image that makes its cluster whole, and leave it its root."""
        forest, lattice = self._forest, self._lattice
        _flatten(forest, self._n_children)
        n_roots = workers.over_rows(
            "Unwrapping", lambda a, b: _move(forest, points, lattice.vectors, a, b), len(points)
        )
        if sum(n_roots) > len(self.windings.ranks):
            _gather_loose_parts(points, self._clusters, forest.parents[: len(points)], lattice)
        return self.windings


@kernel
def _join(
    forest: _Forest,
    joints: Joints,
    clusters: Integers,
    vectors: Floats,
    windings: Windings,
    n_children: int,
) -> int:
    for joint in range(len(joints.starts)):
        for vector in range(len(vectors)):
            forest.steps[vector] = joints.steps[joint, vector]
        start = _climb(forest, joints.starts[joint], 1)
        end = _climb(forest, joints.ends[joint], -1)
        if start != end:
            child, sign = (end, 1) if start < end else (start, -1)
            forest.parents[child], forest.children[n_children] = min(start, end), child
            n_children += 1
            for vector in range(len(vectors)):
                forest.offsets[child, vector] = sign * forest.steps[vector]
        elif windings.ranks[clusters[start]] < len(vectors):
            _add_winding(forest, vectors, windings, clusters[start])
    return n_children


@routine
def _climb(forest: _Forest, item: int, sign: int) -> int:
    """Find an item's root, halving the path, and add its offset from there to `forest.steps`."""
    while forest.parents[item] != item:
        parent = forest.parents[item]
        for vector in range(len(forest.steps)):
            forest.offsets[item, vector] += forest.offsets[parent, vector]
            forest.steps[vector] += sign * forest.offsets[item, vector]
        forest.parents[item] = forest.parents[parent]
        item = forest.parents[item]
    return item


@routine
def _add_winding(forest: _Forest, vectors: Floats, windings: Windings, cluster: int) -> None:
    """One step of Gram-Schmidt, for the winding in `forest.steps`."""
    winding, rank, length = forest.shift, windings.ranks[cluster], 0.0
    for axis in range(len(winding)):
        winding[axis] = 0.0
        for vector in range(len(vectors)):
            winding[axis] += forest.steps[vector] * vectors[vector, axis]
        length = max(length, abs(winding[axis]))
    if length == 0:
        return
    for known in range(rank):
        along = 0.0
        for axis in range(len(winding)):
            along += winding[axis] * windings.bases[cluster, known, axis]
        for axis in range(len(winding)):
            winding[axis] -= along * windings.bases[cluster, known, axis]
    left = 0.0
    for axis in range(len(winding)):
        left += (winding[axis] / length) ** 2
    if left > PARALLEL:
        windings.ranks[cluster] += 1
        for axis in range(len(winding)):
            windings.bases[cluster, rank, axis] = winding[axis] / length / math.sqrt(left)


@kernel
def _flatten(forest: _Forest, n_children: int) -> None:
    """Hang each piece on its root. Its parent got one later, if at all, and so is already done."""
    for index in range(n_children - 1, -1, -1):
        child = forest.children[index]
        parent = forest.parents[child]
        forest.parents[child] = forest.parents[parent]
        for vector in range(len(forest.steps)):
            forest.offsets[child, vector] += forest.offsets[parent, vector]


@kernel
def _move(forest: _Forest, points: Floats, vectors: Floats, start: int, stop: int) -> int:
    """Count the roots too. Other threads read only the leaders of pieces, which do not change."""
    n_roots = 0
    for row in range(start, stop):
        parent = forest.parents[row]
        n_roots += parent == row
        forest.parents[row] = forest.parents[parent]
        for vector in range(len(vectors)):
            steps = forest.offsets[row, vector] + forest.offsets[parent, vector]
            if steps:
                for axis in range(points.shape[1]):
                    points[row, axis] += steps * vectors[vector, axis]
    return n_roots


def _gather_loose_parts(
    points: Floats, clusters: Integers, roots: Integers, lattice: Lattice
) -> None:
    """Bring parts that no link connects to within half a cell of their cluster's largest part."""
    firsts, parts, sizes = np.unique(roots, return_inverse=True, return_counts=True)
    centers = np.column_stack([np.bincount(parts, column) / sizes for column in points.T])
    owners = clusters[firsts]
    largest = np.lexsort((-sizes, owners))[owners.searchsorted(owners)]
    points += (lattice.steps_in(centers[largest] - centers) @ lattice.vectors)[parts]
