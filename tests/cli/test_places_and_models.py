import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sphere_oracle import awkward_places, gaps, kilometres, labels_of

import periclust
from periclust.errors import InputError
from periclust.io import long_text, table

PLACES = "--col Longitude:lon --col Latitude:lat"


@pytest.fixture
def quakes(run, rng):
    places, days = awkward_places(rng, 400), rng.integers(30, size=400)
    times = pd.Timestamp("2011-03-01 05:46") + pd.to_timedelta(days, unit="D")
    frame = pd.DataFrame({"time": times, "Longitude": places[:, 1], "Latitude": places[:, 0]})
    frame.assign(depth=rng.random(400)).to_csv("quakes.csv", index=False)
    return places, days


def labels_in(path):
    return pd.read_csv(path).cluster.fillna(-2).to_numpy()


@pytest.mark.parametrize(
    "options", [f"{PLACES} --eps 150", f"{PLACES} --eps 150000m", "--eps 150km"]
)
def test_aftershocks(run, quakes, options):
    places, days = quakes
    files = "-o out.csv --clusters c.csv --plot map.png --save m.npz"
    found = run(f"dbscan quakes.csv {options} --within time=3D {files}")
    expected = labels_of((kilometres(places, places) <= 150) & (gaps(days) <= 3), 5)
    assert_array_equal(labels_in("out.csv"), expected)
    assert re.search(r"°[NS] .* ± \d+ km +2011-03-\d\d ± [\d.]+ days", found.out)
    shapes = pd.read_csv("c.csv", parse_dates=["first_time"])
    assert shapes.first_time[0].day == 1 + days[expected == 0].min()
    away = kilometres(
        places[expected == 0], shapes[["center_Latitude", "center_Longitude"]][:1].to_numpy()
    )
    assert shapes.radius_of_gyration[0] == pytest.approx(np.sqrt((away**2).mean()))
    assert run("predict m.npz quakes.csv -o again.csv").status == 0
    assert_array_equal(labels_in("again.csv"), expected)


@pytest.mark.parametrize(
    "command", ["kmeans -k 6", "kmeans -k auto", "kmedoids -k 6", "hdbscan --min-cluster-size 40"]
)
def test_each_command_finds_the_clumps_and_saves_them_by_size(run, quakes, command):
    assert run(command, f"quakes.csv {PLACES} --sort-by-size --save m.npz -o out.csv").status == 0
    truth = labels_of(kilometres(quakes[0], quakes[0]) <= 600, 5)
    assert periclust.compare(truth, labels_in("out.csv")).adjusted_rand == 1
    assert run("predict m.npz quakes.csv -o again.csv").status == 0
    assert_array_equal(labels_in("again.csv"), labels_in("out.csv"))
    assert_array_equal(
        periclust.load("m.npz").predict(pd.read_csv("quakes.csv")), labels_in("out.csv")
    )


@pytest.mark.parametrize("command", ["kmeans -k 6", "kmedoids -k 6", "hdbscan", "dbscan"])
def test_plain_names_alone_select_the_sphere(run, quakes, command):
    marked = run(command, f"quakes.csv {PLACES} -o marked.csv --json").json
    plain = run(command, "quakes.csv --col Longitude --col Latitude -o plain.csv --json").json
    assert_array_equal(labels_in("plain.csv"), labels_in("marked.csv"))
    assert plain | {"notes": []} == marked | {"notes": []}


@pytest.mark.parametrize(
    ("names", "factor", "options", "metric"),
    [
        ("pickupLng,Lat (deg N)", 1, "", "great_circle"),
        ("long_accel,lat_accel", 1, "", "euclidean"),
        ("lon,lat", np.pi / 180, "", "euclidean"),
        ("lon,lat", 1000, "", "euclidean"),
        ("lon,lat", 1, "--metric euclidean", "euclidean"),
        ("lon,lat", 1, "--scale none", "euclidean"),
        ("lon,lat", 1, "--col lon:open --col lat", "euclidean"),
        ("lon,lat", 1, "--eps 1.5", "euclidean"),
    ],
)
def test_what_counts_as_plainly_places(run, quakes, names, factor, options, metric):
    places = np.fmod(quakes[0][:, ::-1], 360) * factor
    pd.DataFrame(places, columns=names.split(",")).to_csv("p.csv", index=False)
    assert run(f"dbscan p.csv {options} --save m.npz").status == 0
    assert periclust.load("m.npz").metric == metric


def test_plain_names_are_pointed_out_and_eps_comes_in_kilometres(run, quakes):
    notes = run("dbscan quakes.csv --col Latitude --col Longitude --eps 1 --json").json["notes"]
    assert any("--col Latitude:lat --col Longitude:lon" in note for note in notes)
    assert re.match(r"--eps [\d.]+km", run(f"eps quakes.csv {PLACES}").out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dbscan --col Latitude:lat --eps 1", "one latitude and one longitude"),
        ("dbscan --col Latitude:lon --col Longitude:lat --eps 1", "swapped"),
        (f"dbscan {PLACES} --col depth --eps 1", "--within depth=AMOUNT"),
        (f"dbscan {PLACES} --eps 1 --within time=3", "needs a unit"),
        (f"dbscan {PLACES} --eps 1 --within depth=3D", "as a number"),
        (f"dbscan {PLACES} --within time=3D", "needs --eps"),
        (f"dbscan {PLACES} --eps 5miles", "--eps takes"),
        (f"dbscan {PLACES} --eps 1 --metric manhattan", "leave out --metric"),
        (f"kmeans {PLACES} -k 2 --scale auto", "neither a box nor a --scale"),
        (f"cmeans {PLACES} -k 2", "measures on the globe"),
        ("kmeans -k 2 --save m.pkl", ".npz"),
    ],
)
def test_refusals(run, quakes, arguments, cause):
    outcome = run(arguments, "quakes.csv")
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_the_summary_speaks_each_columns_terms_and_splits_no_number(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    wide = {f"a rather long name {i}": [1234567.0, 1234569.0] for i in range(5)}
    times = ["2024-06-01 05:30", "2024-06-08 07:50"]
    pd.DataFrame({"at": times, "on": times, "wdir": [235, 259], **wide}).to_csv(
        "t.csv", index=False
    )
    out = run("kmeans t.csv --col at:day --col on:week --col wdir:deg --col 3..7 -k 1").out
    for cell in "100.0%", "06:40 ± 1:10", "Saturday 06:40 ± 1:10", "247° WSW ± 12°":
        assert cell in out
    assert out.count("1,234,568.0 ± 1.0") == 5
    assert max(map(len, out.splitlines())) <= 80


@pytest.fixture
def regimes(run, rng):
    """Fitted with one code that is given and one that is found."""
    frame = pd.DataFrame({"WDIR": rng.choice([355, 5, 180], 200), "WVHT": rng.random(200).round(2)})
    frame.loc[:2, "WVHT"], frame.loc[3:9, "WDIR"] = 0.123, 999
    frame.to_csv("buoy.csv", index=False)
    options = "--col WDIR:deg --col WVHT --scale 30,1 --na WVHT=0.123 -k 2 --save m.npz"
    return np.argsort(
        [c[0] % 350 for c in run(f"kmeans buoy.csv {options} --json").json["centers"]]
    )


def test_predict_knows_the_columns_cycles_and_codes(run, regimes, tmp_path):
    (tmp_path / "next.csv").write_text("wvht;x;wdir\n0,5;a;NNW\n0,123;b;S\n0,5;c;999\n0,5;d;S\n")
    outcome = run("predict m.npz next.csv -o -")
    assert outcome.status == 0, outcome.err
    assert_array_equal(labels_in(io.StringIO(outcome.out)), [regimes[0], -2, -2, regimes[1]])
    with pytest.raises(InputError, match=r"999.* the model's code"):
        periclust.load("m.npz").predict(pd.DataFrame({"WDIR": [999], "WVHT": [1]}))
    (tmp_path / "other.csv").write_text("h,d\n1,170\n")
    lacking = run("predict m.npz other.csv")
    assert (lacking.status, "needs the columns 'WDIR', 'WVHT'" in lacking.err) == (2, True)
    assert run("predict m.npz other.csv --col d --col h --json").json["sizes"][regimes[1]] == 1


@pytest.mark.parametrize("source", ["long.csv", "long.csv.gz", "long.parquet"])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_predict_in_pieces_equals_predict_at_once(run, regimes, rng, monkeypatch, source, output):
    frame = pd.DataFrame(
        {"WVHT": rng.random(2500), "WDIR": rng.integers(360, size=2500)}, dtype=object
    )
    frame["note"], frame["count"] = 'two\nlines, "quoted"', 1.0
    frame.loc[2400, "WDIR"], frame.loc[2450, "count"] = 1.5, 2.5
    frame.loc[700:1300] = None
    frame.to_parquet(source) if source.endswith("parquet") else frame.to_csv(source, index=False)
    whole = run(f"predict m.npz {source} -o whole-{output} --json").json
    monkeypatch.setattr(long_text, "PIECE_BYTES", 20_000)
    monkeypatch.setattr(table, "CELLS_PER_PIECE", 1)
    assert run(f"predict m.npz {source} -o {output} --json").json == whole
    read = pd.read_csv if output.endswith("csv") else pd.read_parquet
    pd.testing.assert_frame_equal(read(output), read(f"whole-{output}"))
    assert (whole["n_points"], whole["n_skipped"]) == (1899, 601)


def test_predict_takes_an_array_by_position_in_pieces(run, rng, monkeypatch):
    np.save("rows.npy", X := rng.random((50, 2)))
    periclust.save(model := periclust.KMeans(3, box=1).fit(X), "m.npz")
    monkeypatch.setattr(table, "CELLS_PER_PIECE", 20)
    assert run("predict m.npz rows.npy -o out.csv").status == 0
    assert_array_equal(labels_in("out.csv"), model.labels_)


def test_one_column_may_serve_two_cycles(run, quakes):
    run("kmeans quakes.csv --col time:week --col time:year -k 3 --save m.npz -o out.csv")
    assert run("predict m.npz quakes.csv -o again.csv").status == 0
    for labels in (
        labels_in("again.csv"),
        periclust.load("m.npz").predict(pd.read_csv("quakes.csv")),
    ):
        assert_array_equal(labels, labels_in("out.csv"))


def test_hdbscan_writes_its_scores_and_its_hierarchy(run, quakes, tmp_path):
    assert (
        run(f"hdbscan quakes.csv {PLACES} --outlier-scores --plot-hierarchy h.svg -o o.csv").status
        == 0
    )
    expected = periclust.HDBSCAN(metric="great_circle").fit(quakes[0]).outlier_scores_
    assert_allclose(pd.read_csv("o.csv").outlier_score, expected, atol=1e-9)
    assert "mutual reachability" in (tmp_path / "h.svg").read_text()
