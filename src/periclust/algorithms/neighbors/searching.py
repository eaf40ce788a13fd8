"""`neighbor_pairs`, and the searchable points behind it and the estimators."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from periclust.algorithms.neighbors.images import all_images, has_other_images, nearest_images
from periclust.algorithms.neighbors.pairs import Pairs, Setting
from periclust.algorithms.neighbors.steps import Ends
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.checks import Names
from periclust.geometry.fitted import Geometry
from periclust.geometry.ranges import require_resolvable
from periclust.geometry.ruler import Ruler, longest_distance
from periclust.io.dataframes import in_numbers, in_numbers_like
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import Index, find_nearest
from periclust.spatial.pairs import find_pairs
from periclust.spatial.tally import require_room
from periclust.spatial.tree import Tree, build_tree
from periclust.spatial.walk import Search


def neighbor_pairs(
    X: Any,
    cutoff: float | None = None,
    Y: Any = None,
    *,
    k: int | None = None,
    box: Any = None,
    scale: Any = None,
    metric: str = "euclidean",
    p: float | None = None,
    within: Mapping[Any, Any] | None = None,
    images: bool = False,
    half: bool = True,
    n_jobs: int | None = None,
) -> Pairs:
    """The pairs of rows within a cutoff of each other, or each row's `k` nearest.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    cutoff : float, optional
        The longest distance of a pair, in scaled units.
    Y : array or data frame, optional
        Rows to search among. Then `i` is a row of `X` and `j` one of `Y`.
    k : int, optional
        In place of a cutoff: each row's `k` nearest, or all if there are fewer. They come row by
        row, nearest first. A row is not its own neighbour.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev" and "minkowski" work in any box. "great_circle",
        "haversine" and "cosine" are as in `DBSCAN`.
    p : float, default=None
        The power of the "minkowski" metric; None is 2.
    within : mapping, default=None
        Columns that take no part in the distance, with the most by which a pair may differ in each,
        as in `DBSCAN`. A row may then have fewer than `k` neighbours.
    images : bool, default=False
        Whether every periodic image in reach makes a pair, a point's own included, rather than
        only the nearest.
    half : bool, default=True
        Whether only one of (i, j) and (j, i) is listed, with ``i <= j``. It has no effect with `Y`
        or `k`.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    pairs : Pairs
        With `i`, `j`, `distance`, `shift`, `displacement`, `vectors` and `to_sparse()`.

    Examples
    --------
    >>> pairs = neighbor_pairs([[0.5], [5.0], [9.5]], 1.5, box=10)
    >>> pairs.i.tolist(), pairs.j.tolist(), pairs.distance.tolist(), pairs.shift.tolist()
    ([0], [2], [1.0], [[-1]])
    """
    if (cutoff is None) == (k is None):
        raise InputError("Give either a cutoff or k.")
    numeric = in_numbers(X, box, within)
    queries, names = checks.as_points(numeric.X, n_jobs=n_jobs)
    if Y is not None and numeric.X is not X:
        Y = in_numbers_like(Y, **numeric.meaning(), picked=names or ())
    points = queries if Y is None else _read_others(Y, queries, names)
    workers = Workers(n_jobs, points.size)
    names = names or checks.column_names(Y)
    space = numeric.box, scale, metric, p, numeric.within
    geometry = Geometry.fit(points, names, None, workers, *space, minds_zeros=True)
    asked, images = None if Y is None else queries, bool(images and geometry.given.periodic.any())
    if k is not None:
        k = checks.positive_integer(k, "k")
        if images and geometry.tolerances:
            raise InputError("With within, images=True needs a cutoff in place of k.")
        pairs = Targets(geometry, points, n_jobs).nearest_pairs(asked, k, images)
    else:
        cutoff = checks.number_within(cutoff, 0, math.inf, "cutoff")
        pairs = Targets(geometry.within(cutoff), points, n_jobs).within(asked, cutoff, half, images)
    return pairs.detached()


class Targets:
    """Points to search among. Queries of None stand for these points themselves."""

    def __init__(self, geometry: Geometry, points: Floats, n_jobs: int | None) -> None:
        self.geometry, self.points, self.n_jobs = geometry, points, n_jobs
        self._tree = self._tree_of(points)

    def within(
        self, queries: Floats | None, cutoff: float, half: bool = False, images: bool = False
    ) -> Pairs:
        geometry, reach = self.geometry, cutoff
        given, tree = self._prepare(queries)
        workers = Workers(self.n_jobs, given.starts.size)
        span = longest_distance(geometry.power, tree.extents_with(self._tree))
        if geometry.on_sphere or geometry.is_cosine:
            reach = min(cutoff, math.pi * (geometry.radius or 1))
        elif not images:  # a far longer reach than the points have would make distances vanish
            reach = min(cutoff, 2 * span * self.points.shape[1] ** max(1 / geometry.power - 1, 0))
        elif cutoff == math.inf:
            raise InputError("With images=True, the cutoff must be finite.")
        space, limit = geometry.neighbourhood(reach)
        ruler = Ruler.of(space, reach, geometry.radius, geometry.is_cosine)
        require_resolvable(self._tree.coordinates, span, ruler.shortest, geometry.power)
        is_mirrored = given.is_own and not half
        i, j = find_pairs(Search(space, limit, workers), tree, self._tree, is_mirrored)
        if cutoff < 1 and len(zeros := geometry.zero_rows(given.starts)):
            is_kept = ~np.isin(i, zeros)  # they are at a distance of 1 from everything
            i, j = i[is_kept], j[is_kept]
        setting = Setting(geometry, ruler, given, self.n_jobs, cutoff)
        if images and has_other_images(setting, cutoff):
            setting = setting._replace(ruler=ruler._replace(space=space))  # the limit's unit
            reaches, limits = np.full(len(given.starts), cutoff), np.full(len(given.starts), limit)
            return Pairs(setting, *all_images(setting, i, j, reaches, limits, half))
        return Pairs(setting, i, j)

    def within_each(
        self, queries: Floats | None, radii: Floats
    ) -> tuple[Integers, Integers, Floats]:
        """The rows and distances of pairs, with a radius per query. Like radii share a search."""
        octaves, parts = np.frexp(np.clip(radii, 1e-300, 1e300))[1], []
        for octave in np.unique(octaves):
            rows = np.flatnonzero(octaves == octave)
            asked = read_only((self.points if queries is None else queries)[rows])
            pairs = self.within(asked, float(radii[rows].max()))
            i = rows[pairs.i]
            is_kept = (pairs.distance <= radii[i]) & ((i != pairs.j) | (queries is not None))
            parts.append((i[is_kept], pairs.j[is_kept], pairs.distance[is_kept]))
        i, j, distances = map(np.concatenate, zip(*parts, strict=True))
        return i, j, distances

    def nearest(self, queries: Floats | None, k: int) -> tuple[Floats, Integers, Setting]:
        """Tables of distances and rows, with fewer than k columns if there are fewer points."""
        given, tree = self._prepare(queries)
        n_rows, k = len(given.starts), min(k, len(self.points) - given.is_own)
        index = Index.of_tree(
            self._tree, tree, self.geometry, Workers(self.n_jobs, given.starts.size * k)
        )
        setting = Setting(self.geometry, index.ruler, given, self.n_jobs)
        if k == 0:
            return np.empty((n_rows, 0)), np.empty((n_rows, 0), np.int64), setting
        require_room(n_rows * k)
        distances, rows = find_nearest(index, tree, n_rows, k)
        zeros = self.geometry.zero_rows(given.starts)
        distances[zeros] = np.where(distances[zeros] < math.inf, 1, math.inf)
        return distances, rows, setting

    def nearest_pairs(self, queries: Floats | None, k: int, images: bool) -> Pairs:
        distances, rows, setting = self.nearest(queries, k)
        fields = np.arange(len(rows)).repeat(rows.shape[1]), rows.ravel(), distances.ravel()
        found = slice(None) if self.geometry.tolerances is None else fields[2] < math.inf
        pairs = Pairs(setting, fields[0][found], fields[1][found], fields[2][found])
        return nearest_images(setting, pairs, distances, k) if images else pairs

    def _prepare(self, queries: Floats | None) -> tuple[Ends, Tree]:
        rows = self.points if queries is None else queries
        tree = self._tree if queries is None else self._tree_of(queries)
        return Ends(rows, self.points, queries is None), tree

    def _tree_of(self, points: Floats) -> Tree:
        workers = Workers(self.n_jobs, points.size)
        return build_tree(self.geometry.coordinates(points, workers), workers)


def _read_others(Y: Any, queries: Floats, names: Names) -> Floats:
    points, own_names = checks.as_points(Y, what="Y")
    if points.shape[1] != queries.shape[1]:
        raise InputError(f"X has {queries.shape[1]} columns, but Y has {points.shape[1]}.")
    if names is not None and own_names is not None and list(names) != list(own_names):
        raise InputError(f"X has the columns {list(names)}, but Y has {list(own_names)}.")
    return points
