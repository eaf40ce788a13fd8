"""Labels new points by the border rule of a fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from periclust.algorithms.dbscan.fitting import Engine, Fit
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Flags, Integers
from periclust.runtime.workers import Workers


def state_of(fit: Fit, border: str) -> dict[str, Any]:
    """The arguments of `Predictor`, as plain values that share no memory with the fitted input."""
    engine = fit.engine
    core_rows, labels, _ = fit.unfiltered  # with the clusters that `min_cluster_size` removed
    state = {
        "eps": fit.eps,
        "border": border,
        "cores": engine.subset(fit.data, core_rows, fit.workers),
        "core_labels": labels.take(core_rows),
        "new_labels": fit.new_labels,
    }
    if border == "noise":  # where there are no borders, new points are counted against all rows
        state["density"] = {
            "rows": engine.subset(fit.data, np.arange(len(labels)), fit.workers),
            "weights": None if fit.weights is None else fit.weights.copy(),
            "min_samples": fit.min_samples,
        }
    if isinstance(engine, OnTree):
        return state | {"geometry": engine.geometry.state()}
    return state | {"search": engine.options}


class Predictor:
    """It measures in a `geometry`, or else by scikit-learn with the options in `search`."""

    def __init__(
        self,
        eps: float,
        border: str,
        cores: Any,
        core_labels: Integers,
        new_labels: Integers | None,
        density: dict[str, Any] | None = None,
        geometry: dict[str, Any] | None = None,
        search: dict[str, Any] | None = None,
    ) -> None:
        self.engine: Engine
        if geometry is not None:
            self.engine = OnTree(Geometry.from_state(geometry), eps)
        else:
            from periclust.algorithms.dbscan.on_graph import OnGraph  # imports scikit-learn

            self.engine = OnGraph(eps, search or {})
        self._border, self._cores, self._core_labels = border, cores, core_labels
        self._new_labels, self._density = new_labels, density
        # These hold trees, which are built on first use.
        self._attach: Callable[[Any, Workers], Integers] | None = None
        self._is_dense: Callable[[Any, Workers], Flags] | None = None

    def predict(self, queries: Any, n_jobs: int | None) -> Integers:
        """Label rows that `engine.read` has checked."""
        n_rows, n_columns = queries.shape
        if not len(self._core_labels):
            return np.full(n_rows, -1, np.intp)
        if self._attach is None:
            workers = Workers(n_jobs, len(self._core_labels) * n_columns)
            if density := self._density:
                self._is_dense = self.engine.density_test(
                    density["rows"], density["weights"], density["min_samples"], workers
                )
            self._attach = self.engine.attacher(
                self._cores, self._core_labels, self._border, workers
            )

        workers = Workers(n_jobs, n_rows * n_columns)
        labels = self._attach(queries, workers)
        if isinstance(self.engine, OnTree) and self.engine.eps < 1:
            labels[self.engine.geometry.zero_rows(queries)] = -1  # at a cosine distance of 1
        if self._is_dense is not None:
            labels[~self._is_dense(queries, workers)] = -1
        return labels if self._new_labels is None else self._new_labels[labels]
