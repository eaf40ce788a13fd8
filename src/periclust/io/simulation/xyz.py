"""XYZ and extended XYZ. ASE refuses species like "1", a Lattice in brackets and D exponents."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import NO_CELL, Box, of_vectors
from periclust.io.simulation.atoms import Atoms, Columns
from periclust.io.simulation.elements import symbols_of_numbers
from periclust.io.simulation.snapshot import (
    OWN_UNIT,
    Entries,
    Entry,
    Snapshot,
    Units,
    component_names,
)
from periclust.io.simulation.text import (
    Fields,
    number,
    open_text,
    parse_atoms,
    parse_untyped,
    share_read,
    take,
    take_atoms,
)

_VALUE = r""""(?:\\.|[^"\\])*"|'[^']*'|\{[^}]*\}|\[(?:[^][]|\[[^][]*\])*\]|[^\s"]+"""
_PAIR = re.compile(rf"""["']?([\w-]+)["']?\s*=\s*({_VALUE})""")
_WORD = re.compile(r"""[^][\s,;"'{}]+""")
_STEP = re.compile(r"\bTimestep: (\d+)")  # as LAMMPS writes it
_KINDS = {"S": object, "L": object, "I": np.int64, "R": float}
# By name in lower case: the column's meaning, and the types under which it has that meaning.
_MEANINGS = {
    "id": ("id", "I"),
    "species": ("species", "SI"),
    "element": ("element", "S"),
    "z": ("Z", "I"),
    "type": ("type", "SI"),
    "name": ("name", "S"),
    "mass": ("mass", "RI"),
    "masses": ("mass", "RI"),
    "mol": ("mol", "I"),
    "mol-id": ("mol", "I"),
    "molecule": ("mol", "I"),
}


def entries(path: Path) -> Entries:
    with open_text(path) as file:
        for line in filter(str.strip, file):
            if not line.strip().isdecimal():
                raise InputError(f"expected the number of atoms, not {line[:40].strip()!r}")
            (comment,), lines = take(file, 1), take_atoms(file, int(line))
            yield Entry(share_read(file), partial(_parse, comment, lines))


def _parse(comment: str, lines: list[str]) -> Snapshot:
    keys = {key.lower(): _WORD.findall(value) for key, value in _PAIR.findall(comment)}
    properties = "".join(keys.get("properties", ()))
    known, others, n_fields = _fields(properties or "species:S:1:pos:R:3")
    columns = parse_atoms(lines, known, n_fields, quotechar='"')
    positions, is_flat = np.zeros((len(lines), 3)), "z" not in known
    for column, axis in enumerate("xy" if is_flat else "xyz"):
        positions[:, column] = columns.pop(axis)
    if "Z" in columns:
        columns["element"] = symbols_of_numbers(columns["Z"])

    def other_columns() -> Columns:
        if not properties:
            return parse_untyped(lines, list(known), known)
        key = {"id": known["id"]} if "id" in known else {}
        return parse_atoms(lines, key | others, n_fields, quotechar='"')

    time, time_unit = _time(keys, comment)
    return Snapshot(
        positions,
        _cell(keys, is_flat),
        time,
        Units(f"{OWN_UNIT} (Å by convention)", time_unit),
        Atoms(len(lines), columns),
        other_columns,
    )


def _fields(properties: str) -> tuple[Fields, Fields, int]:
    """Those with a meaning, the others, and how many a line has."""
    if not re.fullmatch(r"([^:]+:[SLIR]:\d+(:|$))+", properties, re.IGNORECASE):
        raise InputError(f"Properties must be triples such as pos:R:3, not {properties[:60]!r}")
    known: Fields = {}
    others: Fields = {}
    place = 0
    for name, code, digits in re.findall(r"([^:]+):(\w):(\d+)", properties):
        code, width = code.upper(), int(digits)
        meaning, codes = _MEANINGS.get(name.lower(), ("", ""))
        if name.lower() in ("pos", "positions") and width in (2, 3):
            known |= {axis: (place + offset, float) for offset, axis in enumerate("xyz"[:width])}
        else:
            if width == 1 and code in codes:
                kind: Any = object if "S" in codes else _KINDS[codes[0]]
                known[meaning] = place, kind
            if name not in known:
                parts = enumerate(component_names(name, width), place)
                others |= {part: (offset, _KINDS[code]) for offset, part in parts}
        place += width
    if "x" not in known:
        raise InputError("Properties has no pos with two or three components")
    return known, others, place


def _cell(keys: dict[str, list[str]], is_flat: bool) -> Box:
    """The vectors follow one another, or are the rows of a matrix; or only the sides are given."""
    if "lattice" not in keys:
        return NO_CELL
    values, vectors = _numbers(keys, "lattice", (9, 3, 4) if is_flat else (9, 3)), np.zeros((3, 3))
    side = 2 if len(values) == 4 else 3
    vectors[:side, :side] = np.diag(values) if len(values) == 3 else values.reshape(side, side)
    flags = [word.lower().strip(".") for word in keys.get("pbc", "T")]
    if len(flags) not in (1, 2, 3) or set(flags) - {"t", "true", "1", "f", "false", "0"}:
        raise InputError(f"pbc must be three of T and F, not {' '.join(keys['pbc'])!r}")
    periodic = np.resize([flag[0] in "t1" for flag in flags], 3) & [True, True, not is_flat]
    origin = _numbers(keys, "origin", (3,)) if len(keys.get("origin", ())) == 3 else 0.0
    return of_vectors(vectors, periodic, origin)


def _numbers(keys: dict[str, list[str]], key: str, counts: tuple[int, ...]) -> Any:
    if len(keys[key]) not in counts:
        raise InputError(f"{key.title()} needs {counts[0]} numbers, not {' '.join(keys[key])!r}")
    return np.array([number(word) for word in keys[key]])


def _time(keys: dict[str, list[str]], comment: str) -> tuple[float | None, str]:
    steps = keys.get("timestep") or keys.get("step") or _STEP.findall(comment)
    for words, unit in (keys.get("time", []), ""), (list(filter(str.isdecimal, steps)), "steps"):
        try:
            (time,) = map(number, words)
        except ValueError:  # the comment may be free text
            continue
        return time, unit
    return None, ""
