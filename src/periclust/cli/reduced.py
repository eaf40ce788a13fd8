"""The files and the summary of `periclust reduce`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from periclust.algorithms.reduction.fitting import Reduction
from periclust.cli.job import Job
from periclust.cli.options import Results
from periclust.cli.reduction_input import WEIGHT
from periclust.cli.summary import Summary
from periclust.io.read import STANDARD_STREAM
from periclust.io.write import (
    PICTURE_FORMATS,
    TABLE_FORMATS,
    check_destination,
    check_room,
    write_table,
)
from periclust.runtime.progress import report

_FORMATS = [suffix for suffix in TABLE_FORMATS if suffix != ".npy"]  # an array names no weights


def check_outputs(results: Results, discarded: Path | None, source: Path) -> None:
    output = results.output
    if output == STANDARD_STREAM and results.json:
        raise ValueError("-o - and --json both write to standard output; give -o a file")
    if output and output != STANDARD_STREAM:
        check_destination(output, _FORMATS, source)
    if discarded:
        check_destination(discarded, _FORMATS, source)
        if output and output.resolve() == discarded.resolve():
            raise ValueError(f"-o and --discarded both name {output}")
    if results.plot:
        check_destination(results.plot, PICTURE_FORMATS, source)


def check_room_for(n_rows: int, path: Path | None, job: Job) -> None:
    """It is the rows written that must fit the format, not those read."""
    if path:
        check_room(path, job.table, replace(job.points, used=job.points.used[:n_rows]))


def finish(job: Job, found: Reduction, old_weights: int | None, discarded: Path | None) -> None:
    table, points, results = job.table, job.points, job.results
    check_room_for(len(found.indices), results.output, job)
    check_room_for(len(found.discarded), discarded, job)
    if found.shortfall:
        table.notes.append(found.shortfall)
    if results.output == STANDARD_STREAM:
        job.end_progress()
    report("Writing", 0)
    if results.output:
        are_counts = (found.weights % 1 == 0).all() and found.weights.max() < 2**53
        added = {WEIGHT: found.weights.astype(np.int64 if are_counts else np.float64)}
        write_table(results.output, table, points, added, only=found.indices, replacing=old_weights)
    if discarded:
        write_table(discarded, table, points, {}, only=found.discarded)
    if results.plot:
        from periclust import plot

        report("Drawing", 0)
        figure = plot.reduction(points.X, found.indices, box=job.box, names=points.names)
        plot.save(figure, results.plot)
    job.end_progress()

    if results.json:
        facts = {
            "n_kept": len(found.indices),
            "passes": [record._asdict() for record in found.passes],
            "discarded": np.flatnonzero(points.used)[found.discarded].tolist(),
        }
        Summary(points, job.box, job.scale, found.groups, facts, None).print_json(table.notes)
    else:
        counts = {"discarded": len(found.discarded), "skipped for missing values": points.n_skipped}
        summary = _Passes(points, job.box, job.scale, found.groups, counts, None, found)
        summary.print_tables(table.notes, stderr=results.output == STANDARD_STREAM)


@dataclass(frozen=True)
class _Passes(Summary):
    """A table of passes in place of the one of clusters."""

    found: Reduction

    def _headline(self) -> str:
        n_kept, n_rows = len(self.found.indices), len(self.labels)
        return f"Kept {n_kept:,} of {n_rows:,} rows ({100 * n_kept / n_rows:.3g}%)"

    def _cluster_rows(self) -> list[list[str]]:
        rows = [["Pass", "eps", "Rows", "Clusters", "Noise", "Passed on", "Discarded", "Kept"]]
        for number, (eps, *counts) in enumerate(self.found.passes, 1):
            rows.append([str(number), f"{eps:.4g}", *(f"{count:,}" for count in counts)])
        return rows
