"""Wrapping and distances, against brute force."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from periclust import Box, dbscan

SPACES = {
    **{f"rectangular {n}D": (oracle.random_rectangular, n) for n in (1, 2, 3, 9)},
    **{f"skewed {n}D": (oracle.random_skewed, n) for n in (2, 3)},
}


@pytest.fixture(params=SPACES.values(), ids=SPACES)
def examples(request, box_of):
    make_space, n_axes = request.param
    rngs = [np.random.default_rng(seed) for seed in range(6)]
    spaces = [make_space(rng, n_axes) for rng in rngs]
    return [
        (space, box_of(space), *np.split(oracle.random_points(rng, 40, space), 2))
        for rng, space in zip(rngs, spaces, strict=True)
    ]


def test_distances_are_to_the_true_nearest_image(examples):
    for space, box, A, B in examples:
        expected = space.measures(A, B)
        assert_allclose(box.pairwise(A, B[:7]), expected[:, :7], atol=1e-12)
        assert_allclose(box.distance(A, B), expected.diagonal(), atol=1e-12)


def test_displacement_is_the_shortest_step_from_the_first_point_to_the_second(examples):
    for space, box, A, B in examples:
        steps = box.displacement(A, B)
        assert_allclose(np.linalg.norm(steps, axis=1), space.measures(A, B).diagonal(), atol=1e-12)
        assert_allclose(space.wrap(A + steps), space.wrap(B), atol=1e-12)


def test_wrap_moves_outside_points_and_leaves_inside_ones_bit_for_bit(examples):
    for space, box, A, _ in examples:
        original, inside = A.copy(), space.wrap(A)
        assert_allclose(box.wrap(A), inside, atol=1e-12)
        assert_array_equal(A, original)
        assert_array_equal(box.wrap(inside), inside)


def test_dbscan_links_a_pair_at_exactly_its_distance_and_not_below(examples):
    for _, box, A, B in examples:
        for a, b, distance in zip(A, B, box.distance(A, B), strict=True):
            for eps, label in (distance, 0), (np.nextafter(distance, 0), -1):
                for pair in [a, b], [b, a]:
                    assert dbscan(pair, eps, min_samples=2, box=box)[1].tolist() == [label] * 2


@given(st.floats(-1e18, 1e18), st.floats(-1e3, 1e3), st.floats(1e-3, 1e3))
def test_wrap_never_reaches_the_upper_face(x, low, period):
    high = low + period
    X = [[x], [high], [np.nextafter(low, -np.inf)], [low - 1e-17]]
    wrapped = Box([(low, high)]).wrap(X)
    assert ((low <= wrapped) & (wrapped < high)).all()


def test_one_point_is_measured_against_many():
    assert Box(10).distance([[1, 1]], [[9, 1], [1, 4]]).tolist() == [2, 3]


def test_opposite_points_are_half_a_period_apart():
    assert abs(Box(360).displacement([[0]], [[180]])).tolist() == [[180]]
    assert Box(360).distance([[90]], [[-90]]).tolist() == [180]
