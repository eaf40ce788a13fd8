"""The columns of `--within`, which take no part in the distance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cells import Cells
from periclust.io.coordinates import coordinates_of
from periclust.io.cycles import Cycle
from periclust.io.durations import amount_in


class Gate(NamedTuple):
    name: str
    column: int  # of the table
    cycle: Cycle | None
    given: str  # the amount as the user wrote it
    amount: float
    in_seconds: bool
    values: NDArray[np.float64]
    has_dates: bool  # whether the seconds count from 1970

    @classmethod
    def read(cls, cells: Cells, cycle: Cycle | None, given: str) -> "Gate":
        name, is_time = cells.name, not cycle and cells.holds_times()
        try:
            amount = float(given)
        except ValueError:
            amount, is_time = amount_in(name, cycle, given), not cycle
        else:
            if is_time and amount:
                raise InputError(
                    f"column {name!r} holds times, so its amount needs a unit, as in --within "
                    f"{name}={given}D or {name}={given}h"
                )
        if not amount >= 0:
            raise InputError(f"--within takes an amount of at least 0, not {given!r}")
        if is_time:
            from periclust.io.times import elapsed_seconds

            values = elapsed_seconds(cells)
        else:
            values, cycle = coordinates_of(cells, cycle, is_part=False)
        return cls(
            name,
            cells.column,
            cycle,
            given,
            amount,
            is_time,
            values,
            is_time and cells.holds_dates(),
        )
