"""Lloyd's iteration against its definition, and against scikit-learn in open space."""

from itertools import pairwise

import numpy as np
import oracle
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal

from periclust import Box, KMeans


def clumps(rng, n_points, n_axes, width=0.06):
    places = rng.random((9, n_axes))[rng.integers(9, size=n_points)]
    return places + width * rng.standard_t(4, (n_points, n_axes))


def plain_step(X, weights, centers, periods):
    """One step by the definition: (labels, inertia, moved centres)."""
    steps = X[:, None] - centers
    steps -= np.round(steps / periods) * np.where(periods < np.inf, periods, 0)
    squares = (steps**2).sum(axis=2)
    labels = squares.argmin(axis=1)
    pulls = [
        np.average(steps[labels == c, c], axis=0, weights=weights[labels == c])
        for c in range(len(centers))
    ]
    return labels, weights @ squares.min(axis=1), centers + pulls


@pytest.mark.parametrize("seed", range(24))
def test_it_ends_with_nearest_centres_that_are_the_means(seed, box_of):
    rng = np.random.default_rng(seed)
    is_skewed = seed % 3 == 0
    n_axes = rng.integers(2, 4) if is_skewed else rng.integers(1, 7)
    space = (oracle.random_skewed if is_skewed else oracle.random_rectangular)(rng, n_axes)
    X, box = oracle.random_points(rng, 200, space), box_of(space)
    weights = rng.integers(0, 4, 200) * rng.random(200) if seed % 2 else np.ones(200)
    k = rng.choice([1, 2, 3, 7, 20, 40])
    model = KMeans(k, box=box, tol=0, algorithm="lloyd", random_state=seed)
    model.fit(X, sample_weight=weights if seed % 2 else None)

    distances = space.measures(X, model.cluster_centers_)
    assert model.n_iter_ < 100
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X), distances, atol=1e-12)
    assert model.inertia_ == pytest.approx(weights @ distances.min(axis=1) ** 2)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)
    assert_array_equal(box.wrap(model.cluster_centers_), model.cluster_centers_)
    for label, center in enumerate(model.cluster_centers_):
        members, own = X[model.labels_ == label], weights[model.labels_ == label]
        if is_skewed:
            assert_allclose(own @ box.displacement(center, members), 0, atol=1e-10)
        else:
            assert box.distance(center, box.mean(members, own)) < 1e-12


@pytest.mark.parametrize(
    ("n_points", "n_axes", "k"),
    [
        (20_000, 1, 5),
        (40_000, 2, 2),
        (30_000, 2, 60),
        (20_000, 3, 17),
        (20_000, 5, 3),
        (20_000, 8, 30),
        (12_000, 20, 20),
        (1_500, 3, 600),
    ],
)
@pytest.mark.parametrize("period", [1, 0.3, np.inf])
def test_pruning_changes_no_step(n_points, n_axes, k, period, rng):
    X, weights = clumps(rng, n_points, n_axes), rng.random(n_points)
    periods = np.array([period, period, np.inf] * n_axes)[:n_axes]
    model = KMeans(k, box=periods, init=X[:k], max_iter=3, tol=0).fit(X, sample_weight=weights)
    moved = X[:k]
    for _ in range(4):
        centers = moved
        labels, inertia, moved = plain_step(X, weights, centers, periods)
    assert Box(periods).distance(model.cluster_centers_, centers).max() < 1e-12
    assert_array_equal(model.labels_, labels)
    assert model.inertia_ == pytest.approx(inertia, rel=1e-12)


@pytest.mark.parametrize("n_points", [500, 60_000])
@pytest.mark.parametrize("k", [5, 70])
def test_ties_go_to_the_first_centre(n_points, k, rng):
    X = rng.integers(0, 12, (n_points, 2)).astype(float)
    model = KMeans(1, box=[12, None]).fit(X)
    model.cluster_centers_ = rng.integers(0, 12, (k, 2)).astype(float)
    distances = oracle.Rectangular([(0, 12), None]).measures(model.cluster_centers_, X)
    assert_array_equal(model.predict(X), distances.argmin(axis=0))


@pytest.mark.parametrize("seed", range(6))
def test_the_objective_never_rises(seed, box_of):
    rng = np.random.default_rng(seed)
    space = (oracle.random_skewed if seed % 2 else oracle.random_rectangular)(rng, 2)
    X = oracle.random_points(rng, 150, space)
    init = X[[0, 0, 0, 1, 1]] if seed > 2 else X[:2]  # repeats leave clusters empty
    costs = [
        KMeans(len(init), box=box_of(space), init=init, tol=0, max_iter=steps).fit(X).inertia_
        for steps in range(1, 25)
    ]
    assert all(after <= before * (1 + 1e-13) for before, after in pairwise(costs))
    assert costs[-1] < costs[0]


def test_a_centre_leaves_a_mean_that_is_only_local():
    model = KMeans(1, box=360, init=[[130]]).fit([[0], [150], [240]])
    assert model.cluster_centers_.tolist() == [[250]]


@pytest.mark.parametrize(("n_points", "n_axes"), [(300, 1), (800, 4), (30_000, 2), (3000, 32)])
@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_open_space_matches_scikit_learn(n_points, n_axes, tol, rng):
    X = clumps(rng, n_points, n_axes)
    weights = rng.random(n_points) if tol == 0 else None
    options = {"init": X[:12], "n_init": 1, "tol": tol}
    ours = KMeans(12, **options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(12, **options).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_


def test_an_empty_cluster_is_repaired_as_in_scikit_learn(rng):
    X = clumps(rng, 400, 2)
    init = np.vstack([X[:4], [50, 50]])
    theirs = sklearn.cluster.KMeans(5, init=init, n_init=1).fit(X)
    assert_array_equal(KMeans(5, init=init).fit(X).labels_, theirs.labels_)


def test_many_empty_clusters_take_distinct_points():
    X = np.repeat([[0, 0], [1, 0], [2, 0], [5, 5], [9, 9]], [1, 2, 3, 50, 50], axis=0)
    model = KMeans(5, box=20, init=np.zeros((5, 2))).fit(X)
    assert model.inertia_ == 0
    assert sorted(np.bincount(model.labels_)) == [1, 2, 3, 50, 50]


@pytest.mark.parametrize(("n_points", "n_axes", "k"), [(120_000, 2, 9), (30_000, 20, 20)])
def test_one_seed_gives_one_result_on_any_number_of_threads(n_points, n_axes, k, rng):
    X = clumps(rng, n_points, n_axes)
    one, *others = (KMeans(k, box=1, random_state=3, n_jobs=n).fit(X) for n in (1, 2, 5))
    for other in others:
        assert_array_equal(other.cluster_centers_, one.cluster_centers_)
        assert_array_equal(other.labels_, one.labels_)
        assert other.inertia_ == one.inertia_


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("seed", range(5))
def test_integer_weights_equal_repeated_rows(init, seed):
    rng = np.random.default_rng(seed)
    X, counts = clumps(rng, 700, 2), rng.integers(0, 4, 700)
    options = {"box": [1, None], "scale": "auto", "init": init, "random_state": seed}
    weighted = KMeans(12, **options).fit(X, sample_weight=counts)
    repeated = KMeans(12, **options).fit(X.repeat(counts, axis=0))
    assert_array_equal(weighted.labels_.repeat(counts), repeated.labels_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_seeding_measures_round_the_seam_and_finds_every_clump(rng):
    places = np.indices((4, 4)).reshape(2, -1).T / 4  # seven of them lie on a seam
    X = (places.repeat(100, axis=0) + 0.004 * rng.standard_normal((1600, 2))) % 1
    for seed in range(10):
        model = KMeans(16, box=1, max_iter=1, random_state=seed).fit(X)
        assert oracle.same_partition(model.labels_, np.arange(1600) // 100)


def test_restarts_keep_the_best(rng):
    X = clumps(rng, 300, 2)
    costs = [KMeans(9, init="random", n_init=n, random_state=1).fit(X).inertia_ for n in (1, 4, 30)]
    assert costs[0] >= costs[1] >= costs[2]
    assert costs[0] > costs[2]


@pytest.mark.parametrize("n_far", [1, 300, 9000])
@pytest.mark.parametrize("box", [None, [None, 1]])
@pytest.mark.parametrize("code", [-9999, 1e9])
def test_far_rows_do_not_end_the_fit_of_the_others(n_far, box, code, rng):
    X = rng.random((5000, 2))
    spoiled = np.vstack([X, np.tile([code, 0.5], (n_far, 1))])
    alone = KMeans(6, box=box, init=X[:6]).fit(X)
    model = KMeans(7, box=box, init=spoiled[[*range(6), -1]]).fit(spoiled)
    assert model.n_iter_ >= alone.n_iter_ > 5
    assert model.inertia_ <= alone.inertia_ * (1 + 1e-9)


def test_a_far_row_without_a_centre_does_not_end_the_fit(rng):
    X = np.vstack([rng.random((200_000, 2)), [-9999, 0.5]])
    default, whole = (KMeans(6, init=X[:6], tol=tol).fit(X) for tol in (1e-4, 0))
    assert (default.labels_ != whole.labels_).mean() < 0.04


def test_groups_far_apart_are_each_fitted_to_the_end(rng):
    X = rng.random((6000, 2)) + 1e4 * (np.arange(6000)[:, None] % 2)
    default, whole = (KMeans(8, init=X[:8], tol=tol).fit(X) for tol in (1e-4, 0))
    assert default.inertia_ == pytest.approx(whole.inertia_, rel=2e-3)
