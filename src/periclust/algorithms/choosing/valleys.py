"""Which clusters of a k-means fit are groups of their own, and not pieces of a larger one."""

import numpy as np

from periclust.geometry.cell import Cell
from periclust.geometry.displacement import displacements, pairwise_distances
from periclust.runtime.arrays import Flags, Floats

_NEIGHBOURS = 3  # the nearest centres, towards each of which a valley is sought
_DEPTH = 0.75  # a valley holds at most this share of the rows that the centre does
_SIGMAS = 1.9  # by which it must hold fewer


def parted_clusters(
    points: Floats, centers: Floats, cell: Cell, worth: float
) -> tuple[Flags, Floats]:
    """Whether valleys part each cluster from its neighbours, and its share of the points.

    The ball that holds the inner half of a cluster is moved half way to a neighbouring centre.
    In a valley it holds fewer points. Each point is `worth` so many independent ones.
    """
    distances = pairwise_distances(points, centers, cell)
    labels, own = distances.argmin(axis=1), distances.min(axis=1)
    sizes = np.bincount(labels, minlength=len(centers))
    inner = np.minimum(sizes // 2 + 2, sizes)  # half of a tiny cluster could prove nothing
    middles = sizes.cumsum() - sizes + inner - 1
    radii = own[np.lexsort([own, labels])[middles]]
    at_center = (distances <= radii).sum(axis=0) * (sizes > 0)

    between = np.zeros(len(centers))
    for neighbours in pairwise_distances(centers, centers, cell).argsort().T[1 : 1 + _NEIGHBOURS]:
        halfway = centers + displacements(centers, centers[neighbours], cell) / 2
        inside = pairwise_distances(points, halfway, cell) <= radii
        # A third cluster on the way leaves no direct path.
        nearest = pairwise_distances(halfway, centers, cell).argmin(axis=1)
        is_direct = (nearest == neighbours) | (nearest == np.arange(len(centers)))
        between = np.maximum(between, inside.sum(axis=0) * is_direct)
    is_significant = (at_center - between) ** 2 * worth > _SIGMAS**2 * (at_center + between)
    return is_significant & (between <= _DEPTH * at_center), sizes / len(points)
