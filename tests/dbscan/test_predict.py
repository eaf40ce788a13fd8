import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from periclust import DBSCAN


@pytest.mark.parametrize("min_cluster_size", [None, 12])
@pytest.mark.parametrize("border", ["first", "nearest"])
@pytest.mark.parametrize("p", [2, 1])
@pytest.mark.parametrize("make_space", [oracle.random_rectangular, oracle.random_skewed])
def test_new_points_follow_the_border_rule(
    fit_like_oracle, rng, make_space, p, border, min_cluster_size
):
    space = make_space(rng, 2)
    X, new = np.split(oracle.random_points(rng, 1000, space), 2)
    options = {"min_samples": 5, "border": border, "min_cluster_size": min_cluster_size}
    model, expected = fit_like_oracle(X, 0.055, space, p, **options)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict(new), expected.predict(new))


def test_ties_for_nearest_are_broken_as_in_fit(fit_like_oracle, rng):
    X, new = rng.integers(0, 32, (500, 2)) / 1.0, rng.integers(-64, 64, (900, 2)) / 2
    space = oracle.Rectangular([(0, 32), (-16, 16)])
    model, expected = fit_like_oracle(X, 1.5, space, min_samples=7, border="nearest")
    assert_array_equal(model.predict(new), expected.predict(new))


def test_without_borders_only_a_point_that_would_be_core_gets_a_label(fit_like_oracle, rng):
    X, new, weights = rng.random((500, 2)), rng.random((500, 2)), rng.integers(1, 3, 500)
    space = oracle.Rectangular([(0, 1), (0, 1)])
    model, expected = fit_like_oracle(X, 0.05, space, 2, weights, min_samples=8, border="noise")
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict(new) >= 0, expected.predict(new) >= 0)
    assert DBSCAN(1, min_samples=3, border="noise").fit([[0], [1], [2]]).predict(
        [[1.0], [0.5], [9.0]]
    ).tolist() == [0, -1, -1]


def test_a_border_point_of_a_removed_cluster_stays_noise():
    X = np.array([[0, 1, 2, 3, 4]]).T
    model = DBSCAN(1, min_samples=4, min_cluster_size=6).fit(X, sample_weight=[2, 1, 1, 1, 9])
    assert model.predict(X).tolist() == model.labels_.tolist() == [-1, -1, -1, 0, 0]


def test_everything_is_noise_when_there_is_no_core():
    assert DBSCAN(0.1).fit([[0.0], [1.0]]).predict([[0.0], [5.0]]).tolist() == [-1, -1]


def test_the_scale_found_by_fit_is_kept(rng):
    X = rng.normal(0, [1, 1000], (300, 2))
    model = DBSCAN(0.2, scale="auto").fit(X)
    assert_array_equal([model.predict(row[None])[0] for row in X[:40]], model.labels_[:40])


def test_the_model_survives_pickling_and_changes_to_its_input(rng):
    X, weights = rng.random((300, 2)), np.ones(300)
    model = DBSCAN(0.06, box=1, border="noise").fit(X, sample_weight=weights)
    original = X.copy()
    X[:], weights[:] = 0, 0
    assert_array_equal(model.predict(original), model.labels_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(original), model.labels_)


def test_predict_refuses_points_that_do_not_match_the_fit():
    frame = pd.DataFrame({"hour": [23.5, 0.5], "speed": [1.0, 1.0]})
    with pytest.raises(NotFittedError):
        DBSCAN().predict(frame)
    model = DBSCAN(1.5, min_samples=2, box={"hour": 24}).fit(frame)
    assert model.predict(frame + np.array([48, 0])).tolist() == [0, 0]
    with pytest.raises(ValueError, match="order"):
        model.predict(frame[["speed", "hour"]])
    with pytest.raises(ValueError, match="speed"):
        model.predict(frame[["hour"]])
    with pytest.raises(ValueError, match="NaN"):
        model.predict(frame.assign(speed=np.nan))


@pytest.mark.parametrize("border", ["first", "nearest", "noise"])
def test_a_model_that_has_predicted_still_pickles(rng, border):
    X = rng.random((300, 2))
    model = DBSCAN(0.06, box=1, border=border).fit(X)
    unused = pickle.dumps(model)
    assert_array_equal(model.predict(X), model.labels_)
    assert len(pickle.dumps(model)) == len(unused)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)
