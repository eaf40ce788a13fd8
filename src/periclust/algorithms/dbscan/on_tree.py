"""DBSCAN on the tree, for Minkowski norms in any box and for the sphere."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.dbscan.borders import Leaders, attach_borders
from periclust.algorithms.dbscan.cores import take_census
from periclust.algorithms.dbscan.linking import link_cores
from periclust.algorithms.dbscan.numbering import all_noise
from periclust.geometry.checks import as_points
from periclust.geometry.metric import Metric
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.lanes import WIDTH
from periclust.runtime.workers import Workers
from periclust.spatial.nearest import slots_of
from periclust.spatial.screen import Screen
from periclust.spatial.tree import Tree, build_tree
from periclust.spatial.walk import Search


class OnTree(NamedTuple):
    """Each method returns its answer per row of the input; `numbering` explains verdicts."""

    metric: Metric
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
    ) -> Integers:
        search, tree = self._search(workers), self._index(points, workers)
        screen = Screen.between(search, tree, tree)
        census = take_census(search, screen, tree, tree, weights, min_samples)
        cores, verdicts = tree.restricted_to(census.core), all_noise(len(points))
        leaders = link_cores(search, screen, cores, verdicts)
        if rule != "noise":
            fringe = tree.restricted_to(census.fringe)
            attach_borders(search, screen, fringe, cores, leaders, rule, verdicts)
        return verdicts

    def attacher(
        self, cores: Floats, leaders: Integers, rule: str, workers: Workers
    ) -> Callable[[Floats, Workers], Integers]:
        """A function that gives the verdicts of new points, from core points and their leaders."""
        tree = self._index(cores, workers)
        of_slots = leaders.astype(np.uint32).take(tree.rows)
        by_slot = Leaders.of(tree, of_slots, of_slots.reshape(-1, WIDTH).min(axis=1))

        def attach(queries: Floats, workers: Workers) -> Integers:
            asked, verdicts = self._index(queries, workers), all_noise(len(queries))
            search = self._search(workers)
            attach_borders(
                search, Screen.between(search, asked, tree), asked, tree, by_slot, rule, verdicts
            )
            return verdicts

        return attach

    def density_test(
        self, points: Floats, weights: Floats | None, needed: int, workers: Workers
    ) -> Callable[[Floats, Workers], Flags]:
        """A function that says which new points have the needed weight of points within eps."""
        tree = self._index(points, workers)

        def is_dense(queries: Floats, workers: Workers) -> Flags:
            asked, flags = self._index(queries, workers), np.zeros(len(queries), np.bool_)
            search = self._search(workers)
            census = take_census(
                search, Screen.between(search, asked, tree), asked, tree, weights, needed
            )
            flags[asked.rows[slots_of(census.core)]] = True
            return flags

        return is_dense

    def _search(self, workers: Workers) -> Search:
        return Search(*self.metric.neighbourhood(self.eps), workers)

    def _index(self, points: Floats, workers: Workers) -> Tree:
        return build_tree(self.metric.coordinates(points, workers), workers)
