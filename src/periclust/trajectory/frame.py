"""One frame, from whatever form it comes in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from periclust.io.simulation.snapshot import Units
from periclust.io.table import no_column


class Frame(NamedTuple):
    """The atoms of a simulation at one time. Only `positions` is needed.

    Attributes
    ----------
    positions : array of shape (n_atoms, n_axes)
        An atom a row.
    box : Box or whatever Box takes, optional
        The cell. None is open space.
    time : float, optional
        By default, the number.
    ids : array of shape (n_atoms,), optional
        Which atom each row is; by default the row, while the count stays the same.
    masses : array of shape (n_atoms,), optional
        They weigh centres and shapes.
    groups : array of shape (n_atoms,), optional
        Rows of one group, such as a molecule, stay in one cluster.
    names : array of shape (n_atoms,), optional
        For the frames that a run writes.
    number : int, default=0
        The frame's place in its trajectory.
    units : Units, optional
        In words, for summaries and axis labels.
    elements : array of shape (n_atoms,), optional
        For extended XYZ; by default, the names that are chemical symbols.
    bonds : array of shape (n_bonds, 2), optional
        Pairs of rows, along which each group is unwrapped.
    selected_from : tuple, optional
        Set by `read`: a frame of the whole groups, and these rows in it.
    rows_in_all : int, optional
        Set by `read`, if the ids only number the rows of a file: how many it has.
    types : array of shape (n_atoms,), optional
        For an eps by pair.
    radii : array of shape (n_atoms,), optional
        Rows are linked within the sum of theirs, plus eps.
    values : mapping from names to arrays, optional
        A number or a vector for each row, to sum or average over clusters.
    system : tuple, optional
        Set by `read`: a frame of all atoms, and these rows in it.

    Examples
    --------
    >>> Frame([[0.5], [9.5]], box=10, values={"charge": [1, -1]}).value("charge")
    [1, -1]
    """

    positions: Any
    box: Any = None
    time: float | None = None
    ids: Any = None
    masses: Any = None
    groups: Any = None
    names: Any = None
    number: int = 0
    units: Units = Units()
    elements: Any = None
    bonds: Any = None
    selected_from: "tuple[Frame, Any] | None" = None
    rows_in_all: int | None = None
    types: Any = None
    radii: Any = None
    values: Mapping[str, Any] | None = None
    system: "tuple[Frame, Any] | None" = None

    def value(self, name: str) -> Any:
        """One of the `values`.

        Parameters
        ----------
        name : str
            Its name. The error for a wrong one lists those that there are.

        Returns
        -------
        values : array
            With an entry for each row.
        """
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
