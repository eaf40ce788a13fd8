"""The published way to form groups: every cluster that is not passed on, and each pass's noise."""

import math

import numpy as np

from periclust.algorithms.reduction.dataset import Dataset
from periclust.algorithms.reduction.passes import Groups, PassPlan, PassResult, PassRunner
from periclust.algorithms.reduction.schedule import Schedule, log_ball_volume
from periclust.runtime.arrays import Flags, Floats
from periclust.spatial.counting import WEIGHT_TOLERANCE, weight_within
from periclust.spatial.walk import Search


def group_by_schedule(data: Dataset, runner: PassRunner, schedule: Schedule) -> Groups:
    radii = [eps / data.geometry.unit for eps in schedule.radii]
    limits = [schedule.n_max / WEIGHT_TOLERANCE] * (len(radii) - 1) + [math.inf]
    steps = [
        PassPlan(eps, schedule.min_samples, n_max, is_weighted=True)
        for eps, n_max in zip(radii, limits, strict=True)
    ]
    n_axes = data.count_axes()
    of_point, ks, n_groups = np.full(len(data.points), -1), [], 0
    for number, found in enumerate(runner.run(steps)):
        labels = found.clustering.labels
        is_whole = found.sizes < schedule.n_min * WEIGHT_TOLERANCE
        log_densities = None
        if schedule.needs_density:
            log_densities = _log_densities(found, ~is_whole & ~found.goes_on[:-1], n_axes)
        wanted = np.where(is_whole, math.inf, schedule.k_of_clusters(found.sizes, log_densities))
        wanted = np.append(wanted, schedule.k_of_noise(found.data.weights[labels < 0].sum()))

        n_points = np.roll(np.bincount(labels + 1), -1)
        is_group = ~found.goes_on & (n_points > 0)
        is_group[-1] &= number > 0  # the first pass discards its noise
        numbers = np.where(is_group, n_groups + np.cumsum(is_group) - 1, -1)
        of_point[found.members] = numbers[labels]
        ks.append(np.minimum(wanted, n_points)[is_group])
        n_groups += len(ks[-1])
    return Groups(of_point, np.concatenate(ks).astype(np.int64))


def _log_densities(found: PassResult, is_wanted: Flags, n_axes: int) -> Floats:
    """Per cluster, its core points' mean neighbour count over a ball's volume, if it is wanted."""
    data, (core_rows, labels, n_clusters) = found.data, found.clustering
    log_counts, chosen = np.zeros(n_clusters), np.zeros(len(labels), np.bool_)
    chosen[core_rows] = is_wanted[labels[core_rows]]
    if chosen.any():
        labels, weights = labels[chosen], data.weights[chosen]
        shares = weights / np.bincount(labels, weights)[labels]
        search = Search(*data.as_is.neighbourhood(found.eps), data.workers)
        counts = weight_within(search, data.points, data.weights, chosen)
        means = np.bincount(labels, shares * counts, n_clusters)
        log_counts[is_wanted] = np.log(means[is_wanted])
    return log_counts - log_ball_volume(found.eps * data.geometry.unit, n_axes)
