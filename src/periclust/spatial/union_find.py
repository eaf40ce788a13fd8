"""Disjoint sets that many threads may merge at once, without locks."""

import numpy as np

from periclust.runtime.arrays import Integers
from periclust.runtime.intrinsics import compare_and_swap
from periclust.runtime.jit import inline


@inline
def find(parents: Integers, item: int) -> int:
    """The root of an item's set."""
    parent = parents[np.uint64(item)]
    while True:
        grandparent = parents[np.uint64(parent)]
        if grandparent == parent:
            return int(parent)
        # A race here is harmless: the item is no root, and any ancestor is a valid parent.
        parents[np.uint64(item)] = grandparent
        item, parent = grandparent, parents[np.uint64(grandparent)]


@inline
def union(parents: Integers, ranks: Integers, one: int, other: int) -> int:
    """Merge two sets. A set's root is its item of lowest rank, in whatever order it grew.

    Return the root that is one no more, or -1 if the sets were one already.
    """
    while True:
        one, other = find(parents, one), find(parents, other)
        if one == other:
            return -1
        low, high = (one, other) if ranks[one] < ranks[other] else (other, one)
        if compare_and_swap(parents, high, high, low):
            return high
