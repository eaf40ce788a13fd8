"""Forms groups when only the size of the output is given: each pass's noise is a band of density.

Every cluster goes on, however small: a few rows may be all that an earlier reduction left of a
dense clump, and in the band of the sparse rows they would be kept at those rows' expense.

These passes count distinct points, not weights. A row of an earlier reduction stands for a whole
neighbourhood; counted by its weight, it would look like a spot of infinite density.
"""

import math

import numpy as np

from periclust.algorithms.choosing.distances import reduced_kth
from periclust.algorithms.reduction.dataset import Dataset
from periclust.algorithms.reduction.passes import Groups, PassPlan, PassRunner
from periclust.algorithms.reduction.sharing import quotas, share_out
from periclust.algorithms.reduction.strata import Strata
from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.spatial.nearest import Index

MIN_SAMPLES = 16
_RUNG, _ROUGH_RUNG = 1.5, 2.5  # from one eps to the next
_MOST_RUNGS = 24
_FEWEST_KEPT = 32  # by a group that is not kept whole
_SAMPLE = 2000  # points whose k-distances set the ladder
_SAMPLE_PER_GROUP = 300
_ROUGH_SHARE = 0.25  # of those samples
# Times 1 - evenness, of what a band's weight alone would give it. In many columns, the volume of
# the sparse bands would leave the others nothing.
_LEAST_SHARE = 0.8
_OUTLIER_FACTOR = 3.0  # times the k-distance that 95% of the points stay within


def find_outliers(data: Dataset, denoise: bool | float, rng: np.random.Generator) -> PassRunner:
    """A pass whose noise is to be discarded. `denoise` is its radius, or True."""
    min_samples, runner = min(MIN_SAMPLES, len(data.points)), PassRunner(data)
    if isinstance(denoise, bool | np.bool_):
        sample = _draw(np.zeros(len(data.points), np.intp), _SAMPLE, rng)
        index = Index.of(data.points, data.as_is, data.workers)
        eps = _OUTLIER_FACTOR * float(np.quantile(_k_distances(index, min_samples, sample), 0.95))
    else:
        eps = denoise / data.geometry.unit
    next(runner.run([PassPlan(eps, min_samples, 0, is_weighted=True)]))
    return runner


def group_by_size(
    data: Dataset,
    runner: PassRunner,
    strata: Strata,
    size: int,
    evenness: float,
    rng: np.random.Generator,
    is_rough: bool = False,
    plain_size: float | None = None,
) -> Groups:
    """`is_rough` if more rows will follow where they are needed: bands are few, and may starve.

    `plain_size` is what these points would keep by their weight alone, if they are part of a table.
    """
    n_points = len(data.points)
    min_samples, is_wild = min(MIN_SAMPLES, n_points), strata.is_wild[strata.of_point]
    index = Index.of(data.points, data.as_is, data.workers)
    share = _ROUGH_SHARE if is_rough else 1
    sample = _draw(is_wild.astype(np.intp), share * _SAMPLE, rng) & ~is_wild
    curve, fewer = (_k_distances(index, k, sample) for k in (min_samples, min_samples // 4 + 1))
    for _ in runner.run(_ladder(curve, min_samples, _ROUGH_RUNG if is_rough else _RUNG)):
        pass

    rungs = np.where(is_wild, 0, 1 + runner.last_pass + ~runner.is_noise)
    bands = (np.cumsum(np.bincount(rungs) > 0) - 1)[rungs]  # the last clusters are a band too
    dimension = _dimension(data.count_axes(), curve / fewer, min_samples)
    chosen = _draw(bands, share * _SAMPLE_PER_GROUP, rng)
    log_volumes = dimension * np.log(_k_distances(index, MIN_SAMPLES, chosen))
    log_claims = _log_claims(data, bands, chosen, log_volumes, evenness)

    shape = len(strata.is_wild), len(log_claims)
    parts = np.ravel_multi_index((strata.of_point, bands), shape)
    sizes = np.bincount(parts, minlength=math.prod(shape)).reshape(shape)
    weights = np.bincount(parts, data.weights, sizes.size).astype(float).reshape(shape)
    least = 0 if is_rough else min(_LEAST_SHARE * (1 - evenness) * (plain_size or size), size - 1)
    ks = _share_among_parts(size, log_claims, weights, sizes, strata, least)
    group_of, n_groups = np.empty(shape, np.intp), 0
    for stratum in range(len(ks)):
        group_of[stratum] = n_groups + _join_bands(ks[stratum], sizes[stratum])
        n_groups = group_of[stratum, -1] + 1
    return Groups(group_of.ravel()[parts], np.bincount(group_of.flat, ks.flat).astype(np.int64))


def _draw(groups: Integers, count: float, rng: np.random.Generator) -> Flags:
    """About `count` points of each group, and at least its first."""
    sizes = np.bincount(groups)
    chosen = rng.random(len(groups)) * sizes[groups] < count
    chosen[[(groups == group).argmax() for group in range(len(sizes))]] = True
    return chosen


def _k_distances(index: Index, k: int, chosen: Flags) -> Floats:
    found = index.ruler.distances(reduced_kth(index, min(k, len(chosen)), len(chosen), chosen))
    return np.maximum(found, 1e-150)  # a lone point has 0, which is no radius


def _ladder(curve: Floats, min_samples: int, rung: float) -> list[PassPlan]:
    """Radii that fall geometrically through the k-distances."""
    low, high = np.quantile(curve, [0.02, 0.995])
    n_rungs = np.clip(math.ceil(math.log(high / low) / math.log(rung)), 1, _MOST_RUNGS)
    *radii, last = np.geomspace(high, low, n_rungs, endpoint=False).tolist()
    steps = [PassPlan(eps, min_samples, 0, is_weighted=False) for eps in radii]
    return [*steps, PassPlan(last, min_samples, math.inf, is_weighted=False)]


def _dimension(n_axes: int, growths: Floats, k: int) -> float:
    """In how many directions the points spread: the power by which counts grow with distance."""
    fewer, growth = k // 4 + 1, float(np.log(growths).mean())
    # Among random points in D dimensions, log(distance) grows by 1 / (D j) after the j-th nearest.
    expected = sum(1 / rank for rank in range(max(fewer - 1, 1), k - 1))
    return float(np.clip(expected / growth, 1, n_axes)) if growth > 0 else n_axes


def _log_claims(
    data: Dataset, groups: Integers, chosen: Flags, log_volumes: Floats, evenness: float
) -> Floats:
    """Each group's weight^(1 - evenness) * volume^evenness, up to a common factor."""
    log_means = []
    for group in range(groups.max() + 1):
        powers = evenness * log_volumes[groups[chosen] == group]
        log_means.append(np.logaddexp.reduce(powers) - math.log(len(powers)))
    log_weights, log_sizes = np.log(np.bincount(groups, data.weights)), np.log(np.bincount(groups))
    return np.asarray((1 - evenness) * log_weights + evenness * log_sizes + log_means)


def _share_among_parts(
    size: int,
    log_claims: Floats,
    weights: Floats,
    sizes: Integers,
    strata: Strata,
    reserved: float,
) -> Integers:
    """How many points to keep of each stratum in each band. Up to `reserved` go by weight."""
    is_used = sizes > 0
    shares = np.maximum(weights / weights.sum(), 1e-300) * is_used
    least, most = strata.limits(size, shares.sum(axis=1), sizes.sum(axis=1))
    with np.errstate(divide="ignore"):
        of_parts = log_claims + np.log(shares / shares.sum(axis=0))
    wanted = np.zeros(sizes.shape)
    floors, ceilings = reserved * shares, np.minimum(sizes, most[:, None])
    wanted[is_used] = quotas(size, of_parts[is_used], floors[is_used], ceilings[is_used])
    wanted = np.maximum(wanted, 1e-300)
    ks = np.zeros(sizes.shape, np.int64)
    for stratum, k in enumerate(share_out(size, np.log(wanted.sum(axis=1)), least, most)):
        used = stratum, is_used[stratum]
        ks[used] = share_out(k, np.log(wanted[used]), 0, sizes[used])
    return ks


def _join_bands(ks: Integers, sizes: Integers) -> Integers:
    """Each band's group. A band is a shell round every clump, which a few rows cannot stand for."""
    group_of, group, k, size = np.empty(len(ks), np.intp), 0, 0, 0
    for band in range(len(ks)):
        group_of[band], k, size = group, k + ks[band], size + sizes[band]
        if size and k >= min(_FEWEST_KEPT, size):
            group, k, size = group + 1, 0, 0
    return np.minimum(group_of, max(group - 1, 0))  # an unfinished group joins the one before
