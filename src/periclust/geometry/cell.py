"""A box fitted to a known number of columns: the form in which algorithms see it."""

from typing import NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Flags, Floats, Integers

# Past these, the squares and inverses by which images are found overflow or lose all their digits.
MAX_SKEWED_SIZE = 1e120  # and its inverse
MAX_ELONGATION = 1e13


class Cell(NamedTuple):
    """Per column a range `low..high`, which is `-inf..inf` where the column is open.

    A skewed cell has `vectors` (rows) instead of ranges, and `periodic` is then per vector.
    """

    low: Floats
    high: Floats
    periods: Floats
    periodic: Flags
    origin: Floats
    vectors: Floats | None

    @classmethod
    def rectangular(cls, low: Floats, periods: Floats, high: Floats) -> "Cell":
        periodic = np.isfinite(periods)
        return cls(low, high, periods, periodic, np.where(periodic, low, 0.0), None)

    @classmethod
    def from_vectors(cls, vectors: Floats, periodic: Flags, origin: Floats) -> "Cell":
        """The cell that the vectors span; a rectangular one if each lies along its own axis."""
        lengths = np.diag(vectors)
        if np.array_equal(vectors, np.diag(lengths)) and (lengths[periodic] > 0).all():
            periods = np.where(periodic, lengths, np.inf)
            return cls.rectangular(np.where(periodic, origin, -np.inf), periods, origin + periods)
        if (is_missing := ~vectors.any(axis=1)).any():  # open, and so any direction will do
            vectors = vectors.copy()
            vectors[is_missing] = np.linalg.svd(vectors)[2][-is_missing.sum() :]
        unbounded = np.full(len(vectors), np.inf)
        skewed = _checked(vectors, periodic) if periodic.any() else None
        return cls(-unbounded, unbounded, unbounded, periodic, origin, skewed)

    @property
    def edges(self) -> Floats:
        """The vectors of any cell, as rows; zeros on the open axes of a rectangular one."""
        sides = np.where(self.periodic, self.periods, 0.0)
        return np.diag(sides) if self.vectors is None else self.vectors

    def of_axes(self, axes: Integers | list[int]) -> "Cell":
        """Some axes of a rectangular cell."""
        return Cell.rectangular(self.low[axes], self.periods[axes], self.high[axes])

    def divided_by(self, divisors: Floats) -> "Cell":
        with np.errstate(over="ignore"):
            vectors = self.vectors
            vectors = None if vectors is None else _checked(vectors / divisors, self.periodic)
            low, high, periods = self.low / divisors, self.high / divisors, self.periods / divisors
        return Cell(low, high, periods, self.periodic, self.origin / divisors, vectors)


def _checked(vectors: Floats, periodic: Flags) -> Floats:
    sizes = np.abs(vectors).max(axis=1)
    if not 1 / MAX_SKEWED_SIZE <= sizes.min() <= sizes.max() <= MAX_SKEWED_SIZE:
        raise InputError(
            f"The vectors of a skewed cell, after any scaling, must be {1 / MAX_SKEWED_SIZE:g} to "
            f"{MAX_SKEWED_SIZE:g} long; they are {vectors.tolist()}. Change their unit."
        )
    widths = np.linalg.svdvals(vectors[periodic])
    if widths[0] > MAX_ELONGATION * widths[-1]:
        raise InputError(
            f"The skewed cell {vectors.tolist()}, after any scaling, is over {MAX_ELONGATION:g} "
            "times as long as it is wide."
        )
    return vectors
