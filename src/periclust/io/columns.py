"""Which columns of a table are coordinates: those that the user names, or else a safe choice."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cells import Cells
from periclust.io.codes import find_codes
from periclust.io.cycles import Cycle, parse_cycle
from periclust.io.table import Table, listed
from periclust.io.words import words_of

# Row numbers that data frames write, and the results of an earlier run.
_NOT_DATA = re.compile(r"|Unnamed: \d+|__index_level_\d+__|(cluster|membership_\d+)(_\d+)?")
# Patterns for a name's words, joined by spaces.
_IDENTIFIER = re.compile(r"(.* )?(id|idx|label|frame)|id .*|index|class|(frame|run) n(o|r|um.*)")
_KEY = re.compile(  # if no value recurs
    r"(?!.*(ac|lip|liqu|sol|flu|hum|gr|centro)id$).*id|(?!wave|.*ic |mach |mass ).+ n(o|r|um|umber)"
    r"|serial|key|station|subject|patient"
)
_COUNTER = re.compile(
    r"|no|nr|num(ber)?|row|record|(time ?)?step|time( ?stamp| \w+)?|sample|obs|epoch"
)
_MEASURE = re.compile(
    r"[xyz]\d*|lat\w*|lon\w*|hour|day|week|month|doy|angle|theta|phi|w?dir\w*|depth|height|age"
)
_CLASS = re.compile(r"(?i)(.*[ _.])?(label|class)")
FEW_VALUES = 100  # of a column that holds classes
_ROWS_THAT_COUNT = 10  # fewer whole numbers may run 1, 2, 3 by chance


def named_columns(table: Table, text: str) -> list[tuple[int, Cycle | None]]:
    """Read `NAME[:CYCLE]` or `FIRST..LAST[:CYCLE]`. Without a cycle, the file's own holds."""
    if (whole := _run_of(table, text)) or ":" not in text:
        return [(i, table.facts[i].cycle) for i in whole or [table.index(text)]]
    name, _, cycle = text.rpartition(":")
    return [(i, parse_cycle(cycle)) for i in _run_of(table, name) or [table.index(name)]]


def _run_of(table: Table, text: str) -> range | None:
    if (column := table.locate(text)) is not None:
        return range(column, column + 1)
    for dots in re.finditer(r"(?=\.\.)", text):  # R puts such dots in names, too
        first, last = table.locate(text[: dots.start()]), table.locate(text[dots.start() + 2 :])
        if first is not None and last is not None:
            if first > last:
                raise InputError(f"in {text!r}, the first column comes after the last")
            return range(first, last + 1)
    return None


def default_columns(table: Table, cells: Sequence[Cells], n_axes: int, is_part: bool) -> list[int]:
    """Those of `cells` that hold numbers, less what only names rows or is mostly empty.

    `n_axes` is the number of axes that the user has given, if any. A table that `is_part` of a
    larger one does not show which columns are mostly empty.
    """
    if table.doubt:
        raise InputError(table.doubt)
    has_header = any(table.names)
    numeric = [
        own
        for own in cells
        if not (has_header and _NOT_DATA.fullmatch(table.names[own.column])) and own.holds_numbers
    ]
    left_out = sorted({own.column for own in cells} - {own.column for own in numeric})
    if not numeric and not table.count_rows():
        raise InputError("the table has no rows")
    if not numeric:
        raise InputError(
            f"none of the columns {listed([repr(table.name(i)) for i in left_out])} has rows of "
            "numbers; name times or compass points with --col, as in --col time:day"
        )
    if left_out:
        table.notes.append(f"Columns not used: {listed([*map(table.name, left_out)])}.")
    for is_unfit, reason in [
        (_names_rows, "they number or label the rows"),
        (lambda own: not is_part and _is_mostly_empty(own), "they are mostly empty"),
    ]:
        unfit = {own.column: own.name for own in numeric if is_unfit(own)}
        if 0 < len(unfit) < len(numeric) != n_axes:
            numeric = [own for own in numeric if own.column not in unfit]
            names = listed(list(unfit.values()))
            table.notes.append(f"Columns not used, as {reason}: {names}. --col takes any column.")
    return [own.column for own in numeric]


def is_text(cells: Cells) -> bool:
    """Whether a column holds words or flags, or nothing at all, rather than numbers or times."""
    is_single = cells.kind == "text" or str(cells.table.type(cells.column)) in ("bool", "null")
    return is_single and not cells.holds_numbers and not cells.holds_times()


def default_categories(cells: Sequence[Cells], is_part: bool) -> list[int]:
    """Those of `cells` that hold a few words that recur, or the numbers of a few classes.

    A table that `is_part` of a larger one shows only which have too many.
    """

    def is_fit(own: Cells) -> bool:
        is_class = _CLASS.fullmatch(own.name) and own.holds_numbers
        if not (_are_whole(own.unchecked_numbers) if is_class else is_text(own)):
            return False
        n_values = len(own.distinct()[0])
        return n_values <= FEW_VALUES if is_part else are_few(n_values, own.table.count_rows())

    return [own.column for own in cells if not own.table.facts[own.column].is_index and is_fit(own)]


def are_few(n_values: int, n_rows: int) -> bool:
    """Whether so many different values are categories."""
    return 1 < n_values <= min(FEW_VALUES, n_rows / 2)


def _is_mostly_empty(cells: Cells) -> bool:
    values = cells.numbers()
    values = values[:: len(values) // 100_000 + 1]
    codes = [] if cells.spelling.keep_codes else find_codes(values, None)
    n_missing = np.isnan(values).sum() + sum(code.n_rows for code in codes if code.is_code)
    return bool(2 * n_missing > len(values))


def _names_rows(cells: Cells) -> bool:
    if cells.table.facts[cells.column].is_index:
        return True
    name = " ".join(words_of(cells.name))
    if _MEASURE.fullmatch(name):
        return False
    values = cells.unchecked_numbers
    if _IDENTIFIER.fullmatch(name):
        return _are_whole(values)
    if _KEY.fullmatch(name) and _are_whole(values) and len(np.unique(values)) == len(values):
        return True
    if (_COUNTER.fullmatch(name) or cells.name in ("t", "n")) and _rises_evenly(values):
        return True
    if len(values) < _ROWS_THAT_COUNT or not float(values[0]).is_integer():
        return False
    values = values[np.isfinite(values)]
    if len(values) < _ROWS_THAT_COUNT or np.ptp(values) != len(values) - 1:
        return False
    return bool((np.diff(np.sort(values) if cells.column == 0 else values) == 1).all())


def _are_whole(values: NDArray[Any]) -> bool:
    return np.array_equal(np.trunc(values), values, equal_nan=True)


def _rises_evenly(values: NDArray[Any]) -> bool:
    """In most steps, so that a gap or a restart may occur."""
    steps = np.diff(values[np.isfinite(values)][:10_000])
    if len(steps) < 3 or not (step := np.median(steps)) > 0:
        return False
    return bool(np.isclose(steps, step, rtol=0.01, atol=0).mean() > 0.8)
