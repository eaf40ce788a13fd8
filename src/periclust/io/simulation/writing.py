"""Writes frames as extended XYZ, GRO, XTC or a LAMMPS dump."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.box import Box, in_space
from periclust.io.simulation.atoms import Columns, looked_up
from periclust.io.simulation.elements import UNKNOWN, symbols_of
from periclust.io.simulation.gromacs import ANGSTROMS_PER_NM, CELL_ORDER
from periclust.io.simulation.libraries import library
from periclust.runtime.arrays import Flags, Floats, Integers

_GRO_WRAP = 100_000  # its numbers have five digits
_INDEX_LINE = 15  # numbers


class Picture(NamedTuple):
    """A frame to write."""

    positions: Floats
    box: Box
    time: float
    step: int
    ids: Integers
    names: Any
    elements: Any
    clusters: Integers
    tracks: Integers
    others: Columns  # type, mol, resid and resname, if they are known

    def in_space(self) -> tuple[Floats, Floats, Flags, Floats]:
        """Positions, vectors, flags and origin. The atoms give an open axis its length."""
        n_atoms, n_axes = self.positions.shape
        if n_axes > 3:
            raise InputError(f"A file of atoms holds at most 3 dimensions, not {n_axes}.")
        positions = np.zeros((n_atoms, 3))
        positions[:, :n_axes] = self.positions
        vectors, periodic, origin = in_space(self.box, n_axes)
        low, high = (positions.min(axis=0), positions.max(axis=0)) if n_atoms else np.zeros((2, 3))
        is_missing = ~vectors.any(axis=1)
        vectors[is_missing] = np.diag(np.maximum(high - low, 1.0))[is_missing]
        origin[is_missing] = low[is_missing]
        return positions, vectors, periodic, origin

    def upright(self) -> tuple[Floats, Floats, Flags, Floats]:
        """The same, turned so that the first vector lies along x and the second in the xy plane."""
        positions, vectors, periodic, origin = self.in_space()
        if np.linalg.det(vectors) < 0:  # the same lattice; a reflection would not be the same atoms
            origin, vectors = origin + vectors[2], vectors * [[1], [1], [-1]]
        turn, triangle = np.linalg.qr(vectors.T)
        turn = turn * np.sign(np.diag(triangle))
        return positions @ turn, np.tril(vectors @ turn), periodic, origin @ turn

    def in_nanometres(self) -> tuple[Floats, Floats]:
        """GROMACS has no origin, and gives an open axis no length."""
        positions, vectors, periodic, origin = self.upright()
        corner = np.where(periodic, origin, 0)
        positions, vectors = positions - corner, vectors * periodic[:, None]
        return positions / ANGSTROMS_PER_NM, vectors / ANGSTROMS_PER_NM

    def words(self) -> Any:
        """The names, without blanks."""
        words = {name: "_".join(name.split()) or UNKNOWN for name in set(self.names.tolist())}
        return looked_up(self.names, words, UNKNOWN)


def xyz_parts(picture: Picture) -> tuple[str, Columns]:
    """The two header lines and the atoms of a frame of extended XYZ."""
    positions, vectors, periodic, origin = picture.in_space()
    header = (
        f'{len(positions)}\nLattice="{_spaced(vectors)}" Origin="{_spaced(origin)}" '
        f'pbc="{_spaced(np.where(periodic, "T", "F"))}" Time={picture.time} '
        "Properties=species:S:1:pos:R:3:id:I:1:cluster:I:1:track:I:1:name:S:1\n"
    )
    return header, {
        "species": symbols_of(picture.elements),
        **dict(zip("xyz", positions.T, strict=True)),
        "id": picture.ids,
        "cluster": picture.clusters,
        "track": picture.tracks,
        "name": picture.words(),
    }


def _xyz_text(picture: Picture) -> str:
    header, atoms = xyz_parts(picture)
    return header + _lines("%s %.12g %.12g %.12g %d %d %d %s\n", *atoms.values())


def _gro_text(picture: Picture) -> str:
    """Without residues, each cluster is one."""
    positions, vectors = picture.in_nanometres()
    if positions.size and not -999.9995 < positions.min() <= positions.max() < 9999.9995:
        raise InputError("GRO has no room for coordinates this large; write .extxyz or .xtc")
    residues = picture.others.get("resid", picture.others.get("mol", picture.clusters + 1))
    labels = picture.others.get("resname", np.full(len(positions), "MOL"))
    columns = residues % _GRO_WRAP, labels, picture.words(), picture.ids % _GRO_WRAP, *positions.T
    cell = vectors.ravel()[CELL_ORDER[: 9 if np.tril(vectors, -1).any() else 3]]
    atoms = _lines("%5d%-5.5s%5.5s%5d%8.3f%8.3f%8.3f\n", *columns)
    sides = "".join(f" {side:9.5f}" for side in cell)
    return f"Whole clusters t= {picture.time}\n{len(positions)}\n{atoms}{sides}\n"


def _dump_text(numbers: dict[str, int], picture: Picture) -> str:
    """Types that are words get `numbers` in the order in which they are met."""
    positions, vectors, periodic, origin = picture.upright()
    tilts = np.tril(vectors, -1)
    bounds = [origin + tilts.clip(max=0).sum(0), origin + np.diag(vectors) + tilts.clip(0).sum(0)]
    bounds += [tilts[np.tril_indices(3, -1)]] if tilts.any() else []
    types = np.asarray(picture.others.get("type", picture.names), str)
    if not all(map(str.isdecimal, distinct := dict.fromkeys(types.tolist()))):
        for word in distinct:
            numbers.setdefault(word, len(numbers) + 1)
        types = looked_up(types, numbers)
    atoms = {"id": picture.ids, "type": types, "mol": picture.others.get("mol")}
    symbols = symbols_of(picture.elements)
    atoms |= {"element": None if (symbols == UNKNOWN).any() else symbols}
    atoms |= dict(zip("xyz", positions.T, strict=True))
    atoms |= {"cluster": picture.clusters, "track": picture.tracks}
    atoms = {name: values for name, values in atoms.items() if values is not None}
    return (
        f"ITEM: TIMESTEP\n{picture.step}\nITEM: NUMBER OF ATOMS\n{len(positions)}\n"
        f"ITEM: BOX BOUNDS {'xy xz yz ' * (len(bounds) > 2)}"
        f"{_spaced(np.where(periodic, 'pp', 'ff'))}\n"
        + "".join(f"{_spaced(row)}\n" for row in np.transpose(bounds))
        + f"ITEM: ATOMS {' '.join(atoms)}\n"
        + _lines(" ".join("%.12g" if n in "xyz" else "%s" for n in atoms) + "\n", *atoms.values())
    )


@contextmanager
def _text_writer(text_of: Callable[[Picture], str], path: Path) -> Iterator[Any]:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        yield lambda picture: file.write(text_of(picture))


@contextmanager
def _xtc_writer(path: Path) -> Iterator[Any]:
    def write(picture: Picture) -> None:
        if counts.setdefault("atoms", len(picture.ids)) != len(picture.ids):
            raise InputError("XTC needs as many atoms in every frame; write .extxyz or a dump")
        file.write(*picture.in_nanometres(), picture.step % 2**31, picture.time, 1000.0)

    counts: dict[str, int] = {}
    with library("MDAnalysis.lib.formats.libmdaxdr").XTCFile(str(path), "w") as file:
        yield write


FRAME_FORMATS = (".extxyz", ".xyz", ".gro", ".xtc", ".lammpstrj", ".dump")


def frame_writer(path: Path) -> Any:
    """A context that gives a function to write the next `Picture` with."""
    if path.suffix == ".xtc":
        return _xtc_writer(path)
    texts = {".extxyz": _xyz_text, ".xyz": _xyz_text, ".gro": _gro_text}
    return _text_writer(texts.get(path.suffix) or partial(_dump_text, {}), path)


def write_index(path: Path, ids: Integers, labels: Integers) -> None:
    """A group of GROMACS for each cluster."""
    order = labels.argsort(kind="stable")
    groups = np.split(ids[order], labels[order].searchsorted(range(labels.max(initial=-1) + 1)))
    with path.open("w", newline="\n") as file:
        for label, members in enumerate(groups[1:]):
            file.write(f"[ cluster_{label} ]\n")
            for start in range(0, len(members), _INDEX_LINE):
                file.write(_spaced(members[start : start + _INDEX_LINE]) + "\n")


def _lines(layout: str, *columns: Any) -> str:
    return "".join(map(layout.__mod__, zip(*(own.tolist() for own in columns), strict=True)))


def _spaced(values: Any) -> str:
    return " ".join(map(str, values.ravel().tolist()))
