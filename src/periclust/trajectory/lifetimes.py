"""When each track starts and ends. The records lie on disk, so that memory stays flat."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from periclust.trajectory.tables import Columns
from periclust.trajectory.tracks import Step

COLUMNS = "track", "first_frame", "last_frame", "lifetime", "max_size"
_N_FIELDS, _RECORD_BYTES, _ROWS_AT_ONCE = 5, 40, 100_000
_LATEST = 1 << 62  # what is least is stored as its distance from this, so that all fields only grow


class Lifetimes:
    def __init__(self, path: Path) -> None:
        self._path, self._n_tracks = path, 0

    def add(self, steps: Sequence[Step], n_earlier: int) -> None:
        """Adding steps again changes nothing."""
        if not len(tracks := np.concatenate([step.tracks for step in steps])):
            return
        self._n_tracks = max(self._n_tracks, int(tracks.max()) + 1)
        with self._path.open("ab") as file:  # written out, so that a full disk is an error here
            file.write(bytes(self._n_tracks * _RECORD_BYTES - file.tell()))
        counts = [len(step.tracks) for step in steps]
        frames = np.repeat([step.clusters.number for step in steps], counts)
        places = np.repeat(n_earlier + np.arange(len(steps)), counts)
        sizes = np.concatenate([step.clusters.sizes for step in steps])
        records = np.memmap(self._path, np.int64, "r+")
        for field, values in enumerate([_LATEST - frames, frames, _LATEST - places, places, sizes]):
            np.maximum.at(records, tracks * _N_FIELDS + field, values)

    def batches(self) -> Iterator[Columns]:
        for start in range(0, self._n_tracks, _ROWS_AT_ONCE):
            n_numbers, offset = _ROWS_AT_ONCE * _N_FIELDS, start * _RECORD_BYTES
            records = np.fromfile(self._path, np.int64, n_numbers, offset=offset)
            first, last, earliest, latest, sizes = records.reshape(-1, _N_FIELDS).T
            tracks, lifetimes = start + np.arange(len(sizes)), latest - (_LATEST - earliest) + 1
            yield dict(zip(COLUMNS, (tracks, _LATEST - first, last, lifetimes, sizes), strict=True))
