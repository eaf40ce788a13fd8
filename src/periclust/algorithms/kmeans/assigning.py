"""Chooses how to find nearest centres. Every way gives the same labels."""

from periclust.algorithms.kmeans.by_bounds import ByBounds
from periclust.algorithms.kmeans.by_tree import ByTree
from periclust.algorithms.kmeans.frame import Frame
from periclust.algorithms.kmeans.totals import Assigner
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers


def assigner_for(
    points: Floats,
    weights: Floats | None,
    frame: Frame,
    n_clusters: int,
    workers: Workers,
    *,
    is_iterated: bool,
) -> Assigner:
    n_rows, n_axes = points.shape
    # Boxes prune when there are few axes and each cluster holds many of them.
    boxes_prune = n_axes <= 4 and n_rows >= max(10_000, n_clusters * 3**n_axes)
    if frame.cell.vectors is None and boxes_prune and (is_iterated or n_clusters > 200):
        return ByTree(points, weights, frame.space, workers)
    return ByBounds(points, weights, frame.cell, frame.space, workers)
