"""Copies the rows of a text file in the one form that DuckDB reads, with their cells unchanged."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from periclust.io.layout import (
    CELL_END,
    MAX_ROW_BYTES,
    OPEN_CELL,
    QUOTED_CELL,
    SPACES,
    split_at_spaces,
)

_CELL_ON_ONE_LINE = rf'"(?<![^\t;|,\r\n]")(?:[^"\r\n]++|"")*+"{CELL_END}'
# Text whose line breaks all end rows; then a quoted cell, which is whole or cut off at the end.
_UP_TO_BROKEN_CELL = re.compile(
    rf'((?:[^"]++|{_CELL_ON_ONE_LINE}|(?!{QUOTED_CELL}|{OPEN_CELL}\Z)")*+)'
    rf"(?:({QUOTED_CELL})|({OPEN_CELL}\Z)|\Z)"
)


def copy_rows(chunks: Iterable[str], path: Path, separator: str) -> None:
    """Write chunks of whole lines as UTF-8, less the empty rows at the end. Tabs replace spaces."""
    empty_tail = ""
    with path.open("w", encoding="utf-8", newline="") as file:
        for chunk in map(_with_tabs, chunks) if separator == SPACES else _tidied(chunks):
            if last_cell := len(chunk.rstrip(f"{separator},\t\n ")):
                row_end = chunk.find("\n", last_cell) + 1 or len(chunk)
                file.write(empty_tail + chunk[:row_end])
                empty_tail = chunk[row_end:]
            else:
                empty_tail += chunk


def _tidied(chunks: Iterable[str]) -> Iterator[str]:
    cut_cell = ""
    for chunk in chunks:
        pieces = (
            _UP_TO_BROKEN_CELL.findall(cut_cell + chunk)
            if cut_cell or '"' in chunk
            else [(chunk, "", "")]
        )
        cut_cell = "".join(cut for _, _, cut in pieces)
        yield "".join(_plain_lines(rows) + cell for rows, cell, _ in pieces)
        if len(cut_cell) > MAX_ROW_BYTES:
            break  # DuckDB refuses it
    yield cut_cell


def _plain_lines(text: str) -> str:
    """With one kind of line end, and without spaces on lines that have nothing else."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    may_have_some = " " in text and " \n" in text  # one character is found much faster than two
    return re.sub(r"(?m)^ +$", "", text) if may_have_some else text


def _with_tabs(text: str) -> str:
    lines = _plain_lines(text).split("\n")
    return "\n".join("\t".join(split_at_spaces(line)) for line in lines)
