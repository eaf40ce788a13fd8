"""What the clustering estimators share."""

import inspect
import warnings
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from periclust.runtime.arrays import Integers


class Clusterer(ClusterMixin, BaseEstimator):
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
