"""Step one: DBSCAN with a shrinking eps, each pass on the clusters that were too large before."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from periclust.algorithms.dbscan.numbering import Clustering
from periclust.algorithms.dbscan.on_tree import OnTree
from periclust.algorithms.reduction.dataset import Dataset
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.progress import reporting_within


class PassPlan(NamedTuple):
    """What a pass is to do."""

    eps: float
    min_samples: int
    n_max: float  # larger clusters go on
    is_weighted: bool  # or else every distinct point counts once


class PassResult(NamedTuple):
    """What a pass found."""

    eps: float
    members: Integers  # the points that took part
    data: Dataset  # of those alone
    clustering: Clustering
    sizes: Floats  # per cluster
    goes_on: Flags  # per cluster, and last for the noise


class Pass(NamedTuple):
    """The record of a pass. Rows are the input's, whatever their weights."""

    eps: float
    n_rows: int  # that took part
    n_clusters: int
    n_noise: int  # rows in no cluster
    n_passed_on: int  # rows in clusters that were too large
    n_discarded: int
    n_kept: int  # rows of the output that come from this pass


class Groups(NamedTuple):
    """The sets of points that are thinned each by itself."""

    of_point: Integers  # -1 if discarded
    ks: Integers  # per group, how many points it keeps


class PassRunner:
    """Runs the passes, and remembers in which each point ended."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._passes: list[tuple[float, int]] = []
        self.last_pass = np.zeros(len(data.points), np.int32)
        self.is_noise = np.zeros(len(data.points), np.bool_)

    def run(self, steps: Sequence[PassPlan]) -> Iterator[PassResult]:
        """Begin with all points. Stop when none is passed on."""
        members, data = np.arange(len(self._data.points)), self._data
        for number, step in enumerate(steps):
            weights = data.weights if step.is_weighted and (data.weights != 1).any() else None
            with reporting_within(f"Pass {number + 1} of up to {len(steps)}"):
                clustering = OnTree(data.as_is, step.eps).cluster(
                    data.points, weights, step.min_samples, "first", data.workers
                )
            labels = clustering.labels
            sizes = np.bincount(labels + 1, weights)[1:].astype(float)
            goes_on = np.append(sizes > step.n_max, False)
            self._passes.append((step.eps, clustering.n_clusters))
            self.last_pass[members], self.is_noise[members] = number, labels < 0
            yield PassResult(step.eps, members, data, clustering, sizes, goes_on)
            passed_on = np.flatnonzero(goes_on[labels])
            if not len(passed_on):
                return
            members, data = members[passed_on], data.subset(passed_on)

    def denoising_record(self, n_copies: Integers) -> Pass:
        """Of a lone pass that discards its noise, and whose clusters go on to other passes."""
        ((eps, n_clusters),), n_rows = self._passes, int(n_copies.sum())
        n_noise, eps = int(n_copies[self.is_noise].sum()), eps * self._data.geometry.unit
        return Pass(eps, n_rows, n_clusters, n_noise, n_rows - n_noise, n_noise, 0)

    def records(self, n_copies: Integers, groups: Groups, kept: Integers) -> list[Pass]:
        """`n_copies` holds the rows at each point, and `kept` the points of the output."""

        def per_pass(counts: Integers) -> Integers:
            return np.bincount(self.last_pass, counts, len(self._passes)).astype(np.int64)

        ended, noise = per_pass(n_copies), per_pass(n_copies * self.is_noise)
        discarded = per_pass(n_copies * (groups.of_point < 0))
        n_kept = np.bincount(self.last_pass[kept], minlength=len(self._passes))
        entered = ended[::-1].cumsum()[::-1]
        counts = np.column_stack([entered, noise, entered - ended, discarded, n_kept]).tolist()
        return [
            Pass(eps * self._data.geometry.unit, n_rows, n_clusters, *others)
            for (eps, n_clusters), (n_rows, *others) in zip(self._passes, counts, strict=True)
        ]
