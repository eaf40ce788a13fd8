"""Where the table is in a text file or a sheet: its separator, its header and its first row.

DuckDB's sniffer is not asked, because it splits `1,5;2,5` at the commas and takes a title that
a spreadsheet has padded for the header; both give wrong clusters without an error.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from statistics import mode
from typing import NamedTuple

from periclust.errors import InputError

MISSING = ("", "na", "n/a", "#n/a", "nan", "-nan", "nat", "null", "none")
SPACES = " "  # as a separator: any run of spaces and tabs
SAMPLE_ROWS = 400
MAX_ROW_BYTES = 2_000_000
# A whole cell in quotes, which may hold line breaks. A quote elsewhere, as in 5", is just text.
OPEN_CELL, CELL_END = r'"(?<![^\t;|,\r\n]")(?:[^"]++|"")*+', r"(?![^\t;|,\r\n])"
QUOTED_CELL = f'{OPEN_CELL}"{CELL_END}'

_NUMBER = r"[-+]?[.,]?\d(?:[\d.,]*\d)?\.?(?:e[-+]?\d+)?"
_DATE = r"\d+[-/.]\d+[-/.]\d+"
_CLOCK = r"\d\d?(?::\d\d|\.\d\d\.)[-+.:\d]*(?: ?(?:z|utc|[ap]m))?"
_VALUE = re.compile(rf"{_NUMBER}|{_DATE}(?:[ t]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_SPACED_NUMBERS = re.compile(rf"{_NUMBER}(?: +{_NUMBER})+", re.IGNORECASE)


class Layout(NamedTuple):
    names: list[str]
    first_row: int  # of the data, from 0


def split_rows(text: str) -> list[str]:
    """The rows with their line ends; a line break in a quoted cell ends none."""
    return re.findall(rf'(?=[\s\S])(?:[^"\r\n]++|{QUOTED_CELL}|")*+\r?\n?', text)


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
    if _is_word(lines[0]) and _mostly_values(body) and not re.search("[\t;|,]", words):
        return "\t"  # one named column, whose commas and spaces are part of its values
    if all(_SPACED_NUMBERS.fullmatch(line) for line in body):
        return SPACES
    return max(filter(occurs, "\t;|,"), key=agreement, default=SPACES if occurs(" ") else ",")


def split_at_spaces(line: str) -> list[str]:
    return re.findall(r'"[^"]*"|\S+', line) if '"' in line else line.split()


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line near the top; the mark of a comment is not part of a name."""
    line = re.sub(r"^#+ +|^#(?=\w+\s)", "", line)
    if separator == SPACES:
        return [cell.strip('"') for cell in split_at_spaces(line)]
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_layout(rows: Sequence[Sequence[str]], header: int | None = None) -> Layout:
    """Find the names and the data among a file's first rows.

    The header is the row above the data with most words over the columns that hold values.
    `header` gives its number from 1 instead, or 0 for none.
    """
    filled = [row for row in rows if any(cell.strip() for cell in row)]
    if not filled or (header or 0) > len(rows):
        raise InputError("it has no rows")
    if header:
        return Layout(list(rows[header - 1]), header)

    body = filled[len(filled) // 2 :]
    width = mode(map(len, body))
    value_columns = [
        i for i in range(width) if _mostly_values([row[i] for row in body if i < len(row)])
    ]
    if not value_columns and header is None:
        fullest = max(rows, key=lambda row: min(_count_words(row), width))
        return Layout(list(fullest), rows.index(fullest) + 1)

    wide_enough = [n for n, row in enumerate(rows) if len(row) > max(value_columns, default=0)]
    cells = {n: [rows[n][i] for i in value_columns] for n in wide_enough}
    first = next((n for n in wide_enough if _mostly_values(cells[n])), len(rows))
    if header is None:
        above = [n for n in wide_enough if n < first and not rows[n][0].endswith(":")]
        if headers := [n for n in above if 2 * _count_words(cells[n]) >= len(value_columns)]:
            best = max(headers, key=lambda n: (len(rows[n]) == width, _count_words(rows[n])))
            return Layout(list(rows[best]), best + 1)
        if _numbers_its_columns(rows[first : first + 2]):
            return Layout(list(rows[first]), first + 1)
        if first and 1 < len(rows[first - 1]) == _count_words(rows[first - 1]) == width - 1:
            raise InputError(
                f"line {first} has {width - 1} names for {width} columns; "
                "add the missing name, or give --header 0"
            )
    start = next(n for n, row in enumerate(rows) if n == first or len(row) == width)
    return Layout([""] * width, start)


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not _is_value(cell)


def _count_words(cells: Sequence[str]) -> int:
    return sum(map(_is_word, cells))


def _mostly_values(cells: Sequence[str]) -> bool:
    return sum(map(_is_value, cells)) > _count_words(cells)


def _numbers_its_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is the 0, 1, ... that data frames write above unnamed fractions."""
    if len(rows) < 2:
        return False
    index = int(rows[0][0] == "")
    names, values = list(rows[0][index:]), rows[1][index:]
    counts_up = len(names) > 1 and names == [str(i) for i in range(len(names))]
    return counts_up and all("." in value for value in values)
