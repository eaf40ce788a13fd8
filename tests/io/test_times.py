import calendar
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

MOMENTS = [datetime(1999, 12, 31, 12) + i * timedelta(days=97, minutes=211) for i in range(60)]


def expected(moment, unit):
    hours = moment.hour + moment.minute / 60
    if unit == "day":
        return hours
    if unit == "week":
        return moment.weekday() + hours / 24
    return (moment.timetuple().tm_yday - 1 + hours / 24) / (365 + calendar.isleap(moment.year))


def table(*cells):
    return "time;v\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize("unit", ["day", "week", "year"])
@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%dT%H:%M+05:30",
        "%Y/%m/%d %H%M UTC",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M",
        "%d/%m/%Y %H.%M.%S",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M%p",
        "%a, %d %b %Y %H:%M:%S -0500",
    ],
)
def test_spellings(load, pattern, unit):
    points = load(table(*(moment.strftime(pattern) for moment in MOMENTS)), f"time:{unit}")
    assert points.X.ravel() == pytest.approx([expected(moment, unit) for moment in MOMENTS])


@pytest.mark.parametrize("unit", ["day", "week", "year"])
def test_stored_stamps_and_epoch_counts(load, tmp_path, unit):
    seconds = np.array([int(moment.replace(tzinfo=UTC).timestamp()) for moment in MOMENTS])
    frame = pd.DataFrame({"stamp": MOMENTS, "s": seconds, "ms": seconds * 1000})
    frame.to_parquet(parquet := tmp_path / "a.parquet")
    np.savez(npz := tmp_path / "a.npz", stamp=seconds.astype("datetime64[s]"))
    for path, name in [(parquet, "stamp"), (parquet, "s"), (parquet, "ms"), (npz, "stamp")]:
        found = load(path, f"{name}:{unit}").X.ravel()
        assert found == pytest.approx([expected(moment, unit) for moment in MOMENTS])


def test_a_data_frame_keeps_its_own_clock(load, tmp_path):
    stamps = pd.to_datetime(["2024-01-15 12:00", "2024-07-15 12:00"]).tz_localize("Europe/Warsaw")
    pd.DataFrame({"time": stamps}).to_parquet(path := tmp_path / "a.parquet")
    assert load(path, "time:day").X.ravel().tolist() == [12, 12]
    assert load(path, "time:day", timezone="UTC").X.ravel().tolist() == [11, 10]


def test_times_of_day(load):
    cells = ["24:00", "12:00 AM", "12:30 pm", "3 PM", "0130 UTC", "18.00.00", "7:15:36", ""]
    points = load(table(*cells), "time:day")
    assert points.X.ravel() == pytest.approx([0, 0, 12.5, 15, 1.5, 18, 7.26])
    assert points.n_skipped == 1
    assert load(table("0030", "2345"), "time:day").X.ravel().tolist() == [0.5, 23.75]


def test_the_hour_24_is_the_next_day(load):
    points = load(table("2024-01-07 24:00", "2024-01-01 24:00:00"), "time:week")
    assert points.X.ravel().tolist() == [0, 1]


def test_a_column_of_stamps_alone_is_not_split_at_its_spaces(load):
    assert load("time\n2024-01-01 06:00\n2024-01-01 18:00\n", "time:day").X.tolist() == [[6], [18]]


def test_day_or_month_is_asked_only_where_it_matters(load):
    content = table("01/02/2024 06:00", "03/02/2024 12:00")
    assert load(content, "time:day").X.ravel().tolist() == [6, 12]
    with pytest.raises(ValueError, match="--day-first or --month-first"):
        load(content, "time:week")
    assert load(content, "time:week", day_first=True).X.ravel().tolist() == [3.25, 5.5]
    assert load(content, "time:week", day_first=False).X.ravel().tolist() == [1.25, 5.5]


def test_timezone_follows_daylight_saving(load):
    content = table("2024-01-15T12:00:00Z", "2024-07-15 12:00:00", "2024-07-15T12:00-03:30", "")
    assert load(content, "time:day").X.ravel().tolist() == [12, 12, 12]
    assert load(content, "time:day", timezone="Europe/Warsaw").X.ravel().tolist() == [13, 14, 17.5]
    with pytest.raises(ValueError, match="not a time zone"):
        load(content, "time:day", timezone="Warsaw")


@pytest.mark.parametrize(
    ("cells", "column", "message"),
    [
        (["13/01/2024", "14/01/2024", "01/15/2024"], "time:year", "row 3"),
        (["2023-02-28", "2023-02-29"], "time:year", "row 2"),
        (["12:00", "25:00"], "time:day", "row 2"),
        (["12:00", "12:61"], "time:day", "row 2"),
        (["12:00", "13:00 PM"], "time:day", "row 2"),
        (["12:00", "13:00"], "time:week", "not a date"),
        (["2024-01-01", "2024-01-02"], "time:day", "no times of day"),
        (["3", "23"], "time:day", "time:24"),
        (["60365.5", "60366.25"], "time:week", "not time stamps"),
        (["12:00", "13:00"], "time", "time:day"),
    ],
)
def test_refusals(load, cells, column, message):
    with pytest.raises(ValueError, match=message):
        load(table(*cells), column)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_in_parquet_are_times_of_day(load, tmp_path, unit):
    since_midnight = pd.to_timedelta(["01:30:00", "23:15:00"]).as_unit(unit)
    pd.DataFrame({"t": since_midnight}).to_parquet(path := tmp_path / "a.parquet")
    assert load(path, "t:day").X.tolist() == [[1.5], [23.25]]
    with pytest.raises(ValueError, match="durations but no dates"):
        load(path, "t:week")


def test_numbers_beyond_any_epoch_count_are_refused(load):
    with pytest.raises(ValueError, match="not time stamps"):
        load("t\n1e300\n1e299\n", "t:year")


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_and_zones_from_other_writers_than_pandas(load, tmp_path, unit):
    spans = np.array([10, 75], "m8[m]")
    stamps = pl.Series([MOMENTS[0]] * 2).dt.replace_time_zone("Asia/Tokyo")
    frame = pl.DataFrame({"span": spans.astype(f"m8[{unit}]"), "stamp": stamps})
    frame.write_parquet(polars := tmp_path / "a.parquet")
    pq.write_table(frame.to_arrow(), arrow := tmp_path / "b.parquet")
    np.savez(numpy := tmp_path / "a.npz", span=spans)
    for path in (polars, arrow, numpy):
        assert load(path, "span:day").X.ravel() == pytest.approx([1 / 6, 1.25])
    assert load(polars, "stamp:week").X[0] == pytest.approx(expected(MOMENTS[0], "week"))


@pytest.mark.parametrize("per_second", [10**3, 10**6, 10**9])
def test_counts_from_midnight_are_not_taken_for_epoch_counts(load, per_second):
    with pytest.raises(ValueError, match="not time stamps"):
        load(f"t\n{5400 * per_second}\n{83_700 * per_second}\n", "t:day")


def test_a_stored_column_without_rows(load, tmp_path):
    np.save(path := tmp_path / "a.npy", np.empty(0))
    with pytest.raises(ValueError, match="no rows"):
        load(path, "0:day")
