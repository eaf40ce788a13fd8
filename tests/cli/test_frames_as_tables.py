"""The commands on tables take one frame of a simulation, in the file's own cell."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest

FILES = Path(__file__).parent.parent / "inputs" / "simulation"
LINKING = "--min-samples 1 --json --eps"


@pytest.mark.parametrize(
    ("file", "options", "sizes"),
    [
        ("seam.lammpstrj", "1.2", [2, 1]),
        ("seam.lammpstrj.zst", "1.2", [2, 1]),
        ("seam.lammpstrj", "1.2 --col x --col y", [2, 1]),
        ("seam.lammpstrj", "1.2 --box open", [1, 1, 1]),
        ("seam.data", "1.2", [2, 1]),
        ("POSCAR", "1.2", [2, 1]),
        ("tilted.gsd", "1", [2, 1]),
        ("flat-lz1.gsd", "1.2", [2, 1]),
        ("matrix.extxyz", "1.2 --col x..z", [2, 1]),
        ("plain.xyz", "1.2", [1, 1, 1]),
        ("plain.xyz", "1.2 --box 10", [2, 1]),
        ("plain.xyz", "1.2 --cell 10,10,10,90,90,90", [2, 1]),
        ("retyped.gsd", "1.2 --select 'type B' --frame 0", [1]),
        ("retyped.gsd", "1.2 --select 'type B' --frame -1", [3]),
    ],
)
def test_sizes(run, file, options, sizes):
    found = run("dbscan", FILES / file, LINKING, options).json
    assert sorted(found["sizes"], reverse=True) == sizes
    says_no_cell = any("no cell" in note for note in found["notes"])
    assert says_no_cell == ((file, options) == ("plain.xyz", "1.2"))


@pytest.mark.parametrize(
    "command",
    [
        "kmeans -k 2",
        "kmedoids -k 2",
        "cmeans -k 2",
        "hdbscan --min-cluster-size 2",
        "eps --min-samples 2",
        "reduce --keep 2",
    ],
)
@pytest.mark.parametrize("file", ["seam.lammpstrj", "tilted.gsd"])
def test_every_command_takes_the_coordinates_alone(run, command, file):
    found = run(command, FILES / file, "--json").json
    names = found.get("eps_by_column") or [column["name"] for column in found["columns"]]
    assert list(names) == ["x", "y", "z"]


def test_the_files_masses_weigh_the_clusters_and_its_columns_come_back(run):
    assert run("dbscan", FILES / "seam.data", LINKING, "1.2 --clusters c.csv -o o.csv").status == 0
    pair = pd.read_csv("c.csv").query("size == 2")
    assert (pair.weight.item(), pair.center_x.item()) == pytest.approx((4, 4.75))
    assert {"id", "type", "mass", "x", "y", "z", "cluster"} <= set(pd.read_csv("o.csv"))


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ("centred.gsd", "", "--frame"),
        ("centred.gsd", "--frame 9", "has 2"),
        ("tilted.gsd", "--col x", "skewed"),
    ],
)
def test_refusals(run, file, options, cause):
    status, _, message = run("dbscan", FILES / file, "--eps 1", options)
    assert (status, cause in message) == (2, True)


def test_a_zipped_dump_is_not_taken_for_a_table(run):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(FILES / "seam.lammpstrj", "seam")
    assert "simulation" in run("dbscan a.zip --eps 1").err


def test_a_dumps_own_names_for_its_coordinates_keep_the_cell(run):
    text = (FILES / "seam.lammpstrj").read_text()
    Path("a.dump").write_text(text.replace(" x y z", " xu yu zu"))
    assert sorted(run("dbscan a.dump --col xu --col yu", LINKING, "1.2").json["sizes"]) == [1, 2]
    assert "cell is not used" in run("dbscan a.dump --col id", LINKING, "1.2").json["notes"][-2]
