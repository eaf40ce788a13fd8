"""Saves columns as text, Parquet or a workbook."""

import csv
import io
import re
import shutil
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime, time, timedelta
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from periclust.errors import InputError
from periclust.io.arrow import Column, Stream, joined, over_pieces
from periclust.io.table import Table, copy_query, literal

_SHEET_CHARACTERS = 32_767  # in a cell
_SHEET_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_DIGITS_OF_A_FLOAT = 15
_SHORT = 2000  # rows
_WHOLE = r"^(0|-?[1-9]\d*)$"
_REAL = r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?$"
# As programs write a float in full. 1.10 may be a version, and 1E5 a well of a plate.
_SHORTEST_REAL = r"^-?((0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?|[1-9](\.\d*[1-9])?e[-+]\d\d?)$"


class Output(NamedTuple):
    names: list[str]
    batches: Iterable[list[Column]]  # at least one
    metadata: Mapping[bytes, bytes]  # for Parquet
    originals: Mapping[int, Sequence[object]]  # for a sheet: the cells of columns that mix types


def save(output: Output, path: Path, workspace: Table) -> None:
    """The extension of `path`, in lower case, names the format."""
    if path.suffix == ".parquet":
        _write_parquet(output, path)
    elif path.suffix == ".xlsx":
        _write_sheet(output, path, workspace)
    else:
        _write_text(output, path, workspace)


def as_numbers(columns: list[Column], clustered: Collection[int]) -> list[Column]:
    """A text file's columns as numbers, each unless that would change a cell."""
    # Compiling a pattern takes longer than matching a short column, so try those all at once.
    short = [columns[index] for index in clustered if len(columns[index]) < _SHORT]
    are_real = bool(short) and _all_match(joined(short).combine_chunks(), _REAL)

    def convert(text: Column, was_clustered: bool) -> Column:
        with suppress(pa.ArrowInvalid):  # too many digits
            if _all_match(text, _WHOLE):
                return text.cast(pa.int64())
        pattern = _REAL if was_clustered else _SHORTEST_REAL
        if not ((was_clustered and are_real) or _all_match(text, pattern)):
            return text
        numbers = joined(over_pieces(lambda piece: piece.cast(pa.float64()), text))
        return numbers if was_clustered or all(over_pieces(_keeps_its_digits, text)) else text

    return [convert(text, index in clustered) for index, text in enumerate(columns)]


def in_common_types(
    batches: Callable[[], Iterable[list[Column]]], clustered: Collection[int]
) -> Iterator[list[Column]]:
    """`as_numbers` for text in batches, where each column gets a type that suits all of them."""
    widening = [pa.int64(), pa.float64(), pa.string()]
    ranks, numbers = [], []
    for batch in batches():
        numbers = as_numbers(batch, clustered)
        ranks.append([(*widening[:2], column.type).index(column.type) for column in numbers])
    if len(ranks) == 1:
        yield numbers
        return
    types = [widening[max(own)] for own in zip(*ranks, strict=True)]
    for batch in batches():
        yield [column.cast(type_) for column, type_ in zip(batch, types, strict=True)]


def _all_match(text: Column, pattern: str) -> bool:
    def holds(piece: Column) -> bool:
        return bool(pc.all(pc.match_substring_regex(piece, pattern), min_count=0).as_py())

    first = text[0].as_py() if len(text) else None  # which settles most columns
    return bool(first is None or re.match(pattern, first)) and all(over_pieces(holds, text))


def _keeps_its_digits(text: Column) -> bool:
    """Whether each number, as a float and written again, has the same significant digits."""
    if (pc.max(pc.binary_length(text)).as_py() or 0) <= _DIGITS_OF_A_FLOAT:
        return True
    again = text.cast(pa.float64()).cast(pa.string())
    differs = pc.not_equal(text, again)
    digits = (
        pc.utf8_trim(pc.replace_substring_regex(cells.filter(differs), r"e.*|[-.]", ""), "0")
        for cells in (text, again)
    )
    return bool(next(digits).equals(next(digits)))


def _write_parquet(output: Output, path: Path) -> None:
    import pyarrow.parquet as pq

    names, writer = _distinct(output.names), None
    with ExitStack() as closing:
        for batch in output.batches:
            rows = pa.Table.from_arrays(batch, names, metadata=dict(output.metadata) or None)
            if writer is None:
                # Looking for repeats among floats takes long and finds few.
                floats = {field.name for field in rows.schema if pa.types.is_floating(field.type)}
                coded = [name for name in names if name not in floats]
                writer = pq.ParquetWriter(path, rows.schema, use_dictionary=coded)
                closing.enter_context(writer)
            writer.write_table(rows)


def _distinct(names: list[str]) -> list[str]:
    found: dict[str, None] = {}
    for i, name in enumerate(names):
        forms = (f"{name or f'column{i}'}{f'_{n}' * bool(n)}" for n in count())
        found[next(form for form in forms if form not in found)] = None
    return list(found)


def _write_text(output: Output, path: Path, workspace: Table) -> None:
    separator = "\t" if path.name.endswith((".tsv", ".tsv.gz")) else ","
    # DuckDB's own header would rename blank and repeated names.
    header = io.StringIO()
    csv.writer(header, delimiter=separator, lineterminator="\r\n").writerow(output.names)
    line = header.getvalue().removesuffix("\r\n") + "\n"  # only what ends a line gets quotes
    options = f"FORMAT csv, DELIMITER '{separator}', HEADER false"
    part = path.with_name(f"more-{path.name}")
    for batch in output.batches:
        _register(batch, workspace)
        if line:
            prefix = line if len(batch[0]) else line[:-1]
            first = f"{options}, PREFIX {literal(prefix)}, SUFFIX '\n'"
            copy_query(workspace, "FROM batch", path, first)
            line = ""
            continue
        copy_query(workspace, "FROM batch", part, options)
        with part.open("rb") as rows, path.open("ab") as file:
            shutil.copyfileobj(rows, file)
        part.unlink()


def _register(batch: list[Column], workspace: Table) -> None:
    import duckdb

    columns = {f"c{i}": _for_duckdb(cells) for i, cells in enumerate(batch)}
    try:
        workspace.db.register("batch", Stream(columns))
    except duckdb.NotImplementedException as error:
        raise InputError(f"a column has a type that only .parquet can hold ({error})") from error


def _for_duckdb(cells: Column) -> Column:
    """DuckDB would show every zone's stamps in UTC, and lacks a few types."""
    type_ = cells.type
    if getattr(type_, "tz", None):
        text = pc.replace_substring_regex(_zoned_text(cells), r"\.0+([-+Z])", r"\1")
        return pc.replace_substring_regex(text, r"([-+]\d\d)(\d\d)$", r"\1:\2")
    if pa.types.is_float16(type_):
        return cells.cast(pa.float32())
    return cells.cast(pa.string()) if pa.types.is_decimal256(type_) else cells


def _zoned_text(stamps: Column) -> Column:
    unit, zone = stamps.type.unit, stamps.type.tz
    if re.fullmatch(r"[-+][01]\d:?[0-5]\d", zone):  # Arrow applies an offset only from 22 on
        offset = pa.scalar(datetime.strptime(zone, "%z").utcoffset(), pa.duration(unit))
        clock = pc.add(stamps.cast(pa.timestamp(unit)), offset)
        return pc.binary_join_element_wise(clock.cast(pa.string()), zone, "")
    try:
        return stamps.cast(pa.string())
    except pa.ArrowInvalid:  # a zone that Arrow does not know; the instant is still right
        return stamps.cast(pa.timestamp(unit, "UTC")).cast(pa.string())


@contextmanager
def _workbook(draft: Path) -> Iterator[Any]:
    """A workbook that keeps its scratch files beside the draft, and fails with an OSError."""
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": draft.parent}
    packed = io.BytesIO()  # on a full disk, an open archive would fail again when collected
    try:
        with xlsxwriter.Workbook(packed, options) as book:
            yield book
    except xlsxwriter.exceptions.FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # closes the archive before its buffer
        raise OSError(str(error)) from error
    draft.write_bytes(packed.getvalue())


def _write_sheet(output: Output, path: Path, workspace: Table) -> None:
    with _workbook(path) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _SHEET_FORMATS.items()}
        for r, row in enumerate(_sheet_rows(output, workspace)):
            for c, cell in enumerate(row):
                if r and cell is not None and c in output.originals:
                    cell = output.originals[c][r - 1]
                if isinstance(cell, str) and len(cell) > _SHEET_CHARACTERS:
                    raise InputError(
                        f"row {r} of column {output.names[c]!r} has more than the "
                        f"{_SHEET_CHARACTERS:,} characters that a sheet's cell holds; use .parquet "
                        "or .csv"
                    )
                if _stays_text(cell):
                    sheet.write_string(r, c, str(cell))  # never a formula or a link
                else:
                    sheet.write(r, c, cell, formats.get(type(cell)))


def _sheet_rows(output: Output, workspace: Table) -> Iterator[Sequence[object]]:
    yield output.names
    for batch in output.batches:
        _register(batch, workspace)
        rows = workspace.db.sql("FROM batch")
        fields = (_for_sheet(f"c{i}", str(type_)) for i, type_ in enumerate(rows.types))
        yield from rows.select(", ".join(fields)).fetchall()


def _stays_text(cell: object) -> bool:
    """A sheet keeps 15 digits of an integer, and its calendar is sound only from 1901."""
    if isinstance(cell, date):
        return cell.year <= 1900
    return isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 1e15)


def _for_sheet(cell: str, type_: str) -> str:
    """A sheet has no lists or bytes."""
    is_native = re.fullmatch(r"\w*INT(EGER|ERVAL)?|DOUBLE|BOOLEAN|DATE|TIME(STAMP(_\w+)?)?", type_)
    if type_.startswith(("FLOAT", "DECIMAL")) and not type_.endswith("]"):
        return f"{cell}::VARCHAR::DOUBLE"
    return cell if is_native else f"{cell}::VARCHAR"
