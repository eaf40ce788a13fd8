"""HOOMD-blue's GSD files, through gsd. Each frame has its own particles, types and bonds."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.geometry.box import Box
from periclust.io.simulation.atoms import Atoms, Columns, rows_of
from periclust.io.simulation.libraries import library
from periclust.io.simulation.snapshot import (
    OWN_UNIT,
    Entries,
    Entry,
    Snapshot,
    Units,
    spread_all,
)
from periclust.io.simulation.text import unpacked

_VECTORS = ("velocity", "image", "orientation", "angmom", "moment_inertia")


def entries(path: Path) -> Entries:
    with unpacked(path) as plain, library("gsd.hoomd").open(plain) as frames:
        stored = frames.file.find_matching_chunk_names("particles/")
        vectors = [name for name in _VECTORS if f"particles/{name}" in stored]
        for index in range(len(frames)):
            yield Entry(index / len(frames), partial(_load, frames, index, vectors))


def _load(frames: Any, index: int, vectors: list[str]) -> Snapshot:
    frame = frames[index]
    particles, n_atoms = frame.particles, int(frame.particles.N)
    columns = {
        "type": np.array(particles.types).take(particles.typeid),
        "mass": particles.mass,
        "charge": particles.charge,
        "body": particles.body,
    }
    bonds = None
    if frame.bonds.N or frame.constraints.N:
        tags = np.concatenate([frame.bonds.group, frame.constraints.group]).astype(np.int64)
        bonds = rows_of(tags, np.arange(n_atoms), "a bond names the particle {}, which it lacks")
    return Snapshot(
        particles.position,
        Box.of(frame),
        float(frame.configuration.step),
        Units(OWN_UNIT, "steps"),
        Atoms(n_atoms, columns, bonds),
        partial(_other_columns, frame, vectors),
    )


def _other_columns(frame: Any, vectors: list[str]) -> Columns:
    arrays = {name: getattr(frame.particles, name) for name in ("diameter", *vectors)}
    for name, values in frame.log.items():  # what HOOMD logs for each particle
        if name.startswith("particles/") and len(values) == frame.particles.N:
            arrays[name.removeprefix("particles/")] = values
    return spread_all(arrays)
