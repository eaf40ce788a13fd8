"""A job's rows as a folder of Parquet files on Dask. Each file is one chunk."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from periclust.cli.folder_parts import Part, survey
from periclust.cli.inputs import Picker, check_results
from periclust.cli.options import Results
from periclust.cli.space import box_of, skewed_cell
from periclust.cli.terminal import progress_bar
from periclust.distributed.chunks import Chunks, by_chunk, read_points
from periclust.distributed.graphs import as_parts, each, fetch, fold
from periclust.distributed.scaling import divisors_for
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.io.destinations import check_destination
from periclust.io.folders import check_outside, parquet_files, whole_folder
from periclust.io.read import STANDARD_STREAM
from periclust.io.table import Table
from periclust.io.write import check_room, write_table
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.progress import report


def read(pick: Picker, results: Results, working: ExitStack) -> tuple["OnWorkers", Results]:
    """With a Dask client in place. An output that is a folder is a draft until `working` closes."""
    source, output = pick.source.file, results.output
    files, skewed = parquet_files(source), skewed_cell(pick.source)
    if results.save:
        check_destination(results.save, [".npz"])
    is_file = output is not None and output != STANDARD_STREAM
    if output and (results.has_every_row or (is_file and not output.suffix)):
        draft = working.enter_context(whole_folder(output, source))
        output = draft if results.has_every_row else draft / "part.0.parquet"
    else:
        check_results(results, source)
        if output and is_file:
            check_outside(output, source)
    working.enter_context(progress_bar())
    report("Reading", 0)
    return OnWorkers(files, pick, skewed), replace(results, output=output)


class OnWorkers:
    def __init__(self, files: dict[Path, Path], pick: Picker, skewed: Box | None) -> None:
        self.parts, self.pick, first, n_rows, self.categories, self.notes = survey(files, pick)
        self.points, self.box = first, box_of(first, skewed)
        pairs = each(_read, self.parts, pick=self.pick)
        self.chunks = Chunks.of_pairs(pairs, first.names, _as_is if pick.may_lack else read_points)
        self.sample = replace(first, X=self.chunks.sample, weights=None)
        self.n_points = int(self.chunks.lengths.sum())
        self.n_skipped = n_rows - self.n_points

    def divisors(self, scale: Floats | str | None) -> Floats | None:
        return divisors_for(self.chunks, self.box, scale)

    def cluster_sizes(self, labels: Any, n_clusters: int) -> Integers:
        """From a Dask array of labels without noise."""
        counts = each(np.bincount, self._by_file(labels), minlength=n_clusters)
        return np.asarray(np.trim_zeros(fold(sum, counts), "b"))

    def write_labels(self, folder: Path, columns: Mapping[str, Any]) -> None:
        """Write each file again. The only column is a Dask array of labels."""
        ((name, labels),) = columns.items()
        targets = [folder / part.name for part in self.parts]
        for target in targets:  # not by the workers, which may go on after Ctrl-C
            target.parent.mkdir(parents=True, exist_ok=True)
        notes = each(_write, self.parts, targets, self._by_file(labels), name=name, pick=self.pick)
        self.notes += dict.fromkeys(chain(*fetch(notes)))

    def write_rows(self, path: Path, rows: Integers, weights: Mapping[str, Any]) -> None:
        """Write some of the points as one table, with the `weights` in place of earlier ones."""
        pieces = each(_take, self.parts, by_chunk(rows, self.chunks.lengths), pick=self.pick)
        with _joined(fetch(pieces)) as table:
            check_room(path, table, len(rows))
            points = replace(self.points, used=np.ones(len(rows), np.bool_))
            write_table(path, table, points, weights, replacing=self.pick.old_weights(table))
            self.notes += table.notes

    def _by_file(self, labels: Any) -> list[Any]:
        return as_parts(labels, self.chunks.lengths.tolist())


def _read(part: Part, pick: Picker) -> tuple[Floats, Floats | None]:
    points = part.points(pick)
    return pick.values(points), points.weights


def _as_is(values: Floats, _names: Any) -> Floats:
    return values


def _write(part: Part, target: Path, labels: Integers, name: str, pick: Picker) -> list[str]:
    with part.open() as table:
        points, n_earlier = pick(table), len(table.notes)
        write_table(target, table, points, {name: labels})
        return table.notes[n_earlier:]


def _take(part: Part, wanted: Integers, pick: Picker) -> Any:
    """The wanted points with all their columns."""
    with part.open() as table:
        rows = np.flatnonzero(pick(table).used)[wanted]
        cells = [table.column(i).take(rows) for i in range(len(table.names))]
        return pa.Table.from_arrays(cells, table.names)


def _joined(pieces: list[Any]) -> Table:
    try:
        whole = pa.concat_tables(
            [piece for piece in pieces if len(piece)], promote_options="permissive"
        )
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"the files do not form one table: {error}") from None
    table = Table()
    table.names, table.arrays = whole.column_names, whole.columns
    return table
