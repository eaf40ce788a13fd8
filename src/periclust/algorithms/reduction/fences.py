"""The range of a column beyond which a value is wild."""

import math

import numpy as np

from periclust.runtime.arrays import Flags, Floats

_TAIL = 0.01  # the share of the rows, at each end of a column, that has no say in its fences
_TAIL_ROWS = 5  # in a small table, up to a tenth of it
_BULK = 0.8  # of the rows that are off the median
# Times the bulk's reach from the median. A thin background round a narrow clump is nearer.
_FAR = 60.0


def tail_of(n_rows: float) -> float:
    return min(max(_TAIL, _TAIL_ROWS / n_rows), 0.1)


def fences(values: Floats, weights: Floats | None, tail: float) -> tuple[float, float]:
    """As far outside the range of most values as that is wide: 7 deviations of a normal column."""
    low, high = quantiles(values, weights, tail, 1 - tail)
    return (low - (high - low), high + (high - low)) if low < high else (-math.inf, math.inf)


def is_near(values: Floats, weights: Floats | None) -> Flags:
    """Whether a value is on the scale of the bulk. The others may be too many to pass as a tail."""
    (middle,) = quantiles(values, weights, 0.5)
    offsets = abs(values / 2 - middle / 2)
    is_off = offsets > 0 if weights is None else (offsets > 0) & (weights > 0)
    if not is_off.any():
        return ~is_off
    (reach,) = quantiles(offsets[is_off], None if weights is None else weights[is_off], _BULK)
    return offsets <= _FAR * reach


def quantiles(values: Floats, weights: Floats | None, *shares: float) -> list[float]:
    """Values of the column itself. `np.quantile` takes several times as long on a small one."""
    if weights is None or weights.min() == weights.max():
        ordered = np.sort(values)
        return [float(ordered[math.ceil(share * len(values)) - 1]) for share in shares]
    order = np.argsort(values)
    running = (weights[order] / weights.max()).cumsum()
    return [float(values[order[running.searchsorted(share * running[-1])]]) for share in shares]
