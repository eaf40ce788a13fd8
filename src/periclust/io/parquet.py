"""Reads a Parquet file, whose columns stay on disk until they are asked for."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from periclust.errors import InputError, parsing, reading
from periclust.io.arrow import Column
from periclust.io.table import Table
from periclust.runtime.workers import count_threads

_CELLS_PER_BATCH = 8_000_000


class ParquetTable(Table):
    def open(self, path: Path, partition: Mapping[str, str | None]) -> None:
        """`partition` holds the columns that the names of the file's folders give."""
        self._path = path
        with parsing():
            self._file = pq.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us")
            self._schema = self._file.schema_arrow
            leaves = self._file.schema
        self._intervals = {leaf.path for leaf in leaves if leaf.converted_type == "INTERVAL"}
        self._threaded = count_threads(None) > 1
        self.names = list(self._schema.names)
        self.arrays = [None] * len(self.names)
        for name in self._pandas_notes().get("index_columns", ()):
            if name in self.names:
                self.facts[self.names.index(name)].is_index = True
        for name, value in partition.items():
            if name not in self.names:
                self.names.append(name)
                self.arrays.append(pa.repeat(pa.scalar(value, pa.string()), self.count_rows()))

    def __exit__(self, *error: object) -> None:
        if "_file" in vars(self):
            self._file.close()
        super().__exit__(*error)

    @property
    def n_stored(self) -> int:
        return len(self._schema)

    def count_rows(self) -> int:
        return int(self._file.metadata.num_rows)

    def type(self, column: int) -> Any:
        return self._schema.field(column).type if column < len(self._schema) else pa.string()

    def load(self, columns: Sequence[int]) -> None:
        names = {self.names[i] for i in columns if self.arrays[i] is None}
        if not names:
            return
        places = [i for i, name in enumerate(self.names) if name in names]
        with reading(self._path), parsing():
            found = self._file.read([self.names[i] for i in places], use_threads=self._threaded)
            # By name, `a.b` would also bring the field b of a column a.
            kept = [
                array
                for array, name in zip(found, found.column_names, strict=True)
                if name in names
            ]
            if len(kept) != len(places):
                raise InputError(f"it has columns of one name among {sorted(names)}")
        for i, array in zip(places, kept, strict=True):
            self.arrays[i] = array

    def column(self, column: int) -> Column:
        self.load([column])
        return self.arrays[column]

    def floats(self, column: int) -> Any:
        values = super().floats(column)
        self.arrays[column] = None  # the points are held once, not twice
        return values

    def batches(self) -> Iterator[list[Column]]:
        n_rows = max((self.cells_per_batch or _CELLS_PER_BATCH) // len(self._schema), 1024)
        with reading(self._path), parsing():
            if not self.count_rows():
                yield self._decoded(self._schema.empty_table())
            for batch in self._file.iter_batches(n_rows, use_threads=self._threaded):
                yield self._decoded(batch)

    def metadata(self, changed: int | None) -> dict[bytes, bytes]:
        kept = dict(self._schema.metadata or {})
        if notes := self._pandas_notes():
            name = "" if changed is None else self.names[changed]
            notes["columns"] = [
                each for each in notes.get("columns", ()) if each.get("name") != name
            ]
            notes["column_indexes"] = []  # the names may have been numbers, which `cluster` is not
            kept[b"pandas"] = json.dumps(notes).encode()
        return kept

    def _decoded(self, rows: Any) -> list[Column]:
        """Arrow leaves an interval of months, days and milliseconds as bytes."""
        pairs = zip(rows.column_names, rows.columns, strict=True)
        return [_as_iso(cells) if name in self._intervals else cells for name, cells in pairs]

    def _pandas_notes(self) -> dict[str, Any]:
        with suppress(ValueError):
            return dict(self._schema.pandas_metadata or {})
        return {}


def _as_iso(intervals: Column) -> Column:
    parts = (cell and struct.unpack("<3I", cell) for cell in intervals.to_pylist())
    return pa.array([p and f"P{p[0]}M{p[1]}DT{p[2] / 1000}S" for p in parts], pa.string())
