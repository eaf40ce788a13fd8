"""From the options to the box and the scale."""

import numpy as np
from numpy.typing import NDArray

from periclust.cli.options import Source
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.scaling import spreads
from periclust.io.points import Points


def _numbers(text: str, option: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers between commas, not {text!r}") from None


def skewed_cell(source: Source) -> Box | None:
    if sum(map(bool, (source.box, source.cell, source.vector))) > 1:
        raise InputError("give only one of --box, --cell and --vector")
    if source.cell:
        if len(numbers := _numbers(source.cell, "--cell")) != 6:
            raise InputError(f"--cell takes three lengths and three angles, not {source.cell!r}")
        return Box.from_lengths_angles(*numbers)
    if source.vector:
        rows = [_numbers(text.removesuffix(":open"), "--vector") for text in source.vector]
        if any(len(row) != len(rows) for row in rows):
            raise InputError("give --vector twice with two numbers, or three times with three")
        return Box.from_vectors(rows, [not text.endswith(":open") for text in source.vector])
    return None


def box_of(points: Points, skewed: Box | None) -> Box | None:
    if not any(points.cycles):
        return skewed
    if skewed is not None:
        raise InputError("the columns of a skewed cell cannot have cycles of their own")
    return Box([cycle and (cycle.low, cycle.high) for cycle in points.cycles])


def divisors(scale: str | None, points: Points, box: Box | None) -> NDArray[np.float64] | None:
    if isinstance(given := given_scale(scale, points), str):
        return spreads(points.X, Box(box).resolve(len(points.names)), points.weights)
    return given


def given_scale(scale: str | None, points: Points) -> NDArray[np.float64] | str | None:
    """--scale as the library takes it."""
    n_columns = len(points.names)
    if scale is None:
        # Hours, days and years are no other column's unit.
        mixes_times = n_columns > 1 and any(cycle and cycle.is_time for cycle in points.cycles)
        scale = "auto" if mixes_times else "none"
    if scale == "none":
        return None
    if scale == "auto":
        return scale
    if len(divisors := _numbers(scale, "--scale, besides auto and none,")) != n_columns:
        raise InputError(f"--scale has {len(divisors)} divisors for the columns {points.names}")
    return np.array(divisors)
