"""Extends pairs from their nearest images to all images in reach, a point's own included."""

import math

import numpy as np

from periclust.algorithms.neighbors import steps
from periclust.algorithms.neighbors.pairs import Pairs, Setting
from periclust.algorithms.neighbors.steps import Images, Listed
from periclust.geometry.images import combinations
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.memory import require_memory
from periclust.runtime.workers import Workers
from periclust.spatial.graph import group_by_row
from periclust.spatial.tally import Tally, require_room

_SLACK = 1 + 1e-9


def has_other_images(setting: Setting, reach: float) -> bool:
    """Whether any pair could be in reach at two images."""
    duals = Lattice.of(setting.geometry.cell).duals
    return bool(2 * reach * _SLACK * np.abs(duals).sum(axis=1).max(initial=0) >= 1)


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
        (known[:, end] ** power + _radius_holding(setting, count) ** power) ** (1 / power)
        for end, count in ((0, needed), (-1, math.ceil(needed / known.shape[1])))
    )
    reaches = np.minimum(*bounds) * _SLACK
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
    points, lattice = setting.coordinates(), Lattice.of(setting.geometry.cell)
    if points.is_own:
        i, j = (np.append(rows, np.arange(len(points.starts))) for rows in (i, j))
    # The step to a nearest image is within reach, and within the cell where that is periodic.
    longest_step = reaches.max()
    if setting.geometry.cell.periodic.all():
        longest_step = min(longest_step, np.abs(lattice.vectors).sum(axis=0).max())
    vectors = _lattice_vectors(lattice, reaches.max() + longest_step)
    leading = vectors[np.arange(len(vectors)), (vectors != 0).argmax(axis=1)]
    images = Images(vectors, np.abs(vectors).max(axis=1), leading > 0 if half else leading != 0)
    workers, chunk = Workers(setting.n_jobs, len(i) * len(vectors) // 8), 1 + 10**6 // len(vectors)

    def list_images(start: int, stop: int, results: Listed) -> int:
        rows, scratch = (i[start:stop], j[start:stop]), np.empty(vectors.shape[1])
        space = setting.ruler.space
        return steps.list_images(space, points, *rows, images, reaches, limits, scratch, results)

    tally = Tally()
    counts = workers.map(
        "Counting images", lambda a, b: tally.add(list_images(a, b, Listed.empty(0))), len(i), chunk
    )
    edges = np.cumsum([0, *counts]).tolist()
    require_room(edges[-1])
    listed = Listed.empty(edges[-1])

    def fill(start: int, stop: int) -> None:
        first, end = edges[start // chunk : start // chunk + 2]
        list_images(start, stop, part := Listed(*(field[first:end] for field in listed)))
        setting.take_roots(part.lengths)

    workers.map("Listing images", fill, len(i), chunk)
    return listed.i, listed.j, listed.lengths, (vectors, listed.images)


def _lattice_vectors(lattice: Lattice, size: float) -> Floats:
    """All with no component above `size`, by their largest component."""
    with np.errstate(over="ignore"):
        counts = np.floor(size * _SLACK * np.abs(lattice.duals).sum(axis=1))
        n_images = np.prod(2 * counts + 1)
        n_bytes = n_images * 8 * (lattice.vectors.size + 3 * lattice.vectors.shape[1])
    what = f"The search spans {n_images:.3g} images of the cell, which"
    require_memory(n_bytes, what, "Search less far, or without images=True.")
    vectors = combinations(lattice.vectors, counts.astype(int))
    sizes = np.abs(vectors).max(axis=1)
    order: Integers = sizes.argsort(kind="stable")
    return vectors[order[: (sizes <= size * _SLACK).sum()]]


def _radius_holding(setting: Setting, count: int) -> float:
    """The length of the `count`-th shortest lattice vector, zero being the first."""
    lattice = Lattice.of(setting.geometry.cell)
    size = np.abs(lattice.vectors).max(axis=1).min()
    while len(vectors := _lattice_vectors(lattice, size)) < count:
        size *= 1.5
    return float(
        np.sort(np.linalg.norm(vectors / size, setting.geometry.power, 1))[count - 1] * size
    )
