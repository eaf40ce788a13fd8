"""Gives points that are not core to a cluster that reaches them; also serves `predict`."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.numbering import NOISE
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, pick, value_at
from periclust.spatial.queue import TWIG_SLOTS, Queue, measure_round, queue_points, requeue
from periclust.spatial.tree import Tree
from periclust.spatial.walk import Search, Walk, descend, facing, is_twig, start_walk


class Leaders(NamedTuple):
    """Numbers that rank the clusters of a tree of core points."""

    of_slots: Integers
    lowest: Integers  # per node

    @classmethod
    def of(cls, cores: Tree, of_slots: Integers, lowest_of_leaves: Integers) -> "Leaders":
        return cls(of_slots, cores.fold(np.minimum, lowest_of_leaves))


class _Closest(NamedTuple):
    """Scratch for the rule "nearest": per slot of the twig in hand, the best core point so far."""

    slots: Integers
    distances: Floats


def attach_borders(
    search: Search, queries: Tree, cores: Tree, leaders: Leaders, rule: str, verdicts: Integers
) -> None:
    """Record the verdict of each query row that has a core point within eps."""
    if not (queries.occupied[-1] and cores.occupied[-1]):
        return

    def attach(walk: Walk, start: int, stop: int) -> None:
        chosen, closest = np.empty(TWIG_SLOTS, np.int64), None
        if rule == "nearest":
            closest = _Closest(np.empty_like(chosen), np.empty(TWIG_SLOTS))
        queue = Queue.suited_to(walk.space)
        _attach_twigs(walk, queue, queries, cores, leaders, chosen, closest, verdicts, start, stop)

    search.over_twigs("Attaching borders", queries, cores, attach)


@kernel
def _attach_twigs(
    walk: Walk,
    queue: Queue,
    queries: Tree,
    cores: Tree,
    leaders: Leaders,
    chosen: Integers,  # per slot of the twig in hand, the best leader so far
    closest: _Closest | None,
    verdicts: Integers,
    start: int,
    stop: int,
) -> None:
    for twig in range(start, stop):
        for point in range(TWIG_SLOTS):
            chosen[point] = NOISE
        # Only a leader below the ceiling, at a distance up to the reach, can still win a point.
        ceiling, reach, n_visits = NOISE, walk.limit, 0
        space, size = start_walk(walk, queries, twig, cores)
        while size:
            size -= 1
            node = walk.nodes[size]
            if leaders.lowest[node] >= ceiling or walk.gaps[size] > reach:
                continue
            if not is_twig(cores, node):
                bottom, size = size, descend(walk, size, space, queries, twig, cores, node)
                if closest is not None and size > bottom and _is_one_point(cores, node):
                    size = bottom + 1
                continue
            near = facing(space, reach, queries, twig, cores, node)
            _attach_pair(queue, near, reach, queries, twig, cores, node, leaders, chosen, closest)
            n_visits += 1
            if n_visits & (n_visits - 1) == 0 or n_visits % 32 == 0:
                ceiling, reach = _loosest_bounds(queries, twig, chosen, closest, walk.limit)

        for lane in bits(queries.occupied[twig]):
            leaf = queries.first_child[twig] + lane
            for point in bits(queries.occupied[leaf]):
                verdict = 2 * chosen[lane * WIDTH + point] + 1
                verdicts[queries.rows[leaf * WIDTH + point]] = verdict if verdict < NOISE else NOISE


@inline
def _attach_pair(
    queue: Queue,
    space: Space,
    limit: float,
    queries: Tree,
    twig: int,
    cores: Tree,
    other: int,
    leaders: Leaders,
    chosen: Integers,
    closest: _Closest | None,
) -> None:
    size = queue_points(queue, space, limit, queries, twig, cores, other)
    while size:
        measure_round(queue, size, space, limit, queries, twig, cores, other)
        n_waiting = 0
        for entry in range(size):
            point, leaf, found = queue.points[entry], queue.met[entry], queue.found[entry]
            if closest is None:
                if found and leaders.lowest[leaf] < chosen[point]:
                    for core in bits(found):
                        leader = leaders.of_slots[leaf * WIDTH + core]
                        chosen[point] = leader if leader < chosen[point] else chosen[point]
                wants_more = leaders.lowest[other] < chosen[point]
            else:
                slot = queries.first_child[twig] * WIDTH + point
                distances = between_points(space, queries.points, slot, cores.points, leaf)
                if chosen[point] != NOISE:
                    found &= distances <= closest.distances[point]
                for core in bits(found):
                    candidate, distance = leaf * WIDTH + core, value_at(distances, core)
                    if chosen[point] == NOISE or _is_closer(
                        cores.points, candidate, distance, closest, point
                    ):
                        closest.slots[point], closest.distances[point] = candidate, distance
                        chosen[point] = leaders.of_slots[candidate]
                wants_more = True
            n_waiting = requeue(queue, entry, n_waiting, wants_more)
        size = n_waiting


@inline
def _is_closer(points: Floats, core: int, distance: float, closest: _Closest, point: int) -> bool:
    """Ties go to the lowest coordinates, so that the order of the rows cannot matter."""
    if distance != closest.distances[point]:
        return bool(distance < closest.distances[point])
    for axis in range(points.shape[1]):
        difference = pick(points, core, axis) - pick(points, closest.slots[point], axis)
        if difference:
            return bool(difference < 0)
    return False


@inline
def _loosest_bounds(
    queries: Tree, twig: int, chosen: Integers, closest: _Closest | None, limit: float
) -> tuple[int, float]:
    ceiling, reach = 0, 0.0
    for lane in bits(queries.occupied[twig]):
        for point in bits(queries.occupied[queries.first_child[twig] + lane]):
            index = lane * WIDTH + point
            if chosen[index] == NOISE:
                return NOISE, limit
            if closest is None:
                ceiling, reach = max(ceiling, chosen[index]), limit
            else:
                ceiling, reach = NOISE, max(reach, closest.distances[index])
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
