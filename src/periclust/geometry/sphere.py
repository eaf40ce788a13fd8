"""Places and directions as unit vectors, whose chords grow with the angle between them."""

import math

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.jit import inline, kernel
from periclust.runtime.lanes import WIDTH, Lanes, empty_blocks, fill, fill_block, load, store
from periclust.runtime.workers import Workers

EARTH_RADIUS = 6371.0088  # km; the mean radius of the WGS 84 ellipsoid

# A quarter turn in two parts, of which the first has exact multiples; and the radians in a unit.
_DEGREES = 90.0, 0.0, math.pi / 180
_RADIANS = 1.5707963267341256, 6.077100506506192e-11, 1.0
_MOST_TURNS = 1e5  # beyond, those multiples round
_ROUNDER = 1.5 * 2**52  # adding and subtracting it leaves the nearest whole number
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))


def vectors_of_places(places: Floats, in_degrees: bool, workers: Workers) -> Floats:
    """From latitude and longitude."""
    metric = f'metric="{"great_circle" if in_degrees else "haversine"}"'
    if places.shape[1] != 2:
        raise InputError(
            f"{metric} needs 2 columns, latitude and longitude; X has {places.shape[1]}."
        )
    angles, turn = (_DEGREES, 360.0) if in_degrees else (_RADIANS, math.tau)
    places, vectors = read_only(np.ascontiguousarray(places)), np.empty((len(places), 3))

    def convert(start: int, stop: int) -> float:
        part, scratch = places[start:stop], empty_blocks(2, 3)
        steepest, farthest = _project(part, *angles, scratch, vectors[start:stop])
        if farthest > _MOST_TURNS * turn:
            _project(read_only(np.fmod(part, turn)), *angles, scratch, vectors[start:stop])
        return steepest

    if max(workers.over_rows("Projecting", convert, len(places)), default=0) > turn / 4 + 1e-6:
        row = np.abs(places[:, 0]).argmax()
        unit, pole = ("degrees", "90") if in_degrees else ("radians", "pi/2")
        raise InputError(
            f"{metric} needs latitude, then longitude, in {unit}; row {row} has the latitude "
            f"{places[row, 0]:g}, beyond {pole}. "
            + ("Are the columns swapped?" if in_degrees else 'Degrees take metric="great_circle".')
        )
    return read_only(vectors)


def places_of(vectors: Floats, in_degrees: bool) -> Floats:
    """The latitude and longitude towards which vectors of any length point."""
    x, y, z = vectors.T
    places = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return np.degrees(places) if in_degrees else places


def directions_of(rows: Floats, spreads_zeros: bool, workers: Workers) -> Floats:
    """Rows of length 1. A row of zeros points along an axis of its own, square to all others.

    Such rows are also at a right angle to each other, which one axis cannot show. Where that is
    out of reach anyway, `spreads_zeros` sets them far apart; elsewhere they coincide.
    """
    vectors = np.empty((len(rows), rows.shape[1] + 1))

    def convert(start: int, stop: int) -> None:
        part, own = rows[start:stop], vectors[start:stop, :-1]
        largest = np.maximum(part.max(axis=1), -part.min(axis=1))
        is_zero = vectors[start:stop, -1] = largest == 0
        np.divide(part, (largest + is_zero)[:, None], out=own)  # so that no square overflows
        own /= np.sqrt(np.einsum("ij,ij->i", own, own) + is_zero)[:, None]

    workers.map("Projecting", convert, len(rows), 1 + 100_000 // rows.shape[1])
    if spreads_zeros:
        zeros = np.flatnonzero(vectors[:, -1])
        vectors[zeros, -1] += 2 * np.arange(len(zeros))
    return read_only(vectors)


@kernel
def _project(
    places: Floats, quarter: float, rest: float, radians: float, scratch: Floats, vectors: Floats
) -> tuple[float, float]:
    """Return the largest latitude and longitude. NumPy's sines would take longer than a tree."""
    steepest = farthest = 0.0
    for first in range(0, len(places), WIDTH):
        fill_block(places, first, scratch, 0)
        height, radius = _sine_and_cosine(load(scratch, 0, 0), quarter, rest, radians)
        sine, cosine = _sine_and_cosine(load(scratch, 0, 1), quarter, rest, radians)
        store(scratch, 1, 0, radius * cosine)
        store(scratch, 1, 1, radius * sine)
        store(scratch, 1, 2, height)
        for lane in range(min(WIDTH, len(places) - first)):
            steepest = max(steepest, abs(scratch[0, 0, lane]))
            farthest = max(farthest, abs(scratch[0, 1, lane]))
            for axis in range(3):
                vectors[np.uint64(first + lane), axis] = scratch[1, axis, lane]
    return steepest, farthest


@inline
def _sine_and_cosine(
    angles: Lanes, quarter: float, rest: float, radians: float
) -> tuple[Lanes, Lanes]:
    """By series around the nearest quarter turn, so that a pole or the date line is exact."""
    quarters = angles * (1 / (quarter + rest)) + _ROUNDER - _ROUNDER
    small = (angles - quarters * quarter - quarters * rest) * radians
    square, sine, cosine = small * small, fill(0.0), fill(0.0)
    for term in range(len(_SINE)):
        sine, cosine = sine * square + _SINE[term], cosine * square + _COSINE[term]
    sine = sine * small
    quarters = quarters - 4.0 * (quarters * 0.25 + _ROUNDER - _ROUNDER)
    up, across = quarters * (2.0 - abs(quarters)), 1.0 - abs(quarters)
    return sine * across + cosine * up, cosine * across - sine * up
