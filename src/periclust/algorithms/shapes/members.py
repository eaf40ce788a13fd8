"""Lists rows cluster after cluster, so that each cluster is one run of memory."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Flags, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers


class Members(NamedTuple):
    """A *place* is a position in `rows`. Noise has none."""

    labels: Integers  # per cluster
    starts: Integers  # the first place of each cluster, and the end of the last
    rows: Integers

    @classmethod
    def of(cls, labels: Integers) -> "Members":
        """From checked labels."""
        highest = max(int(labels.max(initial=-1)), -1)
        if highest >= len(labels):  # too sparse to be counted in a table
            distinct, codes = np.unique(labels, return_inverse=True)
            members = cls.of(np.where(labels < 0, -1, codes))
            return members._replace(labels=distinct[members.labels])
        starts, rows = np.zeros(highest + 3, np.int64), np.empty(len(labels), np.int64)
        n_used = _sort_by_label(labels, starts, rows)
        members = cls(np.arange(highest + 1), starts[:-1], rows[: starts[-1]])
        if n_used > highest:
            return members
        used = np.flatnonzero(members.sizes)
        return cls(used, np.append(starts[used], starts[-1]), members.rows)

    @property
    def sizes(self) -> Integers:
        return np.asarray(self.starts[1:] - self.starts[:-1])

    def places(self, clusters: Flags) -> Integers:
        return np.repeat(clusters, self.sizes).nonzero()[0]

    def over_clusters(self, task: Callable[[int, int], object], workers: Workers) -> None:
        """Call `task(first cluster, stop)` for runs with about equally many members."""
        n_places = len(self.rows)
        if workers.share(n_places) >= n_places:
            task(0, len(self.labels))
            return
        marks = self.starts.searchsorted(range(0, n_places, workers.share(n_places))).tolist()
        runs = list(pairwise(sorted({*marks, len(self.labels)})))
        workers.map("Measuring clusters", lambda run, _: task(*runs[run]), len(runs), 1)


def as_labels(labels: Any, n_rows: int) -> Integers:
    array = np.asarray(labels)
    if array.shape != (n_rows,):
        raise InputError(
            f"labels has shape {array.shape}; it needs one label for each of the {n_rows:,} rows."
        )
    is_whole = (
        array.dtype.kind == "f" and ((np.abs(array) < 2**53) & (array == array.round())).all()
    )
    if array.dtype.kind not in "iub" and not is_whole:
        raise InputError("labels must be whole numbers, with negative ones for noise.")
    return np.require(array, np.int64, ["C", "A", "W"])


def as_core_flags(core: Any, n_rows: int) -> Flags:
    """From flags or from row numbers."""
    array = np.asarray(core)
    if array.dtype.kind == "b" and array.shape == (n_rows,):
        return array
    are_rows = array.ndim == 1 and array.dtype.kind in "iu"
    if array.size and not (are_rows and 0 <= array.min() <= array.max() < n_rows):
        raise InputError(f"core must hold row numbers below {n_rows:,}, or one boolean per row.")
    flags = np.zeros(n_rows, np.bool_)
    flags[array.astype(np.intp, copy=False)] = True
    return flags


@kernel
def _sort_by_label(labels: Integers, starts: Integers, rows: Integers) -> int:
    """A stable counting sort. Return how many labels are in use."""
    for row in range(len(labels)):
        if labels[row] >= 0:
            starts[labels[row] + 2] += 1
    n_used = 0
    for index in range(2, len(starts)):
        n_used += starts[index] > 0
        starts[index] += starts[index - 1]
    for row in range(len(labels)):
        if labels[row] >= 0:
            rows[starts[labels[row] + 1]] = row
            starts[labels[row] + 1] += 1
    return n_used
