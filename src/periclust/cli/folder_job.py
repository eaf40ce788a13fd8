"""What a command on Dask does before and after its algorithm. Each Parquet file is one chunk."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from periclust.cli.inputs import point_picker
from periclust.cli.options import Reading, Results, Source
from periclust.cli.space import box_of, given_scale, skewed_cell
from periclust.cli.summary import Summary
from periclust.cli.terminal import progress_bar
from periclust.distributed.chunks import Chunks
from periclust.distributed.graphs import as_parts, each, fetch, fold
from periclust.distributed.scaling import divisors_for
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.io.folders import parquet_files, whole_folder
from periclust.io.points import Points
from periclust.io.read import open_table
from periclust.io.table import Table
from periclust.io.write import write_table
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.progress import report

Picker = Callable[[Table], Points]


@dataclass(frozen=True)
class _Totals(Summary):
    """A summary whose `points` are a sample, and whose `labels` were counted elsewhere."""

    by_label: Integers
    n_points: int
    n_skipped: int

    @property
    def sizes(self) -> Integers:
        return self.by_label

    @property
    def counts(self) -> dict[str, int]:
        n_noise = self.n_points - int(self.sizes.sum())
        found = {"n_clusters": len(self.sizes), "n_noise": n_noise}
        return {"n_points": self.n_points, "n_skipped": self.n_skipped} | found


@dataclass(frozen=True)
class FolderJob:
    """Files that are ready to be clustered."""

    chunks: Chunks
    box: Box | None
    scale: Floats | None
    notes: list[str]
    sample: Points
    files: dict[Path, Path]  # each one's place in the output
    pick: Picker
    results: Results
    draft: Path | None
    closing: ExitStack  # ends the progress display and puts the output in place

    def finish(
        self,
        labels: Any,
        sizes: Integers | None,
        facts: Mapping[str, Any],
        centers: Floats | None = None,
    ) -> None:
        """Write the Dask array of `labels`, and print the summary."""
        parts = as_parts(labels, self.chunks.lengths.tolist())
        if sizes is None:
            assert centers is not None
            sizes = np.trim_zeros(fold(sum, each(np.bincount, parts, minlength=len(centers))), "b")
            centers = centers[: len(sizes)]
        if self.draft is not None:
            report("Writing", 0)
            targets = [self.draft / name for name in self.files.values()]
            for target in targets:  # not by the workers, which may go on after Ctrl-C
                target.parent.mkdir(parents=True, exist_ok=True)
            for notes in fetch(each(_write, self.files, targets, parts, pick=self.pick)):
                self.notes.extend(note for note in notes if note not in self.notes)
        n_points, n_rows = len(labels), sum(fetch(each(_count_rows, self.files)))
        self.closing.close()
        shared = self.sample, self.box, self.scale, labels, facts, centers
        found = _Totals(*shared, sizes, n_points, n_rows - n_points)
        if self.results.json:
            found.print_json(self.notes)
        else:
            found.print_tables(self.notes, stderr=False)


@contextmanager
def start(source: Source, reading: Reading, results: Results) -> Iterator[FolderJob]:
    """Check the options and the files, with a Dask client in place."""
    if results.plot or results.clusters:
        raise InputError("--plot and --clusters need all points in one process, not on workers")
    files, skewed = parquet_files(source.file), skewed_cell(source)
    with ExitStack() as closing:
        draft = results.output and closing.enter_context(whole_folder(results.output, source.file))
        closing.enter_context(progress_bar())
        report("Reading", 0)
        # The first file with rows decides the columns, so that all files give the same ones.
        with open_table(next((f for f in files if _count_rows(f)), next(iter(files)))) as table:
            first, notes = point_picker(source, reading)(table, may_be_empty=True), table.notes
        picker = point_picker(replace(source, col=source.col or first.names), reading)

        def pick(table: Table) -> Points:
            return picker(table, may_be_empty=True)

        chunks = Chunks.of_pairs(each(_read, files, pick=pick), first.names)
        box, scale = box_of(first, skewed), given_scale(source.scale, first)
        divisors = divisors_for(chunks, box, scale)
        sample = replace(first, X=chunks.sample, weights=None)
        yield FolderJob(chunks, box, divisors, notes, sample, files, pick, results, draft, closing)


def _count_rows(path: Path) -> int:
    with open_table(path) as table:
        return table.count_rows()


def _read(path: Path, pick: Picker) -> tuple[Floats, Floats | None]:
    with open_table(path) as table:
        try:
            points = pick(table)
        except InputError as error:
            raise InputError(f"in {path}: {error}") from None
    return points.X, points.weights


def _write(path: Path, target: Path, labels: Integers, pick: Picker) -> list[str]:
    with open_table(path) as table:
        write_table(target, table, pick(table), {"cluster": labels})
        return table.notes
