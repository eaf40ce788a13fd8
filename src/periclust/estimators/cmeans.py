"""The FuzzyCMeans estimator."""

import warnings
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from periclust.algorithms.cmeans import fitting
from periclust.estimators.base import Clusterer, warn_of_few_clusters
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers


class FuzzyCMeans(Clusterer):
    """Clusters to which each row belongs by degrees, in open space or in a box that wraps around.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    m : float, default=2.0
        The fuzziness, above 1 and at most 100. Near 1 the result is that of k-means.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    init : {"k-means++", "random"} or array, default="k-means++"
        How to seed the short run of k-means that gives the first centres, or those centres in the
        input's units.
    n_init : int, default=1
        How many starts to try. Given centres are tried once.
    max_iter : int, default=1000
        The most passes of one start.
    tol : float, default=1e-4
        A start ends when no centre moves by more than this share of the clusters' radius, the
        root mean square distance under the weights of the objective.
    random_state : int, RandomState, Generator or None, default=None
        One seed gives one result on any number of threads.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the input's units and ranges.
    membership_ : ndarray of shape (n_samples, n_clusters)
        Each row adds up to 1.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row's largest membership.
    inertia_ : float
        The objective: the weighted sum of ``membership ** m * distance ** 2``, in scaled units.
    n_iter_ : int
        The passes of the best start.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> model = FuzzyCMeans(2, box=24, init=[[2], [10]]).fit([[23], [1], [11], [13]])
    >>> model.predict_proba([[0], [3], [18]]).round(2).tolist()
    [[1.0, 0.0], [0.9, 0.1], [0.5, 0.5]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float = 2.0,
        box: Any = None,
        scale: Any = None,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.box = box
        self.scale = scale
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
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
        numeric, options = self._numeric(X, FuzzyCMeans)
        fit = fitting.fit(numeric.X, sample_weight=sample_weight, **options)
        self._remember_columns(X, numeric, fit.geometry.scale)
        self.cluster_centers_, self.membership_ = fit.centers, fit.memberships
        self.labels_, self.inertia_, self.n_iter_ = fit.labels, fit.objective, fit.n_iter
        self._keep(geometry=fit.geometry.state(), m=float(self.m))
        warn_of_few_clusters(fit.n_found, self.n_clusters)
        if not fit.has_converged and self.tol:
            message = f"The centres were still moving after max_iter={self.max_iter} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @staticmethod
    def _rebuild(geometry: dict[str, Any], m: float) -> tuple[Geometry, float]:
        return Geometry.from_state(geometry), m

    def predict(self, X: Any) -> Integers:
        """Label new rows by their largest membership.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row's nearest centre.
        """
        return self.predict_proba(X).argmax(axis=1)  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> Floats:
        """Each row's membership of each cluster.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        membership : ndarray of shape (n_samples, n_clusters)
            Each row adds up to 1.
        """
        points, _ = self._new_rows(X, checks.as_points)
        geometry, m = self._rebuilt
        return fitting.predict(geometry, self.cluster_centers_, m, points, self.n_jobs)
