"""Rules out leaves in 16-bit integers, where there are too many axes for boxes to.

In open space, |a - b|^2 = |a|^2 + |b|^2 - 2 a.b costs one product for every two axes. If any axis
is periodic, all are wound onto circles of 65,536 steps, where differences wrap by themselves.
Clipping and winding only bring points closer, rounding is allowed for, and a sum that overflows
belongs to a pair far apart. So no neighbour is ever ruled out.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, routine
from periclust.runtime.keys import (
    LAST_KEY,
    Keys,
    add_keys,
    dot,
    greater,
    keys_at_most,
    load_keys,
    scaled_gaps,
    subtract_keys,
)
from periclust.runtime.lanes import WIDTH, pick
from periclust.spatial.tree import Tree
from periclust.spatial.walk import Search

_FEWEST_AXES = 7
_MOST_STEPS = 2.0**40  # along a wound axis, so that floats keep their fractions


class Screen(NamedTuple):
    """Per leaf of two trees, a block of pairs. A last entry holds each point's share of a *score*.

    The score of two points falls from just below LAST_KEY as their squared distance grows.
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
        if queries.n_leaves < min(4, tree.n_leaves):
            return None
        root = math.sqrt(len(periods))
        eps_in_units = min(256 * root, 30_000)
        unit = math.sqrt(search.limit) / eps_in_units
        densities, factors = np.full(len(periods), 1 / unit), np.empty(0, np.int32)
        if is_wound:
            densities, factors = _wound(periods, unit)
        sample = tree.points[:: tree.n_leaves // 64 + 1, :, 0]
        origin = np.sort(sample, axis=0)[len(sample) // 2]

        def convert(points: Floats) -> Integers:
            blocks = np.zeros((len(points), (len(periods) + 3) // 2, WIDTH), np.int32)
            search.workers.map(
                "Indexing",
                lambda a, b: _convert(points[a:b], origin, densities, is_wound, blocks[a:b]),
                len(points),
                4096 // len(periods) + 1,
            )
            return blocks

        targets, square = convert(tree.points), (eps_in_units + 1.6 * root) ** 2
        least_score = LAST_KEY - 4 - int(min(square if is_wound else square / 2, LAST_KEY))
        asked = targets if queries.points is tree.points else convert(queries.points)
        return cls(asked, targets, factors, least_score)


def _wound(periods: Floats, unit: float) -> tuple[Floats, Integers]:
    """Steps per unit of length that wind a period a whole number of times, and their factors."""
    longest = 32_767 * unit  # of a circle, so that its factor fits into 16 bits
    with np.errstate(all="ignore"):
        circles = np.where(periods < np.inf, periods / np.ceil(periods / longest).clip(1), longest)
        densities = 65_536 / circles
        is_usable = (circles >= unit) & ((periods == np.inf) | (periods * densities < _MOST_STEPS))
    factors = np.zeros(len(periods) + len(periods) % 2, np.int16)
    factors[: len(periods)][is_usable] = circles[is_usable] / unit
    return np.where(is_usable, densities, 1.0), factors.view(np.int32)


def _convert(
    points: Floats, origin: Floats, densities: Floats, is_wound: bool, blocks: Integers
) -> None:
    most = _MOST_STEPS if is_wound else 32_767
    with np.errstate(over="ignore"):
        steps = np.rint(((points - origin[:, None]) * densities[:, None]).clip(-most, most))
    whole, halves = steps.astype(np.int64), blocks.view(np.int16)
    halves[:, :-1, 0::2] = whole[:, 0::2]
    halves[:, : len(origin) // 2, 1::2] = whole[:, 1::2]
    blocks[:, -1] = LAST_KEY // 2 - (
        0 if is_wound else (np.einsum("lap,lap->lp", whole, whole) + 1) // 2
    )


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
            if keys_at_most(least, greater(greater(of_a, of_b), greater(of_c, of_d))):
                mask_a |= (keys_at_most(least, of_a) != 0) << lane
                mask_b |= (keys_at_most(least, of_b) != 0) << lane
                mask_c |= (keys_at_most(least, of_c) != 0) << lane
                mask_d |= (keys_at_most(least, of_d) != 0) << lane
        partners[first], partners[first + 1] = mask_a, mask_b
        partners[first + 2], partners[first + 3] = mask_c, mask_d


@inline
def _scores(
    screen: Screen, is_wound: bool, a: int, b: int, c: int, d: int, leaf: int
) -> tuple[Keys, Keys, Keys, Keys]:
    """Of the points in four slots with those of a leaf."""
    queries, n_pairs = screen.queries, screen.queries.shape[1] - 1
    shares = load_keys(screen.targets, leaf, n_pairs)
    of_a, of_b = (
        add_keys(shares, pick(queries, a, n_pairs)),
        add_keys(shares, pick(queries, b, n_pairs)),
    )
    of_c, of_d = (
        add_keys(shares, pick(queries, c, n_pairs)),
        add_keys(shares, pick(queries, d, n_pairs)),
    )
    for pair in range(n_pairs):
        targets = load_keys(screen.targets, leaf, pair)
        of_a = _add_pair(of_a, screen, is_wound, a, pair, targets)
        of_b = _add_pair(of_b, screen, is_wound, b, pair, targets)
        of_c = _add_pair(of_c, screen, is_wound, c, pair, targets)
        of_d = _add_pair(of_d, screen, is_wound, d, pair, targets)
    return of_a, of_b, of_c, of_d


@inline
def _add_pair(
    scores: Keys, screen: Screen, is_wound: bool, slot: int, pair: int, targets: Keys
) -> Keys:
    if not is_wound:
        return add_keys(scores, dot(targets, pick(screen.queries, slot, pair)))
    gaps = scaled_gaps(targets, pick(screen.queries, slot, pair), screen.factors[pair])
    return subtract_keys(scores, dot(gaps, gaps))
