"""Picks the columns of a table that are to be clustered, and the rows that have them all."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cells import Cells, Spelling, read_plain_numbers
from periclust.io.cycles import DEGREES, Cycle, parse_cycle
from periclust.io.table import Table
from periclust.io.times import positions_in

# Row numbers that data frames write, and the results of an earlier run.
_NOT_A_COORDINATE = re.compile(r"|Unnamed: \d+|__index_level_\d+__|(cluster|membership_\d+)(_\d+)?")


@dataclass(frozen=True)
class Points:
    X: NDArray[np.float64]
    weights: NDArray[np.float64] | None
    names: list[str]
    cycles: list[Cycle | None]
    columns: list[int]  # of the table, one for each column of X
    used: NDArray[np.bool_]  # for each row of the table, whether it is in X

    @property
    def n_skipped(self) -> int:
        return len(self.used) - len(self.X)


def select_points(
    table: Table,
    columns: Sequence[str] = (),
    *,
    box: Sequence[Cycle | None] = (),
    weight: str | None = None,
    spelling: Spelling | None = None,
    may_be_empty: bool = False,
    blank_weight: float = math.nan,
) -> Points:
    """Read the columns given as `NAME[:CYCLE]`, or else every numeric one.

    `box` holds one cycle for all of them or one for each.
    """
    spelling = spelling or Spelling()
    cells = [Cells(table, i, spelling) for i in range(len(table.names))]
    if totals := _label_of_totals(table):
        cells[0] = Cells(table, 0, replace(spelling, na=(*spelling.na, totals)))
    weight_column = None if weight is None else table.index(weight)
    chosen = [_parse_column(table, text) for text in columns]
    read_plain_numbers([cells[i] for i, _ in chosen] or cells)
    chosen = chosen or [(i, None) for i in _numeric_columns(table, cells, weight_column)]
    indices = [i for i, _ in chosen]
    names = [table.name(i) for i in indices]
    cycles = _with_box([cycle for _, cycle in chosen], box, names)

    values = []
    for axis, i in enumerate(indices):
        coordinates, cycles[axis] = _coordinates(cells[i], cycles[axis])
        values.append(coordinates)
    weights = None if weight_column is None else cells[weight_column].numbers()
    if weights is not None:
        weights = np.where(np.isnan(weights), blank_weight, weights)

    used = np.ones(len(values[0]), dtype=bool)
    for column in values if weights is None else [*values, weights]:
        used &= ~np.isnan(column)
    if totals:
        used[-1] = False
        table.notes.append("The last row holds totals, so it was skipped.")
    if not (used.any() or may_be_empty):
        reason = f"no row has a value in all of {names}" if len(used) else "the table has no rows"
        raise InputError(reason)
    rows = slice(None) if used.all() else used
    X = np.column_stack([column[rows] for column in values])
    return Points(X, None if weights is None else weights[rows], names, cycles, indices, used)


def _parse_column(table: Table, text: str) -> tuple[int, Cycle | None]:
    name, colon, cycle = text.rpartition(":")
    if not colon or table.find(text) is not None:
        return table.index(text), None
    return table.index(name), parse_cycle(cycle)


def _numeric_columns(table: Table, cells: Sequence[Cells], weight: int | None) -> list[int]:
    has_header = any(table.names)
    numeric, left_out = [], []
    for i, name in enumerate(table.names):
        if i == weight:
            continue
        if cells[i].holds_numbers and not (has_header and _NOT_A_COORDINATE.fullmatch(name)):
            numeric.append(i)
        else:
            left_out.append(table.name(i))
    if not numeric and not table.count_rows():
        raise InputError("the table has no rows")
    if not numeric:
        raise InputError(
            f"none of the columns {left_out} has rows of numbers; "
            "name times or compass points with --col, as in --col time:day"
        )
    if left_out:
        table.notes.append(f"Columns not used: {', '.join(left_out)}.")
    return numeric


def _with_box(
    cycles: list[Cycle | None], box: Sequence[Cycle | None], names: list[str]
) -> list[Cycle | None]:
    if not box:
        return cycles
    if any(cycles):
        raise InputError("give periods with --box or with --col NAME:CYCLE, not both")
    if len(box) not in (1, len(names)):
        raise InputError(f"--box has {len(box)} periods for the {len(names)} columns {names}")
    return list(box) * (len(names) // len(box))


def _coordinates(cells: Cells, cycle: Cycle | None) -> tuple[NDArray[np.float64], Cycle | None]:
    """A column's values, and its cycle, which compass points bring with them."""
    if cycle and cycle.is_time:
        return positions_in(cycle.unit, cells), cycle
    if cells.holds_numbers:
        return cells.numbers(), cycle
    if cells.holds_compass_points():
        cycle = cycle or DEGREES
        return cells.compass_turns() * cycle.period, cycle
    if cells.holds_times():
        raise InputError(
            f"column {cells.name!r} holds times; give it a cycle: {cells.name}:day, :week or :year"
        )
    return cells.numbers(), cycle  # which names the first cell that is no number


def _label_of_totals(table: Table) -> str | None:
    """A spreadsheet's `Total`, if the last row starts with it and the one before does not."""
    if table.kind(0) != "text" or (n_rows := table.count_rows()) < 3:
        return None
    before, last = (
        re.fullmatch(r"(grand )?totals?:?|sum:?", table.cell(0, row).strip().lower())
        for row in (n_rows - 2, n_rows - 1)
    )
    return last[0] if last and not before else None
