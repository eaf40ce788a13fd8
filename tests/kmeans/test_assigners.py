"""Every way of finding nearest centres against brute force, pass after pass, on awkward points."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from periclust import Box
from periclust.algorithms.kmeans.by_bounds import ByBounds
from periclust.algorithms.kmeans.by_pairs import ByPairs
from periclust.algorithms.kmeans.by_tree import ByTree
from periclust.algorithms.kmeans.over_images import OverImages
from periclust.geometry.fitted import Geometry
from periclust.geometry.space import Space
from periclust.runtime.arrays import read_only
from periclust.runtime.workers import Workers

SHAPES = {
    "uniform": lambda rng, shape: rng.random(shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) * 0.01,
    "a speck on the seam": lambda rng, shape: rng.standard_normal(shape) * 1e-5,
    "a speck": lambda rng, shape: 0.3 + rng.standard_normal(shape) * 1e-4,
    "unequal axes": lambda rng, shape: rng.random(shape) * 0.01 ** np.arange(shape[1]),
    "clumps over noise": lambda rng, shape: (
        rng.random((9, shape[1]))[rng.integers(9, size=shape[0])]
        + rng.standard_normal(shape) * rng.choice([0.01, 0.3], (shape[0], 1), p=[0.95, 0.05])
    ),
    "lattice": lambda rng, shape: rng.integers(0, 8, shape) / 8,
}


def follow_moving_centers(make, space, box, X, k, rng, on_lattice=False):
    workers, weights = Workers(2, 10**6), rng.integers(1, 4, len(X)).astype(float)
    geometry, points = Geometry.for_squares(X, None, weights, workers, box, None)
    assigner = make(points, weights, geometry.space._replace(shifts=None, folding=None), workers)
    if geometry.space.shifts is not None:
        assigner = OverImages(assigner, geometry.cell, geometry.space.shifts)
    centers, labels = points[rng.integers(len(X), size=k)], np.empty(len(X), np.int32)
    spread = np.median(np.abs(box.displacement(points[:-1], points[1:])), axis=0)
    for size in (0, 0.3, 0.01, 0.01, 0.001, 0.05, 0, 0.01):
        steps = rng.standard_normal(centers.shape) * (rng.random((k, 1)) < 0.7) * size
        steps = np.round(steps * 30) / 16 if on_lattice else steps * spread
        centers = geometry.coordinates(centers + steps, workers)
        totals = assigner.assign(centers)
        squares = space.measures(centers, points) ** 2
        nearest, least = squares.argmin(axis=0), squares.min(axis=0)
        assert_array_equal(totals.weights, np.bincount(nearest, weights, k))
        assert_allclose(totals.squares, np.bincount(nearest, weights * least, k), 1e-8, 1e-25)
        offsets = np.zeros(centers.shape)
        np.add.at(offsets, nearest, weights[:, None] * box.displacement(centers[nearest], points))
        scales = np.sqrt(totals.squares * totals.weights)[:, None]
        assert (np.abs(totals.offsets - offsets) <= 1e-9 * scales + 1e-14).all()
    assigner.assign(centers, labels)
    assert_array_equal(labels, nearest)


@pytest.mark.parametrize("make", [ByBounds, ByPairs, ByTree])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("n_axes", "k"), [(1, 3), (2, 1), (2, 2), (3, 410), (4, 17), (5, 32), (21, 5)]
)
def test_rectangular_cells(make, shape, n_axes, k, rng, box_of):
    space = oracle.Rectangular(([(0, 1), None, (-1, 1)] * n_axes)[:n_axes])
    X = SHAPES[shape](rng, (1800, n_axes))
    follow_moving_centers(make, space, box_of(space), X, k, rng, shape == "lattice")


@pytest.mark.parametrize("make", [ByPairs, ByTree])
@pytest.mark.parametrize(("seed", "n_axes", "k"), [(0, 2, 2), (1, 2, 40), (2, 3, 5), (3, 3, 20)])
def test_skewed_cells(make, seed, n_axes, k, box_of):
    rng = np.random.default_rng(seed)
    space = oracle.random_skewed(rng, n_axes)
    X = oracle.random_points(rng, 300, space)
    follow_moving_centers(make, space, box_of(space), X, k, rng)


@pytest.mark.parametrize("shape", ["uniform", "heavy tails", "clumps over noise", "lattice"])
@pytest.mark.parametrize(("n_axes", "k"), [(2, 300), (5, 7), (6, 60)])
def test_guarantees_last_only_as_long_as_they_hold(shape, n_axes, k, rng):
    """Lloyd's steps shrink, so that most rows go unvisited; now and then a centre jumps."""
    workers = Workers(2, 10**6)
    X = SHAPES[shape](rng, (20_000, n_axes))
    geometry, points = Geometry.for_squares(
        X, None, None, workers, [1] * (n_axes - 1) + [None], None
    )
    bounded, plain = (make(points, None, geometry.space, workers) for make in (ByBounds, ByPairs))
    centers, labels = points[:k], np.empty((2, len(X)), np.int32)
    for step in range(40):
        totals, expected = bounded.assign(centers, labels[0]), plain.assign(centers)
        plain.assign(centers, labels[1])
        assert_array_equal(*labels)
        assert_allclose(totals.offsets, expected.offsets, rtol=1e-9, atol=1e-9)
        moved = centers + expected.offsets / np.maximum(expected.weights, 1)[:, None]
        if step % 7 == 6:
            moved[rng.integers(k)] = points[rng.integers(len(X))]
        centers = geometry.coordinates(moved, workers)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [ByBounds, ByTree])
@pytest.mark.parametrize(("period", "far"), [(5e-324, 0), (1e200, 0), (None, 1e200), (1, 1.7e308)])
def test_extreme_periods_and_far_rows(make, period, far, rng):
    box, workers = Box([period, 1, None]), Workers(1, 0)
    X, centers = box.wrap(rng.random((3000, 3))), box.wrap(rng.random((40, 3)))
    X[::7, 2], X[::11, 2] = far, -far
    is_near, labels = np.abs(X[:, 2]) <= 1, np.empty(len(X), np.int32)
    make(read_only(X), None, Space.of(box.resolve(3)), workers).assign(centers, labels)
    space = oracle.Rectangular([period and (0, period), (0, 1), None])
    assert_array_equal(labels[is_near], space.measures(X[is_near], centers).argmin(axis=1))
