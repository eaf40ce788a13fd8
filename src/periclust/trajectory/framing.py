"""Turns snapshots into frames: the selected atoms, with their masses, molecules and cell."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import NO_CELL, Box, as_box, in_space, of_vectors
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.columns import NO_CELL_NOTE, all_columns
from periclust.io.simulation.elements import UNKNOWN
from periclust.io.simulation.masses import masses_of, names_in_use
from periclust.io.simulation.selecting import Selection
from periclust.io.simulation.snapshot import Snapshot, Units
from periclust.trajectory.frame import Frame

_ALL = slice(None)


class Framer:
    """Works out again only what can have changed since the last frame."""

    def __init__(
        self, select: str | None, by: str | None, masses: Any, mass: str | None, box: Any
    ) -> None:
        if by is not None:
            checks.one_of(by, ["residue", "molecule"], "by")
        if not isinstance(masses, Mapping):
            checks.one_of(masses, ["file", "equal", "guess"], "masses, unless given by name,")
        if mass is not None and masses != "file":
            raise InputError("give only one of --mass and --masses")
        self.selection = Selection(select) if select else None
        self._by, self._masses, self._mass = by, "equal" if mass else masses, mass
        self._box = None if box is None else as_box(box)
        self._atoms: Atoms | None = None
        self._rows: Any = None
        self._notes: dict[str, None] = {}
        # What the options have not matched in any frame so far.
        self._unused_names = set(map(str, masses)) if isinstance(masses, Mapping) else set()
        self._has_selected, self._has_grouped = not select, not by

    def frame(self, snapshot: Snapshot, number: int) -> Frame:
        snapshot = self._in_cell(snapshot)
        rows = self.selection.rows(snapshot) if self.selection else _ALL
        if snapshot.atoms is not self._atoms or rows is not self._rows:
            self._describe(snapshot.atoms, rows)
        frame, source = self._template, self._mass_source
        if self._mass:
            masses, source = self._column(snapshot, self._mass)[rows], f"the column {self._mass}"
            frame = frame._replace(masses=masses)
        if frame.selected_from:
            molecules, places = frame.selected_from
            molecules = molecules._replace(positions=snapshot.positions[self._molecule_rows])
            frame = frame._replace(selected_from=(molecules, places))
        length, time_unit, *_, notes = snapshot.units
        self._notes |= dict.fromkeys(notes)  # so that the last frame has those of all
        notes = (*self._notes, *self._unmatched())
        return frame._replace(
            positions=snapshot.positions[rows],
            box=snapshot.box,
            time=snapshot.time,
            number=number,
            units=Units(length, time_unit, source, f"{self._by or 'atom'}s", notes),
        )

    def _in_cell(self, snapshot: Snapshot) -> Snapshot:
        if self._box is None:
            note = NO_CELL_NOTE if snapshot.box == NO_CELL else snapshot.cell_caveat
            return snapshot._replace(units=snapshot.units.noting(note)) if note else snapshot
        units = snapshot.units
        if snapshot.box != NO_CELL:
            if not snapshot.cell_caveat:
                raise InputError(
                    "the file has a cell of its own; --box, --cell and --vector are for files "
                    "that have none"
                )
            units = units.noting("The given cell takes the place of the file's.")
        return snapshot._replace(box=_with_z(self._box, snapshot), units=units)

    def _describe(self, atoms: Atoms, rows: Any) -> None:
        if atoms is not self._atoms:
            self._groups = atoms.groups(self._by) if self._by else None
            if self._unused_names:
                self._unused_names -= names_in_use(atoms)
            if self._groups is not None and not self._has_grouped:
                self._has_grouped = np.bincount(self._groups).max(initial=0) > 1
        self._atoms, self._rows = atoms, rows
        masses, self._mass_source = masses_of(atoms, self._masses, rows)
        ids = atoms.columns.get("id", np.arange(1, atoms.n_atoms + 1))[rows]
        self._has_selected |= bool(len(ids))
        self._template = Frame(
            None,
            ids=ids,
            masses=masses,
            names=None if atoms.names is None else atoms.names[rows],
            elements=np.full(len(ids), UNKNOWN) if atoms.elements is None else atoms.elements[rows],
            rows_in_all=None if "id" in atoms.columns else atoms.n_atoms,
        )
        if self._groups is not None:
            self._template = self._with_molecules(self._template, atoms, self._groups, rows)

    def _with_molecules(self, frame: Frame, atoms: Atoms, groups: Any, rows: Any) -> Frame:
        if rows is _ALL:
            return frame._replace(groups=groups, bonds=atoms.bonds)
        # The atoms that are not selected show the way from one that is to the next.
        is_needed = np.bincount(groups[rows], minlength=atoms.n_atoms)[groups] > 1
        is_needed[rows] = True
        self._molecule_rows = needed = is_needed.nonzero()[0]
        molecules = Frame(None, groups=groups[needed], bonds=atoms.only(needed).bonds)
        places = needed.searchsorted(rows)
        return frame._replace(groups=groups[rows], selected_from=(molecules, places))

    @staticmethod
    def _column(snapshot: Snapshot, name: str) -> Any:
        columns = all_columns(snapshot)
        numeric = [key for key, values in columns.items() if values.dtype.kind in "iuf"]
        if name not in numeric:
            raise InputError(f"--mass needs one of the columns {', '.join(numeric)}, not {name!r}")
        return columns[name]

    def _unmatched(self) -> list[str]:
        notes = []
        if self._unused_names:
            names = ", ".join(sorted(self._unused_names))
            notes.append(f"No atom has the name or type {names}, which --masses gives.")
        if self.selection and not self._has_selected:
            notes.append(f"In every frame, {self.selection.nothing_found()}.")
        if not self._has_grouped:
            notes.append(f"--by joins nothing: no two atoms are in one {self._by}.")
        return notes


def _with_z(box: Box, snapshot: Snapshot) -> Box:
    """A flat system may be given a cell of two axes."""
    try:
        box.resolve(3, ["x", "y", "z"])
    except InputError:
        if snapshot.positions[:, 2].any():
            raise
        return of_vectors(*in_space(box, 2))
    return box
