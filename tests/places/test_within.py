from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sphere_oracle import awkward_places, gaps, kilometres, labels_of

from periclust import DBSCAN, dbscan, neighbor_pairs
from periclust.errors import InputError


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([0, 1, 4, 1e9]), st.sampled_from([None, 20]))
def test_place_and_time_equal_brute_force_with_ties_and_wrapping(seed, amount, period):
    rng = np.random.default_rng(seed)
    places, days = awkward_places(rng), rng.integers(-5, 40, 900).astype(float)
    eps = rng.choice([60, 300, 9000])
    is_near = (kilometres(places, places) <= eps) & (gaps(days, period or np.inf) <= amount)
    X = np.column_stack([days, places])
    model = DBSCAN(eps, min_samples=4, metric="great_circle", within={0: amount}, box={0: period})
    assert_array_equal(model.fit_predict(X), labels_of(is_near, 4))
    assert_array_equal(model.predict(X), model.labels_)


def test_several_columns_beside_a_box_and_a_scale(rng):
    X = np.column_stack([rng.random((1500, 2)), rng.integers(3, size=1500), rng.random(1500)])
    distances = np.hypot(gaps(X[:, 0], 1), gaps(X[:, 1]) / 2)
    is_near = (distances <= 0.1) & (gaps(X[:, 2]) == 0) & (gaps(X[:, 3]) <= 0.1)
    for box, scale in ([1, None], [1, 2]), ({0: 1}, {1: 2, 3: 50}):
        _, labels = dbscan(X, 0.1, box=box, scale=scale, within={2: 0, -1: 0.1})
        assert_array_equal(labels, labels_of(is_near, 5))


def test_pairs_and_all_their_fields(rng):
    X = np.column_stack([rng.random(400), rng.uniform(0, 48, 400), rng.random(400)])
    options = {"box": [1, 24, None], "within": {1: 0.25}}
    distances = np.hypot(gaps(X[:, 0], 1), gaps(X[:, 2]))
    distances[(gaps(X[:, 1], 24) > 0.25) | np.eye(400, dtype=bool)] = np.inf
    pairs = neighbor_pairs(X, 0.3, half=False, **options)
    assert sorted(zip(pairs.i, pairs.j, strict=True)) == [
        *map(tuple, np.argwhere(distances <= 0.3))
    ]
    assert_allclose(pairs.distance, distances[pairs.i, pairs.j])
    steps = X[pairs.j] - X[pairs.i] + pairs.shift @ pairs.vectors
    assert_allclose(pairs.displacement, steps, atol=1e-13)
    assert_allclose(np.hypot(steps[:, 0], steps[:, 2]), pairs.distance)
    assert np.abs(steps[:, 1]).max() <= 0.25
    for k in 8, 60:
        expected = np.sort(distances)[:, :k]
        nearest = neighbor_pairs(X, k=k, **options)
        assert_allclose(nearest.distance, expected[expected < np.inf])
        assert_allclose(distances[nearest.i, nearest.j], nearest.distance)


@pytest.mark.parametrize(
    "amount", ["1h30min", "90 minutes", timedelta(hours=1.5), np.timedelta64(90, "m")]
)
def test_a_duration_holds_to_the_microsecond_across_summer_time(amount):
    start = pd.Timestamp("2024-03-31 01:00:00.123457", tz="Europe/Warsaw")
    times = start + pd.to_timedelta([0, 5_400_000_000, 10_800_000_001], unit="us")
    for column in times, times.map(pd.Timestamp.isoformat), times - start:
        pairs = neighbor_pairs(pd.DataFrame({"t": column, "x": 0}), 1, within={"t": amount})
        assert (pairs.i.tolist(), pairs.j.tolist()) == ([0], [1])


def test_a_duration_wraps_around_the_day():
    times = pd.to_datetime(["2020-01-01 23:50", "2021-06-05 00:10", "2020-01-01 23:29"])
    model = DBSCAN(1, min_samples=2, box={"t": "day"}, within={"t": "20min"})
    assert model.fit_predict(pd.DataFrame({"x": 0, "t": times})).tolist() == [0, 0, -1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"within": {"t": 3}}, "needs a unit"),
        ({"within": {"t": "3M"}}, "not a duration"),
        ({"within": {"t": "1D", "x": "1D"}}, "holds numbers up to 1"),
        ({"within": {"t": "1D", "x": -1}}, "at least 0"),
        ({"within": {"t": "1D", "x": 1, "y": 1}}, "leaves none"),
        ({"within": {"when": "1D"}}, "names column 'when'"),
        ({"within": {"t": "1D"}, "eps": "auto"}, "cannot be chosen"),
        ({"within": {"t": "1D"}, "metric": "canberra"}, "within needs"),
        ({}, "Give it a cycle"),
    ],
)
def test_refusals(options, cause):
    frame = pd.DataFrame({"x": [0, 1], "y": [0, 1], "t": pd.to_datetime(["2020", "2021"])})
    with pytest.raises(InputError, match=cause):
        DBSCAN(**options).fit(frame)


def test_real_earthquakes_equal_brute_force(data):
    frame = pd.read_csv(data / "particles" / "earthquakes-23k.csv").drop(columns="Magnitude")
    places = frame[["Latitude", "Longitude"]].to_numpy()
    times = pd.to_datetime(frame.Date, format="mixed", utc=True).dt.tz_localize(None).to_numpy()
    order, found = np.argsort(places[:, 0]), []
    for rows in np.array_split(order, 200):  # a degree of latitude is over 100 km
        south, north = places[rows[[0, -1]], 0]
        band = np.flatnonzero((places[:, 0] > south - 1) & (places[:, 0] < north + 1))
        i, j = (kilometres(places[rows], places[band]) <= 100).nonzero()
        found.append((rows[i], band[j]))
    i, j = np.hstack(found)
    is_soon = np.abs(times[i] - times[j]) <= np.timedelta64(3, "D")
    for X, within, kept in (places, None, i >= 0), (frame, {"Date": "3D"}, is_soon):
        is_near = sparse.csr_array((np.ones(kept.sum()), (i[kept], j[kept])))
        _, labels = dbscan(X, 100, metric="great_circle", within=within)
        assert_array_equal(labels, labels_of(is_near, 5))
        assert labels.max() > 100


def test_the_nearest_core_point_is_nearest_in_space_alone():
    X = [[0, 0], [0, 0], [-0.5, 0], [-0.5, 0], [1.7, 1], [1.7, 1], [2.2, 1], [2.2, 1], [0.9, 0]]
    X = np.array([*X, [-0.5, 0], [2.2, 1]])
    assert cdist(X[[8]], X[[0]]) < cdist(X[[8]], X[[4]])
    _, labels = dbscan(X, 1, min_samples=6, within={1: 1}, border="nearest")
    assert labels[8] == labels[4] != labels[0]
