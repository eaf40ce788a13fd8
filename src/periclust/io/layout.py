"""Where the table is in a text file or a sheet: its separator, its header and its first row.

DuckDB's sniffer is not asked, because it splits `1,5;2,5` at the commas and takes a title that
a spreadsheet has padded for the header; both give wrong clusters without an error.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import mode
from typing import NamedTuple, TypeAlias

from periclust.errors import InputError
from periclust.io.units import is_unit

_SPREADSHEET_ERRORS = (
    "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! "
    "#nv #wert! #zahl! #bezug! #valeur! #nombre! #n/d #¡div/0! #¡valor! #valor! #valore!"
)
MISSING = (
    "",
    "na",
    "n/a",
    "<na>",
    "nan",
    "-nan",
    "nat",
    "null",
    "none",
    "?",
    "\\n",
    *_SPREADSHEET_ERRORS.split(),
)
SPACES = " "  # as a separator: any run of spaces and tabs
SAMPLE_ROWS = 400
_LONG_ROW = 2000  # characters
_CELLS_JUDGED = 20_000
_ROWS_THAT_CONVINCE = 30
MAX_ROW_BYTES = 2_000_000
# A whole cell in quotes, which may hold line breaks. A quote elsewhere, as in 5", is just text.
OPEN_CELL, CELL_END = r'"(?<![^\t;|,\r\n]")(?:[^"]++|"")*+', r"(?![^\t;|,\r\n])"
QUOTED_CELL = f'{OPEN_CELL}"{CELL_END}'

_NUMBER = r"[-+\u2212]?[.,]?\d(?:[\d.,]*\d)?\.?(?:e[-+]?\d+)?"
_DATE = r"\d+[-/.]\d+[-/.]\d+"
_CLOCK = r"\d\d?(?::\d\d|\.\d\d\.)[-+.:\d]*(?: ?(?:z|utc|[ap]m))?"
_MOMENT = re.compile(rf"{_DATE}(?:[ t]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_VALUE = re.compile(rf"[<>]?{_NUMBER}|\({_NUMBER}\)|{_NUMBER}-|{_MOMENT.pattern}", re.IGNORECASE)
_TWO_NUMBERS = re.compile(r"[-+]?\d*\.\d+,.*\..*|.*,.*,(?!\d{3}\b).*")  # 1.5,2.5 or 1,2,3
_YEAR = re.compile(r"(1[89]|2[01])\d\d")
_SPACED_NUMBERS = re.compile(rf"{_NUMBER}(?: +{_NUMBER})+", re.IGNORECASE)

Rows: TypeAlias = Sequence[Sequence[str]]


class Layout(NamedTuple):
    names: list[str]
    first_row: int  # of the data, from 0
    left_out: Sequence[int] = ()  # the rows above that, but for the header and empty ones
    units: Sequence[str] = ()
    names_are_values: bool = False


def first_rows(text: str, n_skipped: int) -> list[str]:
    """Enough rows to judge by, with their line ends; a line break in a quoted cell ends none."""
    rows: list[str] = []
    for row in re.finditer(rf'(?=[\s\S])(?:[^"\r\n]++|{QUOTED_CELL}|")*+\r?\n?', text):
        rows.append(row[0])
        is_wide = len(row[0]) > _LONG_ROW and row.end() > 20 * len(row[0])
        if len(rows) - n_skipped >= (20 if is_wide else SAMPLE_ROWS):
            break
    return rows


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    lines = [re.sub(r'"[^"]*"', "x", line).strip(" \r\n") for line in lines]
    lines = [line for line in lines if line and not re.match("#+( |$)", line)] or [""]
    body = lines[len(lines) // 2 :]

    def occurs(mark: str) -> bool:
        return 2 * sum(mark in line for line in body) >= len(body)

    def agreement(mark: str) -> int:
        return max(Counter(line.count(mark) for line in lines if mark in line).values())

    words = "".join(filter(_is_word, lines))
    is_one_value = _mostly_values(body) and not any(map(_TWO_NUMBERS.fullmatch, body))
    if _is_word(lines[0]) and is_one_value and not re.search("[\t;|,]", words):
        return "\t"  # one named column, whose commas and spaces are part of its values
    if all(_SPACED_NUMBERS.fullmatch(line) for line in body):
        return SPACES
    return max(filter(occurs, "\t;|,"), key=agreement, default=SPACES if occurs(" ") else ",")


def may_be_two_columns(lines: Sequence[str]) -> bool:
    """Whether lines such as 1,2 below a name could as well be pairs of whole numbers."""
    values = [line.strip() for line in lines if _is_value(line)]
    if not values or not all(re.fullmatch(r"[-+]?\d+,(0|[1-9]\d*)", value) for value in values):
        return False
    tails = [value.partition(",")[2] for value in values]
    # Programs write a fixed number of decimals, or else no zero at the end.
    is_regular = len(set(map(len, tails))) == 1 or not any(tail[-1] == "0" for tail in tails)
    return len(set(tails)) > 1 and not (is_regular and len(tails) >= _ROWS_THAT_CONVINCE)


def split_at_spaces(line: str) -> list[str]:
    return re.findall(r'"[^"]*"|\S+', line) if '"' in line else line.split()


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line near the top; the mark of a comment is not part of a name."""
    line = re.sub(r"^#+ +|^#(?=\w+\s)", "", line)
    if separator == SPACES:
        return [cell.strip('"') for cell in split_at_spaces(line)]
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_layout(rows: Rows, header: int | None = None, n_preamble: int = 0) -> Layout:
    """Find the names, the units and the data among a file's first rows.

    `header` gives the line of the names from 1, or 0 for none. At least `n_preamble` rows come
    before the data.
    """
    filled = [n for n, row in enumerate(rows) if any(map(str.strip, row))]
    if not (body := [rows[n] for n in filled if n >= n_preamble]) or (header or 0) > len(rows):
        raise InputError("it has no rows")
    body = body[len(body) // 2 :]
    width, judges = mode(map(len, body)), body[: max(_CELLS_JUDGED // len(body[0]), 5)]
    value_columns = [
        i for i in range(width) if _mostly_values([row[i] for row in judges if i < len(row)])
    ]
    # Each row that is wide enough, as its cells in the columns that hold values.
    cells = {
        n: [rows[n][i] for i in value_columns]
        for n in filled
        if len(rows[n]) > max(value_columns, default=0)
    }
    first = next((n for n in cells if n >= n_preamble and _mostly_values(cells[n])), len(rows))
    if header is None:
        header = _find_header(rows, cells, first, width)
    if not header:
        start = next(n for n in range(n_preamble, len(rows)) if n == first or len(rows[n]) == width)
        return Layout([""] * width, start, [n for n in filled if n < start])

    below = [n for n in filled if n >= header][:1]
    has_units = below and _is_row_of_units(cells.get(below[0], ()))
    start = max(below[0] + 1 if has_units else header, n_preamble)
    left_out = [n for n in filled if n < start and n != header - 1]
    units = rows[below[0]] if has_units else ()
    return Layout(list(rows[header - 1]), start, left_out, units, header - 1 == first)


def _find_header(rows: Rows, cells: dict[int, list[str]], first: int, width: int) -> int:
    """The line from 1, or 0: that above the data with most different words over the values."""
    if not any(cells.values()):
        return max(range(len(rows)), key=lambda n: min(_count_words(rows[n]), width)) + 1
    above = [n for n in cells if n < first and not rows[n][0].endswith(":")]
    wordy = [n for n in above if 2 * _count_words(cells[n]) >= len(cells[n])]
    wordy = [n for n in wordy if n - 1 not in wordy or not _is_row_of_units(cells[n])]
    gap = max((n for n in range(max(wordy, default=0)) if not any(rows[n])), default=-1)

    def merit(n: int) -> tuple[bool, int, bool, int]:
        n_words = _count_words(rows[n]) + (rows[n][0] == "")  # row names have no name
        return len(rows[n]) == width, len(set(filter(_is_word, cells[n]))), n > gap, n_words

    if wordy:
        return max(wordy, key=merit) + 1
    if first < len(rows) and _labels_columns(rows[first], [cells[n] for n in cells if n >= first]):
        return first + 1
    if first and 1 < len(rows[first - 1]) == _count_words(rows[first - 1]) == width - 1:
        raise InputError(
            f"line {first} has {width - 1} names for {width} columns; "
            "add the missing name, or give --header 0"
        )
    return 0


def _is_row_of_units(cells: Sequence[str]) -> bool:
    written = [cell for cell in cells if cell.strip() not in ("", "-", "1")]
    if not written:  # dashes mark what has no unit
        return bool(cells) and all(cell.strip() == "-" for cell in cells)
    return not any(map(_is_value, written)) and len(written) <= 2 * sum(map(is_unit, written))


def _labels_columns(row: Sequence[str], cells: Rows) -> bool:
    """Whether a first row of values is a header: dates, years, or even steps above fractions.

    `cells` are its own and those of the rows below.
    """
    places = [i for i, name in enumerate(cells[0]) if _is_value(name)]
    names = [cells[0][i].strip() for i in places]
    values = [other[i].strip() for other in cells[1:20] for i in places[:100]]
    values = list(filter(_is_value, values))

    def share_below(is_alike: Callable[[str], object]) -> float:
        return sum(bool(is_alike(value)) for value in values) / len(values)

    if len(names) < 2 or not values:
        return False
    if all(map(_MOMENT.fullmatch, names)):
        return share_below(_MOMENT.fullmatch) == 0
    if not all(map(str.isdecimal, names)):
        return False
    steps = {later - earlier for earlier, later in pairwise(map(int, names))}
    has_word = any(map(_is_word, row))
    if all(map(_YEAR.fullmatch, names)) and (min(steps) > 0 or max(steps) < 0):
        is_close = min(map(abs, steps)) <= 10
        return is_close and share_below(_YEAR.fullmatch) < 0.5 + 0.4 * has_word
    are_positions = names[0] == "0" and steps == {1}  # as data frames write them
    is_scale = has_word and len(names) > 2 and len(steps) == 1 and steps != {0}  # wavelengths, say
    return (are_positions or is_scale) and share_below(str.isdecimal) < 0.1


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not _is_value(cell)


def _count_words(cells: Sequence[str]) -> int:
    return sum(map(_is_word, cells))


def _mostly_values(cells: Sequence[str]) -> bool:
    others = [cell for cell in cells if not _is_value(cell)]
    return len(cells) - len(others) > _count_words(others)


def holds_values(rows: Rows) -> bool:
    """Whether rows are data and not prose: most of them, and at least two, have a value."""
    has_value = [any(map(_is_value, row)) for row in rows if any(row)]
    return 2 * sum(has_value) > max(len(has_value), 2)
