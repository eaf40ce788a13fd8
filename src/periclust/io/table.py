"""The rows of an input file, and what the file says of them."""

import re
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cycles import Cycle
from periclust.runtime.workers import count_threads

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from periclust.geometry.box import Box
    from periclust.io.arrow import Column

T = TypeVar("T")
Kind = Literal["number", "text", "time", "other"]

CELLS_PER_PIECE = 1_000_000
_NAMES_SHOWN = 60


def literal(text: object) -> str:
    """Quote text as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
    return ", ".join(names[:_NAMES_SHOWN]) + more


def no_column(name: str, names: Collection[str]) -> InputError:
    shown = listed([repr(own) for own in names])
    return InputError(f"there is no column {name!r}; the columns are {shown}")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _without_unit(name: str) -> str:
    return re.sub(r" ?[(\[].*[)\]]$", "", _folded(name))


@dataclass
class Facts:
    """What a file says of a column, beyond its name and type."""

    unit: str = ""
    cycle: Cycle | None = None
    codes: tuple[str, ...] = ()  # for a missing value
    found_codes: tuple[str, ...] = ()  # those that the values themselves have shown
    is_index: bool = False
    # Where a sheet mixes types: each cell as it is stored, and as text that has only one reading.
    originals: Sequence[object] | None = None
    unambiguous: "Column" = None


class Table:
    """A file's columns as Arrow arrays, and a database to work on them. Use it in a `with` block.

    Queries see only the columns that are registered for them, under names of ours.
    """

    def __init__(self) -> None:
        self.names: list[str] = []  # as written, so possibly blank or repeated
        self.arrays: list[Any] = []
        self.facts: defaultdict[int, Facts] = defaultdict(Facts)
        self.notes: list[str] = []  # what the reader decided, for the summary
        self.idle: list[str] = []  # those of the notes that say an option matched nothing
        self.separator: str | None = None  # of a text file
        self.doubt: str | None = None  # about the layout, which naming a column settles
        self.day_first: bool | None = None  # as its dates have shown
        self.cells_per_batch: int | None = None  # where it is to be less than usual
        self.n_before = 0  # rows of the file, if this is a piece of it
        self.positions: list[int] = []  # the columns of a simulation's coordinates
        self.box: Box | None = None  # in which those lie, if it is skewed
        self.bonds: NDArray[Any] | None = None  # a simulation's, as pairs of rows
        self.cell_caveat = ""  # a note for when no other cell is given
        self._scratch = tempfile.TemporaryDirectory(prefix="periclust-")
        self.scratch = Path(self._scratch.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if "db" in vars(self):
            self.db.close()
        self._scratch.cleanup()

    @cached_property
    def db(self) -> "DuckDBPyConnection":
        import duckdb

        config: dict[str, Any] = {
            "temp_directory": str(self.scratch),
            "threads": count_threads(None),
        }
        db = duckdb.connect(config=config | {"autoinstall_known_extensions": False})
        db.sql("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        return db

    def run(self, work: Callable[["DuckDBPyConnection"], T]) -> T:
        """Do long work on the database, which notices Ctrl-C only from a thread that is idle."""
        db = self.db
        with ThreadPoolExecutor(1) as thread:
            try:
                future = thread.submit(work, db)
                while not wait([future], timeout=0.1).done:
                    pass  # a wait without a timeout can sleep through the signal
                return future.result()
            except KeyboardInterrupt:
                db.interrupt()
                raise

    @property
    def n_stored(self) -> int:
        """The columns that are in the file itself, which come first."""
        return len(self.names)

    def count_rows(self) -> int:
        return len(self.arrays[0])

    def column(self, column: int) -> "Column":
        return self.arrays[column]

    def load(self, columns: Sequence[int]) -> None:
        """Say which columns are about to be asked for, so that they can be read together."""

    def batches(self) -> Iterator[list["Column"]]:
        """The columns that an output gives back, in one or more runs of rows."""
        yield [self.column(i) for i in range(len(self.names))]

    def pieces(self) -> Iterator["Table"]:
        """The rows as one table after another, for work that need not hold them all."""
        n_before, self.cells_per_batch = 0, CELLS_PER_PIECE
        for columns in self.batches():
            with self.piece(columns, n_before) as piece:
                yield piece
            n_before += len(columns[0])

    def piece(self, columns: list["Column"], n_before: int) -> "Table":
        piece = Table()
        piece.names, piece.arrays, piece.n_before = self.names, columns, n_before
        piece.facts, piece.notes, piece.separator = self.facts, self.notes, self.separator
        return piece

    def type(self, column: int) -> Any:
        return self.column(column).type

    def metadata(self, changed: int | None) -> dict[bytes, bytes]:
        """What a Parquet copy carries over, if at most one column is `changed`."""
        return {}

    def kind(self, column: int) -> Kind:
        from pyarrow import types

        type_ = self.type(column)
        type_ = type_.value_type if types.is_dictionary(type_) else type_
        if types.is_integer(type_) or types.is_floating(type_) or types.is_decimal(type_):
            return "number"
        if types.is_temporal(type_):
            return "time"
        return "text" if str(type_) in ("string", "large_string", "string_view") else "other"

    def floats(self, column: int) -> NDArray[Any]:
        """A column of numbers in the precision that it is stored in; NaN where it is null."""
        from periclust.io.arrow import to_floats

        return to_floats(self.column(column))

    def side_by_side(self, columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Values that were read from this table, as a matrix."""
        return np.column_stack(columns)

    def cell(self, column: int, row: int) -> str:
        return str(self.column(column)[row])

    def name(self, column: int) -> str:
        """The name to show for a column."""
        return self.names[column].strip() or f"column{column}"

    def find(self, name: str) -> int | None:
        """The column with this name; or else but for spaces and case; or else but for its unit."""
        for form in (str.strip, _folded, _without_unit):
            wanted = name.strip() if form is str.strip else _folded(name)
            found = [i for i in range(len(self.names)) if form(self.name(i)) == wanted]
            if len(found) > 1:
                raise InputError(f"{name!r} names columns {found}; give one of these positions")
            if found:
                return found[0]
        return None

    def locate(self, name: str) -> int | None:
        """The column with this name or at this position from 0."""
        if (column := self.find(name)) is not None:
            return column
        return int(name) if name.isdecimal() and int(name) < len(self.names) else None

    def index(self, name: str) -> int:
        if (column := self.locate(name)) is None:
            raise no_column(name, [*map(self.name, range(len(self.names)))])
        return column


def copy_query(table: Table, query: str, path: Path, options: str) -> None:
    import duckdb

    try:
        table.run(lambda db: db.execute(f"COPY ({query}) TO {literal(path)} ({options})"))
    except duckdb.IOException as error:
        cause = re.search(r'": (\w[\w /]+)', str(error))  # the system's words, after a quoted path
        raise OSError(cause[1] if cause else str(error)) from error
