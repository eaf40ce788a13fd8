"""Links a large system slab by slab, since its tree would take more memory than its points."""

import math

import numpy as np

from periclust.algorithms.shapes.links import Links, joined_by
from periclust.algorithms.shapes.members import gathered, over_chunks
from periclust.geometry.cell import Cell
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

_MANY_POINTS = 4_000_000
_N_SLABS, _N_LAYERS = 4, 256  # a layer's number is a byte, which wraps around as the cell does
_MOST_OVERLAP = 8  # layers


def leaders_by_slabs(links: Links, points: Floats, cell: Cell, workers: Workers) -> Integers:
    """The same as `links.leaders`. Slabs overlap by a link's length, so one holds each link."""
    if len(points) < _MANY_POINTS or not cell.periodic.any():
        return links.leaders(points, cell, workers)
    lattice = Lattice.of(cell)
    vector = (reach := links.reach(cell, lattice)).argmin()
    if (overlap := math.ceil(reach[vector] * _N_LAYERS) + 1) > _MOST_OVERLAP:
        return links.leaders(points, cell, workers)
    layers, leaders = np.empty(len(points), np.uint8), np.arange(len(points), dtype=np.uint32)
    duals, thickness = lattice.duals[vector] * _N_LAYERS, _N_LAYERS // _N_SLABS

    def find_layers(start: int, stop: int) -> None:
        heights = np.einsum("pa,a->p", points[start:stop], duals)
        layers[start:stop] = np.floor(heights).astype(np.int64)

    def link(first: int) -> list[Integers]:
        """Return the bonds between the slab's components and those of earlier slabs."""

        def choose(part: slice) -> Integers:
            is_inside = layers[part] - np.uint8(first) < thickness + overlap
            return np.asarray(np.flatnonzero(is_inside) + part.start)

        def merge(part: slice) -> Integers:
            own = rows[part]
            old, new = leaders[own], rows[found[part]]
            leaders[own] = np.minimum(old, new)
            return np.array([old[old != own], new[old != own]])

        rows = np.concatenate(over_chunks(choose, len(points), workers))
        if not len(rows):
            return []
        found = links.among(rows).leaders(read_only(gathered(points, rows, workers)), cell, workers)
        return over_chunks(merge, len(rows), workers)

    workers.over_rows("Linking", find_layers, len(points))
    bonds = [part for first in range(0, _N_LAYERS, thickness) for part in link(first)]
    return joined_by(np.hstack(bonds if links.bonds is None else [*bonds, links.bonds]), leaders)
