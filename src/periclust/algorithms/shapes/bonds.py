"""Holds the atoms of each molecule in one cluster, and in one piece.

A molecule that is small beside the cell is whole around its first atom. A wide one is followed
along its bonds. What those leave apart is joined by the links, and then as compactly as can be.
"""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.shapes.links import Links, joined_by, shortest_spans
from periclust.algorithms.shapes.members import Members
from periclust.algorithms.shapes.unwrapping import along_links
from periclust.algorithms.shapes.windings import Assembly, Joints
from periclust.geometry.cell import Cell
from periclust.geometry.displacement import displacements
from periclust.geometry.images import compact
from periclust.geometry.lattice import Lattice
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.workers import Workers

# Atoms within this share of the cell from the first are less than half of it from each other.
_SMALL = 0.25
# In a chain of beads, no step is longer than this many times the mean.
_EVEN_STEP = 1.3


class Molecules(NamedTuple):
    """With the atoms that are not clustered, as bonds lead through those too."""

    points: Floats
    groups: Integers
    bonds: Integers  # two rows of rows
    clustered: Integers  # rows


def chain_up(groups: Integers) -> Integers:
    """Bonds, as two rows of rows, from each member of a group to the next."""
    order = groups.argsort(kind="stable")
    ordered = groups[order]
    places = (ordered[1:] == ordered[:-1]).nonzero()[0]
    return np.array([order[places], order[places + 1]])


def links_of(molecules: Molecules, links: Links, cell: Cell, workers: Workers) -> Links:
    """The links, and bonds that tie the clustered atoms as they lie in their whole molecules."""
    cutoff = links.cutoff
    cell = compact(cell, 2.0, cutoff)
    lattice, points = Lattice.of(cell), wrap(molecules.points, cell, workers)
    _, firsts, groups = np.unique(molecules.groups, return_index=True, return_inverse=True)
    rows, pieces = molecules.clustered, firsts[groups]
    offsets = displacements(points.take(pieces, 0), points, cell)
    if not (is_far := _is_long(offsets, lattice)).any():
        return _tied(links, chain_up(pieces[rows]), offsets.take(rows, 0))

    is_wide = np.bincount(groups, is_far)[groups] > 0
    starts, ends = molecules.bonds
    bonds = molecules.bonds[:, is_wide[starts] & (groups[starts] == groups[ends])]
    unbonded = (is_wide & ~np.isin(groups, groups[bonds[0]])).nonzero()[0]
    bonds = np.hstack([bonds, _chains(points, groups, unbonded, cutoff, cell)])
    whole, roots, loops = _along_bonds(points, bonds, cell, lattice)
    pieces, whole = np.where(is_wide, roots, pieces), np.where(is_wide[:, None], whole, offsets)
    links = _tied(links, _ties(bonds, pieces, rows), whole.take(rows, 0))

    # A molecule that is bonded to its own image is endless, whichever of its atoms are clustered.
    hosts = np.full(len(points), -1)
    hosts[pieces[rows]] = np.arange(len(rows))
    loops = loops.only(hosts[loops.starts] >= 0)
    links = links.and_bonds(hosts[[loops.starts, loops.ends]], loops.steps @ lattice.vectors)
    return _with_loose_pieces(links, points[rows], groups[rows], pieces[rows], cell, workers)


def _is_long(vectors: Floats, lattice: Lattice) -> Flags:
    return np.asarray((np.abs(lattice.duals @ vectors.T) >= _SMALL).any(axis=0))


def _spans(points: Floats, bonds: Integers) -> Floats:
    return np.asarray(points.take(bonds[1], 0) - points.take(bonds[0], 0))


def _tied(links: Links, ties: Integers, whole: Floats) -> Links:
    return links.and_bonds(ties, _spans(whole, ties))


def _ties(bonds: Integers, pieces: Integers, rows: Integers) -> Integers:
    """What holds each piece together among `rows`. Their own bonds come first, being short."""
    places = np.full(len(pieces), -1)
    places[rows] = np.arange(len(rows))
    own = places[bonds]
    own = np.ascontiguousarray(own[:, (own >= 0).all(axis=0)])
    parts = joined_by(own, np.arange(len(rows), dtype=np.uint32))
    return np.hstack([own, _between(parts, pieces[rows])])


def _between(parts: Integers, wholes: Integers) -> Integers:
    """A tie from each part of a whole to the next. Such a tree closes no loop."""
    firsts = np.unique(parts, return_index=True)[1]
    return np.asarray(firsts[chain_up(wholes[firsts])])


def _chains(
    points: Floats, groups: Integers, rows: Integers, cutoff: float, cell: Cell
) -> Integers:
    """Bonds for the molecules whose atoms follow each other at even steps, as beads of a polymer.

    Such a chain may be longer than the cell. Where only some steps are links, the links decide.
    """
    bonds = rows[chain_up(groups[rows])]
    spans = shortest_spans(points, bonds, cell)
    steps = np.sqrt(np.einsum("ij,ij->i", spans, spans))
    _, chains, n_steps = np.unique(groups[bonds[0]], return_inverse=True, return_counts=True)
    is_jump = steps > _EVEN_STEP * (np.bincount(chains, steps) / n_steps)[chains]
    # Nearest images are never far apart, so long steps can be even by chance.
    is_jump |= _is_long(spans, Lattice.of(cell)) & (n_steps[chains] > 1)
    is_uneven = np.bincount(chains, is_jump) > 0
    is_mixed = np.bincount(chains, steps <= cutoff) % n_steps > 0
    return np.asarray(bonds[:, ~(is_uneven | is_mixed)[chains]])


def _along_bonds(
    points: Floats, bonds: Integers, cell: Cell, lattice: Lattice
) -> tuple[Floats, Integers, Joints]:
    """The points with each bonded piece whole, the piece of each, and the pieces' windings."""
    whole, roots = points.copy(), np.arange(len(points), dtype=np.uint32)
    starts, ends = np.ascontiguousarray(bonds)
    spans = shortest_spans(points, bonds, cell)

    def steps() -> Floats:
        return lattice.steps_in(spans - _spans(whole, bonds))

    assembly = Assembly(np.zeros(len(points), np.int64), roots, lattice)
    assembly.join(Joints(starts, ends, steps())).move(whole, Workers(1, 0))
    closing = (windings := steps()).nonzero()[0]
    left = np.unique(np.column_stack([roots[starts[closing]], windings[closing]]), axis=0)
    owners = left[:, 0].astype(np.int64)
    return whole, roots, Joints(owners, owners, left[:, 1:])


def _with_loose_pieces(
    links: Links, points: Floats, groups: Integers, pieces: Integers, cell: Cell, workers: Workers
) -> Links:
    """Tie the pieces of a molecule where its links, or else its widest gap, put them."""
    if not (ties := _between(pieces, groups)).size:
        return links
    members = Members.of(np.where(np.isin(groups, groups[ties[0]]), groups, -1), workers)
    whole = np.zeros_like(points)
    whole[members.rows] = along_links(read_only(points), members, cell, links, workers).whole
    return links.and_bonds(ties, _spans(whole, ties))
