import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

from periclust import Box, datasets


def cluster(X, eps, min_samples, period=None):
    pairs = cKDTree(X, boxsize=period).query_pairs(eps, output_type="ndarray")
    return oracle.dbscan_of_pairs(len(X), pairs, min_samples)[1]


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: datasets.wrapped_blobs(noise=0.1, random_state=seed)[0],
        lambda seed: datasets.gaussians(random_state=seed)[0],
        lambda seed: datasets.four_peaks(random_state=seed)[0],
        lambda seed: datasets.bubbles(100, random_state=seed),
    ],
)
def test_the_seed_decides_the_points(make):
    assert_array_equal(make(1), make(np.random.default_rng(1)))
    assert not np.array_equal(make(1), make(2))


def test_blobs_have_the_asked_centres_spreads_shares_and_noise():
    centers, spreads = np.array([[0, 179], [12, 0]]), [1, 2]
    options = {"centers": centers, "spread": spreads, "shares": [3, 1], "noise": 0.2}
    X, blob = datasets.wrapped_blobs(20_000, box=[24, (-180, 180)], random_state=0, **options)
    assert ((X >= [0, -180]) & (X < [24, 180])).all()
    assert_allclose(np.bincount(blob + 1), [4000, 12_000, 4000], rtol=0.04)
    assert_allclose(X[blob == -1].std(axis=0), np.array([24, 360]) / np.sqrt(12), rtol=0.03)
    for label, (center, spread) in enumerate(zip(centers, spreads, strict=True)):
        offsets = (X[blob == label] - center + [12, 180]) % [24, 360] - [12, 180]
        assert_allclose(offsets.mean(axis=0), 0, atol=0.1)
        assert_allclose(offsets.std(axis=0), spread, rtol=0.04)


def test_blobs_in_many_dimensions_and_in_a_skewed_cell():
    X, blob = datasets.wrapped_blobs(300, 50, centers=7, random_state=0)
    assert (X.shape, set(blob)) == ((300, 50), set(range(7)))
    vectors = np.array([[4, 0], [3, 2]])
    box = Box.from_vectors(vectors, origin=[1, -1])
    X, _ = datasets.wrapped_blobs(4000, noise=1, box=box, random_state=0)
    counts, _ = np.histogramdd((X - [1, -1]) @ np.linalg.inv(vectors), 2, [(0, 1)] * 2)
    assert counts.sum() == 4000
    assert_allclose(counts, 1000, rtol=0.1)


@pytest.mark.parametrize(("n_features", "n_blobs"), [(1, 3), (2, 4), (3, 4)])
@pytest.mark.parametrize("seed", range(5))
def test_gaussians_are_found_only_when_the_box_is_periodic(n_features, n_blobs, seed):
    X, _ = datasets.gaussians(n_features, random_state=seed)
    options = datasets.GAUSSIANS_EPS[n_features], datasets.GAUSSIANS_MIN_SAMPLES
    assert cluster(X, *options, period=1).max() + 1 == n_blobs
    assert cluster(X, *options).max() + 1 > n_blobs


def test_four_peaks_turn_with_the_shift():
    X, peak = datasets.four_peaks(random_state=0)
    assert X.shape == (12_000, 1)
    assert_allclose([np.median(X[peak == i]) for i in range(4)], [72, 144, 216, 288], atol=1.5)
    assert_allclose(datasets.four_peaks(shift=280, random_state=0)[0], (X + 280) % 360, atol=1e-9)


@pytest.mark.parametrize("seed", range(2))
def test_bubbles_form_filaments_that_cross_the_faces(seed):
    X = datasets.bubbles(random_state=seed)
    assert X.shape == (100_000, 3)
    assert 0 <= X.min() < X.max() < 1
    labels = cluster(X, datasets.BUBBLES_EPS, datasets.BUBBLES_MIN_SAMPLES, period=1)
    assert 0.3 < (labels >= 0).mean() < 0.8
    largest = [X[labels == label] for label in np.argsort(-np.bincount(labels[labels >= 0]))[:6]]
    assert sum(np.ptp(points, axis=0).max() > 0.99 for points in largest) >= 3
    for points in largest:
        # Twice the radius holds as many neighbours in a clump, 2x on a line and 4x in a sheet.
        near, far = cKDTree(points[::20], boxsize=1).count_neighbors(
            cKDTree(points, boxsize=1), [0.04, 0.08]
        )
        assert 1.5 < far / near < 3


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: datasets.wrapped_blobs(noise=2), "noise"),
        (lambda: datasets.wrapped_blobs(centers=0), "centers"),
        (lambda: datasets.wrapped_blobs(centers=[0.2, 0.7]), "centers"),
        (lambda: datasets.gaussians(4), "n_features"),
        (lambda: datasets.wrapped_blobs(shares=[0, 0, 0]), "shares"),
        (lambda: datasets.wrapped_blobs(spread=[1, 2]), "spread"),
        (lambda: datasets.bubbles(10**400), "n_samples"),
        (lambda: datasets.campaign(n_clumps=0), "n_clumps"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_campaign_is_clumps_over_a_thin_background_with_a_threshold():
    X, y = datasets.campaign(20_000, 2, random_state=0)
    counts = np.histogram2d(*X.T, 10, [(0, 1), (0, 1)])[0]
    assert counts.sum() == len(X)
    assert counts.max() > 200 * np.median(counts) > 0
    np.testing.assert_array_equal(y, datasets.campaign_response(X))
    assert not y[X[:, 0] < 0.15].any()
    assert y[X[:, 0] > 0.55].all()
