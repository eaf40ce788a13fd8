"""Minkowski norms, compared in *reduced* form: the sum of powers, without the root."""

import math
from typing import NamedTuple

from periclust.runtime.jit import inline
from periclust.runtime.lanes import Lanes


class Norm(NamedTuple):
    """Any norm but the plain Euclidean one, which is `None` and gets faster code of its own."""

    power: float
    unit: float  # gaps are divided by it, so that their powers neither overflow nor vanish


def norm_and_limit(power: float, eps: float) -> tuple[Norm | None, float]:
    """The norm, and the largest reduced distance that is within `eps`."""
    if power in (1, math.inf):
        return Norm(power, 1.0), eps
    if power == 2 and 1e-100 < eps < 1e100:
        return None, _largest_square(eps)
    # Dividing by a power of two is exact, which keeps ties.
    unit = math.ldexp(0.5, math.frexp(eps)[1]) if power < 500 else eps
    if power == 2:
        return Norm(power, unit), _largest_square(eps / unit)
    if power > _MAX_MULTIPLIED or power % 0.5:
        return Norm(power, unit), (eps / unit) ** power
    first = math.sqrt(eps / unit) if power % 1 else 1.0  # as `accumulate` rounds it
    return Norm(power, unit), math.prod([eps / unit] * int(power), start=first)


def _largest_square(root: float) -> float:
    """The largest float whose rounded square root is at most `root`."""
    square = root * root
    while math.sqrt(above := math.nextafter(square, math.inf)) <= root:
        square = above
    return square


_MAX_MULTIPLIED = 16  # up to this, whole and half powers are faster as products


@inline
def accumulate(total: Lanes, gap: Lanes, norm: Norm | None) -> Lanes:
    """Add one axis to a reduced distance; for single floats and for lanes alike."""
    if norm is None:
        return total + gap * gap
    if norm.power == 1:
        return total + gap
    if norm.power == math.inf:
        return max(total, gap)
    ratio = abs(gap) / norm.unit
    if norm.power > _MAX_MULTIPLIED or 2 * norm.power != int(2 * norm.power):
        return total + ratio**norm.power
    is_whole = norm.power == int(norm.power)
    term = ratio if is_whole else math.sqrt(ratio)
    for _ in range(is_whole, int(norm.power)):
        term = term * ratio
    return total + term
