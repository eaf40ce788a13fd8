"""DCD files. The six numbers of a cell mean one of three things, by the program that wrote them."""

import re
import struct
from functools import partial
from pathlib import Path

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box, of_vectors
from periclust.geometry.foreign import centred, vectors_from
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.libraries import library
from periclust.io.simulation.snapshot import OWN_UNIT, Entries, Entry, Snapshot, Units
from periclust.io.simulation.text import CUT_SHORT, unpacked
from periclust.runtime.arrays import Floats

_PS_PER_AKMA = 0.04888821
_FEIGNED_VERSION = 24  # of CHARMM, which the other programs claim to be
_WITHOUT_UNITS = re.compile("LAMMPS|HOOMD")


def entries(path: Path) -> Entries:
    open_file = library("MDAnalysis.lib.formats.libdcd").DCDFile
    with unpacked(path) as plain, open_file(str(plain)) as file:
        header, (version, time_step) = file.header, _version_and_time_step(plain)
        atoms, units, step_length = Atoms(header["natoms"]), Units(OWN_UNIT, "steps"), 1.0
        if has_units := not _WITHOUT_UNITS.search(header["remarks"]):
            units, step_length = Units("Å", "ps"), time_step * _PS_PER_AKMA

        def load(index: int) -> Snapshot:
            file.seek(index)
            frame = file.read()
            time = (header["istart"] + index * header["nsavc"]) * step_length
            positions = np.array(frame.xyz[:, :3], order="C")
            numbers = frame.unitcell * header["is_periodic"]
            if not has_units and numbers[5] < numbers[[0, 2]].max() and not positions[:, 2].any():
                numbers[5] = 0  # a two-dimensional run, in a thin cell
            return Snapshot(
                positions,
                _cell(numbers, version),
                float(f"{time:.7g}" if has_units else time) if step_length else None,
                units,
                atoms,
            )

        for index in range(len(file)):
            yield Entry(index / len(file), partial(load, index))
        if (plain.stat().st_size - file._header_size - file._firstframesize) % file._framesize:
            raise InputError(CUT_SHORT)


def _version_and_time_step(path: Path) -> tuple[int, float]:
    """MDAnalysis keeps the one to itself, and garbles the other in a foreign byte order."""
    with path.open("rb") as file:
        start = file.read(88)
    order = "<" if start[0] else ">"  # the file starts with the number 84
    (version,) = struct.unpack_from(f"{order}i", start, 84)
    return version, struct.unpack_from(order + ("f" if version else "d"), start, 44)[0]


def _cell(numbers: Floats, version: int) -> Box:
    lengths, others = numbers[[0, 2, 5]], numbers[[4, 3, 1]]
    are_cosines = np.abs(others).max() <= 1
    # CHARMM itself stores half of a symmetric matrix, whose rows are the vectors.
    if version > _FEIGNED_VERSION or not (are_cosines or others.min() >= 0):
        matrix = numbers[[[0, 1, 3], [1, 2, 4], [3, 4, 5]]]
        if np.linalg.eigvalsh(matrix)[0] > 0:
            return of_vectors(*centred(matrix))
    angles = 90 - np.degrees(np.arcsin(others)) if are_cosines else others
    return of_vectors(vectors_from(lengths, angles))
