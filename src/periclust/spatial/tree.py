"""The one tree: every node has up to sixteen children, which are measured in one step.

Nodes are numbered level by level: first the *leaves*, which hold points; then the *twigs*, which
hold leaves; then higher branches; and last the *top*, whose only child is the root. All leaves
lie at one depth, and within a level the numbers follow the spatial order.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.space import Boxes
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.intrinsics import count_bits, prefetch_row
from periclust.runtime.jit import kernel
from periclust.runtime.lanes import WIDTH, empty_blocks, largest, load, smallest
from periclust.runtime.workers import Workers
from periclust.spatial.ordering import Leaves, group_end, sort_into_leaves

LIGHT_RUN = 300  # twigs; for less, one pass over their points is not worth waking a thread


class Tree(NamedTuple):
    """Spare lanes of a block repeat its last occupied one."""

    points: Floats  # a block per leaf
    rows: Integers  # per slot of `points`, the row of the input
    boxes: Boxes  # per branch, at `node - n_leaves`, a block with the boxes of its children
    occupied: Integers  # per node, a mask of its lanes in use
    first_child: Integers  # per node; the child in lane `i` is `first_child + i`
    place: Integers  # per node but the top, the slot of its own box in `boxes`
    n_leaves: int
    levels: Integers  # where each level starts among the nodes, and where the last one stops

    @property
    def n_twigs(self) -> int:
        return int(self.levels[2] - self.levels[1])

    @property
    def coordinates(self) -> Floats:
        """By leaf, lane and axis."""
        return self.points.swapaxes(1, 2)

    def extents_with(self, other: "Tree") -> Floats:
        """How far the points of two trees, or twice the same one, spread along each axis."""
        low = np.minimum(self.boxes.low[-1, :, 0], other.boxes.low[-1, :, 0])
        with np.errstate(over="ignore"):
            return np.maximum(self.boxes.high[-1, :, 0], other.boxes.high[-1, :, 0]) - low

    def leaves_of(self, first_twig: int, twig_stop: int) -> tuple[int, int]:
        """Where the leaves of a run of twigs start and stop."""
        return int(self.first_child[first_twig]), int(self.first_child[twig_stop])

    def lanes_of(self, chosen: Flags | None = None) -> Integers:
        """A mask per leaf, of all rows or of the chosen ones."""
        lanes = self.occupied[: self.n_leaves]
        if chosen is None:
            return lanes
        masks = np.packbits(chosen.take(self.rows), bitorder="little").view("<u2")
        return np.asarray(lanes & masks)

    def restricted_to(self, lanes: Integers) -> "Tree":
        """The same tree with only some points, given as a mask per leaf. Boxes do not shrink."""
        occupied = self.occupied.copy()
        occupied[: self.n_leaves] = lanes
        _drop_empty_children(occupied, self.first_child, self.n_leaves)
        return self._replace(occupied=occupied)

    def without_copies(self) -> "Tree":
        """Without the leaves that hold nothing but the one point of the leaf before."""
        places = self.place[: self.n_leaves]
        is_point = (self.boxes.low == self.boxes.high).all(axis=1).reshape(-1)[places]
        is_point &= self.lanes_of() != 0
        leaves = np.flatnonzero(is_point[1:] & is_point[:-1]) + 1
        lanes = self.lanes_of().copy()
        lanes[leaves[(self.points[leaves, :, 0] == self.points[leaves - 1, :, 0]).all(axis=1)]] = 0
        return self.restricted_to(np.where(is_point, lanes & -lanes, lanes))

    def fold(self, operation: np.ufunc, per_leaf: Any, workers: Workers) -> Any:
        """Extend a value per leaf to one per node, by combining each node's children."""
        values = np.empty(len(self.occupied), per_leaf.dtype)
        values[: self.n_leaves] = per_leaf

        def fold_leaves(part: slice) -> None:
            twigs = slice(self.n_leaves + part.start, self.n_leaves + part.stop)
            leaves = per_leaf[: self.first_child[twigs.stop]]
            values[twigs] = operation.reduceat(leaves, self.first_child[twigs])

        workers.in_slices("Indexing", fold_leaves, self.n_twigs, WIDTH)
        self.fold_twigs(operation, values)
        return values

    def fold_twigs(self, operation: np.ufunc, values: Any) -> None:
        """The same from the twigs up, in an array with an entry per node."""
        for start, stop in pairwise(self.levels[2:].tolist()):
            values[start:stop] = operation.reduceat(values[:start], self.first_child[start:stop])


def slots_of(lanes: Integers) -> Integers:
    """The slots in a mask per leaf."""
    return np.flatnonzero(np.unpackbits(lanes.astype("<u2").view(np.uint8), bitorder="little") > 0)


def build_tree(points: Floats, workers: Workers) -> Tree:
    leaves = sort_into_leaves(points, workers)
    tree = _empty_tree(leaves, points.shape[1])
    levels = tree.levels.tolist()

    def fill_twigs(start: int, stop: int) -> None:
        start, stop = start + tree.n_leaves, stop + tree.n_leaves
        _fill_twigs(tree, points, leaves, start, stop)

    chunk = workers.share(tree.n_twigs, 2 * LIGHT_RUN // points.shape[1] + 1, 4096)
    workers.map("Indexing", fill_twigs, tree.n_twigs, chunk)
    _fit_boxes(tree, tree.boxes, tree.n_leaves, levels[2], levels[-1])
    return tree


def _empty_tree(leaves: Leaves, n_axes: int) -> Tree:
    """Group each level into the next, at the shallowest cuts."""
    n_leaves = len(leaves.starts) - 1
    if n_leaves * WIDTH >= 2**32:
        raise InputError("X has too many rows to be indexed in one piece.")
    capacity = 2 * n_leaves + 64
    occupied = np.empty(capacity, np.int32)
    first_child, place = np.zeros(capacity, np.uint32), np.empty(capacity, np.uint32)
    levels, depths = [0, n_leaves], leaves.depths.copy()
    while len(levels) < 4 or levels[-1] - levels[-3] > 2:
        levels.append(
            _group_level(depths, occupied, first_child, place, n_leaves, levels[-2], levels[-1])
        )
    n_nodes = levels[-1]
    return Tree(
        empty_blocks(n_leaves, n_axes),
        np.empty(n_leaves * WIDTH, np.uint32),
        Boxes(empty_blocks(n_nodes - n_leaves, n_axes), empty_blocks(n_nodes - n_leaves, n_axes)),
        occupied[:n_nodes],
        first_child[:n_nodes],
        place[:n_nodes],
        n_leaves,
        np.array(levels),
    )


@kernel
def _group_level(
    depths: Integers,
    occupied: Integers,
    first_child: Integers,
    place: Integers,
    n_leaves: int,
    level_start: int,
    level_stop: int,
) -> int:
    """Add the parents of a level, and leave their cuts in `depths`. Return where they stop."""
    node, start, n_children = level_stop, 0, level_stop - level_start
    while start < n_children:
        end = group_end(depths, start, n_children, 2)  # two at least, to keep the tree shallow
        first_child[node], occupied[node] = level_start + start, (1 << (end - start)) - 1
        for lane in range(end - start):
            place[level_start + start + lane] = (node - n_leaves) * WIDTH + lane
        depths[node - level_stop] = depths[start]
        node, start = node + 1, end
    depths[node - level_stop] = 0
    return node


@kernel
def _fill_twigs(tree: Tree, points: Floats, leaves: Leaves, start: int, stop: int) -> None:
    for twig in range(start, stop):
        first_leaf = np.int64(tree.first_child[twig])
        for leaf in range(first_leaf, first_leaf + count_bits(tree.occupied[twig])):
            first, last = int(leaves.starts[leaf] + 0), leaves.starts[leaf + 1] - 1
            tree.occupied[leaf] = (2 << last - first) - 1
            rows = tree.rows[leaf * WIDTH : (leaf + 1) * WIDTH]
            for lane in range(WIDTH):  # loops of one length leave the processor nothing to guess
                ahead = min(first + lane + 3 * WIDTH, len(leaves.rows) - 1)
                prefetch_row(points, leaves.rows[np.uint64(ahead)])
                rows[lane] = leaves.rows[np.uint64(min(first + lane, last))]
            for axis in range(points.shape[1]):
                for lane in range(WIDTH):
                    tree.points[np.uint64(leaf), axis, lane] = points[rows[lane], axis]
        _fit_boxes(tree, Boxes(tree.points, tree.points), 0, twig, twig + 1)


@kernel
def _fit_boxes(
    tree: Tree, contents: Boxes, first_with_contents: int, start: int, stop: int
) -> None:
    """Give the children of some branches tight boxes around their own blocks of `contents`."""
    for branch in range(start, stop):
        last_lane = count_bits(tree.occupied[branch]) - 1
        for lane in range(WIDTH):
            block = tree.first_child[branch] + min(lane, last_lane) - first_with_contents
            for axis in range(tree.points.shape[1]):
                index = branch - tree.n_leaves, axis, lane
                tree.boxes.low[index] = smallest(load(contents.low, block, axis))
                tree.boxes.high[index] = largest(load(contents.high, block, axis))


@kernel
def _drop_empty_children(occupied: Integers, first_child: Integers, n_leaves: int) -> None:
    for branch in range(n_leaves, len(occupied)):
        kept, children = 0, occupied[first_child[branch] :]
        for lane in range(min(WIDTH, len(children))):
            kept |= (children[lane] != 0) << lane
        occupied[branch] &= kept
