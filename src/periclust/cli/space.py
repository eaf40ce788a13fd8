"""From the options to the box."""

from periclust.cli.options import GivenCell, Source
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.io.points import Points
from periclust.io.table import Table


def numbers_of(text: str, option: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers between commas, not {text!r}") from None


def skewed_cell(source: Source | GivenCell) -> Box | None:
    if sum(map(bool, (source.box, source.cell, source.vector))) > 1:
        raise InputError("give only one of --box, --cell and --vector")
    if source.cell:
        if len(numbers := numbers_of(source.cell, "--cell")) != 6:
            raise InputError(f"--cell takes three lengths and three angles, not {source.cell!r}")
        return Box.from_lengths_angles(*numbers)
    if source.vector:
        rows = [numbers_of(text.removesuffix(":open"), "--vector") for text in source.vector]
        if any(len(row) != len(rows) for row in rows):
            raise InputError("give --vector twice with two numbers, or three times with three")
        return Box.from_vectors(rows, [not text.endswith(":open") for text in source.vector])
    return None


def own_cell(table: Table, points: Points) -> Box | None:
    """A simulation's skewed cell, if its coordinates are what is clustered."""
    if table.box is None or not set(points.columns) & set(table.positions):
        return None
    if points.columns != table.positions:
        names = ", ".join(map(table.name, table.positions))
        raise InputError(
            f"the file's cell is skewed, and holds {names} together and in this order; leave out "
            "--col, or give --box open to ignore the cell"
        )
    return table.box


def box_of(points: Points, skewed: Box | None) -> Box | None:
    if not any(points.cycles):
        return skewed
    if skewed is not None:
        raise InputError("the columns of a skewed cell cannot have cycles of their own")
    return Box([cycle and (cycle.low, cycle.high) for cycle in points.cycles])


def is_skewed(points: Points, box: Box | None) -> bool:
    return box is not None and not any(points.cycles)
