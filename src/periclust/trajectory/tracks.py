"""Follows clusters from frame to frame by the members that they share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from periclust.geometry import checks
from periclust.runtime.arrays import Integers
from periclust.trajectory.clustering import Clustered

KINDS = ("death", "merge", "birth", "split")


class Event(NamedTuple):
    """A track ends or starts.

    Attributes
    ----------
    kind : str
        "death" or "merge" for one that ends; "birth" or "split" for one that starts.
    track : int
        That track.
    other : int
        The track that it merges into or splits from, or -1.
    size : int
        The last size of a track that ends, or the first of one that starts.

    Examples
    --------
    >>> from periclust.trajectory import follow
    >>> *_, step = follow([([[0.25], [9.5]], 12), ([[0.25], [9.5]], 10)], eps=1)
    >>> step.events
    [Event(kind='merge', track=1, other=0, size=1)]
    """

    kind: str
    track: int
    other: int
    size: int


class Step(NamedTuple):
    """A clustered frame and its place in the run.

    Attributes
    ----------
    clusters : Clustered
        The frame's labels, sizes and shapes.
    tracks : ndarray of shape (n_clusters,)
        The track of each cluster, which stays its own from frame to frame.
    changes : ndarray of shape (n_events, 4)
        The `events` as rows, with the kinds death, merge, birth and split as 0 to 3.

    Examples
    --------
    >>> from periclust.trajectory import follow
    >>> *_, step = follow([([[0.25], [9.5]], 12), ([[0.25], [9.5]], 10)], eps=1)
    >>> step.clusters.sizes.tolist(), step.tracks.tolist()
    ([2], [0])
    """

    clusters: Clustered
    tracks: Integers
    changes: Integers

    @property
    def events(self) -> Sequence[Event]:
        """What has happened since the frame before."""
        return [Event(KINDS[kind], *rest) for kind, *rest in self.changes.tolist()]


class _Known(NamedTuple):
    """Clusters, and the atoms that were last seen in them."""

    ids: Integers
    rows_in_all: int | None  # ids that only number rows hold while this stays the same
    labels: Integers
    sizes: Integers

    @classmethod
    def of(cls, clusters: Clustered) -> "_Known":
        if clusters.ids is None:
            n_rows = len(clusters.labels)
            return cls(np.arange(n_rows), n_rows, clusters.labels, clusters.sizes)
        return cls(clusters.ids, clusters.rows_in_all, clusters.labels, clusters.sizes)

    def and_(self, earlier: "_Known", clusters: Integers) -> "_Known":
        """With some earlier clusters, none of whose atoms is in one of these."""
        labels = np.full(len(earlier.sizes) + 1, -1)
        labels[clusters] = len(self.sizes) + np.arange(len(clusters))
        labels = np.concatenate([self.labels, labels[earlier.labels]])
        ids, sizes = np.concatenate([self.ids, earlier.ids]), [self.sizes, earlier.sizes[clusters]]
        return _Known(
            ids[labels >= 0], self.rows_in_all, labels[labels >= 0], np.concatenate(sizes)
        )


class Tracker:
    """Takes clustered frames in order, and remembers only the last.

    An old cluster's *heir* is the new one that got most of its members, and a new cluster's
    *source* is the old one that gave it most. A track goes on where the two agree.

    Parameters
    ----------
    gap : int, default=0
        A cluster that vanishes is remembered for so many frames, and may go on after them.

    Examples
    --------
    >>> from periclust.trajectory import Frame, cluster_frame
    >>> frames = [Frame([[0.0], [x]]) for x in (1, 5, 1)]
    >>> found, tracker = [cluster_frame(f, 1, min_cluster_size=2) for f in frames], Tracker(gap=1)
    >>> [tracker.follow(clusters).tracks.tolist() for clusters in found]
    [[0], [], [0]]
    """

    def __init__(self, gap: int = 0) -> None:
        self.n_tracks, self._gap = 0, checks.number_within(gap, 0, math.inf, "gap")
        self._known: _Known | None = None
        self._tracks = self._absences = np.empty(0, np.int64)  # per known cluster

    def follow(self, clusters: Clustered) -> Step:
        """Take the next frame.

        Parameters
        ----------
        clusters : Clustered
            What `cluster_frame` returned.

        Returns
        -------
        step : Step
            Those clusters with their tracks, and the events since the frame before.
        """
        n_new, before, known = len(clusters.sizes), self._known, _Known.of(clusters)
        old_tracks, absences = self._tracks, self._absences
        self._known, self._absences = known, np.zeros(n_new, np.int64)
        if before is None:
            self.n_tracks, self._tracks = n_new, np.arange(n_new)
            return Step(clusters, self._tracks, np.empty((0, 4), np.int64))
        heirs, sources = _heirs_and_sources(before, known)
        is_away = (heirs < 0) & (absences < self._gap) & (before.rows_in_all == known.rows_in_all)
        # A last entry answers for -1, which stands for no cluster.
        ended = ((np.append(sources, -1)[heirs] != np.arange(len(heirs))) & ~is_away).nonzero()[0]
        started = (np.append(heirs, -1)[sources] != np.arange(n_new)).nonzero()[0]
        self._tracks = tracks = np.append(old_tracks, -1)[sources]
        split_from = tracks[started]
        tracks[started] = self.n_tracks + np.arange(len(started))
        merged_into = np.append(tracks, -1)[heirs[ended]]
        self.n_tracks += len(started)
        if len(away := is_away.nonzero()[0]):
            self._known, self._tracks = (
                known.and_(before, away),
                np.append(tracks, old_tracks[away]),
            )
            self._absences = np.append(self._absences, absences[away] + 1)

        endings = merged_into >= 0, old_tracks[ended], merged_into, before.sizes[ended]
        beginnings = 2 + (split_from >= 0), tracks[started], split_from, clusters.sizes[started]
        return Step(clusters, tracks, np.concatenate([endings, beginnings], axis=1).T)


def _heirs_and_sources(before: _Known, after: _Known) -> tuple[Integers, Integers]:
    old, new = _labels_of_shared_atoms(before, after)
    n_old, n_new, n_atoms = len(before.sizes), len(after.sizes), len(old)
    is_clustered = (old >= 0) & (new >= 0)
    old, new = old[is_clustered], new[is_clustered]
    _, firsts, counts = np.unique(old * n_new + new, return_index=True, return_counts=True)
    scores = counts * n_atoms - firsts  # among equal shares, the one with the lowest id wins
    old, new = old[firsts], new[firsts]
    return _best_partners(old, new, scores, n_old), _best_partners(new, old, scores, n_new)


def _labels_of_shared_atoms(before: _Known, after: _Known) -> tuple[Integers, Integers]:
    """In the order of their ids."""
    if before.rows_in_all != after.rows_in_all:
        return before.labels[:0], after.labels[:0]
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
