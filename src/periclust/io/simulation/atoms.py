"""What a file says of its atoms apart from their places, and the molecules that follow from it."""

from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Integers

Columns: TypeAlias = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Atoms:
    """Columns with a meaning: id, type, typelabel, name, element, species, mass, mol and body."""

    n_atoms: int
    columns: Columns = field(default_factory=dict)
    bonds: Integers | None = None  # two rows of the atoms each
    by_type: dict[str, dict[str, Any]] | None = None  # in a data file: columns that the type sets
    universe: Any = None  # if MDAnalysis read them

    def is_like(self, other: "Atoms") -> bool:
        return self is other or (
            (self.n_atoms, self.columns.keys()) == (other.n_atoms, other.columns.keys())
            and (self.by_type, self.universe) == (other.by_type, other.universe)
            and all(np.array_equal(own, other.columns[name]) for name, own in self.columns.items())
            and np.array_equal(self.bonds, other.bonds)  # type: ignore[arg-type]
        )

    def get(self, *names: str) -> Any:
        """The first of these columns that there is."""
        return next((self.columns[name] for name in names if name in self.columns), None)

    @property
    def types(self) -> Any:
        return self.get("typelabel", "type", "species", "element")

    @property
    def names(self) -> Any:
        return self.get("name", "species", "typelabel", "element", "type")

    @property
    def elements(self) -> Any:
        return self.get("element", "species")

    def only(self, rows: Integers) -> "Atoms":
        """Some of the atoms, and the bonds between those."""
        bonds = self.bonds
        if bonds is not None:
            new_rows = np.full(self.n_atoms, -1)
            new_rows[rows] = np.arange(len(rows))
            bonds = new_rows[bonds]
            bonds = bonds[(bonds >= 0).all(axis=1)]
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, n_atoms=len(rows), columns=columns, bonds=bonds, universe=None)

    def groups(self, by: str) -> Integers:
        """A number for each atom, which it shares with the rest of its residue or molecule."""
        if by == "residue" and "resid" in self.columns:
            return np.asarray(self.universe.atoms.resindices)
        bonds = self.bonds if by == "molecule" else None
        if (numbers := self.get("mol", "body")) is None:
            if bonds is not None:
                return self._fragments(bonds)
            advice = "; group by residue, or give a topology with bonds (TPR, PSF)"
            raise InputError(
                f"the file does not say which {by} each atom is in"
                + advice * ("resid" in self.columns)
            )
        # LAMMPS gives molecule 0, and HOOMD body -1, to atoms that are in none.
        is_free, rows = numbers == (0 if "mol" in self.columns else -1), np.arange(self.n_atoms)
        _, firsts, codes = np.unique(numbers, return_index=True, return_inverse=True)
        groups = np.where(is_free, rows, firsts[codes])
        if bonds is None:
            return groups
        # Bonds join too: many data files number the residues of a protein as molecules.
        return self._fragments(np.concatenate([bonds, np.column_stack([rows, groups])]))

    def _fragments(self, bonds: Integers) -> Integers:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        graph = coo_array((np.ones(len(bonds)), tuple(bonds.T)), (self.n_atoms, self.n_atoms))
        return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def rows_of(ids: Integers, sorted_ids: Integers, complaint: str) -> Integers:
    """Where each id is. `complaint` has a field for one that is nowhere."""
    if not (is_known := np.isin(ids, sorted_ids)).all():
        raise InputError(complaint.format(ids[~is_known][0]))
    return sorted_ids.searchsorted(ids)


def looked_up(keys: Any, table: dict[str, Any], default: Any = None) -> Any:
    """The table's value for each key. Without a default, an unknown key stands for itself."""
    words = keys.tolist()
    values = map(table.get, words, words if default is None else repeat(default))
    return np.array(list(values), float if isinstance(default, float) else object)
