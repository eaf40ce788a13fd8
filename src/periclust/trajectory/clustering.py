"""Clusters one frame. This keeps no state, so frames may be clustered in any order and place."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from periclust.algorithms.dbscan.numbering import Clustering, number_clusters
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.shapes.bonds import Molecules, chain_up, links_of
from periclust.algorithms.shapes.connecting import as_bonds, as_links, mean_separation
from periclust.algorithms.shapes.describing import measure
from periclust.algorithms.shapes.links import Links, joined_by
from periclust.algorithms.shapes.members import as_core_flags
from periclust.algorithms.shapes.table import Shapes, labels_by_size, tally_known
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.cell import Cell
from periclust.geometry.fitted import Geometry
from periclust.io.fields import components_of
from periclust.io.simulation.snapshot import Units, spread
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.trajectory.assembling import Assembled, assembled, shift_to_middle
from periclust.trajectory.frame import Frame

Eps: TypeAlias = float | Mapping[tuple[Any, Any], float] | None
Names: TypeAlias = str | Sequence[str]


class Clustered(NamedTuple):
    """The clusters of one frame.

    Attributes
    ----------
    number : int
        That of the frame.
    time : float
        Its time, or else its number.
    units : Units
        The frame's `length`, `time`, `masses` and `members` in words, and `notes` on what had to be
        assumed.
    ids : ndarray of shape (n_atoms,) or None
        Which atom each row is.
    labels : ndarray of shape (n_atoms,)
        The cluster of each row. Noise is -1.
    sizes : ndarray of shape (n_clusters,)
        A cluster's groups if the frame has groups, or else its rows.
    shapes : Shapes
        Each cluster's centre, gyration and percolation.
    unwrapped : Frame or None
        With `unwrap`, the frame with each cluster whole.
    rows_in_all : int or None
        As in `Frame`.
    extras : mapping
        The means, sums and principal axes that were asked for, with an entry per cluster.
    system : tuple or None
        With `assemble`, a `frame` of all atoms and their `labels`.

    Examples
    --------
    >>> found = cluster_frame(Frame([[0.5], [5.0], [9.5]], box=10), eps=1.5)
    >>> found.sizes.tolist(), found.shapes.center.tolist()
    ([2, 1], [[0.0], [5.0]])
    """

    number: int
    time: float
    units: Units
    ids: Integers | None
    labels: Integers
    sizes: Integers
    shapes: Shapes
    unwrapped: Frame | None
    rows_in_all: int | None = None
    extras: Mapping[str, Any] | None = None
    system: Assembled | None = None


def cluster_frame(
    frame: Frame,
    eps: Eps = None,
    *,
    linking_length: float | None = None,
    min_samples: int = 1,
    min_cluster_size: int = 1,
    bonds: bool = False,
    sort_by_size: bool = False,
    mean: Names = (),
    sum: Names = (),
    principal_axes: bool = False,
    unwrap: bool = False,
    assemble: bool = False,
    center: bool = False,
    n_jobs: int | None = None,
) -> Clustered:
    """Find and describe the clusters of one frame.

    Parameters
    ----------
    frame : Frame
        The atoms and their cell.
    eps : float or mapping, optional
        The `cutoff` of `connected`, with the frame's `types` and `radii`.
    linking_length : float, optional
        In place of `eps`, its share of the mean separation of the rows in the cell.
    min_samples : int, default=1
        Above 1 this is DBSCAN, and a border point goes to its nearest core point.
    min_cluster_size : int, default=1
        Smaller clusters are noise. With groups, sizes count those.
    bonds : bool, default=False
        Whether the frame's bonds link too.
    sort_by_size : bool, default=False
        Whether cluster 0 is the largest.
    mean : str or sequence of str, optional
        Names among the frame's `values`, whose means by mass go into `extras`.
    sum : str or sequence of str, optional
        Likewise, for sums.
    principal_axes : bool, default=False
        Whether the principal moments and axes go into `extras`.
    unwrap : bool, default=False
        Whether `unwrapped` holds the frame with each cluster whole.
    assemble : bool, default=False
        Whether `system` holds all atoms, selected or not, with molecules whole too.
    center : bool, default=False
        Whether in both the largest cluster is moved to the middle of the cell.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    clusters : Clustered
        With `labels`, `sizes` and `shapes`.

    Examples
    --------
    >>> cluster_frame(Frame([[0.25], [5.0], [9.5]], box=10), eps=1).labels.tolist()
    [0, 1, 0]
    """
    if eps is not None and frame.radii is None and not isinstance(eps, Mapping):
        eps = checks.positive_number(eps, "eps")
    if linking_length is not None and eps is not None:
        raise InputError("A linking length takes the place of eps; give only one.")
    checks.positive_integer(min_samples, "min_samples")
    checks.positive_integer(min_cluster_size, "min_cluster_size")
    if frame.groups is not None and min_samples > 1:
        raise InputError(
            "Molecules are linked when any of their atoms are, so min_samples must be 1. "
            "min_cluster_size leaves out small clusters."
        )
    try:
        points = _as_positions(frame.positions)
        cell, workers = as_box(frame.box).resolve(points.shape[1]), Workers(n_jobs, points.size)
        masses = checks.as_masses(frame.masses, len(points), "masses") if len(points) else None
        ids, groups = (_per_row(frame, name, len(points)) for name in ("ids", "groups"))
        _require_distinct(ids)
        if linking_length is not None:
            share = checks.positive_number(linking_length, "The linking length")
            eps = share * mean_separation(frame.box, *points.shape)
        links = _links(frame, len(points), eps, bonds, min_samples, workers)
        molecules = _molecules(frame, points, groups, bonds)
    except InputError as error:
        raise InputError(f"Frame {frame.number}: {error}") from None

    ties = None if groups is None else chain_up(groups)
    clustering = _label(points, cell, links, min_samples, ties, workers)
    counted = None  # of each group, only the first row counts
    if ties is not None:
        counted = np.ones(len(points))
        counted[ties[1]] = 0
    if min_cluster_size > 1:
        clustering = clustering.relabelled(clustering.labels_of_large(min_cluster_size, counted))
    labels = clustering.labels
    sizes = np.bincount(labels + 1, counted)[1:].astype(np.int64)
    if sort_by_size:
        labels, sizes = labels_by_size(sizes)[labels], -np.sort(-sizes)
    if min_samples > 1:
        links = links._replace(is_core=as_core_flags(clustering.core_rows, len(points), workers))
    links = links.within(labels, points, cell)
    if molecules is not None and len(points):
        tied = links_of(molecules, links._replace(bonds=None, spans=None), cell, workers)
        if links.bonds is not None and links.spans is not None:
            tied = tied.and_bonds(links.bonds, links.spans)
        links = tied
    measured = measure(points, labels, cell, links, masses, workers)

    shapes, shift = measured.shapes, np.zeros(points.shape[1])
    if center and len(sizes):
        shift = shift_to_middle(measured, int(sizes.argmax()))
        measured = measure(read_only(points + shift), labels, cell, links, masses, workers)
    whole = None
    if unwrap:
        whole = frame._replace(positions=measured.positions(), selected_from=None, system=None)
    system = assembled(frame, labels, measured, shift, workers) if assemble else None
    extras = shapes.principal_columns() if principal_axes else {}
    for word, names in ("mean", mean), ("sum", sum):
        for name in as_names(names):
            for part, own in (components_of(name, frame.values or ()) or {name: name}).items():
                extras |= spread(f"{word}_{part}", tally_known(shapes, word, frame.value(own)))
    time = float(frame.number if frame.time is None else frame.time)
    found = labels, sizes, shapes, whole, frame.rows_in_all, extras, system
    return Clustered(frame.number, time, frame.units, ids, *found)


def as_names(names: Names | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _links(
    frame: Frame, n_rows: int, eps: Eps, by_bonds: bool, min_samples: int, workers: Workers
) -> Links:
    if by_bonds and frame.bonds is None:
        raise InputError("it has no bonds to link by.")
    types = frame.types if isinstance(eps, Mapping) else None
    rules = eps, types, frame.radii, frame.bonds if by_bonds else None
    if (links := as_links(n_rows, *rules, workers, may_lack_types=True)) is None:
        raise InputError("nothing links its atoms; give an eps, radii or bonds.")
    if min_samples > 1 and (links.reaches is not None or by_bonds):
        raise InputError("with links by pair, radius or bond, min_samples must be 1.")
    return links


def _label(
    points: Floats,
    cell: Cell,
    links: Links,
    min_samples: int,
    ties: Integers | None,
    workers: Workers,
) -> Clustering:
    if not len(points):
        return Clustering(np.empty(0, np.intp), np.empty(0, np.intp), 0)
    if min_samples > 1:
        engine = OnTree(Geometry(cell).within(links.cutoff), links.cutoff)
        return engine.cluster(points, None, min_samples, "nearest", workers)
    leaders = links.leaders(points, cell, workers)
    return number_clusters(leaders if ties is None else joined_by(ties, leaders), workers)


def _molecules(
    frame: Frame, points: Floats, groups: Integers | None, by_bonds: bool
) -> Molecules | None:
    if groups is None:
        if frame.bonds is not None and not by_bonds:
            raise InputError(
                "bonds say how groups are unwrapped, so the frame needs groups too; or link by "
                "them, with bonds=True."
            )
        return None
    rows = np.arange(len(points))
    if frame.selected_from is not None:
        frame, rows = frame.selected_from
        points, groups = _as_positions(frame.positions), np.asarray(frame.groups)
    return Molecules(
        points, groups, as_bonds(() if frame.bonds is None else frame.bonds, len(points)), rows
    )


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
