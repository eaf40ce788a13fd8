"""The rows of an input file, as DuckDB or NumPy holds them."""

import tempfile
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

T = TypeVar("T")
Kind = Literal["number", "text", "time", "other"]

_NUMBER_TYPES = ("INT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL")
_FIELDS_AT_ONCE = 100  # the time to plan a query grows faster than their number
FIRST_ROWS = "(FROM cells LIMIT 4096)"


def literal(text: object) -> str:
    """Quote text as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Quote text as an SQL name."""
    return '"' + name.replace('"', '""') + '"'


def _columns_of(query: str, db: "DuckDBPyConnection") -> Mapping[str, Any]:
    return db.execute(query).fetchnumpy()


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class TimeStorage(NamedTuple):
    """What a file says of a column of times, beyond its SQL type."""

    zone: str | None = None  # of the clock that gave stamps which are stored in UTC
    ticks_per_second: int | None = None  # of durations that are stored as integers


class Table:
    """A file's rows, in order, in the SQL relation `cells`. Use it in a `with` block.

    The relation's columns are c0, c1, ..., so that users' names never enter a query. A query
    takes longer the wider the table is, so methods take many columns at once.
    """

    def __init__(self) -> None:
        self.names: list[str] = []  # as written, so possibly blank or repeated
        self.notes: list[str] = []  # what the reader decided, for the summary
        self.separator: str | None = None  # of a text file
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
        return self._connect()

    def _connect(self) -> "DuckDBPyConnection":
        import duckdb

        db = duckdb.connect(
            config={"temp_directory": str(self.scratch), "autoinstall_known_extensions": False}
        )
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

    @cached_property
    def types(self) -> list[str]:
        return [str(type_) for type_ in self.db.sql("FROM cells").types]

    def kind(self, column: int) -> Kind:
        type_ = self.types[column].partition("(")[0]
        if type_.endswith("]"):
            return "other"
        if type_.endswith(_NUMBER_TYPES):
            return "number"
        if type_.startswith(("DATE", "TIME", "INTERVAL")):
            return "time"
        return "text" if type_ in ("VARCHAR", "ENUM") else "other"

    def time_storage(self, column: int) -> TimeStorage:
        return TimeStorage()

    def name(self, column: int) -> str:
        """The name to show for a column."""
        return self.names[column].strip() or f"column{column}"

    def find(self, name: str) -> int | None:
        """The column with this name, or failing that with this name but for spaces and case."""
        for form in (str.strip, _folded):
            found = [i for i in range(len(self.names)) if form(self.name(i)) == form(name)]
            if len(found) > 1:
                raise InputError(f"{name!r} names columns {found}; give one of these positions")
            if found:
                return found[0]
        return None

    def index(self, name: str) -> int:
        """The column with this name or at this position from 0."""
        if (column := self.find(name)) is not None:
            return column
        if name.isdecimal() and int(name) < len(self.names):
            return int(name)
        names = ", ".join(repr(self.name(i)) for i in range(len(self.names)))
        raise InputError(f"there is no column {name!r}; the columns are {names}")

    def floats(self, columns: Sequence[int]) -> list[NDArray[Any]]:
        """Columns of numbers in the precision that they are stored in; NaN where they are null."""
        types = ["FLOAT" if self.types[column] == "FLOAT" else "DOUBLE" for column in columns]
        return self.evaluate([f"c{i}::{type_}" for i, type_ in zip(columns, types, strict=True)])

    def evaluate(self, expressions: Sequence[str]) -> list[NDArray[Any]]:
        """The values of real expressions in every row; NaN where they are null."""
        return self._select([f"coalesce({value}, 'nan')" for value in expressions], "cells")

    def always_met(self, conditions: Mapping[int, str], rows: str = "cells") -> list[int]:
        """The keys of the conditions that no row makes false."""
        fields = [f"bool_and({condition}) IS NOT FALSE" for condition in conditions.values()]
        return list(compress(conditions, map(all, self._select(fields, rows))))

    def _select(self, fields: Sequence[str], rows: str) -> list[NDArray[Any]]:
        found: list[NDArray[Any]] = []
        for start in range(0, len(fields), _FIELDS_AT_ONCE):
            batch = enumerate(fields[start : start + _FIELDS_AT_ONCE])
            query = f"SELECT {', '.join(f'{field} AS v{i}' for i, field in batch)} FROM {rows}"
            found += map(np.asarray, self.run(partial(_columns_of, query)).values())
        return found

    def tally(self, column: int, verdict: str) -> tuple[int, int]:
        """Count the distinct cells for which `verdict` is true and those for which it is false.

        The first rows stand for all, unless it is null in each of them.
        """
        for rows in (FIRST_ROWS, "cells"):
            query = f"SELECT {verdict} AS met FROM (SELECT DISTINCT c{column} FROM {rows})"
            query = f"SELECT count(*) FILTER (met), count(met) FROM ({query})"
            ((met, judged),) = self.db.execute(query).fetchall()
            if judged:
                break
        return met, judged - met

    def count_rows(self) -> int:
        return int(self.db.sql("SELECT count(*) FROM cells").fetchall()[0][0])

    def cell(self, column: int, row: int) -> str:
        query = f"SELECT c{column}::VARCHAR FROM cells LIMIT 1 OFFSET {row}"
        return str(self.db.sql(query).fetchall()[0][0])
