"""Lists rows cluster after cluster, so that each cluster is one run of memory."""

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from periclust.algorithms.shapes.sorting import sorted_by_label
from periclust.errors import InputError
from periclust.runtime.arrays import Flags, Integers
from periclust.runtime.workers import Workers

T = TypeVar("T")

CHUNK = 1 << 13  # places; it is fixed, so that sums do not depend on the threads


class Run(NamedTuple):
    """Some whole clusters, or a part of a large one."""

    clusters: slice
    starts: Integers  # the first place of each, and the end of the last
    is_part: bool

    @property
    def places(self) -> slice:
        return slice(self.starts[0], self.starts[-1])


class Members(NamedTuple):
    """A *place* is a position in `rows`. Noise has none."""

    labels: Integers  # per cluster
    sizes: Integers
    starts: Integers  # the first place of each cluster, and the end of the last
    rows: Integers
    runs: list[Run]  # with about equally many members

    @classmethod
    def of(cls, labels: Integers, workers: Workers) -> "Members":
        """From checked labels."""
        maxima = over_chunks(lambda part: int(labels[part].max()), len(labels), workers)
        n_labels = max([-1, *maxima]) + 1
        if n_labels > len(labels):  # too sparse to be counted in a table
            distinct, codes = np.unique(labels, return_inverse=True)
            members = cls.of(np.where(labels < 0, -1, codes), workers)
            return members._replace(labels=distinct[members.labels])
        used, sizes, starts, rows = sorted_by_label(labels, n_labels, workers)
        return cls(used, sizes, starts, rows, _runs(starts, sizes))


def _runs(starts: Integers, sizes: Integers) -> list[Run]:
    if starts[-1] <= CHUNK:
        return [Run(slice(0, len(sizes)), starts, False)]
    marks, runs = starts.searchsorted(np.arange(0, starts[-1], CHUNK), "right") - 1, []
    after_large = marks[sizes[marks] > CHUNK] + 1
    cuts = sorted({*marks.tolist(), *after_large.tolist(), len(sizes)})
    for (first, stop), size in zip(pairwise(cuts), sizes[cuts[:-1]].tolist(), strict=True):
        if size <= CHUNK:
            runs.append(Run(slice(first, stop), starts[first : stop + 1], False))
            continue
        edges = np.array([*range(starts[first], starts[stop], CHUNK), starts[stop]])
        runs += [Run(slice(first, stop), edges[i : i + 2], True) for i in range(len(edges) - 1)]
    return runs


def over_runs(task: Callable[[Run], T], runs: Sequence[Run], workers: Workers) -> list[T]:
    def some(start: int, stop: int) -> list[T]:
        return [task(run) for run in runs[start:stop]]

    done = workers.map("Measuring clusters", some, len(runs), workers.share(len(runs)))
    return [result for results in done for result in results]


def by_large_cluster(runs: Sequence[Run], results: Sequence[T]) -> dict[int, list[T]]:
    """The results of the parts of each cluster that has several."""
    parts = [pair for pair in zip(runs, results, strict=True) if pair[0].is_part]
    grouped = groupby(parts, lambda pair: pair[0].clusters.start)
    return {cluster: [result for _, result in own] for cluster, own in grouped}


def over_chunks(task: Callable[[slice], T], n_rows: int, workers: Workers) -> list[T]:
    return workers.in_slices("Measuring clusters", task, n_rows, 3)


def gathered(values: Any, rows: Integers, workers: Workers) -> Any:
    taken = np.empty((len(rows), *values.shape[1:]), values.dtype)
    over_chunks(lambda part: values.take(rows[part], 0, taken[part], "clip"), len(rows), workers)
    return taken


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


def as_core_flags(core: Any, n_rows: int, workers: Workers) -> Flags:
    """From flags or from row numbers."""
    array, flags = np.asarray(core), np.zeros(n_rows, np.bool_)
    if array.dtype.kind == "b" and array.shape == (n_rows,):
        return array

    def mark(part: slice) -> bool:
        if are_rows := 0 <= array[part].min() <= array[part].max() < n_rows:
            flags[array[part]] = True
        return bool(are_rows)

    are_numbers = array.ndim == 1 and array.dtype.kind in "iu"
    if array.size and not (are_numbers and all(over_chunks(mark, len(array), workers))):
        raise InputError(f"core must hold row numbers below {n_rows:,}, or one boolean per row.")
    return flags
