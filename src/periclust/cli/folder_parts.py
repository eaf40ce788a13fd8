"""A folder's Parquet files as one table. What a single file cannot show is decided for all."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from periclust.cli.inputs import read
from periclust.cli.options import Reading, Source
from periclust.distributed.graphs import each, fetch
from periclust.errors import InputError
from periclust.io.angles import check_angles
from periclust.io.codes import find_codes, telling_rows
from periclust.io.coordinates import are_classes
from periclust.io.folders import partition_of
from periclust.io.points import Points
from periclust.io.table import Table
from periclust.runtime.arrays import Floats

Picker = Callable[[Table], Points]

_NOTES_SHOWN = 10


class Part(NamedTuple):
    path: Path
    name: Path  # within the folder
    reading: Reading

    def open(self) -> AbstractContextManager[Table]:
        return read(self.path, self.reading, partition=partition_of(self.name))

    def points(self, pick: Picker) -> Points:
        with self.open() as table:
            return self.picked(table, pick)

    def picked(self, table: Table, pick: Picker) -> Points:
        try:
            return pick(table)
        except InputError as error:
            raise InputError(f"in {self.path}: {error}") from None


@dataclass(frozen=True)
class Folder:
    parts: list[Part]
    pick: Picker  # gives the same columns, with the same codes missing, in every file
    first: Points  # of the first file with rows
    n_rows: int
    notes: list[str]


def survey(
    files: dict[Path, Path],
    source: Source,
    reading: Reading,
    picker: Callable[[Source, Reading, Points | None], Picker],
) -> Folder:
    """The first file with rows decides the columns. `picker` is then given its points."""
    parts = [Part(path, name, reading) for path, name in files.items()]
    with next(filter(_has_rows, parts), parts[0]).open() as table:
        first = picker(source, reading, None)(table)
        notes = [note for note in table.notes if note not in table.idle]
    source = replace(source, col=source.col or first.names)
    found = fetch(each(_look_at, parts, pick=picker(source, reading, first)))
    samples, n_rows, own_notes, idle = zip(*found, strict=True)
    notes += [note for note, n in Counter(chain(*idle)).items() if n == len(parts)]

    codes, sample = [], np.concatenate(samples)
    for axis, (name, cycle) in enumerate(zip(first.names, first.cycles, strict=True)):
        values, is_target = sample[:, axis], axis >= len(first.names) - first.n_targets
        if axis in first.categories or (is_target and are_classes(values)):
            continue
        for suspect in [] if reading.keep_codes else find_codes(values, cycle):
            notes.append(suspect.note(name))
            if suspect.is_code:
                codes.append(f"{name}={suspect.value!r}")
                values = values[values != suspect.value]
        notes += check_angles(name, values, cycle) if cycle else []
    pick = picker(source, replace(reading, na=[*(reading.na or ()), *codes]), first)
    return Folder(parts, pick, first, sum(n_rows), _shortened(chain(notes, *own_notes)))


def _has_rows(part: Part) -> bool:
    with part.open() as table:
        return table.count_rows() > 0


def _look_at(part: Part, pick: Picker) -> tuple[Floats, int, list[str], list[str]]:
    with part.open() as table:
        X = part.picked(table, pick).X
        notes = [note for note in table.notes if note not in table.idle]
        return X[telling_rows(X)], table.count_rows(), notes, table.idle


def _shortened(notes: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(notes))
    n_more = len(distinct) - _NOTES_SHOWN
    return distinct[:_NOTES_SHOWN] + [f"There are {n_more:,} more notes."] * (n_more > 0)
