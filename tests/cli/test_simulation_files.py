"""Files of a few atoms, whose right answers can be worked out by hand."""

import shutil
from pathlib import Path

import ase.io
import numpy as np
import pandas as pd
import pytest

FILES = Path(__file__).parent.parent / "inputs" / "simulation"


@pytest.fixture
def trajectory(run):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)
    return lambda line: run(f"trajectory {line} --no-plot -o out")


def clusters():
    table = pd.read_csv("out/clusters.csv")
    return table.sort_values(["frame", "size", "atoms"], ascending=[True, False, False])


PAIR_AND_ONE = {"size": [2, 1], "percolation": [0, 0]}
TYPE_2 = "--eps 1.2 --select 'type 2'"
CASES = {
    "tilted.gsd --eps 1": PAIR_AND_ONE | {"radius_of_gyration": [0.375, 0]},
    "centred.gsd --eps 1.2": {
        "center_x": [-3, -4],
        "center_y": [-2, -2],
        "center_z": [-1, -1],
        "time": [5000, 7000],
    },
    "bodies.gsd --eps 1 --by residue": {"atoms": [2, 1, 1, 1]},
    "retyped.gsd --eps 1.2 --select 'type B'": {"frame": [0, 1], "size": [1, 3]},
    "flat-lz0.gsd --eps 1.2": PAIR_AND_ONE,
    "flat-lz1.gsd --eps 1.2": PAIR_AND_ONE,
    "flat.gro --eps 1.2": PAIR_AND_ONE,
    "charmm.pdb charmm.dcd --eps 1.2": PAIR_AND_ONE | {"radius_of_gyration": [0.5, 0]},
    "charmm.pdb charmm-positive.dcd --eps 1.2": PAIR_AND_ONE,
    f"atomic.data four.lammpstrj {TYPE_2}": PAIR_AND_ONE | {"weight": [6, 3], "center_x": [1.5, 7]},
    f"atomic-no-masses.data four.lammpstrj {TYPE_2}": PAIR_AND_ONE | {"center_x": [1.5, 7]},
    f"charge.data four.lammpstrj {TYPE_2}": PAIR_AND_ONE | {"weight": [6, 3]},
    f"full.data retyped.lammpstrj {TYPE_2}": {"size": [2, 1, 1], "center_x": [1.5, 7, 2]},
    "full.data retyped.lammpstrj --eps 1.2": {"weight": [6, 4, 4, 2]},
    "full.data four.lammpstrj --eps 1.2 --by molecule": {"size": [1, 1], "atoms": [2, 2]},
    "mol-zero.data mol-zero.lammpstrj --eps 1.2 --by residue": {"atoms": [2, 1, 1]},
    "rod.data rod.lammpstrj --eps 1 --by molecule": {"radius_of_gyration": [4.5**0.5]},
    "rod.data --eps 1 --by molecule --select 'id 1 2'": {"radius_of_gyration": [3]},
    "comb.data comb.lammpstrj --eps 1.2 --by molecule": {
        "percolation": [0],
        "radius_of_gyration": [4.81**0.5],
    },
    "part1.xyz part2.extxyz --eps 1.2": {"frame": [0, 0, 1, 1, 2], "time": [0, 0, 1, 1, 2]},
    "plane.extxyz --eps 1.1": PAIR_AND_ONE,
    "plane.extxyz --eps 1.1 --mass radius": {"weight": [1, 0.5], "center_x": [0.25, 5]},
    "numbers.extxyz --eps 1.2": {"weight": [13.019], "center_x": [4 + 1.008 / 13.019]},
    "matrix.extxyz --eps 1.2": PAIR_AND_ONE,
    "fortran.extxyz --eps 1.2": {"size": [2]},
    "fortran-time.extxyz --eps 1.2": {"time": [25]},
    "plain.xyz --eps 1.2": {"size": [1, 1, 1]},
    "plain.xyz --eps 1.2 --box 10": PAIR_AND_ONE,
    "plain.xyz --eps 1.2 --box -5..5,open,open": {"center_x": [0, -5], "center_y": [5, 5]},
    "plain.xyz --eps 1.2 --cell 10,10,10,90,90,90": PAIR_AND_ONE,
    "plain.xyz --eps 1.2 --vector 10,0,0 --vector 3,9,0 --vector 0,0,1:open": PAIR_AND_ONE,
    "charmm.pdb --eps 1.2 --box 7,7": PAIR_AND_ONE,
    "seam.data --eps 1.2": PAIR_AND_ONE | {"weight": [4, 3], "center_x": [4.75, 0]},
    "seam.data --eps 1.2 --box open,10,10": {"size": [1, 1, 1]},
    "POSCAR --eps 1.2": PAIR_AND_ONE,
    "seam.lammpstrj.zst --eps 1.2": PAIR_AND_ONE,
    "labels.lammpstrj --eps 1.2 --select 'type head'": {"size": [2]},
}


@pytest.mark.parametrize("line", CASES)
def test_a_file_means_what_its_program_means(trajectory, line):
    outcome = trajectory(line)
    assert (outcome.status, outcome.err) == (0, "")
    for name, expected in CASES[line].items():
        np.testing.assert_allclose(clusters()[name], expected, atol=1e-9, err_msg=name)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("centred.gsd", "are in the file's own unit"),
        ("plain.xyz", "no cell that wraps around; --box"),
        ("seam.data", "does not say which axes are periodic"),
        ("seam.data --box 20", "takes the place of the file's"),
        ("water.gro --masses OW=16,HW1=1,HW2=1,MW=1", "No atom has the name or type MW"),
        ("water.gro --select 'prop x > 100'", "matches no atom"),
        ("tilted.gsd --by molecule", "--by joins nothing"),
    ],
)
def test_the_summary_says_what_was_assumed_or_unused(trajectory, line, words):
    assert words in trajectory(f"{line} --eps 1.2").out
    found = trajectory(f"{line} --eps 1.2 --json").json
    assert words.removeprefix("are in ") in str([found["length_unit"], *found["notes"]])


def test_an_ordinary_run_has_no_notes(trajectory):
    line = "full.data four.lammpstrj --eps 1 --by molecule --masses 1=2,2=3 --json"
    assert trajectory(line).json["notes"] == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("full.data no-ids.lammpstrj --by residue", "--same-order"),
        ("seam.lammpstrj --box 20", "has a cell of its own"),
        ("plain.xyz --box 10,10", "2 axes"),
        ("plain.xyz --box 10 --cell 10,10,10,90,90,90", "only one of"),
        ("plane.extxyz --mass diameter", "id, x, y, z, radius, not 'diameter'"),
        ("plane.extxyz --mass radius --masses equal", "only one of"),
        ("centred.gsd --mass x", "must not be negative"),
        ("retyped.gsd --select 'type C'", "matches no atom"),
        ("seam.data four.lammpstrj", "no atom with the id 4"),
    ],
)
def test_what_cannot_be_right_is_refused(trajectory, line, words):
    outcome = trajectory(f"{line} --eps 1.2")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert words in outcome.err


@pytest.mark.parametrize(
    ("name", "symbols", "names", "side"),
    [
        ("water.gro", ["X"] * 3, ["OW", "HW1", "HW2"], 20),
        ("seam.lammpstrj", ["X"] * 3, ["1", "1", "2"], 10),
        ("labels.lammpstrj", ["X"] * 3, ["head", "tail", "head"], 10),
        ("tilted.gsd", ["X"] * 3, ["A"] * 3, 10),
        ("numbers.extxyz", ["C", "H"], ["C", "H"], 10),
        ("POSCAR", ["Ar"] * 3, ["Ar"] * 3, 10),
    ],
)
def test_ase_reads_what_a_run_writes(trajectory, run, name, symbols, names, side):
    sizes = trajectory(f"{name} --eps 1.2 --xyz --json").json["sizes"]
    atoms = ase.io.read("out/unwrapped.xyz")
    assert (atoms.get_chemical_symbols(), atoms.arrays["name"].tolist()) == (symbols, names)
    assert atoms.cell[0, 0] == side
    assert run("trajectory out/unwrapped.xyz --eps 1.2 --no-plot --json").json["sizes"] == sizes


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


TABLES = {"clusters.csv", "events.csv", "frames.csv", "sizes.csv", "tracks.csv"}


def test_a_folder_holds_the_results_of_one_run(trajectory, run):
    assert run("trajectory seam.lammpstrj --eps 1.2 --xyz -o out").status == 0
    assert names_in("out") == TABLES | {"history.png", "unwrapped.xyz"}
    shutil.copytree("out", "stopped")
    Path("stopped").rename("out/unfinished")
    assert trajectory("seam.lammpstrj --eps 0.5").status == 0
    assert names_in("out") == TABLES


@pytest.mark.parametrize("name", ["history.png", "unwrapped.xyz", "clusters.csv"])
def test_a_file_that_no_run_wrote_is_never_lost(trajectory, run, name):
    Path("out").mkdir()
    shutil.copy("part1.xyz", f"out/{name}")
    for _ in range(2):
        assert trajectory("seam.lammpstrj --eps 1.2").status == (2 if name in TABLES else 0)
    outcome = run("trajectory seam.lammpstrj --eps 1.2 --xyz -o out")
    assert outcome.status == 2
    assert f"{name}: it is not the result of a run" in outcome.err
    assert Path("out", name).read_text() == Path("part1.xyz").read_text()


def test_an_earlier_result_stays_if_it_is_the_input(trajectory):
    assert trajectory("seam.lammpstrj --eps 1.2 --xyz").status == 0
    assert trajectory("out/unwrapped.xyz --eps 0.5").status == 0
    assert names_in("out") == TABLES | {"unwrapped.xyz"}
