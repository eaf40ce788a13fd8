"""The files and the summary of `periclust reduce`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from periclust.algorithms.reduction.fitting import Reduction
from periclust.cli.job import Job
from periclust.cli.options import Reading
from periclust.cli.summary import Summary
from periclust.io.cells import Cells, Spelling
from periclust.io.read import STANDARD_STREAM
from periclust.io.write import TABLE_FORMATS, check_destination, whole_file, write_table
from periclust.runtime.progress import report

_FORMATS = [suffix for suffix in TABLE_FORMATS if suffix != ".npy"]  # an array names no weights
_WEIGHT = "weight"


def check_outputs(output: Path | None, discarded: Path | None, source: Path) -> None:
    if output and output != STANDARD_STREAM:
        check_destination(output, _FORMATS, source)
    if discarded:
        check_destination(discarded, _FORMATS, source)
        if output and output.resolve() == discarded.resolve():
            raise ValueError(f"-o and --discarded both name {output}")


def column_to_replace(job: Job, weight: str | None, reading: Reading) -> int | None:
    """The weights of an earlier reduction, which give way so that output can be input again."""
    table, earlier = job.table, job.table.find(_WEIGHT)
    if weight is None:
        if earlier in job.points.columns:
            table.notes.append(
                f"{_WEIGHT!r} took part in the distance. If it comes from an earlier reduction, "
                f"give --weight {_WEIGHT}."
            )
        return None
    column = table.index(weight)
    blank = np.isnan(Cells(table, column, Spelling((), reading.decimal)).numbers())
    if blank.any():  # skipping them, as other commands do, would drop every new row
        raise ValueError(
            f"column {weight!r} is blank in {blank.sum():,} of {len(blank):,} rows; "
            "give new rows the weight 1"
        )
    return column if column == earlier else None


def finish(job: Job, found: Reduction, old_weights: int | None, discarded: Path | None) -> None:
    table, points, results = job.table, job.points, job.results
    if found.shortfall:
        table.notes.append(found.shortfall)
    if results.output == STANDARD_STREAM:
        job.end_progress()
    report("Writing", 0)
    if results.output:
        are_counts = (found.weights % 1 == 0).all() and found.weights.max() < 2**53
        added = {_WEIGHT: found.weights.astype(np.int64 if are_counts else np.float64)}
        write_table(results.output, table, points, added, only=found.indices, without=old_weights)
    if discarded:
        write_table(discarded, table, points, {}, only=found.discarded)
    if results.plot:
        from periclust import plot

        report("Drawing", 0)
        with whole_file(results.plot) as draft:
            figure = plot.reduction(points.X, found.indices, box=job.box, names=points.names)
            plot.save(figure, draft)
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
