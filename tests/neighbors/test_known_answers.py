"""Small cases that other neighbour lists get wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from periclust import Box, neighbor_pairs


def listed(pairs):
    """As a set of (i, j, shift), with a point's own images turned forwards if half are listed."""
    return sorted(
        zip(pairs.i.tolist(), pairs.j.tolist(), map(tuple, pairs.shift.tolist()), strict=True)
    )


def with_images(X, cutoff, box):
    half, full = (neighbor_pairs(X, cutoff, box=box, images=True, half=h) for h in (True, False))
    reversed_half = [(j, i, tuple(-s for s in shift)) for i, j, shift in listed(half)]
    assert listed(full) == sorted(listed(half) + reversed_half)
    return half


def test_a_cutoff_larger_than_the_cell():
    pairs = with_images([[0.25, 0.25]], 2, 1)
    assert_allclose(np.sort(pairs.distance), [1, 1, 2**0.5, 2**0.5, 2, 2])
    assert len(neighbor_pairs([[0.25, 0.25]], 2, box=1)) == 0


def test_the_reach_follows_the_heights_of_a_cell():
    pairs = with_images([[0, 0]], 4.5, Box.from_vectors([[10, 0], [9, 2]]))
    assert listed(pairs) == [(0, 0, (1, -1)), (0, 0, (2, -2))]
    assert_allclose(np.sort(pairs.distance), [5**0.5, 20**0.5])


def test_a_half_list_has_each_own_image_once():
    pairs = with_images([[0], [0.5]], 2, 2)
    assert listed(pairs) == [(0, 0, (1,)), (0, 1, (-1,)), (0, 1, (0,)), (1, 1, (1,))]
    assert sorted(pairs.distance) == [0.5, 1.5, 2, 2]
    assert neighbor_pairs([[0], [0.5]], 2, box=2).distance.tolist() == [0.5]


def test_equally_near_images_and_equal_points():
    X = [[0], [2], [2]]
    pairs = with_images(X, 2, 4)
    expected = [(0, 1, (-1,)), (0, 1, (0,)), (0, 2, (-1,)), (0, 2, (0,)), (1, 2, (0,))]
    assert listed(pairs) == expected
    assert sorted(neighbor_pairs(X, 2, box=4).distance) == [0, 2, 2]


@pytest.mark.parametrize(("X", "shift"), [([[-27.5], [42.25]], -7), ([[-1e-17], [9.75]], -1)])
def test_shifts_fit_the_points_as_given(X, shift):
    pairs = neighbor_pairs(X, 0.25, box=10)
    assert listed(pairs) == [(0, 1, (shift,))]
    assert pairs.displacement.tolist() == [[-0.25]]


@pytest.mark.parametrize("images", [False, True])
@pytest.mark.parametrize(
    ("vectors", "periodic", "X", "cutoff", "shift", "displacement"),
    [
        (
            [[4, 0], [0, 1]], [True, False], [[0.25, 7.5], [3.75, 8.25], [0.25, 0.5]],
            1, (-1, 0), [-0.5, 0.75],
        ),
        (
            [[3, 4, 0], [0, 0, 0], [0, 0, 0]], [True, False, False], [[0, 0, 0], [6, 8, 1]],
            1.5, (-2, 0, 0), [0, 0, 1],
        ),
        (np.zeros((3, 3)), False, [[0, 0, 0], [6, 8, 1]], 11, (0, 0, 0), [6, 8, 1]),
        (
            [[0, 4, 0], [4, 1, 0], [0, 0, 4]], True, [[0.25] * 3, [3.75, 1, 3.75]],
            1, (0, -1, -1), [-0.5, -0.25, -0.5],
        ),
        (
            [[4, 1, 0], [0, 4, 0], [0, 0, 4]], True, [[0.25] * 3, [3.75, 1, 3.75]],
            1, (-1, 0, -1), [-0.5, -0.25, -0.5],
        ),
    ],
    ids=["open axis", "zero vectors", "no vectors", "left-handed", "right-handed"],
)  # fmt: skip
def test_cells_of_every_kind(vectors, periodic, X, cutoff, shift, displacement, images):
    box = Box.from_vectors(vectors, periodic)
    pairs = neighbor_pairs(X, cutoff, box=box, images=images)
    assert listed(pairs) == [(0, 1, shift)]
    assert pairs.displacement.tolist() == [displacement]
    assert (np.subtract(X[1], X[0]) + pairs.shift @ box.vectors).tolist() == [displacement]
    assert_allclose(pairs.distance, [np.linalg.norm(displacement)])


def test_the_nearest_in_a_small_cell():
    pairs = neighbor_pairs([[0], [1]], k=5, box=4, images=True)
    assert pairs.distance[:5].tolist() == [1, 3, 4, 4, 5]
    expected = [(0, 0, (-1,)), (0, 0, (1,)), (0, 1, (-1,)), (0, 1, (0,)), (0, 1, (1,))]
    assert listed(pairs)[:5] == expected
    assert listed(neighbor_pairs([[0], [1]], k=5, box=4)) == [(0, 1, (0,)), (1, 0, (0,))]


def test_a_lone_point_has_only_its_images():
    assert len(neighbor_pairs([[1, 1]], k=3, box=4).shift) == 0
    assert neighbor_pairs([[1, 1]], k=5, box=4, images=True).distance.tolist() == [4] * 4 + [
        32**0.5
    ]
