"""Chooses how to find nearest centres. Every way gives the same labels."""

from periclust.algorithms.kmeans.by_bounds import ByBounds
from periclust.algorithms.kmeans.totals import Assigner
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers


def assigner_for(
    points: Floats, weights: Floats | None, space: Space, workers: Workers
) -> Assigner:
    return ByBounds(points, weights, space, workers)
