"""The HDBSCAN estimator."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from periclust.algorithms.hdbscan import centers, fitting
from periclust.algorithms.hdbscan.linkage import Linkage, by_lowest_row
from periclust.algorithms.hdbscan.predicting import Fitted, state_of, state_of_linkage
from periclust.algorithms.hdbscan.spanning import Edges
from periclust.errors import InputError
from periclust.estimators.base import Clusterer
from periclust.geometry import checks
from periclust.geometry.fitted import power_of
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

_CENTERS = {"centroid": ["centroids_"], "medoid": ["medoids_"], "both": ["centroids_", "medoids_"]}


class HDBSCAN(Clusterer):
    """Exact hierarchical density-based clustering, for clusters of uneven density in any box.

    Parameters
    ----------
    min_cluster_size : int, default=5
        Smaller groups are not clusters.
    min_samples : int, default=None
        A point's density is judged by its distance to this many points, itself included.
        None takes `min_cluster_size`.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
    cluster_selection_epsilon : float, default=0.0
        Clusters that merge below this distance are not told apart. It is in scaled units.
    max_cluster_size : int, default=None
        "eom" chooses no larger cluster. A single cluster is as large as the clusters that merge
        into it, and `cluster_selection_epsilon` can take any cluster beyond the limit.
    metric : str or callable, default="euclidean"
        "euclidean", "manhattan", "chebyshev" and "minkowski" work in any box. "great_circle",
        "haversine" and "cosine" are as in `DBSCAN`. Other metrics and
        "precomputed" are handed to scikit-learn's HDBSCAN, and take no box, scale or weights.
    metric_params : dict, default=None
        Further arguments of the metric, such as ``{"p": 3}``.
    alpha : float, default=1.0
        Divides the distances between points, but not their core distances.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The most stable clusters (excess of mass), or the finest.
    allow_single_cluster : bool, default=False
        Whether the whole data set may be the one cluster.
    store_centers : {None, "centroid", "medoid", "both"}, default=None
        Which centres to compute. Medoids take time quadratic in the size of a cluster.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Passed to scikit-learn where that is used.
    leaf_size : int, default=40
        Likewise.
    copy : bool, default=True
        Likewise.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by their lowest row. Noise is -1.
    probabilities_ : ndarray of shape (n_samples,)
        The strength of each row's membership: 1 at a cluster's densest, 0 for noise.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH: 0 at a cluster's densest, and towards 1 for a row that is far sparser than the
        cluster that it joins first. NaN for a row of weight 0. It is computed when first read.
    n_clusters_ : int
        The number of clusters.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.
    centroids_ : ndarray of shape (n_clusters, n_features)
        If `store_centers` asks for them; weighted by `probabilities_`.
    medoids_ : ndarray of shape (n_clusters, n_features)
        Likewise.

    Examples
    --------
    >>> hours = [[23.8], [23.9], [0.1], [9], [11], [13]]
    >>> model = HDBSCAN(3, 2, box=24).fit(hours)
    >>> model.labels_.tolist(), model.dbscan_clustering(1, min_cluster_size=3).tolist()
    ([0, 0, 0, 1, 1, 1], [0, 0, 0, -1, -1, -1])
    >>> model.predict([[0.5], [12]]).tolist(), model.outlier_scores_.round(1).tolist()
    ([0, 1], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    """

    _rebuilt: Fitted

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        *,
        box: Any = None,
        scale: Any = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.box = box
        self.scale = scale
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            The points, one a row.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            Whole numbers, which act like repeated rows.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if self.store_centers is not None:
            checks.one_of(self.store_centers, list(_CENTERS), "store_centers")
        for stale in _CENTERS["both"]:
            self.__dict__.pop(stale, None)
        if self._runs_on_tree(X, sample_weight):
            self._fit_on_tree(X, sample_weight)
        else:
            self._fit_by_scikit_learn(X)
            self._remember_columns(X)
        return self

    def _runs_on_tree(self, X: Any, sample_weight: Any) -> bool:
        given = {"box": self.box, "scale": self.scale, "sample_weight": sample_weight}
        needing_tree = [name for name, value in given.items() if value is not None]
        if power_of(self.metric, None, self.metric_params) is None:
            if needing_tree:
                raise InputError(
                    f"{needing_tree[0]} needs the euclidean, manhattan, chebyshev or minkowski "
                    f"metric, not {self.metric!r}."
                )
            return False
        if self.metric == "great_circle":  # which scikit-learn lacks
            return True
        if (
            self.metric == "cosine"
            and self.algorithm in ("kd_tree", "ball_tree")
            and not needing_tree
        ):
            return False  # and scikit-learn says that its trees have no cosine
        most = 1 if self.metric == "haversine" else fitting.MAX_ALPHA
        has_usual_alpha = 1 / most <= checks.positive_number(self.alpha, "alpha") <= most
        return bool(needing_tree) or (has_usual_alpha and not checks.is_sparse(X))

    def _fit_on_tree(self, X: Any, sample_weight: Any) -> None:
        checks.one_of(self.algorithm, ["auto", "ball_tree", "kd_tree", "brute"], "algorithm")
        checks.positive_integer(self.leaf_size, "leaf_size")
        left_out = "algorithm", "leaf_size", "store_centers", "copy", "metric_params"
        numeric, options = self._numeric(X, HDBSCAN, *left_out)
        p = (self.metric_params or {}).get("p")
        fit = fitting.fit(numeric.X, p=p, sample_weight=sample_weight, **options)
        self._remember_columns(X, numeric, fit.geometry.scale)
        self.labels_, self.probabilities_ = fit.labels, fit.probabilities
        self.n_clusters_ = fit.n_clusters
        self._keep(**state_of(fit))
        if self.store_centers in ("centroid", "both"):
            self.centroids_ = centers.centroids(fit, numeric.box, checks.column_names(X))
        if self.store_centers in ("medoid", "both"):
            self.medoids_ = centers.medoids(fit)

    def _fit_by_scikit_learn(self, X: Any) -> None:
        from sklearn import cluster

        if self.metric != "precomputed":  # where infinity says that there is no edge
            _require_finite(X)
        theirs = cluster.HDBSCAN(**self._options_of(HDBSCAN, "box", "scale")).fit(X)
        _, self.labels_, self.n_clusters_ = by_lowest_row(theirs.labels_, Workers(1, 0))
        self.probabilities_ = theirs.probabilities_
        linkage = state_of_linkage(_as_linkage(theirs._single_linkage_tree_))
        self._keep(**linkage, min_cluster_size=int(self.min_cluster_size), labels=self.labels_)
        labels, first_rows = np.unique(self.labels_, return_index=True)
        their_labels = theirs.labels_[first_rows[labels >= 0]]
        for name in _CENTERS.get(self.store_centers or "", []):
            setattr(self, name, getattr(theirs, name)[their_labels])

    @staticmethod
    def _rebuild(**state: Any) -> Fitted:
        return Fitted(**state)

    @property
    def outlier_scores_(self) -> Floats:
        check_is_fitted(self)
        return self._rebuilt.outlier_scores

    @available_if(lambda self: self._can_predict())  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> Integers:
        """Label new rows by the fitted hierarchy, which they do not change.

        A row goes with the fitted row that is nearest by mutual reachability, if that distance is
        below the one at which that row's cluster merges with another. Otherwise it is noise.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Fitted clusters, or -1. A row that was fitted gets its `labels_`.
        """
        queries, _ = self._new_rows(X, checks.as_dense_points)
        return self._rebuilt.predict(queries, self.n_jobs)

    def _can_predict(self) -> bool:
        if hasattr(self, "_kept"):
            return "geometry" in self._kept
        return power_of(self.metric, None) is not None

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Integers:
        """The labels of `DBSCAN(cut_distance, border="noise")`, without fitting again.

        Parameters
        ----------
        cut_distance : float
            DBSCAN's eps, in scaled units. Its `min_samples` is that of the fit.
        min_cluster_size : int, default=5
            Smaller clusters become noise.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            For the fitted rows. Noise is -1.
        """
        check_is_fitted(self)
        return self._rebuilt.linkage.cut(cut_distance, min_cluster_size, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags


def _as_linkage(merges: Any) -> Linkage:
    """From scikit-learn's dendrogram, whose nodes are the rows and then the merges, rising."""
    n_rows = len(merges) + 1
    row_in = list(range(n_rows))
    for node in merges["left_node"].tolist():
        row_in.append(row_in[node])
    nodes = np.column_stack([merges["left_node"], merges["right_node"]])
    # Its cut takes only the merges below a distance, and asks no row to be core.
    edges = Edges(np.array(row_in, np.uint32)[nodes], np.nextafter(merges["value"], np.inf))
    return Linkage(edges, np.zeros(n_rows), None, None)


def _require_finite(X: Any) -> None:
    """scikit-learn would give such rows labels of their own, below -1."""
    if checks.is_sparse(X):
        assert_all_finite(X.tocsr(), input_name="X")
    else:
        checks.as_points(X)
