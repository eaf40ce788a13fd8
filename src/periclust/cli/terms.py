"""A cluster's centre and spread, in each column's own terms."""

import math
import re
from datetime import datetime, timedelta

import numpy as np

from periclust.geometry.arcs import means_on_sphere, towards_means
from periclust.geometry.circles import mean_and_variance
from periclust.geometry.fitted import Geometry
from periclust.geometry.ranges import power_of_two_below
from periclust.io.cycles import COMPASS, DAY, YEAR, Cycle, show_place
from periclust.io.words import words_of
from periclust.runtime.arrays import Floats
from periclust.runtime.workers import Workers

_NO_BEARING = re.compile(r"phi|psi|chi\d*|omega|theta|[φψχθω]|hue|phase|dihedral|torsion|ra|lon\w*")


def center_and_spread(
    values: Floats, cycle: Cycle | None, weights: Floats | None, center: float | None = None
) -> tuple[float, float]:
    """The mean, unless a centre is given, and the root mean square distance from it."""
    low, period = (cycle.low, cycle.period) if cycle else (0.0, math.inf)
    values = (values - low) % period + low if cycle else values
    unit = power_of_two_below(np.abs(values).max())  # keeps the squares in range
    if center is None:
        center = mean_and_variance(values / unit, period / unit, weights)[0] * unit
        center = (center - low) % period + low if cycle else center
    steps = np.abs(values / unit - center / unit)
    steps = np.minimum(steps, period / unit - steps)
    return center, math.sqrt(np.average(steps * steps, weights=weights)) * unit


def place_and_spread(
    places: Floats, weights: Floats | None, center: Floats | None
) -> tuple[Floats, float]:
    """The same on the globe, with the spread in kilometres."""
    workers, labels = Workers(1, 0), np.zeros(len(places), np.intp)
    sphere = Geometry.fit(places, None, None, workers, None, None, "great_circle")
    vectors = sphere.coordinates(places, workers)
    if center is None:
        means, _ = means_on_sphere(vectors, labels, 1, weights, workers)
        center = sphere.restore(means, workers)[0]
    centers = sphere.coordinates(center[None], workers)
    _, cost = towards_means(vectors, labels, centers, weights, workers)
    total = len(places) if weights is None else weights.sum()
    return center, sphere.radius * math.sqrt(cost / total)


def in_own_terms(name: str, cycle: Cycle | None, center: float, spread: float | None) -> str:
    """Such as `06:40 ± 1:10` or `247° WSW ± 12°`."""
    if cycle and cycle.is_time:
        shown, away = cycle.show(center), as_lapse((spread or 0) * cycle.unit_seconds)
    elif cycle and cycle.angle_unit == "deg":
        is_bearing = cycle.low == 0 and not any(map(_NO_BEARING.fullmatch, words_of(name)))
        decimals = _decimals(spread or 0, digits=1, most=1 if spread is None else 4)
        degrees = round(center, max(decimals, 0)) + 0.0
        shown = f"{cycle.low if degrees == cycle.high else degrees:g}°"
        shown += f" {COMPASS[round(center / 22.5) % 16]}" * is_bearing
        away = f"{_number(spread or 0, spread)}°"
    else:
        shown, away = _number(center, spread), _number(spread or 0, spread)
    return shown if spread is None else f"{shown} ± {away}"


def as_moment(seconds: float, spread: float, is_stamp: bool) -> str:
    """A time stamp in UTC, or a duration."""
    if not is_stamp:
        return f"{'-' * (seconds < 0)}{as_lapse(abs(seconds))} ± {as_lapse(spread)}"
    moment = datetime(1970, 1, 1) + timedelta(seconds=round(seconds))
    return f"{moment.isoformat(' ', 'minutes')[: 10 if spread > DAY else 16]} ± {as_lapse(spread)}"


def as_place(center: Floats, kilometres: float | None) -> list[str]:
    decimals = max(_decimals((kilometres or 0) / 111, digits=2, most=6), 1)
    place = [show_place(role, x, decimals) for role, x in zip(("lat", "lon"), center, strict=True)]
    if kilometres is None:
        return place
    length, unit = (kilometres, "km") if kilometres >= 1 else (1000 * kilometres, "m")
    return [*place, f"± {_number(length, length)} {unit}"]


def as_lapse(seconds: float) -> str:
    if 0 < seconds < 60:
        return f"{seconds:.2g} s"
    if seconds < DAY:
        return "{}:{:02}".format(*divmod(round(seconds / 60), 60))
    count, unit = (seconds / DAY, "days") if seconds < 2 * YEAR else (seconds / YEAR, "years")
    return f"{_number(count, count)} {unit}"


def _decimals(spread: float, digits: int, most: int) -> int:
    """Those that show so many digits of the spread."""
    return min(digits - 1 - math.floor(math.log10(spread)), most) if spread else most


def _number(value: float, spread: float | None) -> str:
    if not spread or not 1e-4 < spread < math.inf or not abs(value) < 1e12:
        return f"{value:.6g}"
    decimals = max(_decimals(spread, digits=2, most=6), 0)
    return f"{round(value, decimals) + 0.0:,.{decimals}f}"
