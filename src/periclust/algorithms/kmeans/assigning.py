"""Chooses how to find nearest centres. Every way gives the same labels."""

from periclust.algorithms.kmeans.by_bounds import ByBounds
from periclust.algorithms.kmeans.by_pairs import ByPairs
from periclust.algorithms.kmeans.by_tree import ByTree
from periclust.algorithms.kmeans.over_images import OverImages
from periclust.algorithms.kmeans.totals import Assigner
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers


def assigner_for(
    points: Floats,
    weights: Floats | None,
    geometry: Geometry,
    n_clusters: int,
    workers: Workers,
    *,
    is_iterated: bool,
) -> Assigner:
    (n_rows, n_axes), space = points.shape, geometry.space._replace(shifts=None, folding=None)
    n_centers = n_clusters if geometry.space.shifts is None else 2**n_axes * n_clusters
    per_row = n_centers * n_axes  # the cost of measuring every pair
    if (
        geometry.space.folding is not None
        and n_clusters * (n_rows if is_iterated else 1000) < 25_000
    ):
        return ByPairs(points, weights, geometry.space, workers)
    assigner: Assigner
    if n_rows * per_row < 150_000 or (per_row < 150 and not is_iterated):
        assigner = ByPairs(points, weights, space, workers)
    elif n_axes <= 3 or (n_axes == 4 and is_iterated and n_rows >= 1000 * n_centers):
        assigner = ByTree(points, weights, space, workers)  # boxes prune when axes are few
    else:
        assigner = ByBounds(points, weights, space, workers)
    if geometry.space.shifts is None:
        return assigner
    return OverImages(assigner, geometry.cell, geometry.space.shifts)
