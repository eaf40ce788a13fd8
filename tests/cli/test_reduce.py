import io
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from periclust import Schedule, TwoStepReducer, datasets, plot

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


@pytest.fixture
def mixed(runs, rng):
    frame = runs.assign(
        site=rng.choice(["north", "south", "süd-ost"], 2000),
        regime=np.where(runs.flux > 0.1, "unstable", "stable"),
        mode=rng.choice([0, 1, 900], 2000, p=[0.6, 0.39, 0.01]),
    )
    frame.loc[::7, "a"] = frame.loc[::11, "flux"] = frame.loc[::13, "site"] = np.nan
    frame.to_csv("mixed.csv", index=False)
    return frame


@pytest.mark.parametrize("targets", [["flux"], ["regime"], ["mode"], ["flux", "regime", "mode"]])
def test_targets_categories_and_gaps_give_the_librarys_rows(run, mixed, targets):
    options = [f"--target {name}" for name in targets]
    found = run("reduce mixed.csv -o o.csv --json", *options).json
    inputs = [column["name"] for column in found["columns"]][: -len(targets)]
    assert (found["targets"], found["n_skipped"]) == (targets, 0)
    assert sorted(inputs + targets) == sorted(mixed.columns.drop("name"))
    model = TwoStepReducer(random_state=0).fit(mixed[inputs], mixed[targets])
    kept = pd.read_csv("o.csv")
    assert (kept.name.tolist(), kept.weight.sum()) == (mixed.name[model.indices_].tolist(), 2000)


def test_the_summary_and_the_picture_of_a_mixed_table(run, mixed):
    outcome = run("reduce mixed.csv --col a --col site --target flux --scale 2 --plot p.png")
    rows = {line.split()[0]: line.split()[2:] for line in outcome.out.splitlines() if line.strip()}
    assert (rows["a"][0], rows["site"][0], rows["flux"]) == ("number", "category", ["target"])
    assert int(rows["a"][1][:-1]) > 80
    assert Path("p.png").exists()


@pytest.mark.parametrize(("name", "rare", "usual"), [("state", "fault", "normal"), ("class", 7, 0)])
@pytest.mark.parametrize("is_named", [False, True])
def test_a_rare_class_keeps_a_row_whether_or_not_it_is_named(run, name, rare, usual, is_named):
    x, y = np.divmod(np.arange(40), 5)
    pd.DataFrame({"x": x, "y": y, name: [rare, *[usual] * 38, rare]}).to_csv("in.csv", index=False)
    outcome = run("reduce in.csv --keep 8 -o -", f"--target {name}" * is_named)
    kept = pd.read_csv(io.StringIO(outcome.out))
    assert (len(kept), kept.weight[kept[name] == rare].sum()) == (8, 2)


def test_a_category_without_a_kept_row_is_named(run):
    x, y = np.divmod(np.arange(40), 5)
    states = ["fault", *["normal"] * 38, "fault"]
    pd.DataFrame({"x": x, "y": y, "state": states}).to_csv("in.csv", index=False)
    assert "No kept row" not in run("reduce in.csv -o o.csv").out
    assert sorted(pd.read_csv("o.csv").state) == ["fault", "normal"]
    assert "No kept row has these values of state: fault." in run("reduce in.csv --keep 1").out


def test_the_picture_names_categories_and_shows_the_target(run, rng, monkeypatch):
    frame = pd.DataFrame(rng.random((400, 8))).add_prefix("x").assign(ok=np.arange(400) < 100)
    frame.to_csv("in.csv", index=False)
    figures = []
    monkeypatch.setattr(plot, "save", lambda figure, _: figures.append(figure))
    run("reduce in.csv --target ok --plot p.png")
    last = figures[0].axes[-1]
    assert last.get_xlabel() == "ok (target)"
    assert [text.get_text() for text in last.get_xticklabels()] == ["False", "True"]
    assert last.patches[0].get_data().values.tolist() == [300, 100]


def test_a_table_of_words_alone(run, mixed):
    mixed[["site", "regime"]].to_csv("words.csv", index=False)
    assert run("reduce words.csv --keep 8 --target regime -o o.csv").status == 0
    assert len(pd.read_csv("o.csv").drop_duplicates(["site", "regime"])) == 8


def test_a_target_loads_no_scikit_learn(run, mixed):
    code = "import atexit, sys; atexit.register(lambda: print('sklearn' in sys.modules));"
    code += "from periclust.cli import main; main('reduce mixed.csv --target flux'.split())"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("False\n")


def test_a_long_file_keeps_its_order(run, rng):
    frame = pd.DataFrame({"row": np.arange(300_000), "x": rng.random(300_000)})
    frame.to_parquet("long.parquet", row_group_size=20_000)
    assert run("reduce long.parquet --col x --keep 1000 -o o.parquet").status == 0
    kept = pd.read_parquet("o.parquet")
    assert kept.row.is_monotonic_increasing
    assert kept.x.tolist() == frame.x[kept.row].tolist()


@pytest.mark.parametrize(
    ("keep", "size"), [("0.1", 200), ("10%", 200), ("1", 1), ("1.0", 2000), ("1e3", 1000)]
)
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
    frame.loc[3], frame.loc[40, "y"] = np.nan, 99.0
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
    outcome = run("reduce both.csv --weight weight -o again.csv")
    assert "counts as 1: 1,000" in outcome.out
    again, points = pd.read_csv("again.csv"), both.iloc[:, 1:4]
    model = TwoStepReducer(random_state=0).fit(points, sample_weight=both.weight.fillna(1))
    assert (list(again), len(again), again.weight.sum()) == ([*runs, "weight"], 100, 2000)
    assert again.name.tolist() == both.name.iloc[model.indices_].tolist()


def test_new_rows_can_be_appended_as_lines(run, runs):
    runs = runs.drop(columns="name")  # beside quotes, the reader takes no short lines
    runs[:1000].to_csv("first.csv", index=False)
    assert run("reduce first.csv -o small.csv").status == 0
    runs[1000:].to_csv("small.csv", index=False, header=False, mode="a")
    outcome = run("reduce small.csv --weight weight -o again.csv")
    assert outcome.status == 0, outcome.err
    again = pd.read_csv("again.csv")
    assert (list(again), len(again), again.weight.sum()) == ([*runs, "weight"], 100, 2000)


def test_new_weights_take_the_place_of_the_old(run, runs):
    runs = runs[["a"]].assign(weight=2, flux=runs.flux)
    runs[:1000].to_csv("first.csv", index=False)
    assert run("reduce first.csv --weight weight -o small.csv").status == 0
    runs[1000:].to_csv("small.csv", index=False, header=False, mode="a")
    assert run("reduce small.csv --weight weight -o again.csv").status == 0
    again = pd.read_csv("again.csv")
    assert (list(again), len(again), again.weight.sum()) == (list(runs), 200, 4000)


@pytest.mark.parametrize("kind", ["new", "earlier"])
def test_a_column_that_one_side_lacks_loses_no_rows(run, runs, kind):
    sides = {"earlier": runs[:100].assign(weight=7, w=1), "new": runs[100:].assign(w=1)}
    sides[kind] = sides[kind].drop(columns="w")
    pd.concat(sides.values()).to_csv("both.csv", index=False)
    outcome = run("reduce both.csv --col a --col w --weight weight --schedule", SCHEDULE)
    assert outcome.status == 2
    assert f"no {kind} row has a value" in outcome.err
    assert run("reduce both.csv --col a --col w --weight weight -o again.csv").status == 0
    assert pd.read_csv("again.csv").weight.sum() == 2600


@pytest.mark.parametrize("options", ["", "--col a", "--weight a"])
def test_earlier_weights_are_neither_a_coordinate_nor_lost(run, runs, options):
    assert run("reduce runs.csv -o small.csv").status == 0
    outcome = run("reduce small.csv -o again.csv", options)
    assert (outcome.status, Path("again.csv").exists()) == (2, False)
    assert "give --weight weight;" in outcome.err


@pytest.mark.parametrize(
    ("name", "options"),
    [("weight", "--first-round"), ("weight", "--col a --col weight"), ("Weight", "")],
)
def test_a_measured_weight_stays_data_in_every_round(run, runs, name, options):
    runs[["a", "flux"]].rename(columns={"flux": name}).to_csv("in.csv", index=False)
    assert run("reduce in.csv -o small.csv", options).status == 0
    rows = TwoStepReducer(random_state=0).fit(runs[["a", "flux"]]).indices_
    assert pd.read_csv("small.csv")[name].tolist() == runs.flux[rows].tolist()
    assert "give --weight weight_2;" in run("reduce small.csv").err
    assert run("reduce small.csv --weight weight_2 --keep 20 -o again.csv").status == 0
    again = pd.read_csv("again.csv")
    assert (list(again), again.weight_2.sum()) == (["a", name, "weight_2"], 2000)


def test_only_the_rows_written_must_fit_a_sheet(run):
    np.save("long.npy", np.arange(1_100_000.0)[:, None])
    assert run("reduce long.npy --keep 50 -o o.xlsx").status == 0
    assert pd.read_excel("o.xlsx", engine="calamine").weight.sum() == 1_100_000
    assert "a sheet holds" in run("reduce long.npy --keep 0.99 -o more.xlsx").err
    assert not Path("more.xlsx").exists()


def test_the_help_gives_this_commands_default_scale(run):
    assert "[default: auto, but none in" in " ".join(run("reduce --help").out.split())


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
        ("--target nothing", "there is no column 'nothing'"),
        ("--target name", "2,000 different texts"),
        ("--col a --col name", "'name' has 2,000 different texts"),
        ("--col a --target a", "every column is a target"),
        ("--vector 50,0 --vector 9,2 --target flux", "skewed cell"),
        ("--workers 1 --denoise", "in one process"),
        ("--keep 2.5", "keep must be"),
        ("--evenness 3", "evenness must be"),
        ("--eps0 1e-9", "discard every row"),
        ("--schedule eps0=1", "lacks eps1"),
        ("--schedule eps=1", "not 'eps=1'"),
        ("--schedule eps0=x", "needs a number"),
        (f"--schedule {SCHEDULE} --keep 5", "takes the place"),
        ("--clusters c.csv", "No such option"),
        ("-o - --json", "both write to standard output"),
        ("--plot p.bmp", "extension must be"),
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
