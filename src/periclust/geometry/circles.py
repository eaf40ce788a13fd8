"""The least-squares mean on a circle: the plain mean of the best way to cut the circle open.

Finding that cut needs the values in order. Of many values, a histogram first shows which bins can
hold it, and each other bin stands in the sort as one value.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from periclust.geometry.displacement import shortest_way
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.intrinsics import add_in_any_order
from periclust.runtime.jit import inline, kernel
from periclust.runtime.workers import Workers

# Cuts whose variances, in squared turns, differ by less are equal; the first along the range wins.
CUT_TIE = 1e-14
_MOST_BINS = 128  # per circle
_BLOCK = 256  # rows that stay in the cache while their columns are gone through


class Circles(NamedTuple):
    """Some columns of some groups of rows."""

    numbers: Integers  # per group and axis, the circle's number or -1; rising
    low: Floats  # per axis, where the period starts in which all its values lie
    periods: Floats

    @classmethod
    def where(cls, is_wanted: Flags, low: Floats, periods: Floats) -> "Circles":
        return cls(is_wanted.cumsum().reshape(is_wanted.shape) * is_wanted - 1, low, periods)


class Rows(NamedTuple):
    points: Floats
    labels: Integers  # those below 0 are left out
    weights: Floats  # at most 1

    def part(self, start: int, stop: int) -> "Rows":
        rows = slice(start, stop)
        return Rows(read_only(self.points[rows]), self.labels[rows], self.weights[rows])


def mean_and_variance(values: Floats, period: float, weights: Floats | None) -> tuple[float, float]:
    """The point with the least weighted squared distance to the values, and that distance's mean.

    The values lie within one period; the mean may lie up to a period above them.
    """
    values = read_only(np.ascontiguousarray(values))
    weights = np.ones(len(values)) if weights is None else np.array(weights)
    mean = values[weights.argmax()]  # so that a constant column has exactly no variance
    if period < math.inf and np.ptp(values) >= period / 2:
        rows = Rows(values[:, None], np.zeros(len(values), np.int64), weights)
        circle = Circles(
            np.zeros((1, 1), np.int64), values.min(keepdims=True), np.full(1, period, float)
        )
        mean = means_on_circles(rows, circle, Workers(1, 0))[0]
    mean += _moments_about(values, float(period), weights, mean)[0]
    return float(mean), _moments_about(values, float(period), weights, mean)[1]


def means_on_circles(rows: Rows, circles: Circles, workers: Workers) -> Floats:
    """The mean of each circle, which needs some weight. It may lie up to a period too high."""
    axes = np.nonzero(circles.numbers >= 0)[1]
    low, periods = circles.low[axes], circles.periods[axes]
    binning = _Binning.of(circles, len(axes), rows.points.size)
    n_bins, merged = binning.n_bins, []
    is_open = np.ones((len(axes), n_bins), np.bool_)
    if n_bins > 1:
        weights, offsets = _histograms(rows, binning, len(axes), workers)
        _, costs, bounds = cuts_of_bins(np.arange(n_bins) / n_bins, weights, offsets)
        is_open = bounds < costs.min(axis=1, keepdims=True) + 1e-13
        numbers, bins = closed = np.nonzero(~is_open & (weights > 0))
        turns = bins / n_bins + offsets[closed] / weights[closed]
        merged = [(numbers, low[numbers] + turns * periods[numbers], weights[closed])]
    is_taken = np.append(is_open, np.zeros(n_bins, np.bool_))

    def take_open(start: int, stop: int) -> tuple[Integers, Floats, Floats]:
        part = rows.part(start, stop)
        places = np.empty(part.points.size, np.int64)
        places = places[: _take_open(part, binning, is_taken, places)]
        row, axis = np.divmod(places, len(circles.periods))
        return circles.numbers[part.labels[row], axis], part.points.take(places), part.weights[row]

    parts = merged + workers.over_rows("Averaging", take_open, len(rows.points))
    numbers, values, weights = map(np.concatenate, zip(*parts, strict=True))
    # Values that this key confuses are too close together for the best cut to lie between them.
    order = np.argsort(2 * numbers + (values - low[numbers]) / periods[numbers])
    means, stops = np.empty(len(axes)), np.bincount(numbers).cumsum()
    _means_of_ordered(values[order], weights[order], stops, periods, means)
    return means


def cuts_of_bins(edges: Floats, weights: Floats, offsets: Floats) -> tuple[Floats, Floats, Floats]:
    """Per bin: the mean and the cost of a cut at its end, and the least cost of one inside.

    Bins lie along the last axis, and `offsets` sum the weighted turns from their lower `edges`.
    """
    total = weights.sum(axis=-1, keepdims=True)
    shares, offsets = weights / total, offsets / total
    turns, moved = offsets + shares * edges, shares.cumsum(axis=-1)
    mean = turns.sum(axis=-1, keepdims=True)
    costs = 2 * np.cumsum(turns - shares * mean, axis=-1) + moved * (1 - moved)
    # A cut within a bin does no better than if all the bin's weight lay on its lower edge.
    return mean + moved, costs, costs - 2 * offsets


class _Binning(NamedTuple):
    """Bins are counted through all circles. A last, spare circle takes the values of no other."""

    n_bins: int  # per circle
    first_bins: Integers  # per axis and group, with a first column for rows of no group
    low: Floats
    densities: Floats  # per axis, bins per unit of length

    @classmethod
    def of(cls, circles: Circles, n_circles: int, n_values: int) -> "_Binning":
        in_all = max(n_values // 64, min(n_values // 6, 4096))  # every chunk has bins of its own
        n_bins = min(in_all // circles.numbers.size or 1, _MOST_BINS)
        n_bins = n_bins if circles.periods.min() > 1e-300 else 1
        numbers = np.vstack([np.full(len(circles.low), -1), circles.numbers]) % (n_circles + 1)
        densities = n_bins / circles.periods if n_bins > 1 else np.zeros(len(circles.low))
        return cls(
            n_bins, np.array(numbers.T * n_bins, np.uint64, order="C"), circles.low, densities
        )


def _histograms(
    rows: Rows, binning: _Binning, n_circles: int, workers: Workers
) -> tuple[Floats, Floats]:
    """Per circle and bin, the weights and the offsets that `cuts_of_bins` takes."""

    def fill(start: int, stop: int) -> Floats:
        sums = np.zeros(((n_circles + 1) * binning.n_bins, 2))
        scratch = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK)
        _fill_bins(rows.part(start, stop), binning, *scratch, sums)
        return sums

    sums = np.sum(workers.over_rows("Averaging", fill, len(rows.points)), axis=0)
    weights, offsets = sums.T.reshape(2, n_circles + 1, -1)[:, :-1]
    return weights, offsets / binning.n_bins


@kernel
def _fill_bins(
    rows: Rows, binning: _Binning, bins: Integers, offsets: Floats, sums: Floats
) -> None:
    for first in range(0, len(rows.points), _BLOCK):
        weights = rows.weights[first : first + _BLOCK]
        for axis in range(len(binning.low)):
            # Two loops, because a store whose address is late holds up all the loads after it.
            for index in range(len(weights)):
                bins[index], offsets[index] = _locate(rows, binning, first + index, axis)
            for index in range(len(weights)):
                sums[bins[index], 0] += weights[index]
                sums[bins[index], 1] += weights[index] * offsets[index]


@kernel
def _take_open(rows: Rows, binning: _Binning, is_open: Flags, places: Integers) -> int:
    """List the places, among all the rows' values, of those in open bins. Return their count."""
    count, (n_rows, n_axes) = 0, rows.points.shape
    for first in range(0, n_rows, _BLOCK):
        for axis in range(n_axes):
            for row in range(first, min(first + _BLOCK, n_rows)):
                if is_open[_locate(rows, binning, row, axis)[0]]:
                    places[count] = row * n_axes + axis
                    count += 1
    return count


@inline
def _locate(rows: Rows, binning: _Binning, row: int, axis: int) -> tuple[Any, float]:
    """A value's bin, and how many bins it lies above that one's lower edge."""
    at = np.uint64(row)  # an unsigned index needs no test of its sign
    place = (rows.points[at, axis] - binning.low[axis]) * binning.densities[axis]
    number = np.uint32(place if place < binning.n_bins - 1 else binning.n_bins - 1.0)
    group = np.uint64(max(rows.labels[at], -1) + 1)
    return binning.first_bins[axis, group] + number, place - number


@kernel
def _means_of_ordered(
    values: Floats, weights: Floats, stops: Integers, periods: Floats, means: Floats
) -> None:
    for circle in range(len(means)):
        own = slice(stops[circle - 1] if circle else 0, stops[circle])
        means[circle] = _mean_of_ordered(values[own], periods[circle], weights[own])


@inline
def _mean_of_ordered(values: Floats, period: float, weights: Floats) -> float:
    heaviest, weight = 0, 0.0
    for index in range(len(values)):
        heaviest = index if weights[index] > weights[heaviest] else heaviest
        weight += weights[index]
    cut = _best_cut(values, period, weights, weight)
    # Measured from one of the values, so that copies of it have exactly it as their mean.
    anchor, lift, pull = values[heaviest], period if heaviest < cut else 0.0, 0.0
    for index in range(len(values)):
        pull += weights[index] * (
            values[index] - anchor + ((period if index < cut else 0.0) - lift)
        )
    mean = anchor + pull / weight
    return float(mean + (period if mean < values[0] and lift else 0.0))


@inline
def _best_cut(ordered: Floats, period: float, weights: Floats, weight: float) -> int:
    """How many of the lowest values to move up a period for the least variance."""
    # Equal values are weighed together, or their rounding errors would add up and decide ties.
    mean = held = 0.0
    for index in range(len(ordered)):
        held += weights[index]
        if index + 1 == len(ordered) or ordered[index + 1] != ordered[index]:
            mean, held = mean + held / weight * ((ordered[index] - ordered[0]) / period), 0.0
    best, least, moved, pull = 0, 0.0, 0.0, 0.0
    for index in range(len(ordered) - 1):
        held += weights[index]
        if ordered[index + 1] != ordered[index]:
            share, held = held / weight, 0.0
            moved += share
            pull += share * ((ordered[index] - ordered[0]) / period - mean)
            change = 2 * pull + moved * (1 - moved)
            if change < least - CUT_TIE:
                best, least = index + 1, change
    return best


@kernel
def _moments_about(
    values: Floats, period: float, weights: Floats, center: float
) -> tuple[float, float]:
    """The mean and the variance of the shortest ways from a centre."""
    weight = first = second = 0.0
    for index in range(len(values)):
        way = shortest_way(values[index] - center, period)
        weight = add_in_any_order(weight, weights[index])
        first = add_in_any_order(first, weights[index] * way)
        second = add_in_any_order(second, weights[index] * way * way)
    return first / weight, max(second / weight - (first / weight) ** 2, 0.0)
