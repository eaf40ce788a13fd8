"""Extremely randomised regression trees with several outputs, boosted or averaged.

scikit-learn's would take several times as long as the rest of a reduction. These try sixteen random
cuts of a node in one pass over its rows, and move many rows down a tree side by side.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, fill, load, value_at, where_less
from periclust.runtime.workers import Workers

Features: TypeAlias = NDArray[np.float32]

_MOST_TREES, _FEWEST_TREES = 40, 16
_ROWS_PER_TREE, _TREES_PER_COLUMN = 30, 20  # a smaller table is learnt by fewer
_RATE = 0.275  # of each of the most trees; fewer take longer steps
_DAMPING = 5.0  # rows of no residual that each leaf is given, so that it learns little from few
# The greatest pull of one residual where the fit is 0. It grows with the fit, so that wild targets
# are learnt where they occur together, and not one by one.
_STRONGEST = 3.0
_MIN_DRAWN = 2000  # rows that choose the cuts of a boosted tree; all rows set its leaves
_RANGE_ROWS = 32  # of a node, between whose values its cuts are drawn
_BATCH = 256  # rows that descend together


class _Tree(NamedTuple):
    columns: Integers
    cuts: Features  # inf at a leaf
    lower: Integers  # the child for values up to the cut, with the other after it; a leaf's self
    depth: int


class _Examples(NamedTuple):
    blocks: Features  # each row's columns across the lanes, repeated to fill them
    values: Floats
    weights: Floats


def boost(
    features: Features,
    targets: Floats,
    weights: Floats,
    depth: int,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Floats, Floats]:
    """The fit to targets of spread 1, which may have gaps, and how much each column explains."""
    n_rows, is_known = len(features), ~np.isnan(targets)
    shares = weights[:, None] * is_known
    known = np.where(is_known, targets, 0)
    fit = np.zeros_like(known) + (shares * known).sum(axis=0) / shares.sum(axis=0).clip(min=1e-300)
    gains, leaves = np.zeros(features.shape[1]), np.empty(n_rows, np.uint32)
    n_drawn = max(n_rows // 10, min(n_rows // 2 + 8, _MIN_DRAWN))
    needed = min(n_rows // _ROWS_PER_TREE, _TREES_PER_COLUMN * len(gains) * fit.shape[1])
    n_trees = min(max(needed, _FEWEST_TREES), _MOST_TREES)
    rate = _RATE * math.sqrt(_MOST_TREES / n_trees)
    for _ in range(n_trees):
        rows = rng.integers(n_rows, size=n_drawn)
        limits = _STRONGEST * (1 + (so_far := fit.take(rows, 0)) ** 2)
        residuals = (known.take(rows, 0) - so_far).clip(-limits, limits) * is_known.take(rows, 0)
        tree = _grow(features.take(rows, 0), residuals, weights[rows], depth, _DAMPING, gains, rng)

        def add_up(start: int, stop: int, tree: _Tree = tree) -> Floats:
            sums, part = np.zeros((len(tree.cuts), 2, fit.shape[1])), slice(start, stop)
            _descend(tree, features[part], leaves[part])
            _sum_residuals(leaves[part], known[part], fit[part], shares[part], _STRONGEST, sums)
            return sums

        sums = np.sum(workers.over_rows("Learning", add_up, n_rows), axis=0)
        _add_leaves(leaves, rate * sums[:, 0] / (sums[:, 1] + _DAMPING), fit)
    return fit, gains


def predict_by_forest(
    features: Features,
    rows: Integers,
    targets: Floats,
    n_trees: int,
    rng: np.random.Generator,
    workers: Workers,
    depth: int | None = None,
) -> Floats:
    """For all rows, the mean of trees that have seen only `rows` and their `targets`."""
    seen, ones, streams = features.take(rows, 0), np.ones(targets.shape), rng.spawn(n_trees)
    depth = depth or math.ceil(math.log2(len(rows))) + 4

    def train(number: int, _stop: int) -> tuple[_Tree, Floats]:
        gains, leaves = np.zeros(seen.shape[1]), np.empty(len(seen), np.uint32)
        tree = _grow(seen, targets, np.ones(len(seen)), depth, 1e-3, gains, streams[number])
        sums = np.zeros((len(tree.cuts), 2, targets.shape[1]))
        _descend(tree, seen, leaves)
        _sum_residuals(leaves, targets, 0 * ones, ones, math.inf, sums)
        return tree, sums[:, 0] / sums[:, 1].clip(min=1) / n_trees

    forest = workers.map("Trying the rows", train, n_trees, 1)
    predictions = np.zeros((len(features), targets.shape[1]))

    def predict(start: int, stop: int) -> None:
        leaves = np.empty(stop - start, np.uint32)
        for tree, values in forest:
            _descend(tree, features[start:stop], leaves)
            _add_leaves(leaves, values, predictions[start:stop])

    workers.over_rows("Trying the rows", predict, len(features))
    return predictions


def _grow(
    features: Features,
    targets: Floats,
    weights: Floats,
    depth: int,
    damping: float,
    gains: Floats,
    rng: np.random.Generator,
) -> _Tree:
    """Cut for a random mix of the targets, and add each cut's gain to that of its column."""
    n_rows, n_columns = features.shape
    columns = np.arange(-(-n_columns // WIDTH) * WIDTH) % n_columns
    mix = rng.normal(size=targets.shape[1])
    values = np.einsum("ij,j->i", targets, mix / np.linalg.norm(mix))
    examples = _Examples(features.take(columns, 1).reshape(n_rows, -1, WIDTH), values, weights)
    most = min(2 * n_rows, 2 << depth)
    nodes = np.arange(most, dtype=np.uint32)
    tree = _Tree(0 * nodes, np.full(most, np.inf, np.float32), nodes, depth)
    spans, rows = np.empty((most, 3), np.int64), np.arange(n_rows, dtype=np.uint32)
    n_nodes = _cut_nodes(examples, rows, tree, spans, damping, rng.random((37, 1, WIDTH)), gains)
    return _Tree(
        tree.columns[:n_nodes], tree.cuts[:n_nodes], nodes[:n_nodes], spans[n_nodes - 1, 2]
    )


@kernel
def _cut_nodes(
    examples: _Examples,
    rows: Integers,
    tree: _Tree,
    spans: Integers,
    damping: float,
    draws: Floats,
    gains: Floats,
) -> int:
    """`spans` gets each node's start and stop among the `rows`, and its depth."""
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
    node, n_nodes = -1, 1
    while (node := node + 1) < n_nodes:
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        if depth == tree.depth or stop - start < 2:
            continue
        places = load(draws, node % len(draws), 0)
        gain, slot, cut = _best_cut(examples, rows[start:stop], damping, places)
        middle = start
        for place in range(start, stop):
            row = rows[place]
            rows[place], rows[middle] = rows[middle], row
            middle += examples.blocks[row, slot // WIDTH, slot % WIDTH] <= cut
        if gain > 0 and start < middle < stop:
            gains[slot % len(gains)] += gain
            tree.columns[node], tree.cuts[node], tree.lower[node] = slot % len(gains), cut, n_nodes
            for low, high in (start, middle), (middle, stop):
                spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = low, high, depth + 1
                n_nodes += 1
    return n_nodes


@inline
def _best_cut(
    examples: _Examples, rows: Integers, damping: float, places: Lanes
) -> tuple[float, int, float]:
    """Of one cut in each lane: the greatest fall in squared error, its lane, and the cut."""
    most, slot, cut = 0.0, 0, 0.0
    for block in range(examples.blocks.shape[1]):
        low, high = fill(math.inf), fill(-math.inf)
        for row in rows[:: 1 + len(rows) // _RANGE_ROWS]:
            x = load(examples.blocks, row, block)
            low, high = min(low, x), max(high, x)
        cuts = low + places * (high - low)
        weight, total, weights_above, totals_above = 0.0, 0.0, fill(0.0), fill(0.0)
        for row in rows:
            x, share = load(examples.blocks, row, block), examples.weights[row]
            value = share * examples.values[row]
            weight, total = weight + share, total + value
            weights_above = weights_above + where_less(cuts, x, share, 0.0)
            totals_above = totals_above + where_less(cuts, x, value, 0.0)
        pulls = totals_above - weights_above * (total / weight)
        ease = 1.0 / (weights_above + damping) + 1.0 / (weight - weights_above + damping)
        gains = where_less(low, high, pulls * pulls * ease, 0.0)
        for lane in range(WIDTH):
            if value_at(gains, lane) > most:
                most, slot, cut = value_at(gains, lane), block * WIDTH + lane, value_at(cuts, lane)
    return most, slot, float(np.float32(cut))  # as the tree stores it


@kernel
def _descend(tree: _Tree, features: Features, leaves: Integers) -> None:
    for first in range(0, len(features), _BATCH):
        start, stop = np.uint64(first), np.uint64(min(first + _BATCH, len(features)))
        for row in range(start, stop):
            leaves[row] = 0
        for _ in range(tree.depth):
            for row in range(start, stop):
                node = leaves[row]
                leaves[row] = tree.lower[node] + (
                    features[row, tree.columns[node]] > tree.cuts[node]
                )


@kernel
def _sum_residuals(
    leaves: Integers, targets: Floats, fit: Floats, shares: Floats, strongest: float, sums: Floats
) -> None:
    for row in range(len(leaves)):
        for output in range(targets.shape[1]):
            share = shares[row, output]
            limit = strongest * (1 + fit[row, output] ** 2)
            residual = min(max(targets[row, output] - fit[row, output], -limit), limit)
            sums[leaves[row], 0, output] += share * residual
            sums[leaves[row], 1, output] += share


@kernel
def _add_leaves(leaves: Integers, values: Floats, fit: Floats) -> None:
    for row in range(len(leaves)):
        for output in range(fit.shape[1]):
            fit[row, output] += values[leaves[row], output]
