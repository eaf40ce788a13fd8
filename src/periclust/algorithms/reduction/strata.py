"""Sets of points that never share a cell, so that each keeps rows, and wild ones keep few."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from periclust.algorithms.reduction.columns import Columns
from periclust.runtime.arrays import Flags, Floats, Integers

_FEW_KEPT = 10  # a category that can expect fewer rows than this might get none
_SPARE_ROWS, _SPARE_SHARE = 10, 0.004  # for wild points: the more of these rows and this share
_ALWAYS_SINGLED = 20  # more points than this are singled out only if the output has room to spare


class Strata(NamedTuple):
    of_point: Integers
    classes: Integers  # per stratum
    is_wild: Flags  # per stratum

    def limits(self, size: int, shares: Floats, n_points: Integers) -> tuple[Integers, Integers]:
        """The fewest and the most points that each keeps, given its share of the weight.

        A class keeps at least half of its fair share. Wild points keep their own share and a few
        more, so that they are seen, but do not bend a model.
        """
        least = 1 + (size - len(shares)) * _fair_shares(shares, self.classes) // 2
        wild = shares[self.is_wild].sum()
        spare = min(max(_SPARE_ROWS, _SPARE_SHARE * size), size / 15)
        allowed = np.maximum(np.ceil(shares * size + shares / (wild or 1) * spare), least)
        most = np.minimum(n_points, np.where(self.is_wild, allowed, np.inf)).astype(np.int64)
        return np.minimum(least, n_points), most if most.sum() >= size else n_points


def _fair_shares(shares: Floats, sets: Integers) -> Floats:
    """A set's fair share follows the square root of its weight; its strata divide it by weight."""
    roots = np.sqrt(np.bincount(sets, shares))
    return np.asarray(shares / roots[sets] / roots.sum())


def stratify(
    columns: Columns,
    weights: Floats,
    is_wild: Flags,
    size: int,
    classes: Sequence[Floats] = (),
    singled_out: Sequence[Integers] = (),
) -> Strata:
    """Part the points by each criterion in turn, unless `size` is too small for so many strata.

    `classes` has a label for each point and target. Each of `singled_out` lists points to keep.
    """
    of_point = np.zeros(len(weights), np.intp)
    for labels in classes:
        of_point = _parted(of_point, labels, size)
    class_of = of_point
    for points in singled_out:
        labels = np.zeros(len(weights))
        labels[points] = 1 + np.arange(len(points))
        of_point = _parted(of_point, labels, min(max(size // 3, _ALWAYS_SINGLED), size))
    room = min(of_point.max() + max(size // 10, min(size // 2, 10)), size)
    if is_wild.any():
        of_point = _parted(of_point, is_wild, room)
    for column in np.flatnonzero(columns.is_category[: columns.n_inputs]):
        numbers = np.unique(columns.values[:, column], return_inverse=True)[1]
        is_rare = np.bincount(numbers, weights / weights.sum()) * size < _FEW_KEPT
        if is_rare.any():
            of_point = _parted(of_point, np.where(is_rare[numbers], numbers, -1), room)

    class_of_stratum = np.empty(of_point.max() + 1, np.intp)
    class_of_stratum[of_point] = class_of
    are_wild = np.bincount(of_point, ~is_wild) == 0
    return Strata(of_point, class_of_stratum, are_wild & ~are_wild.all())


def _parted(of_point: Integers, labels: Floats | Integers, most: int) -> Integers:
    distinct, numbers = np.unique(labels, return_inverse=True)
    pairs = of_point * len(distinct) + numbers
    is_used = np.bincount(pairs) > 0
    return (is_used.cumsum() - 1)[pairs] if is_used.sum() <= most else of_point
