"""One frame as a table, for the commands that take tables."""

from contextlib import suppress
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import NO_CELL, Box, in_space
from periclust.io.fields import components_of
from periclust.io.simulation.atoms import Columns
from periclust.io.simulation.elements import masses_of_elements
from periclust.io.simulation.libraries import MissingExtra
from periclust.io.simulation.selecting import Selection
from periclust.io.simulation.series import Series, existing
from periclust.io.simulation.snapshot import Snapshot
from periclust.io.table import no_column
from periclust.runtime.arrays import Integers

NO_CELL_NOTE = "The file has no cell that wraps around; --box, --cell or --vector gives it one."


class FrameColumns(NamedTuple):
    columns: Columns  # flat arrays of numbers or strings, with a row for each atom
    coordinates: list[str]  # x and y alone for a flat system
    box: Box | None
    notes: list[str]
    cell_caveat: str  # a note for when no other cell is given
    bonds: Integers | None  # pairs of rows


def read_frame(
    path: str | PathLike[str], number: int | None, select: str | None = None
) -> FrameColumns:
    """A frame by its number, from the end if that is negative. None is the file's only frame."""
    series = Series(existing([path]))
    if number is None and series.count(limit=2) > 1:
        raise InputError(
            f"{path} has several frames; choose one with --frame, from 0 or back from -1, or "
            "follow them all with `periclust trajectory`"
        )
    first = number or 0
    for _, snapshot in series.snapshots(slice(first, first + 1 or None)):
        columns = all_columns(snapshot)  # while the file is open
    bonds = snapshot.atoms.bonds
    if select:
        if not len(rows := (selection := Selection(select)).rows(snapshot)):
            raise InputError(selection.nothing_found())
        columns = {name: values[rows] for name, values in columns.items()}
        bonds = snapshot.atoms.only(rows).bonds
    notes = [f"Lengths are in {snapshot.units.length}.", *snapshot.units.notes]
    if snapshot.box == NO_CELL:
        return FrameColumns(columns, ["x", "y", "z"], None, notes, NO_CELL_NOTE, bonds)
    axes, box = ["x", "y", "z"], snapshot.box
    vectors, periodic, origin = in_space(box)
    if not (periodic[2] or vectors[:2, 2].any() or snapshot.positions[:, 2].any()):
        axes, box = ["x", "y"], Box.from_vectors(vectors[:2, :2], periodic[:2], origin[:2])
    return FrameColumns(columns, axes, box, notes, snapshot.cell_caveat, bonds)


class AskedColumns:
    """A frame's columns by name. Those that take parsing are read only if one is asked for."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def _all(self) -> Columns:
        return all_columns(self._snapshot)

    def get(self, name: str) -> Any:
        if name in self._snapshot.atoms.columns:
            return self._snapshot.atoms.columns[name]
        if name not in self._all:
            raise no_column(name, self._all)
        return self._all[name]

    def numbers(self, name: str, option: str) -> Any:
        numeric = [key for key, values in self._all.items() if values.dtype.kind in "iuf"]
        if name not in numeric:
            raise InputError(
                f"{option} needs one of the columns {', '.join(numeric)}, not {name!r}"
            )
        return self._all[name]

    def parts(self, name: str) -> Columns:
        """Of a number or a vector."""
        if name in ("x", "y", "z") and self._snapshot.box != NO_CELL:
            raise InputError(f"{name} may wrap around; a cluster's mean of it is center_{name}")
        parts = components_of(name, self._all) or {name: name}
        return {part: self.numbers(own, "--mean or --sum") for part, own in parts.items()}


def all_columns(snapshot: Snapshot) -> Columns:
    """All that the file says of each atom. Atoms without ids are numbered from 1."""
    atoms = snapshot.atoms
    columns = {"id": np.arange(1, atoms.n_atoms + 1), "type": atoms.types} | atoms.columns
    columns |= dict(zip("xyz", snapshot.positions.T.astype(float), strict=True))
    if "mass" not in columns and atoms.elements is not None:
        with suppress(MissingExtra):  # few will miss this column
            columns["mass"] = masses_of_elements(atoms.elements)
    columns = {name: values for name, values in columns.items() if values is not None}
    if "type" in columns and all(map(str.isdecimal, set(columns["type"].tolist()))):
        columns["type"] = columns["type"].astype(np.int64)
    others = snapshot.other_columns()
    columns |= {name: values for name, values in others.items() if name not in ("x", "y", "z")}
    return {name: np.ascontiguousarray(values) for name, values in columns.items()}
