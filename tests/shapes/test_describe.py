import tracemalloc

import numpy as np
import oracle
import pandas as pd
import pytest
from image_walk import assert_shapes, lattice_of
from scipy.spatial.distance import pdist

from periclust import Box, dbscan, describe, unwrap


def column(*values):
    return np.array(values, float)[:, None]


def one_cluster(X, **options):
    return describe(X, np.zeros(len(X), int), **options)


def test_a_cluster_wider_than_half_the_box_in_any_row_order(rng):
    for _ in range(10):
        found = one_cluster(rng.permutation(column(7, 8, 9, 0, 1, 2, 3)), box=10, cutoff=1.25)
        assert (found.center[0, 0], found.radius_of_gyration[0], found.percolation[0]) == (0, 2, 0)


@pytest.mark.parametrize("cutoff", [2.5, None])
def test_masses_move_the_centre(cutoff):
    found = one_cluster(column(9, 1), box=10, cutoff=cutoff, weights=[3, 1])
    assert (found.center[0, 0], found.weight[0]) == (9.5, 4)
    assert found.radius_of_gyration[0] == pytest.approx(0.75**0.5)


def test_touching_both_faces_is_not_percolation():
    assert one_cluster(column(5, 0, 1), box=6, cutoff=1.25).percolation[0] == 0
    ring = one_cluster(column(*range(6)), box=6, cutoff=1.25)
    assert ring.percolation[0] == 1
    assert np.isnan([ring.center[0, 0], ring.radius_of_gyration[0]]).all()


def test_a_diagonal_percolates_in_one_direction():
    assert one_cluster([(i, i) for i in range(6)], box=6, cutoff=1.5).percolation[0] == 1


def test_a_membrane_across_the_seam_keeps_its_height_and_thickness():
    sheet = [(x, y, z) for x in range(6) for y in range(6) for z in (5.5, 0.0)]
    found = one_cluster(sheet, box=6, cutoff=1.1)
    assert found.percolation[0] == 2
    np.testing.assert_allclose(found.center[0], [np.nan, np.nan, 5.75])
    assert found.gyration_tensor[0, 2, 2] == pytest.approx(0.25**2)
    assert np.isnan(found.gyration_tensor).sum() == 8


def test_a_strand_several_boxes_long(rng):
    strand = rng.permutation(np.arange(400)[:, None] * [0.1, 0.02])
    labels = np.zeros(400, int)
    whole = unwrap(strand % 10, labels, box=10, cutoff=0.15)
    np.testing.assert_allclose(whole - whole[0], strand - strand[0], atol=1e-12)
    center = describe(strand % 10, labels, box=10, cutoff=0.15).center[0]
    np.testing.assert_allclose([center, whole.mean(axis=0)], [strand.mean(axis=0) % 10] * 2)


def test_a_border_point_does_not_close_a_ring():
    X = column(0, 1, 2, 3, 4, 5.1)
    assert one_cluster(X, box=6, cutoff=1.25).percolation[0] == 1
    for core in (range(5), np.arange(6) < 5):
        found = one_cluster(X, box=6, cutoff=1.25, core=core)
        assert found.percolation[0] == 0
        assert found.center[0, 0] == pytest.approx((10 - 0.9) / 6)  # with its nearer core point


def test_another_cluster_does_not_close_a_ring():
    X = column(0, 1, 2, 3, 4, 5, 0.4, 1.4, 2.4, 3.4, 4.4, 5.32)
    found = describe(X, np.repeat([0, 1], 6), box=6, cutoff=1.05)
    assert found.percolation.tolist() == [1, 0]


def test_links_of_exactly_the_cutoff_survive_the_seam():
    X = column(0.1, 0.35, 0.6, 0.85)
    cutoff = Box(1).distance(X, np.roll(X, 1)).max()
    assert one_cluster(X, box=1, cutoff=cutoff).percolation[0] == 1


@pytest.mark.parametrize(("cutoff", "rank"), [(0.9, 0), (1, 1), (2.5, 2), (1e9, 3)])
def test_a_point_links_to_its_own_images(cutoff, rank):
    for box in ([1, 2, 30], Box.from_vectors([[1, 0, 0], [0.3, 2, 0], [0.2, 0.1, 30]])):
        assert one_cluster([[0.5, 0.5, 0.5]], box=box, cutoff=cutoff).percolation[0] == rank


@pytest.mark.parametrize("min_samples", [1, 4])
@pytest.mark.parametrize("random_space", [oracle.random_rectangular, oracle.random_skewed])
def test_shapes_equal_a_walk_over_images(rng, box_of, random_space, min_samples):
    ranks = set()
    for trial in range(24):
        space = random_space(rng, 2 + trial % 2)
        X, box = oracle.random_points(rng, 60, space), box_of(space)
        eps = oracle.eps_for(X, space, 3 + trial % 6)
        core, labels = dbscan(X, eps, min_samples=min_samples, box=box)
        weights = rng.uniform(0.1, 3, len(X)) if trial % 3 else None
        options = {"box": box, "cutoff": eps, "core": core, "weights": weights}
        found = describe(X, labels, **options)
        is_core = np.isin(np.arange(len(X)), core)
        ranks.update(assert_shapes(found, X, labels, space, eps, weights, is_core))

        whole = unwrap(X, labels, **options)
        steps = (whole - X) @ np.linalg.pinv(lattice_of(space))
        np.testing.assert_allclose(X + np.rint(steps) @ lattice_of(space), whole, atol=1e-9)
        np.testing.assert_array_equal(whole[labels < 0], X[labels < 0])
        finite, in_open = found.percolation == 0, describe(whole, labels, weights=weights)
        np.testing.assert_allclose(in_open.center[finite], found.center[finite], atol=1e-9)
        tensors = in_open.gyration_tensor[finite], found.gyration_tensor[finite]
        np.testing.assert_allclose(*tensors, atol=1e-9)
    assert ranks >= {0, 1, 2}


def test_origin_row_order_and_threads_change_nothing(rng):
    X = rng.random((60_000, 2))
    eps = 0.00487  # near the threshold, where finite clusters are as wide as the box
    labels = dbscan(X, eps, min_samples=1, box=1)[1]
    found = describe(X, labels, box=1, cutoff=eps, n_jobs=1)
    assert found.size.max() > 10_000
    threaded = describe(X, labels, box=1, cutoff=eps, n_jobs=3)
    np.testing.assert_array_equal(threaded.gyration_tensor, found.gyration_tensor)
    order = rng.permutation(len(X))
    moved = describe(X[order], labels[order], box=[(0.3, 1.3), (-7.6, -6.6)], cutoff=eps)
    np.testing.assert_array_equal(moved.percolation, found.percolation)
    np.testing.assert_allclose(moved.gyration_tensor, found.gyration_tensor, atol=1e-12)
    np.testing.assert_allclose(moved.center % 1, found.center, atol=1e-9)


def test_without_a_cutoff_centres_are_least_squares_means(rng):
    X, labels = rng.random((90, 1)) * 10, np.arange(90) % 3
    found, grid = describe(X, labels, box=10), np.arange(0, 10, 1e-3)
    for label in range(3):
        gaps = np.abs(X[labels == label] - grid)
        costs = (np.minimum(gaps, 10 - gaps) ** 2).mean(axis=0)
        assert found.center[label, 0] == pytest.approx(grid[costs.argmin()], abs=1e-3)
        assert found.radius_of_gyration[label] ** 2 == pytest.approx(costs.min(), abs=1e-5)


def test_parts_that_no_link_connects_are_brought_together():
    strand = np.arange(150)[:, None] * [0.1, 0.02] + [0, 9]
    X = np.vstack([strand, strand.mean(axis=0) + np.array([1, -2])])
    whole = unwrap(X % 10, np.zeros(151, int), box=10, cutoff=0.15)
    np.testing.assert_allclose(pdist(whole), pdist(X), atol=1e-9)


@pytest.mark.parametrize("cutoff", [1, None])
def test_labels_may_be_sparse_or_all_noise_and_clusters_weightless(cutoff):
    X, options = column(1, 2, 3, 4), {"box": 10, "cutoff": cutoff}
    for high in (3, 10**15):
        found = describe(X, [high, -5, 1, high], weights=[1, 1, 0, 1], **options)
        assert (found.label.tolist(), found.size.tolist()) == ([1, high], [1, 2])
        np.testing.assert_array_equal(found.center[:, 0], [np.nan, 2.5])
    assert describe(X, [-1] * 4, **options).to_frame().shape == (0, 7)
    np.testing.assert_array_equal(unwrap(X, [-1] * 4, **options), X)


def test_too_many_images_are_refused():
    needle = Box.from_vectors([[1, 0, 0], [0.3, 1, 0], [0.2, 0.1, 3000]])
    with pytest.raises(ValueError, match="cutoff is too long"):
        one_cluster(np.full((3, 3), 0.1), box=needle, cutoff=2000)


def test_the_frame_takes_the_names_of_the_columns():
    X = pd.DataFrame({"hour": [23.0, 1.0], "speed": [1.0, 3.0]})
    row = describe(X, [0, 0], box={"hour": 24}).to_frame().iloc[0]
    assert (row.center_hour, row.center_speed, row.gyration_hour_speed, row["size"]) == (0, 2, 1, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [0]}, "one label for each"),
        ({"labels": [0.5, 1]}, "whole numbers"),
        ({"labels": ["a", "b"]}, "whole numbers"),
        ({"cutoff": 0}, "cutoff must be"),
        ({"core": [0]}, "needs a cutoff"),
        ({"core": [2], "cutoff": 1}, "row numbers below 2"),
        ({"weights": [1, -1]}, "not be negative"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        describe(column(1, 2), **{"labels": [0, 0], "box": 10} | options)


def test_without_a_cutoff_percolation_is_not_measured():
    sheet = [(x, y, 9.5) for x in range(10) for y in range(10)]
    found = one_cluster(sheet, box=10)
    assert np.isnan([found.percolation, found.columns()["percolation"]]).all()
    assert found.to_frame().percolation.isna().tolist() == [True]
    assert one_cluster(sheet, box=10, cutoff=1.1).percolation.tolist() == [2]
    assert one_cluster(sheet, box=None).percolation.tolist() == [0]


@pytest.mark.parametrize("min_samples", [1, 3])
def test_wide_cutoffs_in_many_columns_equal_a_walk_over_images(rng, min_samples):
    space, ranks = oracle.Rectangular([(0, 1)] * 5 + [None]), set()
    for eps in 0.55, 0.6, 0.7:
        X = rng.random((24, 6))
        core, labels = dbscan(X, eps, min_samples=min_samples, box=space.ranges)
        found = describe(X, labels, box=space.ranges, cutoff=eps, core=core)
        is_core = np.isin(np.arange(len(X)), core)
        ranks.update(assert_shapes(found, X, labels, space, eps, None, is_core))
    assert len(ranks) > 2


def test_sixteen_periodic_columns_take_no_copies(rng):
    X = rng.random((2000, 16))
    labels = dbscan(X, 0.9, min_samples=1, box=1)[1]
    assert describe(X, labels, box=1, cutoff=0.9).percolation[0] == 16
    assert one_cluster(np.full((3, 70), 0.1), box=1, cutoff=2).percolation[0] == 70


def test_tensors_of_many_columns_wait_until_they_are_read(rng):
    tracemalloc.start()
    lone = describe(rng.random((5000, 400)), np.arange(5000), box=1, cutoff=0.1)
    assert not lone.columns()["radius_of_gyration"].any()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    X = rng.random((30, 12))
    np.testing.assert_allclose(one_cluster(X).gyration_tensor[0], np.cov(X.T, bias=True))


def test_large_and_small_clusters_are_summed_alike(rng):
    labels = np.where(rng.random(80_000) < 0.4, 700, rng.integers(-1, 3000, 80_000))
    X, weights, values = rng.normal(size=(80_000, 3)), rng.random(80_000), rng.random((80_000, 2))
    found = describe(X % 40, labels, box=40, cutoff=5, weights=weights, n_jobs=3)
    for label in 0, 699, 700, 701, 2999:
        own = labels == label
        tensor = np.cov(X[own].T, aweights=weights[own], bias=True)
        np.testing.assert_allclose(found.gyration_tensor[label], tensor, atol=1e-12)
        assert found.radius_of_gyration[label] == pytest.approx(np.trace(tensor) ** 0.5)
        np.testing.assert_allclose(found.sum(values)[label], values[own].sum(axis=0))
        mean = np.average(values[own], axis=0, weights=weights[own])
        np.testing.assert_allclose(found.mean(values)[label], mean)
    np.testing.assert_array_equal(found.sum(np.ones(80_000, bool)), found.size)
    assert describe(X, np.full(80_000, -1)).mean(values).shape == (0, 2)


def test_asphericity_and_principal_axes():
    cross = np.vstack([np.diag([1.0, 3, 2]), -np.diag([1.0, 3, 2])])
    ball, disc, ring = cross.clip(-1, 1), np.eye(3)[[0, 1]], np.arange(20)[:, None] * [1, 0, 0]
    X = np.vstack([cross, ball, disc, -disc, ring, [[5, 5, 5]]])
    found = describe(X, np.repeat(range(5), [6, 6, 4, 20, 1]), box=20, cutoff=4)
    np.testing.assert_allclose(found.asphericity, [0.25, 0, 0.25, np.nan, 0], atol=1e-12)
    np.testing.assert_allclose(found.principal_moments[0], np.array([9, 4, 1]) / 3)
    np.testing.assert_allclose(found.principal_axes[0], np.eye(3)[[1, 2, 0]], atol=1e-12)
    assert np.isnan(found.principal_axes[3]).all()
