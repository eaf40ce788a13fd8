"""A box fitted to a known number of columns: the form in which algorithms see it."""

from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Flags, Floats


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
        skewed = vectors if periodic.any() else None
        return cls(-unbounded, unbounded, unbounded, periodic, origin, skewed)

    def divided_by(self, divisors: Floats) -> "Cell":
        vectors = None if self.vectors is None else self.vectors / divisors
        low, high, periods = self.low / divisors, self.high / divisors, self.periods / divisors
        return Cell(low, high, periods, self.periodic, self.origin / divisors, vectors)
