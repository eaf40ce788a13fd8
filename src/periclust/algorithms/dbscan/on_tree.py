"""DBSCAN on the tree, for Minkowski norms in any box and for the sphere."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.dbscan.borders import attach_borders
from periclust.algorithms.dbscan.numbering import Clustering, all_noise, leaders_of, number_clusters
from periclust.geometry.checks import as_points
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.lanes import WIDTH
from periclust.runtime.workers import Workers
from periclust.spatial.components import Leaders, components, link
from periclust.spatial.counting import find_dense
from periclust.spatial.screen import Screen
from periclust.spatial.tree import Tree, build_tree, slots_of
from periclust.spatial.walk import Search


class OnTree(NamedTuple):
    """Each method returns its answer per row of the input."""

    geometry: Geometry
    eps: float

    def read(self, X: Any) -> Floats:
        return as_points(X)[0]

    def subset(self, points: Floats, rows: Integers, workers: Workers) -> Floats:
        """What must be kept of some fitted rows to measure new points against them."""
        kept = np.empty((len(rows), points.shape[1]))
        workers.over_rows(
            "Copying", lambda a, b: points.take(rows[a:b], 0, kept[a:b], "clip"), len(rows)
        )
        return kept

    def cluster(
        self, points: Floats, weights: Floats | None, min_samples: int, rule: str, workers: Workers
    ) -> Clustering:
        """Find the core points, link them, and attach the border points."""
        search, tree = self._search(workers), self._index(points, workers)
        screen = Screen.between(search, tree, tree)
        density = find_dense(search, screen, tree, tree, weights, min_samples)
        cores, raw_labels = tree.restricted_to(density.dense), all_noise(len(points), workers)
        leaders = link(search, screen, cores, raw_labels)
        if rule != "noise":
            candidates = tree.restricted_to(density.border_candidates)
            cores = cores.without_copies() if rule == "nearest" else cores
            attach_borders(search, screen, candidates, cores, leaders, rule, raw_labels)
        return number_clusters(raw_labels, workers)

    def components(self, points: Floats, workers: Workers) -> Integers:
        """Friends-of-friends: the lowest row of each row's cluster."""
        return components(self._search(workers), self.geometry.coordinates(points, workers))

    def attacher(
        self, cores: Floats, leaders: Integers, rule: str, workers: Workers
    ) -> Callable[[Floats, Workers], Integers]:
        """A function that gives new points the leader of a core point in reach, or -1."""
        tree = self._index(cores, workers)
        of_slots = leaders.astype(np.uint32).take(tree.rows)
        lowest = of_slots.reshape(-1, WIDTH).min(axis=1)
        by_slot = Leaders(of_slots, tree.fold(np.minimum, lowest, workers))
        tree = tree.without_copies() if rule == "nearest" else tree  # or each would tie anew

        def attach(queries: Floats, workers: Workers) -> Integers:
            asked, raw_labels = self._index(queries, workers), all_noise(len(queries), workers)
            search = self._search(workers)
            attach_borders(
                search, Screen.between(search, asked, tree), asked, tree, by_slot, rule, raw_labels
            )
            return leaders_of(raw_labels)

        return attach

    def density_test(
        self, points: Floats, weights: Floats | None, needed: int, workers: Workers
    ) -> Callable[[Floats, Workers], Flags]:
        """A function that says which new points have the needed weight of points within eps."""
        tree = self._index(points, workers)

        def is_dense(queries: Floats, workers: Workers) -> Flags:
            asked, flags = self._index(queries, workers), np.zeros(len(queries), np.bool_)
            search = self._search(workers)
            density = find_dense(
                search, Screen.between(search, asked, tree), asked, tree, weights, needed
            )
            flags[asked.rows[slots_of(density.dense)]] = True
            return flags

        return is_dense

    def _search(self, workers: Workers) -> Search:
        return Search(*self.geometry.neighbourhood(self.eps), workers)

    def _index(self, points: Floats, workers: Workers) -> Tree:
        return build_tree(self.geometry.coordinates(points, workers), workers)
