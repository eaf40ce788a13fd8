"""`describe` and `unwrap`."""

from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.members import Members, as_core_flags, as_labels
from periclust.algorithms.shapes.moments import moments_of
from periclust.algorithms.shapes.table import Shapes
from periclust.algorithms.shapes.unwrapping import along_links, around_means
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.images import compact
from periclust.geometry.lattice import Lattice
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

# Within these and their inverses, weighted sums of squares fit into floats.
MAX_LENGTH = 1e119
MAX_WEIGHT = 1e60


def describe(
    X: Any,
    labels: Any,
    *,
    box: Any = None,
    cutoff: float | None = None,
    weights: Any = None,
    core: Any = None,
    n_jobs: int | None = None,
) -> Shapes:
    """The size, weight, centre, gyration and percolation of each cluster.

    Parameters
    ----------
    X, labels
        The points and their clusters. Negative labels are noise.
    cutoff : float, optional
        Members this close are linked, and a cluster is unwrapped along its links. Without it,
        members are taken at their images nearest to the least-squares mean, and percolation is
        not measured: it is NaN, unless no axis wraps.
    weights : array, optional
        The mass of each row.
    core : row numbers or booleans, optional
        Only these rows link. Any other goes with the nearest of them in its cluster.

    Examples
    --------
    >>> strand = describe([[7], [8], [9], [0], [1], [2], [3]], [0] * 7, box=10, cutoff=1.25)
    >>> strand.center.tolist(), strand.radius_of_gyration.tolist(), strand.percolation.tolist()
    ([[0.0]], [2.0], [0])
    """
    return _check_and_measure(**locals()).shapes


def unwrap(
    X: Any,
    labels: Any,
    *,
    box: Any,
    cutoff: float | None,
    weights: Any = None,
    core: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """`X` with each cluster in one piece around its centre in the box. Noise stays where it is.

    The arguments are those of :func:`describe`. A percolating cluster has no whole form: it is
    cut somewhere along its endless directions, and is whole across them.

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
    members, wrapped = Members.of(labels), wrap(points, tight, workers)
    weights = None if weights is None else weights.take(members.rows)
    if links is None:
        whole, percolation, is_endless = around_means(wrapped, members, tight, weights, workers)
    else:
        whole, percolation, is_endless = along_links(wrapped, members, tight, links, workers)
    weight, raw_center, radius, tensor = moments_of(whole, members, weights, workers)

    center = np.array(wrap(raw_center, cell, Workers(workers.n_threads, raw_center.size)))
    if len(endless := percolation.nonzero()[0]):
        undefined = np.where(is_endless[endless], np.nan, 0.0)
        center[endless] += undefined
        tensor[endless] += undefined[:, :, None] + undefined[:, None, :]
        radius[endless] = np.nan
    is_known = links is not None or not cell.periodic.any()
    ranks = percolation if is_known else np.full(len(percolation), np.nan)
    shapes = Shapes(members.labels, members.sizes, weight, center, radius, tensor, ranks, names)
    return Description(shapes, points, members, whole, raw_center, cell)


def _check_and_measure(
    X: Any, labels: Any, box: Any, cutoff: Any, weights: Any, core: Any, n_jobs: int | None
) -> Description:
    points, names = checks.as_points(X)
    labels = as_labels(labels, len(points))
    weights = checks.as_masses(weights, len(points), "weights")
    links = None
    if cutoff is not None:
        is_core = None if core is None else as_core_flags(core, len(points))
        links = Links(checks.positive_number(cutoff, "cutoff"), is_core)
    elif core is not None:
        raise InputError("core says which rows link, so it needs a cutoff: give DBSCAN's eps.")
    cell, workers = as_box(box).resolve(points.shape[1], names), Workers(n_jobs, points.size)
    checks.require_moderate(max(points.max(), -points.min()), MAX_LENGTH, "The largest coordinate")
    checks.require_moderate(min(cell.periods.min(), 1), MAX_LENGTH, "The shortest period")
    checks.require_moderate(max(cutoff or 1, 1), MAX_LENGTH, "cutoff")
    if weights is not None:
        checks.require_moderate(weights.max(), MAX_WEIGHT, "The heaviest weight")
    return measure(points, labels, cell, links, weights, workers, names)
