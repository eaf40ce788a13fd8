"""Finds each group's lightest edge among the bounds of a matrix product."""

import math

import numpy as np

from periclust.algorithms.hdbscan.forest import (
    NOBODY,
    Forest,
    offer,
)
from periclust.runtime.arrays import Floats
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    fill,
    load,
    pick,
    smallest,
    value_at,
    where_less,
)
from periclust.spatial.products import Batch, Products, exact_square
from periclust.spatial.tree import Tree

_CORES, _GROUPS = range(2)  # of the targets


def find_partners(products: Products, tree: Tree, forest: Forest) -> None:
    slots = products.slots
    cores, groups, floors = (blocks.reshape(-1)[slots] for blocks in forest[:3])
    is_asking = (forest.partners[slots] == NOBODY) & (floors < forest.ceilings[groups.astype(int)])
    targets = as_blocks(np.column_stack([cores, groups]))
    targets[-1, _CORES, (len(slots) - 1) % WIDTH + 1 :] = math.inf
    products.in_batches(
        "Joining groups", tree, slots[is_asking], lambda batch: _search(batch, targets, forest)
    )


@kernel
def _search(batch: Batch, targets: Floats, forest: Forest) -> None:
    for query in range(len(batch.slots)):
        slot = batch.slots[query]
        group, floor = pick(forest.groups, slot, 0), pick(forest.floors, slot, 0)
        reach = forest.ceilings[int(group)]
        if floor >= reach:
            continue
        least, blocks = fill(math.inf), fill(0.0)
        for block in range(len(targets)):
            weights = _least_weights(batch, query, targets, block, group)
            least, blocks = min(least, weights), where_less(weights, least, float(block), blocks)
        bound = smallest(least)
        likeliest = int(value_at(blocks, lowest_bit(least <= bound)))

        # The likeliest edge comes first, and then rules out nearly all the others.
        for turn in range(-1, len(targets) if bound < reach else -1):
            block = likeliest if turn < 0 else turn
            weights = _least_weights(batch, query, targets, block, group)
            for lane in bits(weights <= bound if turn < 0 else weights < reach):
                target = block * WIDTH + lane
                is_known = forest.partners[slot] == batch.target_slots[target]
                if max(value_at(weights, lane), floor) < reach and not is_known:
                    length = exact_square(batch, query, target)
                    weight = max(max(length, pick(targets, target, _CORES)), floor)
                    if weight < reach:
                        reach, forest.partners[slot] = weight, batch.target_slots[target]
                        offer(forest, int(group), weight)
            if reach <= floor:
                break
        forest.floors[slot // WIDTH, 0, slot % WIDTH] = max(reach, bound)


@inline
def _least_weights(batch: Batch, query: int, targets: Floats, block: int, group: float) -> Lanes:
    """Of a query's edges to a block of targets; infinite within its group."""
    lengths = load(batch.bounds, batch.lines[query], block) * batch.square_unit
    weights = max(lengths, load(targets, block, _CORES))
    return where_less(0.0, abs(load(targets, block, _GROUPS) - group), weights, math.inf)
