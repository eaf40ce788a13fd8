"""Catches degrees that are given for radians, and radians for degrees."""

import math

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cycles import Cycle

_MOST_OF_A_TURN = 5.5  # radians
_ROUNDING = 1.001


def check_angles(name: str, values: NDArray[np.float64], cycle: Cycle) -> list[str]:
    """Refuse values that contradict a named unit. A period given as a number gets a note."""
    low, high = (float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax))
    largest = max(-low, high)
    if cycle.angle_unit == "rad":
        # A phase that was never wrapped goes as far, but then in small steps.
        is_wrong = 2 * math.tau < largest <= 360 * _ROUNDING and not _is_unwrapped(values)
        looks, instead, period = "degrees", "deg", math.tau
    elif cycle.angle_unit == "deg":
        is_one_turn = math.pi < high - low <= math.tau * _ROUNDING >= largest
        is_wrong = is_one_turn and bool((values % 0.5 > 0).any())
        looks, instead, period = "radians", "rad", 360
    else:
        return []
    if not is_wrong:
        return []
    finding = f"column {name!r} runs from {low:g} to {high:g}, as {looks} would"
    if not cycle.unit or high - low < _MOST_OF_A_TURN:
        return [f"The period is {cycle.period:g}, but {finding}."]
    raise InputError(
        f"{finding}, not {'radians' if looks == 'degrees' else 'degrees'}; give {name}:{instead}, "
        f"or {name}:{period} if the period is right"
    )


def _is_unwrapped(values: NDArray[np.float64]) -> bool:
    return bool(np.abs(np.diff(values[~np.isnan(values)])).max(initial=0) < 1)


def check_radians_on_sphere(X: NDArray[np.float64]) -> None:
    """Near the equator, only the longitudes show that places are in degrees."""
    if (
        X.shape[1] == 2
        and (np.abs(X).max(axis=0) > np.array([math.pi / 2, math.tau]) * _ROUNDING).any()
    ):
        raise InputError(
            "--metric haversine takes latitude and longitude in radians, in this order, but the "
            f"columns reach {np.abs(X[:, 0]).max():g} and {np.abs(X[:, 1]).max():g}; for "
            "degrees, give --col NAME:lat --col NAME:lon"
        )
