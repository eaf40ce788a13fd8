"""Data files in each atom style, and dumps beside them."""

import numpy as np
import pytest

from periclust import Box
from periclust.errors import InputError
from periclust.io.simulation import is_simulation, read_frame
from periclust.trajectory import read

BOUNDS = "0 10 xlo xhi\n0 10 ylo yhi\n0 10 zlo zhi\n"
POSITIONS = [[1.5, 2.25, 3.5], [9.5, 0.75, 4.5], [5.5, 6.25, 7.5]]
TYPES, MOLECULES = [2, 1, 2], [7, 7, 0]
# The lines of each style as the manual of read_data gives them, and whether it can be told unsaid.
STYLES = {
    "angle": ("{mol} {type} {xyz}", True),
    "atomic": ("{type} {xyz}", True),
    "body": ("{type} 0 2.5 {xyz}", True),
    "bond": ("{mol} {type} {xyz}", True),
    "bpm/sphere": ("{mol} {type} 0.5 2.5 {xyz}", True),
    "charge": ("{type} -0.5 {xyz}", True),
    "dielectric": ("{type} -0.5 {xyz} 0.0 0.0 1.0 1.5 1.5 1.5 1.5 0.5", True),
    "dipole": ("{type} -0.5 {xyz} 0.5 0.5 0.25", True),
    "dpd": ("{type} 300.5 {xyz}", True),
    "edpd": ("{type} 1.5 2.5 {xyz}", True),
    "electron": ("{type} -0.5 -1 2.5 {xyz}", True),
    "ellipsoid": ("{type} 0 2.5 {xyz}", True),
    "full": ("{mol} {type} -0.5 {xyz}", True),
    "full/kk": ("{mol} {type} -0.5 {xyz}", True),
    "hybrid": ("{type} {xyz} -0.5 {mol} 0.5", False),
    "hybrid charge bond": ("{type} {xyz} -0.5 {mol}", False),
    "line": ("{mol} {type} 0 2.5 {xyz}", True),
    "mdpd": ("{type} 2.5 {xyz}", True),
    "molecular": ("{mol} {type} {xyz}", True),
    "peri": ("{type} 0.5 2.5 {xyz}", True),
    "rheo": ("{type} 0 2.5 {xyz}", True),
    "smd": ("{type} {mol} 0.5 2.5 0.5 0.5 -1.5 -1.5 -1.5 {xyz}", False),
    "sph": ("{type} 1000.5 0.5 1.5 {xyz}", True),
    "sphere": ("{type} 0.5 2.5 {xyz}", True),
    "spin": ("{type} {xyz} 0.0 -0.6 0.8 2.5", True),
    "tdpd": ("{type} {xyz} -0.5 -0.5", False),
    "template": ("{type} {mol} 1 1 {xyz}", False),
    "tri": ("{mol} {type} 0 2.5 {xyz}", True),
}


def data(atoms, style="atomic", header=BOUNDS, sections=""):
    lines = "".join(f"{line}\n" for line in atoms)
    comment = f" # {style}" if style else ""
    counts = f"{len(atoms)} atoms\n2 atom types"
    return f"title\n\n{counts}\n{header}\nAtoms{comment}\n\n{lines}\n{sections}"


def lines_of(layout):
    rows = enumerate(zip(TYPES, MOLECULES, POSITIONS, strict=True), 1)
    return [
        f"{10 * row} " + layout.format(type=type_, mol=mol, xyz=" ".join(map(str, xyz)))
        for row, (type_, mol, xyz) in rows
    ][::-1]


def dump(rows, columns):
    head = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS pp pp pp\n"
    return head + "0 10\n" * 3 + f"ITEM: ATOMS {columns}\n" + "".join(f"{row}\n" for row in rows)


def assert_are_the_atoms(columns):
    assert (columns["id"].tolist(), columns["type"].tolist()) == ([10, 20, 30], TYPES)
    assert np.column_stack([columns[axis] for axis in "xyz"]).tolist() == POSITIONS


@pytest.mark.parametrize("ending", ["", " 0 -1 2", " 0 -1 2 # remark"])
@pytest.mark.parametrize("style", STYLES)
def test_each_atom_style(saved, style, ending):
    layout, can_be_told = STYLES[style]
    path = saved(data(lines_of(layout + ending), style), "data.melt")
    assert is_simulation(path)
    columns = read_frame(path, None).columns
    assert_are_the_atoms(columns)
    if "{mol}" in layout and style != "hybrid":
        assert columns["mol"].tolist() == MOLECULES
    if can_be_told and not ending:
        found = read_frame(saved(data(lines_of(layout), None)), None)
        assert_are_the_atoms(found.columns)
        assert "states no atom style" in " ".join(found.notes)


@pytest.mark.parametrize("style", ["atomic", "charge", "molecular", "full", "sphere", "dipole"])
def test_image_flags_do_not_hide_a_common_style(saved, style):
    text = data(lines_of(STYLES[style][0] + " 0 -1 2"), None)
    assert_are_the_atoms(read_frame(saved(text), None).columns)


def test_an_unsaid_style_is_told_by_the_other_sections_or_refused(saved):
    lines = ["1 1 2 1 1 1", "2 1 1 2 2 2"]
    with pytest.raises(InputError, match=r"may be charge or molecular.*'Atoms # charge'"):
        read_frame(saved(data(lines, None)), None)
    text = data(lines, None, "1 bonds\n" + BOUNDS, "Bonds\n\n1 1 1 2\n")
    assert read_frame(saved(text), None).columns["type"].tolist() == [2, 1]
    text = data(["1 1 2 0.5 1 1 1"], None, sections="Masses\n\n1 3\n2 4\n")  # spheres have none
    assert read_frame(saved(text), None).columns["mass"].tolist() == [4]


def test_masses_of_spheres_and_ellipsoids_follow_from_their_density(saved):
    spheres = data(["1 1 2 3 1 1 1", "2 1 0 3 2 2 2"], "sphere")
    ellipsoids = data(
        ["1 1 1 3 1 1 1", "2 1 0 3 2 2 2"],
        "ellipsoid",
        "1 ellipsoids\n" + BOUNDS,
        "Ellipsoids\n\n1 1 2 4 1 0 0 0\n",
    )
    for text in (spheres, ellipsoids):
        assert read_frame(saved(text), None).columns["mass"] == pytest.approx([4 * np.pi, 3])


@pytest.mark.parametrize(
    ("header", "box"),
    [
        (
            "-1 9 xlo xhi\n0 8 ylo yhi\n2 8 zlo zhi\n-3 2 1 xy xz yz\n",
            Box.from_vectors([[10, 0, 0], [-3, 8, 0], [2, 1, 6]], origin=[-1, 0, 2]),
        ),
        (
            "4 4 0 avec\n-4 4 1 bvec\n1 0 6 cvec\n1 2 3 abc origin\n",
            Box.from_vectors([[4, 4, 0], [-4, 4, 1], [1, 0, 6]], origin=[1, 2, 3]),
        ),
        ("0 9 xlo xhi # remark\n0 8 ylo yhi\n", Box.from_vectors(np.diag([9, 8]))),
        ("0 9 xlo xhi\n0 8 ylo yhi\n-0.5 0.5 zlo zhi\n", Box.from_vectors(np.diag([9, 8]))),
    ],
)
def test_the_cell_of_a_data_file(saved, header, box):
    assert read_frame(saved(data(["1 1 1 1 0"], header=header)), None).box == box


def test_the_general_triclinic_cell_of_a_dump(saved):
    text = dump(["1 0.5 0.5 0"], "id xs ys zs").replace("pp pp pp", "abc origin pp pp ff")
    (frame,) = read(saved(text.replace("0 10\n" * 3, "4 4 0 1\n-4 4 1 2\n1 0 6 3\n")))
    assert frame.box == Box.from_vectors([[4, 4, 0], [-4, 4, 1], [1, 0, 6]], [1, 1, 0], [1, 2, 3])
    assert frame.positions.tolist() == [[1, 6, 3.5]]


LABELLED = data(
    ["1 head 1 1 1", "2 2 2 2 2", "3 tail 3 3 3"],
    header=BOUNDS + "\nAtom Type Labels\n\n1 head\n2 tail\n\nMasses\n\nhead 3\n2 4 # tail\n",
)


@pytest.mark.parametrize("select", ["type tail", "type 2", "(type t* 9) and id 2 3", "name tail"])
def test_a_type_goes_by_its_number_and_by_its_label(saved, select):
    (frame,) = read(saved(LABELLED, "a.data"), select=select)
    assert (frame.ids.tolist(), frame.masses.tolist()) == ([2, 3], [4, 4])


@pytest.mark.parametrize(
    ("column", "types"), [("type", "2 1"), ("type", "tail head"), ("typelabel", "tail head")]
)
def test_a_dump_of_some_atoms_changes_their_types_and_so_their_masses(saved, column, types):
    rows = [f"{id_} {type_} 1 1 1" for id_, type_ in zip((1, 3), types.split(), strict=True)]
    files = saved(LABELLED, "a.data"), saved(dump(rows[::-1], f"id {column} x y z"))
    (frame,) = read(*files)
    assert (frame.masses.tolist(), frame.names.tolist()) == ([4, 3], ["tail", "head"])
    assert next(read(*files, select="type 1")).ids.tolist() == [3]


def test_a_type_may_first_appear_in_a_later_frame(saved):
    path = saved(dump(["1 1 1 1 1"], "id type x y z") + dump(["1 2 1 1 1"], "id type x y z"))
    frames = list(read(path, select="type 2", masses={1: 1, 2: 5}))
    assert [frame.masses.tolist() for frame in frames] == [[], [5]]
    assert frames[-1].units.notes == ()


@pytest.mark.parametrize(
    ("by", "expected"), [("residue", [0, 0, 1, 2, 3, 4]), ("molecule", [0, 0, 0, 1, 2, 1])]
)
def test_residues_are_the_molecule_numbers_and_bonds_join_them(saved, by, expected):
    lines = [f"{row} {mol} 1 1 1 1" for row, mol in enumerate([5, 5, 6, 0, 0, 0], 1)]
    text = data(lines, "bond", "2 bonds\n" + BOUNDS, "Bonds\n\n1 1 2 3\n2 1 4 6\n")
    groups = next(read(saved(text), by=by)).groups
    assert np.unique(groups, return_inverse=True)[1].tolist() == expected


def test_what_write_data_leaves_in_the_title_and_the_velocities(saved):
    text = data(["2 1 1 1 1", "1 1 2 2 2"], sections="Velocities\n\n2 4 5 6\n1 7 8 9\n")
    path = saved(text.replace("title", "LAMMPS data file, timestep = 50, units = real"))
    (frame,) = read(path)
    assert (frame.time, frame.units.length) == (50, "Å")
    assert read_frame(path, None).columns["vy"].tolist() == [8, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (data(["1 1 1 1 1"]).replace("1 atoms", "2 atoms"), "cut short: it announces 2 atoms"),
        (data(["1 1 1 1 1"] * 2).replace("2 atoms", "1 atoms"), "header is wrong"),
        (data(["1 1 1 1 1 1"], "bond", "1 bonds\n"), "announces 1 bonds"),
        (data(["1 1 1 1 1 1"], "bond", "1 bonds\n", "Bonds\n\n1 1 1 9\n"), "names the atom 9"),
        (data(["1 3 1 1 1"]), "no atom type '3'"),
        (data(["1 1 1 1 1", "2 1 1 1"]), "4 to 5 values"),
        (data(["1 1 1 1"], None), "no atom style"),
        ("ITEM: TIMESTEP\n0\nITEM: NUMBER OF ENTRIES\n0\n", "dump of entries"),
    ],
)
def test_a_damaged_file_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_frame(saved(text), None)
