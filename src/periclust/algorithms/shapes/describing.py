"""`describe` and `unwrap`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.shapes.connecting import as_links
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.members import (
    Members,
    as_core_flags,
    as_labels,
    gathered,
    over_chunks,
)
from periclust.algorithms.shapes.moments import moments_of
from periclust.algorithms.shapes.table import Shapes, Tally
from periclust.algorithms.shapes.unwrapping import Unwrapped, along_links, around_means
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.arcs import around_centers
from periclust.geometry.box import as_box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.fitted import SPHERE_METRICS, Geometry
from periclust.geometry.images import compact
from periclust.geometry.lattice import Lattice
from periclust.geometry.wrapping import wrap
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.memory import require_memory
from periclust.runtime.workers import Workers

# Within these and their inverses, weighted sums of squares fit into floats.
MAX_LENGTH = 1e119
MAX_WEIGHT = 1e60
_FEW_AXES = 8  # beyond these, tensors can dwarf the input, and wait until they are read


def describe(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    metric: str = "euclidean",
    cutoff: float | Mapping[tuple[Any, Any], float] | None = None,
    weights: Any = None,
    core: Any = None,
    types: Any = None,
    radii: Any = None,
    bonds: Any = None,
    n_jobs: int | None = None,
) -> Shapes:
    """The size, weight, centre, gyration and percolation of each cluster.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    labels : integers of shape (n_samples,)
        The cluster of each row. Negative ones are noise.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    metric : {"euclidean", "great_circle", "haversine"}, default="euclidean"
        With "great_circle", rows and centres are latitude and longitude in degrees. Shapes are then
        in kilometres north and east of each centre, and links make no difference.
    cutoff : float or mapping, optional
        What links members, as in `connected`; a cluster is unwrapped along its links. With no
        cutoff, radii or bonds, members are taken at their images nearest to the least-squares mean,
        and percolation is not measured: it is NaN, unless no axis wraps.
    weights : array of shape (n_samples,), optional
        The mass of each row.
    core : row numbers or booleans, optional
        Only these rows link. Any other goes with the nearest of them in its cluster.
    types : array of shape (n_samples,), optional
        The type of each row, for a `cutoff` by pair.
    radii : array of shape (n_samples,), optional
        Members are linked within the sum of their radii, plus any `cutoff`.
    bonds : array of shape (n_bonds, 2), optional
        Rows that are linked whatever their distance.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    shapes : Shapes
        With an entry for each cluster.

    Examples
    --------
    >>> strand = describe([[7], [8], [9], [0], [1], [2], [3]], [0] * 7, box=10, cutoff=1.25)
    >>> strand.center.tolist(), strand.radius_of_gyration.tolist(), strand.percolation.tolist()
    ([[0.0]], [2.0], [0])
    """
    if checks.one_of(metric, ["euclidean", *SPHERE_METRICS], "metric") == "euclidean":
        rules = {"types": types, "radii": radii, "bonds": bonds}
        return _check_and_measure(X, labels, box, cutoff, weights, core, n_jobs, **rules).shapes
    points, names = checks.as_points(X)
    weights, workers = (
        checks.as_masses(weights, len(points), "weights"),
        Workers(n_jobs, points.size),
    )
    sphere = Geometry.fit(points, names, None, workers, box, None, metric)
    names = names or ["latitude", "longitude"]
    return measure_places(points, as_labels(labels, len(points)), sphere, weights, workers, names)


def unwrap(
    X: Any,
    labels: Any,
    *,
    box: Any,
    cutoff: float | Mapping[tuple[Any, Any], float] | None = None,
    weights: Any = None,
    core: Any = None,
    types: Any = None,
    radii: Any = None,
    bonds: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """`X` with each cluster in one piece around its centre in the box. Noise stays where it is.

    A percolating cluster has no whole form: it is cut somewhere along its endless directions, and
    is whole across them.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    labels : integers of shape (n_samples,)
        The cluster of each row. Negative ones are noise.
    box : Box or whatever Box takes
        Which columns wrap around.
    cutoff : float or mapping, optional
        What links members, as in `describe`. Without links, a cluster that is longer than half the
        box may be cut.
    weights : array of shape (n_samples,), optional
        The mass of each row, for the centres.
    core : row numbers or booleans, optional
        Only these rows link. Any other goes with the nearest of them in its cluster.
    types : array of shape (n_samples,), optional
        The type of each row, for a `cutoff` by pair.
    radii : array of shape (n_samples,), optional
        Members are linked within the sum of their radii, plus any `cutoff`.
    bonds : array of shape (n_bonds, 2), optional
        Rows that are linked whatever their distance.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    positions : ndarray of shape (n_samples, n_features)
        An image of each row, which may lie outside the box.

    Examples
    --------
    >>> unwrap([[9.5], [0.5], [1.5]], [0, 0, 0], box=10, cutoff=1.25).tolist()
    [[-0.5], [0.5], [1.5]]
    """
    return _check_and_measure(**locals()).positions()


class Description(NamedTuple):
    shapes: Shapes
    points: Floats
    members: Members
    whole: Floats  # per place
    center: Floats  # of those, which may lie outside the box
    cell: Cell

    def positions(self) -> Floats:
        """The input with the members unwrapped."""
        center, lattice = np.nan_to_num(self.center), Lattice.of(self.cell)
        moves = wrap(center, self.cell, Workers(1, center.size)) - center
        moves = lattice.steps_in(moves) @ lattice.vectors
        positions = self.points.copy()
        positions[self.members.rows] = self.whole + np.repeat(moves, self.members.sizes, axis=0)
        return positions


def measure(
    points: Floats,
    labels: Integers,
    cell: Cell,
    links: Links | None,
    weights: Floats | None,
    workers: Workers,
    names: Names = None,
) -> Description:
    """Describe checked input. Shapes are in the input's units, however the links are scaled."""
    tight = compact(cell) if links is None else compact(cell, links.power, links.longest)
    members = Members.of(labels, workers)
    weights = None if weights is None else gathered(weights, members.rows, workers)
    if links is None:
        unwrapped = around_means(points, members, tight, weights, workers)
    else:
        unwrapped = along_links(points, members, tight, links.within(labels, points, cell), workers)
    whole, percolation, is_endless = unwrapped
    has_tensor = points.shape[1] <= _FEW_AXES
    weight, raw_center, radius, tensor = moments_of(whole, members, weights, has_tensor, workers)

    center = np.empty_like(raw_center)

    def finish(part: slice) -> None:
        center[part] = wrap(raw_center[part], cell, Workers(1, 0))
        if percolation[part].any():
            center[part][is_endless[part]] = radius[part][percolation[part] > 0] = np.nan
            if has_tensor:
                _blank(tensor[part], is_endless[part])

    over_chunks(finish, len(center), workers)
    is_known = links is not None or not cell.periodic.any()
    ranks = percolation if is_known else np.full(len(percolation), np.nan)
    tally = Tally(members, weights, (len(points),), workers.n_threads)
    tensors = tensor if has_tensor else partial(_tensors, unwrapped, tally)
    shapes = Shapes(
        members.labels, members.sizes, weight, center, radius, ranks, names, tensors, tally
    )
    return Description(shapes, points, members, whole, raw_center, cell)


def measure_places(
    places: Floats,
    labels: Integers,
    sphere: Geometry,
    weights: Floats | None,
    workers: Workers,
    names: Names,
) -> Shapes:
    """Each cluster is laid flat around its mean, keeping the distances from there."""
    flat, centers = around_centers(sphere, places, labels, weights, workers)
    shapes = measure(
        read_only(flat), labels, as_box(None).resolve(2), None, weights, workers, names
    ).shapes
    return replace(shapes, center=np.where(np.isnan(shapes.center), np.nan, centers))


def _tensors(unwrapped: Unwrapped, tally: Tally) -> Floats:
    whole, percolation, is_endless = unwrapped
    size = len(percolation) * whole.shape[1] ** 2
    require_memory(8 * size, "The gyration tensors", "Describe fewer clusters or columns.")
    workers = Workers(tally.n_threads, whole.size)
    tensors = moments_of(whole, tally.members, tally.weights, True, workers).tensor
    _blank(tensors, is_endless)
    return tensors


def _blank(tensors: Floats, is_endless: Any) -> None:
    clusters, axes = is_endless.nonzero()
    tensors[clusters, axes, :] = tensors[clusters, :, axes] = np.nan


def _check_and_measure(
    X: Any, labels: Any, box: Any, cutoff: Any, weights: Any, core: Any, n_jobs: Any, **rules: Any
) -> Description:
    X, box, *_ = in_numbers(X, box)
    points, names = checks.as_matrix(X)
    cell, workers = as_box(box).resolve(points.shape[1], names), Workers(n_jobs, points.size)
    labels = as_labels(labels, len(points))
    weights = checks.as_masses(weights, len(points), "weights")
    links = as_links(len(points), cutoff, workers=workers, **rules)
    if core is not None:
        if links is None or links.reaches is not None:
            raise InputError(
                "core says which rows link, so it needs a cutoff, and one for all: DBSCAN's eps."
            )
        links = links._replace(is_core=as_core_flags(core, len(points), workers))
    sizes = over_chunks(lambda p: max(points[p].max(), -points[p].min()), len(points), workers)
    if not np.isfinite(sizes).all():
        checks.require_finite(points, "X", names)
    checks.require_moderate(max(sizes), MAX_LENGTH, "The largest coordinate")
    checks.require_moderate(min(cell.periods.min(), 1), MAX_LENGTH, "The shortest period")
    checks.require_moderate(max(links.cutoff if links else 1, 1), MAX_LENGTH, "cutoff")
    if weights is not None:
        checks.require_moderate(weights.max(), MAX_WEIGHT, "The heaviest weight")
    return measure(points, labels, cell, links, weights, workers, names)
