"""Where a text file's rows and cells end.

DuckDB's sniffer is not asked, because it splits `1,5;2,5` at the commas and takes a title that
a spreadsheet has padded for the header; both give wrong clusters without an error.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from periclust.io.words import NUMBER, is_value, is_word, mostly_values

SPACES = " "  # as a separator: any run of spaces and tabs
SAMPLE_ROWS = 400
_LONG_ROW = 2000  # characters
_ROWS_THAT_CONVINCE = 30
MAX_ROW_BYTES = 2_000_000
# A whole cell in quotes, which may hold line breaks. A quote elsewhere, as in 5", is just text.
OPEN_CELL, CELL_END = r'"(?<![^\t;|,\r\n]")(?:[^"]++|"")*+', r"(?![^\t;|,\r\n])"
QUOTED_CELL = f'{OPEN_CELL}"{CELL_END}'

_TWO_NUMBERS = re.compile(r"[-+]?\d*\.\d+,.*\..*|.*,.*,(?!\d{3}\b).*")  # 1.5,2.5 or 1,2,3
_SPACED_NUMBERS = re.compile(rf"{NUMBER}(?: +{NUMBER})+", re.IGNORECASE)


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

    words = "".join(filter(is_word, lines))
    is_one_value = mostly_values(body) and not any(map(_TWO_NUMBERS.fullmatch, body))
    if is_word(lines[0]) and is_one_value and not re.search("[\t;|,]", words):
        return "\t"  # one named column, whose commas and spaces are part of its values
    if all(_SPACED_NUMBERS.fullmatch(line) for line in body):
        return SPACES
    return max(filter(occurs, "\t;|,"), key=agreement, default=SPACES if occurs(" ") else ",")


def may_be_two_columns(lines: Sequence[str]) -> bool:
    """Whether lines such as 1,2 below a name could as well be pairs of whole numbers."""
    values = [line.strip() for line in lines if is_value(line)]
    if not values or not all(re.fullmatch(r"[-+]?\d+,(0|[1-9]\d*)", value) for value in values):
        return False
    tails = [value.partition(",")[2] for value in values]
    # Programs write a fixed number of decimals, or else no zero at the end.
    is_regular = len(set(map(len, tails))) == 1 or not any(tail[-1] == "0" for tail in tails)
    return len(set(tails)) > 1 and not (is_regular and len(tails) >= _ROWS_THAT_CONVINCE)


def split_at_spaces(line: str) -> list[str]:
    """Up to a comment."""
    cells = re.findall(r'"[^"]*"|\S+', line) if '"' in line else line.split()
    return list(takewhile(lambda cell: cell.strip("#"), cells)) if "#" in line else cells


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line near the top; the mark of a comment is not part of a name."""
    line = re.sub(r"^#+ +|^#(?=\w+\s)", "", line)
    if separator == SPACES:
        return [cell.strip('"') for cell in split_at_spaces(line.lstrip(" #"))]
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
