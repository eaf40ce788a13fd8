"""The Padded estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone

from periclust.algorithms.dbscan.fitting import Fit
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.dbscan.predicting import state_of
from periclust.algorithms.tiles.padding import cluster_padded
from periclust.errors import InputError
from periclust.estimators.base import Clusterer
from periclust.geometry import checks
from periclust.geometry.fitted import CURVED_METRICS, Geometry, power_of
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers


class Padded(MetaEstimatorMixin, Clusterer):
    """Any DBSCAN for open space, made periodic by surrounding the box with images of its points.

    Parameters
    ----------
    estimator : estimator
        It has an `eps`, measures by a Minkowski `metric` (Euclidean if it has none), and after
        `fit` has `labels_` and `core_sample_indices_`. A copy of it is fitted.
    box : Box or whatever Box takes
        Which columns wrap around.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by their lowest core row. Noise is -1.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
        The rows of the clusters' core points.
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of those rows.
    n_clusters_ : int
        The number of clusters.
    eps_ : float
        The estimator's.
    min_samples_ : int
        The estimator's, or 1 if it has none.
    estimator_ : estimator
        The copy, fitted to the padded points.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> Padded(DBSCAN(eps=1, min_samples=2), box=24).fit_predict([[23.5], [0.5], [12.0]]).tolist()
    [0, 0, -1]
    """

    def __init__(self, estimator: Any, box: Any) -> None:
        self.estimator = estimator
        self.box = box

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            The points, one a row.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            They go to the estimator, and must not be negative.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        estimator = clone(self.estimator, safe=False)
        eps, power = _read_neighbourhood(estimator)
        numeric = in_numbers(X, self.box)
        points, names = checks.as_points(numeric.X)
        weights, workers = checks.as_masses(sample_weight, len(points)), Workers(None, points.size)
        geometry = Geometry.fit(points, names, None, workers, numeric.box, None, "minkowski", power)

        def cluster(places: Floats, rows: Integers) -> tuple[Integers, Integers]:
            estimator.fit(places, **({} if weights is None else {"sample_weight": weights[rows]}))
            if not hasattr(estimator, "core_sample_indices_"):
                raise InputError(
                    f"{type(estimator).__name__} has no core_sample_indices_, and clusters can "
                    "only be linked through core points. Use periclust.DBSCAN."
                )
            cores = np.asarray(estimator.core_sample_indices_, np.intp)
            return np.sort(cores), np.asarray(estimator.labels_)

        engine = OnTree(geometry.within(eps), eps)
        rule = getattr(estimator, "border", "first")
        clustering = cluster_padded(cluster, points, engine, rule, workers)
        self._remember_columns(X, numeric)
        self.core_sample_indices_, self.labels_, self.n_clusters_ = clustering
        self.components_, self.estimator_ = points[clustering.core_rows], estimator
        self.eps_, self.min_samples_ = eps, getattr(estimator, "min_samples", None) or 1
        given = engine, points, weights, workers, eps, self.min_samples_
        self._keep(**state_of(Fit(clustering, clustering, None, *given), rule))
        return self

    @staticmethod
    def _rebuild(**state: Any) -> None:
        """Its state is that of a DBSCAN, and only for `periclust.save`."""


def _read_neighbourhood(estimator: Any) -> tuple[float, float]:
    """The estimator's eps and Minkowski power, if padding by them can be right."""
    eps = checks.positive_number(getattr(estimator, "eps", None), "The estimator's eps")
    metric = getattr(estimator, "metric", "euclidean")
    p, params = getattr(estimator, "p", None), getattr(estimator, "metric_params", None)
    if (power := power_of(metric, p, params)) is None or metric in CURVED_METRICS:
        raise InputError(
            f"Padding needs a plain euclidean, manhattan, chebyshev or minkowski metric, not "
            f"{metric!r}{' with metric_params' * bool(params)}: only there does eps say how far "
            "to pad. periclust.DBSCAN takes other metrics, without a box."
        )
    for option in ("box", "scale", "within", "min_cluster_size"):
        if getattr(estimator, option, None) is not None:
            raise InputError(
                f"An estimator with a {option} cannot be padded. Give periclust.DBSCAN both the "
                f"box and the other options."
            )
    return eps, power
