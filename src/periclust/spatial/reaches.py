"""Connected components where each pair has a cutoff of its own, by radii and by kinds.

Every point gets a *share* such that no link is longer than the shares of its ends together, and
every node the largest share in it. The walk prunes by those, so a large point widens only the
searches that it takes part in.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.space import Boxes, Space, between_points, nearest
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.bits import bits
from periclust.runtime.int_lanes import fill_lanes, lane_of_least
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, empty_blocks, load, look_up, pick
from periclust.runtime.workers import Workers
from periclust.spatial.tree import Tree, build_tree
from periclust.spatial.union_find import find, union
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    facing,
    is_twig,
    start_walk,
    starts_after,
    with_limit,
)

_SLACK = 1 + 1e-12  # rounding must not prune a pair that passes the exact test
_SPLIT = -1


class Reaches(NamedTuple):
    """Rows are linked within their two radii plus the cutoff of their kinds."""

    cutoffs: Floats  # by kind and kind; -inf for those that never link
    kinds: Integers = read_only(np.empty(0, np.int32))  # per row; without them, all are of kind 0
    radii: Floats = read_only(np.empty(0))  # per row; without them, all are 0

    @property
    def longest(self) -> float:
        return float(max(self.cutoffs.max() + 2 * self.radii.max(initial=0), 0))

    def of_rows(self, rows: Integers) -> "Reaches":
        kinds, radii = (read_only(own.take(rows)) if len(own) else own for own in self[1:])
        return Reaches(self.cutoffs, kinds, radii)

    def between(self, starts: Integers, ends: Integers) -> Floats:
        """The cutoff of each pair of rows."""
        kinds = (self.kinds[starts], self.kinds[ends]) if len(self.kinds) else (0, 0)
        radii = self.radii[starts] + self.radii[ends] if len(self.radii) else np.zeros(len(ends))
        return np.asarray(radii + self.cutoffs[kinds])

    def shares(self) -> Floats:
        """Per kind. A rare kind bears the excess of its long links, and spares the common ones."""
        sample = self.kinds[:: len(self.kinds) // 4096 + 1]
        counts = np.bincount(sample, minlength=len(self.cutoffs)) + 1
        shares = np.full(len(counts), np.inf)
        for kind in np.argsort(-counts, kind="stable"):
            own = self.cutoffs[kind]
            fair = min((own * counts / (counts + counts[kind]))[own >= 0], default=0)
            shares[kind] = max(fair, own[kind] / 2, (own - shares).max())
        return shares


NEVER = Reaches(np.full((1, 1), -np.inf))


class _BySlot(NamedTuple):
    cutoffs: Floats
    kinds: Integers
    radii: Floats  # a block per leaf
    shares: Floats  # a block per node, with those of its points or children
    largest: Floats  # share, per node
    parents: Integers
    same_set: Integers  # the lanes of its leaf that are known to be in a slot's set
    anchors: Integers  # per leaf, a slot in whose set all of it is known to be, or _SPLIT


def components(coordinates: Floats, cell: Cell, reaches: Reaches, workers: Workers) -> Integers:
    """The lowest row of each row's component, by Euclidean distances in a compact cell."""
    can_link = (reaches.cutoffs > -np.inf).any(axis=1)
    if can_link.all() or (can_link.any() and can_link.take(reaches.kinds).all()):
        return _link(build_tree(coordinates, workers), len(coordinates), cell, reaches, workers)
    leaders = np.arange(len(coordinates), dtype=np.uint32)
    if len(rows := np.flatnonzero(can_link.take(reaches.kinds))):
        tree = build_tree(read_only(coordinates.take(rows, 0)), workers)
        leaders[rows] = rows[_link(tree, len(rows), cell, reaches.of_rows(rows), workers)]
    return leaders


def _link(tree: Tree, n_rows: int, cell: Cell, reaches: Reaches, workers: Workers) -> Integers:
    n_leaves, n_nodes, n_slots = tree.n_leaves, len(tree.occupied), len(tree.rows)
    own = _BySlot(
        reaches.cutoffs,
        np.empty(n_slots, np.int32),
        empty_blocks(n_leaves, 1),
        empty_blocks(n_nodes, 1),
        np.empty(n_nodes),
        np.empty(n_slots, np.uint32),
        np.empty(n_slots, np.int16),
        np.empty(n_leaves, np.int64),
    )
    shares, chunk = reaches.shares(), workers.share(n_leaves, most=1 << 16)
    workers.map(
        "Linking", lambda a, b: _fill(tree.rows, reaches, shares, own, a, b), n_leaves, chunk
    )
    own.largest[:] = tree.fold(np.maximum, own.largest[:n_leaves], workers)
    children = tree.first_child[n_leaves:, None] + np.arange(WIDTH)
    own.shares[n_leaves:, 0] = own.largest.take(children, mode="clip")

    search = Search(Space.of(cell, None, reaches.longest), math.inf, workers)
    search.over_twigs(
        "Linking", tree, tree, lambda w, a, b: _link_within_leaves(w, tree, own, a, b)
    )
    search.over_twigs("Linking", tree, tree, lambda w, a, b: _link_twigs(w, tree, own, a, b))
    leaders = np.empty(n_rows, np.uint32)
    naming = tree.occupied, tree.rows, own.parents, leaders
    workers.map("Linking", lambda a, b: _name_leaders(*naming, a, b), n_leaves, chunk)
    return leaders


@kernel
def _fill(
    rows: Integers, reaches: Reaches, shares: Floats, own: _BySlot, start: int, stop: int
) -> None:
    for leaf in range(start, stop):
        largest = 0.0
        for lane in range(WIDTH):
            slot = leaf * WIDTH + lane
            kind = reaches.kinds[rows[slot]] if len(reaches.kinds) else 0
            radius = reaches.radii[rows[slot]] if len(reaches.radii) else 0.0
            own.kinds[slot], own.radii[leaf, 0, lane] = kind, radius
            own.shares[leaf, 0, lane] = share = (radius + shares[kind]) * _SLACK
            largest = max(largest, share)
        own.largest[leaf] = largest


@kernel
def _link_twigs(walk: Walk, tree: Tree, own: _BySlot, start: int, stop: int) -> None:
    """Link each twig with itself and with those before it."""
    for twig in range(start, stop):
        widest = own.largest[twig] + own.largest[len(own.largest) - 1]
        space, size = start_walk(with_limit(walk, widest * widest), tree, twig, tree)
        while size:
            size -= 1
            node = walk.nodes[size]
            reach = own.largest[twig] + own.largest[node]
            if walk.gaps[size] > reach * reach or starts_after(tree, node, twig):
                continue
            if is_twig(tree, node):
                near = facing(space, reach * reach, tree, twig, tree, node)
                _link_pair(near, tree, own, twig, node)
            else:
                size = descend(with_limit(walk, reach * reach), size, space, tree, twig, tree, node)
        _anchor_leaves(tree, own, twig)


@inline
def _within(gaps: Lanes, share: float, tree: Tree, own: _BySlot, node: int) -> int:
    """The mask of a node's points or children that may be linked across these gaps."""
    reach = load(own.shares, node, 0) + share
    return int((gaps <= reach * reach) & tree.occupied[node])


@inline
def _leaves_near(space: Space, tree: Tree, own: _BySlot, node: int, twig: int) -> int:
    gaps = nearest(space, tree.boxes, tree.place[node], tree.boxes, twig - tree.n_leaves)
    return _within(gaps, own.largest[node], tree, own, twig)


@inline
def _linked(space: Space, tree: Tree, own: _BySlot, slot: int, leaf: int) -> int:
    """The mask of a leaf's points that a point is linked to. This test alone decides a pair."""
    squares = between_points(space, tree.points, slot, tree.points, leaf)
    limits = load(own.radii, leaf, 0) + pick(own.radii, slot, 0)
    if len(own.cutoffs) == 1:
        limits = limits + own.cutoffs[0, 0]
    else:
        limits = limits + look_up(own.cutoffs[own.kinds[slot]], own.kinds, leaf)
    bounds = limits * abs(limits)
    found = squares <= bounds * _SLACK
    if found != (squares * _SLACK < bounds):  # only near a tie is the slow root needed
        found = math.sqrt(squares) <= limits
    return int(found & tree.occupied[leaf])


@kernel
def _link_within_leaves(walk: Walk, tree: Tree, own: _BySlot, start: int, stop: int) -> None:
    for twig in range(start, stop):
        space = facing(walk.space, 4 * own.largest[twig] ** 2, tree, twig, tree, twig)
        for lane in bits(tree.occupied[twig]):
            leaf = tree.first_child[twig] + lane
            left = tree.occupied[leaf]
            while left:
                group = frontier = left & -left
                while frontier and group != left:
                    found = _linked(space, tree, own, leaf * WIDTH + lowest_bit(frontier), leaf)
                    frontier = frontier & (frontier - 1) | found & ~group
                    group |= found
                root = leaf * WIDTH + lane_of_least(tree.rows, leaf, group)
                fill_lanes(own.parents, leaf, group, root)
                fill_lanes(own.same_set, leaf, group, group)
                own.anchors[leaf] = root if group == tree.occupied[leaf] else _SPLIT
                left &= ~group


@inline
def _link_pair(space: Space, tree: Tree, own: _BySlot, twig: int, other: int) -> None:
    for lane in bits(_leaves_near(space, tree, own, other, twig)):
        leaf = tree.first_child[twig] + lane
        partners = _leaves_near(space, tree, own, leaf, other)
        for partner in bits(partners & (1 << lane) - 1 if twig == other else partners):
            _link_leaves(space, tree, own, leaf, tree.first_child[other] + partner)


@inline
def _link_leaves(space: Space, tree: Tree, own: _BySlot, leaf: int, other: int) -> None:
    anchor, other_anchor = own.anchors[leaf], own.anchors[other]
    are_whole = min(anchor, other_anchor) != _SPLIT
    if are_whole and find(own.parents, anchor) == find(own.parents, other_anchor):
        return
    gaps = nearest(space, tree.boxes, tree.place[other], Boxes(tree.points, tree.points), leaf)
    for lane in bits(_within(gaps, own.largest[other], tree, own, leaf)):
        found = _linked(space, tree, own, leaf * WIDTH + lane, other)
        while found:
            partner = other * WIDTH + lowest_bit(found)
            union(own.parents, tree.rows, leaf * WIDTH + lane, partner)
            if are_whole:
                return
            found &= ~own.same_set[partner]


@inline
def _anchor_leaves(tree: Tree, own: _BySlot, twig: int) -> None:
    """Mark the leaves that are in one set. A thread that misses a mark only does extra work."""
    for lane in bits(tree.occupied[twig]):
        leaf = tree.first_child[twig] + lane
        if own.anchors[leaf] == _SPLIT:
            root = find(own.parents, leaf * WIDTH)
            for point in bits(tree.occupied[leaf]):
                if find(own.parents, leaf * WIDTH + point) != root:
                    root = _SPLIT
                    break
            own.anchors[leaf] = root


@kernel
def _name_leaders(
    occupied: Integers, rows: Integers, parents: Integers, leaders: Integers, start: int, stop: int
) -> None:
    for leaf in range(start, stop):
        for point in bits(occupied[leaf]):
            leaders[rows[leaf * WIDTH + point]] = rows[find(parents, leaf * WIDTH + point)]
