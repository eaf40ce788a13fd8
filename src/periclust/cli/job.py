"""What every command on a table does before and after its algorithm."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.cli.cluster_table import CLUSTER_FORMATS, Neighbours, cluster_table
from periclust.cli.inputs import point_picker, read
from periclust.cli.options import Reading, Results, Source
from periclust.cli.scaling import default_scale, divisors
from periclust.cli.space import box_of, is_skewed, own_cell, skewed_cell
from periclust.cli.summary import Summary
from periclust.cli.terminal import progress_bar
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.checks import as_weights
from periclust.io.angles import check_radians_on_sphere
from periclust.io.points import Points
from periclust.io.read import STANDARD_STREAM
from periclust.io.table import Table
from periclust.io.write import (
    PICTURE_FORMATS,
    TABLE_FORMATS,
    check_destination,
    check_room,
    write_columns,
    write_table,
)
from periclust.runtime.progress import report

_UNSCALED_METRICS = ("haversine", "precomputed")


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
            from periclust import plot

            figure = plot.clusters(
                points.X, labels, box=self.box, names=points.names, centers=centers
            )
            plot.save(figure, results.plot)
        self.end_progress()
        found = Summary(points, self.box, self.scale, labels, facts, centers)
        if results.json:
            found.print_json(self.table.notes)
        else:
            found.print_tables(self.table.notes, stderr=results.output == STANDARD_STREAM)


@contextmanager
def start(
    source: Source,
    reading: Reading,
    results: Results,
    metric: str = "euclidean",
    has_distance: bool = False,
) -> Iterator[Job]:
    """Check the options, read the file, and show progress until the block ends.

    A command that `has_distance` was given one, in the units that the user sees.
    """
    clusters = "--clusters", results.clusters, CLUSTER_FORMATS
    check_results(results, source.file, TABLE_FORMATS, clusters)
    if results.clusters and metric == "haversine":
        raise InputError("--clusters measures shapes in flat space, not with --metric haversine")
    if source.file.is_dir():
        raise InputError(
            f"cannot read {source.file}: it is a folder. dbscan and kmeans read a folder of "
            "Parquet files with --workers or --scheduler"
        )
    is_matrix = metric == "precomputed"  # whose every cell is a distance, however it looks
    picker = point_picker(source, replace(reading, keep_codes=reading.keep_codes or is_matrix))

    def pick(table: Table) -> Points:
        has_own_masses = results.clusters and table.positions and "mass" in table.names
        own = "mass" if has_own_masses and not source.weight else None
        if is_matrix:
            return picker(table, mass=results.mass, n_axes=table.count_rows())
        return picker(table, mass=results.mass or own)

    with opened(source, reading, results, pick) as job:
        table, points, rule = job.table, job.points, source.scale
        if results.mass and not results.clusters:
            table.notes.append(
                "--mass has no effect but to leave its column out; it weighs --clusters."
            )
        if metric == "haversine":
            check_radians_on_sphere(points.X)
        check_room(results.output, table, len(points.used))
        if rule is None and not is_skewed(points, job.box) and metric not in _UNSCALED_METRICS:
            rule = default_scale(points, bool(source.box), has_distance, table.notes)
        yield replace(job, scale=divisors(rule, points, job.box))


@contextmanager
def opened(
    source: Source, reading: Reading, results: Results, pick: Callable[[Table], Points]
) -> Iterator[Job]:
    """Read the points, which are not yet scaled, and show progress until the block ends."""
    skewed = skewed_cell(source)
    with progress_bar() as end_progress, read(source.file, reading, source.col or ()) as table:
        points = pick(table)
        as_weights(points.weights, len(points.X), "--weight")
        box = box_of(points, skewed or (None if source.box else own_cell(table, points)))
        report("Clustering", 0)
        yield Job(table, points, box, None, results, end_progress)


def check_results(
    results: Results,
    source: Path,
    formats: Collection[str],
    other: tuple[str, Path | None, Collection[str]],
) -> None:
    """`formats` are those of -o. `other` is a second table's option, its file and its formats."""
    option, path, its_formats = other
    if results.output == STANDARD_STREAM:
        if results.json:
            raise InputError("-o - and --json both write to standard output; give -o a file")
    elif results.output:
        check_destination(results.output, formats, source)
    if path:
        check_destination(path, its_formats, source)
        if results.output and results.output.resolve() == path.resolve():
            raise InputError(f"-o and {option} both name {results.output}")
    if results.plot:
        check_destination(results.plot, PICTURE_FORMATS, source)
