"""The variants of GSD, VASP, DCD, PDB, Amber and XYZ files, and one frame as columns."""

import struct
import subprocess
import sys
from pathlib import Path

import freud
import gsd.hoomd
import numpy as np
import pytest
from scipy.io import netcdf_file
from xopen import xopen

from periclust import Box
from periclust.errors import InputError
from periclust.io.simulation import is_simulation, read_frame
from periclust.trajectory import follow, read

FILES = Path(__file__).parent.parent / "inputs" / "simulation"


def gsd_file(path, *frames):
    with gsd.hoomd.open(path, "w") as file:
        for given in frames:
            frame = gsd.hoomd.Frame()
            frame.configuration.box = given.pop("box", [10, 10, 10, 0, 0, 0])
            frame.log = given.pop("log", {})
            frame.bonds.group = given.pop("bonds", None)
            frame.bonds.N = len(frame.bonds.group or ())
            frame.particles.N = len(given["position"])
            vars(frame.particles).update({name: np.array(value) for name, value in given.items()})
            file.append(frame)
    return path


def on_x(*places):
    return [[x, 0.0, 0.0] for x in places]


@pytest.mark.parametrize("box", [[9, 10, 11, 0.75, -1.5, 0.25], [9, 10, 0, -1.25, 0, 0]])
def test_a_gsd_cell_wraps_as_freud_does(tmp_path, rng, box):
    points = rng.uniform(-30, 30, (50, 3)) * [1, 1, bool(box[2])]
    (frame,) = read(gsd_file(tmp_path / "a.gsd", {"box": box, "position": points}))
    expected = freud.Box.from_box(box).wrap(points)
    np.testing.assert_allclose(frame.box.wrap(frame.positions), expected, atol=1e-4)


def test_molecules_of_a_gsd_file_are_its_bodies_and_bonds(tmp_path):
    particles = {
        "position": on_x(-4, -2, 0, 2, 4, 4.5),
        "body": [0, 0, -1, -1, -2, -2],
        "mass": [1.0, 2, 3, 4, 5, 6],
    }
    path = gsd_file(tmp_path / "a.gsd", particles | {"bonds": [[1, 2]]})
    for by, weights in ("residue", [3, 3, 4, 11]), ("molecule", [6, 4, 11]):
        assert next(follow(read(path, by=by), 0.1)).clusters.shapes.weight.tolist() == weights


@pytest.mark.parametrize("select", [None, "type A"])
def test_no_track_goes_on_when_the_particles_of_a_gsd_file_change_in_number(tmp_path, select):
    path = gsd_file(tmp_path / "a.gsd", {"position": on_x(0, 3)}, {"position": on_x(3)})
    _, step = follow(read(path, select=select), 1)
    assert [event.kind for event in step.events] == ["death", "death", "birth"]


def test_columns_of_a_gsd_file(tmp_path):
    log = {"particles/pair/energies": np.array([7.0, 8]), "pressure": np.array([1.0])}
    given = {"position": on_x(0, 3), "velocity": on_x(5, 6), "diameter": [2.0, 3], "log": log}
    columns = read_frame(gsd_file(tmp_path / "a.gsd", given), None).columns
    found = [columns[name].tolist() for name in ("velocity_x", "diameter", "pair/energies")]
    assert found == [[5, 6], [2, 3], [7, 8]]
    assert "orientation_1" not in columns


CELL = "4 0 0\n1 4 0\n0 0 4\n"


@pytest.mark.parametrize(
    "text",
    [
        f"t\n2\n{CELL}Fe_pv/1a2b O\n1 1\nDirect\n0 0 0\n0.5 0.5 0.25\n",
        f"t\n-512\n{CELL}Fe O\n1 1 ! counts\ncart\n0 0 0\n2.5 2 1\n",
        f"\n2 2 2\n{CELL}Fe O\n1 1\nSelective dynamics\nK\n0 0 0 T T F\n2.5 2 1 F F F O\n",
        f"Fe O\n2.0D0 scale\n{CELL}1 1\nd\n0 0 0\n.5 .5 .25\n\n0.1 0.1 0.1\n0.1 0.1 0.1\n",
    ],
)
def test_the_ways_to_write_a_poscar(saved, text):
    path = saved(text, "relaxed.txt")
    assert is_simulation(path)
    (frame,) = read(path)
    np.testing.assert_allclose(frame.box.resolve(3).vectors, [[8, 0, 0], [2, 8, 0], [0, 0, 8]])
    np.testing.assert_allclose(frame.positions[1], [5, 4, 2])
    assert frame.masses.round().tolist() == [56, 16]


def test_an_xdatcar_with_a_fixed_or_a_changing_cell(saved):
    def header(scale):
        return f"t\n{scale}\n{CELL}Ar\n2\n"

    def step(number):
        return f"Direct configuration= {number}\n0 0 0\n0.{number} 0 0\n"

    fixed, changing = header(1) + step(1) + step(5), header(1) + step(1) + header(2) + step(5)
    frames = read(saved(fixed, "XDATCAR"), saved(changing, "run2.vasp"))
    assert [(f.time, f.positions[1, 0]) for f in frames] == [(1, 0.4), (5, 2), (1, 0.4), (5, 4)]
    for n_lost in (6, 45):
        with pytest.raises(InputError, match=r"frame 1 of .*cut short"):
            list(read(saved(changing[:-n_lost], "XDATCAR")))


def dcd(cell, version=24, order="<", title="", z=1.0):
    def record(layout, *values):
        body = struct.pack(order + layout, *values)
        return struct.pack(order + "i", len(body)) + body + struct.pack(order + "i", len(body))

    counts = 1, 100, 50, *[0] * 6, 2.0, cell is not None, *[0] * 8, version
    head = record("4s9if10i", b"CORD", *counts) + record("i80s", 1, title.encode()) + record("i", 1)
    return head + (record("6d", *cell) if cell else b"") + 2 * record("f", 1) + record("f", z)


SYMMETRIC = [[20, 6, -4], [6, 20, 3], [-4, 3, 20]]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("cell", "version", "vectors"),
    [
        ([10, 0.6, 10, 0, 0, 12], 24, [[10, 0, 0], [6, 8, 0], [0, 0, 12]]),
        ([10, 60, 10, 90, 90, 12], 24, [[10, 0, 0], [5, 75**0.5, 0], [0, 0, 12]]),
        ([20, 6, 20, -4, 3, 20], 22, SYMMETRIC),
        ([20, 0.5, 20, 0, 0, 20], 36, [[20, 0.5, 0], [0.5, 20, 0], [0, 0, 20]]),
        ([0] * 6, 36, None),
        (None, 24, None),
    ],
)
def test_the_cell_of_a_dcd_file(saved, cell, version, vectors, order):
    (frame,) = read(saved(dcd(cell, version, order), "a.dcd"))
    assert frame.time == pytest.approx(200 * 0.04888821)
    if vectors is None:
        assert frame.box == Box()
    else:
        np.testing.assert_allclose(frame.box.resolve(3).vectors, vectors, atol=1e-12)


def test_a_dcd_file_of_lammps_has_its_own_units_and_may_be_flat(saved):
    (frame,) = read(saved(dcd([9, 0, 9, 0, 0, 1], title="Written by LAMMPS", z=0), "a.dcd"))
    assert (frame.time, frame.units.length) == (100, "the file's own unit")
    assert frame.box.resolve(3).periodic.tolist() == [True, True, False]


ATOM = "ATOM      1  O   HOH A   1       3.000   0.000   1.000  1.00  0.00           O\n"


@pytest.mark.parametrize(
    ("sides", "periodic"), [((1, 1, 1), [0, 0, 0]), ((0, 0, 0), [0, 0, 0]), ((9, 9, 0), [1, 1, 0])]
)
def test_a_pdb_cell_may_only_hold_a_place(saved, sides, periodic):
    cell = "CRYST1{:9.3f}{:9.3f}{:9.3f}  90.00  90.00  90.00 P 1           1\n".format(*sides)
    (frame,) = read(saved(cell + ATOM, "a.pdb"))
    assert frame.box.resolve(3).periodic.tolist() == periodic


def test_each_model_of_a_pdb_file_has_its_own_atoms(saved):
    text = f"MODEL 1\n{ATOM}ENDMDL\nMODEL 2\n{ATOM.replace(' O', ' N') * 2}ENDMDL\nEND\n"
    assert [frame.names.tolist() for frame in read(saved(text, "a.pdb"))] == [["O"], ["N", "N"]]


@pytest.mark.parametrize("n_atoms", [1, 2, 3, 4])
@pytest.mark.parametrize("has_velocities", [False, True])
@pytest.mark.parametrize("cell", [[], [30, 31, 32, 109.4712190, 109.4712190, 109.4712190]])
def test_an_amber_restart_file(saved, n_atoms, has_velocities, cell):
    def lines(values):
        starts = range(0, len(values), 6)
        return "".join("".join(f"{x:12.7f}" for x in values[n : n + 6]) + "\n" for n in starts)

    values = -100.5 - np.arange(3 * n_atoms)  # these leave no spaces
    text = f"t\n{n_atoms:6}  0.25E+02\n{lines(values)}{lines(values / 99) * has_velocities}"
    path = saved(text + lines(cell), "a.rst7")
    assert is_simulation(path)
    (frame,) = read(path)
    assert (frame.positions.ravel().tolist(), frame.time) == (values.tolist(), 25)
    assert frame.box == (Box.from_lengths_angles(*cell) if cell else Box())


def test_netcdf_with_an_origin_an_open_side_ids_and_a_scale(tmp_path):
    variables = {
        "coordinates": (("atom", "spatial"), "f", [[1, 2, 3], [4, 5, 6]]),
        "id": (("atom",), "i", [8, 3]),
        "c_pe": (("atom",), "f", [0.5, 1.5]),
        "cell_lengths": (("spatial",), "d", [9, 8, 0]),
        "cell_angles": (("spatial",), "d", [0, 0, 90]),
        "cell_origin": (("spatial",), "d", [-1, -2, 0]),
    }
    with netcdf_file(tmp_path / "a.nc", "w") as file:
        file.Conventions = "AMBER"
        for name, length in ("frame", None), ("atom", 2), ("spatial", 3):
            file.createDimension(name, length)
        for name, (axes, kind, values) in variables.items():
            file.createVariable(name, kind, ("frame", *axes))[0] = values
        file.variables["coordinates"].scale_factor = 2.0
    found = read_frame(tmp_path / "a.nc", None)
    assert [found.columns[name].tolist() for name in ("id", "x", "c_pe")] == [
        [3, 8],
        [8, 2],
        [1.5, 0.5],
    ]
    assert found.box == Box.from_vectors(np.diag([9, 8, 0]), [1, 1, 0], [-1, -2, 0])


@pytest.mark.parametrize(
    ("comment", "periodic"),
    [
        ('lattice = "9 0 0 0 8 0 0 0 7"', [1, 1, 1]),
        ("Lattice={9 0 0 0 8 0 0 0 7} pbc=[T, F, true]", [1, 0, 1]),
        ('note="Lattice=1 \\" pbc=F" Lattice=[[9,0,0],[0,8,0],[0,0,7]] flag', [1, 1, 1]),
        ('Lattice="9 8 7" pbc="1 1 0"', [1, 1, 0]),
        ('Lattice="9 0 0 0 8 0 0 0 0" pbc="T T T"', [1, 1, 0]),
        ('Lattice="9 0 0 0 8 0 0 0 7" pbc="F F F"', [0, 0, 0]),
        ('pbc="T T T" time=late', [0, 0, 0]),
    ],
)
def test_the_ways_to_write_a_lattice(saved, comment, periodic):
    (frame,) = read(saved(f"1\n{comment}\nC 1 2 3\n", "a.xyz"))
    expected = np.where(periodic, [9, 8, 7], np.inf)
    assert frame.box.resolve(3).periods.tolist() == expected.tolist()


def test_every_column_of_an_xyz_file_or_a_dump_is_kept(saved):
    properties = "id:I:1:species:S:1:pos:R:3:force:R:3:note:S:1:masses:R:1:fixed:L:1"
    text = f'2\nProperties={properties}\n9 C 1 2 3 4 5 6 "a b" 13 T\n4 H 0 0 0 7d0 8 9 D1 2 F\n'
    columns = read_frame(saved(text, "a.txt"), None).columns
    assert {name: values.tolist()[0] for name, values in columns.items()} == {
        "id": 4,
        "type": "H",
        "species": "H",
        "mass": 2,
        "x": 0,
        "y": 0,
        "z": 0,
        "force_x": 7,
        "force_y": 8,
        "force_z": 9,
        "note": "D1",
        "masses": 2,
        "fixed": "F",
    }
    text = (FILES / "seam.lammpstrj").read_text().partition("id type")[0]
    text += "id xu yu zu c_q[1] ix\n3 1 1 1 0 -1\n2 2 2 2 0.5 0\n1 3 3 3 1 2\n"
    columns = read_frame(saved(text), None, "id 1 2").columns
    assert list(columns) == ["id", "x", "y", "z", "xu", "yu", "zu", "c_q[1]", "ix"]
    assert (columns["c_q[1]"].tolist(), columns["ix"].dtype) == ([1, 0.5], np.int64)


def test_a_frame_must_be_chosen_if_there_are_several():
    path = FILES / "part1.xyz"
    assert [read_frame(path, n).columns["x"][1] for n in (0, 1, -1, -2)] == [5, 4, 4, 5]
    with pytest.raises(InputError, match="choose one with --frame"):
        read_frame(path, None)
    for number in (2, -3):
        with pytest.raises(InputError, match="has 2 in all"):
            read_frame(path, number)
    assert read_frame(FILES / "plain.xyz", None).box is None
    assert read_frame(FILES / "plane.extxyz", None).coordinates == ["x", "y"]


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("name", ["tilted.gsd", "charmm.dcd", "flat.gro", "seam.data", "POSCAR"])
def test_any_file_may_be_compressed(tmp_path, name, suffix):
    with xopen(path := tmp_path / (name + suffix), "wb", threads=0) as file:
        file.write((FILES / name).read_bytes())
    assert is_simulation(path)
    found, expected = read_frame(path, None), read_frame(FILES / name, None)
    assert found.box == expected.box
    np.testing.assert_equal(found.columns, expected.columns)


@pytest.mark.parametrize("name", ["a.data", "a.xyz", "a.txt", "history", "a.crd", "POSCAR", "a.in"])
@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n1,2,3\n",
        "1.5 2.5 3.5\n" * 9,
        "2\n1 2 3 255 0 0\n4 5 6 255 0 0\n",
        "2\nx y z\n1 2 3\n4 5 6\n",
        "1\n2\n3\n4\n",
        "x y z\n" + "1 2 3\n" * 6 + "\n4 5 6\n",
        "ITEM: cost\n1\n",
        "# 40 atoms\nC 1 2 3\nH 4 5 6\n",
        "",
    ],
)
def test_a_table_is_no_simulation_under_any_name(saved, text, name):
    assert not is_simulation(saved(text, name))


def test_an_xyz_file_may_be_all_numbers(saved):
    assert is_simulation(saved("1\n10 10 10\n2 0.5 0.5 0.5\n", "a.xyz"))


def test_recognising_a_file_loads_no_large_library(tmp_path):
    assert not any(map(is_simulation, [tmp_path, tmp_path / "absent.gro", "-"]))
    script = (
        "import sys, pathlib; from periclust.io.simulation import is_simulation;"
        f"assert all(map(is_simulation, pathlib.Path({str(FILES)!r}).iterdir()));"
        "assert not {'numba', 'MDAnalysis', 'ase', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "names", [["flat-lz1.gsd"], ["flat.gro"], ["tilted.gsd"], ["charmm.pdb", "charmm.dcd"]]
)
def test_a_selection_by_distance_works_in_flat_and_turned_cells(names):
    files = [FILES / name for name in names]
    (frame,) = read(*files)
    distances = frame.box.distance(frame.positions[0], frame.positions)
    expected = np.flatnonzero((distances > 0) & (distances < 1.2)) + 1
    assert len(expected) == 1
    assert next(read(*files, select="around 1.2 index 0")).ids.tolist() == expected.tolist()
