"""`Geometry`: the way from a user's rows to the coordinates that algorithms measure, and back."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import Box, as_box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.images import compact
from periclust.geometry.norms import norm_and_limit
from periclust.geometry.ranges import extents_of, require_resolvable, unit_for
from periclust.geometry.ruler import Ruler, longest_distance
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
_LEAST_SHARE = 1e-130  # of the largest coordinate; shorter distances have no squares beside it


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


@dataclass(frozen=True)
class Geometry:
    """A box, a scale and a metric, fitted to a data set's columns. Every algorithm takes one.

    It turns the user's rows into *coordinates*: wrapped into a compact cell and scaled, or put on
    the unit sphere.
    """

    given: Cell  # in the input's units
    divisors: Floats | None = None
    power: float = 2.0
    on_sphere: bool = False
    reach: float = math.inf  # the longest distance that has to be exact
    unit: float = 1.0  # the length of a coordinate's unit, in scaled units

    @classmethod
    def fit(
        cls,
        points: Floats,
        names: Names,
        weights: Floats | None,
        workers: Workers,
        box: Any,
        scale: Any,
        metric: Any = "euclidean",
        p: float | None = None,
    ) -> "Geometry":
        if (power := power_of(metric, p)) is None:
            raise InputError(
                "metric must be euclidean, manhattan, chebyshev, minkowski or haversine, "
                f"not {metric!r}."
            )
        cell, on_sphere = as_box(box).resolve(points.shape[1], names), metric == "haversine"
        if on_sphere and (cell.periodic.any() or scale is not None):
            raise InputError(
                'metric="haversine" takes neither a box nor a scale: the sphere already wraps.'
            )
        divisors = resolve_scale(scale, points, names, cell, weights, workers)
        return cls(cell, divisors, power, on_sphere)

    @classmethod
    def for_squares(
        cls,
        points: Floats,
        names: Names,
        weights: Floats | None,
        workers: Workers,
        box: Any,
        scale: Any,
    ) -> tuple["Geometry", Floats]:
        """`fit`, in a unit that keeps sums of squares in range; also the points' coordinates."""
        fitted = cls.fit(points, names, weights, workers, box, scale)
        coordinates = fitted.coordinates(points, workers)

        def largest_of(rows: Floats) -> float:
            def largest(start: int, stop: int) -> float:
                return float(max(rows[start:stop].max(), -rows[start:stop].min()))

            return max(workers.over_rows("Checking", largest, len(rows)))

        size, periods = largest_of(coordinates), fitted.cell.periods
        has_weightless = weights is not None and not weights.all()
        unit = unit_for(largest_of(coordinates[weights != 0]) if has_weightless else size)
        size = max(size, periods.max(initial=0, where=periods < math.inf))
        require_resolvable(coordinates, size, size * _LEAST_SHARE, 2)
        if unit == 1:
            return fitted, coordinates
        divisors = np.ones(points.shape[1]) if fitted.divisors is None else fitted.divisors
        fitted = replace(fitted, divisors=divisors * unit, unit=unit)
        return fitted, fitted.coordinates(points, workers)

    def state(self) -> dict[str, Any]:
        """In plain arrays and numbers, for keeping."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"given": self.given._asdict()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Geometry":
        values: dict[str, Any] = state | {"given": Cell(**state["given"])}
        return cls(**values)

    def within(self, reach: float) -> "Geometry":
        """The same for distances up to `reach`, for which a skewed cell needs fewer images."""
        return replace(self, reach=reach)

    @cached_property
    def cell(self) -> Cell:
        """The compact cell in which the coordinates lie."""
        if self.on_sphere:
            return Box().resolve(3)
        scaled = self.given if self.divisors is None else self.given.divided_by(self.divisors)
        return compact(scaled, self.power, self.reach)

    @cached_property
    def space(self) -> Space:
        """For Euclidean distances between coordinates."""
        return Space.of(self.cell)

    def coordinates(self, points: Floats, workers: Workers) -> Floats:
        if self.on_sphere:
            return _unit_vectors(points, workers)
        if self.divisors is not None:
            with np.errstate(over="ignore"):
                points = wrap(points, self.given, workers) / self.divisors
            checks.require_finite(points, "X divided by scale")
            if self.given.vectors is None:
                return read_only(points)
        return wrap(points, self.cell, workers)

    def restore(self, coordinates: Floats, workers: Workers) -> Floats:
        """Points in the input's units and ranges."""
        if self.on_sphere:
            x, y, z = coordinates.T
            return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
        points = coordinates if self.divisors is None else coordinates * self.divisors
        return np.array(wrap(points, self.given, workers))

    def neighbourhood(self, cutoff: float) -> tuple[Space, float]:
        """The space of the coordinates, and the largest reduced distance within the cutoff."""
        if self.on_sphere:
            cutoff = 2 * math.sin(min(cutoff, math.pi) / 2) + _CHORD_ROUNDING
        norm, limit = norm_and_limit(self.power, cutoff)
        return Space.of(self.cell, norm, cutoff), limit

    def ruler(self, coordinates: Floats, extents: Floats | None = None) -> Ruler:
        """For distances of any length between these coordinates, or all that span `extents`."""
        extents = extents_of(coordinates) if extents is None else extents
        diameter = longest_distance(self.power, extents)
        ruler = self.ruler_up_to(math.pi if self.on_sphere else diameter)
        require_resolvable(coordinates, extents.max(), ruler.shortest, self.power)
        return ruler

    def ruler_up_to(self, length: float) -> Ruler:
        return Ruler.of(self.neighbourhood(length)[0], length, self.on_sphere)


def require_open_space(X: Any, box: Any, scale: Any, metric: Any, metric_params: Any) -> None:
    """For input that only scikit-learn can measure."""
    if box is None and scale is None:
        return
    is_periodic = as_box(box).resolve(np.shape(X)[1], checks.column_names(X)).periodic.any()
    if is_periodic or scale is not None:
        option = "box" if is_periodic else "scale"
        if checks.is_sparse(X) and metric != "precomputed":
            raise InputError(f"A sparse X cannot be combined with a {option}; use X.toarray().")
        raise InputError(
            f"metric={metric!r}{' with metric_params' * bool(metric_params)} cannot be combined "
            f"with a {option}. Only the euclidean, manhattan, chebyshev and minkowski metrics are "
            "measured column by column."
        )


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
