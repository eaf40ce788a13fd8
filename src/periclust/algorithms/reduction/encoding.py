"""Turns columns into coordinates: categories and gaps get axes, and wild values set no scale."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.reduction.columns import Columns
from periclust.algorithms.reduction.fences import fences, is_near, quantiles, tail_of
from periclust.errors import InputError
from periclust.geometry.box import Box, as_box
from periclust.geometry.cell import Cell
from periclust.geometry.fitted import Geometry
from periclust.geometry.scaling import resolve_scale, spreads
from periclust.runtime.arrays import Flags, Floats, read_only
from periclust.runtime.workers import Workers

_LINEAR_REACH = 100.0  # in distances between the fences; beyond it only the logarithm counts
TARGET_SLACK = 2.0  # likewise; a model is judged by the long tail of its target too
_WILD_ROOM = 3.0  # in spreads, beyond a fence, in which a model sees the wild inputs
_FARTHEST = 1e6  # in spreads, for learning
MOST_AXES = 8  # of a category


class Scales(NamedTuple):
    """Per column. A value outside `low..high` is wild."""

    box: Box  # of the inputs
    cell: Cell  # of the inputs
    low: Floats
    high: Floats
    spreads: Floats  # of the values held to that range
    divisors: Floats | None  # what the `scale` argument asks for
    is_auto: bool

    @classmethod
    def fit(
        cls,
        columns: Columns,
        weights: Floats | None,
        n_rows: float,
        box: Any,
        scale: Any,
        workers: Workers,
        has_fences: bool = True,
    ) -> "Scales":
        values, is_category, n_inputs, names = columns
        cell, is_auto = as_box(box).resolve(n_inputs, names), isinstance(scale, str)
        if cell.vectors is not None and not _is_plain(columns):
            raise InputError(
                "A skewed cell has no room for further axes: X must hold numbers without gaps, "
                "and y cannot join them; set target_weight=0."
            )
        # One row is enough to check the argument.
        divisors = resolve_scale(scale, np.zeros((1, n_inputs)), names, cell, None, workers)

        def measure(column: int, _stop: int) -> tuple[float, float, float]:
            low, high, present = -math.inf, math.inf, ~np.isnan(values[:, column])
            if weights is not None:  # rows of no weight would still change how the sums round
                present &= weights > 0
            known, shares = values[present, column], None if weights is None else weights[present]
            if is_category[column] or not len(known):
                return low, high, 1.0
            if has_fences and _period(cell, column) == math.inf and cell.vectors is None:
                if column < n_inputs:  # a target's rare peaks are what it has to teach
                    near = is_near(known, shares)
                    known, shares = known[near], None if shares is None else shares[near]
                low, high = fences(known, shares, tail_of(n_rows))
            axis = Box([_axis(cell, column)]).resolve(1)
            held = read_only(known.clip(low, high)[:, None])
            return low, high, spreads(held, axis, shares, Workers(1, 0))[0]

        low, high, sizes = np.array(workers.map("Scaling", measure, len(is_category), 1)).T
        if divisors is not None:
            divisors = sizes if is_auto else np.append(divisors, sizes[n_inputs:])
        return cls(as_box(box), cell, low, high, sizes, divisors, is_auto)

    def is_wild(self, columns: Columns) -> Flags:
        """Per row, by its inputs."""
        is_wild = np.zeros(len(columns.values), np.bool_)
        for column in np.flatnonzero(
            (np.isfinite(self.low) | np.isfinite(self.high))[: columns.n_inputs]
        ):
            values = columns.values[:, column]
            is_wild |= (values < self.low[column]) | (values > self.high[column])
        return is_wild


def _is_plain(columns: Columns) -> bool:
    return not (columns.has_target or columns.is_category.any() or np.isnan(columns.values).any())


def _period(cell: Cell, column: int) -> float:
    return float(cell.periods[column]) if column < len(cell.periods) else math.inf


def _axis(cell: Cell, column: int) -> tuple[float, float] | None:
    wraps = _period(cell, column) < math.inf
    return (float(cell.low[column]), float(cell.high[column])) if wraps else None


def category_axes(values: Floats, most: int = MOST_AXES) -> Floats:
    """An indicator for each category, or if they are many, a direction of its own."""
    categories, numbers = np.unique(values, return_inverse=True)  # a gap is one more
    if len(categories) <= most:
        return np.eye(len(categories))[numbers]
    directions = np.random.default_rng(0).normal(size=(len(categories), most))
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))[numbers]


def _filled(values: Floats) -> list[Floats]:
    """A column with a middling value in its gaps, and if it has any, an indicator of them."""
    is_gap = np.isnan(values)
    if not is_gap.any():
        return [values]
    middle = 0.0 if is_gap.all() else quantiles(values[~is_gap], None, 0.5)[0]
    return [np.where(is_gap, middle, values), is_gap.astype(float)]


def in_space(
    columns: Columns,
    scales: Scales,
    target_weight: float,
    weights: Floats | None,
    workers: Workers,
) -> tuple[Geometry, Floats]:
    """All columns as coordinates, in which only equal rows coincide."""
    values = _drawn_in(columns.values, scales) if scales.is_auto else columns.values
    if _is_plain(columns):
        return Geometry.for_squares(
            values, columns.names, weights, workers, scales.box, scales.divisors
        )
    parts: list[tuple[Floats, tuple[float, float] | None, float]] = []
    for column, is_category in enumerate(columns.is_category):
        is_target = column >= columns.n_inputs
        factor = target_weight if is_target else 1.0
        divisor = (1.0 if scales.divisors is None else scales.divisors[column]) / factor
        if not is_category:
            numbers, *gaps = _filled(values[:, column])
            parts += [(numbers, _axis(scales.cell, column), divisor)]
            parts += [(gap, None, 1 / factor) for gap in gaps]
        elif is_target:
            axes = read_only(category_axes(values[:, column], len(values)))
            sizes = np.ones(axes.shape[1])
            if scales.divisors is not None:
                sizes = spreads(axes, Box().resolve(axes.shape[1]), weights, workers)
            parts += [(axis, None, size / factor) for axis, size in zip(axes.T, sizes, strict=True)]
        else:
            parts += [(axis, None, divisor) for axis in category_axes(values[:, column]).T]
    axes_values, ranges, divisors = zip(*parts, strict=True)
    return Geometry.for_squares(
        read_only(np.column_stack(axes_values)), None, weights, workers, ranges, divisors
    )


def _drawn_in(values: Floats, scales: Scales) -> Floats:
    """Far values set no scale, and so might lie too far out for floats to hold their squares."""
    with np.errstate(over="ignore"):
        reach = _LINEAR_REACH * (scales.high - scales.low)
        low, high = scales.low - reach, scales.high + reach
    rows, places = np.nonzero((values < low) | (values > high))
    if not len(rows):
        return values
    values, far, reach = values.copy(), values[rows, places], reach[places]
    ends = far.clip(low[places], high[places])
    logarithms = np.logaddexp(0, np.log(abs(far / 2 - ends / 2)) - np.log(reach / 2))
    values[rows, places] = ends + np.sign(far / 2 - ends / 2) * reach * logarithms
    return read_only(values)


def standardised(columns: Columns, scales: Scales, column: int) -> list[tuple[Floats, float]]:
    """A column's axes for learning, each with its period: near 0, of spread 1, and none wild."""
    values = columns.values[:, column]
    if columns.is_category[column]:
        return [(axis, math.inf) for axis in category_axes(values).T]
    low, high = float(scales.low[column]), float(scales.high[column])
    spread, period = scales.spreads[column], _period(scales.cell, column)
    is_target = column >= columns.n_inputs
    slack = TARGET_SLACK * (high - low) if is_target else 0
    held = values.clip(low - slack, high + slack)
    if not is_target:  # they may be a distant region, so they keep their order
        for sign, is_beyond in (-1, values < low), (1, values > high):
            if is_beyond.any():
                ranks = 1 + np.unique(sign * values[is_beyond], return_inverse=True)[1]
                held[is_beyond] += sign * _WILD_ROOM * spread * (ranks / ranks.max())
    numbers, *gaps = _filled(held)
    if period == math.inf:
        (middle,) = quantiles(numbers[:: 1 + len(numbers) // 1000], None, 0.5)
        with np.errstate(over="ignore"):  # rows of next to no weight have no say in the spread
            numbers = ((numbers - middle) / spread).clip(-_FARTHEST, _FARTHEST)
    else:  # the seam goes opposite the rows, wherever the box has it
        spread = max(spread, period / _FARTHEST)
        turns = np.exp(2j * np.pi * (numbers % period / period))
        numbers = np.angle(turns * turns.sum().conjugate()) / (2 * np.pi) * (period / spread)
    return [(numbers, period / spread), *((gap, math.inf) for gap in gaps)]
