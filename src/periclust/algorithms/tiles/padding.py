"""Makes an open-boundary DBSCAN periodic: the cell is one tile, with its own images as halo."""

from collections.abc import Callable

import numpy as np

from periclust.algorithms.dbscan.numbering import Clustering
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.tiles.halos import TileAxes
from periclust.algorithms.tiles.linking import Mergers, apply_mergers, summarise_tile
from periclust.errors import InputError
from periclust.geometry.ghosts import ghosts_within
from periclust.geometry.lattice import Lattice
from periclust.geometry.ranges import unit_for
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

MAX_REACH = 0.45  # in periods; from 0.5 on, a point would be counted once for each image
MAX_SIZE = 1e10  # of the box, in eps; images are rounded to the digits that this leaves
MAX_GROWTH = 10  # of the number of points,
ALWAYS_ALLOWED = 100_000  # unless they stay as few as this

_WAY_OUT = "Use periclust.DBSCAN, which needs no padding."


def cluster_padded(
    cluster: Callable[[Floats, Integers], tuple[Integers, Integers]],
    points: Floats,
    engine: OnTree,
    rule: str,
    workers: Workers,
) -> Clustering:
    """`cluster(places, their rows)` returns the core places and the labels, in open space."""
    axes, cell = TileAxes.of(engine.geometry, engine.eps), engine.geometry.cell
    size = float(max(np.abs(cell.edges[cell.periodic]).max(initial=0), np.abs(cell.origin).max()))
    if size > MAX_SIZE * engine.eps:
        raise InputError(
            f"The box reaches {size:g}, over {MAX_SIZE:g} times eps={engine.eps:g}, so images "
            f"would lose their digits. An open axis is None. {_WAY_OUT}"
        )
    with np.errstate(over="ignore"):
        share = (axes.reach / axes.periods).max()
    if share > MAX_REACH:
        raise InputError(
            f"eps={engine.eps:g} spans {100 * float(share):.3g}% of the box. Padding needs at most "
            f"{MAX_REACH:.0%}, or a point may count as its neighbour's neighbour twice. {_WAY_OUT}"
        )
    units = np.where(cell.periods < np.inf, min(unit_for(size), 1), 1)  # 1 / period must be finite
    coordinates = engine.geometry.coordinates(points, workers) / units
    lattice = Lattice.of(cell.divided_by(units))
    most = max(MAX_GROWTH * len(points), ALWAYS_ALLOWED)
    wrapping, low, high = np.flatnonzero(cell.periodic).tolist(), axes.low, axes.high
    reach = np.array([axes.halo_width(i, low[i], high[i]) / axes.periods[i] for i in wrapping])
    if (ghosts := ghosts_within(coordinates, lattice, reach, most - len(points))) is None:
        raise InputError(
            f"Padding {len(wrapping)} periodic axes for eps={engine.eps:g} "
            f"would turn {len(points):,} points into more than {most:,}. {_WAY_OUT}"
        )
    rows = np.append(np.arange(len(points)), ghosts.originals)
    order = rows.argsort(kind="stable")  # so that the estimator, too, starts from low rows
    rows, is_own = rows[order], order < len(points)
    cores, labels = cluster(ghosts.after(coordinates, lattice)[order] * units, rows)

    tile, halo, contested = summarise_tile(rows, points[rows], is_own, cores, labels, rule)
    mergers = Mergers.of([tile.links(halo.rows, halo.leaders)])
    tile = apply_mergers(tile, contested, mergers, engine, workers)
    # The estimator may have left gaps among its labels.
    used, labels = np.unique(np.append(tile.labels, -1), return_inverse=True)
    return Clustering(np.flatnonzero(tile.is_core), labels[:-1] - 1, len(used) - 1)
