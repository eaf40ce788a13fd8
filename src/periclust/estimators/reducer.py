"""The TwoStepReducer estimator."""

import warnings
from dataclasses import fields
from typing import Any, Self

from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from periclust.algorithms.reduction.columns import read_columns, read_for_schedule
from periclust.algorithms.reduction.fitting import Options, reduce
from periclust.algorithms.reduction.passes import Pass
from periclust.algorithms.reduction.schedule import Schedule
from periclust.distributed import is_dask
from periclust.estimators.base import Estimator
from periclust.io.dataframes import with_cycles_in_numbers
from periclust.runtime.arrays import Integers


class TwoStepReducer(Estimator):
    """Thin the over-sampled regions of a table, and keep real rows.

    DBSCAN with a shrinking eps sorts the rows into groups by density. k-means then divides each
    group into cells, and the row nearest to a cell's centre stands for the cell. With a
    target, that picks half of the rows; the others go where a quick model of those errs, and
    rows whose target is noisy are passed over.

    Parameters
    ----------
    keep : float or int, default=0.05
        How many rows to keep: a fraction, or a count. With weights, a fraction is of the rows
        that they stand for.
    box : Box or whatever Box takes, default=None
        Which columns of `X` wrap around. None leaves all open.
    scale : None, "auto", sequence or mapping, default="auto"
        A divisor per column of `X`; "auto" takes each column's spread, which wild values do not
        widen. With a target, a column counts by how much it tells, and this only sets the units
        of `denoise` and of a schedule. Unless it is None, they see `y` divided by its spread.
    schedule : Schedule, default=None
        The published procedure's parameters. They replace `keep`, `evenness` and `denoise`.
    evenness : float, default=0.5
        From 0, which keeps the distribution of the rows, to 1, which covers their space evenly.
    denoise : bool or float, default=False
        Whether a first pass discards outliers, or the radius of that pass in scaled units.
    target_weight : float, default=1.0
        The factor on `y` in the distance. 0 leaves it out.
    random_state : int, RandomState, Generator or None, default=None
        Draws the rows at which density is measured. A schedule needs no draws.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Attributes
    ----------
    indices_ : ndarray of shape (n_kept,)
        The rows kept, ascending. No two are the same point.
    weights_ : ndarray of shape (n_kept,)
        The rows, or the weight, that each stands for.
    representative_ : ndarray of shape (n_samples,)
        The row of `X` that stands for each row, or -1 if it was discarded.
    discarded_ : ndarray
        The rows that denoising dropped, and those of weight 0.
    groups_ : ndarray of shape (n_samples,)
        The group in which each row was thinned, or -1.
    passes_ : list of named tuples
        For each pass: eps, n_rows, n_clusters, n_noise, n_passed_on, n_discarded and n_kept.
        This and the three before it are None after a fit on Dask.
    scale_ : ndarray of shape (n_features,)
        What each column was divided by.

    Examples
    --------
    >>> reducer = TwoStepReducer(2, box=24).fit([[23], [0], [1], [11], [12], [13], [12]])
    >>> reducer.indices_.tolist(), reducer.weights_.tolist()
    ([1, 4], [3.0, 4.0])
    >>> reducer.fit_resample([[23], [0], [1], [11], [12], [13], [12]])
    ([[0], [12]], None)
    """

    _rebuilt: list[Pass] | None

    def __init__(
        self,
        keep: float = 0.05,
        *,
        box: Any = None,
        scale: Any = "auto",
        schedule: Schedule | None = None,
        evenness: float = 0.5,
        denoise: bool | float = False,
        target_weight: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.keep = keep
        self.box = box
        self.scale = scale
        self.schedule = schedule
        self.evenness = evenness
        self.denoise = denoise
        self.target_weight = target_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose the rows that teach `y`, or without it, rows that cover `X`.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            It may hold text and missing values. A Dask collection is reduced on the current
            scheduler.
        y : array or data frame of shape (n_samples,) or (n_samples, n_targets), optional
            What a model will learn: numbers or classes, which may be missing too.
        sample_weight : array of shape (n_samples,), optional
            How much each row counts. Integer weights act like repeated rows.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        options = Options(**{each.name: getattr(self, each.name) for each in fields(Options)})
        y, found = y if self.target_weight else None, None
        if is_dask(X):
            from periclust.distributed import chunks, reduction

            kept = reduction.reduce(*reduction.read_chunks(X, y, sample_weight), options)
            self.indices_, self.weights_, notes = kept.indices, kept.weights, kept.notes
            divisors = kept.divisors
            X = chunks.without_rows(X)
        else:
            y, weights = (each.compute() if is_dask(each) else each for each in (y, sample_weight))
            read = read_for_schedule if self.schedule else read_columns
            found = reduce(read(with_cycles_in_numbers(X, self.box), y), weights, options)
            self.indices_, self.weights_, notes = found.indices, found.weights, found.notes
            divisors = found.divisors
        self._remember_columns(X, None, divisors)
        self.scale_ = self.scale_[: self.n_features_in_]
        self._keep(passes=found and [each._asdict() for each in found.passes])
        self.groups_ = found and found.groups
        self.representative_ = found and found.representatives
        self.discarded_ = found and found.discarded
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self

    @staticmethod
    def _rebuild(passes: list[dict[str, Any]] | None) -> list[Pass] | None:
        return None if passes is None else [Pass(**each) for each in passes]

    @property
    def passes_(self) -> list[Pass] | None:
        check_is_fitted(self)
        return self._rebuilt

    def fit_resample(self, X: Any, y: Any = None, sample_weight: Any = None) -> tuple[Any, Any]:
        """Fit, and return the kept rows, each in the container it came in.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            It may hold text and missing values. A Dask collection is reduced on the current
            scheduler.
        y : array or data frame of shape (n_samples,) or (n_samples, n_targets), optional
            What a model will learn: numbers or classes, which may be missing too.
        sample_weight : array of shape (n_samples,), optional
            How much each row counts. Integer weights act like repeated rows.

        Returns
        -------
        X_kept : array or data frame
            The rows `indices_` of `X`.
        y_kept : array, data frame or None
            Those of `y`.
        """
        rows = self.fit(X, y, sample_weight).indices_
        if not (is_dask(X) or is_dask(y)):
            check_consistent_length(X, y)
        return _take(X, rows), None if y is None else _take(y, rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _take(table: Any, rows: Integers) -> Any:
    if is_dask(table):
        from periclust.distributed.reduction import take

        return take(table, rows)
    return _safe_indexing(table, rows)
