"""`label_grid`: union-find over the runs of set cells, which are found 64 cells at a time.

The mask is packed into *words* of one bit a cell, each within one row. A *run* is a stretch of set
bits in a word. Until the last step, the part of the result that belongs to a chunk of words holds
the parents of that chunk's runs, so they take no memory of their own.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.runtime.arrays import Flags, Integers
from periclust.runtime.bits import bits
from periclust.runtime.intrinsics import compare_and_swap, count_bits
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.memory import require_memory
from periclust.runtime.workers import Workers
from periclust.spatial.union_find import find

_WORD = 64
_CHUNK = 1 << 11  # words


class _Packed(NamedTuple):
    words: Integers
    first_runs: Integers  # per word, where the parent of its first run is
    parents: Integers
    shape: tuple[int, int, int]
    periodic: tuple[bool, bool, bool]
    neighbours: Integers  # rows before a row: the steps to each, and whether corners touch too


def label_grid(
    mask: Any, *, periodic: Any = True, connectivity: int = 1, n_jobs: int | None = None
) -> tuple[Integers, int]:
    """Label the connected cells of a grid whose axes may wrap around, as `scipy.ndimage.label`.

    Parameters
    ----------
    mask : array of 1 to 3 dimensions
        Cells that are not 0 are set.
    periodic : bool or a bool per axis, default=True
        Which axes wrap around.
    connectivity : int, default=1
        Along how many axes neighbours may differ: 1 joins across faces only, and ``mask.ndim``
        across edges and corners too.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    labels : ndarray of the mask's shape
        0 for the background. Components count from 1, in the order of their first cell.
    count : int
        The number of components.

    Examples
    --------
    >>> labels, count = label_grid([1, 0, 1, 1, 0, 1])
    >>> labels.tolist(), count
    ([1, 0, 2, 2, 0, 1], 2)
    """
    mask, wraps = checked_grid(mask, "mask", periodic, connectivity)
    kind = np.dtype(np.int32 if mask.size < 2**31 else np.int64)
    require_memory(kind.itemsize * mask.size, "The labels", "Label a part of the grid.")
    labels, workers = np.zeros(mask.shape, kind), Workers(n_jobs, mask.size // 4)
    if not mask.size:
        return labels, 0
    words, missing = _words_of(mask, workers), 3 - mask.ndim
    grid = _Packed(
        words,
        np.empty(len(words), kind),
        labels.reshape(-1),
        (1,) * missing + mask.shape,
        (False,) * missing + tuple(wraps.tolist()),
        _rows_before(connectivity),
    )

    def over_chunks(task: Any, per_chunk: Any) -> list[Any]:
        def run(first: int, stop: int) -> list[Any]:
            return [task(*per_chunk[chunk]) for chunk in range(first, stop)]

        done = workers.map("Labelling", run, len(per_chunk), workers.share(len(per_chunk)))
        return [result for results in done for result in results]

    chunks = [(grid, at, min(at + _CHUNK, len(words))) for at in range(0, len(words), _CHUNK)]
    runs = over_chunks(_start_runs, chunks)
    over_chunks(_link, chunks)
    roots = over_chunks(_count_roots, [(grid.parents, *own) for own in runs])
    firsts = np.cumsum([1, *roots]).tolist()
    over_chunks(_number_roots, [(grid.parents, *own, firsts[i]) for i, own in enumerate(runs)])
    over_chunks(_number_others, [(grid.parents, *own) for own in runs])

    def paint(chunk: tuple[_Packed, int, int], own: tuple[int, int]) -> None:
        numbers = -grid.parents[slice(*own)]
        grid.parents[slice(*own)] = 0
        _paint(*chunk, numbers)

    over_chunks(paint, list(zip(chunks, runs, strict=True)))
    return labels, firsts[-1] - 1


def sizes_of(labels: Integers, count: int) -> Integers:
    """Of the components. In parts, as NumPy would widen all the labels first."""
    cells, sizes = labels.reshape(-1), np.zeros(count + 1, np.int64)
    for start in range(0, len(cells), step := max(_CHUNK * _WORD, count)):
        own = np.bincount(cells[start : start + step])
        sizes[: len(own)] += own
    return sizes[1:]


def renumber(labels: Integers, new_labels: Integers) -> None:
    for part in np.array_split(labels.reshape(-1), labels.size // (_CHUNK * _WORD) + 1):
        part[:] = new_labels.take(part)


def checked_grid(grid: Any, what: str, periodic: Any, connectivity: Any) -> tuple[Any, Flags]:
    """The grid as an array, and a flag for each axis."""
    array, wraps = np.ma.filled(grid, 0), np.asarray(periodic)
    if not 1 <= array.ndim <= 3 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{what} must be an array of numbers or booleans in 1 to 3 dimensions, not one of "
            f"{array.dtype} and shape {array.shape}."
        )
    if wraps.shape not in ((), (array.ndim,)) or not np.isin(wraps, (0, 1)).all():
        raise InputError(f"periodic needs one flag or {array.ndim}, not {checks.shown(periodic)}.")
    if checks.positive_integer(connectivity, "connectivity") > array.ndim:
        raise InputError(
            f"connectivity is {connectivity}, but must be from 1 (faces) to {array.ndim} (corners)."
        )
    return array, np.broadcast_to(wraps.astype(np.bool_), array.ndim)


def _words_of(mask: Any, workers: Workers) -> Integers:
    slabs = mask if mask.ndim > 1 else mask[None]
    packed = np.zeros((*slabs.shape[:-1], -(-slabs.shape[-1] // _WORD) * 8), np.uint8)

    def pack(start: int, stop: int) -> None:
        cells = slabs[start:stop]
        if cells.dtype.kind == "f" and np.isnan(cells).any():
            raise InputError("mask has NaN, which is neither set nor clear; compare it first.")
        own = np.packbits(np.ascontiguousarray(cells, np.bool_), axis=-1, bitorder="little")
        packed[start:stop, ..., : own.shape[-1]] = own

    workers.map("Reading the mask", pack, len(slabs), max(_CHUNK * _WORD // slabs[0].size, 1))
    return packed.view("<i8").reshape(-1)


def _rows_before(connectivity: int) -> Integers:
    steps = [(step, np.count_nonzero(step)) for step in product((-1, 0, 1), repeat=2)]
    rows = [(*step, n < connectivity) for step, n in steps[:4] if n <= connectivity]
    return np.array(rows, np.int64)


@inline
def _run_starts(word: int) -> int:
    return word & ~(word << 1)


@inline
def _runs_up_to(word: int, bit: int) -> int:
    return int(count_bits(_run_starts(word) << _WORD - 1 - bit))


@inline
def _first_cell(grid: _Packed, index: int) -> int:
    per_row = (grid.shape[2] + _WORD - 1) // _WORD
    return index // per_row * grid.shape[2] + index % per_row * _WORD


@kernel
def _start_runs(grid: _Packed, start: int, stop: int) -> tuple[int, int]:
    """Make each run a set. Return where the chunk's parents start and stop."""
    first = end = _first_cell(grid, start)
    for index in range(start, stop):
        grid.first_runs[index] = end
        end += count_bits(_run_starts(grid.words[index]))
    for run in range(first, end):
        grid.parents[np.uint64(run)] = run
    return first, end


@kernel
def _link(grid: _Packed, start: int, stop: int) -> None:
    depth, height, width = grid.shape
    per_row = (width + _WORD - 1) // _WORD
    for row in range(start // per_row, (stop - 1) // per_row + 1):
        own = row * per_row
        first, last = max(start - own, 0), min(stop - own, per_row)
        _link_edges(grid, own, own, first, last)
        for step in range(len(grid.neighbours)):
            z, y = row // height + grid.neighbours[step, 0], row % height + grid.neighbours[step, 1]
            if (grid.periodic[0] or z >= 0) and (grid.periodic[1] or 0 <= y < height):
                z, y = z + depth * (z < 0), y + height * ((y < 0) - (y == height))
                other, has_corners = (z * height + y) * per_row, grid.neighbours[step, 2]
                for column in range(first, last):
                    _link_words(grid, own + column, other + column, has_corners)
                if has_corners:
                    _link_edges(grid, own, other, first, last)
                    _link_edges(grid, other, own, first, last)


@inline
def _link_words(grid: _Packed, index: int, other: int, has_corners: int) -> None:
    """Join once for each stretch where two runs lie side by side, or just touch by a corner."""
    word, beside = grid.words[np.uint64(index)], grid.words[np.uint64(other)]
    contacts = _run_starts(word & beside)
    if has_corners:
        contacts |= _run_starts(word) & beside << 1 & ~beside
        contacts |= _run_starts(beside) & word << 1 & ~word
    first, other_first = (
        grid.first_runs[np.uint64(index)] - 1,
        grid.first_runs[np.uint64(other)] - 1,
    )
    for bit in bits(contacts):
        _unite(grid.parents, first + _runs_up_to(word, bit), other_first + _runs_up_to(beside, bit))


@routine
def _link_edges(grid: _Packed, row: int, other: int, first: int, last: int) -> None:
    """Join the first cell of some words to the cell before it in a row, which may be its last."""
    for column in range(first, last):
        cell = column * _WORD - 1 if column else grid.shape[2] - 1
        before, bit = other + (cell >> 6), cell & _WORD - 1
        if grid.words[row + column] & grid.words[before] >> bit & (column > 0 or grid.periodic[2]):
            run = grid.first_runs[before] + _runs_up_to(grid.words[before], bit) - 1
            _unite(grid.parents, grid.first_runs[row + column], run)


@inline
def _unite(parents: Integers, one: int, other: int) -> None:
    """A set's root is its first run."""
    while True:
        one, other = find(parents, one), find(parents, other)
        low, high = min(one, other), max(one, other)
        if low == high or compare_and_swap(parents, high, high, low):
            return


@kernel
def _count_roots(parents: Integers, start: int, stop: int) -> int:
    n_roots = 0
    for run in range(start, stop):
        n_roots += parents[np.uint64(run)] == run
    return n_roots


@kernel
def _number_roots(parents: Integers, start: int, stop: int, number: int) -> None:
    """Numbers are stored negative, which tells them from parents."""
    for run in range(start, stop):
        parent = parents[np.uint64(run)]
        parents[np.uint64(run)] = parent - (parent + number) * (parent == run)
        number += parent == run


@kernel
def _number_others(parents: Integers, start: int, stop: int) -> None:
    """A racing thread reads an ancestor or its number, and either leads to that number."""
    for run in range(start, stop):
        parent = parents[np.uint64(run)]
        found = parents[np.uint64(parent + (run - parent) * (parent < 0))]
        while found >= 0:
            found = parents[found]
        parents[np.uint64(run)] = found


@kernel
def _paint(grid: _Packed, start: int, stop: int, numbers: Integers) -> None:
    before = -1
    for index in range(start, stop):
        word = grid.words[index]
        if word:
            cell = _first_cell(grid, index)
            for bit in bits(word):
                number = numbers[np.uint64(before + _runs_up_to(word, bit))]
                grid.parents[np.uint64(cell + bit)] = number
            before += count_bits(_run_starts(word))
