"""The rows that steps add to each output file."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from periclust.io.simulation.writing import xyz_parts
from periclust.trajectory.exporting import picture_of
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
        **stacked([dict(step.clusters.extras or {}) for step in steps]),
    }


def event_rows(steps: Sequence[Step]) -> Columns:
    kinds, tracks, others, sizes = np.concatenate([step.changes for step in steps]).T
    events = {"event": np.array(KINDS)[kinds], "track": tracks, "other": others, "size": sizes}
    return _when(steps, [len(step.changes) for step in steps]) | events


def frame_rows(steps: Sequence[Step]) -> Columns:
    frames = [step.clusters for step in steps]
    n_clusters = np.array([len(frame.sizes) for frame in frames])
    totals, squares = np.array([(own.sizes.sum(), own.sizes @ own.sizes) for own in frames]).T
    return _when(steps, 1) | {
        "atoms": np.array([len(frame.labels) for frame in frames]),
        "noise": np.array([np.count_nonzero(frame.labels < 0) for frame in frames]),
        "clusters": n_clusters,
        "largest": np.array([frame.sizes.max(initial=0) for frame in frames]),
        "percolation": np.array([frame.shapes.percolation.max(initial=0) for frame in frames]),
        "n_clusters": n_clusters,
        "mean_size": totals / np.maximum(n_clusters, 1),
        "weight_mean_size": squares / np.maximum(totals, 1),
    }


def xyz_frame(step: Step) -> tuple[str, Columns]:
    assert step.clusters.unwrapped is not None
    return xyz_parts(picture_of(step, step.clusters.unwrapped, step.clusters.labels))


def _when(steps: Sequence[Step], n_rows: Any) -> Columns:
    return {
        "frame": np.repeat([step.clusters.number for step in steps], n_rows),
        "time": np.repeat([step.clusters.time for step in steps], n_rows),
    }


def stacked(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
