"""What a command on Dask does before and after its algorithm. Each Parquet file is one chunk."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from periclust.cli.inputs import point_picker
from periclust.cli.options import Reading, Results, Source
from periclust.cli.scaling import default_scale, given_scale
from periclust.cli.space import box_of, skewed_cell
from periclust.cli.summary import Summary
from periclust.cli.terminal import progress_bar
from periclust.distributed.chunks import Chunks
from periclust.distributed.graphs import as_parts, each, fetch, fold
from periclust.distributed.scaling import divisors_for
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.io.folders import parquet_files, partition_of, whole_folder
from periclust.io.points import Points
from periclust.io.read import open_table
from periclust.io.table import Table
from periclust.io.write import write_table
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.progress import report

Picker = Callable[[Table], Points]
Part = tuple[Path, Path]  # a file, and its name within the folder

_NOTES_SHOWN = 10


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
    first: Points  # of the first file with rows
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
        targets = [self.draft and self.draft / name for name in self.files.values()]
        for target in filter(None, targets):  # not by the workers, which may go on after Ctrl-C
            target.parent.mkdir(parents=True, exist_ok=True)
        report("Writing", 0)
        parts = parts if self.draft else [None] * len(parts)
        finished = fetch(each(_finish_file, self.files.items(), targets, parts, pick=self.pick))
        self.notes.extend(merged_notes([notes for _, notes in finished]))
        n_points, n_rows = len(labels), sum(n_rows for n_rows, _ in finished)
        self.closing.close()
        sample = replace(self.first, X=self.chunks.sample, weights=None)
        shared = sample, self.box, self.scale, labels, facts, centers
        found = _Totals(*shared, sizes, n_points, n_rows - n_points)
        if self.results.json:
            found.print_json(self.notes)
        else:
            found.print_tables(self.notes, stderr=False)


@contextmanager
def start(
    source: Source, reading: Reading, results: Results, has_distance: bool = False
) -> Iterator[FolderJob]:
    """Check the options and the files, with a Dask client in place."""
    if results.plot or results.clusters or results.mass:
        raise InputError(
            "--plot, --clusters and --mass need all points in one process, not on workers"
        )
    files, skewed = parquet_files(source.file), skewed_cell(source)
    with ExitStack() as closing:
        draft = results.output and closing.enter_context(whole_folder(results.output, source.file))
        closing.enter_context(progress_bar())
        report("Reading", 0)
        first, notes = first_points(files, partial(point_picker(source, reading), is_part=True))
        picker = point_picker(replace(source, col=source.col or first.names), reading)
        pick = partial(picker, is_part=True)
        chunks = Chunks.of_pairs(each(_read, files.items(), pick=pick), first.names)
        box, rule = box_of(first, skewed), source.scale
        if rule is None and skewed is None:
            sample = replace(first, X=chunks.sample)
            rule = default_scale(sample, bool(source.box), has_distance, notes)
        divisors = divisors_for(chunks, box, given_scale(rule, first))
        yield FolderJob(chunks, box, divisors, notes, first, files, pick, results, draft, closing)


def first_points(files: dict[Path, Path], pick: Picker) -> tuple[Points, list[str]]:
    """The first file with rows decides the columns, so that all files give the same ones."""
    filled = (part for part in files.items() if _count_rows(part[0]))
    with open_part(next(filled, next(iter(files.items())))) as table:
        points = pick(table)
        return points, [note for note in table.notes if note.startswith("Columns")]  # others follow


def open_part(part: Part) -> AbstractContextManager[Table]:
    return open_table(part[0], partition=partition_of(part[1]))


def _count_rows(path: Path) -> int:
    with open_table(path) as table:
        return table.count_rows()


def read_part(part: Part, pick: Picker) -> Points:
    with open_part(part) as table:
        try:
            return pick(table)
        except InputError as error:
            raise InputError(f"in {part[0]}: {error}") from None


def _read(part: Part, pick: Picker) -> tuple[Floats, Floats | None]:
    points = read_part(part, pick)
    return points.X, points.weights


def _finish_file(
    part: Part, target: Path | None, labels: Integers | None, pick: Picker
) -> tuple[int, list[str]]:
    """Write a file's copy if there is one to write. Give its rows and the notes on it."""
    with open_part(part) as table:
        points = pick(table)
        if target is not None and labels is not None:
            write_table(target, table, points, {"cluster": labels})
        return table.count_rows(), table.notes


def merged_notes(notes_by_file: Sequence[list[str]]) -> list[str]:
    """Each note once. An option is idle only if it is so in every file."""
    counts = Counter(chain(*map(dict.fromkeys, notes_by_file)))
    kept = [n for n in counts if not n.startswith("--") or counts[n] == len(notes_by_file)]
    return kept[:_NOTES_SHOWN] + [f"{len(kept) - _NOTES_SHOWN:,} more notes on single files."] * (
        len(kept) > _NOTES_SHOWN
    )
