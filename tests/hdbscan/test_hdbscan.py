import pickle

import hierarchy_oracle
import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances
from sklearn.utils.estimator_checks import parametrize_with_checks

from periclust import HDBSCAN, Box, datasets, dbscan
from periclust.algorithms.hdbscan.fitting import fit

seeds = st.integers(0, 2**32)


def uneven_blobs(n_rows=500, seed=0, **options):
    options = {"centers": 6, "spread": [0.01, 0.02, 0.03] * 2, "noise": 0.15} | options
    return datasets.wrapped_blobs(n_rows, random_state=seed, **options)[0]


@given(
    seed=seeds,
    n_axes=st.integers(1, 5),
    k=st.sampled_from([1, 2, 5, 20]),
    p=st.sampled_from([2, 2, 1, np.inf]),
    alpha=st.sampled_from([1, 1, 0.5, 1.5]),
)
def test_spanning_tree_in_rectangular_boxes(box_of, seed, n_axes, k, p, alpha):
    rng = np.random.default_rng(seed)
    space = oracle.random_rectangular(rng, n_axes)
    X = oracle.random_points(rng, rng.integers(20, 500), space)
    matrix = hierarchy_oracle.reachability(space.measures(X, X, p), k, alpha)
    options = {"metric": "minkowski", "p": p, "alpha": alpha}
    ends, weights = fit(X, min_samples=k, box=box_of(space), **options).linkage.edges
    assert_allclose(weights, hierarchy_oracle.spanning_weights(matrix), atol=1e-13)
    assert_allclose(weights, matrix[tuple(ends.T)], atol=1e-13)


@pytest.mark.parametrize("seed", range(8))
def test_spanning_tree_in_skewed_cells(box_of, seed):
    rng = np.random.default_rng(seed)
    space = oracle.random_skewed(rng, 2 + seed % 2)
    X = oracle.random_points(rng, 100, space)
    matrix = hierarchy_oracle.reachability(space.measures(X, X), 4)
    weights = fit(X, min_samples=4, box=box_of(space)).linkage.edges.weights
    assert_allclose(weights, hierarchy_oracle.spanning_weights(matrix), atol=1e-12)


def test_spanning_tree_on_the_sphere(rng):
    X = rng.uniform([-1.5, -3.1], [1.5, 3.1], (200, 2))
    expected = hierarchy_oracle.spanning_weights(
        hierarchy_oracle.reachability(haversine_distances(X), 5)
    )
    assert_allclose(fit(X, metric="haversine").linkage.edges.weights, expected)


@settings(max_examples=40)
@given(
    seed=seeds, k=st.integers(1, 8), size=st.integers(2, 12), grid=st.sampled_from([12, 40, 2**20])
)
def test_labels_follow_the_definition_through_ties_and_duplicates(seed, k, size, grid):
    X = np.floor(uneven_blobs(100, seed) * grid)
    matrix = hierarchy_oracle.reachability(oracle.Rectangular([(0, grid)] * 2).measures(X, X), k)
    model = HDBSCAN(size, k, box=grid).fit(X)
    assert_array_equal(model.labels_, hierarchy_oracle.labels(matrix, size))
    assert ((model.probabilities_ >= 0) & (model.probabilities_ <= 1)).all()


@pytest.mark.parametrize("epsilon", [0.02, 0.05, 0.1, 0.5])
def test_clusters_that_merge_below_epsilon_are_one(epsilon):
    X = uneven_blobs(200)
    matrix = hierarchy_oracle.reachability(oracle.Rectangular([(0, 1)] * 2).measures(X, X), 1)
    labels = HDBSCAN(2, 1, box=1, cluster_selection_epsilon=epsilon).fit_predict(X)
    assert_array_equal(labels, hierarchy_oracle.labels(matrix, 2, epsilon))
    assert labels.max() < hierarchy_oracle.labels(matrix, 2).max()


@settings(max_examples=80)
@given(
    seed=seeds,
    n_blobs=st.sampled_from([1, 6]),
    options=st.fixed_dictionaries(
        {
            "min_cluster_size": st.sampled_from([2, 5, 15, 90]),
            "cluster_selection_method": st.sampled_from(["eom", "leaf"]),
            "max_cluster_size": st.sampled_from([None, None, 25, 145]),
            "allow_single_cluster": st.booleans(),
        }
    ),
)
def test_equal_to_scikit_learn_where_no_edges_tie(seed, n_blobs, options):
    # Up to min_samples=2, an edge's weight is its own length.
    X = uneven_blobs(150, seed, centers=n_blobs, spread=0.03)
    matrix = oracle.Rectangular([(0, 1)] * 2).measures(X, X)
    expected = cluster.HDBSCAN(min_samples=2, metric="precomputed", copy=True, **options).fit(
        matrix
    )
    model = HDBSCAN(min_samples=2, box=1, **options).fit(X)
    assert oracle.same_partition(model.labels_, expected.labels_)
    assert_allclose(model.probabilities_, expected.probabilities_)


def test_outliers_do_not_count_towards_the_size_of_a_single_cluster():
    X = np.c_[[0, 0.1, 0.21, 0.33, 0.46, 0.6, 5, 9]]
    model = HDBSCAN(
        4, 1, allow_single_cluster=True, max_cluster_size=7, cluster_selection_epsilon=2
    )
    assert model.fit_predict(X).tolist() == [0] * 6 + [-1] * 2


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scikit_learn_up_to_ties(seed):
    X = uneven_blobs(1000, seed)
    matrix = oracle.Rectangular([(0, 1)] * 2).measures(X, X)
    expected = cluster.HDBSCAN(25, 8, metric="precomputed", copy=True).fit_predict(matrix)
    assert adjusted_rand_score(HDBSCAN(25, 8, box=1).fit_predict(X), expected) > 0.98


def test_separates_densities_that_no_eps_does():
    X, truth = datasets.wrapped_blobs(
        1500,
        centers=[[0.98, 0], [0.02, 0], [0.5, 0.99]],
        spread=[0.003, 0.003, 0.07],
        random_state=0,
    )
    assert adjusted_rand_score(truth, HDBSCAN(50, 10, box=1).fit_predict(X)) > 0.99
    assert adjusted_rand_score(truth, HDBSCAN(50, 10).fit_predict(X)) < 0.7
    # As in the adjusted Rand index, noise would pass for one more cluster, so count it apart.
    for eps in np.geomspace(0.001, 0.5, 60):
        _, labels = dbscan(X, eps, min_samples=10, box=1)
        apart = np.where(labels < 0, -1 - np.arange(len(X)), labels)
        assert adjusted_rand_score(truth, apart) < 0.95


@pytest.mark.parametrize("min_cluster_size", [1, 8])
def test_a_cut_is_dbscan_without_borders(min_cluster_size):
    X = np.floor(uneven_blobs(30_000, centers=20, spread=0.01) * 2000)
    model = pickle.loads(pickle.dumps(HDBSCAN(30, 6, box=2000).fit(X)))
    options = {"min_samples": 6, "border": "noise", "min_cluster_size": min_cluster_size}
    for eps in (1, 2, 5, 13.5, 40, 3000):
        expected = dbscan(X, eps, box=2000, **options)[1]
        assert_array_equal(model.dbscan_clustering(eps, min_cluster_size), expected)


def test_neither_threads_nor_row_order_nor_the_seam_matter(rng):
    X = np.floor(uneven_blobs(20_000) * 1000)
    first = HDBSCAN(box=1000, n_jobs=1).fit(X)
    threaded = HDBSCAN(box=1000, n_jobs=4).fit(X)
    assert_array_equal(threaded.labels_, first.labels_)
    assert_array_equal(threaded.probabilities_, first.probabilities_)
    order = rng.permutation(len(X))
    assert oracle.same_partition(
        HDBSCAN(box=1000).fit_predict(X[order] + 371), first.labels_[order]
    )


@pytest.mark.parametrize("heaviest", [3, 30])
def test_integer_weights_equal_repeated_rows(rng, heaviest):
    X = uneven_blobs(300)
    weights = rng.integers(0, heaviest, len(X))
    for size, k in [(10, None), (60, 20), (5, 25)]:
        weighted = HDBSCAN(size, k, box=1).fit(X, sample_weight=weights)
        repeated = HDBSCAN(size, k, box=1).fit(X.repeat(weights, axis=0))
        assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
        assert_allclose(weighted.probabilities_.repeat(weights), repeated.probabilities_)
        cut = weighted.dbscan_clustering(0.02, 100)
        assert_array_equal(cut.repeat(weights), repeated.dbscan_clustering(0.02, 100))
        assert (weighted.labels_[weights == 0] == -1).all()


@settings(max_examples=40)
@given(seed=seeds, k=st.integers(1, 8), size=st.integers(2, 12), is_single=st.booleans())
def test_rows_that_are_clusters_by_their_weight_alone(seed, k, size, is_single):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(0, 16, (25, 2)), rng.choice([0, 1, 1, 2, 5, 12], 25)
    weights[0] = 8
    model = HDBSCAN(size, k, box=16, allow_single_cluster=is_single)
    labels = model.fit_predict(X, sample_weight=weights).repeat(weights)
    strengths = model.probabilities_.repeat(weights)
    assert_array_equal(labels, model.fit_predict(X.repeat(weights, axis=0)))
    assert_allclose(strengths, model.probabilities_)


def test_heavy_weights_are_not_spelt_out():
    X = np.array([[0], [1], [50], [51]])
    model = HDBSCAN(15 * 10**11, 5).fit(X, sample_weight=10**12)
    assert model.labels_.tolist() == [0, 0, 1, 1]


def test_decimal_steps_give_the_clusters_of_whole_ones():
    grid = np.indices((30, 30)).reshape(2, -1).T
    assert HDBSCAN(box=3).fit(grid / 10).n_clusters_ == 0
    X = np.floor(uneven_blobs(3000) * 240)
    assert_array_equal(HDBSCAN(box=24).fit_predict(X / 10), HDBSCAN(box=240).fit_predict(X))


def test_identical_rows_and_tiny_inputs():
    assert (HDBSCAN().fit_predict(np.ones((5000, 2))) == -1).all()
    model = HDBSCAN(allow_single_cluster=True).fit(np.ones((50, 2)))
    assert (model.labels_.tolist(), model.probabilities_.tolist()) == ([0] * 50, [1] * 50)
    assert HDBSCAN(5, 1).fit_predict([[0.0]]).tolist() == [-1]
    assert HDBSCAN(5, 2, store_centers="both").fit([[0], [1], [2]]).medoids_.shape == (0, 1)


def test_centres_lie_across_the_seam():
    X = uneven_blobs(centers=[[0, 0], [0.5, 0.99]], spread=0.02, noise=0) * [24, 360]
    box, scale = Box([24, 360]), np.array([24, 360])
    model = HDBSCAN(50, box=box, scale=scale, store_centers="both").fit(X)
    assert model.n_clusters_ == 2
    for label in range(2):
        members, shares = X[model.labels_ == label], model.probabilities_[model.labels_ == label]
        pull = np.average(box.displacement(model.centroids_[label], members), 0, shares)
        assert_allclose(pull, 0, atol=1e-9)
        assert_array_equal(box.wrap(model.centroids_[label]), model.centroids_[label])
        distances = oracle.Rectangular([(0, 1)] * 2).measures(members / scale, members / scale)
        assert_array_equal(model.medoids_[label], members[(distances @ shares).argmin()])


def in_order_of_first_rows(labels):
    order = list(dict.fromkeys(labels[labels >= 0]))
    return [order.index(label) if label >= 0 else -1 for label in labels], order


@pytest.mark.parametrize(
    "options", [{"metric": "correlation"}, {"alpha": 0.05}, {"metric": "haversine", "alpha": 0.9}]
)
def test_what_the_tree_cannot_do_goes_to_scikit_learn(options):
    X, options = uneven_blobs(200), options | {"store_centers": "both", "copy": True}
    model, expected = HDBSCAN(**options).fit(X), cluster.HDBSCAN(**options).fit(X)
    labels, order = in_order_of_first_rows(expected.labels_)
    assert (model.labels_.tolist(), model.n_clusters_) == (labels, len(order))
    assert_array_equal(model.centroids_, expected.centroids_[order])
    assert_array_equal(model.medoids_, expected.medoids_[order])
    cut, _ = in_order_of_first_rows(expected.dbscan_clustering(1e-4))
    assert model.dbscan_clustering(1e-4).tolist() == cut
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN in row 3, column 1"):
        model.fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_cluster_size": 1}, "at least 2"),
        ({"min_samples": 21}, "needs at least 21 rows"),
        ({"alpha": 0}, "alpha"),
        ({"cluster_selection_epsilon": -1}, "cluster_selection_epsilon"),
        ({"cluster_selection_method": "best"}, "cluster_selection_method"),
        ({"store_centers": "all"}, "store_centers"),
        ({"metric": "correlation", "box": 1}, "box needs"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(**options).fit(uneven_blobs(20))


def test_fractional_weights_are_refused():
    with pytest.raises(ValueError, match=r"whole numbers.*row 0 has 0\.5"):
        HDBSCAN().fit(uneven_blobs(20), sample_weight=0.5)


SHUFFLING_CHECKS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "it shuffles the rows, and clusters are numbered by their lowest row",
)


@parametrize_with_checks([HDBSCAN()], expected_failed_checks=lambda _: SHUFFLING_CHECKS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
