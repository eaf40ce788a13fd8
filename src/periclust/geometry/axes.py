"""Reads the ways in which users describe an axis: a period, a range, or open."""

import math
import re
from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.checks import as_number


class Axis(NamedTuple):
    low: float
    high: float

    @property
    def given(self) -> float | tuple[float, float] | str | None:
        """The reverse of `parse_axis`."""
        if self == OPEN:
            return None
        return self.high if self.low == 0 and not isinstance(self, Range) else (self.low, self.high)

    def __repr__(self) -> str:
        return repr(self.given)


class Range(Axis):
    """An axis that was given as a pair. Alone in a box, it serves every column."""


class Named(Axis):
    """An axis that was given as one of the `CYCLES`."""

    @property
    def given(self) -> str:
        return next(name for name, period in CYCLES.items() if period == self.high)


OPEN = Axis(-math.inf, math.inf)
# Each runs from 0. Time stamps become hours of the day, days from Monday, or a share of the year.
CYCLES = {"deg": 360.0, "rad": math.tau, "day": 24.0, "week": 7.0, "year": 1.0}
_COORDINATES = {"lat": ("lat", "latitude"), "lon": ("lon", "lng", "long", "longitude")}


def coordinate_named(name: str) -> str:
    """Whether a column's name, such as `pickup_latitude`, plainly says lat or lon."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return next((own for own, forms in _COORDINATES.items() if set(forms) & set(words)), "")


def parse_axis(given: Any, where: str) -> Axis:
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if given is None or given == math.inf:
        return OPEN
    if isinstance(given, str) and given in CYCLES:
        return Named(0.0, CYCLES[given])
    if _is_number(given):
        if not given > 0:
            raise InputError(
                f"The period of {where} must be above 0, not {given}. An open axis is None, and "
                "a range is a pair inside a list: [(low, high)]."
            )
        if as_number(given) == math.inf:
            raise InputError(f"The period of {where} is beyond 1e308. An open axis is None.")
        return Axis(0.0, float(given))
    if isinstance(given, tuple | list) and len(given) == 2 and all(map(_is_number, given)):
        axis = Range(as_number(given[0]), as_number(given[1]))
        period = axis.high - axis.low
        if axis != OPEN and not (period > 0 and abs(axis.low) + period < math.inf):
            raise InputError(
                f"The range of {where} must be finite and run from low to high, so that its "
                f"period is above 0; it is {tuple(given)}."
            )
        return OPEN if axis == OPEN else axis
    raise InputError(
        f"Give {where} a period, a range (low, high), None or one of {', '.join(map(repr, CYCLES))}"
        f"; {given!r} is neither."
    )


def parse_axes(given: Iterable[Any]) -> list[Axis]:
    entries = list(given)
    if not entries:
        raise InputError("The box has no axes. For open space, use None.")
    if _is_matrix(entries):
        raise InputError(
            "A matrix is not a box, because tools disagree on whether its rows or its columns are "
            "the cell vectors. Use Box.from_vectors(rows), or give ranges as (low, high) tuples."
        )
    return [parse_axis(entry, f"axis {index} of the box") for index, entry in enumerate(entries)]


def _is_matrix(entries: list[Any]) -> bool:
    """Whether the entries are square, and not just two ranges."""
    if len(entries) < 2 or not all(
        isinstance(row, tuple | list | np.ndarray) and np.shape(row) == (len(entries),)
        for row in entries
    ):
        return False
    if len(entries) > 2 or isinstance(entries[0], np.ndarray):
        return True
    return any(_is_number(low) and _is_number(high) and low >= high for low, high in entries)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
