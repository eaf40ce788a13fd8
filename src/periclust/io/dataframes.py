"""Data frames with time stamps, durations and compass points, read as the command reads a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError, parsing
from periclust.geometry import checks
from periclust.geometry.box import Box, as_box
from periclust.geometry.checks import Names
from periclust.geometry.tolerances import amounts_by_column
from periclust.io.cycles import Cycle
from periclust.io.durations import amount_in, is_duration
from periclust.runtime.arrays import Floats

_TIMES = ("date", "duration", "time")  # as the names of types start, in any library
_TEXTS = ("object", "str", "large_str", "categor", "enum", "dictionary", "<u")


@dataclass(frozen=True)
class _Numbers:
    """As much of a data frame as the checks of input ask for."""

    values: Floats
    columns: Names

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return self.values


@dataclass(frozen=True)
class _Mixed:
    """The same for the reduction, which reads a frame column by column."""

    by_name: dict[Any, Any]

    @property
    def columns(self) -> list[Any]:
        return list(self.by_name)

    def __getitem__(self, name: Any) -> Any:
        return self.by_name[name]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.column_stack([np.asarray(own, object) for own in self.by_name.values()])


class Numeric(NamedTuple):
    """A call's arguments, with numbers for all times and compass points."""

    X: Any
    box: Any  # with the cycles that compass points bring
    within: Any
    elapsed: list[int]  # the columns that hold seconds

    def meaning(self) -> dict[str, Any]:
        """The arguments of `in_numbers_like`, as plain values; for an `X` that was accepted."""
        axes = _axes_of(self.X, self.box, self.within)
        return {
            "axes": [list(x) if isinstance(x, tuple) else x for x in axes],
            "elapsed": self.elapsed,
        }


def in_numbers(X: Any, box: Any, within: Any = None) -> Numeric:
    """Input that needs no reading, or that the checks will refuse, is handed back as it is."""
    has_amounts = checks.is_by_name(within) and any(is_duration(x) for _, x in within.items())
    if not (_width_of(X) and (has_amounts or as_box(box).has_times or _may_hold_words(X))):
        return Numeric(X, box, within, [])
    names, axes = checks.column_names(X), _axes_of(X, box, within)
    given = [Cycle.of_axis(axis) for axis in axes]
    amounts = {} if within is None else amounts_by_column(within, len(axes), names)
    types, labels = _types_of(X), names or range(len(axes))
    for i, amount in amounts.items():
        if not (given[i] or is_duration(amount) or amount == 0) and types[i].startswith(_TIMES):
            raise InputError(
                f"Column {labels[i]!r} holds times, so its amount in within needs a unit, as in "
                f'"{amount}D" or "{amount}h".'
            )
    elapsed = [
        i
        for i, x in amounts.items()
        if not given[i] and (is_duration(x) or types[i].startswith(_TIMES))
    ]
    keys = list(names or ()) if len(set(labels)) == len(axes) and names else range(len(axes))
    within = {
        keys[i]: amount_in(str(labels[i]), given[i], x) if is_duration(x) else x
        for i, x in amounts.items()
    }
    X, cycles = _read(_columns_of(X), names, given, elapsed, None)
    if cycles != given:
        box = Box([cycle and cycle.as_axis for cycle in cycles])
    return Numeric(X, box, within or None, elapsed)


def in_numbers_like(
    X: Any,
    axes: Sequence[Any],
    elapsed: Collection[int],
    missing: Sequence[Sequence[str]] = (),
    reading: Mapping[str, Any] | None = None,
    picked: Sequence[str] = (),
) -> Any:
    """New rows, read as the fitted ones were.

    A saved model has `missing` codes and a way of `reading`, and its columns are `picked` by name.
    """
    cycles = [Cycle.of_axis(axis) for axis in axes]
    has_times = elapsed or any(cycle and cycle.is_time for cycle in cycles)
    names = checks.column_names(X)
    if picked and names is not None:
        if lacking := [name for name in picked if names.count(name) != 1]:
            raise InputError(f"The model needs one column {lacking[0]!r}, but X has {names}.")
        columns, names = [X[name] for name in picked], picked
    elif _width_of(X) == len(cycles) and (has_times or any(missing) or _may_hold_words(X)):
        columns = _columns_of(X)
    else:
        return X
    numbers = _read(columns, names, cycles, elapsed, reading or {})[0]
    for i, codes in enumerate(missing):
        name = numbers.columns[i] if numbers.columns else i
        for code in (code for code in codes if re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", code)):
            if len(rows := np.flatnonzero(numbers.values[:, i] == float(code))):
                raise InputError(
                    f"X has {code} in row {rows[0]}, column {name!r}, which is the "
                    "model's code for a missing value. Drop such rows."
                )
    return numbers


def with_cycles_in_numbers(X: Any, box: Any) -> Any:
    """For a frame that may keep other text: only the columns that wrap are read."""
    names = checks.column_names(X)
    if not (names and _width_of(X) == len(set(names)) and as_box(box).n_axes in (None, len(names))):
        return X
    cycles = [Cycle.of_axis(axis) for axis in _axes_of(X, box, None)]
    if not (any(cycles) and (as_box(box).has_times or _may_hold_words(X))):
        return X
    return _Mixed(
        {
            name: _read_column(column, name, cycle, False, None)[0] if cycle else column
            for name, column, cycle in zip(names, _columns_of(X), cycles, strict=True)
        }
    )


def _width_of(X: Any) -> int:
    """The number of columns; 0 for what is no dense table in this process."""
    if checks.is_sparse(X) or hasattr(X, "dask"):
        return 0
    if isinstance(X, _Numbers):
        X = X.values
    if isinstance(X, list | tuple):
        return (
            len(X[0]) if X and isinstance(X[0], list | tuple | np.ndarray) and np.ndim(X[0]) else 0
        )
    return int(X.shape[1]) if len(getattr(X, "shape", ())) == 2 else 0


def _axes_of(X: Any, box: Any, within: Any) -> list[Any]:
    names, box = checks.column_names(X), as_box(box)
    n_columns = (
        len(names)
        if names
        else _width_of(X) or (X if hasattr(X, "shape") else np.asarray(X)).shape[1]
    )
    apart = {} if within is None else amounts_by_column(within, n_columns, names)
    if apart and box.n_axes == n_columns - len(apart) > 1:
        own = iter(box.axes_for(box.n_axes) or ())
        return [None if i in apart else next(own, None) for i in range(n_columns)]
    return box.axes_for(n_columns, names) or [None] * n_columns


def _types_of(X: Any) -> list[str]:
    if checks.column_names(X) is not None and (hasattr(X, "dtypes") or hasattr(X, "schema")):
        return [str(own).lower() for own in (X.dtypes if hasattr(X, "dtypes") else X.schema.types)]
    return [str(getattr(X, "dtype", "")).lower()] * _width_of(X)


def _may_hold_words(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return bool(X.dtype.kind == "m")
    return any(own.startswith(_TIMES + _TEXTS) for own in _types_of(X))


def _columns_of(X: Any) -> list[Any]:
    if (names := checks.column_names(X)) is not None and not isinstance(X, _Numbers):
        return [X.iloc[:, i] if hasattr(X, "iloc") else X[name] for i, name in enumerate(names)]
    with suppress(ValueError):
        if (rows := np.asarray(X, object if isinstance(X, list | tuple) else None)).ndim == 2:
            return list(rows.T)
    raise InputError("The rows of X differ in length.")


def _read(
    columns: Sequence[Any],
    names: Names,
    cycles: Sequence[Cycle | None],
    elapsed: Collection[int],
    fitted: Mapping[str, Any] | None,
) -> tuple[_Numbers, list[Cycle | None]]:
    """New rows for a `fitted` model are spelled as it says, and are too few to be judged."""
    read = [
        _read_column(column, names[i] if names else i, cycles[i], i in elapsed, fitted)
        for i, column in enumerate(columns)
    ]
    return _Numbers(np.column_stack([values for values, _ in read]), names), [c for _, c in read]


def _refuse_shares_of_a_day(values: Floats, name: Any, cycle: Cycle) -> None:
    """Spreadsheets keep the time of day as 0 to 1. Taken for hours, it would not wrap."""
    if cycle.unit == "day" and values.size and 0 <= values.min() < 0.5 < values.max() < 1:
        raise InputError(
            f"Column {name!r} runs from 0 to 1, so it may count days or hours. Give its period "
            f"instead: box={{{name!r}: 1}} for days, or 24 for hours."
        )


def _read_column(
    column: Any, name: Any, cycle: Cycle | None, is_elapsed: bool, fitted: Mapping[str, Any] | None
) -> tuple[Floats, Cycle | None]:
    type_ = column.dtype if hasattr(column, "dtype") else column.type
    is_timed = is_elapsed or bool(cycle and cycle.is_time)
    refusal: InputError | None
    if not str(type_).lower().startswith(_TIMES):
        try:
            values = checks.as_floats(np.asarray(column)[:, None], "X", [name])[:, 0]
        except InputError as error:
            refusal = error
        else:
            # An array may hold hours that were read from time stamps already.
            if cycle and fitted is None and not isinstance(column, np.ndarray):
                _refuse_shares_of_a_day(values, name, cycle)
            if not is_timed or (cycle and cycle.has_positions(values)):
                return values, cycle
            column, refusal = values, None
    else:
        refusal = InputError(
            f"X must hold real numbers, but column {name!r} is {type_}. Give it a cycle, as in "
            f'box={{{name!r}: "day"}}, or an amount, as in within={{{name!r}: "3D"}}.'
        )
    try:
        return _as_the_command_reads(column, str(name), cycle, is_elapsed, fitted)
    except InputError as error:
        if refusal and not is_timed and "compass point" not in str(error):
            raise refusal from None
        cause = str(error).partition("; ")[0]  # what follows names options of the command
        advice = "Give a period or an amount in numbers" if refusal is None else "Convert it first"
        raise InputError(f"In X, {cause}. {advice}.") from None


def _as_the_command_reads(
    column: Any, name: str, cycle: Cycle | None, is_elapsed: bool, fitted: Mapping[str, Any] | None
) -> tuple[Floats, Cycle | None]:
    import pyarrow as pa

    from periclust.io.cells import Spelling
    from periclust.io.coordinates import coordinates_of
    from periclust.io.points import cells_of
    from periclust.io.table import Table
    from periclust.io.times import elapsed_seconds

    with parsing():
        if hasattr(column, "to_arrow"):
            column = column.to_arrow()
        elif not isinstance(column, pa.ChunkedArray):
            column = pa.array(column, from_pandas=True)
    with suppress(AttributeError):
        column = column.cast(column.type.value_type)  # categories
    with Table() as table:
        table.names, table.arrays = [name], [pa.chunked_array(getattr(column, "chunks", [column]))]
        cells = cells_of(table, 0, replace(Spelling(**fitted or {}), keep_codes=True))
        if is_elapsed:
            return elapsed_seconds(cells), None
        if cells.kind == "text" and cells.holds_numbers and not (cycle and cycle.is_time):
            raise InputError("it mixes numbers with text")
        return coordinates_of(cells, cycle, is_part=fitted is not None)
