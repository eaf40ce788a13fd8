import hierarchy_oracle
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sphere_oracle import gaps

from periclust import HDBSCAN, datasets, plot

X = datasets.wrapped_blobs(400, centers=4, spread=[0.01, 0.04] * 2, noise=0.2, random_state=1)[0]
FITTED, NEW = X[:250], np.vstack([X[250:], np.random.default_rng(0).random((150, 2))])


def distances_between(rows):
    return np.hypot(gaps(rows[:, 0], 1), gaps(rows[:, 1], 1))


def groups_at(matrix, level):
    return connected_components(matrix <= level, directed=False)[1]


@pytest.mark.parametrize(("k", "alpha"), [(1, 1), (5, 1), (12, 1.5)])
def test_a_new_row_joins_by_its_lightest_edge_unless_that_outlasts_the_cluster(k, alpha):
    model = HDBSCAN(12, k, box=1, alpha=alpha).fit(FITTED)
    distances = distances_between(np.vstack([FITTED, NEW]))
    own, to_fitted = distances[:250, :250], distances[250:, :250]
    matrix, labels = hierarchy_oracle.reachability(own, k, alpha), model.labels_
    # A cluster ends at its lightest edge to a row outside.
    ends = np.full(model.n_clusters_ + 1, -np.inf)
    for label in range(model.n_clusters_):
        ends[label] = matrix[labels == label][:, labels != label].min()
    cores = np.sort(np.column_stack([np.zeros(len(NEW)), to_fitted]))[:, [k - 1]]
    weights = np.maximum(np.maximum(to_fitted / alpha, cores), np.sort(own)[:, k - 1])
    hosts = np.lexsort((to_fitted, weights))[:, 0]
    is_inside = weights.min(axis=1) < ends[labels[hosts]]
    assert_array_equal(model.predict(NEW), np.where(is_inside, labels[hosts], -1))
    assert 20 < is_inside.sum() < len(NEW) - 20


@pytest.mark.parametrize(
    "options",
    [{}, {"cluster_selection_method": "leaf"}, {"cluster_selection_epsilon": 0.1}]
    + [{"min_cluster_size": size, "allow_single_cluster": True} for size in (200, 999)],
)
def test_fitted_rows_get_their_labels_and_no_label_is_invented(options):
    rows = FITTED.round(2)  # with copies and ties
    model = HDBSCAN(**{"min_cluster_size": 8, "min_samples": 4} | options).fit(rows)
    assert_array_equal(model.predict(rows), model.labels_)
    assert set(model.predict(NEW)) <= {-1, *model.labels_}
    assert model.predict([[50, 50]]).tolist() == [-1]
    assert ((model.outlier_scores_ >= 0) & (model.outlier_scores_ < 1)).all()
    assert plot.hierarchy(model).axes[0].collections


def test_weights_act_like_repeated_rows(rng):
    counts = rng.integers(4, size=len(FITTED))
    weighted = HDBSCAN(15, 6, box=1).fit(sparse.csr_array(FITTED), sample_weight=counts)
    repeated = HDBSCAN(15, 6, box=1).fit(FITTED.repeat(counts, axis=0))
    assert_array_equal(weighted.predict(NEW), repeated.predict(NEW))
    assert_allclose(weighted.outlier_scores_.repeat(counts), repeated.outlier_scores_)
    assert np.isnan(weighted.outlier_scores_[counts == 0]).all()


def test_outlier_scores_follow_their_definition():
    matrix = hierarchy_oracle.reachability(distances_between(FITTED), 5)
    entries, expected = np.full(250, np.inf), np.empty(250)
    for level in np.unique(hierarchy_oracle.spanning_weights(matrix)):
        groups = groups_at(matrix, level)
        entering = np.flatnonzero((np.bincount(groups)[groups] >= 12) & (entries == np.inf))
        entries[entering] = level
        expected[entering] = [1 - entries[groups == groups[i]].min() / level for i in entering]
    assert_allclose(HDBSCAN(12, 5, box=1).fit(FITTED).outlier_scores_, expected, atol=1e-12)


def test_the_picture_names_the_chosen_clusters_at_their_full_width():
    model = HDBSCAN(12, 5, box=1).fit(FITTED)
    ax = plot.hierarchy(model).axes[0]
    assert sorted(int(text.get_text()) for text in ax.texts) == [*range(model.n_clusters_)]
    widths = {round(np.ptp(path.vertices[:, 0])) for path in ax.collections[0].get_paths()}
    assert {250, *np.bincount(model.labels_ + 1)[1:]} <= widths
