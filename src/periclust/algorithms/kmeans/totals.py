"""What one pass over the points yields, however it finds their nearest centres."""

from typing import NamedTuple, Protocol

import numpy as np

from periclust.geometry.displacement import shortest_way
from periclust.geometry.folding import subtract_nearest_image
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.intrinsics import add_in_any_order
from periclust.runtime.jit import inline


class Totals(NamedTuple):
    """Per cluster, weighted sums over its points, each at the image nearest to the centre."""

    weights: Floats
    squares: Floats  # of distances from the centre
    offsets: Floats  # of displacements from the centre

    @classmethod
    def zeros(cls, n_clusters: int, n_axes: int) -> "Totals":
        return cls(np.zeros(n_clusters), np.zeros(n_clusters), np.zeros((n_clusters, n_axes)))

    @classmethod
    def sum(cls, parts: list["Totals"]) -> "Totals":
        """Added in order, so that the rounding does not depend on the threads."""
        with np.errstate(over="ignore", invalid="ignore"):  # rows to predict can be anywhere
            for part in parts[1:]:
                for whole, more in zip(parts[0], part, strict=True):
                    whole += more
        return parts[0]


@inline
def squared_step(
    space: Space, starts: Floats, start: int, ends: Floats, end: int, step: Floats
) -> float:
    """Write the shortest step from one row to another, and return its squared length."""
    for axis in range(len(step)):
        step[axis] = shortest_way(ends[end, axis] - starts[start, axis], space.periods[axis])
    subtract_nearest_image(space.folding, step)
    return square_of(step)  # apart, each loop turns into vectors


@inline
def square_of(vector: Floats) -> float:
    square = 0.0
    for axis in range(len(vector)):
        square = add_in_any_order(square, vector[axis] * vector[axis])
    return square


@inline
def add_point(totals: Totals, center: int, weight: float, step: Floats, square: float) -> None:
    totals.weights[center] += weight
    totals.squares[center] += weight * square
    for axis in range(len(step)):
        totals.offsets[center, axis] += weight * step[axis]


class Assigner(Protocol):
    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        """Give each point to its nearest centre, the first of equals.

        Fill `labels` if given; the offsets may then be left out.
        """
