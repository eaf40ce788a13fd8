"""Gives points that are not core to a cluster that reaches them; also serves `predict`."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.numbering import NOISE
from periclust.geometry.space import Boxes, Space, between_points
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, pick, value_at
from periclust.spatial.tree import Tree
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    facing,
    is_twig,
    leaves_near,
    points_near,
    start_walk,
)


class _Contest(NamedTuple):
    leaders: Integers  # per slot of the cores, a number that ranks its cluster
    lowest: Integers  # per node of the cores, its lowest leader
    by_distance: bool
    # Scratch, per slot of the twig in hand:
    winners: Integers  # the best core slot so far
    ceilings: Integers  # only a leader below this can still win
    reaches: Floats  # only a reduced distance up to this can still win


def attach_borders(
    search: Search, queries: Tree, cores: Tree, leaders: Integers, rule: str, verdicts: Integers
) -> None:
    """Record the verdict of each query row that has a core point within eps."""
    if not (queries.occupied[-1] and cores.occupied[-1]):
        return
    lowest = np.empty(cores.n_leaves, np.uint32)
    _lowest_per_leaf(leaders, lowest)
    lowest = cores.fold(np.minimum, lowest)

    def attach(walk: Walk, start: int, stop: int) -> None:
        scratch = np.empty(WIDTH**2, np.int64), np.empty(WIDTH**2, np.int64), np.empty(WIDTH**2)
        contest = _Contest(leaders, lowest, rule == "nearest", *scratch)
        _attach_twigs(walk, queries, cores, contest, verdicts, start, stop)

    search.over_twigs("Attaching borders", queries, cores, attach)


@kernel
def _lowest_per_leaf(leaders: Integers, lowest: Integers) -> None:
    for leaf in range(len(lowest)):
        least = leaders[leaf * WIDTH]
        for point in range(WIDTH):
            least = min(least, leaders[leaf * WIDTH + point])
        lowest[leaf] = least


@kernel
def _attach_twigs(
    walk: Walk,
    queries: Tree,
    cores: Tree,
    contest: _Contest,
    verdicts: Integers,
    start: int,
    stop: int,
) -> None:
    for twig in range(start, stop):
        if not queries.occupied[twig]:
            continue
        for index in range(WIDTH**2):
            contest.winners[index], contest.ceilings[index] = -1, NOISE
            contest.reaches[index] = walk.limit
        ceiling, reach = NOISE, walk.limit  # the loosest in the twig
        n_visits = 0
        space, size = start_walk(walk, queries, twig, cores)
        while size:
            size -= 1
            node = walk.nodes[size]
            if contest.lowest[node] >= ceiling or walk.gaps[size] > reach:
                continue
            if not is_twig(cores, node):
                bottom, size = size, descend(walk, size, space, queries, twig, cores, node)
                if size > bottom + 1 and _is_one_point(cores, node):
                    size = bottom + 1
                continue
            near = facing(space, walk.limit, queries, twig, cores, node)
            _contest_pair(near, walk.limit, queries, twig, cores, node, contest)
            n_visits += 1
            if n_visits % 16 == 0:
                ceiling, reach = _loosest_bounds(queries, twig, contest)

        for lane in bits(queries.occupied[twig]):
            leaf = queries.first_child[twig] + lane
            for point in bits(queries.occupied[leaf]):
                winner = contest.winners[lane * WIDTH + point]
                if winner >= 0:
                    verdicts[queries.rows[leaf * WIDTH + point]] = 2 * contest.leaders[winner] + 1


@inline
def _contest_pair(
    space: Space, limit: float, queries: Tree, twig: int, cores: Tree, other: int, contest: _Contest
) -> None:
    other_place, points = cores.place[other], Boxes(queries.points, queries.points)
    for lane in bits(leaves_near(space, limit, cores.boxes, other_place, queries, twig)):
        leaf = queries.first_child[twig] + lane
        for point in bits(points_near(space, limit, cores.boxes, other_place, queries, leaf)):
            slot, entry = leaf * WIDTH + point, lane * WIDTH + point
            if contest.lowest[other] >= contest.ceilings[entry]:
                continue
            for index in bits(
                leaves_near(space, contest.reaches[entry], points, slot, cores, other)
            ):
                partner = cores.first_child[other] + index
                if contest.lowest[partner] >= contest.ceilings[entry]:
                    continue
                distances = between_points(space, queries.points, slot, cores.points, partner)
                for core in bits((distances <= contest.reaches[entry]) & cores.occupied[partner]):
                    distance = value_at(distances, core)
                    _challenge(contest, entry, cores.points, partner * WIDTH + core, distance)


@inline
def _challenge(contest: _Contest, entry: int, points: Floats, core: int, distance: float) -> None:
    """Apply the border rule to one core point within eps."""
    if not contest.by_distance:
        if contest.leaders[core] < contest.ceilings[entry]:
            contest.winners[entry], contest.ceilings[entry] = core, contest.leaders[core]
        return
    winner = contest.winners[entry]
    wins = winner < 0 or distance < contest.reaches[entry]
    if not wins and distance == contest.reaches[entry]:
        for axis in range(points.shape[1]):
            if pick(points, core, axis) != pick(points, winner, axis):
                wins = pick(points, core, axis) < pick(points, winner, axis)
                break
    if wins:
        contest.winners[entry], contest.reaches[entry] = core, distance


@inline
def _loosest_bounds(queries: Tree, twig: int, contest: _Contest) -> tuple[int, float]:
    ceiling, reach = 0, 0.0
    for lane in bits(queries.occupied[twig]):
        for point in bits(queries.occupied[queries.first_child[twig] + lane]):
            ceiling = max(ceiling, contest.ceilings[lane * WIDTH + point])
            reach = max(reach, contest.reaches[lane * WIDTH + point])
    return ceiling, reach


@inline
def _is_one_point(tree: Tree, branch: int) -> bool:
    """Whether a branch holds only duplicates, so that any of its children stands for all."""
    if branch == len(tree.place) - 1:
        return False
    for axis in range(tree.points.shape[1]):
        place = tree.place[branch]
        if pick(tree.boxes.low, place, axis) != pick(tree.boxes.high, place, axis):
            return False
    return True
