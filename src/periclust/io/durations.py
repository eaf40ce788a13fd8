"""Lengths of time, such as `3D` or `1h30min`, as amounts of a column."""

import re
from datetime import timedelta
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.io.cycles import DAY, YEAR, Cycle

_SECONDS = {
    "us|µs|microseconds?": 1e-6,
    "ms|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1,
    "(?-i:m)|mins?|minutes?": 60,  # M may be a month
    "h|hrs?|hours?": 3600,
    "d|days?": DAY,
    "w|weeks?": 7 * DAY,
    "y|yrs?|years?": YEAR,
}
_TERM = r"\s*(\d+\.?\d*|\.\d+)\s*([^\W\d]+)\s*"
# Stamps are read to the microsecond, and floats round them by less than half of one.
_ROUNDING = 0.5e-6


def is_duration(amount: Any) -> bool:
    return isinstance(amount, str | timedelta | np.timedelta64)


def amount_in(name: str, cycle: Cycle | None, duration: Any) -> float:
    """In the unit of a column of times: that of its cycle, or else seconds."""
    if cycle and not cycle.is_time:
        raise InputError(
            f"column {name!r} wraps at {cycle.period:g}, which is no time; give its amount as a "
            f"number, not as {str(duration)!r}"
        )
    return (_seconds_in(duration) + _ROUNDING) / (cycle.unit_seconds if cycle else 1)


def _seconds_in(duration: Any) -> float:
    if isinstance(duration, np.timedelta64):
        if np.datetime_data(duration.dtype)[0] not in ("Y", "M", "generic"):
            return float(duration / np.timedelta64(1, "s"))
    elif isinstance(duration, timedelta):
        return duration.total_seconds()
    elif re.fullmatch(f"(?:{_TERM})+", duration):
        terms = re.findall(_TERM, duration)
        seconds = [
            float(count) * length
            for count, unit in terms
            for pattern, length in _SECONDS.items()
            if re.fullmatch(pattern, unit, re.IGNORECASE)
        ]
        if len(seconds) == len(terms):
            return sum(seconds)
    raise InputError(
        f"{str(duration)!r} is not a duration; give one such as 3D or 1h30min, in ms, s, min, h, "
        "D, W or Y"
    )
