"""The points of a picture, with the cell and the labels of their columns."""

from collections.abc import Sequence
from typing import Any

from periclust.errors import InputError
from periclust.geometry.box import as_box
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names, as_points
from periclust.geometry.wrapping import wrap
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.workers import Workers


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


def first_columns(X: Floats, cell: Cell, n_columns: int) -> tuple[Floats, Cell]:
    """Points and box, cut down to the columns that are drawn. A skewed cell is drawn whole."""
    if cell.vectors is not None:
        return X, cell
    cell = Cell.rectangular(cell.low[:n_columns], cell.periods[:n_columns], cell.high[:n_columns])
    # A window folds by plain arithmetic, which fails for points many periods away.
    return wrap(read_only(X[:, :n_columns].copy()), cell, Workers(1, 0)), cell
