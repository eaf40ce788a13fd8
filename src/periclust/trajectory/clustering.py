"""Clusters one frame. This keeps no state, so frames may be clustered in any order and place."""

from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.dbscan.numbering import Clustering, number_clusters
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.shapes.bonds import Molecules, chain_up, links_of
from periclust.algorithms.shapes.describing import measure
from periclust.algorithms.shapes.links import Links, joined_by
from periclust.algorithms.shapes.members import as_core_flags
from periclust.algorithms.shapes.table import Shapes
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.fitted import Geometry
from periclust.io.simulation.snapshot import Units
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.trajectory.frame import Frame


class Clustered(NamedTuple):
    number: int
    time: float
    units: Units
    ids: Integers | None  # per row
    labels: Integers  # per row
    sizes: Integers  # per cluster: its groups if the frame has groups, or else its rows
    shapes: Shapes
    unwrapped: Frame | None  # the frame with each cluster whole, if that was asked for
    rows_in_all: int | None = None  # as in the frame


def cluster_frame(
    frame: Frame,
    eps: float,
    *,
    min_samples: int = 1,
    min_cluster_size: int = 1,
    unwrap: bool = False,
    n_jobs: int | None = None,
) -> Clustered:
    """DBSCAN and `describe` on one frame. A border point goes to its nearest core point.

    Examples
    --------
    >>> cluster_frame(Frame([[0.25], [5.0], [9.5]], box=10), eps=1).labels.tolist()
    [0, 1, 0]
    """
    eps = checks.positive_number(eps, "eps")
    checks.positive_integer(min_samples, "min_samples")
    checks.positive_integer(min_cluster_size, "min_cluster_size")
    if frame.groups is not None and min_samples > 1:
        raise InputError(
            "Molecules are linked when any of their atoms are, so min_samples must be 1. "
            "min_cluster_size leaves out small clusters."
        )
    try:
        points = _as_positions(frame.positions)
        cell = as_box(frame.box).resolve(points.shape[1])
        masses = checks.as_masses(frame.masses, len(points), "masses") if len(points) else None
        ids, groups = (_per_row(frame, name, len(points)) for name in ("ids", "groups"))
        _require_distinct(ids)
        molecules = _molecules(frame, points, groups)
    except InputError as error:
        raise InputError(f"Frame {frame.number}: {error}") from None

    workers = Workers(n_jobs, points.size)
    bonds = None if groups is None else chain_up(groups)
    clustering = _label(
        points, OnTree(Geometry(cell).within(eps), eps), min_samples, bonds, workers
    )
    counted = None  # of each group, only the first row counts
    if bonds is not None:
        counted = np.ones(len(points))
        counted[bonds[1]] = 0
    if min_cluster_size > 1:
        clustering = clustering.relabelled(clustering.labels_of_large(min_cluster_size, counted))
    is_core = (
        None if min_samples == 1 else as_core_flags(clustering.core_rows, len(points), workers)
    )
    labels, links = clustering.labels, Links(eps, is_core)
    if molecules is not None and len(points):
        links = links_of(molecules, links, cell, workers)
    measured = measure(points, labels, cell, links, masses, workers)

    sizes = measured.shapes.size
    if counted is not None:
        sizes = np.bincount(labels + 1, counted)[1:].astype(np.int64)
    time = float(frame.number if frame.time is None else frame.time)
    whole = frame._replace(positions=measured.positions(), selected_from=None) if unwrap else None
    found = labels, sizes, measured.shapes
    return Clustered(frame.number, time, frame.units, ids, *found, whole, frame.rows_in_all)


def _label(
    points: Floats, engine: OnTree, min_samples: int, bonds: Integers | None, workers: Workers
) -> Clustering:
    if not len(points):
        return Clustering(np.empty(0, np.intp), np.empty(0, np.intp), 0)
    if bonds is None:
        return engine.cluster(points, None, min_samples, "nearest", workers)
    return number_clusters(joined_by(bonds, engine.components(points, workers)), workers)


def _molecules(frame: Frame, points: Floats, groups: Integers | None) -> Molecules | None:
    if groups is None:
        if frame.bonds is not None:
            raise InputError("bonds say how groups are unwrapped, so the frame needs groups too.")
        return None
    rows = np.arange(len(points))
    if frame.selected_from is not None:
        frame, rows = frame.selected_from
        points, groups = _as_positions(frame.positions), np.asarray(frame.groups)
    bonds = np.asarray(() if frame.bonds is None else frame.bonds)
    are_pairs = bonds.shape[1:] == (2,) and bonds.dtype.kind in "iu"
    if bonds.size and not (are_pairs and 0 <= bonds.min() <= bonds.max() < len(points)):
        raise InputError(f"bonds must be pairs of row numbers below {len(points):,}.")
    return Molecules(points, groups, bonds.reshape(-1, 2).T.astype(np.int64), rows)


def _as_positions(positions: Any) -> Floats:
    """Unlike a data set, a frame may be empty: a selection by place can find nothing."""
    shape: Any = getattr(positions, "shape", ())
    if len(shape) == 2 and shape[0] == 0:
        return read_only(np.empty(shape))
    return checks.as_points(positions)[0]


def _per_row(frame: Frame, name: str, n_rows: int) -> Integers | None:
    if getattr(frame, name) is None:
        return None
    values = np.array(getattr(frame, name))  # a copy, as the tracker keeps the ids
    if values.shape != (n_rows,):
        raise InputError(f"{name} needs one value for each of the {n_rows:,} rows.")
    return values


def _require_distinct(ids: Integers | None) -> None:
    if ids is not None and not (ids[1:] > ids[:-1]).all():
        distinct, counts = np.unique(ids, return_counts=True)
        if counts.max() > 1:
            raise InputError(f"several atoms have the id {distinct[counts.argmax()]}.")
