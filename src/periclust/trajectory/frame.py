"""One frame, from whatever form it comes in."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.io.simulation.elements import UNKNOWN
from periclust.io.simulation.snapshot import Units


class Frame(NamedTuple):
    """Only `positions` is needed. The arrays have an entry for each of its rows."""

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


def as_frames(source: Any) -> Iterator[Frame]:
    """From an MDAnalysis Universe or AtomGroup, or from frames, ase.Atoms or (positions, box)."""
    if hasattr(source, "select_atoms"):
        # The `atoms` of an updating selection are only those of the present frame.
        yield from _frames_of_group(source if hasattr(source, "positions") else source.atoms)
        return
    previous = -1
    for item in [source] if hasattr(source, "get_masses") else source:
        if isinstance(item, Frame):
            frame = item
        elif hasattr(item, "get_masses"):
            names, masses = item.get_chemical_symbols(), item.get_masses()
            frame = Frame(
                item.positions, Box.of(item), masses=masses, names=names, units=Units("Å")
            )
        elif isinstance(item, tuple | list) and len(item) == 2:
            frame = Frame(*item)
        else:
            raise InputError(
                f"Frame {previous + 1} is a {type(item).__name__}; it must be (positions, box), a "
                "Frame or an ase.Atoms. To read files, use trajectory.read."
            )
        previous = max(frame.number, previous + 1)
        yield frame._replace(number=previous)


def _frames_of_group(group: Any) -> Iterator[Frame]:
    for step in group.universe.trajectory:
        masses = getattr(group, "masses", None)
        if masses is not None and not (masses > 0).all():  # a guess that failed for some atoms
            masses = None
        yield Frame(
            group.positions,
            Box.of(group),
            step.time,
            ids=group.ix + 1,
            masses=masses,
            names=getattr(group, "names", None),
            number=step.frame,
            units=Units("Å", "ps"),
            elements=getattr(group, "elements", [UNKNOWN] * len(group)),
        )
