import dask.array as da
import dask.dataframe as dd
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from periclust import KMeans
from periclust.distributed import kmeans


def assert_like_one_machine(X, chunked_X, weights=None, **options):
    expected = KMeans(**options).fit(X, sample_weight=weights)
    model = KMeans(**options).fit(chunked_X, sample_weight=weights)
    assert isinstance(model.labels_, da.Array)
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.inertia_, expected.inertia_, rtol=1e-10)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-9)
    return model, expected


@pytest.mark.parametrize("seed", range(8))
def test_the_same_centres_end_at_the_same_inertia(seed, box_of, chunked):
    rng = np.random.default_rng(seed)
    space = (oracle.random_skewed if seed % 2 else oracle.random_rectangular)(rng, 2 + seed // 4)
    X = oracle.random_points(rng, 600 if seed else 50_000, space)
    init = X[[0, 1, 2, 3] if seed % 3 else [0, 0, 1, 1]]  # repeats leave clusters empty
    weights = rng.integers(3, size=len(X)) if seed > 2 else None
    options = {"n_clusters": 4, "init": init, "box": box_of(space), "tol": 1e-4 * (seed < 4)}
    assert_like_one_machine(X, chunked(X), weights, **options)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_small_data_is_seeded_as_on_one_machine(init, rng):
    frame = pd.DataFrame({"angle": rng.uniform(0, 360, 300), "speed": rng.gamma(2, size=300)})
    lazy = dd.from_pandas(frame, npartitions=2)
    options = {"box": {"angle": 360}, "scale": "auto", "random_state": 1, "n_init": 2}
    model, expected = assert_like_one_machine(frame, lazy, n_clusters=3, init=init, **options)
    assert_array_equal(model.predict(lazy), expected.labels_)
    assert_allclose(model.transform(lazy), expected.transform(frame))
    assert_allclose(model.score(lazy, sample_weight=2), -2 * expected.inertia_)


def test_seeding_from_a_sample_follows_weights_and_ignores_chunks(rng, chunked, monkeypatch):
    monkeypatch.setattr(kmeans, "SEEDING_ROWS", 100)
    groups = np.repeat([0, 1, 2, 3], [1000, 1000, 5, 1000])
    X = np.c_[groups, groups] / 4 + rng.normal(0, 0.005, (3005, 2))
    weights = np.array([1, 1, 200, 0])[groups]
    one, other = (
        KMeans(3, box=1, random_state=0).fit(chunked(X, n), sample_weight=weights) for n in (1, 5)
    )
    assert oracle.same_partition(one.labels_.compute()[:2005], groups[:2005])
    assert_array_equal(one.labels_, other.labels_)


def test_the_mean_does_not_stall_on_a_circle(chunked):
    model = KMeans(1, init=[[130]], box=360).fit(chunked([[0], [150], [240]]))
    assert_allclose([model.cluster_centers_.item(), model.inertia_], [250, 22_200])


@pytest.mark.parametrize("is_known", [True, False])
def test_empty_chunks_and_unknown_lengths(is_known):
    X = np.c_[[23.0, 2, 11, 13]]
    lazy = da.from_array(X, ((0, 3, 0, 1), 1))
    assert_like_one_machine(X, lazy if is_known else lazy[lazy[:, 0] > 0], n_clusters=2, box=24)


def test_too_few_distinct_points_and_the_exact_solver(chunked):
    X = chunked([[0], [360], [720], [90]])
    with pytest.warns(ConvergenceWarning):
        assert KMeans(3, box=360).fit(X).inertia_ == 0
    with pytest.raises(ValueError, match="one process"):
        KMeans(2, algorithm="exact").fit(X)


def test_three_far_rows_among_two_million_get_a_centre(rng):
    X = np.repeat([[0.0, 0], [10, 10], [1e4, 1e4]], [10**6, 10**6, 3], axis=0)
    X += rng.standard_normal(X.shape)
    model = KMeans(3, random_state=0).fit(da.from_array(X, (500_000, 2)))
    assert model.inertia_ == pytest.approx(4.0e6, rel=0.01)


@pytest.mark.parametrize("n_axes", [1, 2, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_seeding_sees_small_groups_at_every_distance(n_axes, weighted, rng, chunked, monkeypatch):
    monkeypatch.setattr(kmeans, "SEEDING_ROWS", 1000)
    groups = np.repeat(range(5), [20_000, 20_000, 3, 2, 1])
    X = np.array([0, 30, 1e4, -1e6, 1e8])[groups, None] + rng.standard_normal((len(groups), n_axes))
    weights = rng.integers(1, 4, len(X)) if weighted else None
    model = KMeans(5, box=1e9, random_state=0).fit(chunked(X), sample_weight=weights)
    assert oracle.same_partition(model.labels_.compute(), groups)


def test_equally_good_means_are_chosen_as_on_one_machine():
    X = np.array([(1, 3), (3, 1), (0, 2), (2, 3), (2, 2), (3, 3), (3, 3), (2, 3)], float)
    options = {"n_clusters": 2, "init": [(0.1, 1.75), (1.94, 0.26)], "tol": 0, "box": 4}
    assert assert_like_one_machine(X, da.from_array(X, 4), **options)[0].inertia_ == 6


@pytest.mark.parametrize("seed", [28, 38, 40, 47, 50, 77, 108, 155, 157, 177, 196, 202, 247])
@pytest.mark.parametrize("step", [1, 0.1])
@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_ties_on_a_grid_break_as_on_one_machine(seed, step):
    rng = np.random.default_rng(seed)
    side, n_axes, k = rng.integers(3, 9), rng.integers(1, 4), rng.integers(1, 5)
    X = rng.integers(0, side, (rng.integers(5, 16), n_axes)) * float(step)
    init = (rng.random((k, n_axes)) * side).round(2) * step
    weights = None if seed % 3 else rng.integers(1, 4, len(X))
    options = {"n_clusters": k, "init": init, "tol": 0}
    for box in (None, side * step):
        assert_like_one_machine(X, da.from_array(X, (4, -1)), weights, box=box, **options)
