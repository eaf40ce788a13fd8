"""KMeans as users meet it: known answers, units, scikit-learn's conventions and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from periclust import Box, KMeans

both_algorithms = pytest.mark.parametrize("algorithm", ["auto", "lloyd"])


@both_algorithms
@pytest.mark.parametrize(
    ("box", "X", "weights", "centers", "inertia"),
    [
        (360, [[0], [150], [240]], None, [[250]], 22_200),
        (360, [[0], [0], [90]], None, [[30]], 5400),
        ([(-180, 180)] * 2, [[170, -175], [-170, 175]], None, [[-180, -180]], 250),
        (24, [[23], [1], [11], [13]], None, [[0], [12]], 4),
        (None, [[2], [6], [500]], [1, 1, 0], [[2], [6]], 0),
        (None, [[0], [4]], [3, 1], [[1]], 12),
    ],
)
def test_known_answers(box, X, weights, centers, inertia, algorithm):
    model = KMeans(len(centers), box=box, algorithm=algorithm, random_state=0)
    model.fit(X, sample_weight=weights)
    assert_allclose(sorted(model.cluster_centers_.tolist()), centers, atol=1e-12)
    assert model.inertia_ == pytest.approx(inertia)


@both_algorithms
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_more_clusters_than_distinct_points_stop_at_once_with_a_warning(algorithm, init):
    model = KMeans(3, box=360, algorithm=algorithm, init=init, random_state=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model.fit([[0], [360], [720], [90]])
    assert model.inertia_ == 0
    assert model.n_iter_ <= 2
    assert model.cluster_centers_.shape == (3, 1)


@pytest.mark.parametrize("n_copies", [7, 20_000])
@pytest.mark.parametrize("box", [None, 1])
def test_rounding_does_not_keep_spare_centres_moving(n_copies, box, rng):
    X = rng.random((5, 2)).repeat(n_copies, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)"):
        model = KMeans(8, box=box, tol=0, init=rng.random((8, 2))).fit(X)
    assert model.inertia_ == 0
    assert model.n_iter_ < 10


def test_tied_optima_give_one_result():
    X = [[0], [90], [180], [270]]
    one, other = (KMeans(2, box=360, random_state=0, n_jobs=n).fit(X) for n in (1, 4))
    assert one.inertia_ == pytest.approx(8100)
    assert_array_equal(one.cluster_centers_, other.cluster_centers_)


def test_scale_changes_the_distance_and_not_the_units(rng):
    table = pd.DataFrame({"wdir": rng.vonmises(0, 1, 300) * 180 / np.pi, "speed": rng.random(300)})
    divisors, init = np.array([90, 0.2]), table[:4]
    model = KMeans(4, box={"wdir": (-180, 180)}, scale={"wdir": 90, "speed": 0.2}, init=init)
    by_hand = KMeans(4, box=[(-2, 2), None], init=init / divisors).fit(table / divisors)
    assert_array_equal(model.fit_predict(table), by_hand.labels_)
    assert_allclose(model.cluster_centers_, by_hand.cluster_centers_ * divisors)
    assert_allclose(model.transform(table), by_hand.transform(table / divisors))
    assert model.inertia_ == pytest.approx(by_hand.inertia_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(table), model.labels_)


def test_scale_in_a_skewed_cell(rng):
    rows, divisors, X = np.array([[1, 0], [2.7, 1]]), np.array([0.1, 3]), rng.random((200, 2))
    box = Box.from_vectors(rows)
    model = KMeans(5, box=box, scale=divisors, init=X[:5], tol=0).fit(X)
    by_hand = KMeans(5, box=Box.from_vectors(rows / divisors), init=X[:5] / divisors, tol=0)
    assert_array_equal(model.labels_, by_hand.fit_predict(X / divisors))
    assert_array_equal(box.wrap(model.cluster_centers_), model.cluster_centers_)


@pytest.mark.parametrize("n_axes", [1, 2])
@pytest.mark.parametrize(("unit", "mass"), [(2.0**700, 1), (2.0**-700, 1), (1, 1e308), (1, 1e-308)])
def test_extreme_units_change_nothing(n_axes, unit, mass, rng):
    X = rng.random((100, n_axes))
    plain = KMeans(4, box=1, random_state=0).fit(X)
    model = KMeans(4, box=unit, random_state=0).fit(X * unit, sample_weight=mass)
    assert_array_equal(model.labels_, plain.labels_)
    assert_allclose(model.cluster_centers_ / unit, plain.cluster_centers_)
    assert_allclose(model.transform(X * unit) / unit, plain.transform(X))


@pytest.mark.parametrize("n_points", [300, 40_000])
def test_a_far_origin_and_a_far_outlier_change_nothing(n_points, rng):
    X = rng.integers(0, 2**20, (n_points, 2)) / 2**10
    plain = KMeans(4, init=X[:4], tol=0).fit(X)
    moved = KMeans(4, init=X[:4] + 2**30, tol=0).fit(X + 2**30)
    assert_array_equal(moved.labels_, plain.labels_)
    X = np.vstack([X, [1e18, 1e18]])
    joined = KMeans(5, init=X[[0, 1, 2, 3, -1]], tol=0).fit(X)
    assert_array_equal(joined.labels_, [*plain.labels_, 4])


def test_every_kind_of_start_and_random_state(rng):
    X = rng.random((60, 2))
    given = KMeans(3, init=X[:3]).fit(X)
    assert KMeans(3, init=lambda X, k, random_state: X[:k]).fit(X).inertia_ == given.inertia_
    assert KMeans(3, init=X[:3]).fit(sparse.csr_array(X)).inertia_ == given.inertia_
    for make in (int, np.random.RandomState, np.random.default_rng):
        one, same, other = (KMeans(9, random_state=make(seed)).fit(X) for seed in (1, 1, 2))
        assert one.inertia_ == same.inertia_ != other.inertia_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be an integer"),
        ({"n_clusters": 4}, "more clusters than rows"),
        ({"tol": -1}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"n_init": "many"}, "n_init"),
        ({"init": "kmeans"}, "'k-means\\+\\+', 'random'"),
        ({"init": [[0, 0]]}, r"init has the shape \(1, 2\)"),
        ({"init": [[0, 0], [1, np.nan]]}, "init has NaN in row 1"),
        ({"algorithm": "exact"}, "one column only, and X has 2"),
        ({"algorithm": "full"}, "algorithm must be one of"),
        ({"random_state": -1}, "random_state must be"),
        ({"box": [1, 2, 3]}, "3 axes"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**{"n_clusters": 2, **options}).fit([[0, 0], [1, 1], [2, 2]])


def test_bad_data_is_named():
    with pytest.raises(ValueError, match="must not be negative, but is -1 in row 1"):
        KMeans(1).fit([[0], [1]], sample_weight=[2, -1])
    with pytest.raises(ValueError, match="limit for that is"):
        KMeans(2).fit(sparse.eye_array(100_000))


# scikit-learn excuses its own KMeans from these two: they shuffle the rows, and so the draws.
EXCUSED = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "seeding depends on the order of the rows",
)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([KMeans(), KMeans(3, box=50)], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n_axes", "k"), [(2, 3), (3, 60), (5, 40)])
@pytest.mark.parametrize("far", [1e200, 1.7e308])
def test_far_rows_cost_infinity_unless_they_have_no_weight(n_axes, k, far, rng):
    X = rng.random((3000, n_axes))
    model, is_near = KMeans(k, random_state=0).fit(X), rng.random(len(X)) < 0.9
    expected = model.score(X[is_near])
    X[~is_near, 0] = far * rng.choice([-1, 1], (~is_near).sum())
    assert model.score(X) == -np.inf
    assert model.score(X, sample_weight=is_near) == pytest.approx(expected, rel=1e-12)
