import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from periclust import HDBSCAN, datasets, suggest_eps

TABLES = Path(__file__).parent.parent / "inputs" / "tables"
CENTERS = [[0, 0], [0.5, 0.99], [0.3, 0.5]]
X, BLOB = datasets.wrapped_blobs(900, centers=CENTERS, spread=0.02, noise=0.1, random_state=0)


@pytest.fixture(autouse=True)
def files(tmp_path):
    np.save(tmp_path / "blobs.npy", X)
    np.save(tmp_path / "ring.npy", np.arange(12.0))
    rows = (f"{int(x * 24):02}:{int(x * 1440) % 60:02},{y * 360}\n" for x, y in X)
    (tmp_path / "wind.csv").write_text("time,[wdir]\n" + "".join(rows))


def test_eps_is_automatic_by_default_and_the_printed_value_repeats_the_result(run):
    found = run("dbscan blobs.npy --box 1 --json").json
    assert (found["eps"], found["min_samples"]) == suggest_eps(X, box=1)[:2]
    assert found["n_clusters"] == 3
    assert f"eps {found['eps']:g} was chosen" in run("dbscan blobs.npy --box 1 --eps auto").out
    options = run("eps blobs.npy --box 1").out.splitlines()[0]
    assert run("dbscan blobs.npy --box 1 --json", options).json["sizes"] == found["sizes"]


def test_eps_in_the_columns_own_units(run):
    command = "eps wind.csv --col time:day --col [wdir]:deg --scale 2,30 --min-samples 6"
    found = run(command, "--json --plot knee.png").json
    assert (found["clear"], found["min_samples"], found["n_points"]) == (True, 6, 900)
    assert found["eps_by_column"] == {"time": 2 * found["eps"], "[wdir]": 30 * found["eps"]}
    assert Path("knee.png").read_bytes().startswith(b"\x89PNG")
    text = " ".join(run(command).out.split())
    assert re.search(r"[\d.]+ hours in time, or [\d.]+ degrees in \[wdir\]", text)


@pytest.mark.parametrize("command", ["eps", "dbscan"])
def test_says_when_eps_is_a_guess(run, command):
    assert "only a guess" in run(command, "ring.npy --box 12 --min-samples 3").out


@pytest.mark.parametrize(("eps", "advice"), [("1e-6", "larger --eps"), ("0.5", "smaller --eps")])
def test_says_which_way_to_move_eps(run, eps, advice):
    assert advice in run("dbscan blobs.npy --box 1 --eps", eps).out


def test_eps_must_be_a_number_or_auto(run):
    outcome = run("dbscan blobs.npy --eps best")
    assert (outcome.status, outcome.err) == (
        2,
        "Error: --eps takes a distance or auto, not 'best'\n",
    )


def test_hdbscan_passes_its_options_on(run):
    assert run("hdbscan blobs.npy --box 1 --min-cluster-size 40 --json").json["n_clusters"] == 3
    run("hdbscan blobs.npy --box 1 --min-samples 3 --method leaf --merge-below 0.005 -o out.npy")
    options = {"cluster_selection_method": "leaf", "cluster_selection_epsilon": 0.005}
    np.testing.assert_array_equal(
        np.load("out.npy"), HDBSCAN(5, 3, box=1, **options).fit_predict(X)
    )
    assert "smaller --min-cluster-size" in run("hdbscan blobs.npy --min-cluster-size 800").out


def test_automatic_k(run):
    np.save("clean.npy", X[BLOB >= 0])
    found = run("kmeans clean.npy --box 1 -k auto --plot-scores k.png --json").json
    assert sorted(found["sizes"]) == sorted(np.bincount(BLOB[BLOB >= 0]))
    assert found["notes"][0].startswith("k 3 was chosen")
    assert Path("k.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k some", "-k takes"),
        ("-k 0", "-k takes"),
        ("-k 3 --plot-scores k.png", "needs -k auto"),
        ("-k auto --plot k.png --plot-scores k.png", "same file"),
    ],
)
def test_bad_k(run, options, message):
    outcome = run("kmeans blobs.npy", options)
    assert outcome.status == 2
    assert message in outcome.err


def test_scikit_learn_is_not_imported(tmp_path):
    script = (
        "import sys\nfrom periclust.cli import app\n"
        "for command in 'eps', 'dbscan', 'hdbscan', 'kmeans -k auto':\n"
        "    app([*command.split(), 'blobs.npy'], standalone_mode=False)\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_eps_links_directions_recorded_in_steps(run):
    options = "--col wdir:deg --col speed --scale none --json"
    found = run("dbscan", TABLES / "steps-of-10.csv", options).json
    assert 10 <= found["eps"] < 160
    assert found["sizes"] == [30, 30]


def test_eps_links_counted_directions_and_names_their_step(run):
    options = "--col wdir:deg --weight count --min-samples 20 --json"
    found = run("dbscan", TABLES / "steps-counted.csv", options).json
    assert (found["eps"], found["n_clusters"]) == (10, 1)
    assert "wdir is recorded in steps of 10" in " ".join(found["notes"])


@pytest.mark.parametrize("options", ["", "--seed 1", "--seed 2 --max-iter 1", "--n-init 5"])
def test_the_score_printed_is_that_of_the_labels_returned(run, options):
    path = TABLES / "k-auto.csv"
    found = run("kmeans", path, "--scale none -k auto -o labels.npy --json", options).json
    score = silhouette_score(np.loadtxt(path, delimiter=",", skiprows=1), np.load("labels.npy"))
    assert re.search(rf"\b{found['n_clusters']}: {score:.2f}", " ".join(found["notes"]))


def test_says_when_there_is_no_clear_k(run, rng):
    np.save("even.npy", rng.random((500, 2)))
    assert "no clear k" in " ".join(run("kmeans even.npy -k auto --json").json["notes"])
    assert "no clear k" not in " ".join(
        run("kmeans blobs.npy --box 1 -k auto --json").json["notes"]
    )


def test_the_suggested_options_repeat_the_automatic_result_in_mixed_units(run, rng):
    X = (rng.normal(size=(300, 2)) + 12 * rng.integers(2, size=(300, 2))) * [1, 500]
    np.savetxt("mixed.csv", X, delimiter=",", header="speed (m/s),pressure (Pa)", comments="")
    options = run("eps mixed.csv").out.splitlines()[0]
    automatic = run("dbscan mixed.csv --json").json
    assert automatic["n_clusters"] == 4
    assert run("dbscan mixed.csv --json", options).json["sizes"] == automatic["sizes"]
