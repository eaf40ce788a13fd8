"""What `by_pairs` finds, for one column: from running sums over each cluster."""

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import kernel


def by_sorting(
    values: Floats, period: float, codes: Integers, sizes: Integers
) -> tuple[Floats, Floats]:
    """For rising values, the summed distance to the own cluster and the least mean to another."""
    own, other = np.empty((2, len(values)))
    other[:] = np.inf
    for cluster, size in enumerate(sizes):
        rows = np.flatnonzero(codes == cluster)
        # Measured from a member, so that a tight cluster far from 0 keeps its digits.
        offsets = values - values[rows[size // 2]]
        totals = np.empty(len(values))
        _sum_distances(offsets, offsets[rows], period, np.append(0, offsets[rows].cumsum()), totals)
        own[rows], totals[rows] = totals[rows], np.inf
        np.minimum(other, totals / size, out=other)
    return own, other


@kernel
def _sum_distances(
    values: Floats, members: Floats, period: float, running: Floats, totals: Floats
) -> None:
    """Members fall into four runs: far below a value, below, above, and far above."""
    n_members = len(members)
    far_below = below = near = 0
    for row in range(len(values)):
        value = values[row]
        while far_below < n_members and members[far_below] < value - period / 2:
            far_below += 1
        while below < n_members and members[below] < value:
            below += 1
        while near < n_members and members[near] <= value + period / 2:
            near += 1
        total = (below - far_below) * value - (running[below] - running[far_below])
        total += (running[near] - running[below]) - (near - below) * value
        if far_below:
            total += far_below * (period - value) + running[far_below]
        if near < n_members:
            total += (n_members - near) * (period + value) - (running[n_members] - running[near])
        totals[row] = max(total, 0.0)
