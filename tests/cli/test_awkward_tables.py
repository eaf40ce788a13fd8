"""Tables as people save them give the clean table's result, or a message that names the cause."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TABLES = Path(__file__).parent.parent / "inputs" / "tables"
WINDS = [[0], [180]]


def centers(found):
    """In order, with the end of a circle at its start."""
    values = np.round(found["centers"], 9)
    for axis, column in enumerate(found["columns"]):
        if column["range"]:
            low, high = column["range"]
            values[:, axis] = (values[:, axis] - low) % (high - low) + low
    return np.array(sorted(values.tolist()))


@pytest.mark.parametrize(
    ("file", "options", "expected", "n_points", "n_skipped", "note"),
    [
        ("code-999.txt", "--col WDIR:deg", WINDS, 6, 2, "999"),
        ("code-200.csv", "--col co", [[1.2], [5.2]], 6, 2, "-200"),
        ("code-9999.csv", "--col temp", [[-2], [15]], 6, 1, "-9999"),
        (
            "na-99.txt",
            "--col WDIR:deg --col WVHT --scale none --na WVHT=99",
            [[99, 1], [280, 2]],
            6,
            1,
            "",
        ),
        ("id.csv", "", [[1], [5]], 12, 0, "id"),
        ("frames.dat", "", [[1], [5]], 12, 0, "Frame"),
        ("named-index.parquet", "", [[1], [5]], 12, 0, "sample"),
        ("mostly-empty.csv", "", [[1], [5]], 12, 0, "gust"),
        ("mixed-cells.xlsx", "--col depth", [[4 / 3], [16 / 3]], 6, 0, ""),
        ("summer-utc.csv", "--col time:day --timezone Europe/London", [[7], [18]], 6, 0, ""),
        ("summer-utc.csv", "--col time:day --timezone=-03:30", [[2.5], [13.5]], 6, 0, ""),
        ("zone-cet.parquet", "--col time:day", [[6], [17]], 6, 0, ""),
        ("zone-offset.parquet", "--col time:day", [[6], [17]], 6, 0, ""),
        ("tick-utf8.csv", "--col dir:deg", WINDS, 6, 0, ""),
        ("letter-cp1252.csv", "--col dir:deg", WINDS, 6, 0, "cp1252"),
        ("div0.csv", "--col ratio", [[1.2], [5.2]], 6, 1, ""),
        ("div0.xlsx", "--col dir:deg", WINDS, 6, 0, ""),
        ("div0.xlsx", "--col ratio", [[1.2], [5.1]], 5, 1, ""),
        (
            "mixed-units.csv",
            "--col wdir:deg --col speed --col pressure_pa --n-init 10",
            [[0, 5, 100400], [180, 13, 100600]],
            12,
            0,
            "--scale",
        ),
        ("units-row.csv", "--col dir:deg", WINDS, 6, 0, "deg,m/s"),
        ("logger-toa5.dat", "--col WindDir:deg", WINDS, 6, 1, ""),
        ("two-headers.txt", "--col WDIR:deg", WINDS, 6, 1, ""),
        ("weather.epw", "--col 20:deg", WINDS, 6, 0, ""),
        ("weather.epw", "--col wind_direction:deg", WINDS, 6, 0, ""),
        ("angles.xvg", "--col phi:-180..180", [[-180], [0]], 6, 0, ""),
        ("COLVAR", "--col phi", [[-1], [3.1]], 6, 0, ""),
        ("COLVAR", "--col phi:open", [[-6.083185 / 4], [3.05]], 6, 0, ""),
        ("radians.csv", "--col phi:-pi..pi", [[-1], [3.1]], 6, 0, ""),
        ("serial-dates.csv", "--col time:day", [[6], [18]], 6, 0, "serial dates"),
        ("fullwidth.csv", "--col dir:deg", WINDS, 6, 0, ""),
        ("notes-first.xlsx", "--col dir:deg", WINDS, 6, 0, "'Wind'"),
        ("notes-first.xlsx", "--box deg", WINDS, 6, 0, "'Wind'"),
        ("wind.parquet.gzip", "--col dir:deg", WINDS, 6, 0, ""),
    ],
)
def test_right_centres(run, file, options, expected, n_points, n_skipped, note):
    found = run("kmeans", TABLES / file, options, "-k 2 --json").json
    assert centers(found) == pytest.approx(np.array(expected), abs=1e-6)
    assert (found["n_points"], found["n_skipped"]) == (n_points, n_skipped)
    assert note in " ".join(found["notes"])


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("COLVAR", ["phi", "d1"]),
        ("angles.xvg", ["phi", "psi"]),
        ("logger-toa5.dat", ["WindDir", "WS_Avg"]),
    ],
)
def test_a_programs_own_counter_is_no_coordinate(run, file, names):
    found = run("kmeans", TABLES / file, "-k 2 --json").json
    assert [column["name"] for column in found["columns"]] == names


@pytest.mark.parametrize(
    ("file", "options", "cell"),
    [
        ("tick-utf8.csv", "--col dir:deg", "Larkfen,350,✓,"),
        ("letter-cp1252.csv", "--col dir:deg", "PirÖ,350,"),
        ("mixed-cells.xlsx", "", '\n1.234,0\n5.125,1\n"1,5",0\n'),
        ("zone-offset.parquet", "--col time:day", ":00+02:00,"),
    ],
)
def test_cells_come_back(run, file, options, cell):
    assert run("kmeans", TABLES / file, options, "-k 2 -o o.csv").status == 0
    assert cell in Path("o.csv").read_text("utf-8")


def test_a_spreadsheets_error_comes_back(run):
    assert run("kmeans", TABLES / "div0.xlsx", "--col dir:deg -k 2 -o o.csv").status == 0
    rows = list(csv.reader(Path("o.csv").read_text("utf-8").splitlines()))
    assert rows[3][:2] == ["0", "#DIV/0!"]


@pytest.mark.parametrize("zone", ["BST", "cst", "EST", "IST", "CEST"])
def test_a_zones_abbreviation_is_refused(run, zone):
    status, _, err = run(
        "kmeans", TABLES / "summer-utc.csv", "--col time:day -k 2 --timezone", zone
    )
    assert status == 2
    assert f"{zone!r} is an abbreviation" in err


def test_degrees_near_the_equator_are_not_taken_for_radians(run):
    options = "--metric haversine --eps 0.00785 --min-samples 2"
    status, _, err = run("dbscan", TABLES / "equator.csv", options)
    assert (status, "radians" in err) == (2, True)
    np.radians(pd.read_csv(TABLES / "equator.csv")).to_csv("radians.csv", index=False)
    assert run("dbscan radians.csv -o o.npy", options).status == 0
    assert np.load("o.npy").tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("columns", "options", "is_scaled"),
    [
        ("wdir,speed", "--col wdir:deg --col speed", True),
        ("wdir,speed", "--box 360,open", True),
        ("T (K),p (Pa)", "", True),
        ("height_m,pressure_hPa", "", True),
        ("income,age", "", True),
        ("lat,depth", "", True),
        ("Nov,Dec", "--box 900", False),
        ("x (m),z (meters)", "", False),
        ("pos_x,height", "", False),
        ("x,y", "", False),
        ("x,y", "--col x:360 --col y", False),
        ("x (km),y (m)", "", True),
        ("pos_x,pos_z", "", False),
        ("PC1,PC2", "", False),
        ("easting,northing", "", False),
        ("along (m),across (m)", "", False),
        ("Longitude,Latitude", "--col Longitude:-180..180 --col Latitude", False),
        ("phi,psi", "--box deg", False),
        ("a,b", "--box 500,10", False),
        ("a,b\nkg,s", "", True),
        ("a,b\nkm,km", "", False),
        ("", "", False),
    ],
)
def test_columns_are_scaled_where_their_units_differ(run, rng, columns, options, is_scaled):
    X = rng.random((40, 2)) * [170, 3]
    np.savetxt("a.csv", X, delimiter=",", header=columns, comments="")

    def scales(command):
        found = run(command, "a.csv --json", options).json
        return [column["scale"] for column in found["columns"]], " ".join(found["notes"])

    assert (scales("kmeans -k 2")[0] != [1, 1]) == is_scaled
    divisors, notes = scales("dbscan --eps 5")  # a distance is in the units that the user sees
    assert divisors == [1, 1]
    assert ("--scale" in notes) == (is_scaled or not columns)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("--na -77", "--na -77 matches no cell"),
        ("--na site=Larkfen", "--na site=Larkfen matches no cell"),
        ("--timezone Europe/Paris", "--timezone has no effect"),
        ("--day-first", "--day-first"),
        ("--sheet Wind", "--sheet has no effect"),
        ("--frame 2", "--frame has no effect"),
        ("--mass dir", "--mass has no effect"),
    ],
)
def test_an_option_that_matches_nothing_gets_a_note(run, options, note):
    command = "kmeans", TABLES / "tick-utf8.csv", "--col dir:deg -k 2 --json"
    assert run(*command, "--na 350").json["notes"] == []
    assert note in run(*command, options).json["notes"][0]


def test_a_code_for_a_column_that_is_not_there_is_refused(run):
    status, _, err = run("kmeans", TABLES / "na-99.txt", "--col WDIR:deg -k 2 --na WAVE=99")
    assert (status, "there is no column 'WAVE'" in err) == (2, True)


@pytest.mark.parametrize("unit", [0.01, 1, 1e10])
def test_masses_weigh_centres_and_never_decide_membership(run, unit):
    pd.DataFrame({"x": [9, 1, 5], "mass": np.array([3, 1, 2]) * unit}).to_csv("a.csv", index=False)
    command = "dbscan a.csv --box 10 --eps 2.5 --min-samples 1 --min-cluster-size 2 --json"
    assert run(command, "--mass mass --clusters c.csv").json["sizes"] == [2]
    (cluster,) = pd.read_csv("c.csv").itertuples()
    assert (cluster.center_x, cluster.weight) == pytest.approx((9.5, 4 * unit))
    status, out, err = run(command, "--weight mass")
    assert status == (0 if unit == 1 else 2)
    assert "--mass" in (err or json.loads(out)["notes"][0])


def test_a_row_without_a_mass_is_refused(run):
    Path("a.csv").write_text("x,m\n1,1\n2,\n3,1\n")
    assert "row 2 of column 'm' has no mass" in run("dbscan a.csv --eps 1 --mass m").err


def test_a_matrix_of_distances_is_taken_as_it_is(run):
    gaps = np.abs(np.arange(12) - np.arange(12)[:, None])
    for matrix in (gaps, np.where(gaps > 4, 9999, gaps)):
        np.savetxt("a.csv", matrix, "%d", ",")
        found = run("dbscan a.csv --metric precomputed --eps 1 --min-samples 2 --json").json
        assert found["sizes"] == [12]


def test_a_counter_stays_if_the_options_have_an_axis_for_it(run):
    pd.DataFrame({"k": range(12), "v": [1.5, 2.5] * 6}).to_csv("a.csv", index=False)
    for options, n_columns in [("", 1), ("--scale 1,2", 2), ("--box 12,open", 2)]:
        assert len(run("kmeans a.csv -k 2 --json", options).json["columns"]) == n_columns
