"""What a fit of HDBSCAN answers later: outlier scores, its hierarchy, and labels for new rows."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from periclust.algorithms.hdbscan.fitting import Fit
from periclust.algorithms.hdbscan.hierarchy import Hierarchy, build_hierarchy
from periclust.algorithms.hdbscan.linkage import Linkage
from periclust.algorithms.hdbscan.spanning import Edges
from periclust.algorithms.neighbors.searching import Targets
from periclust.errors import InputError
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Flags, Floats, Integers, read_only

_NEIGHBOURS_AT_ONCE = 1 << 22


def state_of(fit: Fit) -> dict[str, Any]:
    """The arguments of `Fitted`, as plain values that share no memory with the fitted input."""
    rows: Any = slice(None) if fit.linkage.has_weight is None else fit.linkage.has_weight
    arrays = {"points": fit.points[rows].copy(), "labels": fit.labels[rows].copy()}
    own = {"limits": fit.limits, "geometry": fit.geometry.state()}
    return state_of_linkage(fit.linkage) | arrays | own | fit.settings


def state_of_linkage(linkage: Linkage) -> dict[str, Any]:
    return linkage._asdict() | {"edges": linkage.edges._asdict()}


class Fitted:
    """Arrays go by the rows that have weight. Without a `geometry`, scikit-learn made the fit."""

    def __init__(
        self,
        edges: dict[str, Any],
        min_cluster_size: int = 0,
        min_samples: int = 0,
        alpha: float = 1.0,
        geometry: dict[str, Any] | None = None,
        points: Any = None,
        labels: Any = None,
        limits: Any = None,
        **per_row: Any,
    ) -> None:
        self.linkage, self.labels = Linkage(Edges(**edges), **per_row), labels
        self._min_cluster_size, self._min_samples, self._alpha = (
            min_cluster_size,
            min_samples,
            alpha,
        )
        self._geometry, self._points, self._limits = geometry, points, limits

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """Fewer rows than a cluster needs are one cluster here, which is never chosen."""
        linkage = self.linkage
        if not self._min_cluster_size:
            raise InputError("This HDBSCAN was fitted by an earlier version; fit it again.")
        size = int(min(self._min_cluster_size, linkage.total_mass))
        if len(linkage.cores) == 1:
            root, cores = np.zeros(1, np.int32), linkage.cores
            return Hierarchy(root - 1, cores, np.array([math.inf]), root, cores)
        return build_hierarchy(
            linkage.edges_with_loops(size), len(linkage.cores), linkage.masses, size
        )

    @cached_property
    def outlier_scores(self) -> Floats:
        """GLOSH: how much sparser a row is than the densest part of the cluster that it joins.

        Copies of a row are infinitely dense, and would give all others a score of 1. So they score
        0, and the densest part is the densest that has any extent.
        """
        parents, _, _, homes, entries = self.hierarchy
        densest = np.full(len(parents), math.inf)
        np.minimum.at(densest, homes, np.where(entries > 0, entries, math.inf))
        least = densest.tolist()
        for cluster, parent in enumerate(parents[:-1].tolist()):
            least[parent] = min(least[parent], least[cluster])
        densest = np.take(least, homes)
        shares = np.divide(densest, entries, out=np.ones(len(homes)), where=entries > densest)
        return np.asarray(self.linkage.per_input_row(1 - shares, math.nan))

    def predict(self, queries: Floats, n_jobs: int | None) -> Integers:
        """Hang each new row on the spanning tree by its lightest edge, and see where it lands."""
        targets, n_fitted = self._targets, len(self.labels)
        targets.n_jobs = n_jobs
        labels, waiting = np.full(len(queries), -1, np.intp), np.arange(len(queries))
        n_neighbours = self._min_samples + self._min_samples // 4 + 1
        while len(waiting) and len(self._limits):
            n_neighbours, open_rows = min(n_neighbours, n_fitted), []
            for rows in np.array_split(
                waiting, 1 + len(waiting) * n_neighbours // _NEIGHBOURS_AT_ONCE
            ):
                distances, neighbours, _ = targets.nearest(read_only(queries[rows]), n_neighbours)
                labels[rows], is_open = self._attach(distances, neighbours)
                open_rows.append(rows[is_open & (n_neighbours < n_fitted)])
            waiting, n_neighbours = np.concatenate(open_rows), 3 * n_neighbours
        return labels

    @cached_property
    def _targets(self) -> Targets:
        assert self._geometry is not None
        return Targets(Geometry.from_state(self._geometry), read_only(self._points), None)

    def _attach(self, distances: Floats, neighbours: Integers) -> tuple[Integers, Flags]:
        """The labels by these nearest rows, and where a row beyond them might change that."""
        rows, n_others, masses = (
            np.arange(len(distances)),
            self._min_samples - 1,
            self.linkage.masses,
        )
        cores = np.zeros(len(rows))
        if n_others:
            last = (
                n_others - 1 if masses is None else (masses[neighbours].cumsum(1) < n_others).sum(1)
            )
            cores = distances[rows, last]
        lengths = distances if self._alpha == 1 else distances / self._alpha
        weights = np.maximum(self.linkage.cores.take(neighbours), lengths)
        np.maximum(weights, cores[:, None], out=weights)
        is_fitted = distances[:, 0] == 0
        best = np.where(is_fitted, 0, weights.argmin(axis=1))  # the nearest of equals
        lightest, labels = weights[rows, best], self.labels[neighbours[rows, best]]
        labels[~is_fitted & (lightest >= self._limits[labels])] = -1
        least_beyond = np.maximum(lengths[:, -1], cores)
        return labels, ~is_fitted & (least_beyond < np.minimum(lightest, self._limits.max()))
