"""Sets of points that never share a cell, so that each keeps rows, and wild ones keep few."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from periclust.algorithms.reduction.columns import Columns
from periclust.runtime.arrays import Flags, Floats, Integers

_FEW_KEPT = 10  # a category that can expect fewer rows than this might get none
_SPARE_ROWS, _SPARE_SHARE = 10, 0.004  # for wild points: the more of these rows and this share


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
    """Part the points by each criterion in turn, as far as `size` leaves room for so many strata.

    `classes` has a label for each point and target. Each of `singled_out` lists points to keep.
    """
    of_point = np.zeros(len(weights), np.intp)
    numbered = [np.unique(labels, return_inverse=True)[1] for labels in classes]
    owed = sum(each.max() + 1 for each in numbered) + sum(map(len, singled_out))
    for numbers in numbered:
        # Combinations of classes must leave a row for each class of the later targets.
        owed -= (n_classes := numbers.max() + 1)
        most = max(size - owed, min(of_point.max() + 1 + n_classes, size))
        of_point = _parted(of_point, numbers, most)
    class_of = of_point
    for points in singled_out:
        if len(points) <= size:  # or else they would be all of the output, and still too few
            numbers = np.zeros(len(weights), np.intp)
            numbers[points] = 1 + np.arange(len(points))
            of_point = _parted(of_point, numbers, size)
    room = min(of_point.max() + 1 + max(size // 10, min(size // 2, 10)), size)
    if is_wild.any():
        of_point = _parted(of_point, is_wild.astype(np.intp), room)
    for column in np.flatnonzero(columns.is_category[: columns.n_inputs]):
        numbers = np.unique(columns.values[:, column], return_inverse=True)[1]
        is_rare = np.bincount(numbers, weights / weights.sum()) * size < _FEW_KEPT
        if 0 < is_rare.sum() <= room - of_point.max():
            of_point = _parted(of_point, np.where(is_rare[numbers], numbers + 1, 0), room)

    class_of_stratum = np.empty(of_point.max() + 1, np.intp)
    class_of_stratum[of_point] = class_of
    are_wild = np.bincount(of_point, ~is_wild) == 0
    return Strata(of_point, class_of_stratum, are_wild & ~are_wild.all())


def _parted(of_point: Integers, labels: Integers, most: int) -> Integers:
    """Part every stratum by the labels. If that makes more than `most`, each label gets only one.

    It is cut from the stratum that holds most of that label, for the commonest labels first.
    """
    shape = of_point.max() + 1, labels.max() + 1
    pairs = of_point * shape[1] + labels
    counts = np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
    is_apart = counts > 0
    if is_apart.sum() <= most:
        return np.asarray((is_apart.cumsum() - 1)[pairs])
    is_apart &= is_apart.sum(axis=1, keepdims=True) == 1
    totals, n_strata = counts.sum(axis=0), shape[0]
    for label in np.argsort(-totals, kind="stable"):
        if n_strata < most and totals[label] and not is_apart[:, label].any():
            home = counts[:, label].argmax()
            is_apart[home, label] = True
            n_strata += counts[home, ~is_apart[home]].any()
    keys = np.where(is_apart.ravel()[pairs], shape[0] + pairs, of_point)
    return np.unique(keys, return_inverse=True)[1]
