import io
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from periclust import Schedule, TwoStepReducer, datasets

SCHEDULE = (
    "eps0=0.3,eps1=0.2,eps_step=0.05,eps_min=0.05,min_samples=5,"
    "ratio=0.2,noise_ratio=0.5,zeta=0.5,tau=1e-3,n_min=5,n_max=300"
)


@pytest.fixture
def runs(run):
    X, y = datasets.campaign(2000, 2, random_state=0)
    names = [f"run, {i:04}" for i in range(len(y))]
    frame = pd.DataFrame({"name": names, "a": 50 * X[:, 0], r"$\b$": 360 * X[:, 1], "flux": y})
    frame = frame.round(6)
    frame.to_csv("runs.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("output", "read"),
    [
        ("o.csv", pd.read_csv),
        ("o.parquet", pd.read_parquet),
        ("o.xlsx", partial(pd.read_excel, engine="calamine")),
    ],
)
def test_the_output_is_the_librarys_rows_with_every_column(run, runs, output, read):
    found = run("reduce runs.csv --box open,360,open --json -o", output).json
    model = TwoStepReducer(box=[None, 360, None], random_state=0).fit(runs.iloc[:, 1:])
    expected = runs.iloc[model.indices_].assign(weight=model.weights_.astype(int))
    pd.testing.assert_frame_equal(read(output), expected.reset_index(drop=True))
    assert (found["n_points"], found["n_kept"]) == (2000, 100)
    assert found["passes"] == [record._asdict() for record in model.passes_]


def test_a_long_file_keeps_its_order(run, rng):
    frame = pd.DataFrame({"row": np.arange(300_000), "x": rng.random(300_000)})
    frame.to_parquet("long.parquet", row_group_size=20_000)
    assert run("reduce long.parquet --col x --keep 1000 -o o.parquet").status == 0
    kept = pd.read_parquet("o.parquet")
    assert kept.row.is_monotonic_increasing
    assert kept.x.tolist() == frame.x[kept.row].tolist()


@pytest.mark.parametrize(("keep", "size"), [("0.1", 200), ("10%", 200), ("1", 1), ("1.0", 2000)])
def test_sizes(run, runs, keep, size):
    outcome = run("reduce runs.csv -o - --keep", keep)
    assert len(pd.read_csv(io.StringIO(outcome.out))) == size
    assert f"Kept {size:,} of 2,000 rows" in outcome.err
    assert "Passed on" in outcome.err


def test_a_schedule(run, runs):
    found = run("reduce runs.csv --json --schedule", SCHEDULE).json
    schedule = Schedule(0.3, 0.2, 0.05, 0.05, 5, 0.2, 0.5, 0.5, 1e-3, 5, 300)
    model = TwoStepReducer(schedule=schedule).fit(runs.iloc[:, 1:])
    assert (found["n_kept"], found["discarded"]) == (len(model.indices_), model.discarded_.tolist())


def test_dropped_rows_are_listed_by_their_place_in_the_file(run, rng):
    frame = pd.DataFrame(rng.random((500, 2)), columns=["x", "y"])
    frame.loc[3, "x"], frame.loc[40, "y"] = np.nan, 99.0
    frame.to_csv("in.csv", index=False)
    found = run("reduce in.csv --denoise --discarded out.csv -o o.csv --json").json
    assert (found["discarded"], found["n_skipped"]) == ([40], 1)
    assert pd.read_csv("out.csv").y.tolist() == [99]
    assert pd.read_csv("o.csv").weight.sum() == 498


def test_output_can_be_reduced_again_with_new_rows(run, runs):
    runs[:1000].to_csv("first.csv", index=False)
    assert run("reduce first.csv -o small.csv").status == 0
    both = pd.concat([pd.read_csv("small.csv"), runs[1000:]])
    both.to_csv("both.csv", index=False)
    assert "give new rows the weight 1" in run("reduce both.csv --weight weight").err
    both.fillna(1).to_csv("both.csv", index=False)
    assert run("reduce both.csv --weight weight -o again.csv").status == 0
    again = pd.read_csv("again.csv")
    assert (list(again), len(again), again.weight.sum()) == ([*runs, "weight"], 100, 2000)

    assert "give --weight weight" in run("reduce both.csv -o other.csv --json").out
    assert list(pd.read_csv("other.csv"))[-2:] == ["weight", "weight_2"]


@pytest.mark.parametrize(
    "columns", ["", "--col a", "--col a --col flux --vector 50,0 --vector 9,2"]
)
def test_the_picture(run, runs, columns):
    assert run("reduce runs.csv --plot density.png", columns).status == 0
    pixels = imread("density.png")
    assert (pixels[..., 0] != pixels[..., 2]).mean() > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--keep many", "--keep takes"),
        ("--keep 2.5", "keep must be"),
        ("--evenness 3", "evenness must be"),
        ("--eps0 1e-9", "discard every row"),
        ("--schedule eps0=1", "lacks eps1"),
        ("--schedule eps=1", "not 'eps=1'"),
        ("--schedule eps0=x", "needs a number"),
        (f"--schedule {SCHEDULE} --keep 5", "takes the place"),
        ("-o o.npy", "extension must be"),
        ("--discarded runs.csv", "it is the input"),
        ("-o o.csv --discarded ./o.csv", "both name"),
    ],
)
def test_bad_options_get_one_message_and_write_nothing(run, runs, options, message):
    outcome = run("reduce runs.csv", options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["runs.csv"]
