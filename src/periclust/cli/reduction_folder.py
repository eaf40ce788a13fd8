"""`periclust reduce` on Dask. Each Parquet file is a chunk, and the kept rows become one table."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from periclust.algorithms.reduction.fitting import Options
from periclust.algorithms.reduction.passes import Pass
from periclust.cli import reduced
from periclust.cli.folder_parts import Part, survey
from periclust.cli.options import Results
from periclust.cli.reduction_input import Picker, columns_of, with_space
from periclust.cli.space import box_of, skewed_cell
from periclust.cli.terminal import progress_bar
from periclust.distributed import reduction
from periclust.distributed.chunks import Chunks
from periclust.distributed.graphs import each, fetch
from periclust.errors import InputError
from periclust.io.folders import parquet_files, whole_folder
from periclust.io.read import STANDARD_STREAM
from periclust.io.table import Table
from periclust.io.write import check_room, write_table
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.progress import report


def reduce_folder(pick: Picker, options: Options, results: Results) -> None:
    """With a Dask client in place. An output without an extension is a folder."""
    source, output = pick.source, results.output
    files = parquet_files(source.file)
    with ExitStack() as closing:
        if output and output != STANDARD_STREAM and not output.suffix:
            output = closing.enter_context(whole_folder(output, source.file)) / "part.0.parquet"
        else:
            reduced.check_outputs(results, None, source.file)
            if (
                output
                and output != STANDARD_STREAM
                and output.resolve().is_relative_to(source.file.resolve())
            ):
                raise InputError(f"cannot write {output}: it would be part of the input")
        end_progress = closing.enter_context(progress_bar())
        report("Reading", 0)
        folder = survey(files, source, pick.reading, pick.for_parts)
        first, notes = folder.first, folder.notes
        box, columns = box_of(first, skewed_cell(source)), columns_of(first)
        pairs = each(_read, folder.parts, pick=folder.pick)
        chunks = Chunks.of_pairs(pairs, first.names, lambda values, _: values)
        kept = reduction.reduce(chunks, columns, with_space(options, first, box, source.scale))

        report("Writing", 0)
        wanted = reduction.by_chunk(kept.indices, chunks.lengths)
        notes += kept.notes + reduced.lost_categories(first, folder.categories, kept.values)
        if output:
            pieces = fetch(each(_kept_rows, folder.parts, wanted, pick=folder.pick))
            if output == STANDARD_STREAM:
                end_progress()
            with _joined(pieces) as table:
                check_room(output, table, len(kept.indices))
                points = replace(first, used=np.ones(len(kept.indices), np.bool_))
                added = reduced.weight_column(kept.weights)
                write_table(output, table, points, added, replacing=pick.old_weights(table))
                notes += table.notes
    n_points, none = int(chunks.lengths.sum()), np.empty(0, np.intp)
    passes: list[Pass] = []  # each block has its own
    counted = n_points, folder.n_rows - n_points, len(kept.indices), passes, none, kept.importances
    reduced.Outcome(first, box, kept.divisors, none, {}, None, *counted).show(results, notes)


def _read(part: Part, pick: Picker) -> tuple[Floats, Floats | None]:
    points = part.points(pick)
    return columns_of(points).values, points.weights


def _kept_rows(part: Part, wanted: Integers, pick: Picker) -> Any:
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
