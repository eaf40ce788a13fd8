"""The ways to describe a box, and the descriptions that are refused."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from periclust import Box

POINT = [[25.0, 190.0, -3.0]]


@pytest.mark.parametrize(
    ("spec", "wrapped"),
    [
        (10.0, [5, 0, 7]),
        (np.float32(10), [5, 0, 7]),
        (np.array([10, 100, 2]), [5, 90, 1]),
        ([24, (-180, 180), None], [1, -170, -3]),
        ((24, [-180, 180], np.inf), [1, -170, -3]),
        ({1: (-180, 180), 0: 24}, [1, -170, -3]),
        ([None, None, None], POINT[0]),
        (None, POINT[0]),
    ],
    ids=str,
)
def test_periods_ranges_and_open_axes(spec, wrapped):
    assert Box(spec).wrap(POINT).tolist() == [wrapped]


def test_a_list_of_ranges_is_not_taken_for_a_matrix():
    assert Box([(-180, 180), (-180, 180)]).wrap([[190, -190]]).tolist() == [[-170, 170]]


def test_columns_by_name():
    frame = pd.DataFrame({"speed": [400.0], "wdir": [370.0]})
    assert_array_equal(Box({"wdir": 360}).wrap(frame), [[400, 10]])
    assert Box({"wdir": 360}).distance(frame, frame.assign(wdir=350.0)).tolist() == [20]


def test_rows_are_the_cell_vectors():
    box = Box.from_vectors([[10, 0], [3, 8]], origin=[1, 1])
    assert box.wrap([[5, 10], [13, 2]]).tolist() == [[2, 2], [3, 2]]


def test_each_vector_is_periodic_or_not():
    box = Box.from_vectors([[10, 0], [3, 8]], periodic=[False, True])
    assert box.distance([[0, 0], [0, 0]], [[10, 0], [3, 8]]).tolist() == [10, 0]


def test_lengths_and_angles_put_a_along_x_and_b_in_the_plane():
    vectors = np.array([[5, 0, 0], [-2, 6, 0], [1, 2.5, 7]])
    lengths = np.linalg.norm(vectors, axis=1)
    a, b, c = vectors / lengths[:, None]
    box = Box.from_lengths_angles(*lengths, *np.degrees(np.arccos([b @ c, a @ c, a @ b])))
    assert_allclose(box.resolve(3).vectors, vectors, atol=1e-12)


def test_right_angles_give_exactly_the_rectangular_box(rng):
    A, B = rng.uniform(-20, 20, (2, 50, 3))
    box = Box.from_lengths_angles(3, 4, 5, 90, 90, 90)
    assert_array_equal(box.distance(A, B), Box([3, 4, 5]).distance(A, B))


@pytest.mark.parametrize(
    "box",
    [
        Box(10),
        Box([24, (-180, 180), None]),
        Box({2: 2}),
        Box.from_lengths_angles(3, 4, 5, 70, 80, 60),
    ],
    ids=repr,
)
def test_a_box_is_an_immutable_value(box):
    for twin in pickle.loads(pickle.dumps(box)), copy.deepcopy(box):
        assert_array_equal(twin.wrap(POINT), box.wrap(POINT))
        assert twin == box != Box(7)
        assert hash(twin) == hash(box)
    with pytest.raises(AttributeError):
        box.periods = 3


def test_a_box_does_not_change_with_what_it_was_made_from():
    periods, by_column, vectors = np.full(3, 10.0), {0: 10}, 10 * np.eye(3) + np.eye(3, k=-1)
    boxes = [Box(periods), Box(by_column), Box.from_vectors(vectors)]
    before = [box.wrap(POINT) for box in boxes]
    periods[:], by_column[0], vectors[0, 0] = 7, 7, 7
    assert_array_equal([box.wrap(POINT) for box in boxes], before)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        *((period, "period") for period in (0, -1, np.nan, -np.inf, [1, 0], {"wdir": -360})),
        *(([limits], "range|period") for limits in ((5, 5), (5, 1), (0, np.inf), (0, np.nan))),
        (np.eye(3), "from_vectors"),
        ([[10, 0, 0], [3, 8, 0], [0, 0, 6]], "from_vectors"),
        (np.array([[10, 0], [3, 8]]), "from_vectors"),
        ([[10, 0], [3, 8]], "from_vectors"),
        ("big", "big"),
    ],
    ids=str,
)
def test_a_bad_description_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        Box(spec)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, 2], [2, 4]],), "flat"),
        (([[1, 0, 0], [0, 1, 0], [0, 0, 0]],), "flat"),
        (([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]],), "flat"),
        (([[1, 0], [np.nan, 1]],), "finite|NaN"),
        (([[1, 0, 0], [0, 1, 0]],), "matrix"),
        ((np.eye(4) + np.eye(4, k=1),), "2.*3"),
        (([[1, 0], [1, 1]], [True, True, False]), "periodic"),
        (([[1, 0], [1, 1]], True, [0, 0, 0]), "origin"),
        (([[1, 0], [1, 1]], True, np.nan), "origin"),
    ],
    ids=str,
)
def test_bad_cell_vectors_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Box.from_vectors(*arguments)


@pytest.mark.parametrize(
    "cell",
    [(1, 1, 1, 120, 120, 120), (1, 1, 1, 10, 20, 90), (1, 1, 1, 90, 90, 0), (1, -1, 1, 90, 90, 60)],
)
def test_lengths_and_angles_that_make_no_cell_are_refused(cell):
    with pytest.raises(ValueError, match=r"flat|angle|length"):
        Box.from_lengths_angles(*cell)


def test_points_that_do_not_fit_the_box_are_refused():
    with pytest.raises(ValueError, match=r"2.*3|3.*2"):
        Box([1, 1]).wrap(POINT)
    with pytest.raises(ValueError, match=r"2.*3|3.*2"):
        Box(1).pairwise([[0, 0]], POINT)
    with pytest.raises(ValueError, match=r"2.*3|3.*2"):
        Box(1).distance(np.zeros((2, 1)), np.zeros((3, 1)))


def test_a_box_gives_its_vectors_periods_and_volume():
    upright = Box([2, (-1, 2), 4])
    assert upright.vectors.tolist() == [[2, 0, 0], [0, 3, 0], [0, 0, 4]]
    assert (upright.periods.tolist(), upright.volume) == ([2, 3, 4], 24)
    left_handed = Box.from_vectors([[0, 2], [3, 4]])
    assert left_handed.vectors.tolist() == [[0, 2], [3, 4]]
    assert (left_handed.periods.tolist(), left_handed.volume) == ([2, 5], pytest.approx(6))
    for slab in Box([2, None]), Box.from_vectors([[2, 0], [0, 0]], [True, False]):
        assert slab.vectors.tolist() == [[2, 0], [0, 0]]
        assert (slab.periods.tolist(), slab.volume) == ([2, np.inf], np.inf)
    with pytest.raises(ValueError, match="fits any number of columns"):
        _ = Box(10).volume


def test_one_range_serves_all_columns_but_one_listed_period_does_not():
    box = Box([(-180, 180)])
    assert box.wrap([[190, -190, 0, 180]]).tolist() == [[-170, 170, 0, -180]]
    assert box.distance([179, 0], [-179, 5]).tolist() == [2, 5]
    with pytest.raises(ValueError, match="has 1 axes, but the data has 2 columns"):
        Box([360]).wrap([[0, 0]])
