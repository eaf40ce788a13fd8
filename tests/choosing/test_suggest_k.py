import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

from periclust import KMeans, plot, suggest_eps, suggest_k, wcss


@pytest.mark.parametrize("noise", [0, 0.05])
def test_finds_the_true_k_nine_times_in_ten(separated_blobs, noise):
    hits = 0
    for seed in range(30):
        n_blobs = 2 + seed % 5
        X, _ = separated_blobs(seed, 2 + seed % 4, n_blobs, n_rows=400, noise=noise)
        hits += suggest_k(X, box=1, random_state=seed).k == n_blobs
    assert hits >= 27


def test_scores_are_periodic(separated_blobs):
    X, truth = separated_blobs(0, 2, 3, n_rows=200, noise=0)
    found = suggest_k(X, [3, 1, 2, 3], box=1, random_state=0)
    assert (found.k, found.ks.tolist()) == (3, [1, 2, 3])
    matrix = oracle.Rectangular([(0, 1)] * 2).measures(X, X)
    assert np.isnan(found.silhouette[0])
    assert found.silhouette[2] == pytest.approx(
        silhouette_score(matrix, truth, metric="precomputed")
    )
    within = [matrix[np.ix_(truth == blob, truth == blob)] for blob in range(3)]
    assert found.inertia[2] == pytest.approx(sum((m**2).sum() / len(m) / 2 for m in within))


def test_columns_by_name(separated_blobs):
    X, _ = separated_blobs(0, 2, 3, n_rows=200, noise=0)
    frame = pd.DataFrame({"hour": X[:, 0] * 24, "wdir": X[:, 1] * 360 - 180, "flat": 1.0})
    box, scale = {"hour": 24, "wdir": (-180, 180)}, {"hour": 24, "wdir": 360}
    found = suggest_k(frame, [3], box=box, scale=scale, random_state=0)
    assert found.silhouette == pytest.approx(suggest_k(X, [3], box=1, random_state=0).silhouette)


@pytest.mark.parametrize("weight", [1, 0.3])
def test_weightless_rows_do_not_count(separated_blobs, weight):
    X, truth = separated_blobs(0, 2, 4, n_rows=300, noise=0)
    assert (
        suggest_k(X, range(2, 6), box=1, sample_weight=weight * (truth > 0), random_state=0).k == 3
    )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_centres_from_a_sample_are_scored_on_all_rows(separated_blobs, is_weighted):
    X, truth = separated_blobs(0, 2, 4, n_rows=50_000, noise=0)
    weights = 0.5 * (truth > 0) if is_weighted else None
    found = suggest_k(X, range(2, 6), box=1, sample_weight=weights, random_state=0)
    assert found.k == 4 - is_weighted
    least = wcss(X, truth, box=1, sample_weight=weights)
    assert found.inertia[found.k - 2] == pytest.approx(least, rel=1e-3)


def test_few_distinct_rows():
    assert suggest_k(np.repeat([[0], [4], [9]], 5, axis=0), random_state=0).k == 3
    with pytest.raises(ValueError, match="distinct rows"):
        suggest_k(np.ones((20, 2)))


@pytest.mark.parametrize("ks", [5, [], [1], [0, 2], [2.5]])
def test_bad_ks(ks):
    with pytest.raises(ValueError, match="ks"):
        suggest_k(np.arange(9)[:, None], ks)


def test_pictures_show_the_evidence_and_the_choice(separated_blobs):
    X, _ = separated_blobs(0, 2, n_rows=300)
    eps, k = suggest_eps(X, box=1), suggest_k(X, box=1, random_state=0)
    curve, line = plot.knee(eps).axes[0].lines
    assert (list(curve.get_ydata()), line.get_ydata()[0]) == (list(eps.curve), eps.eps)
    _, shares, counts = plot.knee(eps).axes
    drawn = [line.get_ydata() for line in (*counts.lines, *shares.lines[:2])]
    np.testing.assert_array_equal(drawn, eps.sweep[1:])
    for ax, values in zip(plot.scores(k).axes, (k.silhouette, k.inertia), strict=True):
        assert (list(ax.lines[0].get_ydata()), ax.lines[1].get_xdata()[0]) == (list(values), k.k)


def test_an_outlier_does_not_stretch_the_picture_of_the_sweep(separated_blobs):
    X, _ = separated_blobs(0, 2, n_rows=300)
    found = suggest_eps(np.vstack([X, [-9999, 0]]))
    low, high = plot.sweep(found).axes[0].get_xlim()
    assert low <= found.sweep.eps[0]
    assert found.sweep.eps[found.sweep.clusters > 1].max() < high < 3


def grid_of_blobs(rng, n_blobs, per_blob, spacing=12):
    truth, side = np.arange(n_blobs).repeat(per_blob), int(np.ceil(n_blobs**0.5))
    X = spacing * np.c_[truth // side, truth % side] + rng.standard_normal((len(truth), 2))
    return X, truth


@pytest.mark.parametrize("n_blobs", [11, 16, 45, 90])
def test_the_default_range_grows(n_blobs, rng):
    X, truth = grid_of_blobs(rng, n_blobs, 25)
    found = suggest_k(X, random_state=0)
    assert (found.k, found.clear) == (n_blobs, True)
    assert oracle.same_partition(KMeans(found.k, init=found.centers).fit_predict(X), truth)
    assert suggest_k(X, range(2, 5), random_state=0).ks.tolist() == [2, 3, 4]


@pytest.mark.parametrize("n_axes", [1, 2, 6])
@pytest.mark.parametrize("width", [0.1, 1])
def test_groups_at_unequal_distances(n_axes, width, rng):
    X = rng.normal(0, width, (300, n_axes))
    X[:, 0] += np.repeat([0, 10, 100], 100)
    found = suggest_k(X, random_state=0)
    assert (found.k, found.clear) == (3, True)


@pytest.mark.parametrize("seed", range(3))
def test_groups_at_unequal_distances_in_a_background(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(600) % 3
    X = np.array([[0, 0], [10, 0], [100, 0]])[truth] + rng.standard_normal((600, 2))
    found = suggest_k(np.vstack([X, rng.uniform([-10, -55], [110, 55], (30, 2))]), random_state=0)
    assert (found.k, found.clear) == (3, True)
    assert oracle.same_partition(KMeans(3, init=found.centers).fit_predict(X), truth)


@pytest.mark.parametrize("digits", [2, 15])
def test_copies_of_rows_are_no_groups(digits, rng):
    found = suggest_k(rng.random((200, 2)).round(digits).repeat(5, axis=0), random_state=0)
    assert found.k <= 10
    assert not found.clear


def test_groups_of_copied_or_rounded_rows_are_clear(rng):
    copied = grid_of_blobs(rng, 3, 40)[0].repeat(5, axis=0)
    rounded = rng.normal([0, 10, 25], 1, (400, 3)).reshape(-1, 1).round()
    for X in copied, rounded:
        found = suggest_k(X, random_state=0)
        assert (found.k, found.clear) == (3, True)


def test_many_groups_in_two_far_regions(rng):
    X, truth = grid_of_blobs(rng, 14, 40)
    assert suggest_k(X + 1000 * (truth < 6)[:, None], random_state=0).k == 14


@pytest.mark.parametrize("n_axes", [1, 2, 5])
@pytest.mark.parametrize("n_rows", [100, 1500])
def test_points_without_groups_have_no_clear_k(n_axes, n_rows, rng):
    X = rng.random((n_rows, n_axes))
    assert not suggest_k(X, random_state=0).clear
    assert not suggest_k(X, box=1, sample_weight=0.5, random_state=0).clear
    assert not suggest_k(rng.standard_normal(X.shape), random_state=0).clear


def test_the_steps_of_a_column_are_no_groups(rng):
    found = suggest_k(10 * rng.integers(36, size=(1000, 1)), box=360, random_state=0)
    assert found.k <= 10
    assert not found.clear
