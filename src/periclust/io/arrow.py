"""Between Arrow and NumPy. Arrow's own conversions import pandas, which can outlast the job."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from periclust.runtime.workers import Workers

T = TypeVar("T")
Column: TypeAlias = Any  # an Arrow array, which may be chunked

_ROWS_PER_PIECE = 1 << 17


def over_pieces(work: Callable[[Column], T], column: Column) -> list[T]:
    """Arrow's kernels use one thread each, so a long column is shared out."""
    if len(column) <= _ROWS_PER_PIECE:
        return [work(column)]
    return Workers(None, len(column)).map(
        "Reading", lambda start, stop: work(column[start:stop]), len(column), _ROWS_PER_PIECE
    )


def chunks_of(column: Column) -> list[Column]:
    return list(getattr(column, "chunks", [column]))


def joined(pieces: list[Column]) -> Column:
    chunks = [chunk for piece in pieces for chunk in chunks_of(piece)]
    return pa.chunked_array(chunks, pieces[0].type)


def only_rows(column: Column, wanted: NDArray[np.bool_]) -> Column:
    try:
        return column.filter(from_numpy(wanted))
    except pa.ArrowNotImplementedError:  # views of strings can only be sliced
        return joined([column[:0], *(column[row : row + 1] for row in np.flatnonzero(wanted))])


def to_floats(column: Column) -> NDArray[Any]:
    """In single precision if it is stored so; NaN where it is null."""
    is_single = column.type == pa.float32()
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())  # a direct cast may miss the nearest float
    column = column.cast(pa.float32() if is_single else pa.float64(), safe=False)
    values, start = np.empty(len(column), np.float32 if is_single else np.float64), 0
    for chunk in filter(len, chunks_of(column)):
        part = values[start : (start := start + len(chunk))]
        offset = chunk.offset * part.itemsize
        part[:] = np.frombuffer(chunk.buffers()[1], part.dtype, len(part), offset)
        if chunk.null_count:
            part[to_flags(chunk.is_null())] = np.nan
    return values


def to_flags(column: Column) -> NDArray[np.bool_]:
    """False where it is null."""
    return np.asarray(to_floats(column) == 1)


def from_numpy(values: NDArray[Any], present: NDArray[np.bool_] | None = None) -> Column:
    """Null where a value is NaN or not `present`."""
    kind = values.dtype.kind
    if kind in "mM":
        values = values.astype(np.promote_types(values.dtype, f"{kind}8[us]"))
    elif kind == "f":
        values = values.astype(np.float32 if values.itemsize <= 4 else np.float64, copy=False)
        present = ~np.isnan(values) if present is None else present & ~np.isnan(values)
    elif kind == "S":
        values = np.strings.decode(values, "utf-8", "backslashreplace")
    if kind not in "fiub":
        mask = None if present is None else ~present
        return pa.array(values if kind in "mM" else values.astype(str), mask=mask)
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    buffers = [
        None if present is None or present.all() else _bits(present),
        _bits(values) if kind == "b" else pa.py_buffer(values),
    ]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _bits(flags: NDArray[Any]) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


class Stream:
    """Arrow columns for DuckDB, which would import pandas to filter a table that it knows."""

    def __init__(self, columns: dict[str, Column]) -> None:
        self._table = pa.Table.from_arrays(list(columns.values()), list(columns))

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self._table.to_reader(_ROWS_PER_PIECE).__arrow_c_stream__(requested_schema)
