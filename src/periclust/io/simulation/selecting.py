"""Selections in MDAnalysis's language, on the atoms of any format."""

import re
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import in_space
from periclust.io.simulation.atoms import Atoms
from periclust.io.simulation.libraries import library, quietly
from periclust.io.simulation.snapshot import Snapshot
from periclust.runtime.arrays import Integers

_BY_DISTANCE = re.compile(r"\b(around|point|sphzone|sphlayer|isolayer|cyzone|cylayer)\b")
_BY_POSITION = re.compile(r"\b(prop|same\s+[xyz]|point|cyzone|cylayer)\b")
_BY_BONDS = re.compile(r"\b(bonded|fragment)\b")
_TYPES = re.compile(r"\btype(\s+(?!(and|or)\b)[^\s()]+)+")


class Selection:
    """Works out again only what can have changed since the last frame."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_dynamic = bool(_BY_DISTANCE.search(text) or _BY_POSITION.search(text))
        self._atoms: Atoms | None = None
        self._rows: Integers = np.empty(0, np.intp)

    def rows(self, snapshot: Snapshot) -> Integers:
        atoms = snapshot.atoms
        if not atoms.n_atoms:
            return np.empty(0, np.intp)
        if atoms is self._atoms and not self.is_dynamic:
            return self._rows
        with quietly():
            if atoms is not self._atoms:
                self._atoms, self._universe = atoms, self._universe_of(atoms)
                self._query = _with_labels(self.text, atoms)
            if self.is_dynamic:
                self._place_atoms(snapshot)
            try:
                self._rows = np.asarray(self._universe.select_atoms(self._query).ix)
            except Exception as error:  # its parser raises many kinds
                lacking = error.name if isinstance(error, AttributeError) else None
                cause = f"the file gives its atoms no {lacking}" if lacking else error
                raise InputError(f"cannot select {self.text!r}: {cause}") from None
        return self._rows

    def nothing_found(self) -> str:
        return f"the selection {self.text!r} matches no atom"

    def _universe_of(self, atoms: Atoms) -> Any:
        columns = {"types": atoms.get("typelabel", "type"), "masses": atoms.get("mass")}
        if (universe := atoms.universe) is None:
            molecules = atoms.get("mol", "body")
            numbers, residues = np.unique(
                np.zeros(atoms.n_atoms, int) if molecules is None else molecules,
                return_inverse=True,
            )
            universe = library("MDAnalysis").Universe.empty(
                atoms.n_atoms, len(numbers), atom_resindex=residues
            )
            columns |= {
                "ids": atoms.columns.get("id", np.arange(1, atoms.n_atoms + 1)),
                "types": atoms.types if atoms.types is not None else atoms.names,
                "names": atoms.names,
                "elements": atoms.elements,
                "charges": atoms.get("charge", "q"),
                "bonds": atoms.bonds if _BY_BONDS.search(self.text) else None,
            }
            if molecules is not None:
                columns |= {"resids": numbers, "molnums": numbers}
        for name, values in columns.items():
            if values is not None:
                universe.add_TopologyAttr(name, values.tolist())
        return universe

    def _place_atoms(self, snapshot: Snapshot) -> None:
        """MDAnalysis knows a cell only by its lengths and angles, and all its sides repeat."""
        positions, dimensions = snapshot.positions, None
        vectors, periodic, _ = in_space(snapshot.box)
        if periodic.any() and _BY_DISTANCE.search(self.text):
            # An open side becomes one that is too long for any image to be nearer.
            across = np.linalg.svd(vectors[periodic])[2][periodic.sum() :]
            across *= np.sign(across.sum(axis=1, keepdims=True) + 1e-9)
            length = 2 * np.ptp(positions, axis=0).sum() + np.abs(vectors).sum()
            vectors[~periodic] = length * across[np.abs(across).argmax(axis=1).argsort()]
            geometry = library("MDAnalysis.lib.mdamath")
            dimensions = geometry.triclinic_box(*vectors)
            turn = np.linalg.solve(vectors, geometry.triclinic_vectors(dimensions, float))
            if not np.allclose(turn, np.eye(3), atol=1e-4):
                if _BY_POSITION.search(self.text):
                    raise InputError(
                        "MDAnalysis cannot select by both distance and position in a turned cell"
                    )
                positions = positions @ turn
        self._universe.load_new(positions[None].astype(np.float32), dimensions=dimensions)


def _with_labels(text: str, atoms: Atoms) -> str:
    """Where types have labels, their numbers stand for those. No label starts with a digit."""
    if not {"type", "typelabel"} <= atoms.columns.keys():
        return text
    labels = dict(zip(atoms.columns["type"], atoms.columns["typelabel"], strict=True))
    return _TYPES.sub(lambda run: " ".join(labels.get(w, w) for w in run[0].split()), text)
