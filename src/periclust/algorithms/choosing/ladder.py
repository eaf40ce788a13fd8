"""DBSCAN at many values of eps, the *rungs* of a ladder, from one spanning tree.

A border point stays with the core point that reaches it first, so each cluster of a rung lies
within one cluster of the next.
"""

import math
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from periclust.algorithms.choosing.places import Places
from periclust.algorithms.hdbscan.spanning import Edges, first_hosts, spanning_tree
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import kernel
from periclust.spatial.union_find import find

_SPACING = 0.06  # of the rungs, in the logarithm of the volume within eps
_LOWEST_QUANTILE, _LOWEST_EDGE = 0.02, 100  # of the tree's edges; the lower is the first rung
_MOST_IDLE, _MOST_RUNGS = 100, 1000  # rungs in a row at which nothing changes, and rungs in all
_THREE_DIGITS = Context(3, ROUND_CEILING)


class Sweep(NamedTuple):
    """What DBSCAN finds as eps grows. Each field has an entry for each eps.

    Attributes
    ----------
    eps : ndarray
        Ascending.
    clusters : ndarray
        The number of clusters.
    largest_share : ndarray
        The share of all rows that is in the largest cluster.
    noise_share : ndarray
        The share of all rows that is noise.

    Examples
    --------
    >>> from periclust import suggest_eps
    >>> sweep = suggest_eps([[hour] for hour in range(12)], 3, box=12).sweep
    >>> sweep.eps.tolist(), sweep.largest_share.tolist()
    ([1.0], [1.0])
    """

    eps: Floats
    clusters: Integers  # how many
    largest_share: Floats
    noise_share: Floats


class Clusters(NamedTuple):
    """An entry for each cluster of each rung, the lowest rung's first."""

    rungs: Integers
    sizes: Floats  # in rows
    n_places: Integers
    successors: Integers  # the entry that holds it at the next rung; -1 at the last
    members: Integers  # one of its places
    n_on_rim: Integers  # of its places


class Ladder(NamedTuple):
    """The values of eps at which clusters meet, and at which places cease to be noise."""

    edges: Edges  # sorted
    arrivals: Floats  # sorted
    hosts: Integers  # per arrival, a core point of the cluster that it joins
    counts: Floats  # per arrival
    on_rim: Flags  # per arrival

    @classmethod
    def of(cls, places: Places, min_samples: int) -> "Ladder":
        cores = places.reduced_kth(min_samples)
        ends, weights = spanning_tree(places.index, cores)
        hosts, arrivals = first_hosts(places.index, cores)
        by_weight, order = weights.argsort(), arrivals.argsort()
        edges = Edges(ends.take(by_weight, axis=0), places.distances(weights[by_weight]))
        counts, on_rim = places.counts[order].astype(float), places.on_rim[order]
        return cls(edges, places.distances(arrivals[order]), hosts[order], counts, on_rim)

    def rungs(self, least: float, dimension: float) -> Floats:
        """From where the first clusters form, but at least `least`, to where all are one."""
        lengths = self.edges.weights[self.edges.weights > 0]
        if not len(lengths):
            return np.array([round_up(least) or 1.0])
        start = max(least, lengths[min(int(_LOWEST_QUANTILE * len(lengths)), _LOWEST_EDGE)])
        changes = np.log(np.maximum(np.concatenate([[start], lengths, self.arrivals]), start))
        changes = np.unique(np.ceil((changes - changes[0]) * (dimension / _SPACING)))
        numbers = np.unique(np.minimum(changes[:, None] + np.arange(_MOST_IDLE), changes[-1]))
        numbers = np.append(numbers[: -1 : 1 + len(numbers) // _MOST_RUNGS], numbers[-1])
        heights = np.exp(math.log(start) + numbers[1:] * (_SPACING / dimension))
        return np.unique([round_up(eps) for eps in (start, *heights)])

    def climb(self, rungs: Floats, fewest_places: float = math.inf) -> tuple[Sweep, Clusters]:
        """The totals of each rung, and the clusters that have at least `fewest_places`."""
        n_all, n_entries = len(self.hosts), 0
        sweep = Sweep(rungs, np.empty(len(rungs), np.int64), *np.empty((2, len(rungs))))
        while True:  # the first round counts the entries
            numbers, *others = np.full((5, n_entries), -1)
            clusters = Clusters(numbers, np.empty(n_entries), *others)
            growth = _Growth(
                np.arange(n_all, dtype=np.int32), np.zeros(n_all), *np.zeros((4, n_all), np.int64)
            )
            n_entries = _climb(self, growth, float(fewest_places), sweep, clusters)
            if n_entries == len(numbers):
                return sweep, clusters


def round_up(eps: float) -> float:
    """Three digits, so that the printed value gives the same clusters when typed in again."""
    return float(_THREE_DIGITS.create_decimal(repr(float(eps))))


class _Growth(NamedTuple):
    parents: Integers  # union-find over places
    sizes: Floats  # per root; 0 for any other place
    n_places: Integers  # per root
    n_on_rim: Integers  # per root
    roots: Integers  # a list that holds those of all clusters, and some that have merged
    entries: Integers  # per root, its entry at the rung in hand


@kernel
def _climb(
    ladder: Ladder, growth: _Growth, fewest_places: float, sweep: Sweep, clusters: Clusters
) -> int:
    """Count the entries, and write them if there is room."""
    parents, sizes, n_places, n_on_rim, roots, entries = growth
    edge = arrival = n_roots = n_entries = previous = 0
    total = noise = ladder.counts.sum()
    for rung in range(len(sweep.eps)):
        while edge < len(ladder.edges.weights) and ladder.edges.weights[edge] <= sweep.eps[rung]:
            one = find(parents, ladder.edges.ends[edge, 0])
            other = find(parents, ladder.edges.ends[edge, 1])
            heavy, light = (one, other) if sizes[one] >= sizes[other] else (other, one)
            parents[light], sizes[heavy], sizes[light] = heavy, sizes[heavy] + sizes[light], 0.0
            n_places[heavy] += n_places[light]
            n_on_rim[heavy] += n_on_rim[light]
            edge += 1
        while arrival < len(ladder.hosts) and ladder.arrivals[arrival] <= sweep.eps[rung]:
            root = find(parents, ladder.hosts[arrival])
            if not sizes[root]:
                roots[n_roots] = root
                n_roots += 1
            sizes[root] += ladder.counts[arrival]
            n_places[root] += 1
            n_on_rim[root] += ladder.on_rim[arrival]
            noise -= ladder.counts[arrival]
            arrival += 1

        first, n_listed, n_roots, largest = n_entries, n_roots, 0, 0.0
        for root in roots[:n_listed]:
            roots[n_roots], largest = root, max(largest, sizes[root])
            n_roots += sizes[root] > 0
            if sizes[root] and n_places[root] >= fewest_places:
                if len(clusters.sizes):
                    clusters.rungs[n_entries], clusters.sizes[n_entries] = rung, sizes[root]
                    clusters.n_places[n_entries], clusters.members[n_entries] = n_places[root], root
                    clusters.n_on_rim[n_entries], entries[root] = n_on_rim[root], n_entries
                n_entries += 1
        for entry in range(previous, min(first, len(clusters.sizes))):
            clusters.successors[entry] = entries[find(parents, clusters.members[entry])]
        sweep.clusters[rung], previous = n_roots, first
        sweep.largest_share[rung], sweep.noise_share[rung] = largest / total, noise / total
    return n_entries
