"""Formats that are left to MDAnalysis or ASE from end to end."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import NO_CELL, Box
from periclust.io.simulation.atoms import Atoms, Columns
from periclust.io.simulation.libraries import cause_of, library, quietly
from periclust.io.simulation.pdb import crystal_cell
from periclust.io.simulation.snapshot import Entries, Entry, Snapshot, Units, spread_all
from periclust.io.simulation.text import unpacked
from periclust.io.simulation.topology import parse_file


def mdanalysis_entries(path: Path, is_checked: bool = True) -> Entries:
    """MDAnalysis keeps a cell's lengths and angles, and loses the way in which it is turned."""
    with unpacked(path) as plain:
        readers = library("MDAnalysis.coordinates.core")
        try:
            reader_class = readers.get_reader_for(str(plain))
        except (TypeError, ValueError):
            raise InputError(
                "it is not GRO, XTC, TRR, DCD, PDB, GSD, XYZ, a LAMMPS, VASP or Amber file, or "
                "another format with positions that MDAnalysis reads"
            ) from None
        name = np.ravel(reader_class.format)[0]
        with _reading_as(name):
            atoms = parse_file(plain)
            reader = reader_class(str(plain), n_atoms=atoms.n_atoms)
        if len(set(getattr(atoms.universe.segments, "models", ()))) > 1:
            raise InputError(f"MDAnalysis lays the models of this {name} file over each other")
        units = Units("Å", "ps" * bool(reader_class.units.get("time")))
        if not is_checked:
            units = units.noting(f"The format {name} is read by MDAnalysis, and is not checked.")

        def load(index: int) -> Snapshot:
            with quietly():
                step = reader[index]
                time, cell = step.data.get("time"), step.dimensions
            if not (is_checked or cell is None or np.allclose(cell[3:], 90)):
                raise InputError(
                    f"the format {name} is read only with a right-angled cell, as MDAnalysis may "
                    "turn a tilted one; convert it to extended XYZ"
                )
            box = NO_CELL if cell is None else crystal_cell(cell[:3], cell[3:])
            return Snapshot(step.positions.copy(), box, time, units, atoms)

        with reader:
            for index in range(reader.n_frames):
                yield Entry(index / reader.n_frames, partial(load, index))


def ase_entries(format: str, path: Path) -> Entries:
    with unpacked(path) as plain:
        images = library("ase.io").iread(plain, format=format, do_not_split_by_at_sign=True)
        while True:
            with _reading_as(format):
                if (image := next(images, None)) is None:
                    return
            yield Entry(0.0, partial(snapshot_of_ase, image))


@contextmanager
def _reading_as(format: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"it cannot be read as {format}: {cause_of(error)}") from error


def snapshot_of_ase(image: Any) -> Snapshot:
    columns = {"species": np.array(image.get_chemical_symbols())}
    columns |= {"mass": image.get_masses()} if image.has("masses") else {}
    columns |= {"mol": image.arrays["mol-id"]} if image.has("mol-id") else {}

    def other_columns() -> Columns:
        names = sorted(image.arrays.keys() - {"positions"})
        return spread_all({name: image.arrays[name] for name in names})

    atoms = Atoms(len(image), columns)
    return Snapshot(image.positions, Box.of(image), None, Units("Å"), atoms, other_columns)


def refused(cause: str, _path: Path) -> Entries:
    raise InputError(cause)
