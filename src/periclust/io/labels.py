"""Reads a column of cluster labels, be they numbers or text."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cells import Cells, Spelling
from periclust.io.table import Table
from periclust.io.write import SKIPPED


def read_labels(table: Table, file: Path, name: str, na: Sequence[str]) -> NDArray[np.int64]:
    """A number from 0 for each distinct label, and -1 where there is none."""
    try:
        column = table.index(name) if name else _column_of_labels(table)
    except InputError as error:
        raise InputError(f"in {file}, {error}") from None
    blanks = [str(SKIPPED)] if file.suffix.lower() == ".npy" else []
    cells = Cells(table, column, Spelling((*na, *blanks)))
    code = (
        f"CASE WHEN {cells.is_missing} THEN -1 ELSE dense_rank() OVER (ORDER BY {cells.text}) END"
    )
    codes = f"SELECT c{column} AS cell, {code} AS code FROM (SELECT DISTINCT c{column} FROM cells)"
    query = f"""SELECT row, code FROM (SELECT row_number() OVER () - 1 AS row, c{column} FROM cells)
        JOIN ({codes}) ON c{column} IS NOT DISTINCT FROM cell"""
    found = table.run(lambda db: db.execute(query).fetchnumpy())
    labels = np.empty(len(found["row"]), np.int64)
    labels[found["row"]] = found["code"]  # a join keeps no order
    return labels


def _column_of_labels(table: Table) -> int:
    names = [table.name(column) for column in range(len(table.names))]
    # Clustering a labelled file adds cluster_2, so `cluster` need not be the one that is meant.
    found = [i for i, name in enumerate(names) if re.fullmatch(r"cluster(_\d+)?", name.lower())]
    if len(candidates := found or range(len(names))) > 1:
        choices = ", ".join(repr(names[column]) for column in candidates)
        raise InputError(f"the labels could be any of {choices}; choose with --col")
    return candidates[0]
