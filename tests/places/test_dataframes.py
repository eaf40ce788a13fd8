from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import periclust
from periclust import DBSCAN, HDBSCAN, Box, FuzzyCMeans, KMeans, KMedoids, NearestNeighbors
from periclust.errors import InputError

STAMPS = ["2024-01-01 23:30", "2024-03-05 00:15", "2024-07-06 00:45"]
STAMPS += ["2024-02-03 11:30", "2024-05-09 12:00", "2024-12-31 12:30"]
FRAME = pd.DataFrame(
    {
        "time": pd.to_datetime(STAMPS),
        "wdir": ["NNW", "N", "NNE", "S", "SSE", "SSW"],
        "took": pd.to_timedelta([1, 2, 3, 60, 61, 62], unit="s"),
    }
)
NUMBERS = np.array([[23.5, 0.25, 0.75, 11.5, 12, 12.5], [337.5, 0, 22.5, 180, 157.5, 202.5]])
NUMBERS = np.vstack([NUMBERS, [1, 2, 3, 60, 61, 62]]).T
BOX = Box({"time": "day", "wdir": "deg"})
FORMS = {
    "pandas": FRAME,
    "text and categories": FRAME.assign(time=STAMPS, wdir=FRAME.wdir.astype("category")),
    "zoned": FRAME.assign(time=FRAME.time.dt.tz_localize("Asia/Tokyo")),
    "times of day": FRAME.assign(time=[time.fromisoformat(stamp[11:]) for stamp in STAMPS]),
    "hours": FRAME.assign(time=NUMBERS[:, 0]),
    "polars": pl.from_pandas(FRAME),
    "arrow": pa.table(FRAME),
}


@pytest.mark.parametrize("frame", FORMS.values(), ids=FORMS)
def test_every_kind_of_frame_gives_the_numbers(frame):
    expected = periclust.k_distances(NUMBERS, 3, box=[24, 360, None])
    assert_allclose(periclust.k_distances(frame, 3, box=BOX), expected)
    assert_allclose(periclust.k_distances(frame, 3, box={"time": "day"}), expected)


@pytest.mark.parametrize(
    "model", [DBSCAN(1, min_samples=2), HDBSCAN(3, 2), KMeans(2), KMedoids(2), FuzzyCMeans(2)]
)
def test_estimators_fit_and_predict_frames_and_show_their_scale(model):
    labels = model.set_params(box=BOX, scale="auto").fit_predict(FRAME)
    assert labels[0] == labels[1] == labels[2] != labels[3] == labels[4] == labels[5]
    assert_array_equal(model.predict(FRAME[2:4]), labels[2:4])
    at_midnight = FRAME[:2].assign(time=pd.to_datetime(["2030-01-01", "2030-01-02"]))
    assert_array_equal(model.predict(at_midnight), labels[:2])
    assert model.scale_[2] == pytest.approx(NUMBERS[:, 2].std())


def test_functions_take_frames():
    labels, plain = [0, 0, 0, 1, 1, 1], {"box": [24, 360, None]}
    for score in periclust.wcss, periclust.silhouette_score:
        assert score(FRAME, labels, box=BOX) == pytest.approx(score(NUMBERS, labels, **plain))
    assert_allclose(periclust.describe(FRAME, labels, box=BOX).center[1], [12, 180, 61])
    assert periclust.neighbor_pairs(FRAME[:1], 23, FRAME[1:], box=BOX).j.tolist() == [0]
    assert NearestNeighbors(box=BOX).fit(FRAME).kneighbors(FRAME[3:4], 1)[1].tolist() == [[3]]


def test_the_reduction_reads_cycles_and_keeps_other_text_as_categories():
    frame = FRAME.assign(took=["a", "a", "a", "b", "b", "b"])
    plain = frame.assign(time=NUMBERS[:, 0], wdir=NUMBERS[:, 1])
    found = periclust.TwoStepReducer(2, box=BOX).fit(frame)
    expected = periclust.TwoStepReducer(2, box=[24, 360, None]).fit(plain)
    assert_array_equal(found.representative_, expected.representative_)
    assert_array_equal(found.scale_, expected.scale_)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_shares_of_a_day_are_not_taken_for_hours(make):
    shares = make({"time": [0.01, 0.99, 0.5, 0.51]})
    with pytest.raises(InputError, match="days or hours"):
        DBSCAN(0.05, min_samples=1, box="day").fit(shares)
    assert DBSCAN(0.05, min_samples=1, box=1).fit_predict(shares).tolist() == [0, 0, 1, 1]

    model = DBSCAN(1, min_samples=1, box="day").fit(make({"time": [0.25, 23.75, 12]}))
    assert model.predict(shares).tolist() == [0, 0, 0, 0]
    night = pd.DataFrame({"time": pd.to_datetime(["2024-01-01 00:10", "2024-01-02 00:50"])})
    assert KMeans(1, box="day").fit(night).cluster_centers_[0, 0] == pytest.approx(0.5)


def test_weeks_years_and_arrays_of_stamps():
    assert Box("day") != Box(24)
    stamps = np.array([["2023-07-02T12:00"]], "datetime64[s]")  # a Sunday, and half the year
    for cycle, position in ("week", 6.5), ("year", 0.5):
        assert KMeans(1, box=cycle).fit(stamps).cluster_centers_.tolist() == [[position]]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"time": FRAME.time.where(FRAME.index != 4)}, "NaN in row 4, column 'time'"),
        ({"time": [*STAMPS[:5], "soon"]}, "'soon', which is not a time"),
        ({"time": np.arange(6) * 100}, "numbers up to 500"),
        ({"wdir": [*FRAME.wdir[:5], "up"]}, "'up'"),
    ],
)
def test_refusals_name_the_cell_and_no_option_of_the_command(changes, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        KMeans(2, box=BOX).fit(FRAME.assign(**changes))
    assert "--" not in str(refusal.value)


def test_connected_reads_times_and_compass_points():
    times = pd.to_datetime(["2024-01-01 23:30", "2024-02-05 00:15", "2024-01-01 23:30"])
    frame = pd.DataFrame({"time": times, "wdir": ["N", "N", "S"]})
    assert periclust.connected(frame, 1, box={"time": "day"}).tolist() == [0, 0, 1]
