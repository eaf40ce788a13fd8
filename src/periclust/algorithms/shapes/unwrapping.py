"""Chooses for every member of a cluster the image that makes the cluster whole."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.shapes.crossings import link_crossings
from periclust.algorithms.shapes.gaps import cut_at_gaps
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.members import Members, gathered, over_chunks
from periclust.algorithms.shapes.seams import Wide, copy_across, link_copies
from periclust.algorithms.shapes.windings import PARALLEL, Joints
from periclust.geometry.cell import Cell
from periclust.geometry.displacement import displacements
from periclust.geometry.lattice import Lattice
from periclust.geometry.mean import group_means
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.workers import Workers


class Unwrapped(NamedTuple):
    whole: Floats  # per place
    percolation: Integers  # per cluster
    is_endless: Flags  # per cluster and axis: whether some winding has a part along it

    @classmethod
    def finite(cls, whole: Floats, n_clusters: int) -> "Unwrapped":
        is_endless = np.zeros((n_clusters, whole.shape[1]), np.bool_)
        return cls(whole, np.zeros(n_clusters, np.int64), is_endless)


def around_means(
    given: Floats, members: Members, cell: Cell, weights: Floats | None, workers: Workers
) -> Unwrapped:
    """Each member at its image nearest to the least-squares mean. `weights` are per place."""
    points, n_clusters = (
        gathered(wrap(given, cell, workers), members.rows, workers),
        len(members.labels),
    )
    if n_clusters and cell.periodic.any() and (weights is None or weights.any()):
        _move_to_means(points, _owners(members.starts, workers), cell, weights, workers)
    return Unwrapped.finite(points, n_clusters)


def along_links(
    given: Floats, members: Members, cell: Cell, links: Links, workers: Workers
) -> Unwrapped:
    lattice = Lattice.of(cell)
    links = links.with_rounding(lattice)
    bonds, spans, gap = links.bonds, links.spans, (reach := links.reach(cell, lattice))
    if spans is not None:
        gap = np.maximum(reach, np.abs(lattice.duals @ spans.T).max(axis=1, initial=0))
    whole, is_closed = cut_at_gaps(given, members, cell, gap, workers)
    unwrapped = Unwrapped.finite(whole, len(members.labels))
    if not is_closed.any():
        return unwrapped

    chosen = np.unique(np.flatnonzero(is_closed) // len(reach))
    places, clusters = _places_of(chosen, members, workers)
    # One cluster is one run of places, and is moved where it lies.
    is_one = len(chosen) == 1
    points = whole[places[0] : places[-1] + 1] if is_one else gathered(whole, places, workers)
    rows = gathered(members.rows, places, workers)
    wide = Wide(points, clusters, is_closed[chosen], links.among(rows), lattice)
    if (copies := copy_across(wide, cell, reach, workers)) is not None:
        assembly = link_copies(wide, copies, workers)
    else:
        means = _move_to_means(points, clusters, cell, None, workers)
        assembly = link_crossings(wide, means, cell, workers)
    if bonds is not None and spans is not None:
        index = np.full(len(given), -1)
        index[rows] = np.arange(len(rows))
        is_inside = index[bonds[0]] >= 0
        starts, ends = index[bonds[:, is_inside]]
        steps = lattice.steps_in(points[starts] + spans[is_inside] - points[ends])
        assembly.join(Joints(starts, ends, steps))
    windings = assembly.move(points, workers)
    if not is_one:
        over_chunks(lambda part: whole.__setitem__(places[part], points[part]), len(rows), workers)
    unwrapped.percolation[chosen] = windings.ranks
    unwrapped.is_endless[chosen] = (windings.bases**2).sum(axis=1) > PARALLEL
    return unwrapped


def _owners(starts: Integers, workers: Workers) -> Integers:
    """The cluster of each place."""
    owners = np.empty(starts[-1], np.int64)

    def fill(part: slice) -> None:
        first, last = starts.searchsorted([part.start, part.stop - 1], "right") - 1
        sizes = np.diff(starts[first : last + 2].clip(part.start, part.stop))
        owners[part] = np.arange(first, last + 1).repeat(sizes)

    over_chunks(fill, len(owners), workers)
    return owners


def _places_of(chosen: Integers, members: Members, workers: Workers) -> tuple[Integers, Integers]:
    """The places of some clusters, and which of those each is in."""
    starts = np.append(0, members.sizes[chosen].cumsum())
    owners, offsets = _owners(starts, workers), members.starts[chosen] - starts[:-1]
    places = np.empty_like(owners)

    def fill(part: slice) -> None:
        np.add(np.arange(part.start, part.stop), offsets.take(owners[part]), out=places[part])

    over_chunks(fill, len(places), workers)
    return places, owners


def _move_to_means(
    points: Floats, clusters: Integers, cell: Cell, weights: Floats | None, workers: Workers
) -> Floats:
    """Move each point to its image nearest to its cluster's mean, and return the means."""
    lattice, wrapped = Lattice.of(cell), wrap(points, cell, workers)
    means = group_means(wrapped, clusters, int(clusters[-1]) + 1, cell, weights, workers)

    def move(part: slice) -> None:
        own, centers = points[part], np.nan_to_num(means.take(clusters[part], 0))
        ways = centers - own
        if cell.vectors is not None:  # rounding alone does not find the nearest image
            ways += displacements(centers, own, cell)
        own += lattice.steps_in(ways) @ lattice.vectors

    over_chunks(move, len(points), workers)
    return means
