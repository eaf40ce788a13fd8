"""Frames from whatever form they come in."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.particle_types import is_of_type, unknown_type
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.delegated import snapshot_of_ase
from periclust.io.simulation.elements import UNKNOWN
from periclust.io.simulation.snapshot import Snapshot, Units, spread_all
from periclust.io.simulation.topology import atoms_of
from periclust.trajectory.frame import Frame, Wanted
from periclust.trajectory.framing import Framer
from periclust.trajectory.reading import FileFrames


def as_frames(source: Any, wanted: Wanted) -> Iterator[Frame]:
    """From files, an MDAnalysis Universe or AtomGroup, frames, ase.Atoms or (positions, box)."""
    if isinstance(source, FileFrames):
        source.framer.want(wanted)
        yield from source
    elif hasattr(source, "select_atoms"):
        # The `atoms` of an updating selection are only those of the present frame.
        yield from _frames_of_group(
            source if hasattr(source, "positions") else source.atoms, wanted
        )
    else:
        yield from _frames_of_items([source] if hasattr(source, "get_masses") else source, wanted)


def _frames_of_items(items: Any, wanted: Wanted) -> Iterator[Frame]:
    previous, unseen, seen = -1, list(wanted.types), set()
    for item in items:
        if hasattr(item, "get_masses"):
            frame = _frame_of_ase(item, wanted)
        elif isinstance(item, Frame) or (isinstance(item, tuple | list) and len(item) == 2):
            frame = _with_own_values(Frame(*item), wanted)
        else:
            raise InputError(
                f"Frame {previous + 1} is a {type(item).__name__}; it must be (positions, box), a "
                "Frame or an ase.Atoms. To read files, use trajectory.read."
            )
        if unseen and frame.types is not None and len(types := np.asarray(frame.types)):
            unseen = [name for name in unseen if not is_of_type(types, name).any()]
            seen |= set(types.tolist())
        previous = max(frame.number, previous + 1)
        yield frame._replace(number=previous)
    if unseen and seen:  # only the whole run tells a slip from a type that comes later
        raise unknown_type(unseen[0], seen)


def _with_own_values(frame: Frame, wanted: Wanted) -> Frame:
    if wanted.by and frame.groups is None:
        raise InputError(f"by={wanted.by!r} needs frames with groups, or a source with a topology.")
    return frame._replace(radii=frame.value(wanted.radius)) if wanted.radius else frame


def _frame_of_ase(image: Any, wanted: Wanted) -> Frame:
    frame, names = Frame(None), image.get_chemical_symbols()
    if wanted != Wanted(types=wanted.types):
        frame = Framer().want(wanted._replace(types=())).frame(snapshot_of_ase(image), 0)
    units = Units("Å", members=frame.units.members)
    own = {"masses": image.get_masses(), "names": names, "types": names, "units": units}
    return frame._replace(positions=image.positions, box=Box.of(image), **own)


def _frames_of_group(group: Any, wanted: Wanted) -> Iterator[Frame]:
    atoms = None if wanted == Wanted() else atoms_of(group.universe)
    framer, rows = Framer().want(wanted), group.ix
    for step in group.universe.trajectory:
        frame, masses = Frame(None), getattr(group, "masses", None)
        if masses is not None and not (masses > 0).all():  # a guess that failed for some atoms
            masses = None
        if atoms is not None:
            rows = rows if np.array_equal(rows, group.ix) else group.ix
            frame = framer.frame(_snapshot_of(step, atoms), step.frame, rows)
        yield frame._replace(
            positions=group.positions,
            box=Box.of(group),
            time=step.time,
            ids=group.ix + 1,
            masses=masses,
            names=getattr(group, "names", None),
            number=step.frame,
            units=Units("Å", "ps", members=frame.units.members),
            elements=getattr(group, "elements", [UNKNOWN] * len(group)),
        )


def _snapshot_of(step: Any, atoms: Atoms) -> Snapshot:
    def other_columns() -> dict[str, Any]:
        arrays = {name: getattr(step, name, None) for name in ("velocities", "forces")}
        arrays |= {"radii": getattr(atoms.universe.atoms, "radii", None)}
        return spread_all({name: values for name, values in arrays.items() if values is not None})

    return Snapshot(step.positions.copy(), Box.of(step), step.time, Units(), atoms, other_columns)
