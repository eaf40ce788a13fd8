"""Chooses for every member of a cluster the image that makes the cluster whole."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.shapes.gaps import Lattice, cut_at_gaps
from periclust.algorithms.shapes.members import Members
from periclust.algorithms.shapes.seams import copy_across, link_pieces
from periclust.algorithms.shapes.windings import PARALLEL, Joints, assemble
from periclust.geometry.displacement import displacements
from periclust.geometry.mean import group_means
from periclust.geometry.metric import Metric
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.workers import Workers


class Links(NamedTuple):
    """What holds a cluster together."""

    cutoff: float
    is_core: Flags | None = None  # per row; the other rows hang on their nearest core row
    bonds: Integers | None = None  # two rows of rows, linked by nearest image at any distance


class Unwrapped(NamedTuple):
    whole: Floats  # per place
    percolation: Integers  # per cluster
    is_endless: Flags  # per cluster and axis: whether some winding has a part along it

    @classmethod
    def finite(cls, whole: Floats, n_clusters: int) -> "Unwrapped":
        is_endless = np.zeros((n_clusters, whole.shape[1]), np.bool_)
        return cls(whole, np.zeros(n_clusters, np.int64), is_endless)


def around_means(
    wrapped: Floats, members: Members, metric: Metric, weights: Floats | None, workers: Workers
) -> Unwrapped:
    """Each member at its image nearest to the least-squares mean. `weights` are per place."""
    points, n_clusters = wrapped.take(members.rows, 0), len(members.labels)
    if n_clusters and metric.cell.periodic.any() and (weights is None or weights.any()):
        clusters = np.repeat(np.arange(n_clusters), members.sizes)
        means = group_means(points, clusters, n_clusters, metric.cell, weights, workers)
        means = np.nan_to_num(means)[clusters]
        lattice = Lattice.of(metric.cell)
        points += _steps_to_nearest(means, points, metric, lattice) @ lattice.vectors
    return Unwrapped.finite(points, n_clusters)


def along_links(
    wrapped: Floats, members: Members, metric: Metric, links: Links, workers: Workers
) -> Unwrapped:
    lattice = Lattice.of(metric.cell)
    cutoff, reach = _cutoff_and_reach(links.cutoff, metric, lattice)
    bonds, gap = links.bonds, reach
    if bonds is not None:
        spans = displacements(wrapped[bonds[0]], wrapped[bonds[1]], metric.cell) @ lattice.duals.T
        gap = np.maximum(reach, np.abs(spans).max(axis=0, initial=0))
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
    copies = copy_across(points, np.repeat(is_closed[wide], sizes, axis=0), lattice, reach)
    engine = OnTree(metric, cutoff)
    leaders, joints = link_pieces(points, clusters, is_core, copies, lattice, engine, workers)
    if bonds is not None:
        index = np.full(len(wrapped), -1)
        index[members.rows[places]] = np.arange(len(places))
        starts, ends = index[bonds[:, index[bonds[0]] >= 0]]
        steps = _steps_to_nearest(points[starts], points[ends], metric, lattice)
        joints = joints.and_(Joints(starts, ends, steps))
    windings = assemble(points, clusters, leaders, joints, lattice)
    if len(wide) > 1:
        whole[places] = points
    unwrapped.percolation[wide] = windings.ranks
    unwrapped.is_endless[wide] = (windings.bases**2).sum(axis=1) > PARALLEL
    return unwrapped


def _steps_to_nearest(starts: Floats, ends: Floats, metric: Metric, lattice: Lattice) -> Floats:
    """The lattice vectors that take each end to its image nearest to the start."""
    shifts = starts + displacements(starts, ends, metric.cell) - ends
    return np.asarray(np.rint(shifts @ lattice.duals.T))


def _cutoff_and_reach(cutoff: float, metric: Metric, lattice: Lattice) -> tuple[float, Floats]:
    """The cutoff for moved points, and the fraction of each vector that links need to span."""
    vectors, duals, origin = lattice
    if metric.divisors is not None:
        vectors, duals = vectors / metric.divisors, duals * metric.divisors
        origin = origin / metric.divisors
    # Moving a point by a period rounds it, which must not break a link of exactly the cutoff.
    cutoff += 4 * math.ulp(float(np.abs(vectors).sum() + np.abs(origin).sum()))
    if metric.cell.vectors is None:
        # A link over more than a period is a shorter one plus links of a point to its own image.
        return cutoff, np.minimum(cutoff * duals.sum(axis=1), 1 + 1e-9)
    longest = cutoff * len(origin) ** max(0.5 - 1 / metric.power, 0)
    return cutoff, min(longest, np.abs(vectors).sum()) * np.hypot.reduce(duals, axis=1)
