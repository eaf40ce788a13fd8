"""The formats that MDAnalysis reads, with lengths in Å and times in ps.

Left alone, it reads only the first frame of a GRO file, misses a PDB cell that stands once above
all models, and takes a file that is cut short for one that has ended. So frames are found here.
"""

import re
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.trajectory.frame import Units
from periclust.trajectory.libraries import library, quietly
from periclust.trajectory.snapshot import (
    CUT_SHORT,
    Entries,
    Entry,
    Snapshot,
    decimals,
    open_text,
    share_read,
    take_atoms,
)

_TIMED, _UNTIMED = Units("Å", "ps"), Units("Å")
_TIME_IN_TITLE = re.compile(r"\bt=\s*(-?\d+\.?\d*(e[-+]?\d+)?)")
_ANGSTROMS_PER_NM = 10
_PDB_COORDINATES_END = 54


def gro_entries(path: Path) -> Entries:
    with open_text(path) as file:
        for title in file:
            if not (count := file.readline()).strip() and not title.strip():
                continue
            if not count.endswith("\n"):
                raise InputError(CUT_SHORT)
            atoms, cell = take_atoms(file, int(count)), file.readline()
            numbers = cell.split()
            if not cell.endswith("\n") and (
                len(numbers) not in (3, 9) or decimals(numbers[-1]) < decimals(numbers[0])
            ):
                raise InputError(CUT_SHORT)
            yield Entry(
                share_read(file), partial(_parse, "GRO", [title, count, *atoms, cell], title)
            )


def pdb_entries(path: Path) -> Entries:
    with open_text(path) as file:
        cell, title, is_inside_model = "", "", False
        atoms: list[str] = []
        for line in file:
            if line.startswith(("ATOM", "HETATM")):
                if len(line) < _PDB_COORDINATES_END:
                    raise InputError(CUT_SHORT)
                atoms.append(line)
            elif line.startswith("END") and atoms:
                yield Entry(share_read(file), partial(_parse, "PDB", [cell, *atoms], title))
                atoms, is_inside_model = [], False
            elif line.startswith("CRYST1"):
                cell = line
            elif line.startswith("TITLE"):
                title = line
            is_inside_model |= line.startswith("MODEL")
        if is_inside_model:
            raise InputError(f"{CUT_SHORT}: its last MODEL has no ENDMDL")
        if atoms:
            yield Entry(1.0, partial(_parse, "PDB", [cell, *atoms], title))


def _parse(format: str, lines: list[str], title: str) -> Snapshot:
    stream = library("MDAnalysis.lib.util").NamedStream(StringIO("".join(lines)), f"frame.{format}")
    reader = library("MDAnalysis.coordinates.core").get_reader_for(stream, format)
    with quietly(), reader(stream, n_atoms=len(lines) - (3 if format == "GRO" else 1)) as file:
        positions, box = file.ts.positions, Box.of(file.ts)
    time = _TIME_IN_TITLE.search(title)
    return Snapshot(positions, box, float(time[1]) if time else None, _TIMED if time else _UNTIMED)


def xdr_entries(kind: str, path: Path) -> Entries:
    """XTC and TRR, below the Reader class, which would leave index files beside them."""
    with getattr(library("MDAnalysis.lib.formats.libmdaxdr"), f"{kind}File")(str(path)) as file:

        def load(index: int) -> Snapshot | None:
            file.seek(index)
            try:
                frame = file.read()
            except (OSError, StopIteration):
                raise InputError(f"{CUT_SHORT} or damaged") from None
            if not getattr(frame, "hasx", True):
                return None
            vectors = frame.box.astype(float) * _ANGSTROMS_PER_NM
            box = Box.from_vectors(vectors, vectors.any(axis=1))
            time = float(str(np.float32(frame.time)))  # as written: 0.1, not 0.10000000149
            return Snapshot(frame.x.astype(float) * _ANGSTROMS_PER_NM, box, time, _TIMED)

        n_frames = len(file)
        for index in range(n_frames):
            yield Entry(index / n_frames, partial(load, index))
        if n_frames:
            load(n_frames - 1)
        if file._bytes_tell() != path.stat().st_size:
            raise InputError(CUT_SHORT)


def other_entries(path: Path) -> Entries:
    """DCD, and whatever else MDAnalysis has a reader for."""
    formats = library("MDAnalysis.coordinates.core")
    try:
        with quietly():
            reader_class = formats.get_reader_for(str(path))
    except (TypeError, ValueError):
        raise InputError("it is not GRO, XTC, TRR, DCD, PDB, XYZ or a LAMMPS text dump") from None
    with quietly():
        reader = reader_class(str(path))

    def load(index: int) -> Snapshot:
        with quietly():
            step = reader[index]
            return Snapshot(step.positions.copy(), Box.of(step), step.time, _TIMED)

    with reader:
        for index in range(reader.n_frames):
            yield Entry(index / reader.n_frames, partial(load, index))
        if reader.format == "DCD" and _has_bytes_left(reader._file, path):
            raise InputError(CUT_SHORT)


def _has_bytes_left(dcd: Any, path: Path) -> bool:
    return bool((path.stat().st_size - dcd._header_size - dcd._firstframesize) % dcd._framesize)
