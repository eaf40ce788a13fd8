"""From the options to a file's table and its points."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from periclust.cli.options import Reading, Source
from periclust.errors import InputError
from periclust.io.cells import Spelling
from periclust.io.cycles import parse_periods
from periclust.io.points import Points, select_points
from periclust.io.read import open_table
from periclust.io.table import Table
from periclust.runtime.progress import report


def point_picker(source: Source, reading: Reading) -> Callable[..., Points]:
    """`select_points` with the options filled in."""
    periods = parse_periods(source.box)
    spelling = Spelling(
        tuple(reading.na or ()),
        reading.decimal,
        reading.day_first,
        reading.timezone,
        reading.keep_codes,
    )
    n_vectors = 3 if source.cell else len(source.vector or ())
    n_listed = max(len(periods), (source.scale or "").count(",") + 1)
    return partial(
        select_points,
        columns=source.col or (),
        box=periods,
        is_skewed=n_vectors > 0,
        n_axes=n_vectors or n_listed * (n_listed > 1),
        weight=source.weight,
        spelling=spelling,
    )


def read(
    file: Path,
    reading: Reading,
    wanted: Sequence[str] = (),
    partition: Mapping[str, str | None] | None = None,
) -> AbstractContextManager[Table]:
    report("Reading", 0)
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(reading.sep or "", reading.sep)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(
            f"--sep takes one character other than a quote, or tab or space, not {separator!r}"
        )
    return open_table(
        file,
        separator=separator,
        header=reading.header,
        encoding=reading.encoding,
        sheet=reading.sheet,
        frame=reading.frame,
        select=reading.select,
        wanted=wanted,
        partition=partition,
        na=reading.na or (),
    )
