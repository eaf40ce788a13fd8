"""The distinct points of a table, each with the weight of all its copies."""

from typing import NamedTuple

import numpy as np

from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.jit import kernel
from periclust.runtime.workers import Workers


class Cloud(NamedTuple):
    points: Floats  # wrapped and scaled, in the order of their first rows
    weights: Floats  # all above 0
    geometry: Geometry
    workers: Workers

    @property
    def as_is(self) -> Geometry:
        """The geometry in which the points are their own coordinates."""
        return Geometry(self.geometry.cell)

    def count_axes(self) -> int:
        """Constant columns do not count: they add no volume."""
        return int((self.points != self.points[0]).any(axis=0).sum())

    def subset(self, members: Integers) -> "Cloud":
        """`members` ascend."""
        if len(members) == len(self.points):
            return self
        points = read_only(self.points.take(members, axis=0))
        return self._replace(points=points, weights=read_only(self.weights.take(members)))


def merge_copies(
    coordinates: Floats, weights: Floats | None, geometry: Geometry, workers: Workers
) -> tuple[Cloud, Integers, Integers]:
    """Also return each point's first row, and each row's point: -1 if the row has no weight."""
    first_rows, point_of, totals = number_copies(coordinates, weights)
    points = coordinates if len(first_rows) == len(coordinates) else coordinates.take(first_rows, 0)
    return Cloud(read_only(points), read_only(totals), geometry, workers), first_rows, point_of


def number_copies(values: Floats, weights: Floats | None) -> tuple[Integers, Integers, Floats]:
    """The first of each set of equal rows, each row's set, and each set's weight."""
    n_rows = len(values)
    weights = read_only(np.ones(n_rows) if weights is None else weights)
    patterns = (values + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
    table = np.full(1 << (2 * n_rows).bit_length(), -1, np.int32)
    point_of, first_rows = np.full(n_rows, -1, np.intp), np.empty(n_rows, np.intp)
    first_rows = first_rows[: _number_distinct(patterns, weights, table, point_of, first_rows)]
    return first_rows, point_of, np.bincount(point_of + 1, weights)[1:].astype(np.float64)


@kernel
def _number_distinct(
    patterns: Integers, weights: Floats, table: Integers, point_of: Integers, first_rows: Integers
) -> int:
    """`table` is a hash table of first rows, in which a row takes the next free place."""
    n_points, last_place = 0, len(table) - 1
    for row in range(len(patterns)):
        if weights[row] == 0:
            continue
        mixed = np.uint64(0)
        for pattern in patterns[row]:
            mixed = (mixed ^ pattern ^ pattern >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        place = np.int64(mixed) & last_place
        while point_of[row] < 0:
            if table[place] < 0:
                table[place] = first_rows[n_points] = row
                point_of[row] = n_points
                n_points += 1
            other, n_equal = table[place], 0
            for axis in range(patterns.shape[1]):
                n_equal += patterns[row, axis] == patterns[other, axis]
            if n_equal == patterns.shape[1]:
                point_of[row] = point_of[other]
            place = (place + 1) & last_place
    return n_points
