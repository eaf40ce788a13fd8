"""All atoms of a frame, placed so that clusters and molecules are whole."""

from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.shapes.bonds import Molecules, links_of
from periclust.algorithms.shapes.connecting import as_bonds
from periclust.algorithms.shapes.describing import Description, measure
from periclust.algorithms.shapes.links import Links
from periclust.geometry import checks
from periclust.geometry.cell import Cell
from periclust.geometry.lattice import Lattice
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.spatial.reaches import NEVER
from periclust.trajectory.frame import Frame


class Assembled(NamedTuple):
    frame: Frame
    labels: Integers  # for each of its rows


def shift_to_middle(measured: Description, cluster: int) -> Floats:
    """What brings a cluster to the middle of the cell, in each direction in which it ends."""
    lattice, is_endless = Lattice.of(measured.cell), np.isnan(measured.shapes.center[cluster])
    lengths = np.abs(lattice.duals)
    has_middle = (lengths * is_endless).sum(axis=1) <= 1e-9 * lengths.sum(axis=1)
    fractions = lattice.fractions(np.nan_to_num(measured.center[cluster]))
    return np.asarray((0.5 - fractions) * has_middle @ lattice.vectors)


def assembled(
    frame: Frame, labels: Integers, measured: Description, shift: Any, workers: Workers
) -> Assembled:
    """`measured` describes the frame's rows after the `shift`."""
    system, rows = frame.system or (frame, slice(None))
    system = system._replace(selected_from=None, system=None)
    own = np.full(len(system.positions), -1)
    own[rows] = labels
    if not len(own):
        return Assembled(system, own)
    points, cell = read_only(checks.as_points(system.positions)[0] + shift), measured.cell
    placed = np.array(wrap(points, cell, workers))
    placed[own >= 0] = _in_rows(measured.positions(), rows, points.shape)[own >= 0]
    if system.groups is None:
        return Assembled(system._replace(positions=placed), own)

    # A cluster that has a whole form keeps it. The rest of each molecule follows such an atom.
    shapes, groups = measured.shapes, np.unique(system.groups, return_inverse=True)[1]
    is_fixed = np.append((shapes.percolation == 0) & (shapes.size > 1), False)[own]
    anchors = np.full(groups.max() + 1, -1)
    for candidates in (own >= 0).nonzero()[0], is_fixed.nonzero()[0]:
        anchors[groups[candidates]] = candidates
    whole, anchors = _whole_molecules(points, groups, system.bonds, cell, workers), anchors[groups]
    whole += np.where(anchors[:, None] >= 0, placed[anchors] - whole[anchors], 0)
    placed[~is_fixed] = whole[~is_fixed]
    if frame.groups is not None:
        own = np.where(anchors >= 0, own[anchors], -1)
    return Assembled(system._replace(positions=placed), own)


def _in_rows(values: Floats, rows: Any, shape: tuple[int, ...]) -> Floats:
    spread = np.zeros(shape)
    spread[rows] = values
    return spread


def _whole_molecules(
    points: Floats, groups: Integers, bonds: Any, cell: Cell, workers: Workers
) -> Floats:
    bonds = as_bonds(() if bonds is None else bonds, len(points))
    molecules = Molecules(points, groups, bonds, np.arange(len(points)))
    links = links_of(molecules, Links(0.0, reaches=NEVER), cell, workers)
    return measure(points, groups, cell, links, None, workers).positions()
