"""The KMeans estimator."""

from typing import TYPE_CHECKING, Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from periclust.algorithms.kmeans import fitting
from periclust.distributed import is_dask
from periclust.estimators.base import Clusterer, warn_of_few_clusters
from periclust.geometry.checks import as_dense_points
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers

if TYPE_CHECKING:
    from periclust.distributed.kmeans import Prediction


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """k-means with least-squares means, in open space or in a box that wraps around.

    Parameters
    ----------
    n_clusters : int, default=8
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default=None
        A divisor per column; "auto" takes each column's spread.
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
    copy_x, verbose
        Accepted for scikit-learn's sake. `X` is never changed, and nothing is printed.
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

    Examples
    --------
    >>> model = KMeans(2, box=24, random_state=0).fit([[23], [1], [11], [13]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.0, 12.0], 4.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        box: Any = None,
        scale: Any = None,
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
        """Cluster the rows of `X`. Integer weights act like repeated rows.

        A Dask array or data frame is clustered on the current scheduler, into a Dask array.
        """
        options = self._options_of(KMeans, "copy_x", "verbose")
        if is_dask(X):
            from periclust.distributed import chunks, kmeans

            fit = kmeans.fit(chunks.Chunks.of(X, sample_weight), **options)
            self._remember_columns(chunks.without_rows(X))
        else:
            fit = fitting.fit(X, sample_weight=sample_weight, **options)
            self._remember_columns(X)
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
        """Cluster the rows of `X` and return their distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Integers:
        """The nearest centre of each row."""
        if is_dask(X):
            return self._on_dask(X).labels()
        return fitting.predict(*self._read(X), None, self.n_jobs)[0]

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre, in scaled units."""
        if is_dask(X):
            return self._on_dask(X).distances()
        return fitting.distances(*self._read(X), self.n_jobs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X` about the fitted centres."""
        if is_dask(X):
            return -self._on_dask(X, sample_weight).inertia()
        return -fitting.predict(*self._read(X), sample_weight, self.n_jobs)[1]

    def _read(self, X: Any) -> tuple[Geometry, Floats, Floats]:
        check_is_fitted(self)
        points, _ = as_dense_points(X)
        self._require_fitted_columns(X)
        return self._rebuilt, as_dense_points(self.cluster_centers_)[0], points

    def _on_dask(self, X: Any, sample_weight: Any = None) -> "Prediction":
        from periclust.distributed.chunks import Chunks, without_rows
        from periclust.distributed.kmeans import Prediction

        check_is_fitted(self)
        chunks = Chunks.of(X, sample_weight)
        self._require_fitted_columns(without_rows(X))
        return Prediction(chunks, self._rebuilt, self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
