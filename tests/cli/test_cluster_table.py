from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook


def read_sheet(path):
    names, *rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    return pd.DataFrame(
        [[np.nan if cell == "" else cell for cell in row] for row in rows], columns=names
    )


READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": read_sheet}


@pytest.fixture(autouse=True)
def band_and_pair(run):
    """A band round the clock at level 5 and 15, and a pair across midnight."""
    band = [(hour, 5 + hour % 2 * 10, 1) for hour in range(24)]
    rows = [*band, (23.5, 100, 3), (0.5, 100, 1)]
    pd.DataFrame(rows, columns=["hour", "level", "mass"]).to_csv("in.csv", index=False)


@pytest.mark.parametrize("suffix", READERS)
def test_dbscan_links_in_its_own_metric_and_reports_in_the_input_units(run, suffix):
    options = "--col hour:24 --col level --weight mass --scale 2,20 --eps 0.55 --min-samples 2"
    assert run(f"dbscan in.csv {options} --metric chebyshev --clusters c.{suffix}").status == 0
    found = READERS[suffix](f"c.{suffix}")
    expected = {
        "cluster": [0, 1],
        "size": [24, 2],
        "weight": [24, 4],
        "percolation": [1, 0],
        "center_hour": [np.nan, 23.75],
        "center_level": [10, 100],
        "gyration_level_level": [25, 0],
        "radius_of_gyration": [np.nan, 0.1875**0.5],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, err_msg=name)


def test_a_method_without_links_says_nothing_of_percolation(run):
    assert run("kmedoids in.csv --col hour:24 --col level -k 3 --clusters c.csv").status == 0
    found = pd.read_csv("c.csv").set_index("center_level")
    assert "percolation" not in found
    assert found.center_hour[100] == 0


def test_no_clusters_leave_the_header(run):
    assert run("dbscan in.csv --eps 0.1 --clusters c.csv").status == 0
    assert pd.read_csv("c.csv")["size"].tolist() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--clusters in.csv", "it is the input"),
        ("--clusters c.npy", "extension"),
        ("--clusters c.csv -o ./c.csv", "both name"),
    ],
)
def test_refusals_come_before_any_writing(run, options, message):
    outcome = run(f"dbscan in.csv --eps 1 {options}")
    assert outcome.status == 2
    assert message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["in.csv"]
