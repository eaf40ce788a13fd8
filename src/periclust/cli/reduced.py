"""The files and the summary of `periclust reduce`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from periclust.algorithms.reduction.columns import code_of, text_of
from periclust.algorithms.reduction.fitting import Reduction
from periclust.algorithms.reduction.passes import Pass
from periclust.cli.job import Job, check_results
from periclust.cli.options import Results
from periclust.cli.reduction_input import WEIGHT, columns_of
from periclust.cli.summary import Summary
from periclust.io.points import Points
from periclust.io.read import STANDARD_STREAM
from periclust.io.table import listed
from periclust.io.write import TABLE_FORMATS, check_room, write_table
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.progress import report

FORMATS = [suffix for suffix in TABLE_FORMATS if suffix != ".npy"]  # an array names no weights


def check_outputs(results: Results, discarded: Path | None, source: Path) -> None:
    check_results(results, source, FORMATS, ("--discarded", discarded, FORMATS))


def finish(job: Job, found: Reduction, old_weights: int | None, discarded: Path | None) -> None:
    table, points, results = job.table, job.points, job.results
    check_room(results.output, table, len(found.indices))
    check_room(discarded, table, len(found.discarded))
    words = {points.names[axis]: own for axis, own in points.categories.items()}
    kept = columns_of(replace(points, X=points.X[found.indices]))
    table.notes += found.notes + lost_categories(points, words, kept.values)
    if results.output == STANDARD_STREAM:
        job.end_progress()
    report("Writing", 0)
    if results.output:
        added = weight_column(found.weights)
        write_table(results.output, table, points, added, only=found.indices, replacing=old_weights)
    if discarded:
        write_table(discarded, table, points, {}, only=found.discarded)
    if results.plot:
        from periclust.plot import save, thinning

        report("Drawing", 0)
        shown = thinning.Shown(points.X, points.categories, points.n_targets)
        save(thinning.draw(shown, found.indices, job.box, points.names), results.plot)
    job.end_progress()

    passes, lost = found.passes, np.flatnonzero(points.used)[found.discarded]
    n_rows, n_kept = len(points.X), len(found.indices)
    counted = n_rows, points.n_skipped, n_kept, passes, lost, found.importances
    outcome = Outcome(points, job.box, found.divisors, found.groups, {}, None, *counted)
    outcome.show(results, table.notes)


def lost_categories(points: Points, words: Mapping[str, Iterable[Any]], kept: Floats) -> list[str]:
    """Notes on the `words` of each input that none of the `kept` values is the code of."""
    notes = []
    for axis, name in enumerate(points.names[: len(points.names) - points.n_targets]):
        codes = set(kept[:, axis].tolist()) if name in words else set()
        if lost := sorted(word for word in words.get(name, ()) if code_of(word) not in codes):
            notes.append(
                f"No kept row has these values of {name}: {listed([*map(text_of, lost)])}."
            )
    return notes


def weight_column(weights: Floats) -> dict[str, Integers | Floats]:
    are_counts = (weights % 1 == 0).all() and weights.max() < 2**53
    return {WEIGHT: weights.astype(np.int64 if are_counts else np.float64)}


@dataclass(frozen=True)
class Outcome(Summary):
    """A summary with the columns' roles, and a table of passes in place of the one of clusters."""

    n_rows: int
    n_skipped: int
    n_kept: int
    passes: list[Pass]
    discarded: Integers  # rows of the file
    importances: Floats | None

    def show(self, results: Results, notes: list[str]) -> None:
        if results.json:
            passes = [record._asdict() for record in self.passes]
            targets = self.points.names[len(self.points.names) - self.points.n_targets :]
            facts = {"n_kept": self.n_kept, "targets": targets, "passes": passes}
            replace(self, facts=facts | {"discarded": self.discarded.tolist()}).print_json(notes)
        else:
            counts = {
                "discarded": len(self.discarded),
                "skipped for missing values": self.n_skipped,
            }
            replace(self, facts=counts).print_tables(notes, results.output == STANDARD_STREAM)

    @property
    def counts(self) -> dict[str, int]:
        return super().counts | {"n_points": self.n_rows, "n_skipped": self.n_skipped}

    def _headline(self) -> str:
        return (
            f"Kept {self.n_kept:,} of {self.n_rows:,} rows ({100 * self.n_kept / self.n_rows:.3g}%)"
        )

    def _column_facts(self) -> dict[str, list[str]]:
        axes, categories = range(len(self.points.names)), self.points.categories
        n_inputs = len(axes) - self.points.n_targets
        roles = [
            "target" if i >= n_inputs else "category" if i in categories else "number" for i in axes
        ]
        if self.importances is None:
            sizes = ["" if i in categories else f"{self.divisors[i]:.4g}" for i in axes]
            return {"Role": roles, "Divided by": sizes}
        shares = [f"{share:.0%}" for share in self.importances / (self.importances.sum() or 1)]
        return {"Role": roles, "Share of what is learnt": shares + [""] * self.points.n_targets}

    def _cluster_rows(self) -> list[list[str]]:
        rows = [["Pass", "eps", "Rows", "Clusters", "Noise", "Passed on", "Discarded", "Kept"]]
        for number, (eps, *counts) in enumerate(self.passes, 1):
            rows.append([str(number), f"{eps:.4g}", *(f"{count:,}" for count in counts)])
        return rows
