"""HDF5 files: a snapshot's particles as a table, or plain arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from periclust.errors import InputError, reading
from periclust.geometry.box import NO_CELL
from periclust.io.arrays import ArrayTable, side_by_side
from periclust.io.cycles import Cycle
from periclust.io.simulation import gadget
from periclust.io.simulation.columns import NO_CELL_NOTE
from periclust.io.simulation.snapshot import OWN_UNIT, component_names
from periclust.io.table import Kind, Table, listed


def hdf5_table(path: Path, only: str | None, particle_type: str | None) -> Table:
    """`only` names an array or a group of them."""
    if only is None and gadget.is_snapshot(path):
        return SnapshotTable(path, gadget.Particles(path, particle_type))
    if particle_type is not None:
        raise InputError("--particle-type is for a snapshot of Gadget or SWIFT, without --array")
    return ArrayTable(side_by_side(read_arrays(path, only)))


def read_arrays(path: Path, only: str | None) -> dict[str, Any]:
    with gadget.opened(path) as file:
        if only is not None and only not in file:
            names = listed(list(_datasets_in(file)))
            raise InputError(f"there is no array {only!r}; the arrays are {names}")
        chosen = file if only is None else file[only]
        is_one = hasattr(chosen, "shape")
        datasets = {chosen.name.rpartition("/")[2]: chosen} if is_one else _datasets_in(chosen)
        if len({own.shape[:1] for own in datasets.values()}) > 1:  # before reading them all
            shapes = listed([f"{own.name} {own.shape}" for own in datasets.values()])
            raise InputError(f"its arrays differ in length, {shapes}; pick one with --array")
        for dataset in datasets.values():
            gadget.require_stored(dataset)
        return {name: _values_of(dataset) for name, dataset in datasets.items()}


def _datasets_in(group: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    group.visititems(lambda name, item: found.update({name: item}))
    return {name: item for name, item in found.items() if getattr(item, "ndim", 0)}


def _values_of(dataset: Any) -> Any:
    return dataset.asstr()[...].astype(str) if dataset.dtype.kind in "OS" else dataset[...]


class _Columns(Sequence[Any]):
    """Reads a field when it is asked for, and keeps it only while it is in use."""

    def __init__(self, path: Path, particles: gadget.Particles) -> None:
        self._path, self._particles = path, particles
        self._in_use: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self.places: dict[str, tuple[str, int]] = {}
        for name in sorted(particles.fields, key=lambda name: name != gadget.POSITIONS):
            width = (*particles.fields[name].shape[1:], 1)[0]
            parts = "xyz" if name == gadget.POSITIONS else component_names(name, width)
            self.places |= {part: (name, index) for index, part in enumerate(parts)}

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, column: Any) -> Any:
        name, index = list(self.places.values())[column]
        if (values := self._in_use.get(name)) is None:
            with reading(self._path):
                values = self._in_use[name] = self._particles.read(name)
        return values.reshape(len(values), -1)[:, index]


class SnapshotTable(ArrayTable):
    def __init__(self, path: Path, particles: gadget.Particles) -> None:
        super().__init__({})
        columns: Any = _Columns(path, particles)
        self.names, self.arrays, self._n_rows = list(columns.places), columns, particles.n_particles
        self.notes = [f"Lengths are in {OWN_UNIT}.", *particles.notes]
        self.positions = list(range(particles.n_axes))
        if particles.box == NO_CELL:
            self.cell_caveat = NO_CELL_NOTE
        for axis, period in enumerate(particles.box.resolve(3).periods.tolist()):
            self.facts[axis].cycle = Cycle(0.0, period) if period < float("inf") else None

    def count_rows(self) -> int:
        return self._n_rows

    def side_by_side(self, columns: Sequence[Any]) -> Any:
        """The positions are a matrix already, and too large to be copied lightly."""
        matrix = columns[0].base
        is_whole = np.shape(matrix) == (self._n_rows, len(columns)) and all(
            own.__array_interface__ == matrix[:, axis].__array_interface__
            for axis, own in enumerate(columns)
        )
        return matrix if is_whole else super().side_by_side(columns)

    def kind(self, column: int) -> Kind:
        return "number"
