"""What the clustering estimators share."""

import inspect
import warnings
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from periclust.errors import InputError
from periclust.runtime.arrays import Integers

STATE_FORMAT = 1  # raise it when a name or a meaning in any estimator's state changes


class Estimator(BaseEstimator):
    """An estimator whose state is its parameters, its results and what `fit` gives to `_keep`.

    All of these are plain: arrays, numbers, strings, None, and dicts and lists of them. Objects of
    our own live only in `_rebuilt`, which is made of the kept values alone and is never pickled.
    """

    _rebuilt: Any

    def _keep(self, **values: Any) -> None:
        self._kept, self._rebuilt = values, self._rebuild(**values)

    @staticmethod
    def _rebuild(*args: Any, **values: Any) -> Any:
        """What the other methods work with. It sees no parameter, as those may change after fit."""
        raise NotImplementedError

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
        super().__setstate__({name: x for name, x in state.items() if name != "_format"})
        if "_kept" in state:
            self._keep(**state["_kept"])


class Clusterer(ClusterMixin, Estimator):
    """The algorithms check the input; scikit-learn only keeps track of its columns."""

    labels_: Integers

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Integers:
        """Cluster the rows of `X` and return their labels."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_

    def _options_of(self, estimator_class: type, *left_out: str) -> dict[str, Any]:
        """Unlike `get_params`, this holds for a user's subclass with other parameters."""
        names = _parameter_names(estimator_class)
        return {name: getattr(self, name) for name in names if name not in left_out}

    def _remember_columns(self, X: Any) -> None:
        validate_data(self, X, skip_check_array=True)

    def _require_fitted_columns(self, X: Any) -> None:
        validate_data(self, X, skip_check_array=True, reset=False)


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
