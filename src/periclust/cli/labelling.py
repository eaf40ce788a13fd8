"""The steps of `periclust predict`. Only one piece of the table is held at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from periclust.cli.inputs import check_results, read
from periclust.cli.options import Reading, Results
from periclust.cli.places import GREAT_CIRCLE, check_latitudes
from periclust.cli.summary import Summary
from periclust.cli.terminal import progress_bar
from periclust.cli.terms import as_lapse
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.io.cells import Cells, Spelling
from periclust.io.columns import default_columns, named_columns
from periclust.io.coordinates import coordinates_of, measurements
from periclust.io.cycles import Cycle
from periclust.io.gates import Gate
from periclust.io.points import Points, cells_of
from periclust.io.table import Table, listed
from periclust.io.totals import rows_of_totals
from periclust.io.write import SKIPPED, check_room, write_table
from periclust.models.files import read_model
from periclust.models.methods import labeller
from periclust.models.model import Column, Model
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.progress import report


def label_table(
    path: Path,
    file: Path,
    names: Sequence[str],
    reading: Reading,
    results: Results,
    jobs: int | None,
) -> None:
    model = read_model(path)
    check_results(results, file)
    if file.is_dir():
        raise InputError(f"cannot read {file}: it is a folder; give predict one file at a time")
    spelling = _spelling(model, reading)
    codes = [code for column in model.columns for code in column.missing]
    wanted = names or [column.name for column in model.columns if column.name]
    label, sizes = labeller(model, jobs), np.zeros(_count_clusters(model) + 1, np.int64)
    with read(file, replace(reading, na=[*spelling.na, *codes]), wanted, in_pieces=True) as table:
        columns, sample = _find_columns(table, model, names, spelling), None
        with progress_bar(), (table.scratch / "labels").open("wb") as kept:
            for piece in table.pieces():
                report("Labelling", 0)
                points, rows = _points_of(piece, model, columns, spelling)
                labels = np.full(len(points.used), SKIPPED, np.int32)
                if len(rows):
                    labels[points.used] = found = label(rows)
                    sizes += np.bincount(found + 1, minlength=len(sizes))
                    sample = sample or (points, found)
                labels.tofile(kept)
                if spelling.day_first is None:
                    spelling = replace(spelling, day_first=piece.day_first)
        if sample is None:
            shown = [*map(table.name, columns)]
            raise InputError(
                f"no row has a value in all of {shown}"
                if table.count_rows()
                else "the table has no rows"
            )
        if results.output:
            check_room(results.output, table, table.count_rows())
            every = np.memmap(table.scratch / "labels", np.int32, "r")
            written = replace(sample[0], used=every != SKIPPED)
            write_table(results.output, table, written, {"cluster": every})
            del every  # Windows cannot delete a file that is mapped
        n_points, (points, found) = int(sizes.sum()), sample
        scale = None if model.scale is None else np.array(model.scale)[_measured(model)]
        box = model.box if model.cell else [cycle and cycle.as_axis for cycle in points.cycles]
        given: Any = (
            n_points,
            table.count_rows() - n_points,
            sizes[1:],
            {},
            model.arrays.get("centers"),
        )
        summary = Summary(
            points,
            Box(box) if model.cell or any(points.cycles) else None,
            scale,
            *given,
            labels=found if len(found) == n_points else None,
        )
        notes = list(dict.fromkeys(table.notes))
    summary.show(results, notes)


def _spelling(model: Model, reading: Reading) -> Spelling:
    """The options go before what the model remembers."""
    given: dict[str, Any] = {
        name: getattr(reading, name) for name in ("decimal", "day_first", "timezone")
    }
    given = {name: value for name, value in given.items() if value is not None}
    given |= {"keep_codes": True} if reading.keep_codes else {}
    return Spelling(tuple(reading.na or ()), **model.reading | given)


def _count_clusters(model: Model) -> int:
    if "cluster_labels" in model.arrays:
        return int(model.arrays["cluster_labels"].max(initial=-1)) + 1
    return len(model.arrays["centers" if "centers" in model.arrays else "limits"])


def _measured(model: Model) -> list[int]:
    return [i for i, column in enumerate(model.columns) if column.within is None]


def _find_columns(
    table: Table, model: Model, names: Sequence[str], spelling: Spelling
) -> list[int]:
    own, present = [column.name for column in model.columns], range(len(table.names))
    if names or None in own:
        columns = [i for text in names for i, _ in named_columns(table, text)] or list(present)
        if not names and len(columns) > len(own):
            cells = [cells_of(table, i, spelling) for i in present]
            columns = table.positions or default_columns(table, cells, len(own), is_part=False)
        if len(columns) != len(own):
            raise InputError(
                f"the model has {len(own)} columns, not the {len(columns)} of "
                f"{listed([*map(table.name, columns)])}; give each with --col, in its order"
            )
        return columns
    found = {name: table.find(name) for name in map(str, own)}
    for name in found:  # a table without names has its columns by position
        if found[name] is None and (place := re.fullmatch(r"column(\d+)", name)):
            found[name] = table.locate(place[1])
    if lacking := [repr(name) for name, column in found.items() if column is None]:
        raise InputError(
            f"the model needs the column{'s' * (len(lacking) > 1)} {listed(lacking)}, but this "
            f"has {listed([repr(table.name(i)) for i in present])}; --col gives other names"
        )
    return [found[str(name)] or 0 for name in own]


def _points_of(
    piece: Table, model: Model, columns: list[int], spelling: Spelling
) -> tuple[Points, Floats]:
    """The complete rows: as a summary shows them, and with all the model's columns."""
    cells = [cells_of(piece, i, spelling) for i in range(len(piece.names))]
    for i, column in zip(columns, model.columns, strict=True):
        codes = *cells[i].spelling.na, *column.missing, *piece.facts[i].found_codes
        cells[i].spelling = replace(cells[i].spelling, na=codes)
    totals = rows_of_totals(cells) if piece.count_rows() else []
    values = [_values_of(cells[i], own) for i, own in zip(columns, model.columns, strict=True)]
    used = ~np.logical_or.reduce([np.isnan(own) for own in values])
    used[totals] = False
    rows, measured = np.column_stack([own[used] for own in values]), _measured(model)
    names, cycles = [*map(piece.name, columns)], [Cycle.of_axis(c.cycle) for c in model.columns]
    gates = [
        Gate(
            names[i],
            columns[i],
            cycles[i],
            as_lapse(own.within) if own.seconds else f"{own.within:.6g}",
            own.within,
            own.seconds,
            rows[:, i],
            own.seconds and cells[columns[i]].holds_dates(),
        )
        for i, own in enumerate(model.columns)
        if own.within is not None
    ]
    points = Points(
        rows[:, measured] if gates else rows,
        None,
        [names[i] for i in measured],
        [cycles[i] for i in measured],
        [columns[i] for i in measured],
        used,
        [""] * len(measured),
        are_places=model.metric == GREAT_CIRCLE,
        gates=gates,
    )
    if points.are_places:
        check_latitudes(points, piece.n_before)
    return points, read_only(rows)


def _values_of(cells: Cells, column: Column) -> Floats:
    cycle = Cycle.of_axis(column.cycle)
    if column.seconds:
        from periclust.io.times import elapsed_seconds

        return elapsed_seconds(cells)
    if cells.holds_numbers and not (
        cycle and cycle.is_time and not cycle.has_positions(cells.numbers())
    ):
        return measurements(cells, cycle, is_part=False)
    values, own_cycle = coordinates_of(cells, cycle, is_part=True)
    if own_cycle != cycle:
        raise InputError(
            f"column {cells.name!r} holds compass points, but the model's does not wrap"
        )
    return values
