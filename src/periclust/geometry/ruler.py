"""Plain distances, for methods that have no cutoff: they rank distances, or add them up."""

import math
import sys
from typing import NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.norms import Norm
from periclust.geometry.space import Space, between_points
from periclust.runtime.arrays import Floats
from periclust.runtime.jit import inline
from periclust.runtime.lanes import Lanes

# Beyond these, the powers of short and of long distances no longer fit into floats together.
MIN_POWER, MAX_POWER = 0.1, 32
MAX_SPAN = 1e250  # within it and its inverse, sums and inverses of distances fit into floats
_TOP_EXPONENT = 900  # the longest reduced distance lies near 2 to this power


def longest_distance(power: float, extents: Floats) -> float:
    """A bound for coordinates that span `extents`, if a ruler can measure them."""
    if power < MIN_POWER:
        raise InputError(
            f"p is {power:g}, but measuring distances needs p of at least {MIN_POWER}."
        )
    if MAX_POWER < power < math.inf:
        raise InputError(
            f"p is {power:g}, but measuring distances needs p of at most {MAX_POWER}. "
            'metric="chebyshev" gives nearly the same distances.'
        )
    checks.require_moderate(extents.max(), MAX_SPAN, "The span of X")
    return float(extents.sum()) or 1.0


class Ruler(NamedTuple):
    """A space, and the way back from its reduced distances."""

    space: Space
    radius: float = 0.0  # of the sphere on which distances are arcs; 0 off the sphere
    is_cosine: bool = False  # whether they are half the squared chords

    @classmethod
    def of(cls, space: Space, diameter: float, radius: float, is_cosine: bool) -> "Ruler":
        """With the unit that leaves the most room below the longest distance."""
        if (norm := space.norm) is not None and 1 < norm.power < math.inf:
            exponent = math.frexp(diameter)[1] - int(_TOP_EXPONENT / norm.power)
            space = space._replace(norm=Norm(norm.power, math.ldexp(1, max(exponent, -1022))))
        return cls(space, radius, is_cosine)

    @property
    def on_sphere(self) -> bool:
        return self.radius > 0

    @property
    def shortest(self) -> float:
        """Of the distances between neighbours that are ranked rightly."""
        return 1e6 * float(self.distances(np.array(sys.float_info.min)))

    def distances(self, reduced: Floats) -> Floats:
        norm = self.space.norm
        if self.on_sphere:
            arcs = 2 * self.radius * np.arcsin(np.minimum(np.sqrt(reduced) / 2, 1))
            return np.where(reduced < math.inf, arcs, math.inf)
        if self.is_cosine:
            return reduced / 2
        if norm is None:
            return np.sqrt(reduced)
        return reduced if norm.power == math.inf else reduced ** (1 / norm.power) * norm.unit

    def reduced(self, distances: Floats) -> Floats:
        """The reverse, off the sphere."""
        if self.is_cosine:
            return 2 * distances
        norm = self.space.norm or Norm(2.0, 1.0)
        return distances if norm.power == math.inf else (distances / norm.unit) ** norm.power

    def stretched(self, reduced: Floats, factor: float) -> Floats:
        """The reduced form of distances `factor` times as long."""
        if self.on_sphere:
            raise InputError("Distances on a sphere need alpha=1.")
        if self.is_cosine:
            return reduced * factor
        power = 2.0 if self.space.norm is None else self.space.norm.power
        return reduced * float(factor if power == math.inf else factor**power)


@inline
def distances_to(ruler: Ruler, points: Floats, slot: int, others: Floats, block: int) -> Lanes:
    """From one point to the sixteen in a block."""
    reduced = between_points(ruler.space, points, slot, others, block)
    return root(reduced, ruler.space.norm, ruler)


@inline
def root(reduced: Lanes, norm: Norm | None, ruler: Ruler) -> Lanes:
    if norm is None:
        if ruler.is_cosine:
            return reduced * 0.5
        length: Lanes = math.sqrt(reduced)
        return 2 * ruler.radius * math.asin(min(length * 0.5, 1.0)) if ruler.radius else length
    if norm.power == 1 or norm.power == math.inf:
        return reduced
    return reduced ** (1 / norm.power) * norm.unit
