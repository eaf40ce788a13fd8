"""The commands on workers."""

import errno
import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from periclust.cli import main
from periclust.io.folders import parquet_files


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else json.loads(out) if "--json" in line else out

    return run


@pytest.fixture
def table(run, rng):
    """As one file, and as a folder with a file of no rows and one of only missing values."""
    frame = pd.DataFrame({"x": rng.uniform(0, 360, 900), "y": rng.random(900), "name": "a"})
    frame["w"] = rng.integers(1, 3, 900)
    frame.loc[[5, 400, 401], "y"] = np.nan
    frame.to_parquet("whole.parquet")
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, rows in {0: (0, 0), 1: (0, 400), 2: (400, 402), 10: (402, 900)}.items():
        frame[slice(*rows)].to_parquet(f"parts/part.{number}.parquet", index=False)
    return frame


def read_folder(folder):
    return pd.concat(map(pd.read_parquet, parquet_files(Path(folder))), ignore_index=True)


@pytest.mark.parametrize(
    "command",
    [
        "dbscan {} --box 360,open --scale auto --weight w --eps 0.11 --min-cluster-size 12",
        "kmeans {} --col x:deg --col y --scale 100,1 -k 3 --tol 0.01",
    ],
)
def test_a_folder_gives_what_one_file_gives(command, run, table, cluster):
    expected = run(f"{command.format('whole.parquet')} -o out.parquet --json")
    found = run(f"{command.format('parts')} -o out --json --scheduler {cluster.scheduler_address}")
    assert expected["n_clusters"] > 2
    for key in ("n_points", "n_skipped", "n_clusters", "n_noise", "sizes"):
        assert found[key] == expected[key]
    assert found.get("inertia") == pytest.approx(expected.get("inertia"))
    assert sorted(path.name for path in Path("out").iterdir()) == [
        f"part.{number}.parquet" for number in (0, 1, 10, 2)
    ]
    pd.testing.assert_frame_equal(read_folder("out"), pd.read_parquet("out.parquet"))


def test_local_workers_give_the_same_trajectory(run, rng):
    with Path("in.xyz").open("w") as file:
        for positions in rng.uniform(0, 9, (60, 3)) + rng.normal(0, 0.2, (7, 60, 3)):
            file.write('60\nLattice="9 0 0 0 9 0 0 0 9"\n')
            np.savetxt(file, positions, "Ar %f %f %f")
    line = "trajectory in.xyz --eps 1.6 --xyz --no-plot --json -o"
    assert run(f"{line} many --workers 1") == run(f"{line} one")
    assert len(Path("one/events.csv").read_text().splitlines()) > 5
    for path in Path("one").iterdir():
        assert Path("many", path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dbscan parts", "give --eps"),
        ("kmeans parts -k auto", "-k auto"),
        ("dbscan parts --eps 1 --workers 1", "not both"),
        ("dbscan parts --eps 1 --plot a.png", "--plot"),
        ("dbscan parts --eps 1 -o parts/out", "part of the input"),
        ("dbscan parts --eps 1 -o whole.parquet", "it exists"),
        ("dbscan parts --eps 1 -o out.csv", "folder of Parquet"),
        ("dbscan parts/_SUCCESS --eps 1", "there is none"),
        ("dbscan nowhere --eps 1", "no such file"),
        ("dbscan parts --eps 1 -o out", "part.3.parquet: there is no column 'y'"),
    ],
)
def test_a_refused_run_leaves_nothing(line, cause, run, table, cluster):
    table[["x", "w"]].to_parquet("parts/part.3.parquet")
    before = set(Path().rglob("*"))
    message = run(f"{line} --scheduler {cluster.scheduler_address}", status=2)
    assert cause in message
    assert message.count("\n") == 1
    assert set(Path().rglob("*")) == before


def test_what_is_missing_is_named(run, table, monkeypatch):
    assert "--workers" in run("dbscan parts --eps 1", status=2)
    monkeypatch.setitem(sys.modules, "periclust.distributed.cluster", None)
    assert "periclust[dask]" in run("dbscan parts --eps 1 --workers 1", status=2)


@pytest.mark.parametrize(("code", "cause"), [(errno.ENOSPC, "disk"), (errno.EFBIG, "large")])
def test_a_full_disk_in_the_shuffle_is_named(code, cause, run, table, cluster):
    def fill_disk(dask_worker):
        failure = OSError(code, os.strerror(code))
        dask_worker.full_disk = undo = ExitStack()
        undo.enter_context(dask.config.set({"distributed.p2p.comm.retry.count": 0}))
        writer = "distributed.shuffle._disk.DiskShardsBuffer._write_frames"
        undo.enter_context(mock.patch(writer, side_effect=failure))

    before = set(Path().rglob("*"))
    with Client(cluster) as client, dask.config.set({"dataframe.shuffle.method": "p2p"}):
        client.run(fill_disk)
        try:
            message = run(f"dbscan parts --eps 1 -o out --scheduler {cluster.scheduler_address}", 2)
        finally:
            client.run(lambda dask_worker: dask_worker.full_disk.close())
    assert cause in message.lower()
    assert set(Path().rglob("*")) == before


def test_folders_named_for_a_column_give_that_column(run, cluster):
    hive = Path(__file__).parent.parent / "inputs" / "tables" / "hive"
    line = f"kmeans {hive} -k 2 --json --scheduler {cluster.scheduler_address}"
    found = run(f"{line} --col hour:24 -o out")
    assert (found["n_points"], found["inertia"]) == (8, pytest.approx(8))
    assert sorted(np.round(found["centers"], 9).ravel() % 24) == [0, 12]
    labels = pd.read_parquet("out").groupby("hour").cluster.first()
    assert labels[1] == labels[23] != labels[11] == labels[13]
    assert [column["name"] for column in run(line)["columns"]] == ["speed", "hour"]


def test_a_code_in_a_later_file_is_missing_and_named(run, table, cluster):
    table.assign(y=[-9999.0] * 3 + [0.5] * 897).to_parquet("parts/part.11.parquet")
    found = run(f"kmeans parts --col y -k 2 --json --scheduler {cluster.scheduler_address}")
    assert found["n_skipped"] == 6
    assert "-9999" in found["notes"][0]


@pytest.mark.parametrize("command", ["kmeans -k 2", "reduce --keep 6"])
def test_codes_and_angles_are_judged_over_the_whole_folder(run, cluster, command):
    Path("days").mkdir()
    for day, values in enumerate([[350, 0, 10, 170, 180, 190] * 4, [999] * 24, [0.3, 6.0, 353.7]]):
        pd.DataFrame({"wdir": values}, dtype=float).to_parquet(f"days/{day}.parquet")
    found = run(f"{command} days --col wdir:deg --json --scheduler {cluster.scheduler_address}")
    assert (found["n_points"], found["n_skipped"]) == (27, 24)
    assert "999 in 'wdir'" in found["notes"][0]


def test_an_option_is_idle_only_if_it_is_so_in_every_file(run, table, cluster):
    table.assign(y=7.0).to_parquet("parts/part.11.parquet")
    line = f"kmeans parts --col y -k 2 --json --scheduler {cluster.scheduler_address}"
    notes = run(f"{line} --na 7 --na 8 --sep ;")["notes"]
    assert [note[:6] for note in notes] == ["--sep ", "--na 8"]
