"""The masses of atoms, by the rules of `--masses`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.elements import masses_of_elements
from periclust.io.simulation.libraries import library, quietly
from periclust.runtime.arrays import Floats

_KEYS = ("type", "typelabel", "species", "element", "name")  # a later one wins


def masses_of(atoms: Atoms, rule: Any, rows: Any) -> tuple[Floats | None, str]:
    """The masses of some rows, and where they are from."""
    if isinstance(rule, Mapping):
        return _by_name(atoms, rule, rows), "as given"
    if rule == "guess":
        guesser = library("MDAnalysis.guesser").DefaultGuesser(None)
        with quietly():
            guesses = {
                name: guesser.get_atom_mass(guesser.guess_atom_element(name))
                for name in set(() if atoms.names is None else atoms.names[rows])
            }
        known = {name: mass for name, mass in guesses.items() if mass > 0}
        return _by_name(atoms, known, rows), "guessed from the names"
    if rule == "file" and (masses := atoms.get("mass")) is not None:
        return _complete(masses[rows], atoms, rows), "from the file"
    has_elements = rule == "file" and atoms.elements is not None
    masses = masses_of_elements(atoms.elements[rows]) if has_elements else None
    return masses, "all equal" if masses is None else "those of the elements"


def names_in_use(atoms: Atoms) -> set[str]:
    return {name for key in _KEYS if key in atoms.columns for name in atoms.columns[key].tolist()}


def _by_name(atoms: Atoms, given: Mapping[Any, float], rows: Any) -> Floats:
    if atoms.names is None:
        raise InputError("the file gives its atoms no names or types to look masses up by")
    masses: Floats = np.full(atoms.n_atoms, np.nan)[rows]
    for column in map(atoms.get, _KEYS):
        for name, mass in given.items() if column is not None else ():
            masses[column[rows] == str(name)] = checks.positive_number(mass, "A mass")
    return _complete(masses, atoms, rows)


def _complete(masses: Floats, atoms: Atoms, rows: Any) -> Floats:
    if (is_missing := np.isnan(masses)).any() and atoms.names is not None:
        name = str(atoms.names[rows][is_missing][0])
        raise InputError(f"there is no mass for {name!r}; give all with --masses")
    return masses
