"""Holds the atoms of each molecule in one cluster."""

import numpy as np

from periclust.runtime.arrays import Integers
from periclust.runtime.jit import kernel
from periclust.spatial.union_find import find, union


def chain_up(groups: Integers) -> Integers:
    """Bonds, as two rows of rows, from each member of a group to the next."""
    order = groups.argsort(kind="stable")
    ordered = groups[order]
    places = (ordered[1:] == ordered[:-1]).nonzero()[0]
    return np.array([order[places], order[places + 1]])


def joined_by(bonds: Integers, verdicts: Integers) -> Integers:
    """The verdicts of friends-of-friends once bonded rows are linked too."""
    leaders = verdicts >> 1
    _join(leaders, np.arange(len(leaders), dtype=leaders.dtype), bonds)
    return leaders << 1


@kernel
def _join(leaders: Integers, rows: Integers, bonds: Integers) -> None:
    for bond in range(bonds.shape[1]):
        union(leaders, rows, bonds[0, bond], bonds[1, bond])
    for row in range(len(leaders)):
        leaders[row] = find(leaders, row)
