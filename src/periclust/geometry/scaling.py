"""The `scale` argument: one divisor per column."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.circles import mean_and_variance
from periclust.geometry.ranges import power_of_two_below
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers


def resolve_scale(
    scale: Any, points: Floats, names: Names, cell: Cell, weights: Floats | None, workers: Workers
) -> Floats | None:
    n_columns = points.shape[1]
    if scale is None:
        return None
    if isinstance(scale, str):
        checks.one_of(scale, ["auto"], "A scale given as text")
        return spreads(points, cell, weights, workers)
    if isinstance(scale, Mapping) or (names is not None and checks.is_by_name(scale)):
        scale = checks.by_column(scale, 1.0, n_columns, names, "scale")
    elif np.ndim(scale) == 0:
        scale = [scale] * n_columns
    if len(scale) != n_columns:
        raise InputError(f"scale has {len(scale)} values, but X has {n_columns} columns.")
    return np.array([checks.positive_number(divisor, "Each scale") for divisor in scale])


def spreads(
    points: Floats, cell: Cell, weights: Floats | None = None, workers: Workers | None = None
) -> Floats:
    """Each column's root mean square distance from its mean, or 1 if the column is constant."""
    if cell.vectors is not None:
        raise InputError(
            'scale="auto" has no meaning in a skewed cell, where no column wraps by itself. '
            "Give the divisors."
        )
    if weights is not None and weights.min() < 0:
        raise InputError('scale="auto" has no meaning with a negative sample_weight.')
    workers = workers or Workers(None, points.size)
    wrapped = wrap(points, cell, workers)
    shares = None if weights is None else weights / weights.max()

    def spread(column: int, _stop: int) -> float:
        values = wrapped[:, column]
        # An exact change of unit keeps the squares from overflowing.
        unit = power_of_two_below(np.abs(values).max())
        _, variance = mean_and_variance(values / unit, float(cell.periods[column]) / unit, shares)
        return math.sqrt(variance) * unit or 1.0

    return np.array(workers.map("Scaling", spread, points.shape[1], 1))
