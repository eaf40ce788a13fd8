"""Rules out leaves in 16-bit integers, where there are too many axes for boxes to.

In open space, |a - b|^2 = |a|^2 + |b|^2 - 2 a.b costs one product for every two axes. If any axis
is periodic, all are wound onto the circles of a `Quantizer`. Clipping and winding only bring points
closer, rounding is allowed for, and a sum that overflows belongs to a pair far apart. So no
neighbour is ever ruled out.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.int_lanes import MAX_INT, MAX_SHORT, IntLanes, dot, squared_gaps
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.lanes import WIDTH, load, pick
from periclust.spatial.quantizing import Quantizer, in_steps
from periclust.spatial.tree import Tree
from periclust.spatial.walk import Search

_FEWEST_AXES = 7


class Screen(NamedTuple):
    """Per leaf of two trees, a block of pairs. A last entry holds each point's share of a *score*.

    The score of two points falls from just below MAX_INT as their squared distance grows.
    """

    queries: Integers
    targets: Integers
    factors: Integers  # pairs, if axes are wound: 65,536 times the length of a step
    least_score: int  # of neighbours

    @classmethod
    def between(cls, search: Search, queries: Tree, tree: Tree) -> "Screen | None":
        """None where a screen does not apply, or would not pay for its making."""
        periods, is_wound = search.space.periods, search.space.wraps
        if len(periods) < _FEWEST_AXES or search.space.norm is not None:
            return None
        if search.space.gates is not None or queries.n_leaves < min(4, tree.n_leaves):
            return None
        root = math.sqrt(len(periods))
        eps_in_units = min(256 * root, 30_000)
        unit = math.sqrt(search.limit) / eps_in_units
        sample = tree.points[:: tree.n_leaves // 64 + 1, :, 0]
        origin = np.sort(sample, axis=0)[len(sample) // 2]
        quantizer = Quantizer.for_unit(origin, periods, unit)
        if not is_wound:  # then a step is the unit itself, and needs no factor
            densities, no_factors = np.full(len(periods), 1 / unit), np.empty(0, np.int32)
            quantizer = quantizer._replace(densities=densities, factors=no_factors)

        def convert(points: Floats) -> Integers:
            blocks = np.zeros((len(points), (len(periods) + 3) // 2, WIDTH), np.int32)
            search.workers.map(
                "Indexing",
                lambda a, b: _quantize(
                    quantizer, points[a:b], blocks[a:b], blocks[a:b].view(np.int16)
                ),
                len(points),
                4096 // len(periods) + 1,
            )
            return blocks

        targets, square = convert(tree.points), (eps_in_units + 1.6 * root) ** 2
        least_score = MAX_INT - 4 - int(min(square if is_wound else square / 2, MAX_INT))
        asked = targets if queries.points is tree.points else convert(queries.points)
        return cls(asked, targets, quantizer.factors, least_score)


@kernel
def _quantize(quantizer: Quantizer, points: Floats, blocks: Integers, shorts: Integers) -> None:
    """`shorts` are the blocks, viewed as 16-bit numbers."""
    for leaf in range(len(points)):
        for lane in range(WIDTH):
            square = 0
            for axis in range(points.shape[1]):
                steps = int(np.rint(in_steps(quantizer, points[leaf, axis, lane], axis)))
                if not len(quantizer.factors):
                    steps = min(max(steps, -MAX_SHORT), MAX_SHORT)
                    square += steps * steps
                shorts[leaf, axis // 2, 2 * lane + axis % 2] = steps
            blocks[leaf, -1, lane] = MAX_INT // 2 - (square + 1) // 2


@routine
def screen_points(
    screen: Screen,
    first_leaf: int,
    points: Integers,
    size: int,
    tree: Tree,
    other: int,
    partners: Integers,
) -> None:
    """For `size` points of a twig, mask the leaves of another twig that may hold neighbours."""
    first_slot, least = first_leaf * WIDTH, screen.least_score
    for first in range(0, size, 4):  # four points share each load of the targets
        a, b = first_slot + points[first], first_slot + points[min(first + 1, size - 1)]
        c = first_slot + points[min(first + 2, size - 1)]
        d = first_slot + points[min(first + 3, size - 1)]
        mask_a = mask_b = mask_c = mask_d = 0
        for lane in bits(tree.occupied[other]):
            leaf = tree.first_child[other] + lane
            if len(screen.factors):  # decided out here, so that the sums stay in registers
                of_a, of_b, of_c, of_d = _scores(screen, True, a, b, c, d, leaf)
            else:
                of_a, of_b, of_c, of_d = _scores(screen, False, a, b, c, d, leaf)
            if least <= max(max(of_a, of_b), max(of_c, of_d)):
                mask_a |= ((least <= of_a) != 0) << lane
                mask_b |= ((least <= of_b) != 0) << lane
                mask_c |= ((least <= of_c) != 0) << lane
                mask_d |= ((least <= of_d) != 0) << lane
        partners[first], partners[first + 1] = mask_a, mask_b
        partners[first + 2], partners[first + 3] = mask_c, mask_d


@inline
def _scores(
    screen: Screen, is_wound: bool, a: int, b: int, c: int, d: int, leaf: int
) -> tuple[IntLanes, IntLanes, IntLanes, IntLanes]:
    """Of the points in four slots with those of a leaf."""
    queries, n_pairs = screen.queries, screen.queries.shape[1] - 1
    shares = load(screen.targets, leaf, n_pairs)
    of_a = shares + pick(queries, a, n_pairs)
    of_b = shares + pick(queries, b, n_pairs)
    of_c = shares + pick(queries, c, n_pairs)
    of_d = shares + pick(queries, d, n_pairs)
    for pair in range(n_pairs):
        targets = load(screen.targets, leaf, pair)
        of_a = _add_pair(of_a, screen, is_wound, a, pair, targets)
        of_b = _add_pair(of_b, screen, is_wound, b, pair, targets)
        of_c = _add_pair(of_c, screen, is_wound, c, pair, targets)
        of_d = _add_pair(of_d, screen, is_wound, d, pair, targets)
    return of_a, of_b, of_c, of_d


@inline
def _add_pair(
    scores: IntLanes, screen: Screen, is_wound: bool, slot: int, pair: int, targets: IntLanes
) -> IntLanes:
    own = pick(screen.queries, slot, pair)
    if not is_wound:
        return scores + dot(targets, own)
    return scores - squared_gaps(targets, own, screen.factors[pair])
