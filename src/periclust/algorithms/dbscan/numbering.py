"""Turns raw labels into labels, with clusters numbered by their lowest core row.

A core row's *raw label* is its cluster's leader, that lowest row. Border rows and noise are marked
in the same number, so that each point costs one scattered write on leaving the tree. Only this
file knows how.
"""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.intrinsics import count_bits
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers
from periclust.spatial.components import NO_ROW

NOISE = NO_ROW
_BORDER = 1 << 31  # above any row
_WORD = 64  # bits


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
        shares = np.int32(1) if weights is None else weights
        totals, new_labels = (
            np.zeros(self.n_clusters + 1, shares.dtype),
            np.full(self.n_clusters + 1, -1),
        )
        np.add.at(totals, self.labels, shares)
        kept = np.flatnonzero(totals[:-1] >= min_weight)
        new_labels[kept] = np.arange(len(kept))
        return new_labels


def all_noise(n_rows: int, workers: Workers) -> Integers:
    return np.asarray(workers.full(n_rows, NOISE, np.uint32))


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
    """A cluster's number is the count of the leaders before its own, read from a bit per row."""
    n_rows, n_words = len(raw_labels), -(-len(raw_labels) // _WORD)
    is_leader, labels = np.empty(n_words, np.int64), np.empty(n_rows, np.intp)

    def mark(words: slice) -> tuple[int, int]:
        return words.start, _mark_leaders(raw_labels, is_leader, words.start, words.stop)

    def label(words: slice) -> None:
        rows = slice(words.start * _WORD, words.stop * _WORD)
        own_cores = core_rows[cores_of[words.start]]
        _label(raw_labels[rows], rows.start, is_leader, through, labels[rows], own_cores)

    cores_of, n_cores = {}, 0
    for start, count in workers.in_slices("Numbering", mark, n_words, 2 * _WORD):
        cores_of[start], n_cores = slice(n_cores, n_cores + count), n_cores + count
    through = np.bitwise_count(is_leader.view(np.uint64)).cumsum(dtype=np.int32)
    core_rows = np.empty(n_cores, np.intp)
    workers.in_slices("Numbering", label, n_words, 2 * _WORD)
    return Clustering(core_rows, labels, int(through[-1]) if n_rows else 0)


@kernel
def _mark_leaders(raw_labels: Integers, is_leader: Integers, start: int, stop: int) -> int:
    """Also count the core rows."""
    n_cores = 0
    for word in range(start, stop):
        own, marks = raw_labels[word * _WORD : (word + 1) * _WORD], 0
        for bit in range(len(own)):
            marks |= (own[bit] == word * _WORD + bit) << bit
            n_cores += own[bit] < _BORDER
        is_leader[word] = marks
    return n_cores


@kernel
def _label(
    raw_labels: Integers,
    first_row: int,
    is_leader: Integers,
    through: Integers,
    labels: Integers,
    core_rows: Integers,
) -> None:
    """`through` counts the leaders up to the end of each word."""
    n_cores = 0
    for index in range(len(raw_labels)):
        raw_label = raw_labels[index] + 0
        word = np.uint64(min((raw_label & _BORDER - 1) // _WORD, len(through) - 1))
        number = through[word] - count_bits(is_leader[word] & -1 << raw_label % _WORD)
        labels[index] = number | -1 * (raw_label == NOISE)
        # Always writing, and advancing only on a match, leaves the processor nothing to guess.
        if n_cores < len(core_rows):
            core_rows[np.uint64(n_cores)] = first_row + index
        n_cores += raw_label < _BORDER
