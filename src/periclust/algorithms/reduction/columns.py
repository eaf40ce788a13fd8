"""Reads inputs and targets, which may hold text and gaps, into one matrix of floats."""

from contextlib import suppress
from hashlib import blake2b
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.runtime.arrays import Flags, Floats, read_only

MAX_CLASSES = 100
MAX_CATEGORIES = 1000


class Columns(NamedTuple):
    values: Floats  # the inputs, then the targets; NaN where missing, and `code_of` a category
    is_category: Flags
    n_inputs: int
    names: checks.Names  # of the inputs

    @property
    def has_target(self) -> bool:
        return self.n_inputs < len(self.is_category)

    def of_rows(self, rows: Any) -> "Columns":
        return self._replace(values=read_only(self.values[rows]))

    def require_few_categories(self) -> None:
        for column in np.flatnonzero(self.is_category).tolist():
            values = self.values[:, column]
            n_texts = len(np.unique(values[~np.isnan(values)]))
            if column >= self.n_inputs and n_texts > MAX_CLASSES:
                raise InputError(
                    f"The target has {n_texts:,} different texts, and the limit is {MAX_CLASSES} "
                    "classes. Convert it to numbers, or leave it out."
                )
            if n_texts > MAX_CATEGORIES:
                name = column if self.names is None else repr(self.names[column])
                raise InputError(
                    f"Column {name} has {n_texts:,} different texts, and the limit is "
                    f"{MAX_CATEGORIES:,} categories. Convert it to numbers, or leave it out."
                )


def code_of(category: Any) -> float:
    """A number that depends on the category alone, so that all parts of a table agree on it."""
    text = text_of(category).encode(errors="surrogatepass")
    return float(int.from_bytes(blake2b(text, digest_size=6).digest()))


def text_of(category: Any) -> str:
    is_whole = isinstance(category, float) and category.is_integer()  # a gap makes floats of ints
    return str(int(category) if is_whole else category)


def read_columns(X: Any, y: Any = None) -> Columns:
    names, (coded, flags) = checks.column_names(X), with_codes(X, "X")
    values, _ = checks.as_points(coded, names, may_lack=True)
    n_rows, n_inputs = values.shape
    is_category = np.zeros(n_inputs, np.bool_) | flags
    if y is not None:
        targets, of_targets = read_targets(y)
        require_targets(targets.shape, n_rows)
        values = read_only(np.hstack([values, targets]))
        is_category = np.append(is_category, of_targets)
    return Columns(values, is_category, n_inputs, names)


def read_for_schedule(X: Any, y: Any = None) -> Columns:
    """Whatever can be read as a number is one, but a lone target of text has classes, in order."""
    labels = _as_array(y)
    is_lone = labels is not None and labels.ndim > 0 and labels.size == len(labels) > 0
    is_text = is_lone and all(isinstance(label, str) for label in labels.flat)
    if is_text:
        y = np.unique(labels.ravel().astype(str), return_inverse=True)[1]
    columns = read_columns(_numbers_if_all(X), None if y is None else _numbers_if_all(y))
    columns.is_category[-1] |= is_text
    return columns._replace(names=checks.column_names(X))


def _numbers_if_all(table: Any) -> Any:
    with suppress(InputError):
        if np.isfinite(numbers := checks.as_floats(table, "X", checks.column_names(table))).all():
            return numbers
    return table


def read_targets(y: Any, is_category: Flags | None = None) -> tuple[Floats, Flags]:
    """A column for each target, and whether it holds classes of text."""
    names, (coded, flags) = checks.column_names(y), with_codes(y, "y", is_category)
    targets = checks.as_floats(coded, "y", names)
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise InputError(f"y has shape {targets.shape}; it needs one or more values for each row.")
    checks.require_finite(targets, "y", names, may_lack=True)
    targets = targets[:, None] if targets.ndim == 1 else targets
    return targets, np.zeros(targets.shape[1], np.bool_) | flags


def require_targets(shape: tuple[int, ...], n_rows: int) -> None:
    if shape[0] != n_rows:
        raise InputError(f"y has shape {shape}; it needs a value for each of {n_rows} rows.")


def with_codes(table: Any, what: str, is_category: Flags | None = None) -> tuple[Any, Any]:
    """The table with codes for its categories, and which columns have them, or False for none.

    Unless `is_category` says, the columns' types and values decide.
    """
    names, columns = checks.column_names(table), columns_in(table, what)
    if not columns:
        return table, False
    read = [
        _read_column(
            column, what, names[i] if names else i, None if is_category is None else is_category[i]
        )
        for i, column in enumerate(columns)
    ]
    return np.column_stack([values for values, _ in read]), [flag for _, flag in read]


def columns_in(table: Any, what: str) -> list[Any]:
    """The table's own columns, or none if it cannot hold categories."""
    if (names := checks.column_names(table)) is not None:
        by_place = getattr(table, "iloc", None)
        return [table[x] if by_place is None else by_place[:, i] for i, x in enumerate(names)]
    if checks.is_sparse(table) or (array := _as_array(table)) is None:
        return []
    if array.ndim == 1 and what == "y":
        return [table if hasattr(table, "dtype") else array]
    return list(array.T) if array.ndim == 2 and array.dtype.kind in "OUST" else []


def _as_array(table: Any) -> Any:
    try:
        array = np.asarray(table)
    except ValueError:  # rows of unequal length, which the checks put into words
        return None
    # NumPy makes text of the numbers and gaps that share a list with text.
    return np.asarray(table, object) if array.dtype.kind == "U" else array


def _read_column(
    column: Any, what: str, name: Any, is_category: bool | None
) -> tuple[Floats, bool]:
    kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    if kind.startswith(("date", "duration", "time")):  # some libraries would turn it into counts
        raise InputError(f"{what} must hold numbers or text, but column {name!r} is {kind}.")
    if kind.startswith(("categor", "enum", "dictionary")):
        is_category = True
    cells = np.asanyarray(column)
    if is_category or cells.dtype.kind in "OUST":
        listed = cells.tolist()
        try:
            present = [cell for cell in set(listed) if not _is_gap(cell)]
        except TypeError:  # such as a list in a cell, which is refused below
            present = []
        if is_category is None:
            is_category = _are_categories(present, what)
        if is_category:
            codes = {cell: code_of(cell) for cell in present}
            return np.array([codes.get(cell, np.nan) for cell in listed], float), True
        cells = np.fromiter((None if _is_gap(cell) else cell for cell in listed), object)
    return checks.as_floats(cells[:, None], what, [name])[:, 0], False


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, Number):
        return cell != cell
    return cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, str) and not cell)


def _are_categories(cells: list[Any], what: str) -> bool:
    """Text among numbers is a mistake, and inputs that are numbers in quotes are numbers."""
    if not cells or not all(isinstance(cell, str | bytes) for cell in cells):
        return False
    try:
        np.array(cells).astype(float)
    except ValueError:
        return True
    return what == "y"
