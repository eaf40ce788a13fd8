"""DBSCAN on chunks. `fit` is the outline; `algorithms.tiles` explains why it is exact."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import dask
import numpy as np

from periclust.algorithms.dbscan.fitting import BORDER_RULES
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.tiles.halos import TileAxes
from periclust.algorithms.tiles.linking import (
    Contested,
    Mergers,
    Tile,
    apply_mergers,
    summarise_tile,
)
from periclust.algorithms.tiles.tiling import Tiling
from periclust.distributed.chunks import Chunk, Chunks
from periclust.distributed.graphs import each, exchange, keep
from periclust.distributed.numbering import Labelled, label_chunks
from periclust.distributed.scaling import divisors_for
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry, power_of
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.progress import report
from periclust.runtime.workers import Workers

MIN_TILE_ROWS = 100_000
_OVERLOAD = 8  # times the rows that a tile was meant to have


class _Plan(NamedTuple):
    engine: OnTree
    tiling: Tiling
    min_samples: int
    border: str
    n_jobs: int


class _Parcel(NamedTuple):
    """What a tile needs of a chunk."""

    rows: Integers
    homes: Integers
    points: Floats
    weights: Floats | None


class _TileResult(NamedTuple):
    tile: Tile
    weights: Floats | None
    contested: Contested | None
    halo: dict[int, tuple[Integers, Integers]]  # by their home: their rows and leaders


def fit(
    chunks: Chunks,
    *,
    eps: Any,
    min_samples: Any,
    border: str,
    min_cluster_size: float | None,
    box: Any,
    scale: Any,
    metric: Any,
    p: float | None,
    metric_params: Any = None,
    within: Any = None,
    n_jobs: int | None = None,
    **_unused_search_options: Any,
) -> Labelled:
    if isinstance(eps, str) and eps == "auto":
        raise InputError(
            'eps="auto" needs all points in one process. Give an eps, such as the one suggested '
            "for a region of the data."
        )
    eps = checks.positive_number(eps, "eps")
    min_samples = checks.positive_integer(min_samples, "min_samples")
    checks.one_of(border, BORDER_RULES, "border")
    if min_cluster_size is not None:
        checks.positive_number(min_cluster_size, "min_cluster_size")
    if within is not None:
        raise InputError("within needs all points in one process, not on workers.")
    if (power := power_of(metric, p, metric_params)) is None or metric == "cosine":
        raise InputError(
            f"metric={metric!r} cannot be cut into tiles. On Dask, use the euclidean, manhattan, "
            "chebyshev, minkowski or a great-circle metric, without metric_params."
        )
    divisors, workers = divisors_for(chunks, box, scale), Workers(1, 0)
    geometry = Geometry.fit(
        chunks.sample, chunks.names, None, workers, box, divisors, metric, power
    )
    engine = OnTree(geometry.within(eps), eps)
    tiling = _fit_tiling(chunks, engine)
    plan = _Plan(engine, tiling, min_samples, border, 1 if n_jobs is None else n_jobs)
    n_tiles = len(tiling.loads)

    report("Clustering tiles", 0)
    joined = chunks.joined()
    parcels = exchange(each(_send, joined.parts, joined.starts, plan=plan), n_tiles)
    clustered = keep(each(_cluster, parcels, range(n_tiles), plan=plan))
    halo = exchange([part.halo for part in clustered], n_tiles)
    mergers = keep(each(Mergers.of, [each(_link, clustered, halo)]))[0]
    merged = keep(each(_apply_mergers, clustered, mergers=mergers, plan=plan))
    del parcels, clustered, halo  # lets the workers forget them
    return label_chunks(merged, joined, min_cluster_size, chunks.lengths)


def _fit_tiling(chunks: Chunks, engine: OnTree) -> Tiling:
    usual = max(int(chunks.lengths.max()), MIN_TILE_ROWS)
    setting = "periclust.tile-rows"
    tile_rows = checks.positive_integer(dask.config.get(setting, usual), setting)
    sample = engine.geometry.coordinates(chunks.sample, Workers(1, 0))
    n_tiles = math.ceil(chunks.lengths.sum() / tile_rows)
    tiling = Tiling.fit(TileAxes.of(engine.geometry, engine.eps), sample, chunks.counts, n_tiles)
    if max(tiling.loads) > _OVERLOAD * max(tile_rows, usual):
        warnings.warn(
            f"About {max(tiling.loads):,.0f} points lie within a few eps of each other, so one "
            "worker must hold them all. A smaller eps would spread them out.",
            stacklevel=4,
        )
    return tiling


def _send(chunk: Chunk, start: int, plan: _Plan) -> dict[int, _Parcel]:
    points, weights = chunk
    if not len(points):
        return {}
    coordinates = plan.engine.geometry.coordinates(read_only(points), Workers(1, 0))
    by_tile, homes = plan.tiling.assign(coordinates)
    # Points travel as given, so that each pair is measured bit for bit as on one machine.
    return {
        tile: _Parcel(
            rows + start,
            homes.take(rows),
            points.take(rows, 0),
            None if weights is None else weights.take(rows),
        )
        for tile, rows in by_tile.items()
    }


def _cluster(parcels: dict[int, _Parcel], number: int, plan: _Plan) -> _TileResult:
    rows, homes, points, weights = _Parcel._make(
        None if column[0] is None else np.concatenate(column)
        for column in zip(*parcels.values(), strict=True)
    )
    workers, is_own = Workers(plan.n_jobs, points.size), homes == number
    shares = None if weights is None else read_only(weights)
    found = plan.engine.cluster(read_only(points), shares, plan.min_samples, plan.border, workers)
    tile, halo, contested = summarise_tile(rows, points, is_own, *found[:2], plan.border)
    by_home = {
        home: (halo.rows[some], halo.leaders[some]) for home, some in _groups(homes[halo.places])
    }
    return _TileResult(tile, None if weights is None else weights[is_own], contested, by_home)


def _groups(keys: Integers) -> Iterator[tuple[int, Integers]]:
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts)[1:], strict=True)


def _link(part: _TileResult, halo: dict[int, tuple[Integers, Integers]]) -> Integers:
    rows, leaders = np.concatenate([np.empty((2, 0), np.int64), *halo.values()], axis=1)
    return part.tile.links(rows, leaders)


def _apply_mergers(part: _TileResult, mergers: Mergers, plan: _Plan) -> tuple[Tile, Floats | None]:
    workers = Workers(plan.n_jobs, len(part.tile.rows))
    return apply_mergers(part.tile, part.contested, mergers, plan.engine, workers), part.weights
