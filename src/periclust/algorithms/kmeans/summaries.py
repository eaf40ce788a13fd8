"""The weight, mean and scatter of every node of a tree, so that a node can stand for its points."""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    empty_blocks,
    fill,
    largest,
    load,
    store,
    total,
    where,
)
from periclust.runtime.workers import Workers
from periclust.spatial.tree import Tree


class Summaries(NamedTuple):
    """Blocks laid out like the tree's boxes: one per branch, with a lane for each child."""

    middles: Floats  # of the boxes
    radii: Floats  # half their widths
    means: Floats
    weights: Floats
    scatters: Floats  # weighted squared distances from the mean
    point_weights: Floats  # a block per leaf, or none at all if every weight is 1


def summarise(tree: Tree, weights: Floats | None, workers: Workers) -> Summaries:
    n_branches, n_axes, _ = tree.boxes.low.shape
    summaries = Summaries(
        middles=empty_blocks(n_branches, n_axes),
        radii=empty_blocks(n_branches, n_axes),
        means=empty_blocks(n_branches, n_axes),
        weights=empty_blocks(n_branches, 1),
        scatters=empty_blocks(n_branches, 1),
        point_weights=(np.empty(0) if weights is None else weights[tree.rows]).reshape(
            -1, 1, WIDTH
        ),
    )

    def summarise_twigs(start: int, stop: int) -> None:
        _summarise(tree, summaries, tree.n_leaves + start, tree.n_leaves + stop)

    workers.map("Indexing", summarise_twigs, tree.n_twigs, workers.share(tree.n_twigs, 256, 4096))
    _summarise(tree, summaries, tree.levels[2], tree.levels[-1])
    return summaries


@kernel
def _summarise(tree: Tree, summaries: Summaries, start: int, stop: int) -> None:
    for branch in range(start, stop):
        block = branch - tree.n_leaves
        for axis in range(tree.points.shape[1]):
            low, high = load(tree.boxes.low, block, axis), load(tree.boxes.high, block, axis)
            middle = (low + high) / 2.0
            store(summaries.middles, block, axis, middle)
            store(summaries.radii, block, axis, max(high - middle, middle - low))
            store(summaries.means, block, axis, middle)
        store(summaries.weights, block, 0, fill(0.0))
        store(summaries.scatters, block, 0, fill(0.0))
        for lane in bits(tree.occupied[branch]):
            child = tree.first_child[branch] + lane
            parts, source, weights, scatters = tree.points, child, fill(1.0), fill(0.0)
            if child >= tree.n_leaves:
                parts, source = summaries.means, child - tree.n_leaves
                weights = load(summaries.weights, source, 0)
                scatters = load(summaries.scatters, source, 0)
            elif len(summaries.point_weights):
                weights = load(summaries.point_weights, child, 0)
            weights = where(tree.occupied[child], weights, 0.0)
            _merge(summaries, block, lane, parts, source, weights, scatters)


@inline
def _merge(
    summaries: Summaries,
    block: int,
    lane: int,
    parts: Floats,
    source: int,
    weights: Lanes,
    scatters: Lanes,
) -> None:
    weight = total(weights)
    shares = weights / weight if weight > 0 else weights
    # Measured from the heaviest part, so that copies of a point have exactly it as their mean.
    heaviest = lowest_bit(largest(weights) <= weights)
    for axis in range(parts.shape[1]):
        values, anchor = load(parts, source, axis), parts[source, axis, heaviest]
        mean = anchor + total(shares * (values - anchor))
        summaries.means[block, axis, lane] = mean
        scatters = scatters + weights * (values - mean) * (values - mean)
    summaries.weights[block, 0, lane] = weight
    summaries.scatters[block, 0, lane] = total(scatters)
