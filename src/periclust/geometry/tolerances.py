"""The `within` argument: columns that take no part in the distance, but must each be close."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import Box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

_MOST_DOUBLINGS = 200


class Tolerances(NamedTuple):
    """Their axes follow those of the distance, stretched so that the tree cuts all alike."""

    columns: Integers  # ascending
    amounts: Floats
    widths: Floats  # the amount, or where that is 0, less than any step between values
    low: Floats  # of each column's range, if it wraps
    high: Floats

    @classmethod
    def fit(cls, within: Any, points: Floats, names: Names, box: Box) -> tuple["Tolerances", Cell]:
        """Also the cell of the other columns. A box that has only their axes is theirs."""
        n_columns = points.shape[1]
        given = amounts_by_column(within, n_columns, names)
        columns = np.array(list(given))
        others = np.delete(np.arange(n_columns), columns)
        if not len(others):
            raise InputError("within names every column, which leaves none for the distance.")
        amounts = np.array(
            [checks.number_within(x, 0, math.inf, "Each amount of within") for x in given.values()]
        )
        widths = [x or _least_step(points[:, i]) / 2 for i, x in zip(given, amounts, strict=True)]
        if box.n_axes == len(others) > 1:
            own, cell = Box().resolve(len(columns)), box.resolve(len(others))
        elif (whole := box.resolve(n_columns, names)).vectors is None:
            own, cell = whole.of_axes(columns), whole.of_axes(others)
        else:
            raise InputError("within cannot take a column out of a skewed cell.")
        return cls(columns, amounts, np.array(widths), own.low, own.high), cell

    @property
    def cell(self) -> Cell:
        return Cell.rectangular(self.low, self.high - self.low, self.high)

    def others(self, n_columns: int) -> Integers:
        return np.delete(np.arange(n_columns), self.columns)

    def measured(self, points: Floats) -> Floats:
        """The columns of the distance."""
        return read_only(points.take(self.others(points.shape[1]), axis=1))

    def coordinates(self, points: Floats, cutoff: float, workers: Workers) -> Floats:
        values = wrap(points.take(self.columns, axis=1), self.cell, workers)
        with np.errstate(over="ignore"):
            values = values * self._stretches(cutoff)
        checks.require_finite(values, "X divided by the amounts of within")
        return values

    def gates(self, cutoff: float) -> Floats:
        """For `Space`: the amount and the period along each of the coordinates."""
        return np.column_stack([self.amounts, self.cell.periods]) * self._stretches(cutoff)[:, None]

    def _stretches(self, cutoff: float) -> Floats:
        """Powers of two, which keep every tie, that make each width about the cutoff."""
        doublings = math.frexp(cutoff)[1] - np.frexp(self.widths)[1]
        return np.asarray(np.ldexp(1.0, doublings.clip(-_MOST_DOUBLINGS, _MOST_DOUBLINGS)))


def amounts_by_column(within: Any, n_columns: int, names: Names) -> dict[int, Any]:
    if not checks.is_by_name(within):
        raise InputError(
            f'within must map columns to amounts, as in {{"time": "3D"}}, not '
            f"{checks.shown(within)}."
        )
    spread = checks.by_column(within, ..., n_columns, names, "within")
    return {column: amount for column, amount in enumerate(spread) if amount is not ...}


def _least_step(values: Floats) -> float:
    return float(np.diff(np.unique(values[:: len(values) // 100_000 + 1])).min(initial=1.0))
