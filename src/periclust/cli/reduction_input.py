"""Reads the table of `periclust reduce`, part of which may be an earlier output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from periclust.algorithms.reduction.columns import Columns, code_of
from periclust.algorithms.reduction.fitting import Options
from periclust.cli.inputs import Picker
from periclust.cli.options import Reading
from periclust.cli.scaling import given_scale
from periclust.cli.space import box_of, is_skewed
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.io.cells import Cells, Spelling
from periclust.io.points import Points, cells_of
from periclust.io.table import Table
from periclust.runtime.arrays import Floats, read_only

WEIGHT = "weight"


@dataclass(frozen=True)
class RowPicker(Picker):
    """Also picks targets and categories, and knows the weights of an earlier reduction."""

    targets: Sequence[str]
    first_round: bool
    has_schedule: bool
    may_lack = True

    def __call__(self, table: Table, **options: Any) -> Points:
        source = self.source
        has_cell = source.cell or source.vector or (table.box and not source.box)
        is_mixed = not (self.has_schedule or has_cell)
        pick = partial(super().__call__, table, targets=self.targets, is_mixed=is_mixed)
        if (replaced := self.old_weights(table)) is not None:
            points = pick(blank_weight=1)
            _check_new_rows(table, replaced, points, self.reading)
            return points
        points, earlier = pick(), None if self.first_round else _last_weight_column(table)
        named = points.columns[0 if source.col else len(points.columns) - points.n_targets :]
        if earlier is not None and earlier not in named:
            _refuse_if_ours(cells_of(table, earlier, Spelling()))
        return points

    def values(self, points: Points) -> Floats:
        return columns_of(points).values

    def old_weights(self, table: Table) -> int | None:
        earlier = None if self.first_round else _last_weight_column(table)
        given = None if self.source.weight is None else table.index(self.source.weight)
        return earlier if earlier == given else None


def columns_of(points: Points) -> Columns:
    values = points.X.copy() if points.categories else points.X
    for axis, categories in points.categories.items():
        codes = np.array([*map(code_of, categories), np.nan])
        values[:, axis] = codes[np.nan_to_num(values[:, axis], nan=-1).astype(np.intp)]
    is_category = np.isin(np.arange(values.shape[1]), list(points.categories))
    n_inputs = len(is_category) - points.n_targets
    return Columns(read_only(values), is_category, n_inputs, points.names[:n_inputs])


def with_space(options: Options, points: Points, box: Box | None, scale: str | None) -> Options:
    """The options with the box and the scale of the inputs, among which numbers come first."""
    n_inputs = len(points.names) - points.n_targets
    n_categories = sum(axis < n_inputs for axis in points.categories)
    numbers = replace(points, names=points.names[: n_inputs - n_categories])
    if not is_skewed(points, box):
        box, scale = box_of(replace(points, cycles=points.cycles[:n_inputs]), None), scale or "auto"
    elif points.n_targets:
        raise InputError("--target cannot join the columns of a skewed cell")
    given = given_scale(scale, numbers)
    if isinstance(given, np.ndarray):
        given = np.append(given, np.ones(n_categories))
    return replace(options, box=box, scale=given)


def _last_weight_column(table: Table) -> int | None:
    """Where `weight` was taken, a reduction wrote `weight_2`, and so on."""
    names, column, number = [name.strip().lower() for name in table.names], None, 1
    while (name := WEIGHT if number == 1 else f"{WEIGHT}_{number}") in names:
        column, number = names.index(name), number + 1
    return column


def _refuse_if_ours(cells: Cells) -> None:
    """Nothing in a file tells counts of rows from kilograms."""
    if cells.name.islower() and cells.holds_numbers:
        raise InputError(
            f"column {cells.name!r} may hold the weights of an earlier reduction. If it does, "
            f"give --weight {cells.name}; if it is data like any other, give --first-round"
        )


def _check_new_rows(table: Table, column: int, points: Points, reading: Reading) -> None:
    """A row without a weight is new, and stands for itself."""
    spelling = Spelling(tuple(reading.na or ()), reading.decimal)
    is_new = np.isnan(cells_of(table, column, spelling).numbers())
    for kind, rows in ("new", is_new), ("earlier", ~is_new):
        if rows.any() and not points.used[rows].any():
            raise InputError(
                f"no {kind} row has a value in all of {points.names}, so none could be kept; "
                "name the columns that all rows share with --col"
            )
    if is_new.any():
        n_new = is_new[points.used].sum()
        table.notes.append(f"New rows, whose blank weight counts as 1: {n_new:,}.")
