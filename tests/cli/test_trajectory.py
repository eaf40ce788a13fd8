import sys
from pathlib import Path

import pandas as pd
import pytest

from periclust import dbscan
from periclust.trajectory import read

WATERS = """two waters t= 5.0
    4
    1SOL     OW    1   0.100   0.100   0.100
    1SOL    HW1    2   0.950   0.100   0.100
    2SOL     OW    3   0.700   0.100   0.100
    2SOL    HW1    4   0.860   0.100   0.100
   1.00000   1.00000   1.00000
"""


@pytest.fixture
def waters(run):
    Path("in.gro").write_text(WATERS * 2)


@pytest.fixture
def clusters_of(run, data):
    def clusters_of(names, options):
        paths = [data / "molecules" / name for name in names.split()]
        outcome = run("trajectory", *paths, f"{options} -o out --no-plot")
        assert outcome.status == 0, outcome.err
        return pd.read_csv("out/clusters.csv").sort_values("size", ascending=False, kind="stable")

    return clusters_of


def test_residues_masses_and_the_summary(run, waters):
    outcome = run("trajectory in.gro --eps 1 --by residue --masses OW=3,HW1=1 --frames -1")
    assert "are in Å" in outcome.out
    (row,) = pd.read_csv("periclust-results/clusters.csv").to_dict("records")
    assert [row[key] for key in ("frame", "time", "size", "atoms", "weight")] == [1, 5, 2, 4, 8]
    assert row["center_x"] == pytest.approx((3 * 11 + 9.5 + 3 * 7 + 8.6) / 8)
    found = run("trajectory in.gro --eps 1 --json --no-plot").json
    assert (found["n_frames"], found["sizes"], found["length_unit"]) == (2, [1, 2, 1], "Å")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("in.gro --eps -1", "eps must be"),
        ("in.gro --eps 1 --frames 1-2", "--frames takes"),
        ("in.gro --eps 1 --masses heavy", "masses"),
        ("in.gro --eps 1 --by residue --min-samples 2", "min_samples must be 1"),
        ("in.gro --eps 1 --select 'name X'", "matches no atom"),
        ("out/unwrapped.xyz --eps 1 --xyz", "it is the input"),
        ("out/frames.csv --eps 1", "it is the input"),
        ("in.gro --eps 1 -o in.gro", "cannot write"),
    ],
)
def test_a_refused_run_leaves_earlier_results(run, waters, options, message):
    assert run("trajectory in.gro --eps 1 --xyz --no-plot -o out").status == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    outcome = run(f"trajectory -o out {options}")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_without_the_extra_one_line_says_what_to_install(run, waters, monkeypatch):
    for name in {"MDAnalysis", *(name for name in sys.modules if name.startswith("MDAnalysis"))}:
        monkeypatch.setitem(sys.modules, name, None)
    outcome = run("trajectory in.gro --eps 1")
    assert outcome.err == "Error: This needs MDAnalysis: pip install 'periclust[md]'\n"


@pytest.mark.parametrize(
    ("names", "options", "n_clusters", "largest", "percolation"),
    [
        ("dppc_vesicle_hg.gro", "--eps 15", 2, [628, 249], [0, 0]),
        ("bilayer_multi.gro", "--select 'name PO4' --eps 12", 2, [256, 256], [2, 2]),
        ("dppc_vesicle.gro", "--select 'name PO4' --eps 15", 18, [1851, 1179, 18], [0, 0, 0]),
        ("water_550K.gro", "--select 'name OW' --eps 3.5", 33, [983], [2]),
        ("polymer.lammpstrj", "--eps 5", 271, [1233], []),
        ("chill.xyz", "--eps 3.5 --min-samples 5", 1, [8000], [3]),
        ("albite_triclinic.dump", "--eps 3.5", 1, [17], [0]),
    ],
)
def test_real_first_frames(clusters_of, names, options, n_clusters, largest, percolation):
    found = clusters_of(names, f"{options} --frames 0")
    assert len(found) == n_clusters
    assert found["size"].tolist()[: len(largest)] == largest
    assert found.percolation.tolist()[: len(percolation)] == percolation


@pytest.mark.parametrize(
    ("name", "select", "eps", "n_clusters"),
    [("dppc_vesicle_hg.gro", None, 15, 5), ("bilayer_multi.gro", "name PO4", 12, 7)],
)
def test_real_frames_fall_apart_without_their_cell(data, name, select, eps, n_clusters):
    frame = next(read(data / "molecules" / name, select=select))
    assert dbscan(frame.positions, eps, min_samples=1)[1].max() + 1 == n_clusters


def test_the_leaflets_of_a_vesicle_keep_their_tracks(clusters_of):
    found = clusters_of("dppc_vesicle.gro dppc_vesicle.xtc", "--select 'name PO4' --eps 15")
    assert found[found.frame == 0]["size"].tolist()[:3] == [1851, 1179, 18]
    leaflets = found[found["size"] > 1000]
    assert leaflets.groupby("track").frame.nunique().tolist() == [11, 11]
    assert not found.percolation.any()


@pytest.mark.parametrize(
    ("name", "n_atoms"),
    [
        ("polymer.lammpstrj", [1714] * 42),
        ("detect_best_pos_repr.lammpstrj", [854, 854, 856, 856, 856]),
        ("extended.xyz", [192, 62, 8]),
    ],
)
def test_real_runs_are_read_to_their_end(clusters_of, name, n_atoms):
    assert clusters_of(name, "--eps 3").groupby("frame")["size"].sum().tolist() == n_atoms


def test_an_open_axis_never_percolates(clusters_of):
    found = clusters_of("detect_best_pos_repr.lammpstrj", "--eps 300")
    assert found.percolation.tolist() == [2] * 5
    assert found.center_z.between(0, 250).all()


def test_a_real_file_that_is_cut_short(run, data):
    outcome = run("trajectory", data / "molecules" / "conf.triclinic.dump", "--eps 3")
    assert outcome.status == 2
    assert "frame 0 of" in outcome.err
    assert "cut short: it announces 384 atoms and holds 382" in outcome.err
