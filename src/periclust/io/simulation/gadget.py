"""Snapshots of Gadget, SWIFT and their kin in HDF5, which may be split over files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError, parsing
from periclust.geometry.box import NO_CELL, Box
from periclust.io.simulation.atoms import Atoms, Columns
from periclust.io.simulation.snapshot import (
    OWN_UNIT,
    Entries,
    Entry,
    Snapshot,
    Units,
    spread_all,
)

POSITIONS, MASSES, TYPE = "Coordinates", "Masses", "type"
_IDS = "ParticleIDs"
_DARK_MATTER = 1
_TYPE_NAMES = {"gas": 0, "dm": _DARK_MATTER, "stars": 4, "bh": 5}
_PART = re.compile(r"(.*\.)\d+(\.\w+)")


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Any HDF5 file. What goes wrong with it is an `InputError`."""
    import h5py

    with parsing(), h5py.File(path, "r", locking=False) as file:
        yield file


def is_snapshot(path: Path) -> bool:
    with opened(path) as file:
        return "Header" in file and "NumPart_ThisFile" in file["Header"].attrs


def first_part(path: Path) -> Path:
    """The same for all files of one snapshot."""
    with opened(path) as file:
        return _parts(path, file["Header"].attrs)[0] if "Header" in file else path


def require_stored(dataset: Any) -> None:
    """HDF5 gives zeros, without a word, for data that was never written or whose file is gone."""
    if dataset.is_virtual:
        for source in {own.file_name for own in dataset.virtual_sources()} - {"."}:
            if not (Path(dataset.file.filename).parent / source).is_file():
                raise InputError(f"{dataset.name} lies in {source}, which is missing")
    elif dataset.size and not dataset.id.get_storage_size():
        raise InputError(f"{dataset.name} was never written")


class Particles:
    """Those of some types, in the order of the types and then of the files. Read on demand."""

    def __init__(self, path: Path, types: str | None = None) -> None:
        with opened(path) as file:
            header = dict(file["Header"].attrs)
            self.box, self.n_axes = _cell(file, header)
        self.time = float(np.ravel(header["Time"])[0]) if "Time" in header else None
        self._masses = np.ravel(header.get("MassTable", ()))
        self._counts = {part: _counts_in(part, header) for part in _parts(path, header)}
        totals = np.sum([*self._counts.values()], axis=0)
        _require_all(totals, header, len(self._counts))
        self.types = _chosen(types, totals)
        self.n_particles = int(totals[self.types].sum())
        self.notes = [f"The particles are {', '.join(f'PartType{t}' for t in self.types)}"]
        if others := [f"PartType{t}" for t in totals.nonzero()[0] if t not in self.types]:
            self.notes[0] += f"; --particle-type chooses among {', '.join(others)} too"
        self.notes[0] += "."
        # By name, what all the particles have, as an array of no rows.
        first, *rest = (self._layout(*block) for block in self._blocks())
        self.fields = {
            name: np.concatenate([own, *(other[name] for other in rest)])
            for name, own in first.items()
            if all(name in other and other[name].shape == own.shape for other in rest)
        }

    def read(self, name: str) -> Any:
        layout, start = self.fields[name], 0
        values = np.empty((self.n_particles, *layout.shape[1:]), layout.dtype)
        for part, kind, count in self._blocks():
            own, start = values[start : start + count], start + count
            with _in_part(part) as file:
                if name in (group := file[f"PartType{kind}"]):
                    group[name].read_direct(own)
                else:
                    own[:] = self._masses[kind] if name == MASSES else kind
            if name == POSITIONS and not np.isfinite([own.min(), own.max()]).all():
                raise InputError(f"{part.name} is damaged: some {name} are not finite")
        return values

    def _blocks(self) -> list[tuple[Path, int, int]]:
        blocks = ((part, t, int(own[t])) for t in self.types for part, own in self._counts.items())
        return [block for block in blocks if block[2]]

    def _layout(self, part: Path, kind: int, count: int) -> Columns:
        fields: Columns = {TYPE: np.empty(0, np.int8)}
        if kind < len(self._masses) and self._masses[kind] > 0:
            fields[MASSES] = np.empty(0)
        with _in_part(part) as file:
            group = file.get(f"PartType{kind}", {})
            if getattr(group.get(POSITIONS), "shape", None) != (count, 3):
                raise InputError(f"it lacks the {POSITIONS} of {count:,} of PartType{kind}")
            for name, own in group.items():
                if getattr(own, "ndim", 0) in (1, 2) and own.dtype.kind in "biuf":
                    if len(own) != count:
                        raise InputError(f"{own.name} has {len(own):,} rows, not {count:,}")
                    require_stored(own)
                    fields[name] = np.empty((0, *own.shape[1:]), own.dtype.newbyteorder("="))
        return fields | {POSITIONS: np.empty((0, 3))}


def entries(path: Path, types: str | None = None) -> Entries:
    if not is_snapshot(path):
        raise InputError("it has no Header of Gadget or SWIFT; dbscan reads plain HDF5 arrays")
    yield Entry(0.0, partial(_load, path, types))


def _load(path: Path, types: str | None) -> Snapshot:
    particles = Particles(path, types)
    order = particles.read(_IDS).argsort() if _IDS in particles.fields else slice(None)
    meanings = {"id": _IDS, "mass": MASSES, "type": TYPE}
    columns = {
        meaning: particles.read(name)[order]
        for meaning, name in meanings.items()
        if name in particles.fields
    }
    columns["type"] = columns["type"].astype("U2")
    positions = particles.read(POSITIONS)[order]
    positions[:, particles.n_axes :] = 0

    def other_columns() -> Columns:
        names = [name for name in particles.fields if name not in (POSITIONS, TYPE)]
        return spread_all({name: particles.read(name)[order] for name in names})

    units = Units(OWN_UNIT, notes=tuple(particles.notes))
    atoms, is_ordered = Atoms(len(positions), columns), "id" in columns
    return Snapshot(
        positions, particles.box, particles.time, units, atoms, other_columns, is_ordered
    )


@contextmanager
def _in_part(part: Path) -> Iterator[Any]:
    if not part.is_file():
        raise InputError(f"the snapshot is incomplete: {part.name} is missing")
    try:
        with opened(part) as file:
            yield file
    except InputError as error:
        raise InputError(f"{part.name} is damaged or incomplete: {error}") from error


def _parts(path: Path, header: Any) -> list[Path]:
    if (n_files := int(np.ravel(header.get("NumFilesPerSnapshot", 1))[0])) <= 1:
        return [path]
    if not (name := _PART.fullmatch(path.name)):
        raise InputError(f"it is one of {n_files} files, but is not numbered as in snap.0.hdf5")
    return [path.with_name(f"{name[1]}{number}{name[2]}") for number in range(n_files)]


def _counts_in(part: Path, header: dict[str, Any]) -> Any:
    with _in_part(part) as file:
        own = file["Header"].attrs
        for key in "Time", "BoxSize", "NumPart_Total":
            if not np.array_equal(own.get(key, 0), header.get(key, 0)):
                raise InputError(f"its {key} is that of another snapshot")
        return np.asarray(own["NumPart_ThisFile"], np.int64)


def _require_all(counts: Any, header: dict[str, Any], n_files: int) -> None:
    totals = np.asarray(header.get("NumPart_Total", counts), np.int64)
    totals = totals | np.asarray(header.get("NumPart_Total_HighWord", 0), np.int64) << 32
    if totals.any() and not np.array_equal(totals, counts):
        raise InputError(
            f"the snapshot is incomplete: its header announces {totals.tolist()} particles by "
            f"type, and its {n_files} file{'s hold' if n_files > 1 else ' holds'} {counts.tolist()}"
        )


def _cell(file: Any, header: dict[str, Any]) -> tuple[Box, int]:
    """SWIFT has a side for each axis, and says among its parameters whether they wrap."""
    n_axes = int(np.ravel(header.get("Dimension", 3))[0])
    sides = np.resize(np.asarray(header.get("BoxSize", 0), float), 3)
    flags = ("Parameters", "InitialConditions:periodic"), ("RuntimePars", "PeriodicBoundariesOn")
    for group, key in flags:
        if group in file and key in file[group].attrs:
            sides *= int(np.ravel(file[group].attrs[key])[0])
    sides[n_axes:] = 0
    return Box([side or None for side in sides.tolist()]) if sides.any() else NO_CELL, n_axes


def _chosen(text: str | None, totals: Any) -> list[int]:
    """By default dark matter, or else the only type."""
    if not (present := totals.nonzero()[0].tolist()):
        raise InputError("it holds no particles")
    if text == "all" or (text is None and len(present) == 1):
        return list(present)
    chosen = set()
    for word in (text or "dm").split(","):
        number = word.strip().lower().removeprefix("parttype")
        if (kind := int(number) if number.isdecimal() else _TYPE_NAMES.get(number)) not in present:
            raise InputError(
                f"it has no particles of the type {word!r}; --particle-type takes all, or some of "
                f"{', '.join(map(str, present))}"
            )
        chosen.add(int(kind or 0))
    return sorted(chosen)
