"""Rules out leaves by single-precision dot products, where there are too many axes for boxes to.

With |a - b|^2 = |a|^2 + |b|^2 - 2 a.b, a pair costs one fused operation per axis. The squares are
shrunk by more than all rounding can add, so no neighbour is ever ruled out.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, routine
from periclust.runtime.lanes import WIDTH, empty_blocks, fill, load, pick, store
from periclust.runtime.singles import any_at_most, load_singles, minus_product
from periclust.spatial.tree import Tree

_FEWEST_AXES = 10
_FARTHEST = 1e15  # in units of eps; its square still fits, and pulling points in is safe


class Screen(NamedTuple):
    """Scratch blocks for two twigs; a last axis holds each point's share of the squares."""

    queries: Floats
    targets: Floats

    @classmethod
    def suited_to(cls, space: Space) -> "Screen | None":
        n_axes = len(space.periods)
        if n_axes < _FEWEST_AXES or space.norm is not None:
            return None
        return cls(*(empty_blocks(WIDTH, n_axes + 1, np.float32) for _ in range(2)))


@routine
def screen_points(
    screen: Screen,
    limit: float,
    queries: Floats,
    first_leaf: int,
    leaves: int,
    points: Integers,
    size: int,
    tree: Tree,
    other: int,
    partners: Integers,
) -> None:
    """For `size` points of some leaves, mask the leaves of another twig that may hold neighbours.

    No period may matter between the two twigs.
    """
    n_axes, origin = queries.shape[1], first_leaf * WIDTH + points[0]
    for lane in bits(leaves):
        _convert(queries, first_leaf + lane, queries, origin, limit, screen.queries, lane)
    for lane in bits(tree.occupied[other]):
        leaf = tree.first_child[other] + lane
        _convert(tree.points, leaf, queries, origin, limit, screen.targets, lane)

    near = screen.queries
    for first in range(0, size, 4):  # four points share each load of the targets
        a, b = points[first], points[min(first + 1, size - 1)]
        c, d = points[min(first + 2, size - 1)], points[min(first + 3, size - 1)]
        mask_a = mask_b = mask_c = mask_d = 0
        for lane in bits(tree.occupied[other]):
            sum_a = sum_b = sum_c = sum_d = load_singles(screen.targets, lane, n_axes)
            for axis in range(n_axes):
                targets = load_singles(screen.targets, lane, axis)
                sum_a = minus_product(sum_a, targets, pick(near, a, axis))
                sum_b = minus_product(sum_b, targets, pick(near, b, axis))
                sum_c = minus_product(sum_c, targets, pick(near, c, axis))
                sum_d = minus_product(sum_d, targets, pick(near, d, axis))
            mask_a |= any_at_most(sum_a, -pick(near, a, n_axes)) << lane
            mask_b |= any_at_most(sum_b, -pick(near, b, n_axes)) << lane
            mask_c |= any_at_most(sum_c, -pick(near, c, n_axes)) << lane
            mask_d |= any_at_most(sum_d, -pick(near, d, n_axes)) << lane
        partners[first], partners[first + 1] = mask_a, mask_b
        partners[first + 2], partners[first + 3] = mask_c, mask_d


@inline
def _convert(
    points: Floats,
    leaf: int,
    origins: Floats,
    origin: int,
    limit: float,
    singles: Floats,
    lane: int,
) -> None:
    """Store a leaf in units of eps from a nearby origin, which keeps its digits."""
    n_axes, per_eps, squares = points.shape[1], 1 / math.sqrt(limit), fill(0.0)
    for axis in range(n_axes):
        offsets = (load(points, leaf, axis) - pick(origins, origin, axis)) * per_eps
        offsets = min(max(offsets, -_FARTHEST), _FARTHEST)
        store(singles, lane, axis, offsets)
        squares = squares + offsets * offsets
    margin = (n_axes + 8) * 2.0**-22
    store(singles, lane, n_axes, squares * ((1 - margin) / 2) - (1 + margin) / 4)
