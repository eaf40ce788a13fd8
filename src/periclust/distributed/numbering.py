"""Numbers the clusters of all tiles by their leaders, and sends each row's label to its chunk.

There can be nearly as many clusters as points, so no process sees them all. Each is weighed and
numbered by the chunk that holds its leader's row.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.tiles.linking import Tile
from periclust.distributed.chunks import Chunk, Chunks
from periclust.distributed.graphs import Lazy, as_array, cut_into, each, exchange, fetch, keep
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.progress import report
from periclust.spatial.counting import WEIGHT_TOLERANCE


class _Claims(NamedTuple):
    """A tile's parts of some clusters."""

    leaders: Integers
    weights: Floats
    sizes: Integers


class _Ranks(NamedTuple):
    by_tile: dict[int, Integers]  # for each claim, among the chunk's clusters; -1 if too light
    sizes: Integers  # of those clusters


class Labelled(NamedTuple):
    chunks: Chunks
    parts: list[Lazy]  # per chunk, its labels and which of its rows are core
    n_clusters: int
    n_cores: list[int]  # per chunk
    size_parts: list[Lazy]
    given_lengths: Integers  # of the input's chunks, before small ones were joined

    def labels(self) -> Any:
        """As a Dask array, cut like the input."""
        parts, lengths = [part[0] for part in self.parts], self.chunks.lengths.tolist()
        return cut_into(as_array(parts, lengths, np.int64), self.given_lengths.tolist())

    def sizes(self) -> Integers:
        return np.concatenate(fetch(self.size_parts))

    def arrays(self) -> tuple[Any, Any, Any]:
        """The labels, the core rows and the core points, as Dask arrays."""
        chunks = self.chunks
        rows = each(_core_rows, self.parts, chunks.starts)
        points = each(_core_points, self.parts, chunks.parts)
        return (
            self.labels(),
            as_array(rows, self.n_cores, np.int64),
            as_array(points, self.n_cores, np.float64, chunks.sample.shape[1]),
        )


def label_chunks(
    settled: list[Lazy], chunks: Chunks, min_weight: float | None, given_lengths: Integers
) -> Labelled:
    """From tasks that give each a tile and its weights."""
    starts, n_chunks = chunks.starts, len(chunks.parts)
    claims = exchange(each(_claim, settled, starts=starts), n_chunks)
    ranks = keep(each(_rank, claims, min_weight=min_weight))
    sizes = keep([part.sizes for part in ranks])
    counts = np.array(fetch(each(len, sizes)), np.int64)
    report("Labelling", 0)
    numbers = exchange(each(_number, ranks, counts.cumsum() - counts), len(settled))
    labels = exchange(each(_label, settled, numbers, starts=starts), n_chunks)
    parts = keep(each(_assemble, labels, chunks.lengths))
    n_cores = fetch(each(np.count_nonzero, [part[1] for part in parts]))
    return Labelled(chunks, parts, int(counts.sum()), n_cores, sizes, given_lengths)


def _by_chunk(rows: Integers, starts: Integers) -> Iterator[tuple[int, slice]]:
    """The runs of rising rows that lie in each chunk."""
    edges = np.append(rows.searchsorted(starts), len(rows))
    for chunk in np.flatnonzero(np.diff(edges)).tolist():
        yield chunk, slice(edges[chunk], edges[chunk + 1])


def _claim(settled: tuple[Tile, Floats | None], starts: Integers) -> dict[int, _Claims]:
    tile, weights = settled
    totals, sizes = (
        np.bincount(tile.labels + 1, shares, len(tile.leaders) + 1)[1:]
        for shares in (weights, None)
    )
    runs = _by_chunk(tile.leaders, starts)
    return {
        chunk: _Claims(tile.leaders[run], totals[run].astype(float), sizes[run])
        for chunk, run in runs
    }


def _rank(claims: dict[int, _Claims], min_weight: float | None) -> _Ranks:
    if not claims:
        return _Ranks({}, np.empty(0, np.int64))
    leaders, weights, sizes = map(np.concatenate, zip(*claims.values(), strict=True))
    _, clusters = np.unique(leaders, return_inverse=True)
    is_kept = np.bincount(clusters, weights) >= (min_weight or 0) * WEIGHT_TOLERANCE
    ranks = np.where(is_kept, is_kept.cumsum() - 1, -1)[clusters]
    ends = np.cumsum([len(claim.leaders) for claim in claims.values()])
    by_tile = dict(zip(claims, np.split(ranks, ends[:-1]), strict=True))
    return _Ranks(by_tile, np.bincount(clusters, sizes)[is_kept].astype(np.int64))


def _number(ranks: _Ranks, first: int) -> dict[int, Integers]:
    return {tile: np.where(own < 0, -1, own + first) for tile, own in ranks.by_tile.items()}


def _label(
    settled: tuple[Tile, Floats | None], numbers: dict[int, Integers], starts: Integers
) -> dict[int, tuple[Integers, Integers, Flags]]:
    tile, _ = settled
    labels = np.concatenate([*numbers.values(), np.array([-1], np.int64)])[tile.labels]
    is_core = tile.is_core & (labels >= 0)
    return {
        chunk: ((tile.rows[run] - starts[chunk]).astype(np.uint32), labels[run], is_core[run])
        for chunk, run in _by_chunk(tile.rows, starts)
    }


def _assemble(
    parcels: dict[int, tuple[Integers, Integers, Flags]], n_rows: int
) -> tuple[Integers, Flags]:
    labels, is_core = np.empty(n_rows, np.int64), np.empty(n_rows, bool)
    for rows, some_labels, some_cores in parcels.values():
        labels[rows], is_core[rows] = some_labels, some_cores
    return labels, is_core


def _core_rows(part: tuple[Integers, Flags], start: int) -> Integers:
    return np.flatnonzero(part[1]) + start


def _core_points(part: tuple[Integers, Flags], chunk: Chunk) -> Floats:
    return chunk.points[part[1]]
