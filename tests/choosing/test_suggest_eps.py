import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from periclust import DBSCAN, datasets, dbscan, k_distances, suggest_eps


def score(X, truth, min_samples=None, **options):
    suggestion = suggest_eps(X, min_samples, **options)
    _, labels = dbscan(X, suggestion.eps, min_samples=suggestion.min_samples, **options)
    return adjusted_rand_score(truth, labels)


def test_evenly_spaced_points_have_no_clear_eps():
    suggestion = suggest_eps(np.arange(12)[:, None], 3, box=12)
    assert (suggestion.eps, suggestion.clear) == (1, False)
    assert suggestion.curve.tolist() == [1] * 12


@pytest.mark.parametrize("n_axes", [1, 2, 3, 5])
@pytest.mark.parametrize("n_rows", [100, 5000])
def test_points_without_groups_have_no_clear_eps(rng, n_axes, n_rows):
    assert not suggest_eps(rng.random((n_rows, n_axes)), box=1).clear
    assert not suggest_eps(rng.standard_normal((n_rows, n_axes))).clear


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


def test_far_outliers_do_not_move_eps(separated_blobs):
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


def test_dbscan_warns_when_eps_is_a_guess():
    with pytest.warns(UserWarning, match="only a guess"):
        DBSCAN("auto", min_samples=3, box=12).fit(np.arange(12)[:, None])


def test_automatic_eps_needs_coordinates():
    with pytest.raises(ValueError, match='eps="auto" needs'):
        DBSCAN("auto", metric="precomputed").fit(np.ones((9, 9)))


def test_the_labelled_sets(data):
    sets = pd.read_csv(data / "shapes" / "labelled_sets.csv.gz").groupby("set")
    scores = [score(rows[["x", "y", "z"]].dropna(axis=1), rows["label"]) for _, rows in sets]
    assert np.mean(scores) >= 0.93


def test_bubbles_part_into_filaments_and_background():
    X = datasets.bubbles(random_state=0)
    found = suggest_eps(X, box=1)
    _, labels = dbscan(X, found.eps, min_samples=found.min_samples, box=1)
    assert found.clear
    assert 0.006 <= found.eps <= 0.02
    assert 0.4 < (labels < 0).mean() < 0.6
    assert np.bincount(labels[labels >= 0]).max() < 0.2 * len(X)


def lattice_of_clumps(rng, side, per_clump, noise=0.0):
    truth = np.arange(side**2).repeat(per_clump)
    X = (np.c_[truth // side, truth % side] + rng.normal(0, 0.02, (len(truth), 2))) / side
    background = rng.random((int(len(X) * noise / (1 - noise)), 2))
    return np.vstack([X, background]), np.append(truth, [-1] * len(background))


@pytest.mark.parametrize(
    ("side", "per_clump", "noise", "least"),
    [(1, 1000, 0.5, 0.9), (2, 200, 0.85, 0.85), (50, 12, 0, 0.99)],
    ids=["one cluster in noise", "heavy background", "thousands of small clusters"],
)
def test_kinds_of_data(side, per_clump, noise, least, rng):
    X, truth = lattice_of_clumps(rng, side, per_clump, noise)
    assert suggest_eps(X, box=1).clear
    assert score(X, truth, box=1) > least


def test_shapes_without_noise(rng):
    truth = rng.integers(3, size=1500)
    Z = (1 + truth + rng.uniform(-0.1, 0.1, 1500)) * np.exp(2j * np.pi * rng.random(1500))
    assert score(np.c_[Z.real, Z.imag], truth) == 1


def test_groups_at_unequal_distances(rng):
    truth = np.arange(300) % 3
    assert score(np.array([0, 10, 1000])[truth, None] + rng.normal(0, 0.7, (300, 2)), truth) == 1


@pytest.mark.parametrize("min_samples", [None, 5])
@pytest.mark.parametrize(("side", "per_clump", "noise"), [(2, 30_000, 0.1), (100, 15, 0)])
def test_large_input_is_judged_at_the_scale_of_its_clusters(
    side, per_clump, noise, min_samples, rng
):
    X, truth = lattice_of_clumps(rng, side, per_clump, noise)
    found = suggest_eps(X, min_samples, box=1)
    _, labels = dbscan(X, found.eps, min_samples=found.min_samples, box=1)
    assert found.clear
    assert min_samples in (None, found.min_samples)
    assert adjusted_rand_score(truth, labels) > 0.97
    X[:] = 0  # the sweep is made later, but not from the caller's array
    sweep = found.sweep
    assert sweep.noise_share[sweep.eps == found.eps] == pytest.approx((labels < 0).mean(), abs=0.01)


@pytest.mark.parametrize(
    ("n_clumps", "per_clump", "has_blobs"),
    [(500, 20, False), (100, 20, False), (7200, 25, False), (2500, 40, True)],
    ids=["in a background", "a hundredth of the rows", "most rows", "beside large blobs"],
)
def test_small_clusters_of_a_large_input(n_clumps, per_clump, has_blobs, rng):
    n_others = 200_000 - n_clumps * per_clump
    clumps = np.arange(n_clumps).repeat(per_clump)
    X = rng.random((n_clumps, 3))[clumps] + rng.normal(0, 2e-4, (len(clumps), 3))
    blobs = rng.integers(1 + has_blobs, size=n_others)
    others = rng.normal(blobs / 2, 0.005, (3, n_others)) if has_blobs else rng.random((3, n_others))
    assert score(np.vstack([X, others.T]), np.append(clumps, -1 - blobs), box=1) > 0.95


@pytest.mark.parametrize("n_axes", [1, 2])
def test_the_windows_of_a_large_input_are_no_clusters(n_axes, rng):
    assert not suggest_eps(rng.random((130_000, n_axes))).clear


def test_row_order_does_not_matter_in_a_large_input(separated_blobs, rng):
    X, _ = separated_blobs(0, 2, n_rows=130_000)
    found, shuffled = suggest_eps(X, box=1), suggest_eps(rng.permutation(X), box=1)
    assert found[:2] == shuffled[:2]
    np.testing.assert_array_equal(found.curve, shuffled.curve)


def test_one_cloud_with_a_heavy_tail_is_seldom_clear(rng):
    clouds = [*rng.lognormal(0, 1.5, (10, 2000, 2)), *rng.standard_cauchy((10, 2000, 2))]
    assert sum(suggest_eps(X).clear for X in clouds) <= 2


@pytest.mark.parametrize("step", [10, 22.5, 0.1])
@pytest.mark.parametrize("min_samples", [None, 5])
@pytest.mark.parametrize("scale", [None, [7, 1]])
def test_eps_links_the_steps_of_a_column(step, min_samples, scale, rng):
    truth = np.arange(600) % 2
    turns = (rng.integers(-2, 3, 600) + 16 * truth) % 32
    X = np.c_[turns * step, rng.normal(0, step / 500, 600)]
    options = {"box": [32 * step, None], "scale": scale}
    found = suggest_eps(X, min_samples, **options)
    assert found.steps == pytest.approx([step, 0])
    assert found.eps_by_column[0] >= step
    _, labels = dbscan(X, found.eps, min_samples=found.min_samples, **options)
    assert oracle.same_partition(labels, truth)


def count_clusters(X, **options):
    found = suggest_eps(X, **options)
    return dbscan(X, found.eps, min_samples=found.min_samples, **options)[1].max() + 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("seed", range(4))
def test_steps_are_linked_although_another_column_varies(metric, seed):
    rng = np.random.default_rng(seed)
    directions, speeds = rng.normal(90, 25, 2000), rng.normal(5, 1, 2000)
    for column in 10 * rng.integers(36, size=2000), directions.round(-1) % 360:
        assert count_clusters(np.c_[column, speeds], box=[360, None], metric=metric) == 1


def test_steps_are_found_beside_a_dominant_value(rng):
    speeds, is_calm = rng.normal(5, 0.1, 3000), rng.random(3000) < 0.6
    coarse = 45 * np.round(rng.normal(90, 25, 3000) / 45)
    with_calms = rng.normal(rng.choice([120, 240], 3000), 12).round(-1) * ~is_calm
    counts = rng.poisson(3, 3000) * (rng.random(3000) < 0.1)
    for column, step, n_clusters in (coarse, 45, 1), (with_calms, 10, 3), (counts, 1, 1):
        assert suggest_eps(np.c_[column, speeds]).steps.tolist() == [step, 0]
        assert count_clusters(np.c_[column, speeds]) == n_clusters
    assert not suggest_eps(np.c_[speeds * ~is_calm, speeds]).steps.any()


def test_values_far_from_zero_have_no_steps(separated_blobs):
    assert not suggest_eps(separated_blobs(0, 2)[0] + 1e9).steps.any()


def test_a_column_of_two_values_is_no_scale_of_steps(rng):
    truth = np.arange(400) % 2
    assert score(np.c_[truth, rng.normal(0, 0.05, 400)], truth) > 0.95


@pytest.mark.parametrize("unit", [1, 1e6])
def test_heavy_rows_are_not_taken_for_the_clusters(separated_blobs, rng, unit):
    X, truth = separated_blobs(0, 2)
    assert score(X, truth, box=1, sample_weight=unit * rng.lognormal(0, 1, len(X))) > 0.9


@pytest.mark.parametrize("min_samples", [None, 20])
def test_large_weighted_input(min_samples, rng):
    X, truth = lattice_of_clumps(rng, 2, 30_000, 0.1)
    weights = rng.integers(1, 4, len(X)) * (1 if min_samples else 50)
    assert score(X, truth, min_samples=min_samples, box=1, sample_weight=weights) > 0.97


def test_two_groups_of_three_rows():
    assert score(np.c_[[0, 0.1, 0.3, 10, 10.2, 10.3]], [0, 0, 0, 1, 1, 1]) == 1


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), min_samples=st.sampled_from([1, 2, 5, 20]), heavy=st.booleans())
def test_the_sweep_is_dbscan_at_each_eps(box_of, seed, min_samples, heavy):
    rng = np.random.default_rng(seed)
    space = (oracle.random_skewed if seed % 4 == 0 else oracle.random_rectangular)(rng, 2)
    X, weights = oracle.random_points(rng, 80, space), rng.integers(1, 2 + 3 * heavy, 80)
    found = suggest_eps(X, min_samples, box=box_of(space), sample_weight=weights)
    sweep = pickle.loads(pickle.dumps(found)).sweep
    assert (sweep.clusters[-1], sweep.largest_share[-1], sweep.noise_share[-1]) == (1, 1, 0)
    for rung in [*rng.integers(len(sweep.eps), size=3), sweep.eps.tolist().index(found.eps)]:
        options = {"min_samples": min_samples, "weights": weights}
        expected = oracle.DBSCAN(X, sweep.eps[rung], space, **options)
        shares = np.bincount(expected.labels + 1, weights, 2) / weights.sum()
        assert sweep.clusters[rung] == expected.labels.max() + 1
        assert sweep.noise_share[rung] == pytest.approx(shares[0])
        if min_samples <= 2:  # otherwise two clusters may reach one border point
            assert sweep.largest_share[rung] == pytest.approx(shares[1:].max())


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_neither_origin_nor_row_order_nor_threads_matter(separated_blobs, seed):
    X, rng = separated_blobs(seed, 2, n_rows=7000)[0], np.random.default_rng(seed)
    moved = suggest_eps(rng.permutation(X) + rng.random(2), box=1, n_jobs=3)
    assert moved[:2] == suggest_eps(X, box=1, n_jobs=1)[:2]
