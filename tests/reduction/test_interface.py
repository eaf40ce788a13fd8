"""Weights, awkward tables, containers and pipelines."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from periclust import Schedule, TwoStepReducer
from periclust.runtime.progress import reporting_to

SCHEDULE = Schedule(0.3, 0.2, 0.05, 0.05, 5, 0.2, 0.5, 0.5, 1e-3, 5, 300)
both_modes = pytest.mark.parametrize("schedule", [None, SCHEDULE], ids=["size", "schedule"])


@parametrize_with_checks([TwoStepReducer(random_state=0)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both_modes
def test_integer_weights_equal_repeated_rows(fit, campaign, rng, schedule):
    X, weights = campaign[0], rng.integers(0, 4, 6000)
    source = np.arange(len(X)).repeat(weights)
    weighted = fit(X, sample_weight=weights, scale=0.25, schedule=schedule)
    repeated = fit(X[source], scale=0.25, schedule=schedule)
    np.testing.assert_array_equal(weighted.indices_, source[repeated.indices_])
    np.testing.assert_array_equal(weighted.weights_, repeated.weights_)
    assert (weighted.representative_[weights == 0] == -1).all()


@pytest.mark.parametrize("weight", [2.0**-20, 2.0**-900])
def test_small_weights_are_proportions(fit, campaign, weight):
    model = fit(campaign[0], sample_weight=np.full(6000, weight), denoise=True)
    np.testing.assert_array_equal(model.indices_, fit(campaign[0], denoise=True).indices_)


@both_modes
def test_weights_whose_total_overflows_are_refused(campaign, schedule):
    with pytest.raises(ValueError, match="weights add up to more than"):
        TwoStepReducer(schedule=schedule).fit(campaign[0], sample_weight=np.full(6000, 1e308))


def test_rows_that_weigh_next_to_nothing_are_represented_by_near_ones(fit, rng):
    X, weights = rng.random((4000, 2)), np.where(np.arange(4000) < 10, 1e300, 5e-324)
    model = fit(X, sample_weight=weights, keep=200, scale=None)
    assert set(range(10)) <= set(model.indices_)
    assert np.linalg.norm(X - X[model.representative_], axis=1).mean() < 0.05


def test_a_huge_value_is_kept_or_if_it_hides_all_distances_refused(fit, rng):
    X = rng.random((4000, 2))
    X[7] = 1e100
    model = fit(X, scale=None)
    assert np.linalg.norm(X - X[model.representative_], axis=1).max() < 0.15
    X[7] = 1e308
    with pytest.raises(ValueError, match="too close together"):
        fit(X, scale=None)


@both_modes
def test_a_constant_column_changes_no_group(fit, campaign, schedule):
    X = campaign[0]
    plain, wider = (fit(A, schedule=schedule) for A in (X, np.insert(X, 1, 7.7, axis=1)))
    np.testing.assert_array_equal(plain.groups_, wider.groups_)
    np.testing.assert_array_equal(plain.indices_, wider.indices_)


@both_modes
def test_threads_do_not_change_the_result(fit, campaign, schedule):
    one, three = (fit(*campaign, schedule=schedule, n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one.representative_, three.representative_)


@pytest.mark.parametrize("factor", [2.0**-600, 2.0**600])
def test_units_do_not_change_the_result(fit, campaign, factor):
    plain, scaled = (fit(campaign[0] * each, scale=None) for each in (1, factor))
    np.testing.assert_array_equal(plain.groups_, scaled.groups_)
    assert scaled.passes_[0].eps == pytest.approx(plain.passes_[0].eps * factor, abs=0)


def test_images_of_a_point_are_copies(fit):
    model = fit([[10.0], [370], [-350], [180]], keep=2, box=360)
    assert model.representative_.tolist() == [0, 0, 0, 3]


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_come_back_as_frames(campaign, library):
    X, y = campaign
    frame, target = library.DataFrame({"a": X[:, 0], "turn": X[:, 1]}), library.Series(y)
    reducer = TwoStepReducer(box={"turn": 1}, scale={"a": 2}, random_state=0)
    small, small_target = reducer.fit_resample(frame, target)
    rows = TwoStepReducer(box=[None, 1], scale=[2, 1], random_state=0).fit(X, y).indices_
    assert (type(small), type(small_target)) == (library.DataFrame, library.Series)
    np.testing.assert_array_equal(small, X[rows])
    np.testing.assert_array_equal(small_target, y[rows])
    assert reducer.feature_names_in_.tolist() == ["a", "turn"]
    assert reducer.fit_resample(frame)[1] is None


def test_to_a_schedule_the_target_is_one_more_column(fit, campaign):
    X, y = campaign[0], (10 * campaign[1]).round()
    joined = fit(np.column_stack([X, y]), box=[(-0.5, 0.5), None, None], schedule=SCHEDULE)
    apart = fit(X, y, box=[(-0.5, 0.5), None], schedule=SCHEDULE)
    np.testing.assert_array_equal(apart.indices_, joined.indices_)


def test_it_is_a_step_of_imbalanced_learns_pipelines(campaign):
    X, y = campaign
    pipeline = make_pipeline(TwoStepReducer(0.1), KNeighborsRegressor(2)).fit(X, y)
    assert pipeline[-1].n_samples_fit_ == 600
    assert pipeline.score(X, y) > 0.95
    classes = np.where(y > 0, "unstable", "stable")
    classes[[3, 4]] = "rare"
    pipeline = make_pipeline(TwoStepReducer(0.1), KNeighborsClassifier(1)).fit(X, classes)
    assert pipeline.classes_.tolist() == ["rare", "stable", "unstable"]


def test_a_schedule_survives_cloning_and_pickling(campaign):
    model = pickle.loads(pickle.dumps(TwoStepReducer(schedule=SCHEDULE).fit(*campaign)))
    assert clone(model).fit(*campaign).passes_ == model.passes_


def test_progress_names_the_pass(campaign):
    stages = []
    with reporting_to(lambda stage, _: stages.append(stage)):
        TwoStepReducer(schedule=SCHEDULE).fit(*campaign)
    assert {"Pass 2 of up to 5", "Moving centres"} <= set(stages)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        *(({"keep": keep}, None, "keep must") for keep in (0, -3, 20.0, True, "5%", np.nan)),
        ({"evenness": 1.5}, None, "evenness must"),
        ({"denoise": "yes"}, None, "denoise, unless"),
        ({"denoise": 1e-9}, None, "discard every row"),
        ({"schedule": (1, 2)}, None, "must be a Schedule"),
        ({"target_weight": -1}, np.ones(200), "target_weight must"),
        ({}, np.ones(7), "y has shape"),
        ({}, np.append(np.ones(199), np.inf), "y has an infinite value .* in row 199"),
        ({}, np.arange(200).astype(str), "200 different texts"),
    ],
)
def test_bad_input_is_named(rng, options, y, message):
    with pytest.raises(ValueError, match=message):
        TwoStepReducer(**options).fit(rng.random((200, 2)), y)
