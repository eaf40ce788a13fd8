"""Follows the links of clusters that go all the way round the cell, or nearly.

Points near the lower faces are copied beyond the upper ones, and everything is linked as in open
space. Each copy then says how its piece lies relative to the piece of its original.
"""

import numpy as np

from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.windings import Joints
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.fitted import Geometry
from periclust.geometry.ghosts import Ghosts, ghosts_within
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.workers import Workers

# The copies may number this many for each point, or this many in all.
_COPIES_PER_POINT, _COPIES_ALWAYS_ALLOWED = 30, 5_000_000


def copy_across(points: Floats, is_closed: Flags, lattice: Lattice, reach: Floats) -> Ghosts:
    """Extend the cell by `reach` along each point's closed vectors, to hold every link once."""
    most = max(_COPIES_PER_POINT * len(points), _COPIES_ALWAYS_ALLOWED)
    if (copies := ghosts_within(points, lattice, reach, most, only_up=is_closed)) is None:
        raise InputError(
            "The cutoff is too long for this box: following the links would take over "
            f"{most:,} periodic images of the points."
        )
    return copies


def link_pieces(
    points: Floats,
    clusters: Integers,
    is_core: Flags | None,
    copies: Ghosts,
    lattice: Lattice,
    links: Links,
    workers: Workers,
) -> tuple[Integers, Joints]:
    """The lowest row of the piece of each point and copy, and the joints between the pieces."""
    padded = _padded(points, clusters, copies, lattice, links)
    open_space = Geometry(Box().resolve(padded.shape[1]), power=links.power)
    engine = OnTree(open_space, links.cutoff)
    joints = Joints(np.arange(len(points), len(padded)), *copies)
    if is_core is None or is_core.all():
        return engine.components(padded, workers), joints

    leaders = np.arange(len(padded), dtype=np.uint32)
    is_core = np.concatenate([is_core, is_core[copies.originals]])
    cores, borders = is_core.nonzero()[0], (~is_core).nonzero()[0]
    joints = joints.only(is_core[len(points) :])
    if not len(cores):
        return leaders, joints
    core_points = read_only(padded.take(cores, 0))
    leaders[cores] = cores[engine.components(core_points, workers)]
    attach = engine.attacher(core_points, np.arange(len(cores)), "nearest", workers)
    nearest = attach(read_only(padded.take(borders, 0)), workers)
    borders, hosts = borders[nearest >= 0], cores[nearest[nearest >= 0]]
    return leaders, joints.and_(_nearest_hosts(padded, borders, hosts, copies, links.power))


def _padded(
    points: Floats, clusters: Integers, copies: Ghosts, lattice: Lattice, links: Links
) -> Floats:
    """The points and their copies, scaled. An extra axis keeps different clusters apart."""
    padded = copies.after(points, lattice)
    if links.divisors is not None:
        padded /= links.divisors
    if clusters[-1]:
        apart = np.concatenate([clusters, clusters[copies.originals]]) * (2 * links.cutoff)
        padded = np.column_stack([padded, apart])
    return read_only(padded)


def _nearest_hosts(
    padded: Floats, borders: Integers, hosts: Integers, copies: Ghosts, power: float
) -> Joints:
    """One joint for each border point, as a second would link through it: that of its best copy."""
    n_points = len(padded) - len(copies.originals)
    is_copy = borders >= n_points
    originals, steps = borders.copy(), np.zeros((len(borders), copies.steps.shape[1]))
    originals[is_copy] = copies.originals[borders[is_copy] - n_points]
    steps[is_copy] = copies.steps[borders[is_copy] - n_points]

    is_kept = ~np.isin(originals, originals[is_copy], kind="table")
    rivals = (~is_kept).nonzero()[0]
    distances = np.linalg.norm(padded[borders[rivals]] - padded[hosts[rivals]], power, axis=1)
    rivals = rivals[distances.argsort(kind="stable")]
    is_kept[rivals[np.unique(originals[rivals], return_index=True)[1]]] = True
    return Joints(hosts, originals, steps).only(is_kept)
