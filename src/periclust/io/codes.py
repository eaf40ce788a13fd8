"""Finds numbers that stand for a missing value, such as -9999, where no one has named them."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from periclust.io.cycles import Cycle

# Runs of nines or of another digit, the ends of number types, and the fill values of models.
_CUSTOMARY = re.compile(
    r"-?(9{2,}(\.9+)?|([5-8])\3{2,}|3276[78]|2\.147484e\+09|(1|9\.9\d*|3\.40\d*|1\.70\d*)e\+(20|3\d))"
    r"|65535|-(99+0+|999\.25|[67]999|9\.99+)"
)
_ROUND = re.compile(r"-[1-9]0{2,}")
_MOST_CODES = 6
_FEWEST_OTHERS = 4


class Suspect(NamedTuple):
    value: float
    n_rows: int
    is_code: bool  # or else it is merely repeated and far out

    def note(self, name: str) -> str:
        finding = f"{spelled(self.value)} in {name!r} lies far from the other values"
        if self.is_code:
            return f"{finding}, and counts as missing; --keep-codes keeps it."
        return f"{finding}; if it is missing, give --na {name}={spelled(self.value)}."


def find_codes(values: NDArray[Any], cycle: Cycle | None) -> list[Suspect]:
    """The extremes of a column that lie far from the rest, and recur or have a telling form."""
    counts: dict[float, int] = {}
    rest, ends = values, []
    for extreme in (np.fmin, np.fmax):
        previous = math.nan
        while len(counts) < _MOST_CODES:
            value = float(extreme.reduce(rest, initial=np.nan))
            ends.append(value)
            is_beside_code = (
                _is_customary(previous) and abs(previous) > 500 and 0 < abs(value - previous) <= 10
            )
            if not (_is_telling(value) or is_beside_code or _is_outside(value, cycle)):
                break
            is_other = rest != value
            counts[value], rest, previous = len(rest) - int(is_other.sum()), rest[is_other], value
    if not counts:
        return [found for end in ends for found in _if_stray(end, values)]
    rest, found = rest[~np.isnan(rest)], []
    for value, n_rows in counts.items():
        # A second code, such as -9998 beside -9999, is judged with the first.
        kin = [other for other in counts if abs(other - value) <= 10]
        judged = max(kin, key=lambda other: (_is_customary(other), other == value))
        if _is_code(judged, sum(map(counts.__getitem__, kin)), rest, cycle):
            found.append(Suspect(value, n_rows, True))
        elif not cycle and _is_detached(value, n_rows, rest):
            found.append(Suspect(value, n_rows, False))
    return found


def telling_rows(X: NDArray[np.float64]) -> NDArray[np.intp]:
    """A few rows in which `find_codes` finds what it would in all: a sample, and the extremes."""
    rows = [np.arange(0, len(X), len(X) // 100 + 1)]
    for column in X.T:
        for extreme in (np.fmin, np.fmax):
            rest = column.copy()
            for _ in range(_MOST_CODES // 2):
                is_extreme = rest == extreme.reduce(rest, initial=np.nan)
                rows.append(np.flatnonzero(is_extreme)[:3])
                rest[is_extreme] = np.nan
    return np.unique(np.concatenate(rows))


def spelled(value: float) -> str:
    """With the digits that survive single precision."""
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e9 else f"{value:.7g}"


def _is_customary(value: float) -> bool:
    return bool(_CUSTOMARY.fullmatch(spelled(value)))


def _is_telling(value: float) -> bool:
    return _is_customary(value) or bool(_ROUND.fullmatch(spelled(value)))


def _is_outside(value: float, cycle: Cycle | None) -> bool:
    """A true angle may lie a little outside its range."""
    return bool(
        cycle and value.is_integer() and max(cycle.low - value, value - cycle.high) > cycle.period
    )


def _gap(value: float, rest: NDArray[Any]) -> float:
    return max(float(rest.min()) - value, value - float(rest.max())) if len(rest) else 0


def _usual_step(rest: NDArray[Any]) -> float:
    steps = np.diff(np.unique(rest[:10_000]))
    return float(np.median(steps)) if len(steps) else math.inf


def _is_detached(value: float, n_rows: int, rest: NDArray[Any]) -> bool:
    gap = _gap(value, rest)
    return gap > 10 * _usual_step(rest) and (n_rows > 1 or gap > np.ptp(rest))


def _is_code(value: float, n_rows: int, rest: NDArray[Any], cycle: Cycle | None) -> bool:
    is_long = _is_customary(value) and abs(value) > 500
    if len(rest) < _FEWEST_OTHERS:
        return is_long and value < 0 and n_rows > 1 and not (cycle and cycle.low <= value)
    gap, span = _gap(value, rest), float(rest.max()) - float(rest.min())
    if cycle:
        is_far = min(gap, max(cycle.low - value, value - cycle.high)) > cycle.period
        return is_far and (_is_customary(value) or (n_rows > 1 and span <= 2 * cycle.period))
    if abs(value) > 1e9:  # where true values, too, are often round
        return gap > 1e6 * float(np.abs(rest).max()) and (n_rows > 1 or span > 0)
    if n_rows == 1:
        return is_long and gap > (1 if value < 0 else 10) * span
    if value > 0 and np.mean([spelled(v)[-1] == "9" for v in rest[:100].tolist()]) > 0.5:  # prices
        return False
    if value < 0 <= rest.min() and gap <= span:  # the only negative value need not lie as far out
        return (is_long or n_rows > 2) and gap > max(10 * _usual_step(rest), span / 100)
    if value > 0 and not is_long:  # 99 is also a score, a pulse or a purity
        return gap > max((1 if rest.min() < 0 else 10) * span, 10 * _usual_step(rest))
    return gap > span and bool(span or is_long)


def _if_stray(value: float, values: NDArray[Any]) -> Iterator[Suspect]:
    """An extreme that recurs exactly, three times as far from the rest as that is wide."""
    may_be_chosen = value.is_integer() or value < -1  # as 0 or -273.15 is
    if may_be_chosen and (n_rows := int(np.count_nonzero(values == value))) > 1:
        rest = values[(values != value) & ~np.isnan(values)]
        if (
            len(rest) > max(n_rows, _FEWEST_OTHERS)
            and _gap(value, rest) > 3 * (float(rest.max()) - float(rest.min())) > 0
        ):
            yield Suspect(value, n_rows, False)
