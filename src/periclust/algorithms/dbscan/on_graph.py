"""DBSCAN on a stored graph of neighbours, for whatever only scikit-learn can measure."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import EfficiencyWarning
from sklearn.neighbors import VALID_METRICS, NearestNeighbors
from sklearn.utils import check_array

from periclust.algorithms.dbscan.numbering import (
    NOISE,
    Clustering,
    all_noise,
    as_border,
    as_borders,
    number_clusters,
)
from periclust.errors import InputError
from periclust.geometry.checks import as_points, one_of
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.progress import report
from periclust.runtime.workers import Workers
from periclust.spatial.counting import WEIGHT_TOLERANCE

_ROWS_PER_QUERY = 2048


class OnGraph(NamedTuple):
    """The methods of `OnTree`, on any input that scikit-learn's neighbour search takes."""

    eps: float
    options: dict[str, Any]  # for `NearestNeighbors`

    @classmethod
    def checked(cls, eps: float, options: dict[str, Any], n_threads: int) -> "OnGraph":
        metric, params = options["metric"], options["metric_params"] or {}
        if not callable(metric):
            known = {name for names in VALID_METRICS.values() for name in names}
            one_of(metric, sorted(known), "metric")
        if options["p"] is None and "p" not in params:
            options = options | {"p": 2}
        # Threads only slow down a metric written in Python.
        return cls(eps, options | {"n_jobs": 1 if callable(metric) else n_threads})

    @property
    def is_precomputed(self) -> bool:
        return bool(self.options["metric"] == "precomputed")

    def read(self, X: Any) -> Any:
        """Checked input in its own dtype, which boolean metrics and float32 matrices rely on."""
        if not sparse.issparse(X):
            as_points(X)
        return check_array(X, accept_sparse="csr")

    def subset(self, X: Any, rows: Integers, workers: Workers) -> Any:
        """What must be kept of some fitted rows to measure new points against them."""
        return rows if self.is_precomputed else X[rows]

    def cluster(
        self, X: Any, weights: Floats | None, min_samples: int, rule: str, workers: Workers
    ) -> Clustering:
        if self.is_precomputed and X.shape[0] != X.shape[1]:
            raise InputError(f"A precomputed matrix must be square, not of shape {X.shape}.")
        if self.is_precomputed and sparse.issparse(X):
            X = X.copy()
            with warnings.catch_warnings(action="ignore", category=sparse.SparseEfficiencyWarning):
                X.setdiag(X.diagonal())  # a point is its own neighbour, stored or not
        graph = self._graph(X, X, rule)
        is_core = _weigh(graph, weights) >= min_samples * WEIGHT_TOLERANCE
        raw_labels = all_noise(len(is_core), workers)
        pointers, columns = (
            graph.indptr.astype(np.int64),
            graph.indices.astype(np.int32, copy=False),
        )
        _expand_clusters(pointers, columns, is_core, raw_labels, np.empty(len(is_core), np.int64))
        if rule == "noise":
            raw_labels[~is_core] = NOISE
        elif rule == "nearest":
            to_cores, leaders = graph[~is_core][:, is_core], raw_labels[is_core]
            cores = self.subset(X, np.flatnonzero(is_core), workers)
            raw_labels[~is_core] = as_borders(self._choose(to_cores, cores, leaders, rule))
        return number_clusters(raw_labels, workers)

    def attacher(
        self, cores: Any, leaders: Integers, rule: str, workers: Workers
    ) -> Callable[[Any, Workers], Integers]:
        def attach(queries: Any, workers: Workers) -> Integers:
            queries = queries[:, cores] if self.is_precomputed else queries
            return self._choose(self._graph(queries, cores, rule), cores, leaders, rule)

        return attach

    def density_test(
        self, X: Any, weights: Floats | None, needed: int, workers: Workers
    ) -> Callable[[Any, Workers], Flags]:
        enough = needed * WEIGHT_TOLERANCE
        return lambda queries, _: _weigh(self._graph(queries, X, "noise"), weights) >= enough

    def _graph(self, queries: Any, X: Any, rule: str) -> Any:
        search = NearestNeighbors(radius=self.eps, **self.options)
        mode = "distance" if rule == "nearest" else "connectivity"
        parts = []
        with self._measuring():
            search.fit(sparse.eye_array(X.shape[0], format="csr") if self.is_precomputed else X)
            for start in range(0, queries.shape[0], _ROWS_PER_QUERY):
                report("Finding neighbours", start / queries.shape[0])
                part = queries[start : start + _ROWS_PER_QUERY]
                parts.append(search.radius_neighbors_graph(part, mode=mode))
        return sparse.vstack(parts, format="csr")

    @contextmanager
    def _measuring(self) -> Iterator[None]:
        """scikit-learn is what checks that a metric has its parameters and suits the data."""
        try:
            with warnings.catch_warnings(action="ignore", category=EfficiencyWarning):
                yield
        except (TypeError, ValueError) as error:
            if callable(metric := self.options["metric"]):
                raise
            raise InputError(f"The metric {metric!r} cannot be used here: {error}") from error

    def _choose(self, graph: Any, cores: Any, leaders: Integers, rule: str) -> Integers:
        """Apply a border rule to a graph from queries to core points."""
        rows = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
        keys = [leaders[graph.indices]]
        if rule == "nearest":
            if isinstance(cores, np.ndarray) and not self.is_precomputed:
                keys.append(np.lexsort(cores.T[::-1]).argsort()[graph.indices])
            keys.append(graph.data)
        is_reached = np.diff(graph.indptr) > 0
        best = np.lexsort([*keys, rows])[graph.indptr[:-1][is_reached]]
        chosen = np.full(graph.shape[0], -1, np.intp)
        chosen[is_reached] = leaders[graph.indices[best]]
        return chosen


def _weigh(graph: Any, weights: Floats | None) -> Floats:
    if weights is None:
        return np.asarray(np.diff(graph.indptr))
    links = sparse.csr_array((np.ones(graph.nnz), graph.indices, graph.indptr), graph.shape)
    return np.asarray(links @ weights)


@kernel
def _expand_clusters(
    pointers: Integers, columns: Integers, is_core: Flags, raw_labels: Integers, stack: Integers
) -> None:
    """Grow a cluster from each unclaimed core row in turn.

    Union-find would not do: a precomputed graph need not be symmetric.
    """
    for leader in range(len(raw_labels)):
        if not is_core[leader] or raw_labels[leader] != NOISE:
            continue
        raw_labels[leader], stack[0], size = leader, leader, 1
        while size:
            size -= 1
            row = stack[size]
            for edge in range(pointers[row], pointers[row + 1]):
                neighbour = columns[edge]
                if raw_labels[neighbour] == NOISE:
                    raw_labels[neighbour] = leader if is_core[neighbour] else as_border(leader)
                    if is_core[neighbour]:
                        stack[size] = neighbour
                        size += 1
