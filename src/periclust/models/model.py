"""A fitted model as docs/models.md describes it: public terms, whatever the algorithms keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from periclust.geometry.box import Box
from periclust.geometry.fitted import NORM_NAMES, Geometry
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.workers import Workers


@dataclass(frozen=True)
class Column:
    name: str | None = None
    cycle: str | list[float] | None = None  # a name or a range
    scale: float = 1.0
    within: float | None = None
    seconds: bool = False  # whether it holds time stamps or durations, as seconds
    missing: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Model:
    method: str
    columns: list[Column]
    metric: str
    p: float | None
    cell: dict[str, Any] | None  # the arguments of `Box.from_vectors`, if it is skewed
    fitted: dict[str, Any]  # numbers and words
    parameters: dict[str, Any]  # of the estimator, for fitting again
    reading: dict[str, Any]  # how cells are written: decimal, day_first, timezone, keep_codes
    arrays: dict[str, Any]

    @property
    def box(self) -> Box | None:
        if self.cell is not None:
            return Box.from_vectors(
                self.cell["vectors"], self.cell["periodic"], self.cell["origin"]
            )
        axes = [tuple(c.cycle) if isinstance(c.cycle, list) else c.cycle for c in self.columns]
        return Box(axes) if any(axes) else None

    @property
    def scale(self) -> list[float] | None:
        divisors = [column.scale for column in self.columns]
        return None if set(divisors) == {1} else divisors

    @property
    def within(self) -> dict[int, float] | None:
        return {i: c.within for i, c in enumerate(self.columns) if c.within is not None} or None

    def geometry(self, rows: Floats, for_squares: bool = False) -> Geometry:
        """The `rows` only show the range of the values."""
        given = read_only(rows), None, None, Workers(1, 0), self.box, self.scale
        if for_squares and self.metric == "euclidean":
            return Geometry.for_squares(*given)[0]
        return Geometry.fit(*given, self.metric, self.p, self.within, minds_zeros=True)


def space_of(geometry: Geometry, columns: Sequence[Column]) -> dict[str, Any]:
    """The fields of a `Model` that say how rows are measured, given what the columns mean."""
    cell, tolerances, n_columns = geometry.given, geometry.tolerances, len(columns)
    ranges = np.column_stack([cell.low, cell.high])
    amounts: dict[int, float] = {}
    if tolerances is not None:
        places = tolerances.columns - np.arange(len(tolerances.columns))
        ranges = np.insert(ranges, places, np.column_stack([tolerances.low, tolerances.high]), 0)
        amounts = dict(zip(tolerances.columns.tolist(), tolerances.amounts.tolist(), strict=True))
    described, scale = [], geometry.scale.tolist()
    for i, (own, ends) in enumerate(
        zip(columns, ranges.reshape(n_columns, 2).tolist(), strict=True)
    ):
        cycle = own.cycle if isinstance(own.cycle, str) else ends if ends[1] < math.inf else None
        amount = min(amounts[i], np.finfo(float).max.item()) if i in amounts else None
        described.append(Column(own.name, cycle, scale[i], amount, own.seconds, own.missing))
    metric = NORM_NAMES.get(geometry.power, "minkowski")
    if geometry.on_sphere or geometry.is_cosine:
        metric = "cosine" if geometry.is_cosine else "haversine"
        metric = "great_circle" if geometry.in_degrees else metric
    skewed = None
    if cell.vectors is not None:
        skewed = {name: getattr(cell, name).tolist() for name in ("vectors", "periodic", "origin")}
    p = geometry.power if metric == "minkowski" else None
    return {"columns": described, "metric": metric, "p": p, "cell": skewed}
