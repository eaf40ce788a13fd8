"""Reads NumPy's files."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError, parsing
from periclust.io.table import Kind, Table

if TYPE_CHECKING:
    from periclust.io.arrow import Column


class ArrayTable(Table):
    """A table of NumPy columns, which loads Arrow only for what needs it."""

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        super().__init__()
        self.names, self.arrays = list(columns), list(columns.values())

    def column(self, column: int) -> "Column":
        from periclust.io.arrow import from_numpy

        return from_numpy(self.arrays[column])

    def batches(self) -> Iterator[list["Column"]]:
        from periclust.io.arrow import from_numpy

        n_rows = max(self.count_rows(), 1)
        step = (
            n_rows if self.cells_per_batch is None else self.cells_per_batch // len(self.names) + 1
        )
        arrays = [self.arrays[i] for i in range(len(self.names))]
        for start in range(0, n_rows, step):
            yield [from_numpy(array[start : start + step]) for array in arrays]

    def kind(self, column: int) -> Kind:
        return "number" if self.arrays[column].dtype.kind in "fiu" else super().kind(column)

    def floats(self, column: int) -> NDArray[Any]:
        array: NDArray[Any] = self.arrays[column]
        return array if array.dtype.kind == "f" else array.astype(float)


@parsing()
def read_arrays(path: Path, only: str | None) -> dict[str, NDArray[Any]]:
    loaded = np.load(path, mmap_mode="r")
    if isinstance(loaded, np.ndarray):
        return {"column": loaded}
    with loaded:
        if only is not None and only not in loaded:
            raise InputError(f"there is no array {only!r}; the arrays are {loaded.files}")
        return {only: loaded[only]} if only else dict(loaded)


def side_by_side(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The columns of an array, or of all the arrays in an archive."""
    if not arrays:
        raise InputError("it holds no array")
    if len({array.shape[:1] for array in arrays.values()}) != 1:
        shapes = {name: array.shape for name, array in arrays.items()}
        raise InputError(f"its arrays differ in length, {shapes}; pick one with --array")
    return {k: v for name, array in arrays.items() for k, v in _columns_of(name, array).items()}


def _columns_of(name: str, array: NDArray[Any]) -> dict[str, NDArray[Any]]:
    if fields := array.dtype.names:
        return {k: v for field in fields for k, v in _columns_of(field, array[field]).items()}
    if array.ndim == 1:
        return {name: array}
    if array.ndim == 2 and array.shape[1]:
        return {f"{name}{i}": column for i, column in enumerate(array.T)}
    raise InputError(f"expected an array with one row per point, not one of shape {array.shape}")
