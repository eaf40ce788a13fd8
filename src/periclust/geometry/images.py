"""Which images of a skewed cell can hold a point's nearest neighbour.

Rounding fractional coordinates does not find the nearest image in a skewed cell. Instead, all
points are wrapped into one *compact* cell, and distances are minimised over a list of lattice
vectors that provably holds the best one for any two points in that cell.
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.cell import Cell
from periclust.runtime.arrays import Flags, Floats

MAX_IMAGES = 200_000
# Wrapping leaves points outside the cell by rounding; this is far more than that.
_MARGIN = 1e-6
_TOP_EXPONENT = 100  # a bound stretched by so much is past MAX_IMAGES, and still a float


def compact(cell: Cell, power: float = 2.0, reach: float = math.inf) -> Cell:
    """The same lattice in a cell with few images within `reach`. A mild skew is left as it is."""
    if cell.vectors is None:
        return cell
    return cell._replace(vectors=_compact_vectors(_Key.of(cell), power, reach).copy())


def image_shifts(cell: Cell, power: float = 2.0, reach: float = math.inf) -> Floats | None:
    """The lattice vectors, shortest first, that can bring two points of a compact cell closest.

    Images that only serve distances above `reach`, in the norm `power`, may be left out.
    """
    return None if cell.vectors is None else _shifts(_Key.of(cell), power, reach).copy()


def reduced_lattice(cell: Cell) -> tuple[Floats, Floats, Floats]:
    """A reduced basis, its duals, and the lattice vectors that can shorten a step within half of
    each basis vector. Of a vector and its opposite, one is listed."""
    return _reduced_lattice(_Key.of(cell))


class _Key(NamedTuple):
    """A skewed cell as a key. One call asks about its cell many times, and answers are slow."""

    rows: tuple[tuple[float, ...], ...]
    periodic: tuple[bool, ...]

    @classmethod
    def of(cls, cell: Cell) -> "_Key":
        assert cell.vectors is not None
        return cls(tuple(map(tuple, cell.vectors.tolist())), tuple(cell.periodic.tolist()))


@lru_cache(maxsize=16)
def _compact_vectors(lattice: _Key, power: float, reach: float) -> Floats:
    vectors, periodic = map(np.array, lattice)
    basis = vectors[periodic]
    if np.linalg.cond(basis) > 3:  # a rounder cell is not worth a reduction
        reduced = _reduce(basis)
        if np.abs(basis @ np.linalg.pinv(reduced)).sum(axis=0).max() >= 3 + _MARGIN:
            vectors[periodic] = basis = reduced
    if not periodic.all() and not _is_short(vectors, periodic, power, reach):
        # Along a leaning open vector, points of one cell could be any number of periods apart.
        vectors[~periodic] -= vectors[~periodic] @ np.linalg.pinv(basis) @ basis
    return vectors


@lru_cache(maxsize=16)
def _shifts(lattice: _Key, power: float, reach: float) -> Floats:
    vectors, periodic = map(np.array, lattice)
    basis = vectors[periodic]
    n_vectors, n_axes = basis.shape
    if _is_short(vectors, periodic, power, reach):
        return _shortest_first(combinations(basis, np.ones(n_vectors, int)))
    reduced, duals = _reduce(basis), np.linalg.pinv(basis)

    # Bound the Euclidean length of a nearest displacement, then its fractional coordinates.
    longest = _euclidean_reach(reach, power, n_axes)
    if power == 2 or n_vectors == n_axes:
        covering_radius = np.linalg.norm(reduced) / 2
        stretch = n_axes ** min(abs(0.5 - 1 / power), _TOP_EXPONENT)
        longest = min(longest, covering_radius * stretch)
    with np.errstate(over="ignore"):
        fractions = np.minimum(longest * np.linalg.norm(duals, axis=0), MAX_IMAGES)
    if power == 2:  # in a reduced basis, the Voronoi cell ends within 3/2 of each vector
        fractions = np.minimum(fractions, 1.5 * np.abs(reduced @ duals).sum(axis=0))
    steps = np.floor(1 + fractions + _MARGIN)
    if np.prod(2 * steps + 1) > MAX_IMAGES:
        raise InputError(
            f"This skewed cell is too thin for this metric and distance: over {MAX_IMAGES:,} "
            "images could hold a neighbour. Use the Euclidean metric or a smaller eps."
        )
    shifts = combinations(basis, steps.astype(int))

    if power == 2:  # keep those whose Voronoi cell meets the set of differences of two points
        faces = combinations(reduced, np.ones(n_vectors, int))
        limits = np.abs(faces @ basis.T).sum(axis=1) + (faces**2).sum(axis=1) / 2
        shifts = shifts[(shifts @ faces.T <= limits * (1 + _MARGIN)).all(axis=1)]
    return _shortest_first(shifts)


@lru_cache(maxsize=16)
def _reduced_lattice(lattice: _Key) -> tuple[Floats, Floats, Floats]:
    vectors, periodic = map(np.array, lattice)
    basis = _reduce(vectors[periodic])
    faces, shifts = (combinations(basis, np.full(len(basis), steps)) for steps in (1, 2))
    shifts = shifts[: len(shifts) // 2]
    limits = (np.abs(faces @ basis.T).sum(axis=1) + (faces**2).sum(axis=1)) / 2
    may_serve = (shifts @ faces.T <= limits * (1 + _MARGIN)).all(axis=1)
    may_serve &= np.abs(shifts @ basis.T).sum(axis=1) > (shifts**2).sum(axis=1) * (1 - 1e-15)
    return basis, np.asarray(np.linalg.pinv(basis).T, float), shifts[may_serve]


def _euclidean_reach(reach: float, power: float, n_axes: int) -> float:
    return reach * math.pow(n_axes, max(0.5 - 1 / power, 0))


def short_reach(vectors: Floats, periodic: Flags) -> float:
    """The longest Euclidean distance that spans less than one cell along each periodic vector."""
    cells_per_length = np.linalg.norm(np.linalg.inv(vectors), axis=0)[periodic].max()
    return float((1 - _MARGIN) / cells_per_length)


def _is_short(vectors: Floats, periodic: Flags, power: float, reach: float) -> bool:
    return _euclidean_reach(reach, power, len(periodic)) <= short_reach(vectors, periodic)


def _shortest_first(shifts: Floats) -> Floats:
    return shifts[np.argsort((shifts**2).sum(axis=1), kind="stable")]


def combinations(basis: Floats, steps: np.ndarray) -> Floats:
    """Every sum of up to `steps` of each vector, forwards or backwards."""
    counts = np.indices(2 * steps + 1).reshape(len(steps), -1).T - steps
    # Summed without BLAS, so that a shift and its opposite are exact negatives.
    return np.asarray((counts[:, :, None] * basis).sum(axis=1))


def _reduce(basis: Floats) -> Floats:
    """A Minkowski-reduced basis: shorten each vector by the others until none gets shorter."""
    basis = basis.copy()
    is_shortening = len(basis) > 1
    while is_shortening:
        is_shortening = False
        for index, vector in enumerate(basis):
            others = np.delete(basis, index, axis=0)
            alone = np.diag(np.round(others @ vector / (others**2).sum(axis=1)))
            together = np.round(np.linalg.lstsq(others.T, vector)[0])
            nearby = np.array(list(itertools.product((-1, 0, 1), repeat=len(others))))
            options = vector - np.vstack([alone, nearby, together + nearby]) @ others
            best = options[(options**2).sum(axis=1).argmin()]
            if best @ best < vector @ vector * (1 - 1e-12):
                basis[index] = best
                is_shortening = True
    return basis
