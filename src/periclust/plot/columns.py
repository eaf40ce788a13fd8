"""The points of a picture, with the cell and the labels of their columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import as_box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names, as_points
from periclust.geometry.wrapping import wrap
from periclust.plot.groups import NOISE, thin
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

_NUMBERS_JUDGED = 2_000_000


def read_columns(
    X: Any, box: Any, names: Sequence[str] | None, own_names: Names = None
) -> tuple[Floats, Cell, list[str]]:
    X, own_names = as_points(X, own_names)
    n_columns = X.shape[1]
    if names is not None and len(names) != n_columns:
        raise InputError(f"names has {len(names)} entries, but X has {n_columns} columns")
    cell = as_box(box).resolve(n_columns, names if own_names is None else own_names)
    if (texts := own_names if names is None else names) is None:
        texts = "xyz"[:n_columns] if n_columns <= 3 else [f"column {i}" for i in range(n_columns)]
    return X, cell, [str(text) for text in texts]


def some_columns(X: Floats, cell: Cell, columns: list[int]) -> tuple[Floats, Cell]:
    """Points and box, cut down to the columns that are drawn. A skewed cell is drawn whole."""
    if cell.vectors is not None:
        return X, cell
    cell = cell.of_axes(columns)
    # A window folds by plain arithmetic, which fails for points many periods away.
    return wrap(read_only(X.take(columns, axis=1)), cell, Workers(1, 0)), cell


def most_telling(X: Floats, cell: Cell, groups: Integers, count: int) -> list[int]:
    """The columns, in their own order, with the most of their variance between the groups.

    A column that wraps is judged the shorter way round. Noise counts only beside a lone cluster.
    """
    if X.shape[1] <= count:
        return list(range(X.shape[1]))
    rows = thin(groups, max(_NUMBERS_JUDGED // X.shape[1], 1))
    if len(np.setdiff1d(groups[rows], NOISE)) > 1:
        rows = rows[groups[rows] != NOISE]
    values = X[rows] / np.maximum(np.abs(X[rows]).max(axis=0), 1e-300)
    values -= values[0].copy()  # a constant column is then exactly 0
    values -= values.mean(axis=0)
    members = groups[rows] == np.unique(groups[rows])[:, None]
    between = ((members @ values) ** 2 / members.sum(axis=1)[:, None]).sum(axis=0)
    shares = between / np.maximum((values**2).sum(axis=0), 1e-300)
    periods = cell.periods[cell.periodic]
    turns = X[rows][:, cell.periodic] % periods / periods
    whole, inside = (
        _arc_variance(turns),
        sum(_arc_variance(turns[own]) * own.mean() for own in members),
    )
    shares[cell.periodic] = np.where(whole > 1e-24, 1 - inside / np.maximum(whole, 1e-24), 0)
    return sorted(np.argsort(-shares.round(9), kind="stable")[:count].tolist())


def _arc_variance(turns: Floats) -> Floats:
    """Per column, of the shorter ways round from the mean direction."""
    ways = turns - np.angle(np.exp(2j * np.pi * turns).sum(axis=0)) / (2 * np.pi)
    return np.asarray((ways - ways.round()).var(axis=0))
