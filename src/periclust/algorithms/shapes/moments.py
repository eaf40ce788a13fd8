"""The weight, centre and gyration tensor of clusters that are already whole."""

import math
from typing import NamedTuple

import numpy as np

from periclust.algorithms.shapes.members import Members, Run, by_large_cluster, over_runs
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers


class Moments(NamedTuple):
    """Per cluster. One without weight has NaN for the rest."""

    weight: Floats
    center: Floats
    radius: Floats
    tensor: Floats  # of no axes, if it is not wanted


def moments_of(
    whole: Floats, members: Members, weights: Floats | None, has_tensor: bool, workers: Workers
) -> Moments:
    """`whole` and `weights` are per place."""
    n_axes, runs = whole.shape[1], members.runs

    def empty(n: int) -> Moments:
        tensor = np.empty((n, n_axes * has_tensor, n_axes * has_tensor))
        return Moments(np.empty(n), np.empty((n, n_axes)), np.empty(n), tensor)

    def measure(run: Run) -> Moments | None:
        own = empty(1) if run.is_part else Moments(*(field[run.clusters] for field in moments))
        _measure(whole, run.starts, weights, own)
        return own if run.is_part else None

    def combine(index: int, _: int) -> None:
        cluster, parts = large[index]
        for field, value in zip(moments, _combined([*filter(None, parts)]), strict=True):
            field[cluster] = value

    moments = empty(len(members.labels))
    large = list(by_large_cluster(runs, over_runs(measure, runs, workers)).items())
    workers.map("Measuring clusters", combine, len(large), 1)
    return moments


def _combined(parts: list[Moments]) -> tuple[Floats, ...]:
    """By the theorem of parallel axes."""
    if not (weighty := [part for part in parts if part.weight[0]]):
        return tuple(field[0] for field in parts[0])
    weights, centers, radii, tensors = map(np.concatenate, zip(*weighty, strict=True))
    shares = weights / weights.sum()
    center = centers[0] + np.einsum("p,pa->a", shares, centers - centers[0])
    offsets = centers - center
    radius = np.sqrt((shares * (radii**2 + (offsets**2).sum(axis=1))).sum())
    offsets = offsets[:, : tensors.shape[1]]
    tensors += offsets[:, :, None] * offsets[:, None, :]
    return weights.sum(), center, radius, np.einsum("p,pab->ab", shares, tensors)


@kernel
def _measure(whole: Floats, starts: Integers, weights: Floats | None, moments: Moments) -> None:
    n_axes, has_tensor = whole.shape[1], moments.tensor.shape[1] > 0
    for cluster in range(np.uint64(len(starts) - 1)):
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
            for other in range(0 if has_tensor else axis, axis + 1):
                other_center, total = moments.center[cluster, other], 0.0
                for place in range(start, end):
                    product = (whole[place, axis] - center) * (whole[place, other] - other_center)
                    total += _weight_at(weights, place) * product
                if has_tensor:
                    moments.tensor[cluster, axis, other] = total * per_weight
                    moments.tensor[cluster, other, axis] = total * per_weight
            trace += total * per_weight
        moments.radius[cluster] = math.sqrt(trace)


@inline
def _weight_at(weights: Floats | None, place: int) -> float:
    if weights is None:
        return 1.0
    return weights[np.uint64(place)]  # type: ignore[no-any-return]
