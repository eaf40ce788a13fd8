"""Shares a number of rows out in proportion to claims, between limits."""

import math

import numpy as np
from numpy.typing import ArrayLike

from periclust.runtime.arrays import Floats, Integers


def quotas(size: int, log_claims: Floats, least: ArrayLike, most: Integers) -> Floats:
    """Numbers that add up to `size`, or just under it, if the limits allow. `most` prevails."""
    if size >= most.sum():
        return most.astype(float)
    if len(most) == 1:
        return np.full(1, float(size))

    def at(log_factor: float) -> Floats:
        claimed = np.exp(np.minimum(log_factor + log_claims, 700))
        return np.asarray(np.minimum(np.maximum(claimed, least), most))

    low, high = -np.logaddexp.reduce(log_claims) - 40, math.log(size) - log_claims.min()
    while high - low > 1e-13 * max(abs(low), 1):
        middle = (low + high) / 2
        low, high = (middle, high) if at(middle).sum() <= size else (low, middle)
    return at(low)


def share_out(size: int, log_claims: Floats, least: ArrayLike, most: Integers) -> Integers:
    """The `quotas` in whole numbers, for limits that are whole."""
    exact = quotas(size, log_claims, least, most)
    ks = exact.astype(np.int64)
    remainders = np.where(ks < most, exact - ks, -1)
    ks[np.argsort(-remainders, kind="stable")[: min(size, most.sum()) - ks.sum()]] += 1
    return ks
