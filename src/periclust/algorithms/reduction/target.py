"""Lets a target take part in the distance, as further open columns."""

from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import Box, as_box
from periclust.geometry.scaling import resolve_scale, spreads
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.workers import Workers

MAX_CLASSES = 100


def with_target(
    data: Floats,
    names: checks.Names,
    y: Any,
    target_weight: float,
    box: Any,
    scale: Any,
    weights: Floats | None,
    workers: Workers,
) -> tuple[Floats, Box, Floats]:
    """The joined columns, their box and their divisors."""
    targets = _as_columns(y, len(data))
    n_columns, n_targets = data.shape[1], targets.shape[1]
    cell = as_box(box).resolve(n_columns, names)
    if cell.vectors is not None:
        raise InputError("y cannot join the columns of a skewed cell; set target_weight=0.")
    ranges = zip(cell.origin.tolist(), cell.periods.tolist(), cell.periodic, strict=True)
    axes = [(low, low + period) if wraps else None for low, period, wraps in ranges]
    divisors = resolve_scale(scale, data, names, cell, weights, workers)
    if divisors is None:
        divisors, of_targets = np.ones(n_columns), np.ones(n_targets)
    else:
        of_targets = spreads(targets, Box().resolve(n_targets), weights, workers)
    return (
        read_only(np.hstack([data, targets])),
        Box(axes + [None] * n_targets),
        np.append(divisors, of_targets / target_weight),
    )


def _as_columns(y: Any, n_rows: int) -> Floats:
    """Numbers as they are, and text as one indicator for each class."""
    values = np.asarray(y)
    if values.ndim not in (1, 2) or len(values) != n_rows or not values.size:
        raise InputError(f"y has shape {values.shape}; it needs a value for each of {n_rows} rows.")
    if values.size == n_rows and all(isinstance(value, str) for value in values.flat):
        classes, class_of = np.unique(values.ravel().astype(str), return_inverse=True)
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"y has {len(classes):,} different texts, and the limit is {MAX_CLASSES} classes. "
                "Convert it to numbers, or leave it out of the distance with target_weight=0."
            )
        return read_only(np.eye(len(classes))[class_of])
    targets = checks.as_floats(y, "y", checks.column_names(y))
    checks.require_finite(targets, "y", checks.column_names(y))
    return read_only(targets.reshape(n_rows, -1))
