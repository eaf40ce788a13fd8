"""Follows links across the faces of a rectangular cell pair by pair, where copies are too many.

With many periodic axes and a wide cutoff, each point has hundreds of images in reach of the cell.
Instead, each cluster is centred and linked in open space, and only points near its faces search on.
"""

import math

import numpy as np

from periclust.algorithms.neighbors.searching import Targets
from periclust.algorithms.shapes.seams import Wide, core_leaders, hosts_of
from periclust.algorithms.shapes.windings import Assembly, Joints
from periclust.geometry.box import Box
from periclust.geometry.cell import Cell
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.workers import Workers

_BATCH = 1 << 20  # coordinates of the pairs that are listed at a time


def link_crossings(wide: Wide, means: Floats, cell: Cell, workers: Workers) -> Assembly:
    """Each point must lie within half a period of its cluster's mean."""
    points, clusters, is_closed, given, lattice = wide
    scaled, links = wide.apart(None, workers), given._replace(divisors=None)
    divisors = np.ones(points.shape[1]) if given.divisors is None else given.divisors
    periods = np.append(cell.periods / divisors, np.inf)[: scaled.shape[1]]
    torus = Box([side if side < math.inf else None for side in periods]).resolve(len(periods))
    is_core = np.ones(len(points), np.bool_) if links.is_core is None else links.is_core
    assembly = Assembly(clusters, core_leaders(scaled, is_core, links, workers), lattice)

    def join(starts: Integers, ends: Integers) -> None:
        assembly.join(Joints(starts, ends, lattice.steps_in(points[starts] - points[ends])))

    borders, hosts = hosts_of(scaled, is_core, torus, links, workers)
    join(hosts, borders)

    # One end of a link through a face is within half the cutoff of it.
    depths = (cell.periods / 2 - np.abs(points - means[clusters])) / divisors
    waiting = np.flatnonzero(is_core & (depths <= 0.501 * links.cutoff).any(axis=1))
    cores, n_queries = np.flatnonzero(is_core), 1
    if len(waiting):
        geometry = Geometry(torus, power=links.power)
        targets = Targets(geometry, read_only(scaled[cores]), workers.n_threads)
        waiting = np.random.default_rng(0).permutation(waiting)  # so that windings show early
    while len(waiting):
        queries, waiting = waiting[:n_queries], waiting[n_queries:]
        pairs = targets.within(read_only(scaled[queries]), links.cutoff)
        starts, ends = queries[pairs.i], cores[pairs.j]
        limits = np.full(len(starts), links.cutoff)
        if links.reaches is not None:
            limits = links.reaches.between(starts, ends)
            is_link = pairs.distance <= limits
            starts, ends, limits = starts[is_link], ends[is_link], limits[is_link]
        join(starts, ends)
        if 2 * links.cutoff >= periods.min():
            is_twice = _links_twice(scaled[ends] - scaled[starts], periods, limits, links.power)
            found, vectors = is_twice[:, torus.periodic].nonzero()
            steps = np.eye(len(lattice.vectors))
            firsts = np.unique(clusters[starts[found]] * len(steps) + vectors, return_index=True)[1]
            rows = starts[found[firsts]]
            assembly.join(Joints(rows, rows, steps[vectors[firsts]]))
        # More links can tell nothing of a cluster that is endless wherever it has no gap.
        waiting = waiting[(assembly.windings.ranks < is_closed.sum(axis=1))[clusters[waiting]]]
        fitting = n_queries * max(_BATCH // len(periods), len(cores)) // len(pairs)
        n_queries = max(min(2 * n_queries, fitting), 1)
    return assembly


def _links_twice(ways: Floats, periods: Floats, limits: Floats, power: float) -> Flags:
    """Per pair and axis, whether the long way round that axis alone is a link too."""
    with np.errstate(all="ignore"):
        gaps = np.abs(ways) % periods
        near = np.minimum(gaps, periods - gaps)
        near, far = near / limits[:, None], (periods - near) / limits[:, None]
        if power == math.inf:
            return np.asarray(far <= 1)
        near **= power
        return np.asarray(near.sum(axis=1, keepdims=True) - near + far**power <= 1)
