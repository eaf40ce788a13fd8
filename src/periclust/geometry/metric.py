"""The metrics that run on the tree, and how points are prepared for them."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import Box, as_box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.lattice import compact
from periclust.geometry.norms import norm_and_limit
from periclust.geometry.scaling import resolve_scale
from periclust.geometry.space import Space
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.workers import Workers

_POWERS = {
    **dict.fromkeys(["euclidean", "l2", "haversine"], 2.0),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    **dict.fromkeys(["chebyshev", "infinity"], math.inf),
}
# Unit vectors carry rounding errors of this size; two places exactly eps apart stay neighbours.
_CHORD_ROUNDING = 1e-15


def power_of(metric: Any, p: Any, metric_params: Mapping[str, Any] | None = None) -> float | None:
    """The Minkowski power of a metric that runs on the tree, and None for any other."""
    params = metric_params or {}
    if not isinstance(params, Mapping):
        raise InputError(f"metric_params must be a dict or None, not {metric_params!r}.")
    if not isinstance(metric, str) or params.keys() - {"p"}:
        return None
    if "p" in params and p is not None:
        warnings.warn(  # scikit-learn's users filter on these words
            "Parameter p is found in metric_params. The corresponding parameter from __init__ "
            "is ignored.",
            SyntaxWarning,
            stacklevel=2,
        )
    p = params.get("p", p)
    if p is not None and not checks.as_number(p) > 0:
        raise InputError(f"p must be a number above 0, not {checks.shown(p)}.")
    if metric in ("minkowski", "p"):
        return 2.0 if p is None else checks.as_number(p)
    return _POWERS.get(metric)


class Metric(NamedTuple):
    """A box, a scale and a norm, fitted to a data set's columns."""

    given: Cell  # in the input's units
    divisors: Floats | None
    power: float
    on_sphere: bool
    reach: float = math.inf  # the longest distance that has to be exact

    @classmethod
    def fit(
        cls,
        points: Floats,
        names: Names,
        weights: Floats | None,
        workers: Workers,
        *,
        box: Any,
        scale: Any,
        power: float = 2.0,
        on_sphere: bool = False,
    ) -> "Metric":
        cell = as_box(box).resolve(points.shape[1], names)
        if on_sphere and (cell.periodic.any() or scale is not None):
            raise InputError(
                'metric="haversine" takes neither a box nor a scale: the sphere already wraps.'
            )
        divisors = resolve_scale(scale, points, names, cell, weights, workers)
        return cls(cell, divisors, power, on_sphere)

    def coordinates(self, points: Floats, workers: Workers) -> Floats:
        """The points as the tree measures them: wrapped and scaled, or on the unit sphere."""
        if self.on_sphere:
            return _unit_vectors(points, workers)
        if self.divisors is not None:
            with np.errstate(over="ignore"):
                points = wrap(points, self.given, workers) / self.divisors
            checks.require_finite(points, "X divided by scale")
            if self.given.vectors is None:
                return read_only(points)
        return wrap(points, self.cell, workers)

    def neighbourhood(self, eps: float) -> tuple[Space, float]:
        """The space of the `coordinates`, and the largest reduced distance within `eps`."""
        if self.on_sphere:
            eps = 2 * math.sin(min(eps, math.pi) / 2) + _CHORD_ROUNDING
        norm, limit = norm_and_limit(self.power, eps)
        return Space.of(self.cell, norm, eps), limit

    @property
    def cell(self) -> Cell:
        """The compact cell in which the `coordinates` lie."""
        if self.on_sphere:
            return Box().resolve(3)
        scaled = self.given if self.divisors is None else self.given.divided_by(self.divisors)
        return compact(scaled, self.power, self.reach)


def fit_metric(
    points: Floats,
    names: Names,
    weights: Floats | None,
    workers: Workers,
    *,
    metric: Any,
    p: float | None,
    **geometry: Any,
) -> Metric:
    """`Metric.fit` for a metric given by name, which must be one that runs on the tree."""
    if (power := power_of(metric, p)) is None:
        raise InputError(
            "metric must be euclidean, manhattan, chebyshev, minkowski or haversine, "
            f"not {metric!r}."
        )
    on_sphere = metric == "haversine"
    return Metric.fit(points, names, weights, workers, power=power, on_sphere=on_sphere, **geometry)


def _unit_vectors(points: Floats, workers: Workers) -> Floats:
    """Chords between these grow with the great-circle distance."""
    if points.shape[1] != 2:
        raise InputError(
            f'metric="haversine" needs 2 columns, latitude and longitude; X has {points.shape[1]}.'
        )
    row = np.abs(points[:, 0]).argmax()
    if abs(points[row, 0]) > math.pi / 2 + 1e-6:
        raise InputError(
            f'metric="haversine" needs latitude, then longitude, in radians; row {row} has the '
            f"latitude {points[row, 0]:g}, beyond pi/2. Convert degrees with numpy.radians."
        )
    vectors = np.empty((len(points), 3))

    def convert(start: int, stop: int) -> None:
        latitude, longitude = points[start:stop].T
        radius = np.cos(latitude)
        vectors[start:stop].T[:] = (
            radius * np.cos(longitude),
            radius * np.sin(longitude),
            np.sin(latitude),
        )

    workers.over_rows("Projecting", convert, len(points))
    return read_only(vectors)
