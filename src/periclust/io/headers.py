"""Finds the names, the units and the data among the first rows of a text file or a sheet."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import islice, pairwise, takewhile
from statistics import mode
from typing import NamedTuple, TypeAlias

from periclust.errors import InputError
from periclust.io.units import is_unit
from periclust.io.words import MOMENT, count_words, is_value, is_word, mostly_values

Rows: TypeAlias = Sequence[Sequence[str]]

_CELLS_JUDGED = 20_000
_YEAR = re.compile(r"(1[89]|2[01])\d\d")
_NO_UNIT = re.compile(r"-*|1(e-\d)?")


class Layout(NamedTuple):
    names: list[str]
    first_row: int  # of the data, from 0
    left_out: Sequence[int] = ()  # the rows above that, but for the header and empty ones
    units: Sequence[str] = ()
    names_are_values: bool = False


def find_layout(
    rows: Rows, header: int | None = None, n_preamble: int = 0, codes: Collection[str] = ()
) -> Layout:
    """Find the names, the units and the data among a file's first rows.

    `header` gives the line of the names from 1, or 0 for none. At least `n_preamble` rows come
    before the data. A row with one of the `codes` for a missing value is data.
    """
    filled = [n for n, row in enumerate(rows) if any(map(str.strip, row))]
    if not (body := [rows[n] for n in filled if n >= n_preamble]) or (header or 0) > len(rows):
        raise InputError("it has no rows")
    top = [row for row in rows[:4] if not any(map(is_value, row))]  # which joined files repeat
    body = [row for row in body[len(body) // 2 :] if row not in top] or body[len(body) // 2 :]
    width, judges = mode(map(len, body)), body[: max(_CELLS_JUDGED // len(body[0]), 5)]
    value_columns = [
        i for i in range(width) if mostly_values([row[i] for row in judges if i < len(row)])
    ]
    # Each row that is wide enough, as its cells in the columns that hold values.
    cells = {
        n: [rows[n][i] for i in value_columns]
        for n in filled
        if len(rows[n]) > max(value_columns, default=0)
    }
    first = next((n for n in cells if n >= n_preamble and mostly_values(cells[n])), len(rows))
    if header is None:
        header = _find_header(rows, cells, first, width)
    if not header:
        start = next(n for n in range(n_preamble, len(rows)) if n == first or len(rows[n]) == width)
        return Layout([""] * width, start, [n for n in filled if n < start])

    start, units = max(header, n_preamble), list[str]()
    between = [n for n in cells if n >= header][:3]
    # A word that recurs among the data is no unit. Past a second header, units recur too.
    data = takewhile(lambda n: rows[n] != rows[header - 1], (n for n in cells if n > first))
    later = {cell.strip() for n in islice(data, _CELLS_JUDGED // width + 5) for cell in cells[n]}
    later |= set(codes)
    for n in between:
        if any(is_word(cell) and cell.strip() in later for cell in cells[n]):
            break
        label = [rows[n][i] for i in set(range(len(rows[n]))) - set(value_columns)]
        # Below the units, loggers say how each column was sampled.
        is_remark = count_words(cells[n]) > 1 and not any(map(is_value, cells[n]))
        if not (is_remark if units else _holds_units(cells[n], label)):
            break
        start, units = max(start, n + 1), units or list(rows[n])
    left_out = [n for n in filled if n < start and n != header - 1]
    return Layout(list(rows[header - 1]), start, left_out, units, header - 1 == first)


def _find_header(rows: Rows, cells: dict[int, list[str]], first: int, width: int) -> int:
    """The line from 1, or 0: that above the data with most different words over the values."""
    if not any(cells.values()):
        return max(range(len(rows)), key=lambda n: min(count_words(rows[n]), width)) + 1
    above = [n for n in cells if n < first and not rows[n][0].endswith(":")]
    wordy = [n for n in above if 2 * count_words(cells[n]) >= len(cells[n])]
    wordy = [n for n in wordy if n - 1 not in wordy or not _mostly_units(cells[n])]
    gap = max((n for n in range(max(wordy, default=0)) if not any(rows[n])), default=-1)

    def merit(n: int) -> tuple[bool, int, bool, int]:
        n_words = count_words(rows[n]) + (rows[n][0] == "")  # row names have no name
        return len(rows[n]) == width, len(set(filter(is_word, cells[n]))), n > gap, n_words

    if wordy:
        return max(wordy, key=merit) + 1
    if first < len(rows) and _labels_columns(rows[first], [cells[n] for n in cells if n >= first]):
        return first + 1
    if first and 1 < len(rows[first - 1]) == count_words(rows[first - 1]) == width - 1:
        raise InputError(
            f"line {first} has {width - 1} names for {width} columns; "
            "add the missing name, or give --header 0"
        )
    return 0


def _written(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells if not _NO_UNIT.fullmatch(cell.strip())]


def _mostly_units(cells: Sequence[str]) -> bool:
    return 0 < len(written := _written(cells)) <= 2 * sum(map(is_unit, written))


def _holds_units(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Of a row's `cells` over values, and its `labels` over text, which units leave empty."""
    if any(map(is_value, written := _written(cells))):
        return False
    if not all(map(is_unit, _written(labels))):
        return _mostly_units(cells) and any(
            len(c) > 1 and c[0] != "(" for c in written if is_unit(c)
        )
    if not written:
        return set("".join(map(str.strip, cells))) == {"-"}
    # No list has every unit, but few other words have digits or marks in them.
    return count_words(written) == len(written) and any(
        is_unit(cell) or (len(set(written)) > 1 and not cell.replace(" ", "").isalpha())
        for cell in written
    )


def _labels_columns(row: Sequence[str], cells: Rows) -> bool:
    """Whether a first row of values is a header: dates, years or a scale, unlike the rows below.

    `cells` are its own and those of the rows below.
    """
    places = [i for i, name in enumerate(cells[0]) if is_value(name)][:100]
    names, *below = ([other[i].strip() for i in places] for other in cells[:20])
    if not (values := [cell for other in below for cell in other if is_value(cell)]):
        return False

    def share_below(is_alike: Callable[[str], object]) -> float:
        return sum(bool(is_alike(value)) for value in values) / len(values)

    has_word = count_words(row) > 0
    steps = _steps(names)
    are_fractions = share_below(str.isdecimal) < 0.1
    if all(map(MOMENT.fullmatch, names)):
        return len(names) > 1 and share_below(MOMENT.fullmatch) == 0
    if all(map(_YEAR.fullmatch, names)):
        if not steps:
            return has_word and are_fractions
        is_series = (min(steps) > 0 or max(steps) < 0) and min(map(abs, steps)) <= 10
        return is_series and share_below(_YEAR.fullmatch) < 0.5 + 0.4 * has_word
    if names[0] == "0" and set(steps) == {1} and are_fractions:  # as data frames write them
        return True
    is_unlike = (are_fractions and all(map(str.isdecimal, names))) or (
        len(below) >= 5 and not any(map(_is_scale, below))
    )
    return has_word and _is_scale(names) and is_unlike


def _steps(cells: Sequence[str]) -> list[float]:
    try:
        return [round(later - earlier, 9) for earlier, later in pairwise(map(float, cells))]
    except ValueError:
        return []


def _is_scale(cells: Sequence[str]) -> bool:
    """Such as wavelengths or hours: three in even steps, or five that rise."""
    steps = _steps(cells)
    return len(steps) > 1 and min(steps) > 0 and (len(steps) > 3 or len(set(steps)) == 1)


def holds_values(rows: Rows) -> bool:
    """Whether rows are data and not prose: most of them, and at least two, have a value."""
    has_value = [any(map(is_value, row)) for row in rows if any(row)]
    return 2 * sum(has_value) > max(len(has_value), 2)
