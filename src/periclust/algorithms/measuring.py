"""A user's rows made ready for methods that add up distances: the silhouette and k-medoids."""

from typing import Any, NamedTuple

import numpy as np

from periclust.geometry import checks
from periclust.geometry.metric import Metric, fit_metric
from periclust.geometry.ruler import Ruler
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers


class Measured(NamedTuple):
    data: Floats
    weights: Floats | None
    metric: Metric
    coordinates: Floats
    ruler: Ruler


def measure(
    X: Any, sample_weight: Any, *, box: Any, scale: Any, metric: Any, p: Any, n_jobs: int | None
) -> Measured:
    data, names = checks.as_points(X)
    weights, workers = checks.as_masses(sample_weight, len(data)), Workers(n_jobs, data.size)
    fitted = fit_metric(data, names, weights, workers, box=box, scale=scale, metric=metric, p=p)
    coordinates = fitted.coordinates(data, workers)
    return Measured(data, weights, fitted, coordinates, ruler_for(fitted, coordinates))


def ruler_for(metric: Metric, *coordinates: Floats) -> Ruler:
    """A ruler that is exact between any two of these points."""
    ends = [[(column.min(), column.max()) for column in points.T] for points in coordinates]
    with np.errstate(over="ignore"):
        return Ruler.of(metric, np.ptp(ends, axis=(0, 2)))
