"""The part of space that a picture shows: one period along periodic axes, the data along others."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.cell import Cell
from periclust.geometry.lattice import Lattice
from periclust.runtime.arrays import Flags, Floats, Integers

MAX_COORDINATE = 1e300  # the limits and ticks of the axes need room above it

_MARGIN = 0.04  # of the data's extent, on open axes
_SEAM_BINS = 72


def emptiest(counts: Integers) -> float:
    """How far round a circular histogram its lowest bin is. Emptier surroundings settle ties."""
    nearby = np.sum([np.roll(counts, step) / (1 + abs(step)) for step in range(-12, 13)], axis=0)
    return float(np.lexsort((nearby, counts))[0] + 0.5) / len(counts)


class Window(NamedTuple):
    """A parallelepiped. Rectangular boxes are the case of diagonal `vectors`."""

    origin: Floats
    vectors: Floats
    periodic: Flags

    @classmethod
    def around(cls, X: Floats, cell: Cell) -> "Window":
        if max(X.max(), -X.min()) > MAX_COORDINATE:
            raise InputError(f"coordinates beyond {MAX_COORDINATE:g} cannot be drawn")
        periods = np.where(cell.periodic & (cell.vectors is None), cell.periods, 1.0)
        if not 1 / MAX_COORDINATE < periods.min() <= periods.max() < MAX_COORDINATE:
            raise InputError(f"only periods from 1e-300 to {MAX_COORDINATE:g} can be drawn")
        sides = np.diag(periods) if cell.vectors is None else cell.vectors.copy()
        window = cls(cell.origin, sides, cell.periodic)
        fractions = window.fractions(X)
        least, most = fractions.min(axis=0), fractions.max(axis=0)
        margin = _MARGIN * np.where(most > least, most - least, np.maximum(abs(most), 1))
        start = np.where(cell.periodic, 0, least - margin)
        stop = np.where(cell.periodic, 1, most + margin)
        vectors = (stop - start)[:, None] * window.vectors
        return cls(window.origin + start @ window.vectors, vectors, cell.periodic)

    @property
    def is_skewed(self) -> bool:
        return bool((self.vectors != np.diag(abs(self.vectors.diagonal()))).any())

    def fractions(self, X: Floats) -> Floats:
        return Lattice.spanned_by(self.vectors, self.origin).fractions(X)

    def fold(self, X: Floats) -> Floats:
        """The image of each point that lies in the window."""
        return np.asarray(X - (np.floor(self.fractions(X)) * self.periodic) @ self.vectors)

    def cut_where_empty(self, X: Floats) -> "Window":
        """The window moved along each periodic axis until its ends meet the fewest of `X`."""
        shifts = np.zeros(len(self.origin))
        for axis in np.flatnonzero(self.periodic):
            counts, _ = np.histogram(self.fractions(X)[:, axis] % 1, _SEAM_BINS, (0, 1))
            shifts[axis] = emptiest(counts)
        return self._replace(origin=self.origin + shifts @ self.vectors)

    def edges(self) -> Iterator[tuple[Floats, bool]]:
        """Both ends of each edge, and whether every face that it bounds is periodic."""
        for corner in product((0, 1), repeat=len(self.origin)):
            start = self.origin + np.array(corner) @ self.vectors
            for axis in np.flatnonzero(np.array(corner) == 0):
                ends = np.array([start, start + self.vectors[axis]])
                yield ends, bool(np.delete(self.periodic, axis).all())
