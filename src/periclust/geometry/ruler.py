"""Measuring without an eps: for searches whose reach is not known beforehand."""

import math
from typing import NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.metric import Metric
from periclust.geometry.norms import Norm
from periclust.geometry.space import Space
from periclust.runtime.arrays import Floats

# Beyond this, the powers of short and of long distances no longer fit into floats together.
MAX_POWER = 32
_TOP_EXPONENT = 900  # the longest reduced distance lies near 2 to this power


class Ruler(NamedTuple):
    """A space that is exact at every distance, and the way back from its reduced distances."""

    space: Space
    on_sphere: bool

    @classmethod
    def of(cls, metric: Metric, extents: Floats) -> "Ruler":
        """For coordinates that span `extents` along their axes."""
        power, diameter = metric.power, float(extents.sum()) or 1.0
        if MAX_POWER < power < math.inf:
            raise InputError(
                f"p is {power:g}, but ranking neighbours needs p of at most {MAX_POWER}. "
                'metric="chebyshev" gives nearly the same distances.'
            )
        if diameter == math.inf:
            raise InputError("X spans more than a float can hold; divide it by a constant.")
        space, _ = metric.neighbourhood(math.pi if metric.on_sphere else diameter)
        if space.norm is not None and 1 < power < math.inf:
            exponent = math.frexp(diameter)[1] - int(_TOP_EXPONENT / power)
            space = space._replace(norm=Norm(power, math.ldexp(1, max(exponent, -1022))))
        return cls(space, metric.on_sphere)

    def distances(self, reduced: Floats) -> Floats:
        norm = self.space.norm
        if self.on_sphere:
            return 2 * np.arcsin(np.minimum(np.sqrt(reduced) / 2, 1))
        if norm is None:
            return np.sqrt(reduced)
        return reduced if norm.power == math.inf else reduced ** (1 / norm.power) * norm.unit

    def stretched(self, reduced: Floats, factor: float) -> Floats:
        """The reduced form of distances `factor` times as long."""
        if self.on_sphere:
            raise InputError('metric="haversine" needs alpha=1.')
        power = 2.0 if self.space.norm is None else self.space.norm.power
        return reduced * float(factor if power == math.inf else factor**power)
