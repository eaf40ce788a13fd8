"""The KMedoids estimator."""

from typing import Any, Self

from periclust.algorithms.medoids import fitting
from periclust.estimators.base import Clusterer, warn_of_few_clusters
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers


class KMedoids(Clusterer):
    """Clusters around rows of the data, chosen for the least sum of distances, in any box.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev" and "minkowski" work in any box. "great_circle",
        "haversine" and "cosine" are as in `DBSCAN`.
    p : float, default=None
        The power of the "minkowski" metric, from 0.1 to 32; None is 2.
    n_init : int, default=2
        How many random starts to try. They run side by side.
    max_iter : int, default=100
        The most passes over the candidates in one start.
    random_state : int, RandomState, Generator or None, default=None
        One seed gives one result on any number of threads, and for any order of the rows.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The rows that are the centres, in the order of their coordinates.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Those rows, wrapped into the box.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest medoid, the first of equals.
    inertia_ : float
        The weighted sum of the distances to those medoids, in scaled units.
    n_iter_ : int
        The passes of the best start.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> model = KMedoids(2, box=24).fit([[23], [0], [2], [11], [12], [15]])
    >>> model.medoid_indices_.tolist(), model.inertia_
    ([1, 4], 7.0)
    >>> model.predict([[22], [9]]).tolist(), model.score([[22], [9]])
    ([0, 1], -5.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        box: Any = None,
        scale: Any = None,
        metric: str = "euclidean",
        p: float | None = None,
        n_init: int = 2,
        max_iter: int = 100,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.box = box
        self.scale = scale
        self.metric = metric
        self.p = p
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`.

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
        self : object
            The fitted estimator.
        """
        numeric, options = self._numeric(X, KMedoids)
        fit = fitting.fit(numeric.X, sample_weight=sample_weight, **options)
        self._remember_columns(X, numeric, fit.geometry.scale)
        self.medoid_indices_, self.cluster_centers_ = fit.medoid_rows, fit.centers
        self.labels_, self.inertia_, self.n_iter_ = fit.labels, fit.inertia, fit.n_iter
        self._keep(geometry=fit.geometry.state(), medoids=fit.medoids)
        warn_of_few_clusters(fit.n_found, self.n_clusters)
        return self

    @staticmethod
    def _rebuild(geometry: dict[str, Any], medoids: Floats) -> tuple[Geometry, Floats]:
        return Geometry.from_state(geometry), medoids

    def predict(self, X: Any) -> Integers:
        """Label new rows.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's nearest medoid.
        """
        return self._nearest(X)[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of the distances from the rows of `X` to their nearest medoids.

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
        _, distances = self._nearest(X)
        return -fitting.weighted_sum(distances, checks.as_masses(sample_weight, len(distances)))

    def _nearest(self, X: Any) -> tuple[Integers, Floats]:
        points, _ = self._new_rows(X, checks.as_points)
        geometry, medoids = self._rebuilt
        return fitting.predict(geometry, medoids, points, self.n_jobs)
