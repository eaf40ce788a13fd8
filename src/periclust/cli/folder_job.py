"""What a command on Dask does before and after its algorithm. Each Parquet file is one chunk."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from periclust.cli.folder_parts import Folder, Part, Picker, survey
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
from periclust.io.folders import parquet_files, whole_folder
from periclust.io.points import Points
from periclust.io.write import write_table
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.progress import report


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
    folder: Folder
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
            targets = [self.draft / part.name for part in self.folder.parts]
            for target in targets:  # not by the workers, which may go on after Ctrl-C
                target.parent.mkdir(parents=True, exist_ok=True)
            written = each(_write, self.folder.parts, targets, parts, pick=self.folder.pick)
            self.notes.extend(dict.fromkeys(chain(*fetch(written))))
        n_points, n_rows = len(labels), self.folder.n_rows
        self.closing.close()
        sample = replace(self.folder.first, X=self.chunks.sample, weights=None)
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
        folder = survey(files, source, reading, _picker)
        first, notes = folder.first, folder.notes
        chunks = Chunks.of_pairs(each(_read, folder.parts, pick=folder.pick), first.names)
        box, rule = box_of(first, skewed), source.scale
        if rule is None and skewed is None:
            sample = replace(first, X=chunks.sample)
            rule = default_scale(sample, bool(source.box), has_distance, notes)
        divisors = divisors_for(chunks, box, given_scale(rule, first))
        yield FolderJob(chunks, box, divisors, notes, folder, results, draft, closing)


def _picker(source: Source, reading: Reading, _first: Points | None) -> Picker:
    return partial(point_picker(source, reading), is_part=True)


def _read(part: Part, pick: Picker) -> tuple[Floats, Floats | None]:
    points = part.points(pick)
    return points.X, points.weights


def _write(part: Part, target: Path, labels: Integers, pick: Picker) -> list[str]:
    with part.open() as table:
        points, n_earlier = pick(table), len(table.notes)
        write_table(target, table, points, {"cluster": labels})
        return table.notes[n_earlier:]
