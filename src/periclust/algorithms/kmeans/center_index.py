"""The centres in blocks of neighbours, both exact and as the screen sees them."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.kmeans.screen import Screen, Winding, at_least, screened
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.keys import LAST_KEY, smallest_key
from periclust.runtime.lanes import WIDTH, as_blocks, empty_blocks, load, smallest

# Between these numbers of centres, a table of gaps pays for its time and its memory.
_FEW, _MANY = 200, 8192


class CenterIndex(NamedTuple):
    screen: Screen
    numbers: Integers  # per slot, the centre in it; without gaps, that is the slot itself
    tags: Integers  # blocks: the slot, or LAST_KEY in a spare lane
    tag_mask: int
    spare: Floats  # blocks: inf in a spare lane, else 0
    blocks: Floats
    pairs: Integers  # per centre
    is_plain: Flags  # per centre
    wound: Integers  # blocks of the pairs
    has_gaps: bool
    gaps: Integers  # per centre, rising: its least square to each block, ending in that block

    @classmethod
    def empty(cls, centers: Floats, screen: Screen, space: Space, n_rows: int) -> "CenterIndex":
        """An order that suits these centres for as long as they move little."""
        n_centers, n_blocks = len(centers), -(-len(centers) // WIDTH)
        slots = np.arange(n_blocks * WIDTH, dtype=np.int32).reshape(n_blocks, 1, WIDTH)
        numbers, spare = slots.flatten(), np.where(slots < n_centers, 0, np.inf)
        has_gaps = _FEW < n_centers <= min(_MANY, n_rows // 8)
        if has_gaps:
            _chain(space, as_blocks(centers), spare.copy(), numbers[:n_centers])
        return cls(
            screen,
            np.minimum(numbers, n_centers - 1).astype(np.uint32),
            np.where(slots < n_centers, slots, np.int32(LAST_KEY)),
            (1 << slots.size.bit_length()) - 1,
            spare,
            empty_blocks(n_blocks, centers.shape[1]),
            np.zeros((n_centers, len(screen.factors)), np.int32),
            np.empty(n_centers, np.bool_),
            np.empty((n_blocks, len(screen.factors), WIDTH), np.int32),
            has_gaps,
            np.tile(np.arange(n_blocks, dtype=np.int32), (n_centers if has_gaps else 1, 1)),
        )

    def fill(self, centers: Floats, winding: Winding) -> None:
        winding.wind(centers, self.pairs, self.is_plain)
        _fill(self, centers)
        self.gaps.sort()


@kernel
def _chain(space: Space, blocks: Floats, taken: Floats, order: Integers) -> None:
    """Follow each centre by the nearest that is left."""
    slot = 0
    for position in range(len(order)):
        order[position], least = slot, math.inf
        taken[slot // WIDTH, 0, slot % WIDTH] = math.inf
        for block in range(len(blocks)):
            squares = min(between_points(space, blocks, order[position], blocks, block), 1e308)
            squares = squares + load(taken, block, 0)
            if squares < least:
                least = smallest(squares)
                slot = block * WIDTH + lowest_bit(squares <= least)


@kernel
def _fill(index: CenterIndex, centers: Floats) -> None:
    for slot in range(len(index.numbers)):
        center, (block, lane) = index.numbers[slot], divmod(slot, WIDTH)
        for axis in range(centers.shape[1]):
            index.blocks[block, axis, lane] = centers[center, axis]
        for pair in range(index.pairs.shape[1]):
            index.wound[block, pair, lane] = index.pairs[center, pair]
    for center in range(len(index.gaps) * index.has_gaps):
        for block in range(len(index.blocks)):
            square = smallest_key(screened(index.screen, index.pairs, center, index.wound, block))
            index.gaps[center, block] = square & ~index.tag_mask | block


@inline
def last_gap_in_reach(index: CenterIndex, reach: float) -> int:
    """Blocks with a greater gap to a centre cannot compete for a point in reach of it."""
    # Twice the reach would do, but would leave the bound on the other blocks no slack.
    length = (2.125 * reach + index.screen.error) / index.screen.unit
    return int(min(length * length, LAST_KEY)) + 1 + index.tag_mask


@inline
def past_gap(index: CenterIndex, gap: int, reach: float) -> float:
    """A lower bound from a point in reach of a centre to the blocks with at least this gap."""
    return float(at_least(index.screen, gap & ~index.tag_mask) - reach)
