"""GRO, XTC and TRR, with lengths in Å and times in ps.

MDAnalysis reads only the first frame of a GRO file, and takes a file that is cut short for one
that has ended. So frames are found here.
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import of_vectors
from periclust.io.simulation.atoms import Atoms, Columns
from periclust.io.simulation.libraries import library
from periclust.io.simulation.snapshot import Entries, Entry, Snapshot, Units, spread
from periclust.io.simulation.text import (
    CUT_SHORT,
    decimals,
    fixed_width,
    open_text,
    share_read,
    take_atoms,
    unpacked,
)
from periclust.io.simulation.topology import FrameParser

_TIME_IN_TITLE = re.compile(r"\bt=\s*(-?\d+\.?\d*(e[-+]?\d+)?)")
ANGSTROMS_PER_NM = 10
_POSITIONS_START = 20
CELL_ORDER = [0, 4, 8, 1, 2, 3, 5, 6, 7]  # of the last line's numbers in the matrix


def time_in(title: str) -> tuple[float | None, Units]:
    time = _TIME_IN_TITLE.search(title)
    return (float(time[1]), Units("Å", "ps")) if time else (None, Units("Å"))


def gro_entries(path: Path) -> Entries:
    parser = FrameParser("GRO", slice(15))
    with open_text(path) as file:
        for title in file:
            if not (count := file.readline()).strip() and not title.strip():
                continue
            if not count.endswith("\n"):
                raise InputError(CUT_SHORT)
            lines, cell = take_atoms(file, int(count)), file.readline()
            numbers = cell.split()
            if not cell.endswith("\n") and (
                len(numbers) not in (3, 9) or decimals(numbers[-1]) < decimals(numbers[0])
            ):
                raise InputError(CUT_SHORT)
            yield Entry(share_read(file), partial(_parse_gro, parser, title, lines, cell))


def _parse_gro(parser: FrameParser, title: str, lines: list[str], cell: str) -> Snapshot:
    # The distance between two decimal points is the width of a field.
    points = [point.start() for point in re.finditer(r"\.", "".join(lines[:1])[_POSITIONS_START:])]
    if lines and len(points) < 3:
        raise InputError(f"expected an atom with three coordinates, not {lines[0].strip()!r}")
    width = points[1] - points[0] if lines else 8
    positions = fixed_width(lines, _POSITIONS_START, width) * ANGSTROMS_PER_NM
    if len(numbers := cell.split()) not in (3, 9):  # long sides leave no space between them
        numbers = re.findall(r"-?\d+\.\d{5}", cell)
    if len(numbers) not in (3, 9):
        raise InputError(f"expected a cell of three or nine numbers, not {cell.strip()[:60]!r}")
    vectors = np.zeros(9)
    vectors[CELL_ORDER[: len(numbers)]] = np.array(numbers, float) * ANGSTROMS_PER_NM
    return Snapshot(
        positions.round(12),  # as written, without the error of the product
        of_vectors(vectors.round(12).reshape(3, 3)),
        *time_in(title),
        parser(lines, f"\n{len(lines)}\n"),
        partial(_gro_velocities, lines, width),
    )


def _gro_velocities(lines: list[str], width: int) -> Columns:
    """In Å/ps, if every atom has them. Some programs put remarks in their place."""
    try:
        velocities = fixed_width(lines, _POSITIONS_START + 3 * width, width)
    except ValueError:
        return {}
    return spread("velocities", (velocities * ANGSTROMS_PER_NM).round(12))


def _trr_vectors(frame: Any) -> Columns:
    """Velocities in Å/ps and forces in kJ/(mol Å), in the frames that have them."""
    columns: Columns = {}
    if getattr(frame, "hasv", False):
        columns |= spread("velocities", frame.v.astype(float) * ANGSTROMS_PER_NM)
    if getattr(frame, "hasf", False):
        columns |= spread("forces", frame.f.astype(float) / ANGSTROMS_PER_NM)
    return columns


def xdr_entries(kind: str, path: Path) -> Entries:
    """XTC and TRR, below the Reader class, which would leave index files beside them."""
    open_file = getattr(library("MDAnalysis.lib.formats.libmdaxdr"), f"{kind}File")
    with unpacked(path) as plain, open_file(str(plain)) as file:
        atoms, units = Atoms(file.n_atoms), Units("Å", "ps")

        def load(index: int) -> Snapshot | None:
            file.seek(index)
            try:
                frame = file.read()
            except (OSError, StopIteration):
                raise InputError(f"{CUT_SHORT} or damaged") from None
            if not getattr(frame, "hasx", True):
                return None
            box = of_vectors(frame.box.astype(float) * ANGSTROMS_PER_NM)
            time = float(str(np.float32(frame.time)))  # as written: 0.1, not 0.10000000149
            positions = np.multiply(frame.x, ANGSTROMS_PER_NM, dtype=float)
            return Snapshot(positions, box, time, units, atoms, partial(_trr_vectors, frame))

        n_frames = len(file)
        for index in range(n_frames):
            yield Entry(index / n_frames, partial(load, index))
        if n_frames:
            load(n_frames - 1)
        if file._bytes_tell() != plain.stat().st_size:
            raise InputError(CUT_SHORT)
