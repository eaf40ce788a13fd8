"""Amber's NetCDF files, which LAMMPS and ASE also write, and its restart files in text.

MDAnalysis drops the cell of a restart file, and the origin and ids of a NetCDF file.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import NO_CELL, of_vectors
from periclust.geometry.foreign import vectors_from
from periclust.io.simulation.atoms import Atoms, Columns
from periclust.io.simulation.libraries import quietly
from periclust.io.simulation.snapshot import (
    OWN_UNIT,
    Entries,
    Entry,
    Snapshot,
    Units,
    spread_all,
)
from periclust.io.simulation.text import CUT_SHORT, number, open_text, take, unpacked

_UNITS = {"angstrom": "Å", "nanometer": "nm", "picosecond": "ps", "femtosecond": "fs"}
_MEANINGS = {"id": "id", "identifier": "id", "type": "type", "atom_types": "type"}
_MEANINGS |= {"mol": "mol", "mass": "mass"}
_WIDTH = 12  # of a number in a restart file


def netcdf_entries(path: Path) -> Entries:
    from scipy.io import netcdf_file

    with unpacked(path) as plain:
        with plain.open("rb") as start:
            if start.read(4) not in (b"CDF\1", b"CDF\2"):
                raise InputError(
                    "it is not NetCDF 3, as Amber writes it; convert a later NetCDF format with "
                    "`nccopy -k 64-bit-offset`"
                )
        try:
            file = netcdf_file(plain)
        except (ValueError, IndexError, TypeError):
            raise InputError(f"{CUT_SHORT} or damaged") from None
        try:
            if not (name := _coordinates(file)):
                raise InputError("it is a NetCDF file without the coordinates of atoms")
            *n_frames, _, _ = file.variables[name].shape  # a restart file has no axis of frames
            for index in range(count := n_frames[0] if n_frames else 1):
                yield Entry(index / count, partial(_load, file, index))
        finally:
            with quietly():  # of arrays that a traceback still holds
                file.close()


def _coordinates(file: Any) -> str | None:
    return next((n for n in ("coordinates", "unwrapped_coordinates") if n in file.variables), None)


def _load(file: Any, index: int) -> Snapshot:
    variables = file.variables

    def value(name: str) -> Any:
        if (variable := variables.get(name)) is None:
            return None
        data = variable.data[index] if variable.dimensions[:1] == ("frame",) else variable.data
        data = np.array(data, data.dtype.newbyteorder("="))  # a copy, as the file is mapped
        return data * variable.scale_factor if hasattr(variable, "scale_factor") else data

    def unit(name: str, default: str) -> str:
        return _UNITS.get(getattr(variables.get(name), "units", b"").decode().lower(), default)

    columns = {own: value(name) for name, own in _MEANINGS.items() if name in variables}
    order = columns["id"].argsort() if "id" in columns else slice(None)
    if "type" in columns:
        columns["type"] = columns["type"].astype(str)
    coordinates = str(_coordinates(file))

    def other_columns() -> Columns:
        names = [name for name in variables if "atom" in variables[name].dimensions[:2]]
        arrays = {name: value(name) for name in names if name not in (coordinates, *_MEANINGS)}
        return spread_all({name: own[order] for name, own in arrays.items() if own.ndim <= 2})

    box, time, positions = NO_CELL, value("time"), value(coordinates)[order]
    if "cell_lengths" in variables:
        vectors = vectors_from(value("cell_lengths"), value("cell_angles"))
        origin = value("cell_origin")
        box = of_vectors(vectors, origin=0.0 if origin is None else origin)
    return Snapshot(
        positions,
        box,
        None if time is None else float(str(time.ravel()[0])),
        Units(unit(coordinates, OWN_UNIT), unit("time", "")),
        Atoms(len(positions), {name: values[order] for name, values in columns.items()}),
        other_columns,
    )


def restart_entries(path: Path) -> Entries:
    yield Entry(1.0, partial(_parse_restart, path))


def _parse_restart(path: Path) -> Snapshot:
    """Positions, two atoms to a line; perhaps as many velocities; and perhaps a cell."""
    with open_text(path) as file:
        count, *times = take(file, 2)[1].split()
        lines = [line.rstrip() for line in file if line.strip()]
    n_atoms, n_lines = int(count), (int(count) + 1) // 2
    values, last = _numbers(lines[:n_lines]), _numbers(lines[-1:])
    if len(values) != 3 * n_atoms or len(lines) - n_lines not in (0, 1, n_lines, n_lines + 1):
        raise InputError(f"{CUT_SHORT}, or is no Amber restart file of {n_atoms:,} atoms")
    has_cell = len(lines) % n_lines == 1
    if n_lines == 1:  # only its angles tell a cell from a line of velocities
        has_cell = len(lines) == 3 or (len(lines) == 2 and min(last[3:], default=0) >= 30)
    box = of_vectors(vectors_from(last[:3], last[3:] or [90] * 3)) if has_cell else NO_CELL
    time = number(times[0]) if times else None
    return Snapshot(np.reshape(values, (-1, 3)), box, time, Units("Å", "ps"), Atoms(n_atoms))


def _numbers(lines: list[str]) -> list[float]:
    if any(len(line) % _WIDTH for line in lines):
        raise InputError(f"{CUT_SHORT}, or its numbers are not {_WIDTH} characters wide")
    return [float(line[at : at + _WIDTH]) for line in lines for at in range(0, len(line), _WIDTH)]
