"""Finds nearest centres by passing a shrinking list of candidates down the tree.

A centre is dropped from a box if another one is nearer at every point of it (the filter of Kanungo
and others, 2002). A box that is left with one centre is added to it whole. Rectangular cells only.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.summaries import Summaries, summarise
from periclust.algorithms.kmeans.totals import Totals
from periclust.geometry.displacement import shortest_ways
from periclust.geometry.space import Boxes, Space, between_points, farthest, nearest
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import count_bits, lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    empty_blocks,
    fill,
    load,
    negatives,
    pick,
    smallest,
    store,
    total,
    value_at,
    where,
    where_less,
)
from periclust.runtime.workers import Workers
from periclust.spatial.tree import Tree, build_tree

# A centre is dropped only if it loses by this share, which is far more than rounding can take.
_SLACK = 1e-13


class _Descent(NamedTuple):
    """One thread's way down the tree. The first five arrays have a row per depth."""

    nodes: Integers
    waiting: Integers  # the mask of the node's children that are still to be visited
    counts: Integers  # of its candidates
    candidates: Integers  # rising
    masks: Integers  # per candidate, the children for which it is one too
    rivals: Floats  # a block: per child, the step from its middle to the centre nearest to that
    cancelled: Flags


class _Iteration(NamedTuple):
    space: Space
    centers: Floats  # blocks
    n_centers: int
    rounding: float  # of a squared distance across a seam
    totals: Totals
    labels: Integers  # per row; empty if not wanted


class ByTree:
    def __init__(
        self, points: Floats, weights: Floats | None, space: Space, workers: Workers
    ) -> None:
        self._space, self._workers, self._size = space, workers, points.size
        diagonal = math.hypot(*space.periods[space.periods < np.inf])
        self._rounding = _SLACK * diagonal * diagonal
        self._tree = tree = build_tree(points, workers)
        self._summaries = summarise(tree, weights, workers)

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        tree, blocks, (n_centers, n_axes) = self._tree, as_blocks(centers), centers.shape
        wanted = np.empty(0, np.int32) if labels is None else labels
        # Each part has totals of its own, so that the rounding does not depend on the threads.
        n_parts = min(int(self._size * math.sqrt(n_centers)) >> 18, self._size // (64 * n_centers))
        n_parts = min(max(n_parts, 4), 128)
        sizes = tree.levels[1:] - tree.levels[:-1]
        level = max(int((sizes >= max(2 * n_parts, 24)).sum()) - 1, 1)
        roots = tree.levels[level] + np.arange(n_parts + 1) * sizes[level] // n_parts
        weights, squares = np.zeros((2, n_parts, n_centers))
        parts = Totals(weights, squares, np.zeros((n_parts, n_centers, n_axes)))

        def assign_parts(start: int, stop: int) -> None:
            depth = len(tree.levels)
            nodes, waiting, counts = np.empty((3, depth + 8), np.int64)
            candidates, masks = np.empty((2, depth, n_centers + 8), np.int64)
            rivals, cancelled = empty_blocks(1, n_axes), self._workers.cancelled
            descent = _Descent(nodes, waiting, counts, candidates, masks, rivals, cancelled)
            shared = self._space, blocks, self._rounding, wanted
            _assign_parts(*shared, parts, tree, self._summaries, descent, roots, start, stop)

        chunk = -(-n_parts // (4 * self._workers.n_threads))
        self._workers.map("Assigning", assign_parts, n_parts, chunk)
        with np.errstate(over="ignore", invalid="ignore"):  # rows to predict can be anywhere
            return Totals(*(sums.sum(axis=0) for sums in parts))


@kernel
def _assign_parts(
    space: Space,
    centers: Floats,
    rounding: float,
    labels: Integers,
    parts: Totals,
    tree: Tree,
    summaries: Summaries,
    descent: _Descent,
    roots: Integers,
    start: int,
    stop: int,
) -> None:
    for part in range(start, stop):
        totals = Totals(parts.weights[part], parts.squares[part], parts.offsets[part])
        this = _Iteration(space, centers, len(totals.weights), rounding, totals, labels)
        _descend(this, tree, summaries, descent, roots[part], roots[part + 1])


@inline
def _descend(
    this: _Iteration, tree: Tree, summaries: Summaries, descent: _Descent, start: int, stop: int
) -> None:
    """Assign the points under some branches, depth first."""
    for root in range(start, stop):
        depth, node, count = 0, root, _list_centers_near(this, tree, root, descent.candidates[0])
        while not descent.cancelled[0]:
            wraps = this.space.wraps and _meets_seam(
                this, tree, node, descent.candidates[depth, :count]
            )
            space = Space(this.space.periods, wraps, None, None, None, None)
            descent.nodes[depth], descent.counts[depth] = node, count
            waiting = _filter(this, space, tree, summaries, descent, depth)
            if tree.first_child[node] < tree.n_leaves:
                for lane in bits(waiting):
                    candidates = descent.candidates[depth + 1, : _hand_down(descent, depth, lane)]
                    _assign_leaf(
                        this, space, tree, summaries, tree.first_child[node] + lane, candidates
                    )
                waiting = 0
            while not waiting and depth:
                depth -= 1
                waiting = descent.waiting[depth]
            if not waiting:
                break
            lane = lowest_bit(waiting)
            descent.waiting[depth] = waiting ^ 1 << lane
            node = tree.first_child[descent.nodes[depth]] + lane
            count = _hand_down(descent, depth, lane)
            depth += 1


@inline
def _list_centers_near(this: _Iteration, tree: Tree, node: int, candidates: Integers) -> int:
    """List the centres that can be nearest somewhere in a node's box, and count them."""
    spots, place, reach = Boxes(this.centers, this.centers), tree.place[node], fill(math.inf)
    for block in range(len(this.centers)):
        reach = min(reach, farthest(this.space, tree.boxes, place, spots, block))
    limit, count = smallest(reach), 0
    for block in range(len(this.centers)):
        for lane in bits(nearest(this.space, tree.boxes, place, spots, block) <= limit):
            candidates[count] = block * WIDTH + lane
            count += candidates[count] < this.n_centers
    return count


@inline
def _meets_seam(this: _Iteration, tree: Tree, node: int, candidates: Integers) -> bool:
    """Whether any point of a node may be nearer to another image of any of the candidates."""
    for axis in range(len(this.space.periods)):
        half = this.space.periods[axis] / 2
        low = pick(tree.boxes.low, tree.place[node], axis)
        high = pick(tree.boxes.high, tree.place[node], axis)
        for index in range(len(candidates)):
            center = pick(this.centers, candidates[index], axis)
            if max(high - center, center - low) > half:
                return True
    return False


@inline
def _hand_down(descent: _Descent, depth: int, lane: int) -> int:
    """List the candidates of a child one depth down, and count them."""
    count = 0
    for index in range(descent.counts[depth]):
        descent.candidates[depth + 1, count] = descent.candidates[depth, index]
        count += descent.masks[depth, index] >> lane & 1
    return count


@inline
def _filter(
    this: _Iteration, space: Space, tree: Tree, summaries: Summaries, descent: _Descent, depth: int
) -> int:
    """Filter a branch's candidates for each child, add those that have one, return the others."""
    node, candidates = descent.nodes[depth], descent.candidates[depth, : descent.counts[depth]]
    block, occupied = node - tree.n_leaves, tree.occupied[node] + 0
    rivals, squares = _closest(this, space, summaries.middles, block, candidates)
    on_seam, size = 0, fill(0.0)
    for axis in range(len(space.periods)):
        for lane in range(WIDTH):
            descent.rivals[0, axis, lane] = pick(this.centers, int(value_at(rivals, lane)), axis)
        step = load(descent.rivals, 0, axis) - load(summaries.middles, block, axis)
        radius = load(summaries.radii, block, axis)
        size = size + radius * radius
        if space.wraps:
            step = shortest_ways(step, space.periods[axis])
            on_seam |= negatives(space.periods[axis] * (0.5 - _SLACK) - abs(step) - radius)
        store(descent.rivals, 0, axis, step)
    limit = (squares + size) * _SLACK + squares + (this.rounding if space.wraps else 0.0)

    n_kept = once = twice = 0
    for index in range(len(candidates)):
        excess = _least_excess(this, space, summaries, block, descent.rivals, candidates[index])
        mask = ~negatives(limit - excess) & occupied
        candidates[n_kept], descent.masks[depth, n_kept] = candidates[index], mask
        n_kept += mask != 0
        once, twice = once | mask, twice | once & mask
    descent.counts[depth] = n_kept

    whole = occupied & ~twice & ~on_seam
    weights = load(summaries.weights, block, 0)
    _add(
        this,
        space,
        summaries.means,
        block,
        weights,
        load(summaries.scatters, block, 0),
        rivals,
        whole,
    )
    if len(this.labels):
        for lane in bits(whole):
            _label_all(
                this.labels, tree, tree.first_child[node] + lane, int(value_at(rivals, lane))
            )
    return int(occupied ^ whole)


@inline
def _least_excess(
    this: _Iteration, space: Space, summaries: Summaries, block: int, rivals: Floats, center: int
) -> Lanes:
    """Per box, a lower bound on how far a centre's squared distance exceeds the rival's.

    For each image the excess is linear in the point, and so least at a corner. The rival's squared
    distance from the middle is left in the result.
    """
    excess = fill(0.0)
    for axis in range(len(space.periods)):
        step = pick(this.centers, center, axis) - load(summaries.middles, block, axis)
        rival, width = load(rivals, 0, axis), 2.0 * load(summaries.radii, block, axis)
        least = step * step - width * abs(step - rival)
        if space.wraps and space.periods[axis] < math.inf:
            step = step - where_less(0.0, step, space.periods[axis], -space.periods[axis])
            least = min(least, step * step - width * abs(step - rival))
        excess = excess + least
    return excess


@inline
def _closest(
    this: _Iteration, space: Space, points: Floats, block: int, candidates: Integers
) -> tuple[Lanes, Lanes]:
    """Per lane, the nearest candidate and its squared distance."""
    closest, least = fill(float(candidates[0])), fill(math.inf)
    for index in range(len(candidates)):
        squares = between_points(space, this.centers, candidates[index], points, block)
        closest = where_less(squares, least, float(candidates[index]), closest)
        least = min(least, squares)
    return closest, least


@inline
def _assign_leaf(
    this: _Iteration,
    space: Space,
    tree: Tree,
    summaries: Summaries,
    leaf: int,
    candidates: Integers,
) -> None:
    closest, _ = _closest(this, space, tree.points, leaf, candidates)
    weights = fill(1.0)
    if len(summaries.point_weights):
        weights = load(summaries.point_weights, leaf, 0)
    _add(this, space, tree.points, leaf, weights, fill(0.0), closest, tree.occupied[leaf])
    if len(this.labels):
        for lane in range(WIDTH):
            this.labels[tree.rows[leaf * WIDTH + lane]] = int(value_at(closest, lane))


@inline
def _add(
    this: _Iteration,
    space: Space,
    points: Floats,
    block: int,
    weights: Lanes,
    scatters: Lanes,
    labels: Lanes,
    mask: int,
) -> None:
    """Add some lanes to their clusters: points, or the means of whole boxes."""
    labels = where(mask, labels, -1.0)
    while mask:
        label = value_at(labels, lowest_bit(mask))
        apart, center = abs(labels - label), int(label)
        mask &= negatives(0.5 - apart)
        own, squares = where_less(apart, 0.5, weights, 0.0), where_less(apart, 0.5, scatters, 0.0)
        for axis in range(len(space.periods)):
            step = load(points, block, axis) - pick(this.centers, center, axis)
            if space.wraps:
                step = shortest_ways(step, space.periods[axis])
            offset = own * step
            this.totals.offsets[center, axis] += total(offset)
            squares = squares + offset * step
        this.totals.weights[center] += total(own)
        this.totals.squares[center] += total(squares)


@inline
def _label_all(labels: Integers, tree: Tree, node: int, label: int) -> None:
    first = last = node
    while first >= tree.n_leaves:
        first = tree.first_child[first]
        last = tree.first_child[last] + count_bits(tree.occupied[last]) - 1
    for slot in range(first * WIDTH, (last + 1) * WIDTH):
        labels[tree.rows[slot]] = label
