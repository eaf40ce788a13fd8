"""One column as numbers to cluster by. A table that `is_part` of a larger one is not judged."""

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.angles import check_angles
from periclust.io.cells import Cells
from periclust.io.codes import find_codes
from periclust.io.columns import FEW_VALUES
from periclust.io.cycles import DEGREES, Cycle


def coordinates_of(
    cells: Cells, cycle: Cycle | None, is_part: bool
) -> tuple[NDArray[np.float64], Cycle | None]:
    """A column's values, and its cycle, which compass points bring with them."""
    if cycle and cycle.is_time:
        from periclust.io.times import positions_in

        return positions_in(cycle.unit, cells, is_part), cycle
    if cells.holds_numbers:
        values = measurements(cells, cycle, is_part)
        if cycle and not is_part and cycle is not cells.table.facts[cells.column].cycle:
            cells.table.notes += check_angles(cells.name, values, cycle)
        return values, cycle
    if (turns := cells.compass_turns()) is not None:
        cycle = cycle or DEGREES
        return turns * cycle.period, cycle
    if not cycle and str(cells.table.type(cells.column)).startswith("duration"):
        from periclust.io.times import elapsed_seconds

        return elapsed_seconds(cells), None
    if cells.holds_times():
        raise InputError(
            f"column {cells.name!r} holds times; give it a cycle: {cells.name}:day, :week or :year"
        )
    return cells.numbers(), cycle  # which names the first cell that is no number


def measurements(cells: Cells, cycle: Cycle | None, is_part: bool) -> NDArray[np.float64]:
    """The numbers, less any that are plainly codes for a missing value."""
    values, table = cells.numbers(), cells.table
    for code in sorted(cells.codes_met & {*table.facts[cells.column].codes}):
        table.notes.append(f"{code} in {cells.name!r} is this format's code for a missing value.")
    if cells.spelling.keep_codes or table.positions or is_part:
        return values
    for suspect in find_codes(values, cycle):
        table.notes.append(suspect.note(cells.name))
        if suspect.is_code:
            values = np.where(values == suspect.value, np.nan, values)
            table.facts[cells.column].found_codes += (repr(suspect.value).removesuffix(".0"),)
    return values


def are_classes(values: NDArray[np.float64]) -> bool:
    """Among a target's few whole numbers, a far one is a class like the others, not a code."""
    return not (values % 1 > 0).any() and len(np.unique(values)) <= FEW_VALUES
