"""Streams steps into a folder. Whatever stops the run, all files end with the same frame."""

import shutil
import time
from collections import Counter
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from periclust.io.destinations import whole_file
from periclust.io.table import Table, copy_query
from periclust.trajectory import tables
from periclust.trajectory.folders import CLUSTERS, EVENTS, FRAMES, SIZES, TRACKS, XYZ
from periclust.trajectory.lifetimes import COLUMNS, Lifetimes
from periclust.trajectory.tracks import Step

TABLES = {CLUSTERS: tables.cluster_rows, EVENTS: tables.event_rows, FRAMES: tables.frame_rows}

# Numbers are turned into text in batches, which is much faster than frame by frame.
_BATCH_SECONDS, _BATCH_ATOMS = 1.0, 250_000


class Written(NamedTuple):
    """Replaced in one assignment, so that Ctrl-C finds it either old or new."""

    lengths: dict[str, int]  # of the files
    n_frames: int
    size_counts: Counter[int]
    event_counts: Counter[int]
    radius_sums: Counter[int]  # by size, over the clusters that have a radius
    radius_counts: Counter[int]
    waiting: list[Step]


class Recorder:
    """Turns numbers into text with the database of `workspace`."""

    def __init__(self, folder: Path, workspace: Table) -> None:
        self._folder, self._workspace = folder, workspace
        self._due, self._n_atoms = 0.0, 0
        self.written = Written({}, 0, Counter(), Counter(), Counter(), Counter(), [])
        self._lifetimes = Lifetimes(workspace.scratch / "tracks")

    def add(self, step: Step) -> None:
        self.written.waiting.append(step)
        self._n_atoms += len(step.clusters.labels)
        if self._n_atoms >= _BATCH_ATOMS or time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        lengths, n_frames, size_counts, event_counts, radius_sums, radius_counts, steps = (
            self.written
        )
        if not steps:
            return
        names = [*TABLES, XYZ] if steps[0].clusters.unwrapped else list(TABLES)
        self._roll_back(names, lengths)
        try:
            new_lengths = {name: self._append(name, steps) for name in names}
            self._lifetimes.add(steps, n_frames)
        except BaseException:
            self._roll_back(names, lengths)
            raise
        sizes = np.concatenate([step.clusters.sizes for step in steps])
        radii = np.concatenate([step.clusters.shapes.radius_of_gyration for step in steps])
        self.written = Written(
            new_lengths,
            n_frames + len(steps),
            size_counts + _counted(sizes),
            event_counts + _counted(np.concatenate([step.changes[:, 0] for step in steps])),
            radius_sums + _counted(sizes[radii > 0], radii[radii > 0]),
            radius_counts + _counted(sizes[radii > 0]),
            [],
        )
        self._due, self._n_atoms = time.monotonic() + _BATCH_SECONDS, 0

    def write_sizes(self) -> None:
        _, n_frames, counts, *_ = self.written
        rows = (f"{size},{counts[size]},{counts[size] / n_frames}\n" for size in sorted(counts))
        with whole_file(self._folder / SIZES) as draft:
            draft.write_text("size,count,per_frame\n" + "".join(rows), newline="\n")

    def write_tracks(self) -> None:
        with whole_file(self._folder / TRACKS) as draft, draft.open("wb") as file:
            file.write(",".join(COLUMNS).encode() + b"\n")
            for columns in self._lifetimes.batches():
                with self._as_text(columns, ",") as rows:
                    shutil.copyfileobj(rows, file)

    def _roll_back(self, names: list[str], lengths: dict[str, int]) -> None:
        for name in names:
            with (self._folder / name).open("ab") as file:
                file.truncate(lengths.get(name, 0))

    def _append(self, name: str, steps: list[Step]) -> int:
        with (self._folder / name).open("ab") as file:
            if name == XYZ:
                headers, atoms = zip(*map(tables.xyz_frame, steps), strict=True)
                with self._as_text(tables.stacked(atoms), " ") as rows:
                    for header, step in zip(headers, steps, strict=True):
                        file.write(header.encode())
                        file.writelines(islice(rows, len(step.clusters.labels)))
            else:
                columns = TABLES[name](steps)
                if not file.tell():
                    file.write(",".join(columns).encode() + b"\n")
                with self._as_text(columns, ",") as rows:
                    shutil.copyfileobj(rows, file)
            return file.tell()

    def _as_text(self, columns: tables.Columns, separator: str) -> BinaryIO:
        if not len(next(iter(columns.values()))):
            return BytesIO()
        workspace, draft = self._workspace, self._workspace.scratch / "rows.csv"
        arrays = {name: np.ascontiguousarray(values) for name, values in columns.items()}
        workspace.db.register("batch", arrays)
        options = f"HEADER false, DELIMITER '{separator}', NULLSTR 'nan', QUOTE ''"
        copy_query(workspace, "FROM batch", draft, options)
        return draft.open("rb")


def _counted(values: np.ndarray, weights: np.ndarray | None = None) -> Counter[int]:
    totals = np.bincount(values, weights)
    return Counter(
        dict(zip(totals.nonzero()[0].tolist(), totals[totals > 0].tolist(), strict=True))
    )
