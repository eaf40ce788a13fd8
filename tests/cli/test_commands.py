import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from periclust.cli.job import read_to_cluster
from periclust.cli.options import Reading, Results, Source

COMMAND = [sys.executable, "-m", "periclust"]
WIND = (
    "time,wdir,speed [m/s],$n$\n"
    "2024-01-01 23:50,358,1,3\n"
    "2024-01-02 00:10,2,1,1\n"
    "2024-01-02 06:00,,1,1\n"
    "2024-01-02 12:00,180,9,1\n"
)


@pytest.fixture(autouse=True)
def wind(tmp_path):
    (tmp_path / "wind.csv").write_text(WIND)


def test_json_and_output(run):
    found = run("dbscan wind.csv --col wdir:360 --eps 5 --min-samples 2 --json -o out.csv").json
    assert found == {
        "n_points": 3,
        "n_skipped": 1,
        "n_clusters": 1,
        "n_noise": 1,
        "eps": 5,
        "min_samples": 2,
        "sizes": [2],
        "columns": [{"name": "wdir", "range": [0, 360], "scale": 1}],
        "notes": ["There is just one cluster: a smaller --eps may split it."],
    }
    rows = zip(WIND.splitlines(), ["cluster", "0", "0", "", "-1"], strict=True)
    assert Path("out.csv").read_text() == "".join(f"{row},{label}\n" for row, label in rows)


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ("--eps 1.5", [-1, -1, -1]),
        ("--eps 1.5 --box 10", [0, 0, -1]),
        ("--eps 1.5 --box=-5..5,10", [0, 0, -1]),
        ("--eps 1.5 --box 10,open", [-1, -1, -1]),
        ("--eps 1.5 --box 10 --metric manhattan", [-1, -1, -1]),
        ("--eps 1.3 --box 10 --metric minkowski --p 3", [0, 0, -1]),
        ("--eps 1.5 --box 10 --min-cluster-size 3", [-1, -1, -1]),
        ("--eps 0.8 --box 10 --scale 2,2 --jobs 1", [0, 0, -1]),
        ("--eps 1.1 --vector 10,0 --vector 9,10", [0, 0, -1]),
        ("--eps 1.1 --vector 10,0 --vector 9,10:open", [-1, -1, -1]),
    ],
)
def test_options_reach_the_algorithm(run, options, labels):
    np.save("a.npy", [[0.5, 0.5], [9.5, 9.5], [5, 5]])
    assert run("dbscan a.npy --min-samples 2 -o out.npy", options).status == 0
    assert np.load("out.npy").tolist() == labels


def test_cell_by_lengths_and_angles(run):
    np.save("a.npy", [[0, 0, 0], [5, 8.6, 0]])
    command = "dbscan a.npy --eps 0.1 --min-samples 1 --json --cell"
    assert run(command, "10,10,10,90,90,60").json["sizes"] == [2]
    assert run(command, "10,10,10,90,90,90").json["sizes"] == [1, 1]


def test_weights_and_borders(run):
    Path("a.csv").write_text("x,w\n0,3\n1,1\n2,1\n")
    command = "dbscan a.csv --weight w --eps 1 --min-samples 4 --json"
    assert run(command).json["sizes"] == [3]
    assert run(command, "--border noise").json["sizes"] == [2]


def test_a_time_among_other_columns_is_scaled(run):
    def scales(options):
        found = run("dbscan wind.csv --eps 1 --json", options).json
        return [column["scale"] for column in found["columns"]]

    assert scales("--col time:day --col 2")[1] == pytest.approx(np.std([1, 1, 1, 9]))
    assert scales("--col time:day --col 2 --scale none") == [1, 1]
    assert scales("--col time:day") == [1]
    assert scales("--col wdir:deg --col 2") == [1, 1]


def test_summary_shows_names_as_written_and_shares(run):
    Path("a.csv").write_text("speed [m/s],[/bold]:smile:,flat,place\n0,0,5,a\n1,3,5,b\n,1,5,c\n")
    lines = [line.split() for line in run("dbscan a.csv --eps 1").out.splitlines()]
    assert ["speed", "[m/s]", "no", "1", "10%"] in lines
    assert ["[/bold]:smile:", "no", "1", "90%"] in lines
    assert ["flat", "no", "1", "0%"] in lines
    assert ["Columns", "not", "used:", "place."] in lines


def test_centres_are_shown_as_people_read_them(tmp_path, capsys):
    source = Source(tmp_path / "wind.csv", col=["time:day", "wdir:deg"])
    with read_to_cluster(source, Reading(), Results()) as job:
        job.report(np.array([2, 1]), {"inertia": 1.0}, np.array([[10 / 3, 325], [12, 180]]))
    assert ["0", "2", "66.7%", "03:20", "325°", "NW"] in map(
        str.split, capsys.readouterr().out.splitlines()
    )


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.PDF", b"%PDF")]
)
def test_plot(run, name, start):
    assert run("dbscan wind.csv --col wdir:360 --col $n$ --eps 5 --plot", name).status == 0
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--eps 0", "eps"),
        ("--eps 1 --col wind", "'wdir'"),
        ("--eps 1 --box 1,2", "2 periods for the 3 columns"),
        ("--eps 1 --box 0", "positive"),
        ("--eps 1 --box 1 --col wdir:360", "not both"),
        ("--eps 1 --col 1 --col 2 --vector 1,0 --vector 2,0", "cell"),
        ("--eps 1 --cell 1,2,3", "three angles"),
        ("--eps 1 --scale big", "--scale"),
        ("--eps 1 --scale 1,0,1", "scale"),
        ("--eps 1 --box 360 --metric cosine", "cosine"),
        ("--eps 1 --encoding nope", "nope"),
        ("--eps 1 -o wind.csv", "it is the input"),
        ("--eps 1 -o - --json", "standard output"),
        ("--eps 1 --col wind -o absent/a.csv", "cannot write"),
        ("--eps 1 --col wind --plot a.gif", "cannot write"),
    ],
)
def test_bad_input_gets_one_message(run, options, message):
    status, out, err = run("dbscan wind.csv", options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("wind.csv", WIND)]


def test_demo(run):
    status, out, _ = run("demo")
    assert status == 0
    assert "synthetic" in out
    periodic, cut = (line.split()[-3:] for line in out.splitlines()[4:6])
    assert int(periodic[0].replace(",", "")) < int(cut[0].replace(",", ""))
    assert Path("periclust-demo.png").read_bytes().startswith(b"\x89PNG")


def test_version(run):
    assert re.fullmatch(r"periclust \d+\.\d+\.\d+\n", run("--version").out)


def test_pipes():
    arguments = ["dbscan", "-", "--box", "10", "--eps", "1", "--min-samples", "2", "-o", "-"]
    done = subprocess.run([*COMMAND, *arguments], input=b"x\n0.5\n9.5\n", capture_output=True)
    assert done.stdout == b"x,cluster\n0.5,0\n9.5,0\n"
    assert b"1 cluster " in done.stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("dbscan --help", {"numpy", "rich"}),
        (
            "dbscan a.npy --box 1 --eps 1 --json",
            {"duckdb", "matplotlib", "pandas", "pyarrow", "sklearn"},
        ),
        ("dbscan a.parquet --eps 1 -o b.parquet", {"duckdb", "matplotlib", "pandas", "sklearn"}),
        ("dbscan wind.csv --col time:day --eps 1 -o b.csv", {"matplotlib", "pandas", "sklearn"}),
        ("dbscan wind.csv --eps 1 -o a.parquet", {"matplotlib", "pandas", "sklearn"}),
    ],
)
def test_only_what_is_needed_is_imported(tmp_path, arguments, unwanted):
    np.save(tmp_path / "a.npy", np.eye(3))
    pd.DataFrame({"x": [1.0, None], "y": ["a", "b"]}).to_parquet(tmp_path / "a.parquet")

    def imported_by(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    watched = {"typer", *unwanted}
    by_typer = imported_by("-c", "import typer") & watched  # older ones load Rich at once
    assert "typer" in by_typer
    assert imported_by(*COMMAND[1:], *arguments.split()) & watched == by_typer


def test_ctrl_c_in_a_query_is_not_bad_input(run, monkeypatch):
    def endless(table, *_, **__):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        query = "CREATE TABLE t AS SELECT sum(range) FROM range(100_000_000_000)"
        try:
            table.run(lambda db: db.sql(query))
        except KeyboardInterrupt:
            raise RuntimeError("Query interrupted") from None  # as DuckDB does outside `run`

    monkeypatch.setattr("periclust.io.text.take_layout", endless)
    assert run("dbscan wind.csv --eps 1") == (130, "", "")


def test_ctrl_c_leaves_nothing_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = [*COMMAND, "dbscan", "-", "--eps", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(scratch.glob("periclust-*")):
            time.sleep(0.05)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert process.stderr.read().strip() == b""
    assert not any(scratch.iterdir())
