"""Follows clusters from frame to frame by the members that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Integers
from periclust.trajectory.clustering import Clustered

KINDS = ("death", "merge", "birth", "split")


class Event(NamedTuple):
    kind: str
    track: int  # the one that ends (death, merge) or starts (birth, split)
    other: int  # the track that it merges into or splits from, or -1
    size: int  # the last size of a track that ends, or the first of one that starts


class Step(NamedTuple):
    """A clustered frame and its place in the run."""

    clusters: Clustered
    tracks: Integers  # per cluster
    changes: Integers  # a row per event, whose kind is an index into KINDS

    @property
    def events(self) -> Sequence[Event]:
        return [Event(KINDS[kind], *rest) for kind, *rest in self.changes.tolist()]


class Tracker:
    """Takes clustered frames in order, and remembers only the last.

    An old cluster's *heir* is the new one that got most of its members, and a new cluster's
    *source* is the old one that gave it most. A track goes on where the two agree.
    """

    def __init__(self) -> None:
        self.n_tracks = 0
        self._last: Step | None = None

    def follow(self, clusters: Clustered) -> Step:
        n_new = len(clusters.sizes)
        if self._last is None:
            self.n_tracks = n_new
            self._last = Step(clusters, np.arange(n_new), np.empty((0, 4), np.int64))
            return self._last
        before, old_tracks, _ = self._last
        heirs, sources = _heirs_and_sources(before, clusters)
        # A last entry answers for -1, which stands for no cluster.
        ended = (np.append(sources, -1)[heirs] != np.arange(len(heirs))).nonzero()[0]
        started = (np.append(heirs, -1)[sources] != np.arange(n_new)).nonzero()[0]
        tracks = np.append(old_tracks, -1)[sources]
        split_from = tracks[started]
        tracks[started] = self.n_tracks + np.arange(len(started))
        merged_into = np.append(tracks, -1)[heirs[ended]]
        self.n_tracks += len(started)

        endings = merged_into >= 0, old_tracks[ended], merged_into, before.sizes[ended]
        beginnings = 2 + (split_from >= 0), tracks[started], split_from, clusters.sizes[started]
        self._last = Step(clusters, tracks, np.concatenate([endings, beginnings], axis=1).T)
        return self._last


def _heirs_and_sources(before: Clustered, after: Clustered) -> tuple[Integers, Integers]:
    old, new = _labels_of_shared_atoms(before, after)
    n_old, n_new, n_atoms = len(before.sizes), len(after.sizes), len(old)
    is_clustered = (old >= 0) & (new >= 0)
    old, new = old[is_clustered], new[is_clustered]
    _, firsts, counts = np.unique(old * n_new + new, return_index=True, return_counts=True)
    scores = counts * n_atoms - firsts  # among equal shares, the one with the lowest id wins
    old, new = old[firsts], new[firsts]
    return _best_partners(old, new, scores, n_old), _best_partners(new, old, scores, n_new)


def _labels_of_shared_atoms(before: Clustered, after: Clustered) -> tuple[Integers, Integers]:
    """In the order of their ids."""
    if before.rows_in_all != after.rows_in_all:
        return before.labels[:0], after.labels[:0]
    if before.ids is None or after.ids is None:
        shared = slice(None if len(before.labels) == len(after.labels) else 0)
        return before.labels[shared], after.labels[shared]
    if np.array_equal(before.ids, after.ids) and (before.ids[1:] > before.ids[:-1]).all():
        return before.labels, after.labels
    _, old_rows, new_rows = np.intersect1d(before.ids, after.ids, True, return_indices=True)
    return before.labels[old_rows], after.labels[new_rows]


def _best_partners(own: Integers, partners: Integers, scores: Integers, n_own: int) -> Integers:
    best, chosen = np.zeros(n_own, np.int64), np.full(n_own, -1)
    np.maximum.at(best, own, scores)
    is_best = scores == best[own]
    chosen[own[is_best]] = partners[is_best]
    return chosen
