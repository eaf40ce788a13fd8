"""The rows that steps add to each output file."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import as_box, in_space
from periclust.io.simulation.atoms import looked_up
from periclust.io.simulation.elements import UNKNOWN, symbols_of
from periclust.trajectory.tracks import KINDS, Step

Columns: TypeAlias = dict[str, Any]


def cluster_rows(steps: Sequence[Step]) -> Columns:
    shapes = stacked([step.clusters.shapes.columns() for step in steps])
    return _when(steps, [len(step.tracks) for step in steps]) | {
        "cluster": shapes.pop("cluster"),
        "track": np.concatenate([step.tracks for step in steps]),
        "size": np.concatenate([step.clusters.sizes for step in steps]),
        "atoms": shapes.pop("size"),
        **shapes,
    }


def event_rows(steps: Sequence[Step]) -> Columns:
    kinds, tracks, others, sizes = np.concatenate([step.changes for step in steps]).T
    events = {"event": np.array(KINDS)[kinds], "track": tracks, "other": others, "size": sizes}
    return _when(steps, [len(step.changes) for step in steps]) | events


def frame_rows(steps: Sequence[Step]) -> Columns:
    frames = [step.clusters for step in steps]
    return _when(steps, 1) | {
        "atoms": np.array([len(frame.labels) for frame in frames]),
        "noise": np.array([np.count_nonzero(frame.labels < 0) for frame in frames]),
        "clusters": np.array([len(frame.sizes) for frame in frames]),
        "largest": np.array([frame.sizes.max(initial=0) for frame in frames]),
        "percolation": np.array([frame.shapes.percolation.max(initial=0) for frame in frames]),
    }


def xyz_frame(step: Step) -> tuple[str, Columns]:
    """The two header lines and the atoms of a frame of extended XYZ."""
    clusters, frame = step.clusters, step.clusters.unwrapped
    assert frame is not None
    n_atoms, n_axes = frame.positions.shape
    if n_axes > 3:
        raise InputError(f"Extended XYZ holds at most 3 dimensions, not {n_axes}.")
    positions = np.zeros((n_atoms, 3))
    positions[:, :n_axes] = frame.positions
    vectors, periodic, origin = in_space(as_box(frame.box), n_axes)
    # An open axis may have no length, and then the atoms give it one.
    low, high = (positions.min(axis=0), positions.max(axis=0)) if n_atoms else np.zeros((2, 3))
    is_missing = ~vectors.any(axis=1)
    vectors[is_missing] = np.diag(np.maximum(high - low, 1.0))[is_missing]
    origin[is_missing] = low[is_missing]
    header = (
        f'{n_atoms}\nLattice="{_words(vectors)}" Origin="{_words(origin)}" '
        f'pbc="{_words(np.where(periodic, "T", "F"))}" Time={clusters.time} '
        "Properties=species:S:1:pos:R:3:id:I:1:cluster:I:1:track:I:1:name:S:1\n"
    )
    names = np.full(n_atoms, UNKNOWN) if frame.names is None else np.asarray(frame.names, str)
    has_numbers = clusters.ids is not None and clusters.ids.dtype.kind in "iu"
    words = {name: "_".join(name.split()) or UNKNOWN for name in set(names.tolist())}
    return header, {
        "species": symbols_of(names if frame.elements is None else np.asarray(frame.elements, str)),
        **dict(zip("xyz", positions.T, strict=True)),
        "id": clusters.ids if has_numbers else np.arange(1, n_atoms + 1),
        "cluster": clusters.labels,
        "track": np.append(step.tracks, -1)[clusters.labels],
        "name": looked_up(names, words, UNKNOWN),
    }


def _when(steps: Sequence[Step], n_rows: Any) -> Columns:
    return {
        "frame": np.repeat([step.clusters.number for step in steps], n_rows),
        "time": np.repeat([step.clusters.time for step in steps], n_rows),
    }


def stacked(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _words(values: Any) -> str:
    return " ".join(map(str, values.ravel().tolist()))
