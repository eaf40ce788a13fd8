"""The reduction when only its size is given."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor

from periclust import Box, Schedule, TwoStepReducer, datasets


@pytest.mark.parametrize(
    ("keep", "size"), [(0.05, 300), (0.9, 5400), (1.0, 6000), (1, 1), (3, 3), (777, 777), (1e-9, 1)]
)
def test_the_size_is_met_and_nothing_is_discarded(fit, campaign, keep, size):
    model = fit(*campaign, keep=keep)
    assert (len(model.indices_), len(model.discarded_)) == (size, 0)


@given(
    X=arrays(float, st.tuples(st.integers(1, 200), st.integers(1, 4)), elements=st.integers(0, 30)),
    share=st.floats(0, 1),
    evenness=st.sampled_from([0, 0.5, 1]),
    box=st.sampled_from([None, 31]),
)
def test_any_size_up_to_the_distinct_rows_is_met(fit, X, share, evenness, box):
    size = max(int(share * len(np.unique(X, axis=0))), 1)
    assert len(fit(X, keep=size, evenness=evenness, box=box).indices_) == size


def test_evenness_moves_from_the_distribution_to_the_space(fit, rng):
    X = np.vstack([rng.random((18_000, 2)), rng.random((2000, 2)) + np.array([2, 0])])
    shares = [
        (fit(X, keep=500, evenness=evenness, scale=None).indices_ >= 18_000).mean()
        for evenness in (0, 0.5, 1)
    ]
    assert shares == pytest.approx([0.1, 0.25, 0.5], abs=0.04)


def test_a_small_tight_clump_is_not_kept_at_the_expense_of_rare_rows(fit, rng):
    clumps = rng.normal(rng.random((5, 1, 8)), 0.002, (5, 100, 8)).reshape(-1, 8)
    X = np.vstack([rng.random((100, 8)), clumps, rng.normal(0.5, 0.06, (4000, 8))])
    kept = fit(X, keep=400).indices_
    assert (kept < 100).sum() == 100
    assert ((kept >= 100) & (kept < 600)).sum() < 25


def test_outliers_are_kept_unless_denoising_is_asked_for(fit, rng):
    X = rng.random((4000, 3))
    X[[5, 700, 3000]] = [[9, 0, 0], [0, -7, 0], [4, 4, 4]]
    assert {5, 700, 3000} <= set(fit(X).indices_)
    for denoise in True, 1.5:
        model = fit(X, denoise=denoise)
        assert (model.discarded_.tolist(), len(model.indices_)) == ([5, 700, 3000], 200)
    weights = np.where(np.arange(len(X)) == 700, 50, 1)  # this one stands for a crowd
    assert fit(X, sample_weight=weights, denoise=True).discarded_.tolist() == [5, 3000]


@pytest.mark.parametrize("has_target", [False, True])
@pytest.mark.parametrize("size", [1e3, 1e300])
def test_wild_rows_are_kept_but_do_not_take_the_budget(fit, rng, has_target, size):
    X = rng.random((10_000, 3))
    y = np.sin(6 * X[:, 0]) + X[:, 1] if has_target else None
    X[:100] = rng.standard_cauchy((100, 3)) * size
    kept = fit(X, y, keep=150).indices_
    assert 3 <= (kept < 100).sum() <= 16
    assert KDTree(X[kept[kept >= 100]]).query(X[100:])[0].mean() < (0.2 if has_target else 0.11)


@pytest.mark.parametrize("has_target", [False, True])
@pytest.mark.parametrize("n_wild", [200, 500, 1500])
def test_wild_rows_beyond_a_hundredth_keep_about_their_share(fit, rng, has_target, n_wild):
    X = rng.random((10_000, 4))
    X[:n_wild] *= 1000
    y = np.sin(6 * X[:, 0]) if has_target else None
    assert n_wild / 20 <= (fit(X, y).indices_ < n_wild).sum() <= n_wild / 20 + 22


@pytest.mark.parametrize("n_coded", [80, 600])
def test_a_frequent_code_does_not_hide_its_column(fit, rng, n_coded):
    X = rng.random((4000, 2))
    X[:n_coded, 0] = -9999
    assert abs(X - X[fit(X).representative_])[n_coded:].mean(axis=0).max() < 0.025


def test_a_thin_background_round_one_clump_is_covered(fit, rng):
    X = np.vstack([rng.random((500, 3)), rng.normal(0.5, 0.01, (9500, 3))])
    assert (fit(X).indices_ < 500).sum() > 200


def test_a_column_that_is_mostly_zero_has_no_wild_values(fit, rng):
    X = rng.random((4000, 2))
    X[400:, 0] = 0
    assert (fit(X).indices_ < 400).sum() > 60


def test_one_wild_value_does_not_hide_its_column(fit, rng):
    X = rng.random((4000, 2))
    X[0, 0] = 1e6
    kept = fit(X, keep=100).indices_
    assert kept[0] == 0
    assert abs(X - X[fit(X, keep=100).representative_])[:, 0].mean() < 0.035


def test_long_tails_in_many_columns_leave_the_bulk_a_share(fit, rng):
    X = rng.standard_t(2, (10_000, 1)) * rng.normal(size=(10_000, 8))
    is_inner = (radii := np.linalg.norm(X, axis=1)) < np.median(radii)
    assert is_inner[fit(X).indices_].mean() > 0.15


def test_a_clump_across_the_seam_is_one(fit, rng):
    X = rng.normal([0, 180], 5, (500, 2)).reshape(-1, 1) % 360
    model = fit(X, keep=2, box=360, evenness=0)
    assert np.sort(abs(X[model.indices_, 0] - 180)) == pytest.approx([0, 180], abs=2)
    assert model.weights_.tolist() == [500, 500]


@pytest.mark.parametrize("box", [Box(1), Box.from_vectors([[1, 0], [0.7, 0.8]])])
def test_representatives_are_near_across_seams(fit, box):
    X, _ = datasets.wrapped_blobs(3000, centers=[[0, 0]], spread=0.02, box=box, random_state=0)
    model = fit(X + 3 * np.array([1, 0]), keep=20, box=box, scale=None)
    assert box.distance(X, X[model.representative_]).mean() < 0.015


def test_many_cells_in_one_group_are_about_as_tight_as_plain_k_means(fit, rng):
    X = rng.random((12_000, 3))
    schedule = Schedule(1, 1, 1, 1, 5, 0.1, 1, 0, 0, 0, len(X))
    cells = fit(X, scale=None, schedule=schedule).representative_
    scatter = ((X - pd.DataFrame(X).groupby(cells).transform("mean").to_numpy()) ** 2).sum()
    assert scatter < 1.05 * KMeans(1200, random_state=0).fit(X).inertia_


def test_the_target_draws_rows_to_where_it_is_steep(fit, rng):
    X = rng.random((5000, 1))
    y = np.tanh(50 * (X[:, 0] - 0.5))
    blind, seeing = (fit(X, y, target_weight=weight).indices_ for weight in (0, 1))
    np.testing.assert_array_equal(blind, fit(X).indices_)
    assert (abs(y[seeing]) < 0.9).sum() > 2 * (abs(y[blind]) < 0.9).sum()


def errors(X, y, tests):
    model = ExtraTreesRegressor(20, random_state=0).fit(X, y)
    return np.array([np.sqrt(np.mean((model.predict(A) - b) ** 2)) for A, b in tests])


def make_task(seed, n_rows=30_000, n_inputs=2, **shape):
    X, y = datasets.campaign(n_rows + 5000, n_inputs, **shape, random_state=seed)
    domain = datasets.campaign(5000, n_inputs, background=1, random_state=seed + 1)
    return X[5000:], y[5000:], [domain, (X[:5000], y[:5000])]


def test_a_twentieth_teaches_more_than_random_rows(fit):
    X, y, tests = make_task(1)
    rows = fit(X, y).indices_
    over_domain, on_data = errors(X[rows], y[rows], tests) / errors(X[::20], y[::20], tests)
    assert over_domain < 0.5
    assert on_data < 1.05


@pytest.mark.parametrize("is_fraction", [True, False])
@pytest.mark.parametrize(
    "shape",
    [{}, {"n_rows": 10_000, "n_inputs": 4, "background": 0.02}, {"n_rows": 10_000, "n_inputs": 15}],
    ids=["3 columns", "5 columns", "16 columns"],
)
def test_ten_rounds_do_not_drift_from_one_reduction(fit, shape, is_fraction):
    ratios = []
    for seed in range(1, 11):  # one table's ratio is good to a tenth only
        X, y, tests = make_task(seed, **shape)
        keep = 0.05 if is_fraction else len(X) // 20
        rows, weights = np.empty(0, int), np.empty(0)
        for new in np.split(np.arange(len(X)), 10):
            rows, weights = np.append(rows, new), np.append(weights, np.ones(len(new)))
            model = fit(X[rows], y[rows], weights, keep=keep)
            rows, weights = rows[model.indices_], model.weights_
        once = fit(X, y, keep=keep).indices_
        assert (len(rows), weights.sum()) == (len(X) // 20, len(X))
        ratios.append(errors(X[rows], y[rows], tests) / errors(X[once], y[once], tests))
    assert np.mean(ratios, axis=0).max() < 1.1


def test_a_real_table_is_covered_better_than_by_random_rows(fit, data):
    frame = pd.read_csv(data / "tables" / "california_housing.csv.gz").dropna()
    points = ((frame - frame.mean()) / frame.std()).to_numpy()
    ours, plain = (
        KDTree(points[rows]).query(points)[0] for rows in (fit(frame).indices_, slice(0, None, 20))
    )
    assert ours.max() < plain.max() / 3
    assert ours.mean() < plain.mean()


def test_asking_for_more_than_the_distinct_rows_warns():
    with pytest.warns(UserWarning, match="asks for 50 rows, but only 2 distinct"):
        model = TwoStepReducer().fit(np.tile([[0.0], [-0.0], [1], [1]], (250, 1)))
    assert (model.indices_.tolist(), model.weights_.tolist()) == ([0, 2], [500, 500])
