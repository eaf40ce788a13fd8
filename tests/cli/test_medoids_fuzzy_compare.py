import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from periclust import FuzzyCMeans, compare

WIND = "wdir,count\n350,1\n0,1\n20,1\n,1\n170,1\n180,1\n200,5\n"


def test_kmedoids_across_north_with_weights(run):
    Path("wind.csv").write_text(WIND)
    found = run("kmedoids wind.csv --col wdir:360 -k 2 --json -o out.csv").json
    assert (found["centers"], found["inertia"], found["sizes"]) == ([[0], [180]], 60, [3, 3])
    assert pd.read_csv("out.csv").cluster.fillna(-9).tolist() == [0, 0, 0, -9, 1, 1, 1]
    found = run("kmedoids wind.csv --col wdir:360 --weight count -k 2 --json").json
    assert (found["centers"], found["inertia"]) == ([[0], [200]], 80)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_cmeans_writes_the_estimators_memberships(run, output):
    Path("wind.csv").write_text(WIND)
    found = run(f"cmeans wind.csv --col wdir:360 -k 2 -m 1.5 --memberships --json -o {output}").json
    table = pd.read_csv(output) if output == "out.csv" else pd.read_parquet(output)
    model = FuzzyCMeans(2, m=1.5, box=360).fit(table.dropna()[["wdir"]])
    shares = table[["membership_0", "membership_1"]]
    assert shares.dropna().to_numpy() == pytest.approx(model.membership_)
    assert shares.loc[3].isna().all()
    assert np.array(found["centers"]) == pytest.approx(model.cluster_centers_)
    assert found["inertia"] == pytest.approx(model.inertia_)


@pytest.mark.parametrize("command", ["kmedoids", "cmeans"])
def test_too_few_distinct_rows_are_reported(run, command):
    np.save("a.npy", [0.0, 360, 720, 90])
    outcome = run(f"{command} a.npy --box 360 -k 3 --plot a.png")
    assert outcome.status == 0
    assert "only 2 distinct centres" in outcome.out


def test_compare_skips_the_rows_that_a_run_skipped(run):
    Path("wind.csv").write_text(WIND)
    run("kmedoids wind.csv --col wdir:360 -k 2 -o round.csv")
    run("kmedoids wind.csv --col wdir -k 2 -o straight.npy")
    expected = compare([0, 0, 0, 1, 1, 1], [1, 0, 0, 1, 1, 1])._asdict()
    assert run("compare round.csv straight.npy --json").json == {
        "n_points": 6,
        "n_skipped": 1,
        **expected,
    }
    assert run("compare straight.npy straight.npy --json").json["n_skipped"] == 1
    assert "rand             0.6667" in run("compare round.csv straight.npy").out


def test_compare_keeps_the_order_of_many_rows_with_text_labels(run, rng):
    kind = rng.choice(["a'b", "c", "d,e"], 300_000)
    cluster = np.where(rng.random(len(kind)) < 0.2, -1, kind == "c")
    pd.DataFrame({"kind": kind, "cluster": cluster}).to_parquet("a.parquet", row_group_size=50_000)
    found = run("compare a.parquet --col kind --col cluster --json").json
    assert found["adjusted_rand"] == compare(kind, cluster).adjusted_rand


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare a.csv", "two files"),
        ("compare a.csv short.csv", "a.csv has 3 rows and short.csv has 2"),
        ("compare a.csv twice.csv", "in twice.csv, the labels could be any of 'cluster', 'clu"),
        ("compare a.csv short.csv --col x", "in short.csv, there is no column 'x'"),
        ("compare a.csv a.csv --na 0 --na 1", "no row has a label"),
        ("cmeans a.csv -k 2 -m 1", "above 1"),
        ("cmeans a.csv -k 2 --memberships -o a.npy", "needs a table"),
        ("kmedoids a.csv -k 4", "more clusters than rows"),
    ],
)
def test_bad_input_gets_one_message(run, arguments, message):
    Path("a.csv").write_text("x,cluster\n5,0\n6,0\n7,1\n")
    Path("short.csv").write_text("label\n0\n1\n")
    Path("twice.csv").write_text("x,cluster,cluster_2\n5,0,1\n6,0,1\n7,1,1\n")
    outcome = run(arguments)
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.parametrize("command", ["kmedoids -k 2", "cmeans -k 2", "compare a.npy"])
def test_scikit_learn_is_not_imported(tmp_path, command):
    np.save(tmp_path / "a.npy", [0, 1, 5])
    words = [sys.executable, "-X", "importtime", "-m", "periclust", *command.split(), "a.npy"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "periclust.algorithms" in done.stderr
    assert "sklearn" not in done.stderr
