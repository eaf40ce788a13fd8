"""Reduction in blocks, of Dask collections and of folders."""

import json
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from sklearn.ensemble import ExtraTreesRegressor

from periclust import Schedule, TwoStepReducer, datasets
from periclust.algorithms.reduction import fitting
from periclust.cli import main
from periclust.distributed import reduction


@pytest.fixture
def sizes_seen(monkeypatch):
    """Blocks of a few thousand rows. Collects the rows of each reduction in memory."""
    sizes, reduce = [], fitting.reduce

    def counting(columns, *rest):
        sizes.append(len(columns.values))
        return reduce(columns, *rest)

    monkeypatch.setattr(reduction, "BLOCK_NUMBERS", 40_000)
    monkeypatch.setattr(fitting, "reduce", counting)
    return sizes


@pytest.fixture
def frame(rng):
    X, y = datasets.campaign(12_000, 2, random_state=0)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": rng.choice(["n", "s"], len(X))})
    frame = frame.assign(flux=y, state="normal")
    frame.loc[::9, "b"], frame.loc[[11_000, 11_500], "state"] = np.nan, "fault"
    return frame


def test_a_table_that_is_one_block_gives_the_rows_that_it_gives_in_memory(frame, rng):
    X, y, weights = (
        frame[["a", "b", "site"]],
        frame[["flux", "state"]],
        rng.integers(3, size=12_000),
    )
    expected = TwoStepReducer(random_state=0).fit(X, y, weights)
    for target in y, dd.from_pandas(y, npartitions=3):
        model = TwoStepReducer(random_state=0)
        small, small_target = model.fit_resample(dd.from_pandas(X, npartitions=5), target, weights)
        np.testing.assert_array_equal(model.indices_, expected.indices_)
        np.testing.assert_array_equal(model.weights_, expected.weights_)
        assert (type(small), type(small_target)) == (dd.DataFrame, type(target))
        assert small.compute().index.tolist() == expected.indices_.tolist()
        assert (model.feature_names_in_.tolist(), model.representative_) == (list(X), None)


@pytest.mark.parametrize("has_target", [False, True])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_blocks_teach_as_much_as_one_reduction(sizes_seen, chunked, has_target, is_sorted):
    X, y = datasets.campaign(45_000, 3, random_state=1)
    tests = [datasets.campaign(5000, 3, background=1, random_state=2), (X[:5000], y[:5000])]
    rows = 5000 + (np.argsort(X[5000:, 1]) if is_sorted else np.arange(40_000))
    X, y = X[rows], y[rows]
    model = TwoStepReducer(random_state=0)
    small, _ = model.fit_resample(chunked(X, 6), da.from_array(y, 7000) if has_target else None)
    assert (len(model.indices_), model.weights_.sum()) == (2000, 40_000)
    assert len(sizes_seen) > 5
    assert max(sizes_seen) < 8000
    np.testing.assert_array_equal(small.compute(), X[model.indices_])

    def errors(rows):
        trees = ExtraTreesRegressor(20, random_state=0).fit(X[rows], y[rows])
        return np.array([np.sqrt(np.mean((trees.predict(A) - b) ** 2)) for A, b in tests])

    once = TwoStepReducer(random_state=0).fit(X, y if has_target else None).indices_
    assert (errors(model.indices_) / errors(once)).max() < 1.1


@pytest.mark.parametrize("keep", [3, 40, 2000, 11_000])
def test_any_size_is_met_and_a_class_of_one_partition_is_kept(sizes_seen, frame, keep):
    table = dd.from_pandas(frame, npartitions=4)
    model = TwoStepReducer(keep, random_state=0)
    _, states = model.fit_resample(table[["a", "b", "site"]], table.state)
    assert (len(np.unique(model.indices_)), model.weights_.sum()) == (keep, 12_000)
    assert model.weights_[(states.compute() == "fault").to_numpy()].sum() == 2


def test_a_small_output_has_no_empty_slab_where_blocks_meet(monkeypatch, chunked, rng):
    monkeypatch.setattr(reduction, "BLOCK_NUMBERS", 7 * 20_000)

    def reach(X, given):  # from the middle planes, where a cut may lie
        kept = X[TwoStepReducer(500, random_state=0).fit(given).indices_]
        return np.sort(abs(kept - 0.5), axis=0)[10].max()

    # The reach in one table moves by a third with the last digits of the arithmetic.
    reaches = [(reach(X, chunked(X)), reach(X, X)) for X in rng.random((3, 40_000, 3))]
    in_blocks, in_memory = np.mean(reaches, axis=0)
    assert in_blocks < 1.25 * in_memory


def test_a_target_and_weights_on_dask_go_with_inputs_in_memory(frame):
    X, lazy = frame[["a", "b"]].to_numpy(), dd.from_pandas(frame, npartitions=3)
    _, kept = TwoStepReducer(random_state=0).fit_resample(X, lazy.flux, da.ones(len(X)))
    expected = TwoStepReducer(random_state=0).fit(X, frame.flux).indices_
    assert kept.compute().index.tolist() == expected.tolist()


def test_copies_and_images_meet_across_chunks(sizes_seen, chunked, rng):
    distinct = np.column_stack([rng.integers(360, size=3000), rng.random(3000)])
    X = np.vstack([distinct, *[distinct[:1000] + np.array([360, 0])] * 20, distinct[[0] * 20_000]])
    model = TwoStepReducer(2900, box=[360, None], random_state=0).fit(chunked(X, 5))
    assert (len(model.indices_), model.weights_.sum()) == (2900, len(X))
    assert model.indices_.max() < 3000
    assert max(sizes_seen) < 8000
    with pytest.warns(UserWarning, match="only 3,000 distinct"):
        model.set_params(keep=0.5).fit(chunked(X, 5))


def test_wild_rows_do_not_take_the_budget_of_any_block(sizes_seen, chunked, rng):
    X = rng.random((40_000, 2))
    X[:300] = rng.standard_cauchy((300, 2)) * 1e4
    kept = TwoStepReducer(1500, random_state=0).fit(chunked(X)).indices_
    assert 10 < (kept < 300).sum() < 200
    assert KDTree(X[kept]).query(X[300:])[0].mean() < 0.012


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"denoise": True}, None, "in one process"),
        ({"schedule": Schedule(1, 1, 1, 1, 5, 0.1, 1, 0, 0, 0, 9)}, None, "in one process"),
        ({"keep": 0}, None, "keep must be"),
        ({}, np.ones(7), "y has shape"),
    ],
)
def test_bad_input_is_named(chunked, rng, options, y, message):
    with pytest.raises(ValueError, match=message):
        TwoStepReducer(**options).fit(chunked(rng.random((50, 2))), y)


def test_blocks_on_workers_equal_those_in_this_thread(sizes_seen, frame, request):
    table = dd.from_pandas(frame, npartitions=4)
    here = TwoStepReducer(0.2, random_state=0).fit(table[["a", "b"]], table.flux)
    request.getfixturevalue("client")
    there = TwoStepReducer(0.2, random_state=0).fit(table[["a", "b"]], table.flux)
    np.testing.assert_array_equal(there.indices_, here.indices_)


@pytest.fixture
def command(cluster, frame, tmp_path, monkeypatch, capsys):
    """Runs on a folder in Hive's layout, in which one file has no rows."""
    monkeypatch.chdir(tmp_path)
    frame.assign(run=[f"r{i}" for i in range(len(frame))]).to_parquet(
        "runs", partition_cols="site", index=False
    )
    pd.read_parquet("runs/site=n")[:0].to_parquet("runs/site=n/0.parquet")

    def command(line, workers=f"--scheduler {cluster.scheduler_address}"):
        with pytest.raises(SystemExit) as stop:
            main(f"reduce {line} {workers}".split())
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.mark.parametrize(("output", "read"), [("o.csv", pd.read_csv), ("out", pd.read_parquet)])
def test_a_folder_becomes_one_table_with_every_column(command, frame, output, read):
    status, out, err = command(f"runs --target flux --json -o {output}")
    assert status == 0, err
    assert (json.loads(out)["n_points"], json.loads(out)["n_kept"]) == (12_000, 600)
    ordered = frame.sort_values("site", kind="stable")
    model = TwoStepReducer(random_state=0).fit(ordered[["a", "b", "state", "site"]], ordered.flux)
    expected, kept = ordered.iloc[model.indices_], read(output)
    assert kept.run.tolist() == [f"r{i}" for i in expected.index]
    assert (kept.site.tolist(), kept.weight.tolist()) == (list(expected.site), list(model.weights_))
    assert "fault" in set(kept.state)


def test_a_folder_needs_no_option_and_can_be_reduced_again(command):
    assert command("runs -o small", workers="--jobs 1")[0] == 0
    assert "give --weight weight" in command("small -o again.parquet")[2]
    assert "Kept 50 of 600 rows" in command("small --weight weight --keep 50 -o again.parquet")[1]
    again = pd.read_parquet("again.parquet")
    assert (list(again)[-2:], again.weight.sum()) == (["site", "weight"], 12_000)


def test_the_output_may_not_join_the_input(command):
    status, _, err = command("runs -o runs/small.parquet")
    assert (status, Path("runs/small.parquet").exists()) == (2, False)
    assert "part of the input" in err


@pytest.mark.parametrize("first", ["blank", "two rows"])
def test_all_files_decide_which_columns_are_categories(command, frame, first):
    frame = frame.assign(site=frame.site + "orth", lab="one", run=[*"ab", *map(hex, range(11_998))])
    head = frame[:2].assign(site=["north", "sorth"], run="a")
    if first == "blank":
        head = head.assign(a=None, site=None, flux=None, run=None)
    Path("odd").mkdir()
    head.to_parquet("odd/0.parquet", index=False)
    frame[2:].to_parquet("odd/1.parquet", index=False)
    status, out, err = command("odd --target flux --keep 2 -o o.csv")
    assert status == 0, err
    roles = {line.split()[0]: line.split()[2] for line in out.splitlines() if " no " in line}
    expected = {"a": "number", "b": "number", "site": "category", "state": "category"}
    assert roles == expected | {"flux": "target"}
    assert "Columns not used: lab, run." in out
