"""The per-cluster table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.shapes.members import Members, Run, by_large_cluster, over_runs
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

_MOST_AXES_LISTED = 64  # their tensor has 2,080 columns


class Tally(NamedTuple):
    """What summing over clusters needs."""

    members: Members
    weights: Floats | None  # per place
    shape: tuple[int, ...]  # of the labels; rows count through it
    n_threads: int

    def sums(self, values: Any, is_weighted: bool) -> Any:
        array = values if isinstance(values, np.ndarray) else np.asarray(values)
        if array.dtype.kind not in "biuf" or np.ma.isMaskedArray(array):
            array = checks.as_floats(values, "values")
        if array.shape[: len(self.shape)] != self.shape:
            raise InputError(f"values has shape {array.shape}; it must start with {self.shape}.")
        array = array.reshape(-1, *array.shape[len(self.shape) :]) if self.shape[1:] else array
        members, weights = self.members, self.weights if is_weighted else None
        kind = np.float64 if is_weighted or array.dtype.kind == "f" else np.int64
        sums, runs = np.empty((len(members.labels), *array.shape[1:]), kind), members.runs

        def add(run: Run) -> Any:
            rows = members.rows[run.places]
            own = array.take(rows, 0) if array.flags.c_contiguous else array[rows]
            if weights is not None:
                own = (own.T * weights[run.places]).T
            found = np.add.reduceat(own.astype(kind, copy=False), run.starts[:-1] - run.starts[0])
            if not run.is_part:
                sums[run.clusters] = found
            return found[:1].copy()

        results = over_runs(add, runs, Workers(self.n_threads, len(members.rows)))
        for cluster, parts in by_large_cluster(runs, results).items():
            sums[cluster] = np.concatenate(parts).sum(axis=0)
        return sums


@dataclass(frozen=True, eq=False)
class Shapes:
    """One entry per cluster, by rising label. What percolation leaves undefined is NaN.

    Attributes
    ----------
    label : ndarray of shape (n_clusters,)
        The cluster.
    size : ndarray of shape (n_clusters,)
        How many rows it has.
    weight : ndarray of shape (n_clusters,)
        The sum of their weights.
    center : ndarray of shape (n_clusters, n_features)
        Inside the box.
    radius_of_gyration : ndarray of shape (n_clusters,)
        The root mean square distance from the centre, by weight.
    percolation : ndarray of shape (n_clusters,)
        The number of independent directions without end; NaN if it was not measured.
    gyration_tensor : ndarray of shape (n_clusters, n_features, n_features)
        The covariance of the unwrapped members, by weight.
    asphericity : ndarray of shape (n_clusters,)
        From 0 for a ball or a point to 1 for a rod.
    principal_moments : ndarray of shape (n_clusters, n_features)
        The tensor's eigenvalues, largest first.
    principal_axes : ndarray of shape (n_clusters, n_features, n_features)
        Its unit eigenvectors as rows, in that order.
    names : sequence or None
        Those of the columns, if they have any.

    Examples
    --------
    >>> from periclust import describe
    >>> rod = describe([[9, 5], [0, 5], [1, 5]], [0, 0, 0], box=10, cutoff=1, weights=[2, 1, 1])
    >>> rod.asphericity.tolist(), rod.principal_axes[0, 0].tolist()
    ([1.0], [1.0, 0.0])
    >>> rod.sum([1, 2, 4]).tolist(), rod.mean([1, 2, 4]).tolist()
    ([7], [2.0])
    >>> list(rod.columns())[:6]
    ['cluster', 'size', 'percolation', 'weight', 'center_x', 'center_y']
    """

    label: Integers
    size: Integers
    weight: Floats
    center: Floats
    radius_of_gyration: Floats
    percolation: Integers | Floats
    names: Sequence[Any] | None
    _tensors: Floats | Callable[[], Floats] = field(repr=False)
    _tally: Tally = field(repr=False)

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def gyration_tensor(self) -> Floats:
        return self._tensors() if callable(self._tensors) else self._tensors

    @cached_property
    def asphericity(self) -> Floats:
        n_axes, traces = self.center.shape[1], self.radius_of_gyration**2
        shapes = self.gyration_tensor / np.where(traces > 0, traces, np.inf)[:, None, None]
        squares = np.einsum("cab,cab->c", shapes, shapes)
        return np.asarray(((n_axes * squares - 1) / max(n_axes - 1, 1)).clip(0, 1))

    @property
    def principal_moments(self) -> Floats:
        return self._principal[0]

    @property
    def principal_axes(self) -> Floats:
        return self._principal[1]

    @cached_property
    def _principal(self) -> tuple[Floats, Floats]:
        tensors, is_finite = self.gyration_tensor, np.isfinite(self.radius_of_gyration)
        moments, axes = np.full(tensors.shape[:2], np.nan), np.full(tensors.shape, np.nan)
        values, vectors = np.linalg.eigh(tensors[is_finite])
        vectors = vectors.swapaxes(1, 2)[:, ::-1]
        # An axis has no sign of its own: its largest component is made positive.
        largest = np.take_along_axis(vectors, np.abs(vectors).argmax(2, keepdims=True), 2)
        moments[is_finite], axes[is_finite] = (
            values[:, ::-1].clip(0),
            vectors * np.sign(largest) + 0,
        )
        return moments, axes

    def sum(self, values: Any) -> Any:
        """Add up values over each cluster, without weights.

        Parameters
        ----------
        values : array of shape (n_samples, ...)
            A number or a vector for each row, or for each cell of a grid.

        Returns
        -------
        sums : ndarray of shape (n_clusters, ...)
            Integers, if the values are.
        """
        return self._tally.sums(values, is_weighted=False)

    def mean(self, values: Any) -> Floats:
        """Average values over each cluster, by weight.

        Parameters
        ----------
        values : array of shape (n_samples, ...)
            A number or a vector for each row, or for each cell of a grid.

        Returns
        -------
        means : ndarray of shape (n_clusters, ...)
            NaN for a cluster that weighs nothing.
        """
        with np.errstate(invalid="ignore"):
            return np.asarray((self._tally.sums(values, is_weighted=True).T / self.weight).T)

    def columns(self, principal_axes: bool = False) -> dict[str, Any]:
        """The table as flat arrays by name, with the upper triangle of each tensor.

        Parameters
        ----------
        principal_axes : bool, default=False
            Whether `principal_columns` are added.

        Returns
        -------
        columns : dict of ndarray
            Each has an entry per cluster.
        """
        axes = range(self.center.shape[1])
        names = self._axis_names()
        table = {
            "cluster": self.label,
            "size": self.size,
            "percolation": self.percolation,
            "weight": self.weight,
            **{f"center_{names[axis]}": self.center[:, axis] for axis in axes},
            "radius_of_gyration": self.radius_of_gyration,
        }
        if len(axes) <= _MOST_AXES_LISTED:
            for one, other in combinations_with_replacement(axes, 2):
                table[f"gyration_{names[one]}_{names[other]}"] = self.gyration_tensor[:, one, other]
            table |= {"asphericity": self.asphericity} if len(axes) > 1 else {}
        return table | self.principal_columns() if principal_axes else table

    def principal_columns(self) -> dict[str, Any]:
        """The principal moments and axes as flat arrays by name.

        Returns
        -------
        columns : dict of ndarray
            `moment_1`, `axis_1_x` and so on, from the longest axis down.
        """
        table, names = {}, self._axis_names()
        for rank in range(len(names)):
            table[f"moment_{rank + 1}"] = self.principal_moments[:, rank]
            for axis, name in enumerate(names):
                table[f"axis_{rank + 1}_{name}"] = self.principal_axes[:, rank, axis]
        return table

    def _axis_names(self) -> Sequence[Any]:
        axes = range(self.center.shape[1])
        names = self.names or ("xyz"[: len(axes)] if len(axes) <= 3 else axes)
        return names if len(set(map(str, names))) == len(names) else axes

    def to_frame(self, principal_axes: bool = False) -> Any:
        """`columns()` as a data frame. This needs pandas.

        Parameters
        ----------
        principal_axes : bool, default=False
            Whether `principal_columns` are added.

        Returns
        -------
        table : pandas.DataFrame
            With a row per cluster.
        """
        import pandas

        return pandas.DataFrame(self.columns(principal_axes))


def tally_known(shapes: Shapes, word: str, values: Any) -> Any:
    """Each cluster's "mean" or "sum" of the values that are not missing."""
    tally = shapes.mean if word == "mean" else shapes.sum
    if not np.isnan(found := tally(values)).any():
        return found
    values = np.asarray(values, float)
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        share = shapes.mean(is_known) if word == "mean" else 1
        return tally(np.where(is_known, values, 0)) / share


def labels_by_size(sizes: Integers) -> Integers:
    """A new label for each old one, noise last: the largest cluster is 0, and ties keep order."""
    new_labels = np.full(len(sizes) + 1, -1)
    new_labels[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes))
    return new_labels
