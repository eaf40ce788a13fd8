"""What the reader of each format gives."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from periclust.geometry.box import Box
from periclust.io.simulation.atoms import Atoms, Columns

OWN_UNIT = "the file's own unit"


class Units(NamedTuple):
    """In words, for summaries and axis labels."""

    length: str = "the input's own unit"
    time: str = ""
    masses: str = "as given"
    members: str = "atoms"
    notes: tuple[str, ...] = ()  # what had to be assumed, and options that matched nothing

    def noting(self, *notes: str) -> "Units":
        return self._replace(notes=(*self.notes, *notes)) if notes else self


class Snapshot(NamedTuple):
    """All atoms of a frame, by rising id if they have ids."""

    positions: Any  # always with three columns
    box: Box
    time: float | None
    units: Units
    atoms: Atoms
    other_columns: Callable[[], Columns] = dict  # parsed only when someone asks
    is_ordered: bool = True  # whether an atom can be found again in another frame or file
    cell_caveat: str = ""  # why the file's cell may not be the one meant, so that another is taken


class Entry(NamedTuple):
    """A frame that has been found but not parsed, so that skipping it is cheap."""

    share_read: float
    load: Callable[[], Snapshot | None]  # None for a frame without positions


Entries: TypeAlias = Iterator[Entry]


def spread(name: str, values: Any) -> Columns:
    """A column for each component of a per-atom array."""
    if values.ndim == 1:
        return {name: values}
    return dict(zip(component_names(name, values.shape[1]), values.T, strict=True))


def spread_all(arrays: Mapping[str, Any]) -> Columns:
    return {part: own for name in arrays for part, own in spread(name, arrays[name]).items()}


def component_names(name: str, width: int) -> list[str]:
    ends = "xyz"[:width] if width <= 3 else range(1, width + 1)
    return [name] if width == 1 else [f"{name}_{end}" for end in ends]
