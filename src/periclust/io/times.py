"""Turns time stamps into positions in the day, the week or the year."""

import numpy as np
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.cells import Cells
from periclust.io.table import literal

_DAY, _YEAR = 86_400, np.timedelta64(1, "Y")
_WEEKDAY = r"(?:[a-z]{3,9},? )??"
_DATE = r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[-. ]+[a-z]+[-., ]+\d+|[a-z]+\.? \d\d?,? \d{4}|\d{8})"
_CLOCK = r"(\d\d?)(?:[:.h]?(\d\d)(?:[:.]?(\d\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?"
_ZONE = r" ?(?:z|utc|gmt)? ?(?:([-+]\d\d):?(\d\d)?)?"
_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?Z?)?"
_PARTS = ["date", "hour", "minute", "second", "half", "zone_hour", "zone_minute"]
_UNMISTAKABLE_DATES = ["%d %b %y", "%d %B %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
# From 1973 to 2255. The milli-, micro- or nanoseconds of one day count to outside these years.
_EPOCH_SECONDS = 1e8, 9e9
_COMPACT_STAMPS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def positions_in(unit: str, cells: Cells) -> NDArray[np.float64]:
    """Hours into the `day`, days into the `week` from Monday, or the fraction of the `year`."""
    stored_zone, ticks_per_second = cells.table.time_storage(cells.column)
    zone = cells.spelling.timezone or stored_zone
    seconds = _seconds(cells, ticks_per_second, needs_date=unit != "day" or bool(zone))
    known = ~np.isnan(seconds)
    if unit == "day" and known.sum() > 1 and not (seconds[known] % _DAY).any():
        raise InputError(f"column {cells.name!r} has no times of day; use :week or :year")
    if zone:
        seconds = _clock_in(zone, seconds, cells)
    elif cells.kind == "time" and cells.table.types[cells.column].endswith("ZONE"):
        cells.table.notes.append(f"{cells.name!r} is stored in UTC; --timezone gives local time.")
    if unit == "day":
        return seconds % _DAY / 3600
    if unit == "week":
        return (seconds + 3 * _DAY) % (7 * _DAY) / _DAY  # 1970 began on a Thursday
    year = np.floor(np.where(known, seconds, 0)).astype("datetime64[s]").astype("datetime64[Y]")
    start, end = (edge.astype("datetime64[s]").astype(np.float64) for edge in (year, year + _YEAR))
    return np.asarray((seconds - start) / (end - start))


def _seconds(cells: Cells, ticks_per_second: int | None, needs_date: bool) -> NDArray[np.float64]:
    """Seconds from 1970 on the clock as written, or in UTC if they are to change zone."""
    table, column = cells.table, cells.column
    expected = "a date" if needs_date else "a time"
    if cells.kind == "time":
        if needs_date and not table.types[column].startswith(("DATE", "TIMESTAMP")):
            raise InputError(f"column {cells.name!r} has times of day but no dates")
        return cells.evaluate(f"epoch(c{column})", expected)
    if ticks_per_second:
        if needs_date:
            raise InputError(f"column {cells.name!r} has durations but no dates")
        return cells.numbers() / ticks_per_second
    if cells.holds_numbers and not _holds_clock_times(cells):
        return _seconds_from_numbers(cells)
    day_first = cells.spelling.day_first
    if day_first is None and needs_date:
        day_first = _is_day_first(cells)
    return cells.evaluate(_parsed(cells, day_first, needs_date), expected)


def _holds_clock_times(cells: Cells) -> bool:
    """Whether cells that pass for numbers are military times, such as 0130."""
    if cells.kind != "text":
        return False
    padded = rf"regexp_full_match({cells.text}, '0\d{{3}}(\d\d)?')"
    return bool(cells.table.db.sql(f"FROM cells WHERE {padded} LIMIT 1").fetchall())


def _seconds_from_numbers(cells: Cells) -> NDArray[np.float64]:
    """Read numbers as digits like 20240131 or as an epoch count, whose size shows its unit."""
    numbers = cells.numbers()
    if np.isnan(numbers).all():
        return numbers
    smallest, largest = np.fmin.reduce(numbers), np.fmax.reduce(np.abs(numbers))
    for digits, pattern in _COMPACT_STAMPS.items():
        if 1800 <= smallest / 10 ** (digits - 4) <= largest / 10 ** (digits - 4) < 2100:
            text = f"TRY_CAST(c{cells.column} AS BIGINT)::VARCHAR"
            (seconds,) = cells.table.evaluate([f"epoch(try_strptime({text}, '{pattern}'))"])
            if not np.isnan(seconds[~np.isnan(numbers)]).any():
                return np.where(np.isnan(numbers), np.nan, seconds)
    for per_second in (1, 10**3, 10**6, 10**9):
        if _EPOCH_SECONDS[0] <= largest / per_second < _EPOCH_SECONDS[1]:
            return numbers / per_second
    raise InputError(
        f"column {cells.name!r} holds numbers up to {largest:g}, not time stamps; "
        f"give their period instead, as in {cells.name}:24 for hours"
    )


def _is_day_first(cells: Cells) -> bool:
    """Settle 01/02/2024 by the dates in the column that can be read in only one way."""
    first, second = (
        rf"TRY_CAST(regexp_extract({cells.text}, '^\D*(\d\d?)[-/.](\d\d?)[-/.]\d', {n}) AS INT)"
        for n in (1, 2)
    )
    dates = f"""SELECT {first} AS a, {second} AS b, {cells.text} AS cell
        FROM cells WHERE c{cells.column}::VARCHAR NOT LIKE '____-__-__%'"""
    query = f"""SELECT count(*) FILTER (a > 12), count(*) FILTER (b > 12), min(cell) FILTER (a <> b)
        FROM ({dates})"""
    ((days_first, months_first, example),) = cells.table.db.sql(query).fetchall()
    if example and not (days_first or months_first):
        raise InputError(
            f"{example!r} in column {cells.name!r} may have the day or the month first; "
            "give --day-first or --month-first"
        )
    return bool(days_first > months_first)


def _parsed(cells: Cells, day_first: bool | None, needs_date: bool) -> str:
    """SQL for a text cell in seconds from 1970; null if it is not a time stamp."""
    orders = {True: ["%d %m"], False: ["%m %d"], None: ["%d %m", "%m %d"]}[day_first]
    patterns = [f"{order} {year}" for year in ("%y", "%Y") for order in orders]
    words = "regexp_replace(part.date, '[-/., ]+', ' ', 'g')"
    date = rf"""CASE
        WHEN part.date = '' THEN {"NULL" if needs_date else "CASE WHEN part.hour <> '' THEN 0 END"}
        WHEN regexp_matches(part.date, '^\d{{4}}')
            THEN epoch(try_strptime({words}, ['%Y %m %d', '%Y%m%d']))
        ELSE epoch(try_strptime({words}, {patterns + _UNMISTAKABLE_DATES})) END"""
    hour, minute, second, zone_hour, zone_minute = (
        f"coalesce(TRY_CAST(replace(part.{name}, ',', '.') AS DOUBLE), 0)"
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    hour = f"""CASE WHEN part.half = '' THEN {hour}
        WHEN {hour} <= 12 THEN {hour} % 12 + 12 * (part.half = 'p')::INT END"""
    clock = f"(3600 * {hour} + 60 * {minute} + {second})"
    offset = f"3600 * {zone_hour} + if(part.zone_hour ^@ '-', -60, 60) * {zone_minute}"
    seconds = f"""CASE WHEN {minute} < 60 AND {second} < 61 AND {clock} <= {_DAY}
        THEN {date} + {clock} - ({offset if cells.spelling.timezone else 0}) END"""
    text = rf"regexp_replace(lower({cells.text}), '[\s\pZ]+', ' ', 'g')"
    optional = "?" if needs_date else "??"  # whether 10.03.04 is first tried as a date or a time
    stamp = f"^{_WEEKDAY}{_DATE}{optional}(?:(?:^|t|,? ){_CLOCK}{_ZONE})?$"
    parts = f"regexp_extract({text}, '{stamp}', {_PARTS})"
    cell = f"c{cells.column}::VARCHAR"
    # ISO stamps are cast directly, which is many times faster.
    return f"""coalesce(
        CASE WHEN regexp_full_match({cell}, '{_ISO}')
            THEN epoch(TRY_CAST({cell} AS TIMESTAMP)) END,
        list_transform([{parts}], lambda part: {seconds})[1])"""


def _clock_in(zone: str, utc: NDArray[np.float64], cells: Cells) -> NDArray[np.float64]:
    db = cells.table.db
    if not db.sql(
        f"FROM pg_timezone_names() WHERE lower(name) = lower({literal(zone)})"
    ).fetchall():
        raise InputError(f"{zone!r} is not a time zone; give a name such as Europe/Warsaw")
    db.register("instants", {"utc": utc})
    clock = f"epoch(timezone({literal(zone)}, to_timestamp(utc)))"
    query = f"SELECT coalesce({clock}, 'nan') AS clock FROM instants"
    return np.asarray(db.sql(query).fetchnumpy()["clock"])
