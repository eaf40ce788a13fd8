"""Labels new points by the border rule of a fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from periclust.algorithms.dbscan.fitting import Fit
from periclust.runtime.arrays import Flags, Integers
from periclust.runtime.workers import Workers


class Predictor:
    """What labelling new points needs of a fit. It shares no memory with the fitted input."""

    def __init__(self, fit: Fit, border: str) -> None:
        core_rows, labels, _ = fit.unfiltered  # with the clusters that `min_cluster_size` removed
        self.engine, self.cores = fit.engine, fit.engine.subset(fit.data, core_rows, fit.workers)
        self._border, self._core_labels = border, labels.take(core_rows)
        self._new_labels = fit.new_labels
        # Where there are no borders, new points have to be counted against all the rows.
        self._counted = None
        if border == "noise":
            fitted = fit.engine.subset(fit.data, np.arange(len(labels)), fit.workers)
            weights = None if fit.weights is None else fit.weights.copy()
            self._counted = fitted, weights, fit.min_samples
        # These hold trees, which are built on first use and not pickled.
        self._attach: Callable[[Any, Workers], Integers] | None = None
        self._is_dense: Callable[[Any, Workers], Flags] | None = None

    def predict(self, queries: Any, n_jobs: int | None) -> Integers:
        """Label rows that `engine.read` has checked."""
        n_rows, n_columns = queries.shape
        if not len(self._core_labels):
            return np.full(n_rows, -1, np.intp)
        if self._attach is None:
            workers = Workers(n_jobs, len(self._core_labels) * n_columns)
            if self._counted is not None:
                self._is_dense = self.engine.density_test(*self._counted, workers)
            self._attach = self.engine.attacher(
                self.cores, self._core_labels, self._border, workers
            )

        workers = Workers(n_jobs, n_rows * n_columns)
        labels = self._attach(queries, workers)
        if self._is_dense is not None:
            labels[~self._is_dense(queries, workers)] = -1
        return labels if self._new_labels is None else self._new_labels[labels]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_attach": None, "_is_dense": None}
