"""A stable counting sort of rows by label: into buckets by the high bits, then by the others."""

import numpy as np

from periclust.runtime.arrays import Integers
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers

_FEW_ROWS, _LEAST_CHUNK = 1 << 16, 1 << 14
_BUCKET_BITS, _ROW_BITS = 6, 32
_ROW_MASK = (1 << _ROW_BITS) - 1


def sorted_by_label(labels: Integers, n_labels: int, workers: Workers) -> tuple[Integers, ...]:
    """The labels in use, their counts, where each starts and the last ends, and the rows."""
    is_small = len(labels) <= _FEW_ROWS
    shift = 0 if is_small else max(n_labels.bit_length() - _BUCKET_BITS, 0)
    chunk = len(labels) + 1 if is_small else workers.share(len(labels), _LEAST_CHUNK)
    counts = np.zeros((len(labels) // chunk + 1, -(-n_labels >> shift)), np.int64)

    def count(start: int, stop: int) -> None:
        _count(labels[start:stop], shift, 0, counts[start // chunk])

    def deal(start: int, stop: int) -> None:
        kept = -1 if shift else _ROW_MASK
        _deal(labels[start:stop], shift, 0, start, kept, counts[start // chunk], dealt)

    workers.map("Sorting", count, len(labels), chunk)
    sizes, starts = _open(counts, 0)
    dealt = np.empty(starts[-1], np.int64)
    workers.map("Sorting", deal, len(labels), chunk)
    if shift:
        return _within_buckets(dealt, starts.tolist(), shift, n_labels, workers)
    return _without_unused(sizes, starts, dealt)


def _within_buckets(
    keys: Integers, edges: list[int], shift: int, n_labels: int, workers: Workers
) -> tuple[Integers, ...]:
    """A bucket may hold most of the rows, so it is sorted in pieces too."""
    step, n_buckets = max(_LEAST_CHUNK, 4 << shift), len(edges) - 1
    firsts = [range(edges[bucket], edges[bucket + 1], step) for bucket in range(n_buckets)]
    pieces = [(bucket, index) for bucket, own in enumerate(firsts) for index in range(len(own))]
    counts = [np.empty((len(own), 1 << shift), np.int64) for own in firsts]
    labels, sizes, starts = (np.empty(n_labels + end, np.int64) for end in (0, 0, 1))
    rows, starts[-1] = np.empty_like(keys), len(keys)

    def piece(number: int) -> tuple[Integers, int, Integers]:
        bucket, index = pieces[number]
        own = keys[firsts[bucket][index] : edges[bucket + 1]][:step]
        return own, bucket << shift, counts[bucket][index]

    def count(number: int, _: int) -> None:
        own, lowest, tally = piece(number)
        tally.fill(0)
        _count(own, _ROW_BITS, lowest, tally)

    def open_bucket(bucket: int, _: int) -> bool:
        own = slice(bucket << shift, min(bucket + 1 << shift, n_labels))
        labels[own] = np.arange(own.start, own.stop)
        sizes[own], places = _open(counts[bucket][:, : own.stop - own.start], edges[bucket])
        starts[own] = places[:-1]
        return bool(sizes[own].all())

    def deal(number: int, _: int) -> None:
        own, lowest, places = piece(number)
        _deal(own, _ROW_BITS, lowest, -1, _ROW_MASK, places, rows)

    workers.map("Sorting", count, len(pieces), 1)
    are_all_used = all(workers.map("Sorting", open_bucket, n_buckets, 1))
    workers.map("Sorting", deal, len(pieces), 1)
    return (labels, sizes, starts, rows) if are_all_used else _without_unused(sizes, starts, rows)


def _open(counts: Integers, first: int) -> tuple[Integers, Integers]:
    """Turn the counts by chunk and key into first places. Return each key's total and start."""
    totals, starts = counts.sum(axis=0), np.full(counts.shape[1] + 1, first)
    starts[1:] += totals.cumsum()
    counts[:] = starts[:-1] + (counts.cumsum(axis=0) - counts if len(counts) > 1 else 0)
    return totals, starts


def _without_unused(sizes: Integers, starts: Integers, rows: Integers) -> tuple[Integers, ...]:
    if sizes.all():
        return np.arange(len(sizes)), sizes, starts, rows
    used = np.flatnonzero(sizes)
    return used, sizes[used], np.append(starts[used], starts[-1]), rows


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
