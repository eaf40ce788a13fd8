"""Indices of agreement between two clusterings, by the pairs of rows that each puts together."""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.algorithms.scores.labels import as_codes
from periclust.runtime.arrays import Integers


class Agreement(NamedTuple):
    """How alike two partitions are, by the pairs of rows that each puts together.

    All are 1 for identical partitions, but for `arabie_boorman`, which is then 0.

    Attributes
    ----------
    rand : float
        The share of all pairs on which the two agree.
    adjusted_rand : float
        The same, corrected so that chance gives 0.
    arabie_boorman : float
        The share of all pairs on which they disagree.
    hubert : float
        `rand` less `arabie_boorman`, from -1 to 1.
    fowlkes_mallows : float
        The pairs that both put together, over the geometric mean of those that each does.
    jaccard : float
        The pairs that both put together, over those that either does.

    Examples
    --------
    >>> compare([0, 0, 1], [1, 1, 0])._asdict()["adjusted_rand"]
    1.0
    """

    rand: float
    adjusted_rand: float
    arabie_boorman: float
    hubert: float
    fowlkes_mallows: float
    jaccard: float


def compare(labels_a: Any, labels_b: Any) -> Agreement:
    """Six indices of how alike two labellings of the same rows are.

    Parameters
    ----------
    labels_a : array of shape (n_samples,)
        Numbers or text; only the partition counts. Noise (-1) is one more group.
    labels_b : array of shape (n_samples,)
        Likewise.

    Returns
    -------
    indices : Agreement
        `rand`, `adjusted_rand`, `arabie_boorman`, `hubert`, `fowlkes_mallows` and `jaccard`.

    Examples
    --------
    >>> found = compare([0, 0, 1, 1], ["b", "b", "a", "c"])
    >>> round(found.rand, 3), found.jaccard
    (0.833, 0.5)
    """
    codes_a, sizes_a = as_codes(labels_a, "labels_a")
    codes_b, sizes_b = as_codes(labels_b, "labels_b", len(codes_a))
    _, contingency = np.unique(codes_a * len(sizes_b) + codes_b, return_counts=True)
    # Python's integers, as products of these counts pass 64 bits at 80,000 rows.
    both, in_a, in_b = _count_pairs(contingency), _count_pairs(sizes_a), _count_pairs(sizes_b)
    pairs, disputed = math.comb(len(codes_a), 2), in_a + in_b - 2 * both
    if not disputed:
        return Agreement(1.0, 1.0, 0.0, 1.0, 1.0, 1.0)
    return Agreement(
        rand=(pairs - disputed) / pairs,
        adjusted_rand=2 * (pairs * both - in_a * in_b) / (pairs * (in_a + in_b) - 2 * in_a * in_b),
        arabie_boorman=disputed / pairs,
        hubert=(pairs - 2 * disputed) / pairs,
        fowlkes_mallows=both / math.sqrt(in_a * in_b) if both else 0.0,
        jaccard=both / (both + disputed),
    )


def _count_pairs(sizes: Integers) -> int:
    return int(sizes @ (sizes - 1)) // 2
