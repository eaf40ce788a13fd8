"""Turns time stamps into positions in the day, the week or the year, or into seconds."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from periclust.errors import InputError
from periclust.io.arrow import Column, Stream, from_numpy, to_floats
from periclust.io.cells import Cells
from periclust.io.cycles import DAY
from periclust.io.numerals import matching
from periclust.io.table import Table, literal
from periclust.io.text_cells import TextCells

_YEAR = np.timedelta64(1, "Y")
_WEEKDAY = r"(?:[a-z]{3,9},? )??"
_DATE = r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[-. ]+[a-z]+[-., ]+\d+|[a-z]+\.? \d\d?,? \d{4}|\d{8})"
_CLOCK = r"(\d\d?)(?:[:.h]?(\d\d)(?:[:.]?(\d\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?"
_ZONE = r" ?(?:z|utc|gmt)? ?(?:([-+]\d\d):?(\d\d)?)?"
_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?Z?)?"
_PARTS = ["date", "hour", "minute", "second", "half", "zone_hour", "zone_minute"]
_UNMISTAKABLE_DATES = ["%d %b %y", "%d %B %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
# From 1973 to 2255. The milli-, micro- or nanoseconds of one day count to outside these years.
_EPOCH_SECONDS = 1e8, 9e9
_SERIAL_DAYS = 25_569, 51_136  # from 1970 to 2039; later ones would pass for modified Julian dates
_OFFSET = re.compile(r"(?i)(?:utc|gmt)?([-+])([01]?\d):?([0-5]\d)?")
_COMPACT_STAMPS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def positions_in(unit: str, column: Cells, is_part: bool = False) -> NDArray[np.float64]:
    """Hours into the `day`, days into the `week` from Monday, or the fraction of the `year`."""
    table = column.table
    cells = TextCells(table, column.column, column.spelling, column.codes_met)
    stored_zone = getattr(table.type(cells.column), "tz", None)
    zone = _known_zone(_unabbreviated(cells.spelling.timezone) or stored_zone, table)
    seconds = _seconds(cells, column, needs_date=unit != "day" or bool(zone))
    known = ~np.isnan(seconds)
    if unit == "day" and not is_part and known.sum() > 1 and not (seconds[known] % DAY).any():
        raise InputError(f"column {cells.name!r} has no times of day; use :week or :year")
    if zone:
        seconds = _clock_in(zone, seconds, table)
    if zone == "UTC" and not cells.spelling.timezone:
        table.notes.append(f"{cells.name!r} is stored in UTC; --timezone gives local time.")
    if unit == "day":
        return seconds % DAY / 3600
    if unit == "week":
        return (seconds + 3 * DAY) % (7 * DAY) / DAY  # 1970 began on a Thursday
    year = np.floor(np.where(known, seconds, 0)).astype("datetime64[s]").astype("datetime64[Y]")
    start, end = (edge.astype("datetime64[s]").astype(np.float64) for edge in (year, year + _YEAR))
    return np.asarray((seconds - start) / (end - start))


def elapsed_seconds(column: Cells) -> NDArray[np.float64]:
    """From 1970 in UTC, so that a change of zone or to summer time is no gap; or a duration's."""
    spelling = replace(column.spelling, timezone="UTC")
    cells = TextCells(column.table, column.column, spelling, column.codes_met)
    try:
        return _seconds(cells, column, needs_date=cells.holds_dates())
    except InputError as error:
        if not column.holds_numbers:
            raise
        cause = str(error).partition("; ")[0]
        raise InputError(f"{cause}; give its amount as a number, in its own unit") from None


def _seconds(cells: TextCells, numeric: Cells, needs_date: bool) -> NDArray[np.float64]:
    """Seconds from 1970 on the clock as written, or in UTC if they are to change zone."""
    table = cells.table
    if cells.kind == "time":
        type_ = str(table.type(cells.column))
        if needs_date and not type_.startswith(("date", "timestamp")):
            held = "durations" if type_.startswith("duration") else "times of day"
            raise InputError(f"column {cells.name!r} has {held} but no dates")
        column = table.column(cells.column)
        if type_.startswith("timestamp"):  # starting the database takes longer than a small fit
            stamps = column.cast(pa.timestamp("us", column.type.tz), safe=False)
            seconds = to_floats(stamps.cast(pa.int64())) / 1e6
            if not (np.abs(seconds) > _EPOCH_SECONDS[1]).any():  # where "infinity" is stored
                return np.asarray(seconds)
        return _evaluate(table, column, "epoch(cell)")
    if numeric.holds_numbers and not _holds_clock_times(cells):
        return _seconds_from_numbers(numeric)
    day_first = cells.spelling.day_first
    if day_first is None and needs_date:
        day_first = _is_day_first(cells)
    seconds = _evaluate(table, cells.text, _parsed(cells, day_first, needs_date))
    return cells.checked(seconds, "a date" if needs_date else "a time")


def _evaluate(table: Table, column: Column, value: str) -> NDArray[np.float64]:
    """The SQL `value` of each `cell`: NaN where the cell is null, or else infinite where it is."""
    table.db.register("cells", Stream({"cell": column}))
    query = f"SELECT if(cell IS NULL, 'nan'::DOUBLE, coalesce({value}, 'inf')) AS found FROM cells"
    return np.asarray(table.run(lambda db: db.execute(query).fetchnumpy())["found"])


def _holds_clock_times(cells: TextCells) -> bool:
    """Whether cells that pass for numbers are military times, such as 0130."""
    return cells.kind == "text" and bool(matching(cells.text, r"^0\d{3}(\d\d)?$").any())


def _seconds_from_numbers(cells: Cells) -> NDArray[np.float64]:
    """Read digits like 20240131, serial dates, or an epoch count, whose size shows its unit."""
    numbers, table = cells.numbers(), cells.table
    if np.isnan(numbers).all():
        return numbers
    smallest, largest = np.fmin.reduce(numbers), np.fmax.reduce(np.abs(numbers))
    for digits, pattern in _COMPACT_STAMPS.items():
        if 1800 <= smallest / 10 ** (digits - 4) <= largest / 10 ** (digits - 4) < 2100:
            stamp = f"epoch(try_strptime(cell::BIGINT::VARCHAR, '{pattern}'))"
            if not np.isinf(seconds := _evaluate(table, from_numpy(numbers), stamp)).any():
                return seconds
    for per_second in (1, 10**3, 10**6, 10**9):
        if _EPOCH_SECONDS[0] <= largest / per_second < _EPOCH_SECONDS[1]:
            return numbers / per_second
    is_other_count = re.search(r"(?i)jd|julian|sec|[ _(\[]m?s\b", cells.name)
    if _SERIAL_DAYS[0] <= smallest <= largest < _SERIAL_DAYS[1] and not is_other_count:
        table.notes.append(
            f"{cells.name!r} is read as a spreadsheet's serial dates: days from 30 December 1899."
        )
        return np.asarray(np.round((numbers - _SERIAL_DAYS[0]) * DAY, 2))
    raise InputError(
        f"column {cells.name!r} holds numbers up to {largest:g}, not time stamps or serial dates "
        f"of 1970 to 2039; give their period instead, as in {cells.name}:24 for hours or "
        f"{cells.name}:1 for the time of day in days"
    )


def _is_day_first(cells: TextCells) -> bool:
    """Settle 01/02/2024 by the dates in the column that can be read in only one way."""
    first, second = (
        rf"TRY_CAST(regexp_extract(cell, '^\D*(\d\d?)[-/.](\d\d?)[-/.]\d', {n}) AS INT)"
        for n in (1, 2)
    )
    dates = (
        f"""SELECT {first} AS a, {second} AS b, cell FROM cells WHERE cell NOT LIKE '____-__-__%'"""
    )
    query = f"""SELECT count(*) FILTER (a > 12), count(*) FILTER (b > 12), min(cell) FILTER (a <> b)
        FROM ({dates})"""
    cells.table.db.register("cells", Stream({"cell": cells.text}))
    ((days_first, months_first, example),) = cells.table.db.sql(query).fetchall()
    if example and not (days_first or months_first):
        raise InputError(
            f"{example!r} in column {cells.name!r} may have the day or the month first; "
            "give --day-first or --month-first"
        )
    if days_first or months_first:
        cells.table.day_first = bool(days_first > months_first)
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
    seconds = f"""CASE WHEN {minute} < 60 AND {second} < 61 AND {clock} <= {DAY}
        THEN {date} + {clock} - ({offset if cells.spelling.timezone else 0}) END"""
    text = r"regexp_replace(lower(cell), '[\s\pZ]+', ' ', 'g')"
    optional = "?" if needs_date else "??"  # whether 10.03.04 is first tried as a date or a time
    # The clock as written needs no zone, but to convert it, BST or CST says too little.
    abbreviation = "" if cells.spelling.timezone else "(?: [a-z]{2,4}t)?"
    stamp = f"^{_WEEKDAY}{_DATE}{optional}(?:(?:^|t|,? ){_CLOCK}{_ZONE}{abbreviation})?$"
    parts = f"regexp_extract({text}, '{stamp}', {_PARTS})"
    # ISO stamps are cast directly, which is many times faster.
    return f"""coalesce(
        CASE WHEN regexp_full_match(cell, '{_ISO}')
            THEN epoch(TRY_CAST(cell AS TIMESTAMP)) END,
        [{seconds} FOR part IN [{parts}]][1])"""


def _unabbreviated(zone: str | None) -> str | None:
    """The database knows abbreviations too, but takes BST for Bangladesh and EST for no summer."""
    if zone and re.fullmatch(r"(?i)(?!gmt|uct)[a-z]{2,4}t", zone) and zone.lower() != "egypt":
        raise InputError(
            f"{zone!r} is an abbreviation, which may stand for several zones or for half the year; "
            "give --timezone a name such as Europe/London, or an offset such as +01:00"
        )
    return zone


def _known_zone(zone: str | None, table: Table) -> str | None:
    if zone in (None, "Z", "UTC"):
        return zone and "UTC"
    assert zone is not None
    query = f"FROM pg_timezone_names() WHERE lower(name) = lower({literal(zone)})"
    if not (_OFFSET.fullmatch(zone) or table.db.sql(query).fetchall()):
        raise InputError(
            f"{zone!r} is not a time zone; give --timezone a name such as Europe/Warsaw"
        )
    return zone


def _clock_in(zone: str, utc: NDArray[np.float64], table: Table) -> NDArray[np.float64]:
    if offset := _OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups("0")
        return utc + int(f"{sign}60") * (60 * int(hours) + int(minutes))
    return _evaluate(
        table, from_numpy(utc), f"epoch(timezone({literal(zone)}, to_timestamp(cell)))"
    )
