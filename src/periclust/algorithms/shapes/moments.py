"""The weight, centre and gyration tensor of clusters that are already whole."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.shapes.members import Members
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers


class Moments(NamedTuple):
    """Per cluster. One without weight has NaN for the rest."""

    weight: Floats
    center: Floats
    radius: Floats
    tensor: Floats


def moments_of(
    whole: Floats, members: Members, weights: Floats | None, workers: Workers
) -> Moments:
    """`whole` and `weights` are per place."""
    n_clusters, n_axes = len(members.labels), whole.shape[1]
    moments = Moments(
        np.empty(n_clusters),
        np.empty((n_clusters, n_axes)),
        np.empty(n_clusters),
        np.empty((n_clusters, n_axes, n_axes)),
    )
    members.over_clusters(
        lambda a, b: _measure(whole, members.starts, weights, moments, a, b), workers
    )
    return moments


@kernel
def _measure(
    whole: Floats,
    starts: Integers,
    weights: Floats | None,
    moments: Moments,
    first_cluster: int,
    stop: int,
) -> None:
    n_axes = whole.shape[1]
    for cluster in range(np.uint64(first_cluster), np.uint64(stop)):
        start, end = np.uint64(starts[cluster]), np.uint64(starts[cluster + np.uint64(1)])
        weight = 0.0
        for place in range(start, end):
            weight += _weight_at(weights, place)
        moments.weight[cluster], per_weight, trace = weight, 1 / weight, 0.0
        for axis in range(n_axes):
            # Summed from a member, so that a cluster far from the origin keeps its digits.
            anchor, total = whole[start, axis], 0.0
            for place in range(start, end):
                total += _weight_at(weights, place) * (whole[place, axis] - anchor)
            center = moments.center[cluster, axis] = anchor + total / weight
            for other in range(axis + 1):
                other_center, total = moments.center[cluster, other], 0.0
                for place in range(start, end):
                    product = (whole[place, axis] - center) * (whole[place, other] - other_center)
                    total += _weight_at(weights, place) * product
                moments.tensor[cluster, axis, other] = total * per_weight
                moments.tensor[cluster, other, axis] = total * per_weight
            trace += total * per_weight
        moments.radius[cluster] = math.sqrt(trace)


@inline
def _weight_at(weights: Floats | None, place: int) -> float:
    if weights is None:
        return 1.0
    return weights[np.uint64(place)]  # type: ignore[no-any-return]
