"""Reads a column of cluster labels, be they numbers or text."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cells import Spelling
from periclust.io.table import Table
from periclust.io.text_cells import TextCells
from periclust.io.write import SKIPPED


def read_labels(table: Table, file: Path, name: str, na: Sequence[str]) -> NDArray[np.int64]:
    """A number from 0 for each distinct label, and -1 where there is none."""
    blanks = [str(SKIPPED)] if file.suffix.lower() == ".npy" else []
    try:
        column = table.index(name) if name else _column_of_labels(table)
        spelling = Spelling((*na, *blanks)).for_column(table, column)
    except InputError as error:
        raise InputError(f"in {file}, {error}") from None
    cells = TextCells(table, column, spelling)
    for text, (at, code) in Spelling(tuple(na)).codes(table).items():
        if at not in (None, column) or not cells.holds(code):
            table.notes.append(f"--na {text} matches no cell in {cells.name!r} of {file}.")
    return cells.distinct()[1]


def _column_of_labels(table: Table) -> int:
    names = [table.name(column) for column in range(len(table.names))]
    # Clustering a labelled file adds cluster_2, so `cluster` need not be the one that is meant.
    found = [i for i, name in enumerate(names) if re.fullmatch(r"cluster(_\d+)?", name.lower())]
    if len(candidates := found or range(len(names))) > 1:
        choices = ", ".join(repr(names[column]) for column in candidates)
        raise InputError(f"the labels could be any of {choices}; choose with --col")
    return candidates[0]
