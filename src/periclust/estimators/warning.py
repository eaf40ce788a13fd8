"""Warnings that several estimators give."""

import warnings

from sklearn.exceptions import ConvergenceWarning


def warn_of_few_clusters(n_found: int, n_clusters: int) -> None:
    if n_found < n_clusters:
        warnings.warn(  # scikit-learn's users filter on these words
            f"Number of distinct clusters ({n_found}) found smaller than n_clusters "
            f"({n_clusters}). Possibly due to duplicate points in X.",
            ConvergenceWarning,
            stacklevel=3,
        )
