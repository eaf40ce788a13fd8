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
from periclust.geometry.axes import coordinate_named
from periclust.geometry.box import Box, as_box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.geometry.images import compact
from periclust.geometry.norms import norm_and_limit
from periclust.geometry.ranges import extents_of, require_resolvable, unit_for
from periclust.geometry.ruler import Ruler, longest_distance
from periclust.geometry.scaling import resolve_scale
from periclust.geometry.space import Space
from periclust.geometry.sphere import EARTH_RADIUS, directions_of, places_of, vectors_of_places
from periclust.geometry.tolerances import Tolerances
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

SPHERE_METRICS = ("great_circle", "haversine")
CURVED_METRICS = (*SPHERE_METRICS, "cosine")  # they take neither a box nor a scale
NORM_NAMES = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}  # by Minkowski power
_POWERS = {
    **dict.fromkeys(["euclidean", "l2", *CURVED_METRICS], 2.0),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    **dict.fromkeys(["chebyshev", "infinity"], math.inf),
}
# Unit vectors carry rounding errors of this size; two places exactly eps apart stay neighbours.
_CHORD_ROUNDING = 1e-15
_COSINE_ROUNDING = 1 + 1e-14  # the same for a sum over many columns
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
    the unit sphere. Columns with `tolerances` are no part of the cell, and their axes come last.
    """

    given: Cell  # in the input's units
    divisors: Floats | None = None
    power: float = 2.0
    on_sphere: bool = False
    reach: float = math.inf  # the longest distance that has to be exact
    unit: float = 1.0  # the length of a coordinate's unit, in scaled units
    in_degrees: bool = False  # on the sphere; distances are then kilometres
    is_cosine: bool = False
    tolerances: Tolerances | None = None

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
        within: Any = None,
        *,
        minds_zeros: bool = False,
    ) -> "Geometry":
        """A caller that `minds_zeros` itself keeps rows of zeros a cosine distance of 1 apart."""
        if (power := power_of(metric, p)) is None:
            raise InputError(
                "metric must be euclidean, manhattan, chebyshev, minkowski, cosine, great_circle "
                f"or haversine, not {metric!r}."
            )
        n_columns, tolerances = points.shape[1], None
        if within is None or (checks.is_by_name(within) and not len(within)):
            cell = as_box(box).resolve(n_columns, names)
        else:
            tolerances, cell = Tolerances.fit(within, points, names, as_box(box))
            others = tolerances.others(n_columns)
            if checks.is_by_name(scale) or np.shape(scale) == (n_columns,):
                divisors = resolve_scale(scale, points, names, cell, weights, workers)
                scale = None if divisors is None else divisors[others]
            points, names = tolerances.measured(points), names and [names[i] for i in others]
        if metric in CURVED_METRICS and (cell.periodic.any() or scale is not None):
            raise InputError(
                f"metric={metric!r} cannot be combined with a {'box' if scale is None else 'scale'}"
                ": it measures on a sphere, which already wraps."
            )
        if metric in SPHERE_METRICS:
            _require_latitude_first(names)
        divisors = resolve_scale(scale, points, names, cell, weights, workers)
        fitted = cls(
            cell,
            divisors,
            power,
            on_sphere=metric in SPHERE_METRICS,
            in_degrees=metric == "great_circle",
            is_cosine=metric == "cosine",
        )
        if not minds_zeros and len(zeros := fitted.zero_rows(points)) > 1:
            raise InputError(f"Row {zeros[0]} of X is all zeros, and has no cosine with any other.")
        return replace(fitted, tolerances=tolerances)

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

            return max(workers.over_rows("Checking", largest, *rows.shape))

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
        tolerances = self.tolerances and self.tolerances._asdict()
        return values | {"given": self.given._asdict(), "tolerances": tolerances}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Geometry":
        values: dict[str, Any] = state | {"given": Cell(**state["given"])}
        if values.get("tolerances"):
            values["tolerances"] = Tolerances(**values["tolerances"])
        return cls(**values)

    @property
    def scale(self) -> Floats:
        """What each of the user's columns is divided by."""
        measured = np.ones(len(self.given.periods))
        if self.divisors is not None:
            measured = self.divisors / self.unit
        if self.tolerances is None:
            return measured
        scale = np.ones(len(measured) + len(self.tolerances.columns))
        scale[self.tolerances.others(len(scale))] = measured
        return scale

    @property
    def radius(self) -> float:
        """Of the sphere, in the unit of distances; 0 off it."""
        return EARTH_RADIUS if self.in_degrees else float(self.on_sphere)

    def zero_rows(self, points: Floats) -> Integers:
        """The rows that have no direction, if the metric needs one."""
        if not self.is_cosine:
            return np.empty(0, np.intp)
        points = points if self.tolerances is None else self.tolerances.measured(points)
        suspects = np.flatnonzero(points[:, 0] == 0)
        return suspects[~points[suspects].any(axis=1)]

    def within(self, reach: float) -> "Geometry":
        """The same for distances up to `reach`, for which a skewed cell needs fewer images."""
        return replace(self, reach=reach)

    @cached_property
    def cell(self) -> Cell:
        """The compact cell in which the coordinates lie."""
        if self.on_sphere or self.is_cosine:
            return Box().resolve(len(self.given.periods) + 1)
        scaled = self.given if self.divisors is None else self.given.divided_by(self.divisors)
        return compact(scaled, self.power, self.reach)

    @cached_property
    def space(self) -> Space:
        """For Euclidean distances between coordinates."""
        return Space.of(self.cell).folded(self.cell)

    def coordinates(self, points: Floats, workers: Workers) -> Floats:
        if (tolerances := self.tolerances) is None:
            return self._measured_coordinates(points, workers)
        measured = self._measured_coordinates(tolerances.measured(points), workers)
        gated = tolerances.coordinates(points, self.chord(self.reach), workers)
        return read_only(np.hstack([measured, gated]))

    def _measured_coordinates(self, points: Floats, workers: Workers) -> Floats:
        if self.on_sphere:
            return vectors_of_places(points, self.in_degrees, workers)
        if self.is_cosine:
            return directions_of(points, self.reach < 1, workers)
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
            return places_of(coordinates, self.in_degrees)
        points = coordinates if self.divisors is None else coordinates * self.divisors
        return np.array(wrap(points, self.given, workers))

    def chord(self, distance: float) -> float:
        """The straight length between the coordinates of rows that lie so far apart."""
        if self.on_sphere:
            return 2 * math.sin(min(distance / self.radius, math.pi) / 2) + _CHORD_ROUNDING
        if self.is_cosine:
            return math.sqrt(2 * min(distance, 2)) * _COSINE_ROUNDING + _CHORD_ROUNDING
        return distance

    def neighbourhood(self, cutoff: float) -> tuple[Space, float]:
        """The space of the coordinates, and the largest reduced distance within the cutoff."""
        norm, limit = norm_and_limit(self.power, self.chord(cutoff))
        gates = None if self.tolerances is None else self.tolerances.gates(self.chord(self.reach))
        return Space.of(self.cell, norm, cutoff)._replace(gates=gates), limit

    def ruler(self, coordinates: Floats, extents: Floats | None = None) -> Ruler:
        """For distances of any length between these coordinates, or all that span `extents`."""
        extents = extents_of(coordinates) if extents is None else extents
        diameter = longest_distance(self.power, extents)
        ruler = self.ruler_up_to(diameter)
        require_resolvable(coordinates, extents.max(), ruler.shortest, self.power)
        return ruler._replace(space=ruler.space.folded(self.cell))

    def ruler_up_to(self, length: float) -> Ruler:
        return Ruler.of(self.neighbourhood(length)[0], length, self.radius, self.is_cosine)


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


def _require_latitude_first(names: Names) -> None:
    """Longitudes within 90 degrees would pass for latitudes."""
    if names and len(names) == 2 and [coordinate_named(str(n)) for n in names] == ["lon", "lat"]:
        raise InputError(f"Latitude must come before longitude, but X has {list(names)}.")
