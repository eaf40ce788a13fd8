"""The way from a user's columns to the coordinates in which centres are found, and back."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.metric import Metric
from periclust.geometry.space import Space
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.workers import Workers

MAX_SPARSE_SIZE = 250_000_000
_LEAST_SHARE = 1e-130  # of the largest coordinate; the differences of smaller ones have no squares


def read_points(X: Any) -> tuple[Floats, Names]:
    if checks.is_sparse(X):
        if math.prod(X.shape) > MAX_SPARSE_SIZE:
            raise InputError(
                f"X is a sparse matrix of shape {X.shape}. It has to be made dense, and the limit "
                f"for that is {MAX_SPARSE_SIZE:,} entries."
            )
        X = X.toarray()
    return checks.as_points(X)


def unit_for(largest: float) -> float:
    """A power of two to divide by, if products of such numbers could overflow or vanish."""
    if largest == 0 or 1e-50 < largest < 1e50:
        return 1.0
    return math.ldexp(0.5, math.frexp(largest)[1])


def _require_resolvable(coordinates: Floats, largest: float | None, metric: Metric) -> None:
    largest = np.abs(coordinates).max() if largest is None else largest
    with np.errstate(over="ignore"):
        periods = metric.given.periods / (1 if metric.divisors is None else metric.divisors)
    largest = max(largest, periods.max(initial=0, where=periods < math.inf))
    if largest < 1e50:
        return
    sizes = np.abs(coordinates)
    if (smallest := sizes.min(initial=largest, where=sizes > 0)) < largest * _LEAST_SHARE:
        raise InputError(
            f"Beside {largest:.3g} in X or its box, values like {smallest:.3g} are too close "
            "together: as squares, floats cannot hold both. Drop values that only stand for "
            "missing data, or give a scale."
        )


class Frame(NamedTuple):
    """A box and a scale, fitted to a data set."""

    metric: Metric
    cell: Cell  # of the coordinates; compact
    space: Space  # of the coordinates
    unit: float  # the length of a coordinate's unit, in scaled units

    @classmethod
    def fit(
        cls,
        points: Floats,
        names: Names,
        weights: Floats | None,
        workers: Workers,
        box: Any,
        scale: Any,
    ) -> tuple["Frame", Floats]:
        """Return the frame and the coordinates of the points."""
        metric = Metric.fit(points, names, weights, workers, box=box, scale=scale)
        coordinates = metric.coordinates(points, workers)
        counted = coordinates if weights is None or weights.all() else coordinates[weights > 0]
        largest = max(
            workers.over_rows(
                "Checking", lambda a, b: max(counted[a:b].max(), -counted[a:b].min()), len(counted)
            )
        )
        unit = unit_for(largest)
        _require_resolvable(coordinates, largest if counted is coordinates else None, metric)
        if unit != 1:
            divisors = np.ones(points.shape[1]) if metric.divisors is None else metric.divisors
            metric = metric._replace(divisors=divisors * unit)
            coordinates = metric.coordinates(points, workers)
        cell = metric.cell
        return cls(metric, cell, Space.of(cell), unit), coordinates

    def coordinates(self, points: Floats, workers: Workers) -> Floats:
        return self.metric.coordinates(read_only(points), workers)

    def restore(self, coordinates: Floats, workers: Workers) -> Floats:
        """Points in the input's units and ranges."""
        divisors = self.metric.divisors
        points = coordinates if divisors is None else coordinates * divisors
        return np.array(wrap(points, self.metric.given, workers))
