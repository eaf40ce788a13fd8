"""Finds the step in which a column was recorded, such as 10 for wind directions."""

import numpy as np

from periclust.algorithms.choosing.distances import k_distances
from periclust.runtime.arrays import Floats, Integers

FEW_STACKS = 16  # so few places of many rows each are taken for the clusters themselves
_FEWEST_STEPS = 3  # a column of two or three values names kinds, which need not link
_RARE = 0.1  # of a usual value's rows; rarer values may come from some finer instrument
_UNEVENNESS = 1.25  # steps of 22.5 are written as 22 and 23


def recorded_step(values: Floats, counts: Integers) -> float:
    """The longest of the gaps between neighbouring values, if most are alike; otherwise 0."""
    order = values.argsort()
    values, rounding = values[order], 1e-14 * np.abs(values).max()
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > rounding)
    levels, rows = values[starts], np.add.reduceat(counts[order], starts)
    by_rows = np.sort(rows)
    usual = by_rows[by_rows.cumsum().searchsorted(rows.sum() / 2)]
    # Beside a dominant value, such as 0 for calms, the steps themselves are rare.
    while usual > 1:
        usual *= _RARE
        if step := _common_gap(np.diff(levels[rows >= usual])):
            return step
    return 0.0


def fill_their_grid(distinct: Floats, steps: list[float]) -> bool:
    """Whether most of the distinct points have another within a step in every column."""
    cells = [
        column / step if step else 2 * np.unique(column, return_inverse=True)[1]
        for column, step in zip(distinct.T, steps, strict=True)
    ]
    gaps = k_distances(np.column_stack(cells), 2, metric="chebyshev", n_jobs=1)
    return bool(np.median(gaps) < 1.5)


def _common_gap(gaps: Floats) -> float:
    if len(gaps) < _FEWEST_STEPS:
        return 0.0
    middle = np.sort(gaps)[(len(gaps) - 1) // 2]
    steps = gaps[(gaps <= middle * _UNEVENNESS) & (gaps * _UNEVENNESS >= middle)]
    return float(steps.max()) if len(steps) >= max(_FEWEST_STEPS, len(gaps) / 2) else 0.0
