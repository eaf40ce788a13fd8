"""One frame, from whatever form it comes in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from periclust.io.fields import no_column
from periclust.io.simulation.snapshot import Units


class Frame(NamedTuple):
    """Only `positions` is needed. The arrays have an entry for each of its rows.

    Attributes
    ----------
    positions : array of shape (n_rows, n_axes)
    box, time, number, units
        The cell, and which frame this is.
    ids, masses, groups, names, elements, types, radii : arrays, optional
    bonds : array of shape (n_bonds, 2), optional
    values : mapping from names to arrays, optional

    Examples
    --------
    >>> Frame([[0.5], [9.5]], box=10, types=["Na", "Cl"]).types
    ['Na', 'Cl']
    """

    positions: Any
    box: Any = None
    time: float | None = None  # by default, the number
    ids: Any = None  # which atom each row is; by default the row, while the count stays the same
    masses: Any = None
    groups: Any = None  # rows of one group, such as a molecule, stay in one cluster
    names: Any = None  # for extended XYZ
    number: int = 0
    units: Units = Units()
    elements: Any = None  # for extended XYZ; by default, the names that are chemical symbols
    bonds: Any = None  # pairs of rows, along which each group is unwrapped
    selected_from: "tuple[Frame, Any] | None" = None  # the whole groups, and these rows in them
    rows_in_all: int | None = None  # if the ids only number the rows of a file: how many it has
    types: Any = None  # for an eps by pair
    radii: Any = None  # rows are linked within the sum of theirs, plus eps
    values: Mapping[str, Any] | None = None  # numbers or vectors by name, to sum over clusters
    system: "tuple[Frame, Any] | None" = None  # all atoms, and these rows among them

    def value(self, name: str) -> Any:
        if name not in (values := self.values or {}):
            raise no_column(name, values)
        return values[name]


class Wanted(NamedTuple):
    """What a run needs of its frames besides positions."""

    by: str | None = None
    types: tuple[Any, ...] = ()  # that must occur
    radius: str | None = None
    bonds: bool = False
    values: tuple[str, ...] = ()
    system: bool = False
