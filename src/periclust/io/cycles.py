"""How a column wraps around: read from `360` or `day`, and shown as `03:20`."""

import math
import re
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from periclust.errors import InputError
from periclust.geometry.axes import CYCLES

COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split()  # noqa: SIM905
DAY, YEAR = 86_400, 365.25 * 86_400  # seconds
_SECONDS_IN_UNIT = {"day": 3600, "week": DAY, "year": YEAR}
_A_MONDAY_NEW_YEAR = datetime(2001, 1, 1)


class Cycle(NamedTuple):
    low: float
    high: float
    unit: str = ""

    @classmethod
    def of_axis(cls, given: Any) -> "Cycle | None":
        """From one of `Box.axes_for`."""
        if given is None or isinstance(given, str):
            return None if given is None else _NAMED[given]
        return cls(*given) if isinstance(given, tuple | list) else cls(0.0, given)

    @property
    def as_axis(self) -> str | tuple[float, float]:
        return self.unit if _NAMED.get(self.unit) == self else (self.low, self.high)

    @property
    def period(self) -> float:
        return self.high - self.low

    @property
    def is_time(self) -> bool:
        return self.unit in _SECONDS_IN_UNIT

    @property
    def unit_seconds(self) -> float:
        """How long a step of 1 is, along a cycle of time."""
        return _SECONDS_IN_UNIT[self.unit]

    @property
    def angle_unit(self) -> str:
        """By the period alone: deg, rad or nothing."""
        is_radians = math.isclose(self.period, math.tau, rel_tol=0.001)
        return "rad" if is_radians else "deg" if self.period == 360 else ""

    def has_positions(self, numbers: Any) -> bool:
        """Whether numbers lie near the range, unlike those that count time from 1970."""
        return not (abs(numbers) > 2 * self.period).any()

    def __str__(self) -> str:
        span = f"{self.low:g}..{self.high:g}"
        return f"{self.unit} ({span})" if self.unit else span

    def show(self, value: float) -> str:
        """A position on a cycle of time as people read it."""
        turn = (value - self.low) / self.period % 1
        if self.unit == "year":
            day = _A_MONDAY_NEW_YEAR + timedelta(days=int(turn * 365 + 1e-9))
            return f"{day.day} {day:%b}"
        days, pattern = (1, "%H:%M") if self.unit == "day" else (7, "%A %H:%M")
        moment = _A_MONDAY_NEW_YEAR + timedelta(minutes=round(turn * days * 24 * 60))
        return moment.strftime(pattern)


_NAMED = {name: Cycle(0, period, name) for name, period in CYCLES.items()}
DEGREES = _NAMED["deg"]


def parse_cycle(text: str) -> Cycle | None:
    """Read a period, `LO..HI` or a cycle's name; `open` gives None."""
    word = text.strip().lower()
    if word in ("open", "inf"):
        return None
    if word in _NAMED:
        return _NAMED[word]
    if word in ("lat", "lon"):
        raise InputError(
            f":{word} measures on the globe, as only dbscan, hdbscan, eps, kmeans and kmedoids do, "
            "with --col; here, give the longitude the range -180..180"
        )
    low, _, high = word.rpartition("..")
    try:
        cycle = Cycle(_bound(low or "0"), _bound(high), "rad" if re.search("pi|π", word) else "")
    except (ValueError, ZeroDivisionError):
        raise InputError(
            f"{text!r} is not a cycle; give a period, LO..HI, open, or one of {', '.join(_NAMED)}"
        ) from None
    if not 0 < cycle.period < math.inf:
        raise InputError(f"a period must be positive and finite, but {text!r} is not")
    return cycle


def parse_periods(box: str | None) -> list[Cycle | None]:
    return [parse_cycle(text) for text in box.split(",")] if box else []


def _bound(text: str) -> float:
    """A number, or a multiple of pi such as -pi, 2pi, 2*pi or pi/2."""
    if not (parts := re.fullmatch(r"\s*([-+]?)([\d.]*)\*?(?:pi|π)(?:/([\d.]+))?\s*", text)):
        return float(text)
    return float(parts[1] + (parts[2] or "1")) * math.pi / float(parts[3] or 1)


def show_place(role: str, degrees: float, decimals: int = 7) -> str:
    """A `lat` or a `lon` with its hemisphere."""
    degrees = round((float(degrees) + 180) % 360 - 180, decimals)
    sides = "" if degrees % 180 == 0 else {"lat": "NS", "lon": "EW"}[role][degrees < 0]
    return f"{abs(degrees):.10g}°{sides}"
