"""Forms groups when only the size of the output is given: each pass's noise is a band of density.

Every cluster goes on, however small: a few rows may be all that an earlier reduction left of a
dense clump, and in the band of the sparse rows they would be kept at those rows' expense.

These passes count distinct points, not weights. A row of an earlier reduction stands for a whole
neighbourhood; counted by its weight, it would look like a spot of infinite density.
"""

import math

import numpy as np

from periclust.algorithms.choosing.distances import measure
from periclust.algorithms.reduction.cloud import Cloud
from periclust.algorithms.reduction.passes import Groups, History, Step
from periclust.runtime.arrays import Flags, Floats, Integers

MIN_SAMPLES = 16
_RUNG = 1.5  # from one eps to the next
_MOST_RUNGS = 24
_FEWEST_KEPT = 32  # by a group that is not kept whole
_SAMPLE = 2000  # points whose k-distances set the ladder
_SAMPLE_PER_GROUP = 300
_OUTLIER_FACTOR = 3.0  # times the k-distance that 95% of the points stay within


def group_by_size(
    cloud: Cloud,
    history: History,
    size: int,
    evenness: float,
    denoise: bool | float,
    rng: np.random.Generator,
) -> Groups:
    n_points = len(cloud.points)
    min_samples = min(MIN_SAMPLES, n_points)
    sample = _draw(np.zeros(n_points, np.intp), _SAMPLE, rng)
    curve = _k_distances(cloud, min_samples, sample)
    steps = _ladder(curve, min_samples)
    if denoise:
        eps0 = _OUTLIER_FACTOR * float(np.quantile(curve, 0.95))
        eps0 = eps0 if denoise is True else denoise / cloud.frame.unit
        steps.insert(0, Step(eps0, min_samples, 0, is_weighted=True))
    for _ in history.run(steps):
        pass

    members = np.flatnonzero(history.last_pass >= bool(denoise))
    of_point = np.full(n_points, -1)
    if not len(members):
        return Groups(of_point, np.empty(0, np.int64))
    rungs = (history.last_pass + ~history.is_noise)[members]  # the last clusters are a band too
    bands = (np.cumsum(np.bincount(rungs) > 0) - 1)[rungs]
    dimension = _dimension(cloud, curve, min_samples, sample)
    log_claims = _log_claims(cloud.subset(members), bands, dimension, evenness, rng)
    sizes = np.bincount(bands)
    ks = _share_out(size, log_claims, sizes)
    group_of = _join_bands(ks, sizes)
    of_point[members] = group_of[bands]
    return Groups(of_point, np.bincount(group_of, ks).astype(np.int64))


def _draw(groups: Integers, count: int, rng: np.random.Generator) -> Flags:
    """About `count` points of each group, and at least its first."""
    sizes = np.bincount(groups)
    chosen = rng.random(len(groups)) * sizes[groups] < count
    chosen[[(groups == group).argmax() for group in range(len(sizes))]] = True
    return chosen


def _k_distances(cloud: Cloud, k: int, chosen: Flags) -> Floats:
    found = measure(cloud.points, cloud.metric, min(k, len(chosen)), cloud.workers, chosen=chosen)
    return np.maximum(found, 1e-150)  # a lone point has 0, which is no radius


def _ladder(curve: Floats, min_samples: int) -> list[Step]:
    """Radii that fall geometrically through the k-distances."""
    low, high = np.quantile(curve, [0.02, 0.995])
    n_rungs = np.clip(math.ceil(math.log(high / low) / math.log(_RUNG)), 1, _MOST_RUNGS)
    *radii, last = np.geomspace(high, low, n_rungs, endpoint=False).tolist()
    steps = [Step(eps, min_samples, 0, is_weighted=False) for eps in radii]
    return [*steps, Step(last, min_samples, math.inf, is_weighted=False)]


def _dimension(cloud: Cloud, curve: Floats, k: int, sample: Flags) -> float:
    """In how many directions the points spread: the power by which counts grow with distance."""
    n_axes, fewer = cloud.count_axes(), k // 4 + 1
    growth = float(np.log(curve / _k_distances(cloud, fewer, sample)).mean())
    # Among random points in D dimensions, log(distance) grows by 1 / (D j) after the j-th nearest.
    expected = sum(1 / rank for rank in range(max(fewer - 1, 1), k - 1))
    return float(np.clip(expected / growth, 1, n_axes)) if growth > 0 else n_axes


def _log_claims(
    cloud: Cloud, groups: Integers, dimension: float, evenness: float, rng: np.random.Generator
) -> Floats:
    """Each group's weight^(1 - evenness) * volume^evenness, up to a common factor."""
    chosen = _draw(groups, _SAMPLE_PER_GROUP, rng)
    log_radii = np.log(_k_distances(cloud, MIN_SAMPLES, chosen))
    log_means = []
    for group in range(groups.max() + 1):
        powers = evenness * dimension * log_radii[groups[chosen] == group]
        log_means.append(np.logaddexp.reduce(powers) - math.log(len(powers)))
    log_weights, log_sizes = np.log(np.bincount(groups, cloud.weights)), np.log(np.bincount(groups))
    return np.asarray((1 - evenness) * log_weights + evenness * log_sizes + log_means)


def _share_out(size: int, log_claims: Floats, n_points: Integers) -> Integers:
    """Whole numbers up to `n_points` that add up to `size`, otherwise in proportion."""
    if size >= n_points.sum():
        return n_points

    def quotas(log_factor: float) -> Floats:
        return np.asarray(np.exp(np.minimum(log_factor + log_claims, np.log(n_points))))

    low, high = -np.logaddexp.reduce(log_claims) - 1, math.log(size) - log_claims.min()
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if quotas(middle).sum() <= size else (low, middle)
    ks = quotas(low).astype(np.int64)
    remainders = np.where(ks < n_points, quotas(low) - ks, -1)
    ks[np.argsort(-remainders, kind="stable")[: size - ks.sum()]] += 1
    return ks


def _join_bands(ks: Integers, sizes: Integers) -> Integers:
    """Each band's group. A band is a shell round every clump, which a few rows cannot stand for."""
    group_of, group, k, size = np.empty(len(ks), np.intp), 0, 0, 0
    for band in range(len(ks)):
        group_of[band], k, size = group, k + ks[band], size + sizes[band]
        if k >= min(_FEWEST_KEPT, size):
            group, k, size = group + 1, 0, 0
    return np.minimum(group_of, max(group - 1, 0))  # an unfinished group joins the one before
