"""Turns verdicts into labels, with clusters numbered by their lowest core row.

A row's *verdict* is twice its cluster's *leader* (that lowest row), plus one unless the row is
core; or NOISE. One number per row means one scattered write per point on leaving the tree.
"""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers

NOISE = 0xFFFF_FFFF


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


def number_clusters(verdicts: Integers, workers: Workers) -> Clustering:
    n_rows, stage = len(verdicts), "Numbering"
    counts = workers.over_rows(stage, lambda a, b: (a, *_count(verdicts, a, b)), n_rows)
    before, n_clusters, n_cores = {}, 0, 0
    for start, leaders, cores in counts:
        before[start] = n_clusters, n_cores, n_cores + cores
        n_clusters, n_cores = n_clusters + leaders, n_cores + cores
    numbers = np.empty(n_rows, np.int32)
    labels, core_rows = np.empty(n_rows, np.intp), np.empty(n_cores, np.intp)

    def number(start: int, stop: int) -> None:
        first_number, first_core, core_stop = before[start]
        _number(verdicts, numbers, core_rows[first_core:core_stop], first_number, start, stop)

    workers.over_rows(stage, number, n_rows)
    workers.over_rows(stage, lambda a, b: _label(verdicts[a:b], numbers, labels[a:b]), n_rows)
    return Clustering(core_rows, labels, n_clusters)


@kernel
def _count(verdicts: Integers, start: int, stop: int) -> tuple[int, int]:
    n_leaders = n_cores = 0
    for row in range(start, stop):
        verdict = verdicts[np.uint64(row)]
        n_leaders += verdict == 2 * row
        n_cores += verdict & 1 == 0
    return n_leaders, n_cores


@kernel
def _number(
    verdicts: Integers, numbers: Integers, core_rows: Integers, number: int, start: int, stop: int
) -> None:
    # Always writing, and advancing only on a match, leaves the processor nothing to guess.
    n_cores = 0
    for row in range(start, stop):
        numbers[row] = number
        number += verdicts[row] == 2 * row
        if n_cores < len(core_rows):
            core_rows[n_cores] = row
        n_cores += verdicts[row] & 1 == 0


@kernel
def _label(verdicts: Integers, numbers: Integers, labels: Integers) -> None:
    for row in range(len(verdicts)):
        leader = min(verdicts[row] // 2, len(numbers) - 1)
        labels[row] = numbers[leader] | -1 * (verdicts[row] == NOISE)
