"""The distinct points of a table, each with the weight of all its copies."""

from typing import NamedTuple

import numpy as np

from periclust.algorithms.distinct import distinct_rows
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

_LEAST_SHARE = 1e-100  # products with squared steps must not vanish


class Dataset(NamedTuple):
    points: Floats  # wrapped and scaled, in the order of their first rows
    weights: Floats  # all above 0
    geometry: Geometry
    workers: Workers

    @property
    def as_is(self) -> Geometry:
        """The geometry in which the points are their own coordinates."""
        return Geometry(self.geometry.cell)

    def shares(self) -> Floats:
        """The weights beside the greatest."""
        return np.asarray(np.maximum(self.weights / self.weights.max(), _LEAST_SHARE))

    def count_axes(self) -> int:
        """Constant columns do not count: they add no volume."""
        first, varies = self.points[0], (self.points[:100] != self.points[0]).any(axis=0)
        return int(varies.sum() + (self.points[:, ~varies] != first[~varies]).any(axis=0).sum())

    def subset(self, members: Integers) -> "Dataset":
        """`members` ascend."""
        if len(members) == len(self.points):
            return self
        points = read_only(self.points.take(members, axis=0))
        return self._replace(points=points, weights=read_only(self.weights.take(members)))


def merge_copies(
    coordinates: Floats, weights: Floats | None, geometry: Geometry, workers: Workers
) -> tuple[Dataset, Integers, Integers]:
    """Also return each point's first row, and each row's point: -1 if the row has no weight."""
    first_rows, point_of, totals = distinct_rows(coordinates, weights)
    points = coordinates if len(first_rows) == len(coordinates) else coordinates.take(first_rows, 0)
    return Dataset(read_only(points), read_only(totals), geometry, workers), first_rows, point_of
