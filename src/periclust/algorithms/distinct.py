"""Finds equal rows by a hash, which is many times faster than sorting whole rows."""

import numpy as np

from periclust.runtime.arrays import Floats, Integers


def group_equal_rows(points: Floats) -> tuple[Integers, Integers]:
    """The rows with equal ones side by side, and where each run of those starts.

    The runs come in an order that is as good as random, yet the same for any order of the rows.
    """
    keys = np.zeros(len(points), np.uint64)
    for column in points.T:
        keys ^= (column + 0.0).view(np.uint64)  # adding turns -0 into 0
        for _ in range(2):
            keys = (keys ^ keys >> 32) * np.uint64(0x9E3779B97F4A7C15)
    rows = np.argsort(keys)
    ordered = points.take(rows, axis=0)
    return rows, np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
