"""The KMeans estimator."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from periclust.algorithms.kmeans import fitting, metrics
from periclust.distributed import is_dask
from periclust.errors import InputError
from periclust.estimators.base import Clusterer, warn_of_few_clusters
from periclust.geometry.checks import as_dense_points, as_matrix, made_dense
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers

if TYPE_CHECKING:
    from periclust.distributed.kmeans import Prediction


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """k-means with least-squares means, in open space or in a box that wraps around.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : {"euclidean", "great_circle", "haversine"}, default="euclidean"
        "great_circle" takes latitude and longitude in degrees, without a box or a scale. Centres
        then lie on the sphere, and distances are kilometres. "haversine" is the same in radians.
    init : {"k-means++", "random"}, array or callable, default="k-means++"
        The first centres. An array is in the input's units, and so is what
        ``init(X, n_clusters, random_state)`` returns.
    n_init : int or "auto", default="auto"
        How many starts to try. "auto" is 1 for "k-means++" and otherwise 10. Given centres are
        tried once.
    max_iter : int, default=300
        The most passes of one start.
    tol : float, default=1e-4
        A start ends when the squared steps of its centres add up to no more than this share of
        the mean variance of the columns, far clusters apart. With 0 it ends when nothing moves.
    algorithm : {"auto", "exact", "lloyd", "elkan"}, default="auto"
        "exact" finds the global optimum of one column. "auto" takes it for one column without
        given centres, and otherwise "lloyd". "elkan" is "lloyd", whose result it shares.
    random_state : int, RandomState, Generator or None, default=None
        One seed gives one result on any number of threads.
    copy_x : bool, default=True
        Accepted for scikit-learn's sake. `X` is never changed.
    verbose : int, default=0
        Accepted for scikit-learn's sake. Nothing is printed.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the input's units and ranges.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, the first of equals.
    inertia_ : float
        The weighted sum of squared distances to those centres, in scaled units.
    n_iter_ : int
        The passes of the best start; 1 for the exact solver.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> model = KMeans(2, box=24, random_state=0).fit([[23], [1], [11], [13]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.0, 12.0], 4.0)
    >>> sorted(model.transform([[22]])[0].tolist()), model.score([[22]])
    ([2.0, 10.0], -4.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        box: Any = None,
        scale: Any = None,
        metric: str = "euclidean",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        random_state: Any = None,
        copy_x: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.box = box
        self.scale = scale
        self.metric = metric
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.random_state = random_state
        self.copy_x = copy_x
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            The points, one a row. A Dask collection is clustered on the current scheduler, and the
            results per row are Dask arrays.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            How much each row counts. Integer weights act like repeated rows.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        numeric, options = self._numeric(X, KMeans, "copy_x", "verbose")
        if is_dask(X):
            from periclust.distributed import chunks, kmeans

            if metrics.is_on_sphere(options.pop("metric")):
                raise InputError("k-means on a sphere needs all points in one process.")
            fit = kmeans.fit(chunks.Chunks.of(X, sample_weight), **options)
            self._remember_columns(chunks.without_rows(X), None, fit.geometry.scale)
        else:
            fit = metrics.fit(numeric.X, sample_weight=sample_weight, **options)
            self._remember_columns(X, numeric, fit.geometry.scale)
        self.cluster_centers_, self.labels_ = fit.centers, fit.labels
        self.inertia_, self.n_iter_ = fit.inertia, fit.n_iter
        self._n_features_out = len(fit.centers)
        self._keep(geometry=fit.geometry.state())
        warn_of_few_clusters(fit.n_found, self.n_clusters)
        return self

    @staticmethod
    def _rebuild(geometry: dict[str, Any]) -> Geometry:
        return Geometry.from_state(geometry)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """Cluster the rows of `X` and return their distances to the centres.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            The points, one a row.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            How much each row counts. Integer weights act like repeated rows.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            From each row to each centre, in scaled units.
        """
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Integers:
        """Label new rows.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's nearest centre.
        """
        if is_dask(X):
            return self._on_dask(X).labels()
        check_is_fitted(self)
        if self._rebuilt.on_sphere:
            return self._nearest(X, None)[0]
        points, names = self._new_rows(X, lambda rows: as_matrix(made_dense(rows)))
        centers = as_dense_points(self.cluster_centers_)[0]
        return fitting.labels_of(self._rebuilt, centers, points, names, self.n_jobs)

    def transform(self, X: Any) -> Floats:
        """Measure new rows against the centres.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            From each row to each centre, in scaled units.
        """
        if is_dask(X):
            return self._on_dask(X).distances()
        given = self._read(X)
        return np.asarray(metrics.methods_in(self._rebuilt).distances(*given, self.n_jobs))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X` about the fitted centres.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            How much each row counts. Integer weights act like repeated rows.

        Returns
        -------
        score : float
            At most 0; higher is better.
        """
        if is_dask(X):
            return -self._on_dask(X, sample_weight).inertia()
        return -self._nearest(X, sample_weight)[1]

    def _nearest(self, X: Any, sample_weight: Any) -> tuple[Integers, float]:
        given = *self._read(X), sample_weight, self.n_jobs
        labels, inertia = metrics.methods_in(self._rebuilt).predict(*given)
        return labels, inertia

    def _read(self, X: Any) -> tuple[Geometry, Floats, Floats]:
        points, _ = self._new_rows(X, as_dense_points)
        return self._rebuilt, as_dense_points(self.cluster_centers_)[0], points

    def _on_dask(self, X: Any, sample_weight: Any = None) -> "Prediction":
        from periclust.distributed.chunks import Chunks, without_rows
        from periclust.distributed.kmeans import Prediction

        check_is_fitted(self)
        if self._rebuilt.on_sphere:
            raise InputError("k-means on a sphere needs all points in one process.")
        chunks = Chunks.of(X, sample_weight)
        validate_data(self, without_rows(X), skip_check_array=True, reset=False)
        return Prediction(chunks, self._rebuilt, self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
