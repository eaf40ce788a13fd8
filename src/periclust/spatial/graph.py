"""Sorts listed pairs into the rows of a sparse matrix."""

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers

_LONG_ROW = 200  # from here on, NumPy sorts a row sooner than counting does


def group_by_row(
    i: Integers, j: Integers, values: Floats, n_rows: int, by_value: bool, workers: Workers
) -> tuple[Floats, Integers, Integers]:
    """The values, columns and row edges of a CSR matrix; each row ascends by value or by column."""
    edges = np.append(0, np.cumsum(np.bincount(i, minlength=n_rows)))
    sorted_values, columns = np.empty(len(i)), np.empty(len(i), np.int64)
    _deal(i, j, values, edges[:-1].copy(), columns, sorted_values)

    def sort_rows(start: int, stop: int) -> None:
        own = edges[start : stop + 1]
        _sort_short_rows(own, columns, sorted_values, by_value, np.empty((3, _LONG_ROW)))
        for row in np.flatnonzero(np.diff(own) > _LONG_ROW):
            part = slice(own[row], own[row + 1])
            order = (sorted_values if by_value else columns)[part].argsort()
            sorted_values[part], columns[part] = sorted_values[part][order], columns[part][order]

    workers.map("Sorting", sort_rows, n_rows, workers.share(n_rows, most=1 << 14))
    return sorted_values, columns, edges


@kernel
def _deal(
    i: Integers, j: Integers, values: Floats, positions: Integers, columns: Integers, dealt: Floats
) -> None:
    for pair in range(len(i)):
        row = np.uint64(i[pair])
        position = np.uint64(positions[row])
        columns[position], dealt[position] = j[pair], values[pair]
        positions[row] += 1


@kernel
def _sort_short_rows(
    edges: Integers, columns: Integers, values: Floats, by_value: bool, scratch: Floats
) -> None:
    """Place each entry by counting those before it, which runs in vectors and never mispredicts."""
    for row in range(len(edges) - 1):
        start, length = edges[row], edges[row + 1] - edges[row]
        if length > scratch.shape[1]:
            continue
        for entry in range(length):
            scratch[0, entry], scratch[1, entry] = columns[start + entry], values[start + entry]
            scratch[2, entry] = 0.0
        keys, taken = scratch[int(by_value)], scratch[2]
        for entry in range(length):
            rank = 0
            for other in range(length):
                rank += keys[other] < keys[entry]
            place = start + rank + int(taken[rank])  # equal keys follow each other
            taken[rank] += 1
            columns[place], values[place] = scratch[0, entry], scratch[1, entry]
