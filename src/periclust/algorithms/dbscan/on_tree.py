"""DBSCAN on the tree, for Minkowski norms in any box and for the sphere."""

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
        census = take_census(search, tree, tree, weights, min_samples)
        cores, verdicts = tree.restricted_to(census.core), all_noise(len(points))
        leaders = link_cores(search, cores, verdicts)
        if rule != "noise":
            attach_borders(
                search, tree.restricted_to(census.fringe), cores, leaders, rule, verdicts
            )
        return verdicts

    def attach(
        self, queries: Floats, cores: Floats, leaders: Integers, rule: str, workers: Workers
    ) -> Integers:
        """The verdicts of new points, given the core points and their leaders."""
        tree, verdicts = self._index(cores, workers), all_noise(len(queries))
        of_slots = leaders.astype(np.uint32).take(tree.rows)
        by_slot = Leaders.of(tree, of_slots, of_slots.reshape(-1, WIDTH).min(axis=1))
        search = self._search(workers)
        attach_borders(search, self._index(queries, workers), tree, by_slot, rule, verdicts)
        return verdicts

    def is_dense(
        self, queries: Floats, points: Floats, weights: Floats | None, needed: int, workers: Workers
    ) -> Flags:
        """Whether the points within eps of each query weigh as much as is needed."""
        asked, tree = self._index(queries, workers), self._index(points, workers)
        census = take_census(self._search(workers), asked, tree, weights, needed)
        by_slot = np.unpackbits(census.core.astype("<u2").view(np.uint8), bitorder="little")
        return np.bincount(asked.rows[by_slot == 1], minlength=len(queries)) > 0

    def _search(self, workers: Workers) -> Search:
        return Search(*self.metric.neighbourhood(self.eps), workers)

    def _index(self, points: Floats, workers: Workers) -> Tree:
        return build_tree(self.metric.coordinates(points, workers), workers)
