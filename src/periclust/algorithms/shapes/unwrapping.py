"""Chooses for every member of a cluster the image that makes the cluster whole."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.shapes.gaps import cut_at_gaps
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.members import Members
from periclust.algorithms.shapes.seams import copy_across, link_pieces
from periclust.algorithms.shapes.windings import PARALLEL, Joints, assemble
from periclust.geometry.cell import Cell
from periclust.geometry.displacement import displacements
from periclust.geometry.lattice import Lattice
from periclust.geometry.mean import group_means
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
    wrapped: Floats, members: Members, cell: Cell, weights: Floats | None, workers: Workers
) -> Unwrapped:
    """Each member at its image nearest to the least-squares mean. `weights` are per place."""
    points, n_clusters = wrapped.take(members.rows, 0), len(members.labels)
    if n_clusters and cell.periodic.any() and (weights is None or weights.any()):
        clusters = np.repeat(np.arange(n_clusters), members.sizes)
        means = group_means(points, clusters, n_clusters, cell, weights, workers)
        means = np.nan_to_num(means)[clusters]
        lattice = Lattice.of(cell)
        shifts = means + displacements(means, points, cell) - points
        points += lattice.steps_in(shifts) @ lattice.vectors
    return Unwrapped.finite(points, n_clusters)


def along_links(
    wrapped: Floats, members: Members, cell: Cell, links: Links, workers: Workers
) -> Unwrapped:
    lattice = Lattice.of(cell)
    links = links.with_rounding(lattice)
    reach = links.reach(cell, lattice)
    bonds, spans, gap = links.bonds, links.spans, reach
    if spans is not None:
        gap = np.maximum(reach, np.abs(lattice.duals @ spans.T).max(axis=1, initial=0))
    whole, is_closed = cut_at_gaps(wrapped, members, lattice, gap, workers)
    unwrapped = Unwrapped.finite(whole, len(members.labels))
    if not is_closed.any():
        return unwrapped

    is_wide = np.zeros(len(is_closed), np.bool_)
    is_wide[np.flatnonzero(is_closed) // len(reach)] = True
    wide, places = is_wide.nonzero()[0], members.places(is_wide)
    sizes = members.starts[wide + 1] - members.starts[wide]
    # One cluster is one run of places, and is moved where it lies.
    points = whole[places[0] : places[-1] + 1] if len(wide) == 1 else whole.take(places, 0)
    clusters = np.repeat(np.arange(len(wide)), sizes)
    is_core = None if links.is_core is None else links.is_core[members.rows[places]]
    copies = copy_across(points, is_closed[wide].repeat(sizes, axis=0), lattice, reach)
    leaders, joints = link_pieces(points, clusters, is_core, copies, lattice, links, workers)
    if bonds is not None and spans is not None:
        index = np.full(len(wrapped), -1)
        index[members.rows[places]] = np.arange(len(places))
        is_inside = index[bonds[0]] >= 0
        starts, ends = index[bonds[:, is_inside]]
        steps = lattice.steps_in(points[starts] + spans[is_inside] - points[ends])
        joints = joints.and_(Joints(starts, ends, steps))
    windings = assemble(points, clusters, leaders, joints, lattice)
    if len(wide) > 1:
        whole[places] = points
    unwrapped.percolation[wide] = windings.ranks
    unwrapped.is_endless[wide] = (windings.bases**2).sum(axis=1) > PARALLEL
    return unwrapped
