"""The shortest image of any step in a skewed cell, without trying every image.

Rounding the step's fractions of a reduced basis leaves it in the cell centred on zero. From there
only a few *corrections* can shorten it, and one product tries a correction and its opposite.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.images import reduced_lattice
from periclust.runtime.arrays import Floats
from periclust.runtime.intrinsics import lowest_bit
from periclust.runtime.jit import inline
from periclust.runtime.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    fill,
    load,
    pick,
    rounded,
    smallest,
    value_at,
    where_less,
)


class Folding(NamedTuple):
    """Every vector has three components, even in a plane."""

    basis: Floats  # three rows, of zeros for each axis that does not wrap
    duals: Floats
    corrections: Floats  # each followed by its squared length
    images: Floats  # blocks: the shifts of the space
    surely_shortest: float  # a square below which no image is shorter

    @classmethod
    def of(cls, cell: Cell, shifts: Floats) -> "Folding":
        basis, duals, corrections = reduced_lattice(cell)
        (n_vectors, n_axes), square = basis.shape, np.zeros((2, 3, 3))
        square[:, :n_vectors, :n_axes] = basis, duals
        table, images = np.zeros((len(corrections), 4)), np.zeros((len(shifts), 3))
        table[:, :n_axes], table[:, 3] = corrections, (corrections**2).sum(axis=1)
        images[:, :n_axes] = shifts
        near = (basis**2).sum(axis=1).min() / 4.001
        return cls(square[0], square[1], table, as_blocks(images), near)


@inline
def fold(
    folding: Folding, starts: Floats, slot: int, ends: Floats, block: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The squares and the components of the shortest steps from a point to a block, to rounding."""
    x, y = (
        load(ends, block, 0) - pick(starts, slot, 0),
        load(ends, block, 1) - pick(starts, slot, 1),
    )
    z = load(ends, block, 2) - pick(starts, slot, 2) if ends.shape[1] > 2 else fill(0.0)
    a = rounded(_product(folding.duals, 0, x, y, z))
    b = rounded(_product(folding.duals, 1, x, y, z))
    c = rounded(_product(folding.duals, 2, x, y, z))
    basis = folding.basis
    x = x - (a * basis[0, 0] + b * basis[1, 0] + c * basis[2, 0])
    y = y - (a * basis[0, 1] + b * basis[1, 1] + c * basis[2, 1])
    z = z - (a * basis[0, 2] + b * basis[1, 2] + c * basis[2, 2])

    most, best_x, best_y, best_z, table = fill(0.0), x, y, z, folding.corrections
    for row in range(len(table)):
        along = _product(table, row, x, y, z)
        gain, sign = abs(along + along) - table[row, 3], where_less(along, 0.0, 1.0, -1.0)
        best_x = where_less(most, gain, x + sign * table[row, 0], best_x)
        best_y = where_less(most, gain, y + sign * table[row, 1], best_y)
        best_z = where_less(most, gain, z + sign * table[row, 2], best_z)
        most = max(most, gain)
    return x * x + y * y + z * z - most, best_x, best_y, best_z


@inline
def _product(vectors: Floats, row: int, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    return x * vectors[row, 0] + y * vectors[row, 1] + z * vectors[row, 2]


@inline
def subtract_nearest_image(folding: Folding | None, step: Floats) -> None:
    """For one step, by the arithmetic of the eps test. Of equal images, one of the first wins."""
    if folding is None:
        return
    x, y, z = step[0], step[1], step[2] if len(step) > 2 else 0.0
    if x * x + y * y + z * z < folding.surely_shortest:
        return
    least, blocks, images = fill(math.inf), fill(0.0), folding.images
    for block in range(len(images)):
        dx, dy, dz = (
            x - load(images, block, 0),
            y - load(images, block, 1),
            z - load(images, block, 2),
        )
        squares = dx * dx + dy * dy + dz * dz
        least, blocks = min(least, squares), where_less(squares, least, float(block), blocks)
    lane = lowest_bit((least <= smallest(least)) | 1 << WIDTH - 1)
    image = int(value_at(blocks, lane)) * WIDTH + lane
    for axis in range(len(step)):
        step[axis] -= pick(images, image, axis)
