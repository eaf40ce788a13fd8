"""Reads the table of `periclust reduce`, part of which may be an earlier output."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from periclust.cli.inputs import point_picker, read
from periclust.cli.job import Job
from periclust.cli.options import Reading, Results, Source
from periclust.cli.scaling import divisors
from periclust.cli.space import box_of, own_cell, skewed_cell
from periclust.cli.terminal import progress_bar
from periclust.errors import InputError
from periclust.io.cells import Cells, Spelling
from periclust.io.points import Points, cells_of
from periclust.io.table import Table
from periclust.runtime.progress import report

WEIGHT = "weight"


@contextmanager
def start(
    source: Source, reading: Reading, results: Results, first_round: bool
) -> Iterator[tuple[Job, int | None]]:
    """Read the file and show progress. Also give the column that the new weights replace."""
    if source.file.is_dir():
        raise InputError(f"cannot read {source.file}: it is a folder")
    skewed = skewed_cell(source)
    with progress_bar() as end_progress, read(source.file, reading, source.col or ()) as table:
        earlier = None if first_round else _last_weight_column(table)
        given = None if source.weight is None else table.index(source.weight)
        if earlier is not None and earlier == given:
            points = _with_new_rows(table, earlier, source, reading)
        else:
            points = point_picker(source, reading)(table)
            if earlier is not None and not (source.col and earlier in points.columns):
                _refuse_if_ours(cells_of(table, earlier, Spelling()))
        skewed = skewed or (None if source.box else own_cell(table, points))
        box = box_of(points, skewed)
        scale = divisors(source.scale or ("auto" if skewed is None else None), points, box)
        report("Clustering", 0)
        job = Job(table, points, box, scale, results, end_progress)
        yield job, earlier if earlier == given else None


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


def _with_new_rows(table: Table, column: int, source: Source, reading: Reading) -> Points:
    """A row without a weight is new, and stands for itself."""
    points = point_picker(source, reading)(table, blank_weight=1)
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
    return points
