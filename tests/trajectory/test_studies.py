"""Nucleation, ions and micelles, from the files to the tables and to files for a viewer."""

from pathlib import Path

import ase.io
import MDAnalysis
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from periclust import Box, plot, trajectory
from periclust.cli import main
from periclust.errors import InputError
from periclust.trajectory import Frame

pytestmark = pytest.mark.filterwarnings("ignore")

PLACES = [9.5, 0.5, 1.5, 5.0, 6.0]
ORDER = [(1, 1, 0, 0, 0), (1, 1, 1, 1, 1), (0, 0, 0, 1, 1), (0, 1, 1, 1, 1)]  # by frame


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = (
        f"ITEM: TIMESTEP\n{100 * frame}\nITEM: NUMBER OF ATOMS\n5\nITEM: BOX BOUNDS pp pp pp\n"
        + "0 10\n" * 3
        + "ITEM: ATOMS id type x y z c_q6 c_pe vx vy vz radius\n"
        + "".join(
            f"{i + 1} {3 if (frame, i) == (3, 4) else 1 + i % 2} {PLACES[i]} 5 5 {order[i] / 2} "
            f"{-i} {i} 0 1 {0.5 if i else 0.1}\n"
            for i in (3, 0, 4, 2, 1)
        )
        for frame, order in enumerate(ORDER)
    )
    Path("melt.lammpstrj").write_text("".join(frames))


def command(line):
    with pytest.raises(SystemExit) as stop:
        main(f"trajectory {line} -o out --no-plot".split())
    return stop.value.code


def rows(name, *columns):
    table = pd.read_csv(f"out/{name}.csv")
    return table[list(columns) or table.columns].to_numpy().tolist()


def test_nuclei_are_chosen_again_in_each_frame():
    options = "melt.lammpstrj --where c_q6>0.4 --eps 1.1 --mean c_pe --mean v --sum c_pe"
    assert command(f"{options} --index last.ndx") == 0
    columns = "n_clusters", "largest", "mean_size", "weight_mean_size"
    assert rows("frames", *columns) == [[1, 2, 2, 2], [2, 3, 2.5, 2.6], [1, 2, 2, 2], [2, 2, 2, 2]]
    found = rows("clusters", "mean_c_pe", "sum_c_pe", "mean_v_x", "mean_v_z")
    assert found[:3] == [[-0.5, -1, 0.5, 1], [-1, -3, 1, 1], [-3.5, -7, 3.5, 1]]
    assert rows("tracks") == [[0, 0, 1, 2, 3], [1, 1, 3, 3, 2], [2, 3, 3, 1, 2]]
    assert Path("last.ndx").read_text() == "[ cluster_0 ]\n2 3\n[ cluster_1 ]\n4 5\n"
    assert command(f"{options} --gap 1") == 0
    assert rows("tracks") == [[0, 0, 3, 4, 3], [1, 1, 3, 3, 2]]
    assert rows("events", "event") == [["birth"]]


def test_missing_values_are_left_out_of_means_and_sums():
    values = {"q": [1, np.nan, 4, np.nan], "v": [[1, 2], [np.nan, 5], [4, 2], [0, 0]]}
    frame = Frame([[0], [1], [2], [9]], masses=[1, 1, 2, 1], values=values)
    found = trajectory.cluster_frame(frame, 1, mean=["q", "v"], sum="q").extras
    np.testing.assert_allclose(list(found.values()), [[3, np.nan], [3, 0], [2.75, 0], [5, 0]])


def test_velocities_and_forces_of_gromacs_are_columns():
    universe = MDAnalysis.Universe.empty(2, trajectory=True, velocities=True, forces=True)
    atoms, universe.dimensions = universe.atoms, [9, 9, 9, 90, 90, 90]
    atoms.velocities, atoms.forces = [[1, 2, 3], [3, 2, -1]], [[1, 0, 0], [2, 0, 5]]
    for name in "run.gro", "run.trr":
        atoms.write(name)
        assert command(f"{name} --eps 1 --mean velocities") == 0
        assert rows("clusters", "mean_velocities_x", "mean_velocities_z")[0] == pytest.approx(
            [2, 1]
        )
    assert command("run.trr --eps 1 --sum forces") == 0
    assert rows("clusters", "sum_forces_x", "sum_forces_z")[0] == pytest.approx([3, 5])


def test_an_index_counts_the_atoms_of_the_written_file():
    text = Path("melt.lammpstrj").read_text()
    Path("gaps.lammpstrj").write_text(text.replace("\n5 ", "\n50 ").replace("\n1 1 ", "\n9 1 "))
    assert command("gaps.lammpstrj --where c_q6>0.4 --eps 1.1 --write w.gro --index w.ndx") == 0
    assert Path("w.ndx").read_text() == "[ cluster_0 ]\n1 2\n[ cluster_1 ]\n3 5\n"


def test_a_track_dies_when_its_gap_runs_out():
    frames = [([[0.0], [x]], 20) for x in (1, 5, 5, 1, 5, 5, 5, 1)]
    steps = list(trajectory.follow(frames, 1, min_cluster_size=2, gap=2))
    assert [step.tracks.tolist() for step in steps] == [[0], [], [], [0], [], [], [], [1]]
    assert [[event.kind for event in step.events] for step in steps[5:]] == [
        [],
        ["death"],
        ["birth"],
    ]


def test_links_by_pair_and_radius_and_a_type_that_comes_late():
    assert command("melt.lammpstrj --pair 2,3=1") == 0
    assert rows("frames", "largest") == [[1], [1], [1], [2]]
    assert command("melt.lammpstrj --radius radius --sort-by-size --principal-axes --frames 0") == 0
    assert rows("clusters", "size", "moment_1") == [[2, 0.25], [2, 0.25], [1, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pair 1,4=1", "no type '4' to link; the types are 1, 2, 3"),
        ("--eps 1 --where q6>1", "no column 'q6'"),
        ("--eps 1 --mean pe", "not 'pe'"),
        ("--eps 1 --mean x", "center_x"),
        ("--radius r", "not 'r'"),
        ("--bonds", "needs a topology with bonds"),
        ("--eps 1 --write melt.lammpstrj", "it is the input"),
        ("--eps 1 --write whole.pdb", "extension must be"),
        ("--pair 1,2=1 --min-samples 2", "min_samples must be 1"),
        ("", "give --eps"),
    ],
)
def test_a_slip_gets_one_error_and_no_result(options, message, capsys):
    assert command(f"melt.lammpstrj --index last.ndx {options}") == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().rglob("*")] == ["melt.lammpstrj"]


def test_a_damaged_run_leaves_no_trajectory():
    Path("cut.lammpstrj").write_text(Path("melt.lammpstrj").read_text()[:-60])
    assert command("cut.lammpstrj --eps 1 --write whole.xtc") == 2
    assert {path.name for path in Path().iterdir()} == {"cut.lammpstrj", "melt.lammpstrj", "out"}


def test_bonds_link_and_a_bond_to_a_missing_atom_is_refused(capsys):
    atoms = "".join(f"{i + 1} 1 1 {x} 5 5\n" for i, x in enumerate(PLACES))
    sides = "".join(f"0 10 {axis}lo {axis}hi\n" for axis in "xyz")
    text = (
        f"\n\n5 atoms\n2 bonds\n1 atom types\n{sides}\nAtoms # bond\n\n{atoms}\nBonds\n\n1 1 1 3\n"
    )
    Path("gel.data").write_text(f"gel{text}2 1 3 4\n")
    assert command("gel.data melt.lammpstrj --bonds --frames 0") == 0
    assert rows("clusters", "size", "center_x")[0] == pytest.approx([3, 2])
    Path("gel.data").write_text(f"gel{text}2 1 3 9\n")
    assert command("gel.data melt.lammpstrj --bonds") == 2
    assert " 9" in capsys.readouterr().err


@pytest.fixture
def micelle(rng):
    """Six rods round a corner of a turned, left-handed cell, and a free one across a face."""
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    cell = np.array([[40.0, 0, 0], [8, 42, 0], [-5, 7, -44]]) @ (turn * np.linalg.det(turn))
    rods = np.vstack([np.eye(3), -np.eye(3)])[:, None] * np.array([1.0, 4, 7])[:, None]
    free = (cell[0] + cell[1]) / 2 + np.outer([-3, 0.5, 3], cell[2] / 45)
    image = ase.Atoms("CNO" * 7, np.vstack([*rods, free]), cell=cell, pbc=True)
    image.set_array("mol-id", np.arange(1, 8).repeat(3))
    whole = image.positions.copy()
    image.wrap()
    ase.io.write("micelle.extxyz", [image] * 2)
    return image, whole


@pytest.mark.parametrize("name", ["w.extxyz", "w.gro", "w.xtc", "w.lammpstrj"])
def test_other_programs_read_whole_molecules_and_their_cell(micelle, name):
    image, whole = micelle
    options = "--where species==C --by molecule --eps 2.1 --center"
    assert command(f"micelle.extxyz {options} --write {name}") == 0
    if name.endswith(("gro", "xtc")):
        step = MDAnalysis.coordinates.core.reader(name)[-1]
        positions, cell, origin = step.positions, step.triclinic_dimensions, 0
    else:
        found = ase.io.read(name, format="lammps-dump-text" if "lammps" in name else None)
        positions, cell = found.positions, found.cell[:]
        origin = next(trajectory.read(name)).box.resolve(3).origin
        assert found.get_chemical_symbols() == image.get_chemical_symbols()
    np.testing.assert_allclose(np.abs(cell @ cell.T), np.abs(image.cell @ image.cell.T), atol=0.01)
    for part in slice(18), slice(18, None):
        np.testing.assert_allclose(pdist(positions[part]), pdist(whole[part]), atol=0.03)
    np.testing.assert_allclose(
        positions[:18].mean(axis=0) - origin, cell.sum(axis=0) / 2, atol=0.02
    )
    assert np.linalg.det(positions[[2, 5, 8]] - positions[[11, 14, 17]]) > 0  # and not mirrored
    assert len(list(trajectory.read(name))) == 2


def test_the_molecules_of_an_endless_cluster_are_written_whole():
    frame = Frame((np.arange(10.0)[:, None] + 0.5) % 10, 10, groups=np.roll(np.arange(10) // 2, 1))
    found = trajectory.cluster_frame(frame, 1, assemble=True, center=True)
    assert found.shapes.percolation.tolist() == [1]
    assert np.diff(np.roll(found.system.frame.positions, -1).reshape(5, 2)).tolist() == [[1]] * 5


def test_follow_takes_molecules_types_and_values_from_any_source(micelle):
    image, _ = micelle
    image.set_array("charge", np.ones(21))
    universe = MDAnalysis.Universe.empty(21, 7, atom_resindex=np.arange(21) // 3, trajectory=True)
    for name, values in ("names", list("CNO" * 7)), ("resids", range(7)), ("charges", [1] * 21):
        universe.add_TopologyAttr(name, values)
    universe.dimensions = image.cell.cellpar()
    universe.atoms.positions = image.get_scaled_positions() @ universe.coord.triclinic_dimensions
    values = {
        "groups": np.arange(21) // 3,
        "types": list("CNO" * 7),
        "values": {"charge": [1] * 21},
    }
    for source in image, universe, [Frame(image.positions, Box.of(image), **values)]:
        (step,) = trajectory.follow(source, {("C", "C"): 2.1}, by="residue", sum="charge")
        assert step.clusters.sizes.tolist() == [6, 1]
        assert step.clusters.extras["sum_charge"].tolist() == [18, 3]
        with pytest.raises(InputError, match="no type 'S'"):
            list(trajectory.follow(source, {("C", "S"): 2.1}))
    steps = trajectory.follow(trajectory.read("micelle.extxyz"), 1.5, by="molecule")
    assert next(steps).clusters.sizes.tolist() == [6, 1]


def test_a_polymer_in_solvent_agrees_with_ovito(data):
    """The values are those of the cluster analysis of OVITO 3.18."""
    frames = trajectory.read(data / "molecules" / "polymer.lammpstrj", frames=slice(20, None, 21))
    expected = [
        (
            1263,
            [
                [54, 53.60317, 99.31588, 116.33474, 7.566],
                [10, 100.41988, 119.623, 115.4977, 5.58268],
            ],
        ),
        (
            1237,
            [
                [54, 51.898, 97.45077, 114.82227, 7.79917],
                [9, 88.7678, 120.10922, 97.28448, 5.17867],
            ],
        ),
    ]
    for step, (count, largest) in zip(
        trajectory.follow(frames, 4.8, sort_by_size=True), expected, strict=True
    ):
        shapes = step.clusters.shapes
        found = np.column_stack([shapes.size, shapes.center, shapes.radius_of_gyration])
        assert len(found) == count
        np.testing.assert_allclose(found[:2], largest, atol=1e-5)


def test_sizes_are_drawn_in_logarithmic_bins_with_the_slope_of_the_radius():
    sizes = np.arange(1, 986)
    axes = plot.history([0], [1], [1], sizes, np.ones(985), radii=sizes**0.4).axes
    x, density = axes[1].lines[0].get_data()
    assert len(x) < 20
    np.testing.assert_allclose(density, 1)
    assert axes[3].get_legend().texts[0].get_text() == "slope 0.40"
