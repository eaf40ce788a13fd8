"""scikit-learn's neighbour estimators, with a box and a scale."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import neighbors
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from periclust.algorithms.neighbors.searching import Targets
from periclust.errors import InputError
from periclust.estimators.base import Estimator
from periclust.geometry import checks
from periclust.geometry.fitted import NORM_NAMES, Geometry, power_of, require_open_space
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.spatial.graph import group_by_row


def _with_great_circle(estimator_class: Any) -> Any:
    """Let scikit-learn, which checks the parameters, know of our metric."""
    rules = estimator_class._parameter_constraints
    estimator_class._parameter_constraints = rules | {
        "metric": [*rules["metric"], StrOptions({"great_circle"})]
    }
    return estimator_class


class _Searching(Estimator):
    """Fits periclust's tree where it can measure the input, and else leaves all to scikit-learn."""

    box: Any
    scale: Any
    metric: Any
    p: float | None
    metric_params: Mapping[str, Any] | None
    n_jobs: int | None
    _rebuilt: Targets | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of `X`.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            The points, one a row.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        power = power_of(self.metric, self.p, self.metric_params)
        if power is None or checks.is_sparse(X):
            require_open_space(X, self.box, self.scale, self.metric, self.metric_params)
            self._keep()
            super().fit(X)
            self.scale_ = np.ones(self.n_features_in_)
            return self
        self._validate_params()
        numeric = in_numbers(X, self.box)
        points, names = checks.as_points(numeric.X)
        workers = Workers(self.n_jobs, points.size)
        geometry = Geometry.fit(
            points,
            names,
            None,
            workers,
            numeric.box,
            self.scale,
            self.metric,
            power,
            minds_zeros=True,
        )
        points = read_only(points.copy())
        self._keep(geometry=geometry.state(), points=points, n_jobs=self.n_jobs)
        self._remember_columns(X, numeric, geometry.scale)
        self._fit_X, self.n_samples_fit_ = points, len(points)
        self._n_features_out = len(points)
        self.effective_metric_, self.effective_metric_params_ = _effective(self.metric, power)
        return self

    @staticmethod
    def _rebuild(**kept: Any) -> Targets | None:
        if not kept:
            return None
        geometry = Geometry.from_state(kept["geometry"])
        return Targets(geometry, read_only(kept["points"]), kept["n_jobs"])

    def _read(self, X: Any) -> Floats | None:
        return None if X is None else self._new_rows(X, checks.as_dense_points)[0]

    def _fitted_targets(self) -> Targets | None:
        check_is_fitted(self)
        if self._rebuilt is not None:
            self._rebuilt.n_jobs = self.n_jobs
        return self._rebuilt

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.box is None and self.scale is None
        return tags


class _ByCount(_Searching):
    n_neighbors: int

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest fitted rows of each query.

        Parameters
        ----------
        X : array or data frame of shape (n_queries, n_features), optional
            The queries. By default the fitted rows, none being its own neighbour.
        n_neighbors : int, optional
            How many; by default the estimator's.
        return_distance : bool, default=True
            Whether the distances are returned too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Rising, in scaled units. Only with `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
            The fitted rows at those distances.
        """
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        targets = self._fitted_targets()
        if targets is None or not isinstance(k, Integral) or k < 1:  # with scikit-learn's errors
            return super().kneighbors(X, n_neighbors, return_distance)
        queries, n_fitted = self._read(X), len(targets.points)
        if k > n_fitted - (X is None):
            raise InputError(  # scikit-learn's checks look for these words
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors "
                f"= {k}, n_samples_fit = {n_fitted}, "
                f"n_samples = {n_fitted if queries is None else len(queries)}"
            )
        distances, rows, _ = targets.nearest(queries, k)
        return (distances, rows) if return_distance else rows


class _ByRadius(_Searching):
    radius: float

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the fitted rows within a radius of each query.

        Parameters
        ----------
        X : array or data frame of shape (n_queries, n_features), optional
            The queries. By default the fitted rows, none being its own neighbour.
        radius : float or array of shape (n_queries,), optional
            The longest distance, in scaled units; by default the estimator's.
        return_distance : bool, default=True
            Whether the distances are returned too.
        sort_results : bool, default=False
            Whether each query's neighbours come nearest first.

        Returns
        -------
        distances : ndarray of shape (n_queries,)
            An array for each query. Only with `return_distance`.
        rows : ndarray of shape (n_queries,)
            For each query, an array of the fitted rows at those distances.
        """
        if (targets := self._fitted_targets()) is None:
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        if sort_results and not return_distance:
            raise InputError("return_distance must be True if sort_results is True.")
        distances, rows, edges = self._graph(targets, X, radius, return_distance, sort_results)
        rows = _split(rows, edges)
        return (_split(distances, edges), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The result of `radius_neighbors` as a sparse matrix.

        Parameters
        ----------
        X : array or data frame of shape (n_queries, n_features), optional
            The queries. By default the fitted rows, none being its own neighbour.
        radius : float or array of shape (n_queries,), optional
            The longest distance, in scaled units; by default the estimator's.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether the entries are ones or distances.
        sort_results : bool, default=False
            Whether each query's neighbours come nearest first, if the entries are distances.

        Returns
        -------
        graph : CSR matrix of shape (n_queries, n_samples_fit)
            An entry for each query and neighbour.
        """
        if (targets := self._fitted_targets()) is None or mode not in ("connectivity", "distance"):
            return super().radius_neighbors_graph(X, radius, mode, sort_results)
        values, rows, edges = self._graph(targets, X, radius, mode == "distance", sort_results)
        return _sparse_type()((values, rows, edges), shape=(len(edges) - 1, len(targets.points)))

    def _graph(
        self, targets: Targets, X: Any, radius: float | None, is_measured: bool, is_sorted: bool
    ) -> tuple[Floats, Integers, Integers]:
        """The three arrays of a CSR matrix."""
        queries = self._read(X)
        n_rows = len(targets.points if queries is None else queries)
        radii = checks.as_floats(self.radius if radius is None else radius, "radius")
        if radii.shape not in ((), (n_rows,)) or not (radii >= 0).all():
            raise InputError("radius must be a number of at least 0, or one for each query.")
        if radii.ndim:
            i, j, distances = targets.within_each(queries, radii)
            values = distances if is_measured else np.ones(len(i))
        else:
            pairs = targets.within(queries, float(radii))
            i, j, values = pairs.i, pairs.j, pairs.distance if is_measured else np.ones(len(pairs))
        workers = Workers(self.n_jobs, len(i))
        return group_by_row(i, j, values, n_rows, is_sorted and is_measured, workers)


@_with_great_circle
class NearestNeighbors(_ByCount, _ByRadius, neighbors.NearestNeighbors):
    """scikit-learn's NearestNeighbors, for data that wraps around.

    Parameters
    ----------
    n_neighbors : int, default=5
        The default of `kneighbors` and `kneighbors_graph`.
    radius : float, default=1.0
        The default of `radius_neighbors` and `radius_neighbors_graph`.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str or callable, default="minkowski"
        The Minkowski metrics, "cosine", "great_circle" (degrees in, kilometres out) and "haversine"
        run on periclust's tree. Any other metric, or sparse input, goes to scikit-learn and takes
        no box or scale. Distances are in scaled units, to the nearest image.
    p : float, default=2
        The power of the "minkowski" metric.
    metric_params : dict, default=None
        Further arguments of the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Passed to scikit-learn where that is used.
    leaf_size : int, default=30
        Likewise.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of fitted rows.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> search = NearestNeighbors(n_neighbors=1, box=24).fit([[1.0], [12.0], [20.0]])
    >>> [table.tolist() for table in search.kneighbors([[23.0]])]
    [[[2.0]], [[0]]]
    >>> search.radius_neighbors([[23.0]], 3, sort_results=True)[1][0].tolist()
    [0, 2]
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        box: Any = None,
        scale: Any = None,
        metric: str | Callable[..., float] = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


@_with_great_circle
class KNeighborsTransformer(_ByCount, neighbors.KNeighborsTransformer):
    """Turns rows into the sparse graph of their nearest neighbours, for ``metric="precomputed"``.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether the entries are distances or ones.
    n_neighbors : int, default=5
        A fitted row is its own nearest, so with distances there is one more.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str or callable, default="minkowski"
        The Minkowski metrics, "cosine", "great_circle" (degrees in, kilometres out) and "haversine"
        run on periclust's tree. Any other metric, or sparse input, goes to scikit-learn and takes
        no box or scale. Distances are in scaled units, to the nearest image.
    p : float, default=2
        The power of the "minkowski" metric.
    metric_params : dict, default=None
        Further arguments of the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Passed to scikit-learn where that is used.
    leaf_size : int, default=30
        Likewise.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of fitted rows.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> graph = KNeighborsTransformer(n_neighbors=1, box=24).fit_transform([[1], [12], [20]])
    >>> graph.toarray().tolist()
    [[0.0, 0.0, 5.0], [0.0, 0.0, 8.0], [5.0, 0.0, 0.0]]
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        box: Any = None,
        scale: Any = None,
        metric: str | Callable[..., float] = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals(), radius=None)


@_with_great_circle
class RadiusNeighborsTransformer(_ByRadius, neighbors.RadiusNeighborsTransformer):
    """Turns rows into the sparse graph of their neighbours within a radius.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether the entries are distances or ones.
    radius : float, default=1.0
        The longest distance to a neighbour, in scaled units.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str or callable, default="minkowski"
        The Minkowski metrics, "cosine", "great_circle" (degrees in, kilometres out) and "haversine"
        run on periclust's tree. Any other metric, or sparse input, goes to scikit-learn and takes
        no box or scale. Distances are in scaled units, to the nearest image.
    p : float, default=2
        The power of the "minkowski" metric.
    metric_params : dict, default=None
        Further arguments of the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Passed to scikit-learn where that is used.
    leaf_size : int, default=30
        Likewise.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of fitted rows.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> graph = RadiusNeighborsTransformer(radius=6, box=24).fit_transform([[1], [12], [20]])
    >>> graph.toarray().tolist()
    [[0.0, 0.0, 5.0], [0.0, 0.0, 0.0], [5.0, 0.0, 0.0]]
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        box: Any = None,
        scale: Any = None,
        metric: str | Callable[..., float] = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals(), n_neighbors=None)


def _store(self: Any, **parameters: Any) -> None:
    vars(self).update(parameters)


def _effective(metric: str, power: float) -> tuple[str, dict[str, float]]:
    """As scikit-learn names a metric."""
    if metric not in ("minkowski", "p"):
        return metric, {}
    name = NORM_NAMES.get(power)
    return (name, {}) if name else ("minkowski", {"p": power})


def _sparse_type() -> Any:
    """A matrix or an array, as scikit-learn is set."""
    import sklearn
    from scipy import sparse

    is_array = sklearn.get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array if is_array else sparse.csr_matrix


def _split(values: Any, edges: Integers) -> Any:
    parts = map(values.__getitem__, map(slice, edges[:-1].tolist(), edges[1:].tolist()))
    return np.fromiter(parts, object, len(edges) - 1)
