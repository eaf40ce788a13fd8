import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from periclust import KMeans


def test_hours_round_midnight(run):
    Path("hours.csv").write_text("name,hour\na,23\nb,1\nc,11\nd,\ne,13\n")
    found = run("kmeans hours.csv --col hour:24 -k 2 --json").json
    assert (found["centers"], found["inertia"], found["sizes"]) == ([[0], [12]], 4, [2, 2])
    assert found["n_skipped"] == 1


def test_the_command_gives_the_estimators_result(run, rng):
    table = pd.DataFrame(rng.random((200, 3)) * [360, 9, 3], columns=["wdir", "speed", "count"])
    table.to_parquet("wind.parquet")
    options = "--col wdir:-180..180 --col speed --scale auto --weight count -k 5 --seed 4"
    found = run("kmeans wind.parquet", options, "--n-init 3 --tol 0 -o out.csv --json").json
    model = KMeans(5, box=[(-180, 180), None], scale="auto", n_init=3, tol=0, random_state=4)
    model.fit(table[["wdir", "speed"]], sample_weight=table["count"])
    assert pd.read_csv("out.csv")["cluster"].tolist() == model.labels_.tolist()
    np.testing.assert_allclose(found["centers"], model.cluster_centers_)
    assert found["inertia"] == pytest.approx(model.inertia_)


def test_too_few_distinct_rows_are_reported(run):
    Path("few.csv").write_text("x,y\n0,1\n360,1\n720,1\n90,1\n")
    found = run("kmeans few.csv --box 360,open -k 3 --json").json
    assert (found["n_clusters"], len(found["centers"]), found["inertia"]) == (2, 2, 0)
    assert any("distinct" in note for note in found["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [("-k 3", "more clusters than rows"), ("-k 2 --algorithm exact", "one column only")],
)
def test_bad_requests_get_one_message(run, options, message):
    Path("two.csv").write_text("x,y\n0,1\n2,3\n")
    outcome = run("kmeans two.csv", options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_algorithm_does_not_wait_for_scikit_learn():
    script = "import sys, periclust.algorithms.kmeans; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
