"""What a file says of its atoms, and the masses and groups that follow from it."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.runtime.arrays import Floats, Integers
from periclust.trajectory.libraries import library, quietly


class Atoms:
    """Arrays under MDAnalysis's names: ids, names, types, elements, masses, resids, molnums."""

    def __init__(self, n_atoms: int, **columns: Any) -> None:
        self.n_atoms, self.columns = n_atoms, columns

    def is_like(self, other: "Atoms") -> bool:
        return self is other or (
            (self.n_atoms, self.columns.keys()) == (other.n_atoms, other.columns.keys())
            and all(np.array_equal(own, other.columns[name]) for name, own in self.columns.items())
        )

    def get(self, name: str) -> Any:
        return self.columns.get(name)

    @cached_property
    def universe(self) -> Any:
        """One without coordinates, for selections."""
        numbers, residues = np.unique(
            self.columns.get("molnums", np.zeros(self.n_atoms, int)), return_inverse=True
        )
        universe = library("MDAnalysis").Universe.empty(
            self.n_atoms, len(numbers), atom_resindex=residues
        )
        for name in self.columns.keys() - {"molnums"}:
            universe.add_TopologyAttr(name, self.columns[name])
        for name in ("resids", "molnums") if "molnums" in self.columns else ():
            universe.add_TopologyAttr(name, numbers)
        return universe

    def groups(self, by: str) -> Integers:
        if (molecules := self.get("molnums")) is None:
            raise InputError(f"the file does not say which {by} each atom is in")
        # LAMMPS gives molecule 0 to atoms that are in none.
        return np.where(molecules == 0, -1 - np.arange(self.n_atoms), molecules)

    def names(self) -> Any:
        return next(
            (v for v in map(self.get, ("names", "elements", "types")) if v is not None), None
        )

    def masses(self, rule: Any, rows: Any) -> tuple[Floats | None, str]:
        """The masses of some rows, and where they are from."""
        if isinstance(rule, Mapping):
            return self._masses_by_name(rule, rows), "as given"
        if rule == "guess":
            guesser = library("MDAnalysis.guesser").DefaultGuesser(None)
            with quietly():
                guesses = {
                    name: guesser.get_atom_mass(guesser.guess_atom_element(name))
                    for name in set(() if self.names() is None else self.names()[rows])
                }
            known = {name: mass for name, mass in guesses.items() if mass > 0}
            return self._masses_by_name(known, rows), "guessed from the names"
        if rule == "file" and (masses := self.get("masses")) is not None:
            return masses[rows], "from the file"
        if rule == "file" and (elements := self.get("elements")) is not None:
            table = library("ase.data")
            symbols, codes = np.unique(elements[rows], return_inverse=True)
            numbers = [table.atomic_numbers.get(symbol.capitalize(), 0) for symbol in symbols]
            if all(numbers):
                return table.atomic_masses[numbers][codes], "those of the elements"
        return None, "all equal"

    def _masses_by_name(self, given: Mapping[Any, float], rows: Any) -> Floats:
        if self.names() is None:
            raise InputError("the file gives its atoms no names or types to look masses up by")
        masses: Floats = np.full(self.n_atoms, np.nan)[rows]
        for column in map(self.get, ("types", "elements", "names")):
            for name, mass in given.items() if column is not None else ():
                masses[column[rows] == str(name)] = checks.positive_number(mass, "A mass")
        if (is_missing := np.isnan(masses)).any():
            raise InputError(f"there is no mass for {str(self.names()[rows][is_missing][0])!r}")
        return masses


class Topology(Atoms):
    """Atoms as MDAnalysis reads them, with nothing guessed."""

    def __init__(self, path: Path) -> None:
        parser = library("MDAnalysis.topology.core").get_parser_for(str(path))
        with quietly(), parser(str(path)) as file:
            self.universe = library("MDAnalysis").Universe(file.parse(), to_guess=())
        atoms = self.universe.atoms
        names = (name for name in ("names", "types", "elements", "masses") if hasattr(atoms, name))
        # Serial numbers in GRO and PDB files start again at 100,000, so rows serve as ids.
        columns = {name: getattr(atoms, name) for name in names} | {"ids": atoms.ix + 1}
        super().__init__(len(atoms), **columns)
        self._is_pdb = ".pdb" in path.name.lower()

    def groups(self, by: str) -> Integers:
        atoms = self.universe.atoms
        if by == "residue" and hasattr(atoms, "resids"):
            return np.asarray(atoms.resindices)
        if by == "molecule" and hasattr(atoms, "molnums"):
            return np.asarray(atoms.molnums)
        # A PDB file lists the bonds of unusual residues only.
        if by == "molecule" and not self._is_pdb and len(getattr(atoms, "bonds", ())):
            return np.asarray(atoms.fragindices)
        advice = "; group by residue, or give a topology with bonds (TPR, PSF)" * (by == "molecule")
        raise InputError(f"the file does not say which {by} each atom is in{advice}")
