"""Turns snapshots into frames: the selected atoms, with their masses, molecules and cell."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import NO_CELL, Box, as_box, in_space, of_vectors
from periclust.io.conditions import Condition
from periclust.io.fields import TYPE_COLUMNS, type_column
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.columns import NO_CELL_NOTE, AskedColumns
from periclust.io.simulation.elements import UNKNOWN
from periclust.io.simulation.masses import masses_of, names_in_use
from periclust.io.simulation.selecting import Selection
from periclust.io.simulation.snapshot import Snapshot, Units
from periclust.trajectory.frame import Frame, Wanted

_ALL = slice(None)


class Framer:
    """Works out again only what can have changed since the last frame."""

    def __init__(
        self,
        select: str | None = None,
        by: str | None = None,
        masses: Any = "equal",
        mass: str | None = None,
        box: Any = None,
        where: Sequence[str] = (),
        types: str | None = None,
    ) -> None:
        if not isinstance(masses, Mapping):
            checks.one_of(masses, ["file", "equal", "guess"], "masses, unless given by name,")
        if mass is not None and masses != "file":
            raise InputError("give only one of --mass and --masses")
        self.selection = Selection(select) if select else None
        self._masses, self._mass = "equal" if mass else masses, mass
        self._conditions = [*map(Condition.parse, [where] if isinstance(where, str) else where)]
        self._type_name, self._has_types = types, False
        self._box = None if box is None else as_box(box)
        self._atoms: Atoms | None = None
        self._rows: Any = None
        self._notes: dict[str, None] = {}
        # What the options have not matched in any frame so far.
        self._unused_names = set(map(str, masses)) if isinstance(masses, Mapping) else set()
        self._has_selected, self._has_grouped = False, True
        self._by: str | None = None
        self.want(Wanted(by))

    def want(self, wanted: Wanted) -> "Framer":
        if wanted.by is not None:
            self._by = checks.one_of(wanted.by, ["residue", "molecule"], "by")
            self._has_grouped = False
        self._wanted, self._atoms, self._has_types = wanted, None, False
        return self

    def find_types(self, snapshots: Iterable[Snapshot]) -> None:
        """Choose the column that has the wanted types, looking no further than it takes."""
        if self._has_types or not self._wanted.types:
            return
        seen: dict[str, Any] = {}
        for snapshot in snapshots:
            own = [name for name in TYPE_COLUMNS if name in snapshot.atoms.columns]
            for name in [self._type_name] if self._type_name else own:
                types = AskedColumns(snapshot).get(name)
                seen[name] = np.union1d(seen.get(name, types), types)
            try:
                self._type_name = type_column(self._wanted.types, list(seen), seen.__getitem__)
            except InputError as error:
                refusal = error
            else:
                self._has_types = True
                return
        raise refusal

    def frame(self, snapshot: Snapshot, number: int, rows: Any = None) -> Frame:
        snapshot, wanted = self._in_cell(snapshot), self._wanted
        columns = AskedColumns(snapshot)
        self.find_types([snapshot])
        rows = self._chosen(snapshot, columns) if rows is None else rows
        if snapshot.atoms is not self._atoms or rows is not self._rows:
            self._describe(snapshot.atoms, rows)
        frame, source = self._template, self._mass_source
        if self._mass:
            masses, source = columns.numbers(self._mass, "--mass"), f"the column {self._mass}"
            frame = frame._replace(masses=masses[rows])
        if wanted.types:
            frame = frame._replace(types=columns.get(self._type_name or "")[rows])
        if wanted.radius:
            frame = frame._replace(radii=columns.numbers(wanted.radius, "--radius")[rows])
        if wanted.values:
            parts = {
                part: own for name in wanted.values for part, own in columns.parts(name).items()
            }
            frame = frame._replace(values={part: own[rows] for part, own in parts.items()})
        if wanted.system:
            system = self._system._replace(positions=snapshot.positions, box=snapshot.box)
            frame = frame._replace(system=(system, rows))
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

    def _chosen(self, snapshot: Snapshot, columns: AskedColumns) -> Any:
        rows = self.selection.rows(snapshot) if self.selection else _ALL
        if not self._conditions:
            return rows
        passes = np.logical_and.reduce([c.holds_for(columns.get(c.name)) for c in self._conditions])
        return np.arange(len(passes))[rows][passes[rows]]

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
            if self._wanted.system:
                self._system = _system_of(atoms, self._groups)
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
        if self._wanted.bonds:
            if atoms.bonds is None and "body" not in atoms.columns:  # HOOMD's may come later
                raise InputError(
                    "--bonds needs a topology with bonds, such as a TPR or a data file"
                )
            bonds = (atoms if rows is _ALL else atoms.only(rows)).bonds
            self._template = self._template._replace(bonds=() if bonds is None else bonds)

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

    def _unmatched(self) -> list[str]:
        notes = []
        if self._unused_names:
            names = ", ".join(sorted(self._unused_names))
            notes.append(f"No atom has the name or type {names}, which --masses gives.")
        if self._conditions and not self._has_selected:
            notes.append(f"In no frame has an atom {' and '.join(map(str, self._conditions))}.")
        elif self.selection and not self._has_selected:
            notes.append(f"In every frame, {self.selection.nothing_found()}.")
        if not self._has_grouped:
            notes.append(f"--by joins nothing: no two atoms are in one {self._by}.")
        return notes


def _system_of(atoms: Atoms, groups: Any) -> Frame:
    """With the molecules, or else the residues, that the file knows."""
    for by in "molecule", "residue":
        with suppress(InputError):
            groups = atoms.groups(by) if groups is None else groups
    names = atoms.columns.keys() & {"type", "mol", "resid", "resname"}
    return Frame(
        None,
        ids=atoms.columns.get("id"),
        groups=groups,
        names=atoms.names,
        elements=np.full(atoms.n_atoms, UNKNOWN) if atoms.elements is None else atoms.elements,
        bonds=atoms.bonds,
        values={name: atoms.columns[name] for name in names},
    )


def _with_z(box: Box, snapshot: Snapshot) -> Box:
    """A flat system may be given a cell of two axes."""
    try:
        box.resolve(3, ["x", "y", "z"])
    except InputError:
        if snapshot.positions[:, 2].any():
            raise
        return of_vectors(*in_space(box, 2))
    return box
