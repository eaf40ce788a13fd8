"""The DBSCAN estimator."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from periclust.algorithms.dbscan import fitting
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.dbscan.predicting import Predictor, state_of
from periclust.distributed import is_dask
from periclust.errors import InputError
from periclust.estimators.base import Clusterer
from periclust.runtime.arrays import Integers


class DBSCAN(Clusterer):
    """Exact density-based clustering, in open space or in a box that wraps around.

    Parameters
    ----------
    eps : float or "auto", default=0.5
        Points at a distance of at most `eps` are neighbours. It is in scaled units.
        "auto" takes it from `suggest_eps`.
    min_samples : int, default=5
        A point is *core* if its neighbours, itself included, weigh this much.
        With 1, the clusters are friends-of-friends groups.
        With ``eps="auto"``, None chooses it too, which is better against a heavy background.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    metric : str or callable, default="euclidean"
        "euclidean", "manhattan", "chebyshev" and "minkowski" work in any box. "great_circle"
        takes latitude and longitude in degrees and gives kilometres; "haversine" takes and gives
        radians. Those two, "cosine", "precomputed", callables and scikit-learn's other metrics
        work without a box.
    p : float, default=None
        The power of the "minkowski" metric; None is 2.
    within : mapping, default=None
        An amount for some columns, by name or position: a number in the column's unit, or for
        time stamps a duration such as "3D". They take no part in the distance, but neighbours
        differ by at most so much in each, around the box if it wraps there. This is ST-DBSCAN.
    border : {"first", "nearest", "noise"}, default="first"
        Where a point goes that is within `eps` of a core point but is not core: to the
        lowest-numbered such cluster, as in scikit-learn; to the nearest core point's; or to noise.
    min_cluster_size : float, default=None
        Clusters that weigh less become noise.
    metric_params : dict, default=None
        Further arguments of the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Passed to scikit-learn's neighbour search where that is used. It never changes the result.
    leaf_size : int, default=30
        Likewise.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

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
        The eps used, whether given or chosen.
    min_samples_ : int
        Likewise.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> hours = [[23.5], [0.5], [12.0]]
    >>> model = DBSCAN(eps=1, min_samples=2, box=24).fit(hours)
    >>> model.labels_.tolist(), model.predict([[1.25], [6.0]]).tolist()
    ([0, 0, -1], [0, -1])
    >>> events = [[0, 179.9, 1], [0, -179.9, 2], [0, 180, 9]]  # latitude, longitude and day
    >>> DBSCAN(50, min_samples=2, metric="great_circle", within={2: 3}).fit_predict(events).tolist()
    [0, 0, -1]
    """

    _rebuilt: Predictor | None

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int | None = 5,
        box: Any = None,
        scale: Any = None,
        metric: str | Callable[..., float] = "euclidean",
        p: float | None = None,
        within: Mapping[Any, Any] | None = None,
        border: str = "first",
        min_cluster_size: float | None = None,
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.box = box
        self.scale = scale
        self.metric = metric
        self.p = p
        self.within = within
        self.border = border
        self.min_cluster_size = min_cluster_size
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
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
        if is_dask(X):
            return self._fit_on_dask(X, sample_weight)
        numeric, options = self._numeric(X, DBSCAN)
        fit = fitting.fit(numeric.X, sample_weight=sample_weight, **options)
        if isinstance(fit.engine, OnTree):
            self._remember_columns(X, numeric, fit.engine.geometry.scale)
        else:
            self._remember_columns(X)
        self.core_sample_indices_, self.labels_, self.n_clusters_ = fit.clustering
        self.eps_, self.min_samples_ = fit.eps, fit.min_samples
        self._keep(**(state := state_of(fit, self.border)))
        if not self.n_clusters_:
            self.components_ = np.empty((0, fit.data.shape[1]))
        elif fit.new_labels is None and self.metric != "precomputed":
            self.components_ = state["cores"]
        else:
            self.components_ = fit.data[self.core_sample_indices_]
        return self

    def _fit_on_dask(self, X: Any, sample_weight: Any) -> Self:
        from periclust.distributed import dbscan
        from periclust.distributed.chunks import Chunks, without_rows
        from periclust.distributed.scaling import divisors_for

        chunks = Chunks.of(X, sample_weight)
        scale: Any = divisors_for(chunks, self.box, self.scale)
        found = dbscan.fit(chunks, **self._options_of(DBSCAN) | {"scale": scale})
        self._remember_columns(without_rows(X), None, scale)
        self.labels_, self.core_sample_indices_, self.components_ = found.arrays()
        self.n_clusters_ = found.n_clusters
        self.eps_, self.min_samples_ = float(self.eps), self.min_samples or 1
        self._keep()
        return self

    @staticmethod
    def _rebuild(**state: Any) -> Predictor | None:
        return Predictor(**state) if state else None

    def __getstate__(self) -> dict[str, Any]:
        # Results on Dask are graphs of our tasks, and without them such a fit holds nothing.
        state = super().__getstate__()
        return {name: x.compute() if is_dask(x) else x for name, x in state.items()}

    def predict(self, X: Any) -> Integers:
        """Label new points by the border rule. The fitted rows get their `labels_`.

        With ``border="noise"``, a point gets a label only if the fitted rows within `eps` of it
        weigh `min_samples`.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Fitted clusters, or -1.
        """
        check_is_fitted(self)
        if self._rebuilt is None:
            raise InputError("predict needs all core points in one process; this fit was on Dask.")
        return self._rebuilt.predict(self._new_rows(X, self._rebuilt.engine.read), self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = self.box is None and self.scale is None
        return tags
