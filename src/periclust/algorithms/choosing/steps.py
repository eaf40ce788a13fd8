"""Finds the step in which a column was recorded, such as 10 for wind directions."""

import numpy as np

from periclust.runtime.arrays import Floats, Integers

_FEWEST_STEPS = 3  # a column of two or three values names kinds, which need not link
_RARE = 0.1  # of a usual value's rows; rarer values come from some finer instrument
_UNEVENNESS = 1.25  # steps of 22.5 are written as 22 and 23


def recorded_step(values: Floats, counts: Integers) -> float:
    """The longest of the gaps between neighbouring values, if most are alike; otherwise 0."""
    order = values.argsort()
    values, rounding = values[order], 1e-12 * np.abs(values).max()
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > rounding)
    levels, rows = values[starts], np.add.reduceat(counts[order], starts)
    by_rows = np.sort(rows)
    usual = by_rows[by_rows.cumsum().searchsorted(rows.sum() / 2)]
    gaps = np.diff(levels[rows >= _RARE * usual])
    if usual == 1 or len(gaps) < _FEWEST_STEPS:
        return 0.0
    middle = np.sort(gaps)[(len(gaps) - 1) // 2]
    steps = gaps[(gaps <= middle * _UNEVENNESS) & (gaps * _UNEVENNESS >= middle)]
    return float(steps.max()) if len(steps) >= max(_FEWEST_STEPS, len(gaps) / 2) else 0.0
