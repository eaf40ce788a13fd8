"""Picks the columns of a table that are to be clustered, and the rows that have them all."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cells import Cells, Spelling
from periclust.io.columns import (
    default_categories,
    default_columns,
    is_text,
    named_columns,
)
from periclust.io.coordinates import are_classes, coordinates_of, measurements
from periclust.io.cycles import Cycle
from periclust.io.gates import Gate
from periclust.io.table import Table, listed
from periclust.io.totals import rows_of_totals

_MANY_SKIPPED = 0.1  # of the rows


@dataclass(frozen=True)
class Points:
    X: NDArray[np.float64]
    weights: NDArray[np.float64] | None
    names: list[str]
    cycles: list[Cycle | None]
    columns: list[int]  # of the table, one for each column of X
    used: NDArray[np.bool_]  # for each row of the table, whether it is in X
    units: list[str]  # as the file gives them beside the names
    masses: NDArray[np.float64] | None = None
    n_targets: int = 0  # the last columns of X
    categories: dict[int, list[Any]] = field(default_factory=dict)  # X has places in these lists
    n_left_out: int = 0  # the rows that were not `kept`
    gates: Sequence[Gate] = ()  # further columns, with a value for each row of X
    are_places: bool = False  # latitude and longitude in degrees

    @property
    def n_skipped(self) -> int:
        return len(self.used) - len(self.X) - self.n_left_out


def cells_of(table: Table, column: int, spelling: Spelling) -> Cells:
    if table.kind(column) == "number":
        return Cells(table, column, spelling.for_column(table, column))
    from periclust.io.text_cells import TextCells  # stored numbers need none of Arrow's kernels

    return TextCells(table, column, spelling.for_column(table, column))


def select_points(
    table: Table,
    columns: Sequence[str] = (),
    *,
    box: Sequence[Cycle | None] = (),
    weight: str | None = None,
    mass: str | None = None,
    spelling: Spelling | None = None,
    is_skewed: bool = False,
    n_axes: int = 0,
    is_part: bool = False,
    blank_weight: float = math.nan,
    targets: Sequence[str] = (),
    is_mixed: bool = False,
    categories: Collection[str] | None = None,
    kept: NDArray[np.bool_] | None = None,
    aside: Collection[int] = (),
    gates: Sequence[Gate] = (),
) -> Points:
    """Read the columns given as `NAME[:CYCLE]`, or else the default ones.

    `box` holds one cycle for all of them or one for each. `n_axes` is the number of columns that
    the user's other options imply, if any.
    Only the rows that are `kept` become points, and no column `aside` is a default one. The
    columns of `gates` are no coordinates, but a point needs a value in each.
    A table that `is_part` of a larger one may have no points. Points that `is_mixed` allows may
    have gaps, and columns of words, or else the `categories`, take part.
    """
    spelling = spelling or Spelling()
    cells = [cells_of(table, i, spelling) for i in range(len(table.names))]
    weighing, massing = (None if n is None else cells[table.index(n)] for n in (weight, mass))
    chosen = [pair for text in columns for pair in named_columns(table, text)]
    gated = {gate.column: gate.values for gate in gates}
    chosen = chosen or [(i, table.facts[i].cycle) for i in table.positions]
    chosen = [(i, cycle) for i, cycle in chosen if i not in gated]
    table.load([i for i, _ in chosen] or [own.column for own in cells if own.kind == "number"])
    totals = [] if is_part else rows_of_totals(cells)
    taught = [*dict.fromkeys(i for text in targets for i, _ in named_columns(table, text))]
    if chosen:
        uncycled = [i for i, cycle in chosen if is_mixed and not cycle]
        worded = [i for i in uncycled if _is_category(cells[i], categories)]
    else:
        free = [own for own in cells if own is not weighing and own is not massing]
        free = [own for own in free if own.column not in (*taught, *aside, *gated)]
        worded = default_categories(free, is_part) if is_mixed else []
        free = [own for own in free if own.column not in worded]
        if not worded or any(own.holds_numbers for own in free):
            found = default_columns(table, free, n_axes, is_part)
            chosen = [(i, table.facts[i].cycle) for i in found]
    chosen = [(i, cycle) for i, cycle in chosen if i not in worded + taught]
    indices = [i for i, _ in chosen] + [i for i in worded if i not in taught] + taught
    if len(indices) == len(taught):
        raise InputError("every column is a target, so there is nothing to learn it from")
    names = [table.name(i) for i in indices]
    cycles = _with_box(table, chosen, box, is_skewed) + [None] * (len(indices) - len(chosen))

    values, words = [], {}
    for axis, i in enumerate(indices):
        if axis < len(chosen):
            coordinates, cycles[axis] = coordinates_of(cells[i], cycles[axis], is_part)
        elif i in taught and not (
            is_text(cells[i]) if categories is None else names[axis] in categories
        ):
            if not are_classes(coordinates := cells[i].numbers()):
                coordinates = measurements(cells[i], None, is_part)
        else:
            words[axis], places = cells[i].distinct()
            coordinates = np.where(places < 0, np.nan, places)
        values.append(coordinates)
    weights = None if weighing is None else weighing.numbers()
    if weighing is not None and weights is not None and (weights < 0).any():
        weights = measurements(weighing, None, is_part)  # counts may be as large as any code
    if weights is not None:
        weights = np.where(np.isnan(weights), blank_weight, weights)

    needed = dict(zip(indices, values, strict=True)) | gated
    needed |= {} if weighing is None or weights is None else {weighing.column: weights}
    used = _complete_rows(table, {i: needed[i] for i in needed if not is_mixed or i not in indices})
    if is_mixed:
        used &= ~np.logical_and.reduce([np.isnan(column) for column in values])
    used[totals] = False
    used &= True if kept is None else kept
    if not (used.any() or is_part):
        reason = f"no row has a value in all of {names}" if len(used) else "the table has no rows"
        raise InputError(reason)
    rows = slice(None) if used.all() else used
    masses = None if massing is None else _masses(massing, used)
    read = [*needed, *([massing.column] if massing else [])]
    has_times = any(gate.in_seconds for gate in gates) or any(
        cycle and cycle.is_time for cycle in (*cycles, *(gate.cycle for gate in gates))
    )
    table.idle = _idle_options(table, spelling, [cells[i] for i in read], has_times)
    table.notes += table.idle
    X = table.side_by_side([column[rows] for column in values])
    weights = None if weights is None else weights[rows]
    units = [table.facts[i].unit for i in indices]
    points = Points(X, weights, names, cycles, indices, used, units, masses, len(taught), words)
    points = replace(points, gates=[gate._replace(values=gate.values[rows]) for gate in gates])
    return points if kept is None else replace(points, n_left_out=int((~kept).sum()))


def _is_category(cells: Cells, categories: Collection[str] | None) -> bool:
    if categories is not None:
        return cells.name in categories
    return is_text(cells) and cells.compass_turns() is None


def _with_box(
    table: Table,
    chosen: Sequence[tuple[int, Cycle | None]],
    box: Sequence[Cycle | None],
    is_skewed: bool,
) -> list[Cycle | None]:
    """A box or cell that the user gives takes the place of the file's own periods."""
    if not (box or is_skewed):
        table.notes += filter(None, [table.cell_caveat])
        has_cell = table.box or any(table.facts[i].cycle for i in table.positions)
        if has_cell and not any(cycle or i in table.positions for i, cycle in chosen):
            table.notes.append("The file's cell is not used, as none of x, y and z is.")
        return [cycle for _, cycle in chosen]
    own = [None if cycle is table.facts[i].cycle else cycle for i, cycle in chosen]
    if table.box or any(table.facts[i].cycle for i, _ in chosen):
        table.notes.append("The cell that was given takes the place of the file's own.")
    if not box:
        return own
    if any(own):
        raise InputError("give periods with --box or with --col NAME:CYCLE, not both")
    if len(box) not in (1, len(chosen)):
        names = [table.name(i) for i, _ in chosen]
        raise InputError(f"--box has {len(box)} periods for the {len(names)} columns {names}")
    return list(box) * (len(chosen) // len(box))


def _complete_rows(table: Table, columns: dict[int, NDArray[np.float64]]) -> NDArray[np.bool_]:
    used, causes = np.ones(table.count_rows(), np.bool_), []
    for i, values in columns.items():
        is_missing = np.isnan(values)
        used &= ~is_missing
        if (n_missing := np.count_nonzero(is_missing)) > _MANY_SKIPPED * len(used):
            causes.append(f"{table.name(i)} ({n_missing:,})")
    if causes and len(columns) > 1:
        table.notes.append(f"Many rows are skipped for a missing value in {listed(causes)}.")
    return used


def _masses(cells: Cells, used: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Skipping a row without a mass would let the masses decide who is in a cluster."""
    masses = cells.numbers()
    if len(bad := np.flatnonzero(used & ~(masses >= 0))):
        raise InputError(
            f"row {bad[0] + 1} of column {cells.name!r} has no mass, or a negative one"
        )
    return masses if used.all() else masses[used]


def _idle_options(
    table: Table, spelling: Spelling, read: Sequence[Cells], has_times: bool
) -> list[str]:
    notes = [
        f"--na {text} matches no cell in the columns used."
        for text, (column, code) in spelling.codes(table).items()
        if not any(own.holds(code) for own in read if column in (None, own.column))
    ]
    if spelling.timezone and not has_times:
        notes.append("--timezone has no effect without a column of time stamps.")
    if spelling.day_first is not None and not has_times:
        notes.append("--day-first and --month-first have no effect without a column of dates.")
    if spelling.decimal and all(own.kind != "text" for own in read):
        notes.append("--decimal has no effect on numbers that are stored as numbers.")
    return notes
