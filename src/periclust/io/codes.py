"""Finds numbers that stand for a missing value, such as -9999, where no one has named them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from periclust.io.cycles import Cycle

# Runs of nines or of another digit, the ends of integer types, and the fill values of models.
_CUSTOMARY = re.compile(
    r"-?(9{2,}(\.9+)?|([5-8])\3{2,}|3276[78]|2\.14748e\+09|[\d.]+e\+(2\d|3[0-8]))"
    r"|65535|-(99+0+|999\.25|[67]999|9\.99+)"
)
_ROUND = re.compile(r"-[1-9]0{2,}")
_MOST_CODES = 6
_FEWEST_OTHERS = 4


class Suspect(NamedTuple):
    value: float
    n_rows: int
    is_code: bool  # or else it is merely repeated and far out


def find_codes(values: NDArray[Any], cycle: Cycle | None) -> list[Suspect]:
    """A code is an extreme of its column, has a telling form, and lies far from the rest."""
    ends = [float(extreme.reduce(values, initial=np.nan)) for extreme in (np.fmin, np.fmax)]
    counts: dict[float, int] = {}
    rest = values
    for value, extreme in zip(ends, (np.fmin, np.fmax), strict=True):
        while len(counts) < _MOST_CODES and (
            _is_customary(value) or _ROUND.fullmatch(spelled(value))
        ):
            is_other = rest != value
            counts[value], rest = (
                counts.get(value) or len(rest) - int(is_other.sum()),
                rest[is_other],
            )
            value = float(extreme.reduce(rest, initial=np.nan))
    if not counts:
        return [found for value in ends if value.is_integer() for found in _if_stray(value, values)]
    rest = rest[~np.isnan(rest)]
    return [Suspect(v, n, True) for v, n in counts.items() if _is_code(v, n, rest, cycle)]


def spelled(value: float) -> str:
    """With the digits that survive single precision."""
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e9 else f"{value:.6g}"


def _is_customary(value: float) -> bool:
    return bool(_CUSTOMARY.fullmatch(spelled(value)))


def _is_code(value: float, n_rows: int, rest: NDArray[Any], cycle: Cycle | None) -> bool:
    is_long = _is_customary(value) and abs(value) > 500
    if len(rest) < _FEWEST_OTHERS:
        return is_long and value < 0 and n_rows > 1 and not (cycle and cycle.low <= value)
    low, high = float(rest.min()), float(rest.max())
    gap, span = max(low - value, value - high), high - low
    if cycle:  # a true angle may lie a little outside
        beyond = max(cycle.low - value, value - cycle.high)
        return _is_customary(value) and min(gap, beyond) > cycle.period
    if abs(value) > 1e9:  # where the form says little
        return gap > 1e6 * max(span, abs(high)) and (n_rows > 1 or span > 0)
    if n_rows == 1:
        return is_long and gap > (1 if value < 0 else 10) * span
    if value < 0 <= low:  # the only negative value needs only to break the column's own steps
        steps = np.diff(np.unique(rest[:10_000]))
        return bool(gap > 10 * np.median(steps)) if len(steps) else is_long
    return gap > (1 if is_long else 3) * span and bool(span or is_long)


def _if_stray(value: float, values: NDArray[Any]) -> Iterator[Suspect]:
    """An extreme that recurs exactly, ten times as far from the rest as that is wide."""
    if (n_rows := int(np.count_nonzero(values == value))) > 1:
        rest = values[(values != value) & ~np.isnan(values)]
        if len(rest) > max(n_rows, _FEWEST_OTHERS):
            low, high = float(rest.min()), float(rest.max())
            if max(low - value, value - high) > 10 * (high - low) > 0:
                yield Suspect(value, n_rows, False)
