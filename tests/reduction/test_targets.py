"""The rows that teach a target, and tables with text and gaps."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

from periclust import TwoStepReducer


def response(X):
    return np.sin(3 * X[:, 0]) + X[:, 1] ** 2


def error(X, y, rows, tests, expected):
    model = ExtraTreesRegressor(20, random_state=0).fit(X[rows], y[rows])
    return np.sqrt(np.mean((model.predict(tests) - expected) ** 2))


@pytest.mark.parametrize("noise", [0, 0.02, 0.5])
@pytest.mark.parametrize("is_whole", [False, True], ids=["measured", "grades"])
def test_kept_rows_teach_more_than_random_ones_at_any_noise(fit, rng, noise, is_whole):
    X, tests = rng.uniform(-1, 1, (2, 8000, 6))
    y = 3 * (response(X) + rng.normal(0, noise, len(X)))
    y = y.round() if is_whole else y
    ours, plain = (
        error(X, y, rows, tests, 3 * response(tests))
        for rows in (fit(X, y).indices_, slice(0, None, 20))
    )
    assert ours < (0.7 if noise > 0.1 else 0.95) * plain


def test_ozone_is_taught_better_than_by_random_rows(fit, data):
    frame = (
        pd.read_csv(data / "exports" / "beijing_dongsi.csv").dropna().sample(frac=1, random_state=0)
    )
    X, y = frame.drop(columns=["No", "O3", "wd", "station"]).to_numpy(), frame.O3.to_numpy()
    rows = 6000 + fit(X[6000:], y[6000:]).indices_
    ours, *plain = (
        error(X, y, each, X[:6000], y[:6000])
        for each in (rows, *(slice(6000 + i, None, 20) for i in range(3)))
    )
    assert ours < 0.95 * np.mean(plain)


def test_each_of_several_targets_is_taught(fit, rng):
    X, tests = rng.uniform(-1, 1, (2, 8000, 4))
    Y = np.column_stack([response(X), 1e6 * response(X[:, 2:])])
    Y += rng.normal(0, [0.3, 3e5], Y.shape)
    rows = fit(X, Y).indices_
    for y, expected in zip(Y.T, [response(tests), 1e6 * response(tests[:, 2:])], strict=True):
        ours, plain = (error(X, y, each, tests, expected) for each in (rows, slice(0, None, 20)))
        assert ours < 0.85 * plain


def test_scattered_wild_targets_are_passed_over(fit, rng):
    X = rng.uniform(-1, 1, (10_000, 4))
    y = response(X) + rng.normal(0, 0.1, len(X))
    y[::250] = -9999
    assert (y[fit(X, y).indices_] == -9999).sum() <= 2  # as among random rows


@pytest.mark.parametrize("kind", [int, float, str])
def test_each_class_keeps_rows_that_stand_for_it_alone(fit, rng, kind):
    X = rng.normal(size=(6000, 3))
    y = np.where(X[:, 0] > 0, 900, 0)
    y[:20] = 1
    y = y.astype(kind)
    model = fit(X, y, keep=200)
    assert (model.indices_ < 20).sum() >= 2
    np.testing.assert_array_equal(y[model.representative_], y)


def test_many_classes_as_whole_numbers_are_classes(fit, rng):
    y = rng.integers(30, size=6000)
    X = rng.normal(rng.normal(0, 3, (30, 4))[y])
    np.testing.assert_array_equal(y[fit(X, y).representative_], y)


def test_each_value_of_a_count_keeps_a_row(fit, rng):
    X = rng.normal(size=(6000, 2))
    y = rng.poisson(np.exp(1 + X[:, 0] / 2))
    assert set(y[fit(X, y).indices_]) == set(y)


def test_too_few_rows_for_the_classes_warn(rng):
    with pytest.warns(UserWarning, match="too few for every class; 1 got no row"):
        TwoStepReducer(2).fit(rng.random((90, 2)), ["a", "b", "c"] * 30)


@pytest.mark.parametrize(("n_classes", "skew", "keep"), [(40, 0, 100), (100, 1.2, 0.05)])
def test_whole_numbers_that_cannot_be_learnt_are_classes(fit, rng, n_classes, skew, keep):
    shares = np.arange(1.0, n_classes + 1) ** -skew
    y = rng.choice(n_classes, 6000, p=shares / shares.sum())
    model = fit(rng.normal(size=(6000, 3)), y, keep=keep)
    np.testing.assert_array_equal(y[model.representative_], y)


def test_each_grade_keeps_a_row_or_is_reported(fit, rng):
    X = rng.random((6000, 2))
    y = (60 * X[:, 0]).astype(int)
    assert len(set(y[fit(X, y, keep=70).indices_])) == 60
    with pytest.warns(UserWarning, match="too few for every class"):
        fit(X, y, keep=50)


@pytest.mark.parametrize("keep", [24, 100, 300])
@pytest.mark.parametrize("kind", [int, str])
def test_each_class_of_several_targets_keeps_a_row(fit, rng, keep, kind):
    Y = rng.integers([10, 10, 3], size=(6000, 3))
    Y[:2, 2] = 5
    kept = Y[fit(rng.normal(size=(6000, 3)), Y.astype(kind), keep=keep).indices_]
    assert [len(set(column)) for column in kept.T] == [10, 10, 4]


@pytest.mark.parametrize("kind", ["claims", "counts", "lognormal", "rare class"])
def test_the_kept_targets_have_the_tables_mean(fit, rng, kind):
    X = rng.normal(size=(20_000, 3))
    level = np.exp(X[:, 0] / 3)
    y = {
        "claims": (rng.random(len(X)) < 0.15 * level) * rng.gamma(2, 100, len(X)),
        "counts": rng.poisson(0.4 * level),
        "lognormal": rng.lognormal(0, 1.5, len(X)) * level,
        "rare class": rng.random(len(X)) < 0.03 * level,
    }[kind]
    model = fit(X, y)
    rows, weights = model.indices_, model.weights_
    assert np.average(y[rows], weights=weights) == pytest.approx(y.mean(), rel=0.05)
    is_high = X[rows, 0] > 0
    high = np.average(y[rows][is_high], weights=weights[is_high])
    assert high == pytest.approx(y[X[:, 0] > 0].mean(), rel=0.15)
    assert y[rows].mean() > 0.65 * y.mean()


def test_a_distant_region_is_taught_like_a_near_one(fit, rng):
    X = rng.uniform(-1, 1, (10_000, 2))
    truth = response(X)
    y = truth + rng.normal(0, 0.3, len(X))
    X[:1500] += 1000
    ours, plain = (
        error(X, y, rows, X[:1500], truth[:1500])
        for rows in (fit(X, y).indices_, slice(0, None, 20))
    )
    assert ours < 0.8 * plain


def test_a_row_without_a_class_is_represented_by_a_neighbour_with_one(fit, rng):
    X = rng.normal(size=(6000, 3))
    truth = np.where(X[:, 0] > 0, "a", "b")
    y = np.where(rng.random(6000) < 0.3, None, truth)
    model = fit(X, y)
    assert pd.isna(y[model.indices_]).sum() <= 3
    assert (y[model.representative_] == truth).mean() > 0.97


def test_a_category_that_decides_the_target_is_learnt(fit, rng):
    X = pd.DataFrame({"x": rng.random(6000), "site": rng.choice([*"abcdefghijkl"], 6000)})
    truth = X.site.map(dict(zip("abcdefghijkl", rng.normal(0, 3, 12), strict=True))).to_numpy()
    y = truth + rng.normal(size=len(X))
    assert (y - truth)[fit(X, y).indices_].std() < 0.5


@pytest.mark.parametrize("has_target", [False, True])
@pytest.mark.parametrize("kind", ["str", "object", "category"])
def test_a_rare_category_keeps_a_row(fit, rng, has_target, kind):
    X = pd.DataFrame(rng.random((3000, 6))).add_prefix("x")
    y = X.x0 if has_target else None
    X["state"] = pd.Series(["fault"] * 2 + ["normal"] * 2998, dtype=kind)
    assert fit(X, y, keep=20).indices_[0] < 2


def test_rows_with_gaps_are_represented_and_can_be_kept(fit, rng):
    X = rng.uniform(-1, 1, (6000, 3))
    Y = np.column_stack([response(X), np.where(X[:, 0] > 0, X[:, 1], np.nan)])
    X[X[:, 1] > 0.5, 2] = X[::50, 0] = np.nan
    for model in fit(X), fit(X, Y):
        assert (len(model.indices_), model.weights_.sum()) == (300, 6000)
        assert 0.05 < np.isnan(X[model.indices_, 2]).mean() < 0.5
        assert 0.3 < np.isnan(Y[model.indices_, 1]).mean() < 0.7


def test_a_row_with_a_target_is_preferred_to_its_neighbour_without(fit, rng):
    X = rng.uniform(-1, 1, (6000, 2))
    y = np.where(np.arange(6000) % 2, response(X), np.nan)
    assert np.isnan(y[fit(X, y).indices_]).mean() < 0.05


def test_every_container_gives_the_same_rows(rng):
    x, words = rng.random(500), rng.choice(np.array(["a", "b", None]), 500).tolist()
    x[::9] = np.nan
    table, y = {"x": x, "word": words}, rng.choice(np.array(["u", "v", None]), 500).tolist()
    expected = TwoStepReducer(random_state=0).fit(pd.DataFrame(table), pd.Series(y)).indices_
    for X, target in [
        (pd.DataFrame(table).convert_dtypes(), pd.Series(y, dtype="category")),
        (pl.DataFrame(table), pl.Series(y)),
        (pl.DataFrame(table).cast({"word": pl.Categorical}), pl.DataFrame({"y": y})),
        (pa.table(table), pa.array(y)),
        ([*map(list, zip(x, words, strict=True))], y),
    ]:
        np.testing.assert_array_equal(
            TwoStepReducer(random_state=0).fit(X, target).indices_, expected
        )


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.5] * 1999 + ["calm"], "'calm' in row 1999, column 'c'"),
        ([f"run {i}" for i in range(2000)], "'c' has 2,000 different texts"),
        (pd.date_range("2020", periods=2000), "column 'c' is datetime"),
        ([np.inf] * 2000, "infinite value .* column 'c'"),
    ],
)
def test_a_column_that_is_neither_numbers_nor_categories_is_named(column, message):
    with pytest.raises(ValueError, match=message):
        TwoStepReducer().fit(pd.DataFrame({"x": np.arange(2000), "c": column}))


def test_the_origin_of_a_circle_and_the_units_do_not_matter(fit, rng):
    X = np.column_stack([rng.integers(-80, 80, 3000), rng.random(3000)])
    y = np.sin(X[:, 0] / 30) + X[:, 1] + rng.normal(0, 0.2, 3000)
    plain = fit(X, y, box=[360, None]).indices_
    np.testing.assert_array_equal(
        fit(X * [1, 2.0**80], y / 2.0**80, box=[360, None]).indices_, plain
    )
    np.testing.assert_array_equal(fit(X + np.array([180, 0]), y, box=[360, None]).indices_, plain)


def test_denoising_comes_before_the_target(fit, rng):
    X = rng.random((4000, 2))
    y = response(X)
    X[5], y[9] = 9, 50
    model = fit(X, y, denoise=True)
    assert (model.discarded_.tolist(), len(model.indices_)) == ([5, 9], 200)


CELLS = st.sampled_from([0.0, 1.0, 2.0, 3.0, 4.0, 0.5, np.nan, -1e30])


@settings(max_examples=100)
@given(
    rows=st.lists(
        st.tuples(CELLS, st.sampled_from(["a", "b", None]), CELLS, CELLS), min_size=1, max_size=120
    ),
    share=st.floats(0, 1),
    n_targets=st.integers(0, 2),
    box=st.sampled_from([None, {"x": 7}]),
    weights=st.sampled_from([None, [1, 1e-15, 1e15]]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:keep=")
def test_any_size_is_met_on_any_mixed_table(fit, rows, share, n_targets, box, weights):
    frame = pd.DataFrame(rows, columns=["x", "word", "y", "z"]).iloc[:, : 2 + n_targets]
    frame = frame.replace(-1e30, 6.0) if box else frame
    size, y = (
        max(int(share * len(frame.drop_duplicates())), 1),
        frame.iloc[:, 2:] if n_targets else None,
    )
    weights = weights and np.resize(weights, len(frame))
    model = fit(frame.iloc[:, :2], y, weights, keep=size, box=box)
    assert (len(model.indices_), len(model.discarded_)) == (size, 0)
