"""Makes a cluster whole without looking at its links, wherever it leaves a gap in the cell.

No link crosses an empty slab that is wider than the cutoff, so the cluster can be cut open there.
That settles nearly all clusters in one pass.
"""

import numpy as np

from periclust.algorithms.shapes.members import Members
from periclust.geometry.lattice import Lattice, fraction_of
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers

_N_SLABS = 62  # one bit each


def cut_at_gaps(
    points: Floats, members: Members, lattice: Lattice, reach: Floats, workers: Workers
) -> tuple[Floats, Flags]:
    """The wrapped points by place, and per cluster and vector whether no gap was found.

    `reach` is the largest fraction of each vector that a link can span.
    """
    whole = np.empty((len(members.rows), points.shape[1]))
    is_closed = np.zeros((len(members.labels), len(reach)), np.bool_)
    listing = members.starts, members.rows
    members.over_clusters(
        lambda a, b: _cut(points, *listing, lattice, reach, whole, is_closed, a, b), workers
    )
    return whole, is_closed


@kernel
def _cut(
    points: Floats,
    starts: Integers,
    rows: Integers,
    lattice: Lattice,
    reach: Floats,
    whole: Floats,
    is_closed: Flags,
    first_cluster: int,
    stop: int,
) -> None:
    for place in range(starts[first_cluster], starts[stop]):
        row = np.uint64(rows[place])
        for axis in range(points.shape[1]):
            whole[np.uint64(place), axis] = points[row, axis]
    for cluster in range(first_cluster, stop):
        start, end = starts[cluster], starts[cluster + 1]
        for vector in range(len(reach)):
            if end - start == 1 and reach[vector] < 1:
                continue
            occupied = 0
            for place in range(start, end):
                occupied |= 1 << _slab(whole, place, lattice, vector)
            lowest = previous = cut = lowest_bit(occupied)
            widest = 0
            for slab in bits(occupied):
                if slab - previous - 1 > widest:
                    widest, cut = slab - previous - 1, slab
                previous = slab
            at_seam = lowest + _N_SLABS - previous - 1
            if max(widest, at_seam) <= reach[vector] * _N_SLABS:
                is_closed[cluster, vector] = True
            elif widest > at_seam:
                for place in range(start, end):
                    if _slab(whole, place, lattice, vector) < cut:
                        for axis in range(whole.shape[1]):
                            whole[place, axis] += lattice.vectors[vector, axis]


@inline
def _slab(points: Floats, place: int, lattice: Lattice, vector: int) -> int:
    return min(int(fraction_of(points, place, lattice, vector) * _N_SLABS), _N_SLABS - 1)
