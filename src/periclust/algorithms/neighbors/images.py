"""Extends pairs from their nearest images to all images in reach, a point's own included."""

import math

import numpy as np

from periclust.algorithms.neighbors import steps
from periclust.algorithms.neighbors.pairs import Pairs, Setting
from periclust.algorithms.neighbors.steps import SLACK, Images, Listed
from periclust.geometry.fitted import Geometry
from periclust.geometry.images import combinations
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.memory import require_memory
from periclust.runtime.workers import Workers
from periclust.spatial.graph import group_by_row
from periclust.spatial.tally import Tally, require_room


def has_other_images(setting: Setting, reach: float) -> bool:
    """Whether any pair could be in reach at two images."""
    if (cell := setting.geometry.cell).vectors is None:
        return bool(2 * reach * SLACK >= cell.periods.min())
    return bool(2 * reach * SLACK * np.abs(Lattice.of(cell).duals).sum(axis=1).max() >= 1)


def nearest_images(setting: Setting, nearest: Pairs, distances: Floats, k: int) -> Pairs:
    """Each row's k nearest images, given its nearest distinct points with their `distances`."""
    n_rows, n_found = distances.shape
    if n_found == k and not has_other_images(setting, distances.max()):
        return nearest
    require_room(n_rows * k)
    # Enough images lie around the nearest point alone, and around all the known points together.
    known = np.column_stack([np.zeros(n_rows), distances]) if setting.given.is_own else distances
    needed = k + setting.given.is_own
    power = min(setting.geometry.power, 1)  # below 1, it is the powers of distances that add up
    bounds = (
        (known[:, end] ** power + _radius_holding(setting.geometry, count) ** power) ** (1 / power)
        for end, count in ((0, needed), (-1, math.ceil(needed / known.shape[1])))
    )
    reaches = np.minimum(*bounds) * SLACK
    setting = setting._replace(ruler=setting.geometry.ruler_up_to(reaches.max() or 1.0))
    limits = setting.ruler.reduced(reaches)
    found = all_images(setting, nearest.i, nearest.j, reaches, limits, False)
    i, j, lengths, (vectors, chosen) = found
    workers = Workers(setting.n_jobs, len(i))
    _, order, edges = group_by_row(i, np.arange(len(i)), lengths, n_rows, True, workers)
    kept = order[edges[:-1, None] + np.arange(k)].ravel()
    return Pairs(setting, i[kept], j[kept], lengths[kept], (vectors, chosen[kept]))


def all_images(
    setting: Setting, i: Integers, j: Integers, reaches: Floats, limits: Floats, half: bool
) -> tuple[Integers, Integers, Floats, tuple[Floats, Integers]]:
    """The fields of `Pairs`. Each first row has a reach, whose reduced form is its limit."""
    points, vectors = setting.coordinates(), _lattice_vectors(setting.geometry, reaches.max())
    leading = vectors[np.arange(len(vectors)), (vectors != 0).argmax(axis=1)]
    images = Images(vectors, np.abs(vectors).max(axis=1), leading > 0 if half else leading != 0)
    workers, chunk = Workers(setting.n_jobs, len(i) * len(vectors) // 8), 1 + 10**6 // len(vectors)
    itself = np.arange(len(points.starts) if points.is_own else 0)
    batches = [
        (read_only(starts[first : first + chunk]), read_only(ends[first : first + chunk]))
        for starts, ends in ((i, j), (itself, itself))
        for first in range(0, len(starts), chunk)
    ]

    def list_images(batch: int, results: Listed) -> int:
        pairs, scratch = (setting.ruler.space, points, *batches[batch]), np.empty(vectors.shape[1])
        return steps.list_images(*pairs, images, reaches, limits, scratch, results)

    def count(batch: int, _: int) -> int:
        return tally.add(list_images(batch, Listed.empty(0)))

    def fill(batch: int, _: int) -> None:
        part = Listed(*(field[edges[batch] : edges[batch + 1]] for field in listed))
        list_images(batch, part)
        np.minimum(setting.ruler.distances(part.lengths), setting.cutoff, out=part.lengths)

    tally = Tally()
    edges = np.cumsum([0, *workers.map("Counting images", count, len(batches), 1)]).tolist()
    require_room(edges[-1])
    listed = Listed.empty(edges[-1])
    workers.map("Listing images", fill, len(batches), 1)
    return listed.i, listed.j, listed.lengths, (vectors, listed.images)


def _lattice_vectors(geometry: Geometry, reach: float) -> Floats:
    """Those that can lead from a nearest image to one in reach, by their largest component."""
    cell, reach = geometry.cell, reach * SLACK
    lattice = Lattice.of(cell)
    n_axes = lattice.vectors.shape[1]
    if cell.vectors is None:
        # Axis by axis, since with many axes nearly all of a block of cells is out of reach.
        vectors = np.zeros((1, n_axes))
        for vector in lattice.vectors:
            steps_along = _block(vector[None], np.array([reach / vector.max() + 0.5]), len(vectors))
            vectors = (vectors[:, None] + steps_along).reshape(-1, n_axes)
            shortest = np.maximum(np.abs(vectors) - cell.periods / 2, 0) / (reach or 1)
            vectors = vectors[np.linalg.norm(shortest, geometry.power, axis=1) <= 1]
    else:
        # The step to a nearest image is in reach, and within the cell if that is all periodic.
        step = np.abs(lattice.vectors).sum(axis=0).max() if cell.periodic.all() else reach
        size = reach + min(step, reach)
        vectors = _block(lattice.vectors, size * np.abs(lattice.duals).sum(axis=1), 1)
    order: Integers = np.abs(vectors).max(axis=1).argsort(kind="stable")
    return vectors[order]


def _block(basis: Floats, extents: Floats, n_copies: int) -> Floats:
    """The sums of up to `extents` of each vector, if there is room for so many copies of them."""
    n_images = n_copies * math.prod(2 * count + 1 for count in np.floor(extents).tolist())
    what = f"The search spans {n_images:.3g} images of the cell, which"
    n_bytes = n_images * 8 * (basis.size + 4 * basis.shape[1])
    require_memory(n_bytes, what, "Search less far, or without images=True.")
    return combinations(basis, extents.astype(int))


def _radius_holding(geometry: Geometry, count: int) -> float:
    """A length that so many lattice vectors are within, zero included."""
    size = np.abs(Lattice.of(geometry.cell).vectors).max(axis=1).min() / 2
    while len(vectors := _lattice_vectors(geometry, size)) < count:
        size *= 1.5
    return float(np.sort(np.linalg.norm(vectors / size, geometry.power, axis=1))[count - 1] * size)
