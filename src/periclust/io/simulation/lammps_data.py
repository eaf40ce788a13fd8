"""LAMMPS data files, as a frame or as a topology. Other readers know few of the atom styles."""

import re
from functools import partial
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from periclust.errors import InputError
from periclust.io.simulation.atoms import Atoms, Columns, looked_up, rows_of
from periclust.io.simulation.lammps_cell import cell_around, units_of
from periclust.io.simulation.lammps_styles import Evidence, columns_of
from periclust.io.simulation.snapshot import Entries, Entry, Snapshot
from periclust.io.simulation.text import CUT_SHORT, Fields, open_text, parse_atoms, parse_untyped
from periclust.runtime.arrays import Floats

# The sections that are read, and the line of the header that counts their entries.
_SECTIONS = {
    "Atoms": "atoms",
    "Velocities": "atoms",
    "Bonds": "bonds",
    "Masses": "atom types",
    "Atom Type Labels": "atom types",
    "Ellipsoids": "ellipsoids",
}
_KINDS = {"id": np.int64, "mol": np.int64, "type": object} | dict.fromkeys(
    ("q", "mass", "diameter", "density", "x", "y", "z"), float
)
_VELOCITY: Fields = {"id": (0, np.int64), "vx": (1, float), "vy": (2, float), "vz": (3, float)}
_HEADER_LINE = re.compile(r"((?:[-+.\d]\S*\s+)+)([a-z][a-z\s]*)")
_UNNAMED_PARTS = (
    "Molecules and per-atom masses of a hybrid style are read only if its parts are named, as in "
    "'Atoms # hybrid sphere bond'."
)
_ALL_PERIODIC = "A data file does not say which axes are periodic, so all are; --box sets them."


def entries(path: Path) -> Entries:
    yield Entry(1.0, partial(_parse, path))


def _parse(path: Path) -> Snapshot:
    with open_text(path) as file:
        title = file.readline()
        header, sections, comment = _split(file)
    counts = {name: int(values[0]) for name, values in header.items() if len(values) == 1}
    _require_whole(sections, counts)
    labels = dict(line.split()[:2] for line in sections.get("Atom Type Labels", ()))
    numbers = {label: number for number, label in labels.items()}
    by_type: dict[str, dict[str, Any]] = {"typelabel": labels} if labels else {}
    if "Masses" in sections:
        pairs = (line.split()[:2] for line in sections["Masses"])
        by_type["mass"] = {numbers.get(type_, type_): float(mass) for type_, mass in pairs}

    lines, (vectors, origin) = sections["Atoms"], _cell(header)
    types = {*map(str, range(1, counts.get("atom types", 0) + 1)), *numbers}
    evidence = Evidence(counts, types, "Masses" in sections, vectors, origin)
    names, inferred = columns_of(comment, lines, evidence)
    fields = {name: (place, _KINDS[name]) for place, name in enumerate(names) if name in _KINDS}
    if lines[0].split()[0] == lines[-1].split()[0] == "0":  # as is allowed without bonds
        del fields["id"]
    columns = parse_atoms(lines, fields, len(names), comments="#")
    positions = np.column_stack([columns.pop(axis) for axis in "xyz"])
    if unknown := set(columns["type"]) - types:
        raise InputError(f"the header of the LAMMPS data file has no atom type {min(unknown)!r}")
    if masses := _masses_of_shapes(columns, names, sections):
        by_type.pop("mass", None)
    columns |= columns_by_type(columns["type"], by_type) | masses

    bonds = None
    if sections.get("Bonds"):
        ids = np.loadtxt(sections["Bonds"], np.int64, usecols=(2, 3), ndmin=2)
        bonds = rows_of(ids, columns["id"], "a bond names the atom {}, which the file lacks")
    facts = dict(re.findall(r"\b(timestep|units) = (\w+)", title))  # as write_data leaves them
    units = units_of(facts.get("units"), counts_steps=True)
    if inferred:
        units = units.noting(f"The data file states no atom style; it is read as {inferred}.")
    elif "column_6" in names:
        units = units.noting(_UNNAMED_PARTS)

    def other_columns() -> Columns:
        found = parse_untyped(lines, names, fields, comments="#")
        if "Velocities" in sections and "id" in fields:
            found |= parse_atoms(sections["Velocities"], _VELOCITY, 4, comments="#")
        return found

    return Snapshot(
        positions,
        cell_around(positions, vectors, True, origin),
        float(facts["timestep"]) if "timestep" in facts else None,
        units,
        Atoms(len(lines), columns, bonds, by_type),
        other_columns,
        cell_caveat=_ALL_PERIODIC,
    )


def columns_by_type(types: Any, by_type: dict[str, dict[str, Any]]) -> Columns:
    """From types as numbers or labels: the numbers, and the labels and masses that they have."""
    labels = by_type.get("typelabel", {})
    types = looked_up(types, {label: number for number, label in labels.items()})
    defaults = {"typelabel": None, "mass": np.nan}
    return {"type": types} | {
        name: looked_up(types, table, defaults[name]) for name, table in by_type.items()
    }


def _split(file: IO[str]) -> tuple[dict[str, list[float]], dict[str, list[str]], str]:
    """The header's numbers by keyword, the lines of the sections, and the comment on Atoms."""
    header: dict[str, list[float]] = {}
    sections: dict[str, list[str]] = {}
    style, is_header = "", True
    for line in file:
        text, _, comment = line.partition("#")
        if not (text := text.strip()):
            continue
        if is_header and (match := _HEADER_LINE.fullmatch(text)):
            header[" ".join(match[2].split())] = [float(word) for word in match[1].split()]
            continue
        is_header = is_header and not text[0].isupper()
        if text in _SECTIONS:
            block = takewhile(str.strip, dropwhile(lambda x: not x.partition("#")[0].strip(), file))
            sections[text] = [line for line in block if not line.lstrip().startswith("#")]
            style = comment if text == "Atoms" else style
    return header, sections, style


def _require_whole(sections: dict[str, list[str]], counts: dict[str, int]) -> None:
    if not counts.get("atoms"):
        raise InputError("the header of the LAMMPS data file announces no atoms")
    for name, key in _SECTIONS.items():
        n_found, n_announced = len(sections.get(name, ())), counts.get(key, 0)
        if n_found != n_announced and (n_found or name.lower() == key):
            cause = CUT_SHORT if n_found < n_announced else "the header is wrong"
            raise InputError(
                f"{cause}: it announces {n_announced:,} {key}, and {name} holds {n_found:,}"
            )


def _cell(header: dict[str, list[float]]) -> tuple[Floats, Floats]:
    """Row vectors and origin. An axis that the header leaves out has no length."""
    if "avec" in header:
        rows = [header.get(name, [0.0] * 3) for name in ("avec", "bvec", "cvec", "abc origin")]
        return np.array(rows[:3]), np.array(rows[3])
    low, high = np.array([header.get(f"{axis}lo {axis}hi", [0.0] * 2) for axis in "xyz"]).T
    xy, xz, yz = header.get("xy xz yz", [0.0] * 3)
    return np.diag(high - low) + np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]]), low


def _masses_of_shapes(columns: Columns, names: list[str], sections: dict[str, Any]) -> Columns:
    """Density times volume. The density of a point is its mass."""
    if "mass" in columns:
        return {"mass": columns["mass"]}
    if "diameter" not in columns and "ellipsoidflag" not in names:
        return {}
    cubes = columns.get("diameter", np.zeros(len(columns["type"]))) ** 3
    if "Ellipsoids" in sections:
        shapes = np.loadtxt(sections["Ellipsoids"], usecols=range(4), ndmin=2)
        rows = rows_of(shapes[:, 0], columns["id"], "the ellipsoid {:.0f} is not among the atoms")
        cubes[rows] = shapes[:, 1:].prod(axis=1)
    return {"mass": columns["density"] * np.where(cubes > 0, cubes * np.pi / 6, 1)}
