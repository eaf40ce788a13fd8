"""The files and the summary of `periclust reduce`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from periclust.algorithms.reduction.fitting import Reduction
from periclust.cli.job import Job, check_results
from periclust.cli.options import Results
from periclust.cli.reduction_input import WEIGHT
from periclust.cli.summary import Summary
from periclust.io.read import STANDARD_STREAM
from periclust.io.write import TABLE_FORMATS, check_room, write_table
from periclust.runtime.progress import report

_FORMATS = [suffix for suffix in TABLE_FORMATS if suffix != ".npy"]  # an array names no weights


def check_outputs(results: Results, discarded: Path | None, source: Path) -> None:
    check_results(results, source, _FORMATS, ("--discarded", discarded, _FORMATS))


def finish(job: Job, found: Reduction, old_weights: int | None, discarded: Path | None) -> None:
    table, points, results = job.table, job.points, job.results
    check_room(results.output, table, len(found.indices))
    check_room(discarded, table, len(found.discarded))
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
