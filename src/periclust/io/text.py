"""Reads delimited text. Every cell stays text, so that it can be written back as it was."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit

from periclust.errors import InputError, parsing
from periclust.io.arrow import Column
from periclust.io.dialects import dialect_of
from periclust.io.headers import Layout, find_layout
from periclust.io.layout import (
    MAX_ROW_BYTES,
    SPACES,
    find_separator,
    first_rows,
    may_be_two_columns,
    split_line,
)
from periclust.io.rows import copy_rows
from periclust.io.table import Table, literal
from periclust.io.words import mostly_values
from periclust.runtime.workers import count_threads

_CHUNK_CHARACTERS = 1 << 22
_LINES_QUOTED = 3


@parsing()
def decoded(table: Table, data: bytes, encoding: str | None) -> str:
    if encoding:
        return data.decode(encoding).removeprefix("\ufeff")
    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    if not (found.original_encoding or "utf").startswith("utf"):
        table.notes.append(f"Read as {found.original_encoding}; --encoding names another encoding.")
    return found.unicode_markup or ""


def read_text(
    table: Table, text: str, *, separator: str | None, header: int | None, codes: Sequence[str]
) -> Callable[[Table, str], None]:
    """Fill `table` from the text of a file. The result fills others from text that follows."""
    dialect, whole = dialect_of(text), text
    if text.count("\0", 0, 1000) > 10:
        raise InputError("it is neither a known format nor text; if it is text, give --encoding")
    if dialect.comments:
        text = re.sub(dialect.comments, "", text, flags=re.MULTILINE)
        if header is not None:
            header = None
            table.notes.append("--header has no effect on a format that names its own columns.")
    n_preamble = dialect.n_preamble if header is None else 0
    header = dialect.header if header is None else header
    lines = first_rows(text, header or 0)
    table.separator = separator or dialect.separator or find_separator(lines)
    if table.separator == "\t" and not separator and may_be_two_columns(lines):
        table.doubt = (
            "the commas may be decimal marks in one column, or part two columns below a title; "
            "give --sep tab for one column, or --sep , for two"
        )
    rows = [split_line(line, table.separator) for line in lines]
    layout = find_layout(rows, header, n_preamble, [*codes, *dialect.missing])
    left_out = [lines[n] for n in layout.left_out if n >= n_preamble]
    take_layout(table, layout, [line for line in left_out if not line.startswith("# ")])
    first_row = layout.first_row
    if first_row and re.match(r"#+ ?\w", lines[first_row - 1]):
        # A header in a comment may have more comments below it.
        while (
            first_row < len(lines)
            and lines[first_row].startswith("#")
            and not mostly_values(rows[first_row])
        ):
            first_row += 1
    has_names = any(layout.names) and len(layout.names) > 1 and not layout.names_are_values
    top = "".join(lines[:first_row])

    def read_on(later: Table, more: str) -> None:
        more = re.sub(dialect.comments, "", more, flags=re.MULTILINE) if dialect.comments else more
        later.separator = table.separator
        _load_rows(later, top + more, top, has_names)

    _load_rows(table, text, top, has_names)
    if dialect.annotate:
        dialect.annotate(table, whole)
    for i, name in enumerate(table.names):
        own = dialect.missing_by_name.get(name)
        table.facts[i].codes = (*dialect.missing, own) if own else dialect.missing
    return read_on


def _load_rows(table: Table, text: str, top: str, has_names: bool) -> None:
    """Those below the `top` lines."""
    assert table.separator is not None
    if has_names:
        text = _without_repeats(text, top, table.notes)
    body = table.scratch / "body.csv"
    copy_rows(_chunks(text, len(top)), body, table.separator)
    mark, has_quotes = "\t" if table.separator == SPACES else table.separator, '"' in text
    plain = None if has_quotes or not mark.isascii() else _load_plain(body, mark, len(table.names))
    # Padding would hide an unclosed quote, or the gap that a cell left among spaces.
    pad = table.separator != SPACES and not has_quotes
    table.arrays = plain or load_csv(table, body, mark, ["VARCHAR"] * len(table.names), pad)
    body.unlink()


def take_layout(table: Table, layout: Layout, lines_left_out: list[str]) -> None:
    """Give the table its names and units, and say what is not data."""
    table.names = layout.names
    for i, unit in enumerate(layout.units):
        table.facts[i].unit = unit
    if layout.names_are_values:
        table.notes.append(
            f"The names are {', '.join(layout.names[:4])}, ...; if that is data, give --header 0."
        )
    if lines_left_out:
        quoted = ", ".join(repr(line.strip()[:80]) for line in lines_left_out[-_LINES_QUOTED:])
        n_more = len(lines_left_out) - _LINES_QUOTED
        more = f"{n_more:,} more, and " * (n_more > 0)
        table.notes.append(f"Lines above the data, left out: {more}{quoted}.")


def _without_repeats(text: str, top: str, notes: list[str]) -> str:
    """Files that were put end to end repeat their top lines."""
    repeat, start = "\n" + top, len(top)
    if text.find(repeat, start - 1) < 0:
        return text
    notes.append("The header is repeated further down, and was left out there.")
    return text[: start - 1] + text[start - 1 :].replace(repeat, "\n")


def _chunks(text: str, start: int) -> Iterator[str]:
    """Runs of whole lines."""
    line_end = re.compile(r"\r\n?|\n")
    while start < len(text):
        found = line_end.search(text, start + _CHUNK_CHARACTERS)
        yield text[start : (start := found.end() if found else len(text))]


def _load_plain(path: Path, separator: str, n_columns: int) -> list[Column] | None:
    """Arrow is the faster reader, but only of full rows: it lets a stray quote swallow lines."""
    names = [f"c{i}" for i in range(n_columns)]
    with suppress(pa.ArrowInvalid):
        found = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=count_threads(None) > 1, block_size=1 << 24, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=n_columns > 1),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return list(found.columns)
    return None


def load_csv(
    table: Table, path: Path, separator: str, types: list[str], pad: bool = False
) -> list[Column]:
    """The columns of a scratch file of data rows; `pad` completes short rows with blanks."""
    import duckdb

    columns = {f"c{i}": type_ for i, type_ in enumerate(types)}
    query = f"""FROM read_csv({literal(path)}, columns = {columns},
        auto_detect = false, header = false, delim = {literal(separator)}, quote = '"',
        escape = '"', new_line = '\\n', null_padding = {pad}, max_line_size = {MAX_ROW_BYTES})"""
    try:
        found = table.run(lambda db: db.sql(query).to_arrow_table())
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
        raise InputError(str(error).partition("\n")[0]) from error
    return list(found.columns)
