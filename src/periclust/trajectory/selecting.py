"""Turns snapshots into frames: the selected atoms, with their masses and groups."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import Box
from periclust.trajectory.atoms import Atoms
from periclust.trajectory.frame import Frame
from periclust.trajectory.libraries import library, quietly
from periclust.trajectory.snapshot import Snapshot

_BY_DISTANCE = re.compile(r"\b(around|point|sphzone|sphlayer|isolayer|cyzone|cylayer)\b")
_BY_POSITION = re.compile(r"\b(prop|same\s+[xyz])\b")


class Selector:
    """Works out again only what can have changed since the last frame."""

    def __init__(self, select: str | None, by: str | None, masses: Any) -> None:
        if by is not None:
            checks.one_of(by, ["residue", "molecule"], "by")
        if not isinstance(masses, Mapping):
            checks.one_of(masses, ["file", "equal", "guess"], "masses, unless given by name,")
        self._select, self._by, self._masses = select or "", by, masses
        self._by_distance = _BY_DISTANCE.search(self._select)
        self._is_dynamic = bool(self._by_distance or _BY_POSITION.search(self._select))
        self._atoms: Atoms | None = None

    def frame(self, snapshot: Snapshot, atoms: Atoms, number: int) -> Frame:
        if len(snapshot.positions) != atoms.n_atoms:
            raise InputError(
                f"it has {len(snapshot.positions):,} atoms, but the topology has {atoms.n_atoms:,}"
            )
        is_new = self._atoms is None or not atoms.is_like(self._atoms)
        if is_new or self._is_dynamic:
            self._describe(snapshot, atoms if is_new or self._atoms is None else self._atoms)
        units = snapshot.units._replace(masses=self._mass_source, members=f"{self._by or 'atom'}s")
        positions = snapshot.positions[self._rows]
        return Frame(positions, snapshot.box, snapshot.time, *self._columns, number, units)

    def _describe(self, snapshot: Snapshot, atoms: Atoms) -> None:
        rows: Any = self._selected(snapshot, atoms) if self._select else slice(None)
        # Later frames may well have none: atoms come and go, and move.
        is_typo = self._select and atoms.n_atoms and not len(rows) and not self._is_dynamic
        if is_typo and self._atoms is None:
            raise InputError(f"the selection {self._select!r} matches no atom")
        masses, self._mass_source = atoms.masses(self._masses, rows)
        ids, names = atoms.get("ids"), atoms.names()
        if ids is None and self._select:
            ids = np.arange(1, atoms.n_atoms + 1)
        self._atoms, self._rows = atoms, rows
        self._columns = (
            None if ids is None else ids[rows],
            masses,
            None if self._by is None else atoms.groups(self._by)[rows],
            None if names is None else names[rows],
        )

    def _selected(self, snapshot: Snapshot, atoms: Atoms) -> Any:
        if not atoms.n_atoms:
            return np.empty(0, np.intp)
        universe = atoms.universe
        with quietly():
            if self._is_dynamic:
                dimensions = _dimensions(snapshot.box) if self._by_distance else None
                universe.load_new(
                    snapshot.positions[None].astype(np.float32), dimensions=dimensions
                )
            try:
                return universe.select_atoms(self._select).ix
            except Exception as error:  # its parser raises many kinds
                raise InputError(f"cannot select {self._select!r}: {error}") from None


def _dimensions(box: Box) -> Any:
    """Lengths and angles, which is all that MDAnalysis can know of a cell."""
    cell = box.resolve(3)
    if not cell.periodic.any():
        return None
    vectors = np.diag(cell.periods) if cell.vectors is None else cell.vectors
    if not cell.periodic.all() or np.triu(vectors, 1).any() or (vectors.diagonal() < 0).any():
        raise InputError("MDAnalysis cannot select by distance in a turned or partly open cell")
    return library("MDAnalysis.lib.mdamath").triclinic_box(*vectors)
