"""Cuts the space of a table into blocks of about equally many rows, to be reduced one by one."""

from typing import NamedTuple

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers


class Cut(NamedTuple):
    column: int
    value: float
    lower: "Cut | None"  # of the rows up to the value; None if they are one block
    upper: "Cut | None"


def places_of(values: Floats, cell: Cell) -> Floats:
    """The values with all images of a row alike, and gaps beyond all numbers."""
    n_inputs, places = len(cell.periods), np.nan_to_num(values)
    places[:, :n_inputs] = wrap(read_only(places[:, :n_inputs].copy()), cell, Workers(1, 0))
    places[np.isnan(values)] = np.inf
    return places


def cut_into_blocks(places: Floats, factors: Floats, n_blocks: int) -> Cut | None:
    """Each cut crosses the column whose ranks spread most, times its factor. Rows are distinct."""
    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in places.T])

    def cut(rows: Integers, count: int) -> Cut | None:
        widths = ranks[rows].std(axis=0) * factors
        if count == 1 or not widths.any():
            return None
        values = places[rows, column := int(widths.argmax())]
        middle = np.sort(values)[len(rows) * (count // 2) // count]
        value = middle if middle < values.max() else values[values < middle].max()
        is_lower = values <= value
        n_lower = min(max(round(count * is_lower.mean()), 1), count - 1)
        return Cut(
            column, value, cut(rows[is_lower], n_lower), cut(rows[~is_lower], count - n_lower)
        )

    return cut(np.arange(len(places)), n_blocks)


def rows_by_block(places: Floats, cut: Cut | None, rows: Integers | None = None) -> list[Integers]:
    rows = np.arange(len(places)) if rows is None else rows
    if cut is None:
        return [rows]
    is_lower = places[rows, cut.column] <= cut.value
    sides = (cut.lower, rows[is_lower]), (cut.upper, rows[~is_lower])
    return [block for side in sides for block in rows_by_block(places, *side)]
