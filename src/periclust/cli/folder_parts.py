"""A folder's Parquet files as one table. What a single file cannot show is decided for all."""

from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from periclust.cli.inputs import Picker, read
from periclust.cli.options import Reading, Source
from periclust.distributed.graphs import each, fetch
from periclust.errors import InputError
from periclust.io.angles import check_angles
from periclust.io.codes import find_codes, telling_rows
from periclust.io.columns import FEW_VALUES, are_few
from periclust.io.coordinates import are_classes
from periclust.io.folders import partition_of
from periclust.io.points import Points
from periclust.io.table import Table, listed
from periclust.runtime.arrays import Floats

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


class Folder(NamedTuple):
    parts: list[Part]
    pick: Picker  # gives the same columns, with the same codes missing, in every file
    first: Points  # of the first file with rows
    n_rows: int
    categories: dict[str, set[Any]]  # of all files, where they are few
    notes: list[str]


class _Glance(NamedTuple):
    sample: Floats
    n_rows: int
    categories: dict[int, list[Any]]
    notes: list[str]
    idle: list[str]


def survey(files: dict[Path, Path], pick: Picker) -> Folder:
    """The first file with rows proposes the columns, and all decide which are categories."""
    pick, source, reading = replace(pick, is_part=True), pick.source, pick.reading
    parts = [Part(path, name, reading) for path, name in files.items()]
    leader = next(filter(_has_rows, parts), parts[0])
    with leader.open() as table:
        first = pick(table)
        notes = [note for note in table.notes if note not in table.idle]
    is_default, source = not source.col, replace(source, col=source.col or first.names)
    found = fetch(each(_look_at, parts, pick=_like(first, pick, source)))
    n_rows = sum(own.n_rows for own in found)
    words = {i: {word for own in found for word in own.categories[i]} for i in first.categories}
    numeric, unfit = _no_categories(first, words, n_rows, is_default)
    left = {axis: own for axis, own in first.categories.items() if axis not in numeric + unfit}
    by_name = {first.names[axis]: words[axis] for axis in left if len(words[axis]) <= FEW_VALUES}
    if numeric or unfit:
        dropped = [first.names[axis] for axis in unfit]
        notes += [f"Columns not used: {listed(dropped)}."] if dropped else []
        source = replace(source, col=[name for name in source.col or () if name not in dropped])
        first = leader.points(_like(replace(first, categories=left), pick, source))
        found = fetch(each(_look_at, parts, pick=_like(first, pick, source)))
    samples, _, _, own_notes, idle = zip(*found, strict=True)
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
    reading = replace(reading, na=[*(reading.na or ()), *codes])
    pick = replace(_like(first, pick, source), reading=reading)
    return Folder(parts, pick, first, n_rows, by_name, _shortened(chain(notes, *own_notes)))


def _like(first: Points, pick: Picker, source: Source) -> Picker:
    """A picker of the source's columns that takes the same ones for categories as `first`."""
    return replace(pick, source=source, categories=[first.names[i] for i in first.categories])


def _no_categories(
    first: Points, words: dict[int, set[Any]], n_rows: int, is_default: bool
) -> tuple[list[int], list[int]]:
    """The axes that are blank in the first file and numbers in others, and those to leave out."""
    blank = [axis for axis, own in first.categories.items() if not own]
    numeric = [axis for axis in blank if any(isinstance(word, float) for word in words[axis])]
    n_inputs = len(first.names) - first.n_targets
    unasked = [axis for axis in words if is_default and axis < n_inputs and axis not in numeric]
    unfit = [axis for axis in unasked if not are_few(len(words[axis]), n_rows)]
    return numeric, unfit if len(unfit) < n_inputs else []


def _has_rows(part: Part) -> bool:
    with part.open() as table:
        return table.count_rows() > 0


def _look_at(part: Part, pick: Picker) -> _Glance:
    with part.open() as table:
        points = part.picked(table, pick)
        words = {axis: own[: FEW_VALUES + 1] for axis, own in points.categories.items()}
        notes = [note for note in table.notes if note not in table.idle]
        sample = points.X[telling_rows(points.X)]
        return _Glance(sample, table.count_rows() - points.n_left_out, words, notes, table.idle)


def _shortened(notes: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(notes))
    n_more = len(distinct) - _NOTES_SHOWN
    return distinct[:_NOTES_SHOWN] + [f"There are {n_more:,} more notes."] * (n_more > 0)
