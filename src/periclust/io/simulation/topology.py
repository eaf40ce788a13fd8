"""Atoms as MDAnalysis parses them, and frames whose atoms are described by another file."""

from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.io.simulation.atoms import Atoms, rows_of
from periclust.io.simulation.lammps_data import columns_by_type
from periclust.io.simulation.libraries import library, quietly
from periclust.io.simulation.text import unpacked

_ATTRIBUTES = {
    "type": "types",
    "name": "names",
    "element": "elements",
    "resname": "resnames",
    "resid": "resids",
    "mass": "masses",
    "charge": "charges",
}


def parse_file(path: Path) -> Atoms:
    with unpacked(path) as plain:
        return _parse(str(plain), None)


class FrameParser:
    """Parses the atoms of a text's frames, and again only if they change."""

    def __init__(self, format: str, identity: slice) -> None:
        self._format, self._identity = format, identity
        self._key, self._atoms = "", Atoms(0)

    def __call__(self, lines: list[str], before: str = "") -> Atoms:
        if (key := "".join([line[self._identity] for line in lines])) != self._key:
            text, name = StringIO(before + "".join(lines)), f"frame.{self._format}"
            stream = library("MDAnalysis.lib.util").NamedStream(text, name)
            self._key, self._atoms = key, _parse(stream, self._format)
        return self._atoms


def _parse(source: Any, format: str | None) -> Atoms:
    """With nothing guessed. Serial numbers start again at 100,000, so they are no ids."""
    parser = library("MDAnalysis.topology.core").get_parser_for(source, format)
    with quietly(), parser(source) as file:
        topology = file.parse()
        universe = library("MDAnalysis").Universe(topology, to_guess=())
    return atoms_of(universe)


def atoms_of(universe: Any) -> Atoms:
    atoms, topology = universe.atoms, universe._topology  # whose bonds need no objects made
    columns = {own: getattr(atoms, its) for own, its in _ATTRIBUTES.items() if hasattr(atoms, its)}
    if hasattr(atoms, "molnums"):
        columns["mol"] = atoms.molnums + 1
    bonds = topology.bonds.values if hasattr(topology, "bonds") else ()
    return Atoms(len(atoms), columns, np.array(bonds, np.int64) if bonds else None, None, universe)


def described_by(topology: Atoms, own: Atoms) -> Atoms:
    """The topology's atoms, with what a frame says of them: types and molecules can change."""
    if topology.by_type is not None and "id" in own.columns and "id" in topology.columns:
        complaint = "the topology has no atom with the id {}"
        topology = topology.only(rows_of(own.columns["id"], topology.columns["id"], complaint))
    if own.n_atoms != topology.n_atoms:
        raise InputError(f"it has {own.n_atoms:,} atoms, but the topology has {topology.n_atoms:,}")
    if own.universe is not None:  # names in narrow columns, which a topology knows better
        return topology
    columns = own.columns | topology.columns
    if (types := own.get("type", "typelabel")) is not None and _are_alike(types, topology):
        columns |= columns_by_type(types, topology.by_type or {})
    changing = own.columns.keys() & {"id", "mol", "mass", "typelabel"}
    return replace(topology, columns=columns | {name: own.columns[name] for name in changing})


def _are_alike(types: Any, topology: Atoms) -> bool:
    """Whether a frame's types are of the topology's kind, unlike numbers beside CHARMM's names."""
    own = set(types.tolist())
    known = {
        *topology.columns.get("type", ()),
        *(topology.by_type or {}).get("typelabel", {}).values(),
    }
    return bool(own & known) or all(map(str.isdecimal, own | known)) or not known
