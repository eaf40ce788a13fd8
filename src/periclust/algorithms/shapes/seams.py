"""Follows the links of clusters that go all the way round the cell, or nearly.

Points near the lower faces are copied beyond the upper ones, and everything is linked as in open
space. Each copy then says how its piece lies relative to the piece of its original.
"""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.members import gathered, over_chunks
from periclust.algorithms.shapes.windings import Assembly, Joints
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.cell import Cell
from periclust.geometry.fitted import Geometry
from periclust.geometry.ghosts import Ghosts, ghosts_within
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.workers import Workers

# A rectangular cell has another way, which is faster than more copies for each point than this.
_COPIES_WORTH_MAKING = 8
# In a skewed one they may number this many for each point, or this many in all.
_COPIES_PER_POINT, _COPIES_ALWAYS_ALLOWED = 30, 5_000_000


class Wide(NamedTuple):
    """The members of clusters that leave no gap along some vector."""

    points: Floats
    clusters: Integers  # per point, rising from 0
    is_closed: Flags  # per cluster and vector
    links: Links  # among these points
    lattice: Lattice

    def apart(self, copies: Ghosts | None, workers: Workers) -> Floats:
        """The points and any copies, scaled. An extra axis keeps different clusters apart."""
        points, clusters, _, links, lattice = self
        (n_points, n_axes), n_copies = points.shape, len(copies.steps) if copies else 0
        padded = np.empty((n_points + n_copies, n_axes + bool(clusters[-1])))

        def fill(rows: Floats, places: Floats, owners: Integers) -> None:
            rows[:, :n_axes] = places if links.divisors is None else places / links.divisors
            rows[:, n_axes:] = owners[:, None] * (2 * links.cutoff)

        def fill_copies(part: slice) -> None:
            assert copies is not None
            originals = copies.originals[part]
            places = points.take(originals, 0) + copies.steps[part] @ lattice.vectors
            fill(padded[n_points:][part], places, clusters[originals])

        over_chunks(
            lambda part: fill(padded[part], points[part], clusters[part]), n_points, workers
        )
        workers.in_slices("Copying", fill_copies, n_copies, 16 * n_axes)
        return read_only(padded)


def copy_across(wide: Wide, cell: Cell, reach: Floats, workers: Workers) -> Ghosts | None:
    """Extend the cell by `reach` along each point's closed vectors, to hold every link once."""
    most = max(_COPIES_PER_POINT, _COPIES_ALWAYS_ALLOWED // len(wide.points))
    most = _COPIES_WORTH_MAKING if cell.vectors is None else most

    def copy(start: int, stop: int) -> Ghosts | None:
        part = slice(start, stop)
        points, is_closed = wide.points[part], wide.is_closed.take(wide.clusters[part], 0)
        own = ghosts_within(points, wide.lattice, reach, most * len(points), only_up=is_closed)
        return own and Ghosts(own.originals + part.start, own.steps)

    if all(parts := workers.over_rows("Copying", copy, len(wide.points))):
        return Ghosts(*map(np.concatenate, zip(*filter(None, parts), strict=True)))
    if cell.vectors is None:
        return None
    raise InputError(
        "The cutoff is too long for this box: following the links would take over "
        f"{most:,} periodic images of each point."
    )


def link_copies(wide: Wide, copies: Ghosts, workers: Workers) -> Assembly:
    n_points, padded = len(wide.points), wide.apart(copies, workers)
    links, open_space = wide.links._replace(divisors=None), Box().resolve(padded.shape[1])
    joints = Joints(np.arange(n_points, len(padded)), *copies)
    if links.reaches is not None:
        links = links.among(np.concatenate([np.arange(n_points), copies.originals]))
    if (is_core := wide.links.is_core) is None or is_core.all():
        leaders = links.leaders(padded, open_space, workers)
        # Between leaders, joints touch little memory in the one step that is serial.
        ends = (gathered(leaders, rows, workers).astype(np.int64) for rows in joints[:2])
        joints = Joints(next(ends), next(ends), joints.steps)
        return Assembly(wide.clusters, leaders, wide.lattice).join(joints)

    is_core = np.concatenate([is_core, is_core[copies.originals]])
    leaders = core_leaders(padded, is_core, links, workers)
    borders, hosts = hosts_of(padded, is_core, open_space, links, workers)
    assembly = Assembly(wide.clusters, leaders, wide.lattice).join(joints.only(is_core[n_points:]))
    return assembly.join(_nearest_hosts(padded, borders, hosts, copies, links.power))


def core_leaders(points: Floats, is_core: Flags, links: Links, workers: Workers) -> Integers:
    """Of the pieces that the core rows form in open space. Any other row is its own."""
    leaders, cores = np.arange(len(points), dtype=np.uint32), is_core.nonzero()[0]
    if len(cores):
        own, open_space = (
            read_only(gathered(points, cores, workers)),
            Box().resolve(points.shape[1]),
        )
        found = links._replace(is_core=None).among(cores).leaders(own, open_space, workers)
        over_chunks(lambda part: leaders.put(cores[part], cores[found[part]]), len(cores), workers)
    return leaders


def hosts_of(
    points: Floats, is_core: Flags, cell: Cell, links: Links, workers: Workers
) -> tuple[Integers, Integers]:
    """The other rows that have a core row in reach, and the nearest of those."""
    cores, borders = is_core.nonzero()[0], (~is_core).nonzero()[0]
    if not (len(cores) and len(borders)):
        return borders[:0], cores[:0]
    engine = OnTree(Geometry(cell, power=links.power), links.cutoff)
    core_points = read_only(gathered(points, cores, workers))
    attach = engine.attacher(core_points, np.arange(len(cores)), "nearest", workers)
    nearest = attach(read_only(gathered(points, borders, workers)), workers)
    return borders[nearest >= 0], cores[nearest[nearest >= 0]]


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
