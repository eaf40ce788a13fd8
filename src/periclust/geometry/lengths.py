"""Plain distances in compiled code, for methods that add them up and so need the roots."""

import math

from periclust.geometry.norms import Norm
from periclust.geometry.ruler import Ruler
from periclust.geometry.space import between_points
from periclust.runtime.arrays import Floats
from periclust.runtime.jit import inline
from periclust.runtime.lanes import Lanes


@inline
def distances_to(ruler: Ruler, points: Floats, slot: int, others: Floats, block: int) -> Lanes:
    """From one point to the sixteen in a block."""
    reduced = between_points(ruler.space, points, slot, others, block)
    return _root(reduced, ruler.space.norm, ruler.on_sphere)


@inline
def _root(reduced: Lanes, norm: Norm | None, on_sphere: bool) -> Lanes:
    if norm is None:
        length: Lanes = math.sqrt(reduced)
        return 2.0 * math.asin(min(length * 0.5, 1.0)) if on_sphere else length
    if norm.power == 1 or norm.power == math.inf:
        return reduced
    return reduced ** (1 / norm.power) * norm.unit
