"""Lists rows cluster after cluster, so that each cluster is one run of memory."""

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Flags, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers

T = TypeVar("T")

CHUNK = 1 << 13  # places; it is fixed, so that sums do not depend on the threads
_BUCKET_BITS, _ROW_BITS = 8, 32
_ROW_MASK = (1 << _ROW_BITS) - 1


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

    @classmethod
    def of(cls, labels: Integers, workers: Workers) -> "Members":
        """From checked labels."""
        maxima = over_chunks(lambda part: int(labels[part].max()), len(labels), workers)
        n_labels = max([-1, *maxima]) + 1
        if n_labels > len(labels):  # too sparse to be counted in a table
            distinct, codes = np.unique(labels, return_inverse=True)
            members = cls.of(np.where(labels < 0, -1, codes), workers)
            return members._replace(labels=distinct[members.labels])
        members, are_all_used = _sorted_by_label(labels, n_labels, workers)
        if are_all_used:
            return members
        used = np.flatnonzero(members.sizes)
        starts = np.append(members.starts[used], members.starts[-1])
        return cls(used, members.sizes[used], starts, members.rows)

    def runs(self) -> list[Run]:
        """Runs with about equally many members."""
        starts, runs = self.starts, []
        if len(self.rows) <= CHUNK:
            return [Run(slice(0, len(self.labels)), starts, False)]
        marks = starts.searchsorted(range(0, len(self.rows), CHUNK), "right") - 1
        after_large = marks[self.sizes[marks] > CHUNK] + 1
        for first, stop in pairwise(sorted({*marks, *after_large, len(self.labels)})):
            if self.sizes[first] <= CHUNK:
                runs.append(Run(slice(first, stop), starts[first : stop + 1], False))
                continue
            edges = np.append(np.arange(starts[first], starts[stop], CHUNK), starts[stop])
            runs += [Run(slice(first, stop), edges[i : i + 2], True) for i in range(len(edges) - 1)]
        return runs


def over_runs(task: Callable[[Run], T], runs: Sequence[Run], workers: Workers) -> list[T]:
    return workers.map("Measuring clusters", lambda index, _: task(runs[index]), len(runs), 1)


def by_large_cluster(runs: Sequence[Run], results: Sequence[T]) -> dict[int, list[T]]:
    """The results of the parts of each cluster that has several."""
    parts = [pair for pair in zip(runs, results, strict=True) if pair[0].is_part]
    grouped = groupby(parts, lambda pair: int(pair[0].clusters.start))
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


def _sorted_by_label(labels: Integers, n_labels: int, workers: Workers) -> tuple[Members, bool]:
    """A stable counting sort: into buckets by the high bits, then each bucket by the others.

    Also says whether every label is in use.
    """
    is_small = len(labels) <= 8 * CHUNK
    shift = 0 if is_small else max(n_labels.bit_length() - _BUCKET_BITS, 0)
    n_buckets = -(-n_labels >> shift)
    chunk = len(labels) + 1 if is_small else workers.share(len(labels), CHUNK)
    counts = np.zeros((len(labels) // chunk + 1, n_buckets), np.int64)

    def count(start: int, stop: int) -> None:
        _count(labels[start:stop], shift, 0, counts[start // chunk])

    workers.map("Sorting", count, len(labels), chunk)
    totals, edges = counts.sum(axis=0), np.zeros(n_buckets + 1, np.int64)
    totals.cumsum(out=edges[1:])
    places = edges[None, :-1].copy() if is_small else counts.cumsum(axis=0) - counts + edges[:-1]
    dealt, kept = np.empty(edges[-1], np.int64), -1 if shift else _ROW_MASK

    def deal(start: int, stop: int) -> None:
        _deal(labels[start:stop], shift, 0, start, kept, places[start // chunk], dealt)

    workers.map("Sorting", deal, len(labels), chunk)
    if not shift:
        return Members(np.arange(n_labels), totals, edges, dealt), bool(totals.all())

    sizes, starts = np.zeros(n_labels, np.int64), np.empty(n_labels + 1, np.int64)
    members = Members(np.empty(n_labels, np.int64), sizes, starts, dealt)
    starts[-1] = edges[-1]

    def finish(bucket: int, _: int) -> bool:
        own = slice(bucket << shift, min(bucket + 1 << shift, n_labels))
        keys = dealt[edges[bucket] : edges[bucket + 1]].copy()
        _count(keys, _ROW_BITS, own.start, sizes[own])
        members.labels[own] = np.arange(own.start, own.stop)
        starts[own] = places = sizes[own].cumsum() - sizes[own] + edges[bucket]
        _deal(keys, _ROW_BITS, own.start, -1, _ROW_MASK, places, dealt)
        return bool(sizes[own].all())

    return members, all(workers.map("Sorting", finish, n_buckets, 1))


@kernel
def _count(keys: Integers, shift: int, lowest: int, counts: Integers) -> None:
    for index in range(len(keys)):
        if keys[index] >= 0:
            counts[np.uint64((keys[index] >> shift) - lowest)] += 1


@kernel
def _deal(
    keys: Integers,
    shift: int,
    lowest: int,
    first_row: int,
    kept: int,
    places: Integers,
    dealt: Integers,
) -> None:
    """Deal the `kept` bits of label and row. Without a `first_row`, the keys hold both already."""
    for index in range(len(keys)):
        key = keys[index]
        if key >= 0:
            bucket = np.uint64((key >> shift) - lowest)
            place = places[bucket]
            places[bucket] = place + 1
            both = key if first_row < 0 else key << _ROW_BITS | first_row + index
            dealt[np.uint64(place)] = both & kept
