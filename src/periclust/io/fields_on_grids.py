"""Fields on one grid, from NumPy's files and HDF5."""

from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError, reading
from periclust.io import hdf5
from periclust.io.arrays import read_arrays
from periclust.io.read import HDF5
from periclust.io.table import listed

_MAIN = "value"


class Fields:
    """The field whose cells are chosen, and others that are found by name."""

    def __init__(self, path: Path, array: str | None) -> None:
        self.paths, self.main = [path], _read_field(path, array)
        if not 1 <= self.main.ndim <= 3:
            raise InputError(f"a grid has 1 to 3 axes, but {path} has the shape {self.main.shape}")

    def named(self, name: str) -> Any:
        """The main field, another file, or another array of the first. Components come last."""
        if name in (_MAIN, self.paths[0].stem):
            return self.main
        if is_file := Path(name).is_file():
            self.paths.append(Path(name))
        elif self.paths[0].suffix.lower() == ".npy":
            raise InputError(f"there is no file {name!r}; the field itself is called {_MAIN}")
        field = _read_field(Path(name), None) if is_file else _read_field(self.paths[0], name)
        shape = self.main.shape
        if shape in (field.shape, field.shape[:-1]):
            return field
        if shape == field.shape[1:]:
            return np.moveaxis(field, 0, -1)
        raise InputError(f"{name} has the shape {field.shape}, not {shape}")


def _read_field(path: Path, name: str | None) -> Any:
    with reading(path):
        path.stat()
        if (suffix := path.suffix.lower()) not in (".npy", ".npz", *HDF5):
            raise InputError("a grid is read from .npy, .npz or HDF5")
        arrays = (hdf5.read_arrays if suffix in HDF5 else read_arrays)(path, name)
        if len(arrays) != 1:
            raise InputError(f"it holds {listed([*arrays]) or 'no array'}; pick one with --array")
        (field,) = arrays.values()
        if field.dtype.kind not in "biuf":
            raise InputError(f"a grid holds real numbers, not {field.dtype}")
        return field
