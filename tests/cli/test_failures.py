"""A full disk, Ctrl-C and extreme values."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from periclust import trajectory
from periclust.io.simulation import lammps_dump


@pytest.fixture(autouse=True)
def inputs(run, rng):
    np.save("a.npy", rng.random((3000, 2)))
    with Path("a.dump").open("w") as file:
        for step in range(4):
            file.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n20\n")
            file.write("ITEM: BOX BOUNDS pp pp pp\n" + "0 1\n" * 3 + "ITEM: ATOMS id x y z\n")
            np.savetxt(file, np.c_[np.arange(20), rng.random((20, 3))], "%d %f %f %f")


def files(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@contextmanager
def disk_of(n_bytes):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    previous = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, previous)


@pytest.mark.parametrize(
    "line",
    [
        *(f"dbscan a.npy --eps 0.01 -o o.{kind}" for kind in ("csv", "parquet", "xlsx", "npy")),
        *(f"dbscan a.npy --eps 0.01 --plot o.{kind}" for kind in ("png", "svg", "pdf")),
        "dbscan a.npy --eps 0.01 -o o.csv.gz",
        "dbscan a.npy --eps 0.01 --clusters o.csv",
        "eps a.npy --plot o.png",
        "kmeans a.npy -k auto --plot-scores o.png",
    ],
)
def test_a_full_disk_gets_one_message_and_leaves_the_older_file(run, line):
    assert run(line).status == 0
    before = files()
    with disk_of(2000):
        status, _, message = run(line)
    assert status == 2
    assert re.fullmatch(r"Error: cannot write o\.[^{\n]+\n", message)
    assert files() == before


FULL_OUTPUT = """
import resource, signal
from periclust.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
main(["dbscan", "a.npy", "--eps", "0.01", "--json"])
"""


def test_a_full_standard_output_gets_one_message(run):
    pytest.importorskip("resource")
    assert run("dbscan a.npy --eps 0.01").status == 0  # compile here, where the code can be saved
    Path("log").write_bytes(bytes(9_999))
    with Path("log").open("ab") as output:
        done = subprocess.run(
            [sys.executable, "-c", FULL_OUTPUT], stdout=output, stderr=subprocess.PIPE
        )
    assert done.returncode == 2
    assert re.fullmatch(rb"Error: [^{\n]+\n", done.stderr)


@pytest.mark.parametrize("n_bytes", [100, 9000])
def test_a_full_disk_leaves_an_earlier_trajectory(run, n_bytes):
    assert run("trajectory a.dump --eps 0.3 -o out").status == 0
    before = files("out")
    with disk_of(n_bytes):
        status, _, message = run("trajectory a.dump --eps 0.1 -o out")
    assert (status, message.count("\n")) == (2, 1)
    assert files("out").items() >= before.items()
    assert all(data[-1:] in (b"", b"\n") for data in files("out/unfinished").values())


def test_only_a_finished_trajectory_replaces_an_earlier_one(run, monkeypatch):
    line = "trajectory a.dump --xyz --no-plot"
    assert run(line, "--eps 0.3 -o out").status == run(line, "--eps 0.1 -o fresh").status == 0
    before, parse = files("out"), lammps_dump._parse

    def parse_until_ctrl_c(items, *rest):
        if items["TIMESTEP"] == "2":
            signal.raise_signal(signal.SIGINT)
        return parse(items, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(lammps_dump, "_parse", parse_until_ctrl_c)
        assert run(line, "--eps 0.1 -o out").status == 130
    assert files("out").items() >= before.items()
    assert pd.read_csv("out/unfinished/frames.csv").frame.tolist() == [0, 1]
    assert run(line, "--eps 0.1 -o out").status == 0
    assert sorted(files("out").values()) == sorted(files("fresh").values())


def test_ctrl_c_while_results_move_into_place_mixes_no_runs(monkeypatch):
    frames = list(trajectory.read("a.dump"))
    trajectory.run(frames, 0.3, "out", plot=False)
    trajectory.run(frames, 0.1, "fresh", plot=False)
    replace, interrupts = Path.replace, [KeyboardInterrupt]

    def replace_with_ctrl_c(source, target):
        if target.name == "events.csv" and interrupts:
            raise interrupts.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_with_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        trajectory.run(frames, 0.1, "out", plot=False)
    assert sorted(files("out").values()) == sorted(files("fresh").values())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_largest_floats_give_a_summary_and_valid_json(run):
    np.save("big.npy", [[-1.7e308, 0], [1.7e308, 0], [1.7e308, 0.5]])
    assert "2 clusters in 3 points" in run("dbscan big.npy --eps 1 --min-samples 1").out
    found = json.loads(run("kmeans big.npy --col 0 -k 1 --json").out, parse_constant=pytest.fail)
    assert (found["inertia"], found["sizes"]) == (None, [3])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weight 2 --scale auto", "--weight is zero for every row"),
        ("--box 1e308 --plot o.png", "periods"),
        ("--box 5e-324 --plot o.png", "periods"),
        (f"--min-cluster-size {10**400}", "min_cluster_size"),
    ],
    ids=lambda text: text[:20],
)
def test_absurd_values_get_one_message(run, options, message):
    np.save("b.npy", [[1, 2, 0], [3, 4, 0]])
    status, _, err = run("dbscan b.npy --eps 1", options)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


def test_a_terminal_that_lacks_a_letter_still_gets_the_summary(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1251")
    Path("in.gro").write_text("t\n1\n    1SOL     OW    1   0.100   0.100   0.100\n1.0 1.0 1.0\n")
    command = [sys.executable, "-m", "periclust", "trajectory", "in.gro", "--eps", "1", "--no-plot"]
    assert b"are in ?." in subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize("kind", [ValueError, OverflowError, KeyError])
def test_an_internal_error_is_reported_as_a_bug(run, monkeypatch, kind):
    def fail(*_):
        raise kind("operands differ")

    monkeypatch.setattr("periclust.cli.summary.Summary.print_json", fail)
    status, _, message = run("dbscan a.npy --eps 0.01 --json")
    assert status == 1
    assert "Traceback" in message
    assert "a bug in periclust" in message


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean", "precomputed", "pyfunc"])
def test_a_metric_that_cannot_measure_the_file_is_bad_input(run, metric):
    status, _, message = run("dbscan a.npy --eps 0.01 --metric", metric)
    assert status == 2
    assert metric in message


STOPPED_WHILE_WRITING = """
import os, sys, time
from periclust.cli import main
from pathlib import Path
def replace(*_):
    os.kill(os.getpid(), int(sys.argv[1]))
    time.sleep(60)
Path.replace = replace
main(["dbscan", "a.npy", "--eps", "0.01", "-o", "o.csv"])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a signal ends the process at once there")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_during_a_write_leaves_nothing_behind(run, monkeypatch, name):
    assert run("dbscan a.npy --eps 0.02 -o o.csv").status == 0
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").resolve()))
    before, number = files(), signal.Signals[name].value
    done = subprocess.run(
        [sys.executable, "-c", STOPPED_WHILE_WRITING, str(number)],
        capture_output=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr.strip()) == (128 + number, b"")
    assert files() == before
