import numpy as np
import oracle
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from periclust import FuzzyCMeans


def memberships(distances, m):
    return 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (m - 1))).sum(axis=2)


@pytest.mark.parametrize("m", [1.2, 1.5, 2, 3])
def test_open_space_follows_the_textbook_step_by_step(rng, m):
    X, centers = rng.normal(size=(100, 3)), rng.normal(size=(4, 3))
    model = FuzzyCMeans(4, m=m, init=centers, max_iter=7, tol=0).fit(X)
    for _ in range(7):
        pulls = memberships(np.linalg.norm(X[:, None] - centers, axis=2), m) ** m
        centers = pulls.T @ X / pulls.sum(axis=0)[:, None]
    assert model.cluster_centers_ == pytest.approx(centers)


@pytest.mark.parametrize("make_space", [oracle.random_rectangular, oracle.random_skewed])
@pytest.mark.parametrize("m", [1.4, 2])
def test_ends_at_a_minimum_of_the_objective(rng, box_of, make_space, m):
    for n_axes, k in [(2, 3), (3, 18), (2, 1)]:
        space = make_space(rng, n_axes)
        X, weights = oracle.random_points(rng, 90, space), rng.random(90)
        model = FuzzyCMeans(k, m=m, box=box_of(space), tol=1e-9, max_iter=9999, random_state=0)
        centers = model.fit(X, sample_weight=weights).cluster_centers_
        distances = space.measures(X, centers)
        assert centers == pytest.approx(space.wrap(centers))
        assert model.membership_ == pytest.approx(memberships(distances, m))
        assert model.labels_.tolist() == distances.argmin(axis=1).tolist()
        assert model.predict_proba(X).tolist() == model.membership_.tolist()
        pulls = weights[:, None] * model.membership_**m
        costs = (pulls * distances**2).sum(axis=0)
        assert model.inertia_ == pytest.approx(costs.sum())
        # Nowhere is better in a rectangular box, and nowhere nearby in a skewed cell.
        reaches = [1e-5] if isinstance(space, oracle.Skewed) else [1e-5, 0.03, 0.5]
        for reach in reaches * 10:
            moved = space.measures(X, centers + reach * rng.normal(size=centers.shape))
            assert ((pulls * moved**2).sum(axis=0) >= costs * (1 - 1e-13)).all()


def test_leaves_a_mean_that_is_only_locally_best():
    model = FuzzyCMeans(1, box=360, init=[[130]]).fit([[0], [150], [240]])
    assert (model.cluster_centers_[0, 0], model.inertia_) == pytest.approx((250, 22_200))


def test_the_objective_never_rises(rng):
    X = rng.random((60, 2))
    costs = [
        FuzzyCMeans(3, box=1, init=X[:3], max_iter=n, tol=0).fit(X).inertia_ for n in range(1, 30)
    ]
    assert (np.diff(costs) <= 1e-13).all()
    assert costs[-1] < costs[0]


def test_centres_that_creep_round_a_thin_ring_arrive(rng):
    X = rng.random((1000, 3)) * [1000, 0.1, 0.1]
    model = FuzzyCMeans(10, box=[1000, 0.1, 0.1], random_state=0).fit(X)
    assert model.n_iter_ < 200


@pytest.mark.parametrize("box", [None, 1])
def test_no_tolerance_ends_when_only_rounding_is_left(rng, box):
    model = FuzzyCMeans(5, box=box, tol=0, max_iter=20_000, random_state=0)
    assert model.fit(rng.random((300, 2))).n_iter_ < 2000


def test_the_seam_does_not_matter(rng):
    X = rng.normal(rng.choice([0, 100, 200], (400, 1)), 20)
    found = [FuzzyCMeans(3, box=360).fit(X + turn).cluster_centers_ - turn for turn in (0, 90, 280)]
    assert np.ptp(np.sort((np.array(found) + 50) % 360, axis=1), axis=0).max() < 1e-6


def test_weights_act_like_repeats_with_a_scale(rng):
    X, counts = rng.random((50, 2)) * [24, 900], rng.integers(0, 4, 50)
    model = FuzzyCMeans(3, box=[24, None], scale="auto", random_state=0)
    weighted = model.fit(X, sample_weight=counts).cluster_centers_, model.inertia_
    assert model.fit(X.repeat(counts, axis=0)).cluster_centers_ == pytest.approx(weighted[0])
    assert model.inertia_ == pytest.approx(weighted[1])


def test_threads_do_not_matter(rng):
    X = rng.random((6, 3))[rng.integers(6, size=80_000)] + rng.normal(0, 0.02, (80_000, 3))
    one, other = (FuzzyCMeans(6, box=1, random_state=0, n_jobs=n).fit(X) for n in (1, 3))
    assert np.array_equal(one.membership_, other.membership_)


def test_restarts_keep_the_best(rng):
    X = rng.random((12, 2))[rng.integers(12, size=300)] + rng.normal(0, 0.01, (300, 2))
    options = {"box": 1, "init": "random", "m": 1.2}
    once, often = np.array(
        [
            [
                FuzzyCMeans(12, n_init=n, random_state=seed, **options).fit(X).inertia_
                for seed in range(4)
            ]
            for n in (1, 5)
        ]
    )
    assert (often <= once).all()
    assert often.mean() < 0.9 * once.mean()


@pytest.mark.parametrize("m", [1.0001, 2, 100])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e100])
def test_points_on_centres_in_any_unit(m, unit):
    model = FuzzyCMeans(2, m=m, box=360 * unit).fit(np.array([[0], [0], [90]]) * unit)
    assert (model.membership_.tolist(), model.inertia_) == ([[1, 0], [1, 0], [0, 1]], 0)


def test_warnings():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = FuzzyCMeans(3, box=360).fit([[0], [360], [720], [90]])
    assert (model.membership_.sum(axis=1).tolist(), model.inertia_) == ([1] * 4, 0)
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        FuzzyCMeans(2, max_iter=1).fit([[0], [1], [3], [7]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 1}, "above 1"),
        ({"m": np.nan}, "above 1"),
        ({"n_clusters": 4}, "more clusters than rows"),
        ({"tol": -1}, "tol"),
        ({"init": [[0]]}, "init has the shape"),
        ({"init": "best"}, "init"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        FuzzyCMeans(**{"n_clusters": 2} | options).fit([[0], [1], [2]])


def test_too_many_memberships_are_refused():
    with pytest.raises(ValueError, match="more memberships than the limit"):
        FuzzyCMeans(50_000).fit(np.zeros((50_000, 1)))


EXCUSED = {
    "check_sample_weight_equivalence_on_dense_data": "shuffled rows are seeded differently, "
    "for which scikit-learn's KMeans is excused too"
}


@parametrize_with_checks([FuzzyCMeans(3)], expected_failed_checks=lambda _: EXCUSED)
def test_follows_scikit_learn(estimator, check):
    check(estimator)


def test_an_m_at_which_memberships_vanish_is_refused(rng):
    X = rng.random((2000, 2))
    with pytest.raises(ValueError, match=r"at most 83\.33"):
        FuzzyCMeans(1000, m=100).fit(X)
    assert FuzzyCMeans(1000, m=83, init=X[:1000] + 0.001, max_iter=1).fit(X).inertia_ > 0
