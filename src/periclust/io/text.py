"""Reads delimited text. Every cell stays text, so that it can be written back as it was."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path

import charset_normalizer
import duckdb

from periclust.errors import InputError
from periclust.io.layout import (
    MAX_ROW_BYTES,
    SAMPLE_ROWS,
    SPACES,
    find_layout,
    find_separator,
    split_line,
    split_rows,
)
from periclust.io.rows import copy_rows
from periclust.io.table import Table, literal

_CHUNK_CHARACTERS = 1 << 22
# A table has too few letters to choose among more: with all allowed, `T (°C)` passes for Big5.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(
    table: Table, data: bytes, *, separator: str | None, header: int | None, encoding: str | None
) -> None:
    """Fill `table` from the bytes of a text file."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding or _encoding_of(data), newline="")
    if text.encoding == "cp1252" and not encoding:
        table.notes.append("Read as Western Windows text; --encoding names another encoding.")
    head = "".join(islice(text, SAMPLE_ROWS + (header or 0))).removeprefix("\ufeff")
    lines = split_rows(head)
    table.separator = separator = separator or find_separator(lines)
    table.names, first_row = find_layout([split_line(line, separator) for line in lines], header)
    rows: Iterable[str] = lines[first_row:]
    if first_row and re.match(r"#+ ?\w", lines[first_row - 1]):
        # A header in a comment may have more comments below it, such as units.
        rows = dropwhile(lambda line: line.startswith("#"), rows)

    def chunks() -> Iterator[str]:
        yield "".join(rows)
        while chunk := text.read(_CHUNK_CHARACTERS) + text.readline():
            yield chunk

    body = table.scratch / "body.csv"
    copy_rows(chunks(), body, separator)
    load_csv(
        table,
        body,
        "\t" if separator == SPACES else separator,
        ["VARCHAR"] * len(table.names),
        # Padding would hide an unclosed quote, or the gap that a cell left among spaces.
        pad=separator != SPACES and b'"' not in data,
    )


def _encoding_of(data: bytes) -> str:
    if (match := charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()) is None:
        raise InputError("it is not Unicode or Western text; if it is text, give --encoding")
    return match.encoding


def load_csv(table: Table, path: Path, separator: str, types: list[str], pad: bool = False) -> None:
    """Move a scratch file of data rows into the table; `pad` completes short rows with blanks."""
    columns = {f"c{i}": type_ for i, type_ in enumerate(types)}
    query = f"""CREATE TABLE cells AS FROM read_csv({literal(path)}, columns = {columns},
        auto_detect = false, header = false, delim = {literal(separator)}, quote = '"',
        escape = '"', new_line = '\\n', null_padding = {pad}, max_line_size = {MAX_ROW_BYTES})"""
    try:
        table.run(lambda db: db.execute(query))
    except duckdb.InvalidInputException as error:
        if "Maximum line size" in str(error):
            raise InputError(
                f"a row has over {MAX_ROW_BYTES:,} bytes, which is the limit, or an unclosed quote"
            ) from None
        if line := re.search(r"Original Line: \n*(.{0,200})", str(error)):
            raise InputError(
                f"the line {line[1]!r} does not split into {len(types)} cells at {separator!r}; "
                "check its quotes and separators, or give --sep or --header"
            ) from None
        raise
    path.unlink()
