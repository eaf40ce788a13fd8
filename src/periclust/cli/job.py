"""What every command on a table does before and after its algorithm."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.cli.cluster_table import CLUSTER_FORMATS, Neighbours, cluster_table
from periclust.cli.options import Reading, Results, Source
from periclust.cli.summary import Summary
from periclust.cli.terminal import progress_bar
from periclust.geometry.box import Box
from periclust.geometry.scaling import spreads
from periclust.io.cells import Spelling
from periclust.io.cycles import parse_cycle
from periclust.io.points import Points, select_points
from periclust.io.read import STANDARD_STREAM, open_table
from periclust.io.table import Table
from periclust.io.write import (
    TABLE_FORMATS,
    check_destination,
    check_room,
    whole_file,
    write_columns,
    write_table,
)
from periclust.runtime.progress import report

PICTURE_FORMATS = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Job:
    """A table that is ready to be clustered."""

    table: Table
    points: Points
    box: Box | None
    scale: NDArray[np.float64] | None  # a divisor for each column
    results: Results
    end_progress: Callable[[], None]  # to be called before printing

    def finish(
        self,
        labels: NDArray[Any],
        facts: Mapping[str, Any],
        centers: NDArray[np.float64] | None = None,
        columns: Mapping[str, NDArray[Any]] | None = None,
        *,
        neighbours: Neighbours | None = None,
    ) -> None:
        """Write the files, with `columns` after the labels, and print the summary with `facts`."""
        points, results = self.points, self.results
        if results.output == STANDARD_STREAM:
            self.end_progress()
        if results.output:
            report("Writing", 0)
            write_table(results.output, self.table, points, {"cluster": labels, **(columns or {})})
        if results.clusters:
            shapes = cluster_table(points, labels, self.box, self.scale, neighbours)
            write_columns(results.clusters, self.table, shapes)
        if results.plot:
            report("Drawing", 0)
            save_picture(
                results.plot, points.X, labels, box=self.box, names=points.names, centers=centers
            )
        self.end_progress()
        found = Summary(points, self.box, self.scale, labels, facts, centers)
        if results.json:
            found.print_json(self.table.notes)
        else:
            found.print_tables(self.table.notes, stderr=results.output == STANDARD_STREAM)


@contextmanager
def start(
    source: Source, reading: Reading, results: Results, metric: str = "euclidean"
) -> Iterator[Job]:
    """Check the options, read the file, and show progress until the block ends."""
    _check_results(results, source.file)
    if results.clusters and metric == "haversine":
        raise ValueError("--clusters measures shapes in flat space, not with --metric haversine")
    if source.file.is_dir():
        raise ValueError(
            f"cannot read {source.file}: it is a folder. dbscan and kmeans read a folder of "
            "Parquet files with --workers or --scheduler"
        )
    pick, skewed = point_picker(source, reading), skewed_cell(source)

    with progress_bar() as end_progress, read(source.file, reading) as table:
        points = pick(table)
        if results.output:
            check_room(results.output, table, points)
        box = box_of(points, skewed)
        scale = _divisors(source.scale, points, box)
        report("Clustering", 0)
        yield Job(table, points, box, scale, results, end_progress)


def point_picker(source: Source, reading: Reading) -> Callable[..., Points]:
    """`select_points` with the options filled in."""
    periods = [parse_cycle(text) for text in source.box.split(",")] if source.box else []
    spelling = Spelling(
        tuple(reading.na or ()), reading.decimal, reading.day_first, reading.timezone
    )
    columns, weight = source.col or (), source.weight
    return partial(select_points, columns=columns, box=periods, weight=weight, spelling=spelling)


def read(file: Path, reading: Reading) -> AbstractContextManager[Table]:
    report("Reading", 0)
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(reading.sep or "", reading.sep)
    if separator is not None and len(separator) != 1:
        raise ValueError(f"--sep takes one character, tab or space, not {separator!r}")
    return open_table(
        file,
        separator=separator,
        header=reading.header,
        encoding=reading.encoding,
        sheet=reading.sheet,
    )


def save_picture(path: Path, X: NDArray[Any], labels: NDArray[Any], **options: Any) -> None:
    from periclust import plot

    with whole_file(path) as draft:
        plot.save(plot.clusters(X, labels, **options), draft)


def _check_results(results: Results, source: Path) -> None:
    if results.output == STANDARD_STREAM:
        if results.json:
            raise ValueError("-o - and --json both write to standard output; give -o a file")
    elif results.output:
        check_destination(results.output, TABLE_FORMATS, source)
    if results.clusters:
        check_destination(results.clusters, CLUSTER_FORMATS, source)
        if results.output and results.output.resolve() == results.clusters.resolve():
            raise ValueError(f"-o and --clusters both name {results.output}")
    if results.plot:
        check_destination(results.plot, PICTURE_FORMATS, source)


def _numbers(text: str, option: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise ValueError(f"{option} takes numbers between commas, not {text!r}") from None


def skewed_cell(source: Source) -> Box | None:
    if sum(map(bool, (source.box, source.cell, source.vector))) > 1:
        raise ValueError("give only one of --box, --cell and --vector")
    if source.cell:
        if len(numbers := _numbers(source.cell, "--cell")) != 6:
            raise ValueError(f"--cell takes three lengths and three angles, not {source.cell!r}")
        return Box.from_lengths_angles(*numbers)
    if source.vector:
        rows = [_numbers(text.removesuffix(":open"), "--vector") for text in source.vector]
        if any(len(row) != len(rows) for row in rows):
            raise ValueError("give --vector twice with two numbers, or three times with three")
        return Box.from_vectors(rows, [not text.endswith(":open") for text in source.vector])
    return None


def box_of(points: Points, skewed: Box | None) -> Box | None:
    if not any(points.cycles):
        return skewed
    if skewed is not None:
        raise ValueError("the columns of a skewed cell cannot have cycles of their own")
    return Box([cycle and (cycle.low, cycle.high) for cycle in points.cycles])


def _divisors(scale: str | None, points: Points, box: Box | None) -> NDArray[np.float64] | None:
    if isinstance(given := given_scale(scale, points), str):
        return spreads(points.X, Box(box).resolve(len(points.names)), points.weights)
    return given


def given_scale(scale: str | None, points: Points) -> NDArray[np.float64] | str | None:
    """--scale as the library takes it."""
    n_columns = len(points.names)
    if scale is None:
        # Hours, days and years are no other column's unit.
        mixes_times = n_columns > 1 and any(cycle and cycle.is_time for cycle in points.cycles)
        scale = "auto" if mixes_times else "none"
    if scale == "none":
        return None
    if scale == "auto":
        return scale
    if len(divisors := _numbers(scale, "--scale, besides auto and none,")) != n_columns:
        raise ValueError(f"--scale has {len(divisors)} divisors for the columns {points.names}")
    return np.array(divisors)
