"""One step of spatial sorting: a counting sort of some rows by Morton cell.

Each grid is fitted to a sample of its own rows and halves the widest axis first, so outliers,
clumps and hundreds of axes cost it no resolution. The outer cells take whatever lies beyond.
"""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.intrinsics import lowest_bit, prefetch_row
from periclust.runtime.jit import kernel, routine

MAX_BITS = 12
UNCUT = 0xFFFF  # the depth of the gap between two rows that no grid has separated
_SAMPLE_SIZE = 32
_PREFETCHED = 512


class Grid(NamedTuple):
    """Scratch space. Coordinates are halved throughout, so that no extent overflows."""

    low: Floats  # per axis
    extent: Floats  # per axis
    cell_extent: Floats  # per axis
    axis_of_bit: Integers  # the axis that each bit of a cell number halves, coarsest first
    codes: Integers  # the bits of a cell number for each step along one axis
    counts: Integers  # per cell

    @classmethod
    def empty(cls, n_axes: int) -> "Grid":
        per_axis = np.empty((3, n_axes))
        per_cell = np.empty((2, 1 << MAX_BITS), np.uint32)
        return cls(*per_axis, np.empty(MAX_BITS, np.int64), *per_cell)  # type: ignore[call-arg]


@kernel
def fit_grid(grid: Grid, points: Floats, rows: Integers) -> int:
    """Fit a grid with a few rows per cell. Return its bits, or 0 if all the rows coincide."""
    step = max(len(rows) // _SAMPLE_SIZE if len(rows) < 16384 else len(rows) // 1021, 1)
    while not _measure_extents(grid, points, rows, step):
        if step == 1:
            return 0
        step = 1
    n_bits = 0
    while n_bits < MAX_BITS and 3 << n_bits < len(rows):
        widest = 0
        for axis in range(1, len(grid.low)):
            widest = axis if grid.cell_extent[axis] > grid.cell_extent[widest] else widest
        grid.cell_extent[widest] /= 2
        grid.axis_of_bit[n_bits] = widest
        n_bits += 1
    return n_bits


@routine
def _measure_extents(grid: Grid, points: Floats, rows: Integers, step: int) -> bool:
    has_extent = False
    for axis in range(len(grid.low)):
        low = high = points[rows[0], axis]
        index = step
        while index < len(rows):
            value = points[rows[index], axis]
            low = value if value < low else low
            high = value if value > high else high
            index += step
        grid.low[axis] = low / 2
        grid.extent[axis] = grid.cell_extent[axis] = high / 2 - low / 2
        has_extent |= grid.extent[axis] > 1e-300
    return has_extent


@kernel
def count_cells(grid: Grid, n_bits: int, points: Floats, rows: Integers, cells: Integers) -> None:
    """Find each row's cell, and add the row to that cell's count."""
    for index in range(len(rows)):
        cells[index] = 0
    bits_done = 0
    for first_bit in range(n_bits):
        if bits_done >> first_bit & 1:
            continue
        axis = grid.axis_of_bit[first_bit]
        grid.codes[0], n_steps = 0, 1
        for place in range(n_bits):
            if grid.axis_of_bit[n_bits - 1 - place] == axis:
                bits_done |= 1 << (n_bits - 1 - place)
                for step in range(n_steps):
                    grid.codes[n_steps + step] = grid.codes[step] | 1 << place
                n_steps *= 2
        low, density, last = grid.low[axis], n_steps / grid.extent[axis], n_steps - 1.0
        is_cold = first_bit == 0 and len(rows) > _PREFETCHED
        for index in range(len(rows)):
            if is_cold:
                prefetch_row(points, rows[min(index + 32, len(rows) - 1)])
            position = (points[rows[index], axis] / 2 - low) * density
            position = position if position > 0 else 0.0
            cells[index] |= grid.codes[np.uint32(position if position < last else last)]
    for index in range(len(rows)):
        grid.counts[cells[index]] += 1


@kernel
def open_cells(counts: Integers, n_bits: int, depths: Integers) -> None:
    """Turn counts into each cell's first position, and record there how deep that cut lies.

    `depths` has one entry before each row and one after the last.
    """
    deepest = min(max(depths[0], depths[-1]) + n_bits, UNCUT - 1)
    position = 0
    for cell in range(1 << n_bits):
        depths[position] = min(depths[position], deepest - lowest_bit(cell | 1 << (n_bits - 1)))
        count = counts[cell]
        counts[cell] = position
        position += count


@kernel
def scatter(rows: Integers, cells: Integers, positions: Integers, ordered: Integers) -> None:
    for index in range(len(rows)):
        ordered[positions[cells[index]]] = rows[index]
        positions[cells[index]] += 1
