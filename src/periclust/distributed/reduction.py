"""Reduction on Dask: the rows are shuffled into blocks of space, and each block is reduced alone.

A trial reduction of a sample says where to cut, and how much of the output each block gets.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np

from periclust.algorithms.distinct import distinct_rows
from periclust.algorithms.randomness import as_generator
from periclust.algorithms.reduction import fitting
from periclust.algorithms.reduction.blocks import Cut, cut_into_blocks, places_of, rows_by_block
from periclust.algorithms.reduction.columns import (
    Columns,
    read_targets,
    require_targets,
    with_codes,
)
from periclust.algorithms.reduction.encoding import MOST_AXES, Scales
from periclust.algorithms.reduction.fitting import Options
from periclust.algorithms.reduction.sharing import share_out
from periclust.distributed import is_dask
from periclust.distributed.chunks import Chunk, Chunks, blocks_of, by_chunk, with_weights
from periclust.distributed.graphs import Lazy, as_array, as_parts, each, exchange, fetch
from periclust.distributed.sampling import weigh
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.cell import Cell
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.progress import report
from periclust.runtime.workers import Workers

BLOCK_NUMBERS = 4_000_000  # a block's rows times their axes
_OVERHEAD = 4  # the memory that a row takes beside its axes, in axes
_SAMPLE_ROWS = 200_000
_SAMPLE_PER_BLOCK = 500
_TRIAL_PER_BLOCK = 30  # rows that the trial keeps at least, so that the shares mean something
_FEWEST_PER_BLOCK = 200  # a block keeps a row of each class, so it needs a share to spare
_FINE_PER_BLOCK = 5000  # with fewer, cells are so wide that the cuts show as empty slabs
_SURPLUS, _LEAST_SURPLUS = 16, 4  # times the output, that blocks keep for one last reduction


class Kept(NamedTuple):
    indices: Integers
    values: Floats
    weights: Floats
    notes: list[str]
    divisors: Floats | None
    importances: Floats | None


class _Rows(NamedTuple):
    places: Integers  # in the whole table, ascending
    values: Floats
    weights: Floats


class _Whole(NamedTuple):
    """What a block has to know of the table."""

    columns: Columns
    scales: Scales
    size: int  # of the output of all blocks
    weight: float


def read_chunks(X: Any, y: Any, sample_weight: Any) -> tuple[Chunks, Columns]:
    """Chunks of the inputs and targets side by side, and what their columns are."""
    blocks, names = blocks_of(X), checks.column_names(X)
    of_inputs, of_targets, targets = _are_categories(X), np.empty(0, np.bool_), [None] * len(blocks)
    if y is not None:
        lengths = fetch(each(len, blocks))
        array, of_targets = _targets_as_array(y)
        require_targets(array.shape, sum(lengths))
        targets = as_parts(array, lengths)
    pairs = zip(with_weights(blocks, sample_weight), targets, strict=True)
    read = partial(_read, is_category=of_inputs)
    chunks = Chunks.of_pairs([((block, own), w) for (block, w), own in pairs], names, read)
    return chunks, Columns(chunks.sample, np.append(of_inputs, of_targets), len(of_inputs), names)


def _are_categories(table: Any) -> Flags:
    """By type, as the values of one chunk do not tell."""
    is_array, n_columns = isinstance(table, da.Array), math.prod(table.shape[1:])
    types = [table.dtype] * n_columns if is_array or table.ndim == 1 else table.dtypes
    return np.array([each.kind in "OUST" and "decimal" not in str(each) for each in types], bool)


def _blocks(table: Any) -> list[Lazy]:
    return blocks_of(table) if table.ndim == 2 else list(table.to_delayed())


def _targets_as_array(y: Any) -> tuple[Any, Flags]:
    if not is_dask(y):
        values, is_category = read_targets(y)
        return da.from_array(values, chunks=("auto", -1)), is_category
    blocks, is_category = _blocks(y), _are_categories(y)
    parts = [pair[0] for pair in each(read_targets, blocks, is_category=is_category)]
    return as_array(parts, fetch(each(len, blocks)), float, len(is_category)), is_category


def _read(pair: tuple[Any, Floats | None], names: checks.Names, is_category: Flags) -> Floats:
    block, targets = pair
    values = checks.as_floats(with_codes(block, "X", is_category)[0], "X", names)
    checks.require_finite(values, "X", names, may_lack=True)
    return values if targets is None else np.hstack([values, targets])


def reduce(chunks: Chunks, columns: Columns, options: Options) -> Kept:
    """Only the kinds of the `columns` matter, not their values."""
    if options.schedule or options.denoise:
        raise InputError(
            "A schedule and denoising need all rows in one process. Call .compute() on the data."
        )
    columns, chunks = columns.of_rows(slice(0)), chunks.joined()
    counts, totals = np.array(fetch(each(weigh, chunks.parts))).T
    n_rows, scales = int(counts.sum()), None
    size = fitting.read_keep(options.keep, max(fitting.count_rows(len(totals), totals), n_rows))
    width = _OVERHEAD + len(columns.is_category) + (MOST_AXES - 1) * columns.is_category.sum()
    block_rows = max(BLOCK_NUMBERS // width, 10 * _FEWEST_PER_BLOCK)
    n_blocks = math.ceil(n_rows / block_rows)

    n_sampled = max(min(_SAMPLE_ROWS, block_rows), _SAMPLE_PER_BLOCK * n_blocks)
    share, seeds = 1 if n_blocks == 1 else n_sampled / n_rows, range(len(chunks.parts))
    rows = _joined(fetch(each(_draw, chunks.parts, chunks.starts, seeds, share=share)))
    if n_blocks > 1:
        sample, workers = _as_columns(rows, columns), Workers(options.n_jobs, rows.values.size)
        scales = Scales.fit(sample, rows.weights, n_rows, options.box, options.scale, workers)
        n_kept = min(_kept_by_blocks(size, n_blocks, block_rows, columns.has_target), n_rows)
        n_tried = max(round(n_kept * share), _TRIAL_PER_BLOCK * n_blocks)
        trial = fitting.reduce(sample, rows.weights, replace(options, keep=n_tried), scales)
        cut, claims = _plan(rows, trial, scales, n_blocks)
        whole = _Whole(columns, scales, n_kept, totals.sum())
        rows = _reduce_blocks(chunks, whole, cut, claims, options)
        if n_kept <= size:
            notes = fitting.shortfalls(size, len(rows.places))
            return Kept(*rows, notes, trial.divisors, trial.importances)
    options = replace(options, keep=size)
    found = fitting.reduce(_as_columns(rows, columns), rows.weights, options, scales)
    places, values = rows.places[found.indices], rows.values[found.indices]
    return Kept(places, values, found.weights, found.notes, found.divisors, found.importances)


def _kept_by_blocks(size: int, n_blocks: int, block_rows: int, has_target: bool) -> int:
    """The output, or if that is small, a surplus that one process can hold."""
    fewest = _LEAST_SURPLUS * _FEWEST_PER_BLOCK * n_blocks
    surplus = max(min(_SURPLUS * size, block_rows), fewest)
    enough = _FEWEST_PER_BLOCK if has_target else _FINE_PER_BLOCK  # a target's rounds fill slabs
    is_small = size < enough * n_blocks and _LEAST_SURPLUS * size <= surplus
    return surplus if is_small else size


def _plan(
    sample: _Rows, trial: fitting.Reduction, scales: Scales, n_blocks: int
) -> tuple[Cut | None, Floats]:
    """The cuts, and each block's claim on the output."""
    places = places_of(sample.values, scales.cell)
    factors = np.full(places.shape[1], 1e-6)  # enough to part rows that nothing else parts
    if trial.importances is None:
        factors[: len(scales.cell.periods)] = 1
    elif trial.importances.any():
        factors[: len(trial.importances)] += np.sqrt(trial.importances / trial.importances.max())
    cut = cut_into_blocks(places[distinct_rows(places, None)[0]], factors, n_blocks)
    return cut, 1.0 + np.array([len(rows) for rows in rows_by_block(places[trial.indices], cut)])


def _reduce_blocks(
    chunks: Chunks, whole: _Whole, cut: Cut | None, claims: Floats, options: Options
) -> _Rows:
    seeds = as_generator(options.random_state).integers(2**32, size=len(claims))
    rooms = np.full(len(claims), chunks.lengths.sum())
    while True:  # a second time only if a block has fewer distinct rows than its share
        report("Reducing blocks", 0)
        ks = share_out(whole.size, np.log(claims), _FEWEST_PER_BLOCK // 2, rooms).tolist()
        own = [replace(options, keep=k, random_state=s) for k, s in zip(ks, seeds, strict=True)]
        sent = each(_send, chunks.parts, chunks.starts, cut=cut, cell=whole.scales.cell)
        found = fetch(each(_reduce_block, exchange(sent, len(claims)), own, whole=whole))
        rows, rooms = _joined([kept for kept, _ in found]), np.array([room for _, room in found])
        if len(rows.places) == min(whole.size, rooms.sum()):
            return rows


def _draw(chunk: Chunk, start: int, seed: int, share: float) -> _Rows:
    weights = np.ones(len(chunk.points)) if chunk.weights is None else chunk.weights
    rows = np.flatnonzero(
        (np.random.default_rng(seed).random(len(weights)) < share) & (weights > 0)
    )
    return _Rows(start + rows, chunk.points[rows], weights[rows])


def _send(chunk: Chunk, start: int, cut: Cut | None, cell: Cell) -> dict[int, _Rows]:
    """Equal rows go as one, since no cut could part them."""
    places = places_of(chunk.points, cell)
    firsts, _, weights = distinct_rows(places, chunk.weights)
    return {
        block: _Rows(start + firsts[rows], chunk.points[firsts[rows]], weights[rows])
        for block, rows in enumerate(rows_by_block(places[firsts], cut))
        if len(rows)
    }


def _reduce_block(parcels: dict[int, _Rows], options: Options, whole: _Whole) -> tuple[_Rows, int]:
    """The kept rows, and how many could have been kept."""
    rows = _joined(list(parcels.values()))
    columns = _as_columns(rows, whole.columns)
    plain_size = whole.size * (rows.weights.sum() / whole.weight)
    found = fitting.reduce(columns, rows.weights, options, whole.scales, plain_size)
    kept = _Rows(rows.places[found.indices], rows.values[found.indices], found.weights)
    return kept, found.n_distinct


def _joined(parts: list[_Rows]) -> _Rows:
    rows = _Rows(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(rows.places, kind="stable")
    return _Rows(*(each.take(order, axis=0) for each in rows))


def _as_columns(rows: _Rows, columns: Columns) -> Columns:
    return columns._replace(values=read_only(rows.values))


def take(table: Any, indices: Integers) -> Any:
    """Rows of a Dask array, frame or series by their ascending places, as one of the same kind."""
    blocks = _blocks(table)
    wanted = by_chunk(indices, fetch(each(len, blocks)))
    parts = each(lambda block, rows: block.take(rows, axis=0), blocks, wanted)
    if isinstance(table, da.Array):
        return as_array(parts, [*map(len, wanted)], table.dtype, *table.shape[1:])
    return dd.from_delayed(parts, dd.utils.make_meta(table), verify_meta=False)
