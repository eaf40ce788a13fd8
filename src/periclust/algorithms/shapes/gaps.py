"""Makes a cluster whole without looking at its links, wherever it leaves a gap in the cell.

No link crosses an empty slab that is wider than the cutoff, so the cluster can be cut open there.
That settles nearly all clusters in one pass.
"""

import numpy as np

from periclust.algorithms.shapes.members import Members, Run, by_large_cluster, over_runs
from periclust.geometry.cell import Cell
from periclust.geometry.lattice import Lattice, fraction_of
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers

_N_SLABS = 62  # one bit each


def cut_at_gaps(
    points: Floats, members: Members, cell: Cell, reach: Floats, workers: Workers
) -> tuple[Floats, Flags]:
    """The wrapped points by place, and per cluster and vector whether no gap was found.

    `reach` is the largest fraction of each vector that a link can span.
    """
    whole, runs = np.empty((len(members.rows), points.shape[1])), members.runs
    lattice, one_thread = Lattice.of(cell), Workers(1, 0)
    is_closed = np.zeros((len(members.labels), len(reach)), np.bool_)

    def cut(run: Run, slabs: Integers) -> None:
        _cut(whole, run.starts, lattice, reach, slabs, is_closed[run.clusters])

    def survey(run: Run) -> Integers:
        slabs = np.empty((len(run.starts) - 1, len(reach)), np.int64)
        own = points.take(members.rows[run.places], 0, whole[run.places], "clip")
        if not np.may_share_memory(wrapped := wrap(own, cell, one_thread), own):
            own[:] = wrapped
        _survey(whole, run.starts, lattice, slabs)
        if not run.is_part:
            cut(run, slabs)
        return slabs[:1].copy()

    surveys = by_large_cluster(runs, over_runs(survey, runs, workers))
    if slabs := {own: np.bitwise_or.reduce(np.array(parts)) for own, parts in surveys.items()}:
        parts = [run for run in runs if run.is_part]
        over_runs(lambda run: cut(run, slabs[run.clusters.start]), parts, workers)
    return whole, is_closed


@kernel
def _survey(whole: Floats, starts: Integers, lattice: Lattice, slabs: Integers) -> None:
    """Mark the slabs that each cluster occupies along each vector."""
    for cluster in range(len(slabs)):
        for vector in range(slabs.shape[1]):
            occupied = 0
            for place in range(starts[cluster], starts[cluster + 1]):
                occupied |= 1 << _slab(whole, place, lattice, vector)
            slabs[cluster, vector] = occupied


@kernel
def _cut(
    whole: Floats,
    starts: Integers,
    lattice: Lattice,
    reach: Floats,
    slabs: Integers,
    is_closed: Flags,
) -> None:
    for cluster in range(len(slabs)):
        for vector in range(len(reach)):
            occupied = slabs[cluster, vector]
            if not occupied & occupied - 1 and reach[vector] < 1 - 1 / _N_SLABS:
                continue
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
                for place in range(starts[cluster], starts[cluster + 1]):
                    if _slab(whole, place, lattice, vector) < cut:
                        for axis in range(whole.shape[1]):
                            whole[place, axis] += lattice.vectors[vector, axis]


@inline
def _slab(points: Floats, place: int, lattice: Lattice, vector: int) -> int:
    return min(int(fraction_of(points, place, lattice, vector) * _N_SLABS), _N_SLABS - 1)
