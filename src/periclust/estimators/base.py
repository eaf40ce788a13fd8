"""What the clustering estimators share."""

import inspect
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.io.dataframes import Numeric, in_numbers, in_numbers_like
from periclust.runtime.arrays import Integers

T = TypeVar("T")

STATE_FORMAT = 1  # raise it when a name or a meaning in any estimator's state changes


class Estimator(BaseEstimator):
    """An estimator whose state is its parameters, its results and what `fit` gives to `_keep`.

    All of these are plain: arrays, numbers, strings, None, and dicts and lists of them. Objects of
    our own live only in `_rebuilt`, which is made of the kept values alone and is never pickled.
    """

    _rebuilt: Any
    _meaning: dict[str, Any] | None = None  # of the columns, for `in_numbers_like`

    def _keep(self, **values: Any) -> None:
        self._kept, self._rebuilt = values, self._rebuild(**values)

    @staticmethod
    def _rebuild(*args: Any, **values: Any) -> Any:
        """What the other methods work with. It sees no parameter, as those may change after fit."""
        raise NotImplementedError

    def _remember_columns(self, X: Any, numeric: Numeric | None = None, scale: Any = None) -> None:
        """The algorithms check the input; scikit-learn only keeps track of its columns."""
        validate_data(self, X, skip_check_array=True)
        self._meaning = numeric and numeric.meaning()
        self.scale_ = np.ones(self.n_features_in_) if scale is None else scale

    def _new_rows(self, X: Any, check: Callable[[Any], T]) -> T:
        """Read rows as the fitted ones were read, and `check` them."""
        check_is_fitted(self)
        if self._meaning and self._meaning.get("picked") and checks.column_names(X) is not None:
            return check(in_numbers_like(X, **self._meaning))
        if checks.column_names(X) is not None:  # before a column is taken for another
            validate_data(self, X, skip_check_array=True, reset=False)
            return check(in_numbers_like(X, **self._meaning) if self._meaning else X)
        rows = check(in_numbers_like(X, **self._meaning) if self._meaning else X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return rows

    def __getstate__(self) -> dict[str, Any]:
        state = {name: x for name, x in super().__getstate__().items() if name != "_rebuilt"}
        return state | {"_format": STATE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_fitted = any(name.endswith("_") for name in state)
        if is_fitted and state.get("_format") != STATE_FORMAT:
            raise InputError(
                f"This {type(self).__name__} was fitted by another version of periclust, whose "
                "state this one cannot read. Fit it again, or open it with that version."
            )
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {own.name: own.default for own in parameters if own.default is not own.empty}
        super().__setstate__(defaults | {name: x for name, x in state.items() if name != "_format"})
        if "_kept" in state:
            self._keep(**state["_kept"])


class Clusterer(ClusterMixin, Estimator):
    labels_: Integers

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Integers:
        """Cluster the rows of `X` and return their labels.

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
        labels : ndarray of shape (n_samples,)
            The `labels_` of the fit.
        """
        self.fit(X, sample_weight=sample_weight)
        return self.labels_

    def _options_of(self, estimator_class: type, *left_out: str) -> dict[str, Any]:
        """Unlike `get_params`, this holds for a user's subclass with other parameters."""
        names = _parameter_names(estimator_class)
        return {name: getattr(self, name) for name in names if name not in left_out}

    def _numeric(
        self, X: Any, estimator_class: type, *left_out: str
    ) -> tuple[Numeric, dict[str, Any]]:
        """`X` in numbers, and the options that go with those."""
        options = self._options_of(estimator_class, *left_out)
        numeric = in_numbers(X, options["box"], options.get("within"))
        return numeric, options | {
            name: getattr(numeric, name) for name in options.keys() & {"box", "within"}
        }


@cache
def _parameter_names(estimator_class: type) -> list[str]:
    return list(inspect.signature(estimator_class).parameters)


def warn_of_few_clusters(n_found: int, n_clusters: int) -> None:
    if n_found < n_clusters:
        warnings.warn(  # scikit-learn's users filter on these words
            f"Number of distinct clusters ({n_found}) found smaller than n_clusters "
            f"({n_clusters}). Possibly due to duplicate points in X.",
            ConvergenceWarning,
            stacklevel=3,
        )
