"""Gives points that are not core to a cluster that reaches them; also serves `predict`."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.numbering import NOISE, as_border
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, empty_blocks, fill, load, pick, store, value_at
from periclust.spatial.components import Leaders
from periclust.spatial.queue import TWIG_SLOTS, Queue, measure_round, queue_points, requeue
from periclust.spatial.screen import Screen
from periclust.spatial.tree import Tree
from periclust.spatial.walk import (
    Search,
    Walk,
    descend,
    facing,
    is_twig,
    is_worth_opening,
    start_walk,
)


class _Choices(NamedTuple):
    """Scratch: per slot of the twig in hand, the best leader so far, or NOISE."""

    leaders: Floats
    lanes: Floats  # the same, as blocks


class _Closest(NamedTuple):
    """Scratch for the rule "nearest": the core point behind each choice."""

    slots: Integers
    distances: Floats


def attach_borders(
    search: Search,
    screen: Screen | None,
    queries: Tree,
    cores: Tree,
    leaders: Leaders,
    rule: str,
    raw_labels: Integers,
) -> None:
    """Record the raw label of each query row that has a core point within eps."""
    if not (queries.occupied[-1] and cores.occupied[-1]):
        return
    asking = queries._replace(occupied=queries.occupied.copy())  # narrowed for each visit

    def attach(walk: Walk, start: int, stop: int) -> None:
        queue, blocks, closest = Queue.empty(screen), empty_blocks(WIDTH, 1), None
        if rule == "nearest":
            closest = _Closest(np.empty(TWIG_SLOTS, np.int64), np.empty(TWIG_SLOTS))
        choices = _Choices(blocks.ravel(), blocks)
        _attach_twigs(
            walk,
            queue,
            queries.occupied,
            asking,
            cores,
            leaders,
            choices,
            closest,
            raw_labels,
            start,
            stop,
        )

    search.over_twigs("Attaching borders", queries, cores, attach)


@kernel
def _attach_twigs(
    walk: Walk,
    queue: Queue,
    everyone: Integers,
    asking: Tree,
    cores: Tree,
    leaders: Leaders,
    choices: _Choices,
    closest: _Closest | None,
    raw_labels: Integers,
    start: int,
    stop: int,
) -> None:
    for twig in range(start, stop):
        for lane in range(WIDTH):
            store(choices.lanes, lane, 0, fill(NOISE))
        reach = walk.limit  # how far off a core point can still win
        space, size = start_walk(walk, asking, twig, cores)
        while size:
            size -= 1
            node = walk.nodes[size]
            if closest is None:
                if not _ask_those_above(leaders.lowest[node], choices, everyone, asking, twig):
                    continue
            elif walk.gaps[size] > reach:
                continue
            if is_twig(cores, node):
                near = facing(space, reach, asking, twig, cores, node)
                _attach_pair(
                    queue, near, reach, asking, twig, cores, node, leaders, choices.leaders, closest
                )
                if closest is not None:
                    reach = _longest_reach(asking, twig, choices.leaders, closest, walk.limit)
            elif is_worth_opening(space, reach, asking, twig, cores, node):
                size = descend(walk, size, space, asking, twig, cores, node)

        for lane in bits(everyone[twig]):
            leaf = asking.first_child[twig] + lane
            for point in bits(everyone[leaf] & (load(choices.lanes, lane, 0) < float(NOISE))):
                leader = choices.leaders[lane * WIDTH + point]
                raw_labels[asking.rows[leaf * WIDTH + point]] = as_border(int(leader))


@inline
def _ask_those_above(
    leader: int, choices: _Choices, everyone: Integers, asking: Tree, twig: int
) -> bool:
    """Narrow the twig to the points that a leader would be better for; say if there are any."""
    leaves = 0
    for lane in bits(everyone[twig]):
        leaf = asking.first_child[twig] + lane
        asking.occupied[leaf] = everyone[leaf] & (load(choices.lanes, lane, 0) > float(leader))
        leaves |= (asking.occupied[leaf] != 0) << lane
    asking.occupied[twig] = leaves
    return leaves != 0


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
    chosen: Floats,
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
def _longest_reach(
    queries: Tree, twig: int, chosen: Floats, closest: _Closest, limit: float
) -> float:
    reach = 0.0
    for lane in bits(queries.occupied[twig]):
        for point in bits(queries.occupied[queries.first_child[twig] + lane]):
            if chosen[lane * WIDTH + point] == NOISE:
                return limit
            reach = max(reach, closest.distances[lane * WIDTH + point])
    return reach
