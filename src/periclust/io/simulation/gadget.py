"""Snapshots of Gadget, SWIFT and their kin in HDF5, which may be split over files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError, parsing
from periclust.geometry.box import NO_CELL
from periclust.io.simulation.atoms import Atoms, Columns
from periclust.io.simulation.gadget_cell import cell_of, first_number, lie_far_outside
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
_WHOLE_POSITIONS = "IntCoordinates"  # Gadget-4 may spread `BoxSize` over all unsigned integers
_OTHER_NAMES = {POSITIONS: [_WHOLE_POSITIONS], MASSES: ["Mass", "DynamicalMasses"]}
_DARK_MATTER, _N_SAMPLED = 1, 1024
_TYPE_NAMES = {"gas": 0, "dm": _DARK_MATTER, "stars": 4, "bh": 5}
_PART = re.compile(r"(.*)\.\d+(\.\w+)")
_OPEN_NOTE = "Particles lie far outside BoxSize, so it is not taken for a periodic box."


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Any HDF5 file. What goes wrong with it is an `InputError`."""
    import h5py

    with parsing(), h5py.File(path, "r", locking=False) as file:
        yield file


def is_snapshot(path: Path) -> bool:
    with opened(path) as file:
        return "Header" in file and "NumPart_ThisFile" in file["Header"].attrs


def shared_name(path: Path) -> Path:
    """The same for all files of one snapshot, also for the virtual one that SWIFT adds."""
    with opened(path) as file:
        is_part = "Header" in file and len(_parts(path, file["Header"].attrs)) > 1
    return path.with_name(_PART.sub(r"\1\2", path.name)) if is_part else path


def require_stored(dataset: Any, may_be_sparse: bool = True) -> None:
    """HDF5 gives zeros, without a word, for data that was never written or whose file is gone."""
    if dataset.is_virtual:
        own = Path(dataset.file.filename)
        for space, source, name, _ in dataset.virtual_sources():
            if space.get_select_npoints() and source != ".":
                with _in_part(own.parent / source) as file:
                    if name not in file:
                        raise InputError(f"it lacks {name}")
                    if not file[name].is_virtual:
                        require_stored(file[name], may_be_sparse)
    elif dataset.size and not dataset.id.get_storage_size():
        raise InputError(f"{dataset.name} was never written")
    elif dataset.size and dataset.chunks and not may_be_sparse:
        n_chunks = np.ceil(np.divide(dataset.shape, dataset.chunks)).prod()
        if dataset.id.get_num_chunks() < n_chunks:
            raise InputError(f"only a part of {dataset.name} was written")


class Particles:
    """Those of some types, in the order of the types and then of the files. Read on demand."""

    def __init__(self, path: Path, types: str | None = None) -> None:
        with opened(path) as file:
            header = dict(file["Header"].attrs)
            self.box, self.n_axes = cell_of(file)
            self.time = first_number(header, "Time", 0) if "Time" in header else None
            self._side = first_number(header, "BoxSize", 0) * (self.box != NO_CELL)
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
        if self.box != NO_CELL and lie_far_outside(self._sample(), self.box):
            self.box = NO_CELL
            self.notes.append(_OPEN_NOTE)

    def read(self, name: str) -> Any:
        layout, start = self.fields[name], 0
        values = np.empty((self.n_particles, *layout.shape[1:]), layout.dtype)
        for part, kind, count in self._blocks():
            own, start = values[start : start + count], start + count
            with _in_part(part) as file:
                if (stored := _stored(file[f"PartType{kind}"], name)) is not None:
                    require_stored(stored, may_be_sparse=False)
                    stored.read_direct(own)
                    if name == POSITIONS and (step := self._step_of(stored)) != 1:
                        own *= step
                else:
                    own[:] = self._masses[kind] if name == MASSES else kind
            if name == POSITIONS and not np.isfinite([own.min(), own.max()]).all():
                raise InputError(f"{part.name} is damaged: some {name} are not finite")
        return values

    def _step_of(self, positions: Any) -> float:
        if not positions.name.endswith(_WHOLE_POSITIONS):
            return 1.0
        if not self._side or positions.dtype.kind != "u":
            raise InputError(f"{_WHOLE_POSITIONS} need unsigned integers and a periodic box")
        return float(self._side / 256**positions.dtype.itemsize)

    def _sample(self) -> Any:
        """The first and the last positions, which tend to lie at opposite ends of the region."""
        blocks, found = self._blocks(), []
        for end, rows in (0, slice(_N_SAMPLED)), (-1, slice(-_N_SAMPLED, None)):
            part, kind, _ = blocks[end]
            with _in_part(part) as file:
                stored = _stored(file[f"PartType{kind}"], POSITIONS)
                require_stored(stored)
                found.append(stored[rows] * self._step_of(stored))
        return np.vstack(found)

    def _blocks(self) -> list[tuple[Path, int, int]]:
        blocks = ((part, t, int(own[t])) for t in self.types for part, own in self._counts.items())
        return [block for block in blocks if block[2]]

    def _layout(self, part: Path, kind: int, count: int) -> Columns:
        fields: Columns = {TYPE: np.empty(0, np.int8)}
        if kind < len(self._masses) and self._masses[kind] > 0:
            fields[MASSES] = np.empty(0)
        with _in_part(part) as file:
            group = file.get(f"PartType{kind}", {})
            if getattr(_stored(group, POSITIONS), "shape", None) != (count, 3):
                raise InputError(f"it lacks the {POSITIONS} of {count:,} of PartType{kind}")
            for name, own in (dict(group) | {MASSES: _stored(group, MASSES)}).items():
                if getattr(own, "ndim", 0) in (1, 2) and own.dtype.kind in "biuf":
                    if len(own) != count:
                        raise InputError(f"{own.name} has {len(own):,} rows, not {count:,}")
                    if not own.is_virtual:  # else each of many fields would open every file
                        require_stored(own)
                    fields[name] = np.empty((0, *own.shape[1:]), own.dtype.newbyteorder("="))
        fields.pop(_WHOLE_POSITIONS, None)
        return fields | {POSITIONS: np.empty((0, 3))}


def _stored(group: Any, name: str) -> Any:
    """The dataset of a field, under any of its names, or None."""
    return next((group[own] for own in (name, *_OTHER_NAMES.get(name, ())) if own in group), None)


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
    if (n_files := int(first_number(header, "NumFilesPerSnapshot", 1))) <= 1:
        return [path]
    if not (name := _PART.fullmatch(path.name)):
        raise InputError(f"it is one of {n_files} files, but is not numbered as in snap.0.hdf5")
    return [path.with_name(f"{name[1]}.{number}{name[2]}") for number in range(n_files)]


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
    if "SelectOutput" in header:  # SWIFT also counts the types that it was told not to write
        totals *= counts > 0
    if totals.any() and not np.array_equal(totals, counts):
        raise InputError(
            f"the snapshot is incomplete: its header announces {totals.tolist()} particles by "
            f"type, and its {n_files} file{'s hold' if n_files > 1 else ' holds'} {counts.tolist()}"
        )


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
