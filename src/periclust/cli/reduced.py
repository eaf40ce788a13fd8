"""The steps of `periclust reduce` that follow the reading: fit, write and report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from periclust.algorithms.reduction.columns import code_of, text_of
from periclust.algorithms.reduction.fitting import Options, Reduction, count_rows, read_keep, reduce
from periclust.cli.in_memory import InMemory
from periclust.cli.job import Job
from periclust.cli.reduction_input import WEIGHT, columns_of
from periclust.cli.summary import Summary, cluster_sizes
from periclust.io.points import Points
from periclust.io.table import listed
from periclust.io.write import check_room
from periclust.runtime import progress
from periclust.runtime.arrays import Floats, Integers


def fit(job: Job, options: Options) -> Reduction:
    data, points = job.data, job.points
    if isinstance(data, InMemory):
        if options.schedule is None:  # then the size is known before the work
            size = read_keep(options.keep, count_rows(len(points.X), points.weights))
            check_room(job.results.output, data.table, min(size, len(points.used)))
        found = reduce(columns_of(points), points.weights, options)
        check_room(job.results.output, data.table, len(found.indices))
        check_room(job.results.discarded, data.table, len(found.discarded))
        values = columns_of(replace(points, X=points.X[found.indices])).values
    else:
        from periclust.distributed import reduction

        kept = reduction.reduce(data.chunks, columns_of(points), options)
        none = np.empty(0, np.intp)  # no process holds all rows, and each block has its own passes
        rows, values, weights, notes, divisors, importances = kept
        found = Reduction(rows, weights, none, none, [], len(rows), notes, divisors, importances)
    job.notes += found.notes + _lost_categories(points, data.categories, values)
    return found


def write(job: Job, found: Reduction) -> None:
    points, results = job.points, job.results
    job.begin_writing()
    if results.output:
        job.data.write_rows(results.output, found.indices, _weight_column(found.weights))
    if results.discarded:
        job.data.write_rows(results.discarded, found.discarded, {})
    if results.plot:
        from periclust.plot import save, thinning

        progress.report("Drawing", 0)
        shown = thinning.Shown(points.X, points.categories, points.n_targets)
        save(thinning.draw(shown, found.indices, job.box, points.names), results.plot)


def report(job: Job, found: Reduction) -> None:
    data, points = job.data, job.points
    facts: dict[str, Any]
    if job.results.json:
        facts = {
            "n_kept": len(found.indices),
            "targets": points.names[len(points.names) - points.n_targets :],
            "passes": [record._asdict() for record in found.passes],
            "discarded": np.flatnonzero(points.used)[found.discarded].tolist(),
        }
    else:
        facts = {"discarded": len(found.discarded), "skipped for missing values": data.n_skipped}
    counts = data.n_points, data.n_skipped, cluster_sizes(found.groups)
    job.show(_Summary(points, job.box, found.divisors, *counts, facts, None, found))


def _lost_categories(points: Points, words: Mapping[str, Iterable[Any]], kept: Floats) -> list[str]:
    """Notes on the `words` of each input that none of the `kept` values is the code of."""
    notes = []
    for axis, name in enumerate(points.names[: len(points.names) - points.n_targets]):
        codes = set(kept[:, axis].tolist()) if name in words else set()
        if lost := sorted(word for word in words.get(name, ()) if code_of(word) not in codes):
            notes.append(
                f"No kept row has these values of {name}: {listed([*map(text_of, lost)])}."
            )
    return notes


def _weight_column(weights: Floats) -> dict[str, Integers | Floats]:
    are_counts = (weights % 1 == 0).all() and weights.max() < 2**53
    return {WEIGHT: weights.astype(np.int64 if are_counts else np.float64)}


@dataclass(frozen=True)
class _Summary(Summary):
    """A summary with the columns' roles, and a table of passes in place of the one of clusters."""

    found: Reduction

    @property
    def n_noise(self) -> int:
        return int(np.count_nonzero(self.found.groups < 0))

    def _headline(self) -> str:
        n_kept, n_rows = len(self.found.indices), self.n_points
        return f"Kept {n_kept:,} of {n_rows:,} rows ({100 * n_kept / n_rows:.3g}%)"

    def _column_facts(self) -> dict[str, list[str]]:
        axes, categories = range(len(self.points.names)), self.points.categories
        n_inputs = len(axes) - self.points.n_targets
        roles = [
            "target" if i >= n_inputs else "category" if i in categories else "number" for i in axes
        ]
        if (importances := self.found.importances) is None:
            sizes = ["" if i in categories else f"{self.divisors[i]:.4g}" for i in axes]
            return {"Role": roles, "Divided by": sizes}
        shares = [f"{share:.0%}" for share in importances / (importances.sum() or 1)]
        return {"Role": roles, "Share of what is learnt": shares + [""] * self.points.n_targets}

    def _cluster_rows(self) -> list[list[str]]:
        rows = [["Pass", "eps", "Rows", "Clusters", "Noise", "Passed on", "Discarded", "Kept"]]
        for number, (eps, *counts) in enumerate(self.found.passes, 1):
            rows.append([str(number), f"{eps:.4g}", *(f"{count:,}" for count in counts)])
        return rows
