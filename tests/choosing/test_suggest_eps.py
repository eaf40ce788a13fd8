import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from periclust import DBSCAN, dbscan, k_distances, suggest_eps


def score(X, truth, **options):
    suggestion = suggest_eps(X, **options)
    _, labels = dbscan(X, suggestion.eps, min_samples=suggestion.min_samples, **options)
    return adjusted_rand_score(truth, labels)


def test_a_flat_curve_has_no_knee():
    suggestion = suggest_eps(np.arange(12)[:, None], 3, box=12)
    assert (suggestion.eps, suggestion.clear) == (1, False)
    assert suggestion.curve.tolist() == [1] * 12


@pytest.mark.parametrize("n_axes", [1, 2, 3, 5])
@pytest.mark.parametrize("n_rows", [100, 5000])
def test_uniform_points_have_no_knee(rng, n_axes, n_rows):
    assert not suggest_eps(rng.random((n_rows, n_axes)), box=1).clear


@pytest.mark.parametrize("n_axes", [2, 3, 4, 5])
def test_finds_separated_blobs_in_noise(separated_blobs, n_axes):
    draws = [separated_blobs(seed, n_axes) for seed in range(7)]
    assert all(suggest_eps(X, box=1).clear for X, _ in draws)
    assert np.median([score(X, truth, box=1) for X, truth in draws]) >= 0.9
    automatic = DBSCAN("auto", box=1)
    assert np.median([adjusted_rand_score(y, automatic.fit_predict(X)) for X, y in draws]) >= 0.9


@pytest.mark.parametrize("name", ["compound", "cluto-t7-10k"])
def test_real_shapes(data, name):
    table = pd.read_csv(data / "shapes" / f"{name}.csv")
    assert score(table[["x", "y"]], table["label"].astype(str)) > 0.85


def test_far_outliers_do_not_move_the_knee(separated_blobs):
    X, _ = separated_blobs(0, 2)
    spoiled = np.concatenate([X, [[-9999, 0], [0, 1e6]]])
    assert suggest_eps(spoiled).eps == pytest.approx(suggest_eps(X).eps, rel=0.1)


def test_a_sample_is_measured_against_all_rows(separated_blobs):
    X, _ = separated_blobs(0, 2, n_rows=60_000)
    curve, full = suggest_eps(X, 6, box=1).curve, k_distances(X, 6, box=1)
    assert len(curve) == 20_000
    assert np.isin(curve, full).all()
    assert np.median(curve) == pytest.approx(np.median(full), rel=0.02)


def test_repeated_rows_give_the_eps_of_the_distinct_ones(separated_blobs):
    X, _ = separated_blobs(0, 2, n_rows=400)
    assert suggest_eps(X.repeat(20, axis=0), box=1).eps == suggest_eps(X, box=1).eps


def test_a_few_stacks_stay_apart():
    suggestion = suggest_eps(np.repeat([[0.0], [4.0], [9.0]], 50, axis=0), box=10)
    assert (suggestion.eps, suggestion.clear) == (0.5, False)


@pytest.mark.parametrize("n_rows", [1, 2, 30])
def test_identical_rows(n_rows):
    suggestion = suggest_eps(np.ones((n_rows, 2)))
    assert (suggestion.eps, suggestion.clear) == (1, False)


@pytest.mark.parametrize("heaviest", [4, 60])
def test_integer_weights_equal_repeated_rows(separated_blobs, rng, heaviest):
    X, _ = separated_blobs(0, 2, n_rows=1000)
    weights = rng.integers(0, heaviest, len(X))
    weighted = suggest_eps(X, 40, box=1, sample_weight=weights)
    repeated = suggest_eps(X.repeat(weights, axis=0), 40, box=1)
    np.testing.assert_array_equal(weighted.curve, repeated.curve)
    assert weighted.eps == repeated.eps


def test_weights_that_are_shares_of_one_are_refused(rng):
    with pytest.raises(ValueError, match="adds up to only 1"):
        suggest_eps(rng.random((64, 2)), sample_weight=1 / 64)


def test_eps_in_the_units_of_each_column(separated_blobs):
    X, _ = separated_blobs(0, 2)
    suggestion = suggest_eps(X * [24, 360], box=[24, 360], scale=[24, 360])
    assert suggestion.eps == suggest_eps(X, box=1).eps
    np.testing.assert_allclose(suggestion.eps_by_column, np.multiply([24, 360], suggestion.eps))


def test_dbscan_takes_the_suggestion(separated_blobs):
    X, _ = separated_blobs(0, 3)
    options = {"box": 1, "scale": "auto", "metric": "manhattan"}
    for min_samples in (1, 5, None):
        model = DBSCAN("auto", min_samples=min_samples, **options).fit(X)
        eps, chosen, *_ = suggest_eps(X, min_samples, **options)
        assert (model.eps, model.eps_, model.min_samples_) == ("auto", eps, chosen)
        np.testing.assert_array_equal(
            model.labels_, dbscan(X, eps, min_samples=chosen, **options)[1]
        )
        np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_dbscan_warns_when_there_is_no_knee():
    with pytest.warns(UserWarning, match="no knee"):
        DBSCAN("auto", min_samples=3, box=12).fit(np.arange(12)[:, None])


def test_automatic_eps_needs_coordinates():
    with pytest.raises(ValueError, match='eps="auto" needs'):
        DBSCAN("auto", metric="precomputed").fit(np.ones((9, 9)))
