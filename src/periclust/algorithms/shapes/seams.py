"""Follows the links of clusters that go all the way round the cell, or nearly.

Points near the lower faces are copied beyond the upper ones, and everything is linked as in open
space. Each copy then says how its piece lies relative to the piece of its original.
"""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.windings import Joints
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.fitted import Geometry
from periclust.geometry.lattice import Lattice, fraction_of
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers

# The copies may number this many for each point, or this many in all.
_COPIES_PER_POINT, _COPIES_ALWAYS_ALLOWED = 30, 5_000_000


class Copies(NamedTuple):
    originals: Integers
    steps: Floats  # whole numbers of each lattice vector


def copy_across(
    points: Floats, clusters: Integers, is_closed: Flags, lattice: Lattice, reach: Floats
) -> Copies:
    """Extend the cell by `reach` along each closed vector, so that it holds every link once."""
    most = max(_COPIES_PER_POINT * len(points), _COPIES_ALWAYS_ALLOWED)
    scratch = np.empty(len(reach), np.int64)
    no_room = Copies(np.empty(0, np.intp), np.empty((0, len(reach))))
    n_copies = _list_copies(points, clusters, is_closed, lattice, reach, most, scratch, no_room)
    if n_copies > most:
        raise InputError(
            "The cutoff is too long for this box: following the links would take over "
            f"{most:,} periodic images of the points."
        )
    copies = Copies(np.empty(n_copies, np.intp), np.empty((n_copies, len(reach))))
    _list_copies(points, clusters, is_closed, lattice, reach, most, scratch, copies)
    return copies


@kernel
def _list_copies(
    points: Floats,
    clusters: Integers,
    is_closed: Flags,
    lattice: Lattice,
    reach: Floats,
    most: int,
    n_images: Integers,
    copies: Copies,
) -> int:
    """Count the copies, giving up beyond `most`, and write those that there is room for."""
    n_copies = 0
    for row in range(len(points)):
        n_combinations = 1
        for vector in range(len(reach)):
            room = max(1 + reach[vector] - fraction_of(points, row, lattice, vector), 0.0)
            n_images[vector] = 1 + int(room) * is_closed[clusters[row], vector]
            n_combinations = min(n_combinations * n_images[vector], most + 2)
        if n_copies + n_combinations - 1 > most:
            return most + 1
        for combination in range(1, n_combinations):
            if n_copies < len(copies.originals):
                copies.originals[n_copies], digits = row, combination
                for vector in range(len(reach)):
                    copies.steps[n_copies, vector] = digits % n_images[vector]
                    digits //= n_images[vector]
            n_copies += 1
    return n_copies


def link_pieces(
    points: Floats,
    clusters: Integers,
    is_core: Flags | None,
    copies: Copies,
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
    points: Floats, clusters: Integers, copies: Copies, lattice: Lattice, links: Links
) -> Floats:
    """The points and their copies, scaled. An extra axis keeps different clusters apart."""
    padded = np.concatenate(
        [points, points.take(copies.originals, 0) + copies.steps @ lattice.vectors]
    )
    if links.divisors is not None:
        padded /= links.divisors
    if clusters[-1]:
        apart = np.concatenate([clusters, clusters[copies.originals]]) * (2 * links.cutoff)
        padded = np.column_stack([padded, apart])
    return read_only(padded)


def _nearest_hosts(
    padded: Floats, borders: Integers, hosts: Integers, copies: Copies, power: float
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
