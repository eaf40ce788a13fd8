"""Rows made ready for the methods that rank or add up distances, with the limits of those."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.metric import Metric, fit_metric
from periclust.geometry.ruler import Ruler
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers

# Within these, sums and inverses of distances fit into floats.
MAX_SPAN = 1e250  # and its inverse
MIN_POWER = 0.1


class Measured(NamedTuple):
    data: Floats
    weights: Floats | None
    metric: Metric
    coordinates: Floats
    ruler: Ruler

    @classmethod
    def of(cls, X: Any, sample_weight: Any, n_jobs: int | None, **geometry: Any) -> "Measured":
        """`geometry` holds the box, the scale, the metric and its p."""
        data, names = checks.as_points(X)
        weights, workers = checks.as_masses(sample_weight, len(data)), Workers(n_jobs, data.size)
        metric = fit_metric(data, names, weights, workers, **geometry)
        coordinates = metric.coordinates(data, workers)
        return cls(data, weights, metric, coordinates, ruler_for(metric, coordinates))


def ruler_for(metric: Metric, points: Floats, *others: Floats) -> Ruler:
    """A ruler that is exact between any two of these coordinates."""
    ends = [[(column.min(), column.max()) for column in part.T] for part in (points, *others)]
    with np.errstate(over="ignore"):
        extents = np.ptp(ends, axis=(0, 2))
        ruler = Ruler.of(metric, extents)
    require_measurable(metric, ruler, points, extents)
    return ruler


def require_measurable(metric: Metric, ruler: Ruler, coordinates: Floats, extents: Floats) -> None:
    """Refuse coordinates whose distances would overflow, or would mostly vanish."""
    if metric.power < MIN_POWER:
        raise InputError(f"p is {metric.power:g}, but ranking needs p of at least {MIN_POWER}.")
    checks.require_moderate(extents.max(), MAX_SPAN, "The span of X")
    if 2 < metric.power < math.inf:
        sample = coordinates[:: 1 + len(coordinates) // 1000]
        gaps = np.abs(np.diff(sample, axis=0)).max(axis=1)
        shortest_exact = ruler.distances(np.array(sys.float_info.min))
        if gaps.any() and (usual := np.median(gaps[gaps > 0])) < 1e6 * shortest_exact:
            raise InputError(
                f"X spans {extents.max():.3g}, but its rows are mostly some {usual:.3g} apart. To "
                f"the power p={metric.power:g}, floats cannot hold both; drop the far rows."
            )
