"""Turns raw labels into labels, with clusters numbered by their lowest core row.

A core row's *raw label* is its cluster's leader, that lowest row. Border rows and noise are marked
in the same number, so that each point costs one scattered write on leaving the tree. Only this
file knows how.
"""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers
from periclust.spatial.components import NO_ROW

NOISE = NO_ROW
_BORDER = 1 << 31  # above any row


class Clustering(NamedTuple):
    core_rows: Integers
    labels: Integers
    n_clusters: int

    def relabelled(self, new_labels: Integers) -> "Clustering":
        """Apply a table from `labels_of_large`."""
        labels = new_labels[self.labels]
        core_rows = self.core_rows[labels[self.core_rows] >= 0]
        return Clustering(core_rows, labels, int(new_labels.max()) + 1)

    def labels_of_large(self, min_weight: float, weights: Floats | None) -> Integers:
        """A new label for each old one, noise last, with light clusters turned into noise."""
        totals = np.bincount(self.labels + 1, weights, self.n_clusters + 1)[1:]
        is_kept = totals >= min_weight
        return np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)


def all_noise(n_rows: int) -> Integers:
    return np.full(n_rows, NOISE, np.uint32)


@inline
def as_border(leader: int) -> int:
    return leader + _BORDER


def leaders_of(raw_labels: Integers) -> Integers:
    """With -1 for noise."""
    return np.where(raw_labels == NOISE, -1, raw_labels.astype(np.intp) & _BORDER - 1)


def as_borders(leaders: Integers) -> Integers:
    """The reverse of `leaders_of`, for rows that are not core."""
    return leaders.astype(np.uint32) | np.uint32(_BORDER)


def number_clusters(raw_labels: Integers, workers: Workers) -> Clustering:
    n_rows, stage = len(raw_labels), "Numbering"
    counts = workers.over_rows(stage, lambda a, b: (a, *_count(raw_labels, a, b)), n_rows)
    before, n_clusters, n_cores = {}, 0, 0
    for start, leaders, cores in counts:
        before[start] = n_clusters, n_cores, n_cores + cores
        n_clusters, n_cores = n_clusters + leaders, n_cores + cores
    numbers = np.empty(n_rows, np.int32)
    labels, core_rows = np.empty(n_rows, np.intp), np.empty(n_cores, np.intp)

    def number(start: int, stop: int) -> None:
        first_number, first_core, core_stop = before[start]
        _number(raw_labels, numbers, core_rows[first_core:core_stop], first_number, start, stop)

    workers.over_rows(stage, number, n_rows)
    workers.over_rows(stage, lambda a, b: _label(raw_labels[a:b], numbers, labels[a:b]), n_rows)
    return Clustering(core_rows, labels, n_clusters)


@kernel
def _count(raw_labels: Integers, start: int, stop: int) -> tuple[int, int]:
    n_leaders = n_cores = 0
    for row in range(start, stop):
        raw_label = raw_labels[np.uint64(row)]
        n_leaders += raw_label == row
        n_cores += raw_label < _BORDER
    return n_leaders, n_cores


@kernel
def _number(
    raw_labels: Integers, numbers: Integers, core_rows: Integers, number: int, start: int, stop: int
) -> None:
    # Always writing, and advancing only on a match, leaves the processor nothing to guess.
    n_cores = 0
    for row in range(start, stop):
        numbers[row] = number
        number += raw_labels[row] == row
        if n_cores < len(core_rows):
            core_rows[n_cores] = row
        n_cores += raw_labels[row] < _BORDER


@kernel
def _label(raw_labels: Integers, numbers: Integers, labels: Integers) -> None:
    for row in range(len(raw_labels)):
        leader = min(raw_labels[row] & _BORDER - 1, len(numbers) - 1)
        labels[row] = numbers[leader] | -1 * (raw_labels[row] == NOISE)
