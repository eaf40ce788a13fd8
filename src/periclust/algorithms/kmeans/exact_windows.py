"""The cheapest way to put one border in each window of a cycle of sorted values.

A *slot* is a place for a border in a window; both ends count. A cluster is then the *tail* of one
window joined to the *head* of the next. Their moments are summed outwards from where they meet, so
a cost is a sum of positive terms and nothing cancels, however far apart the clusters lie.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.workers import Workers

# Rows of `heads` and `tails`: squared deviations, the mean's distance from the joint, 1 / weight.
_SCATTER, _REACH, _LIGHTNESS = 0, 1, 2


class Windows(NamedTuple):
    first_slots: Integers  # per window, and then the number of slots
    heads: Floats  # per slot, the moments of the window's values before it
    tails: Floats  # and of those after it

    @classmethod
    def between(
        cls, borders: Integers, gaps: Floats, weights: Floats, workers: Workers
    ) -> "Windows":
        """The runs that start at `borders`. `gaps[i]` leads from value i to the next."""
        heads, tails = np.empty((2, 3, len(weights) + len(borders)))
        windows = cls(np.empty(len(borders) + 1, np.int64), heads, tails)
        windows.move_to(borders, gaps, weights, workers)
        return windows

    def move_to(self, borders: Integers, gaps: Floats, weights: Floats, workers: Workers) -> None:
        self.first_slots[:] = np.append(borders, len(weights)) + np.arange(len(borders) + 1)
        workers.map("Summing", lambda side, _: _sum_moments(self, gaps, weights, side == 0), 2, 1)

    @property
    def borders(self) -> Integers:
        return self.first_slots[:-1] - np.arange(len(self.first_slots) - 1)

    def slots(self, first: int) -> tuple[Integers, Integers]:
        """The lowest and highest slot of every window, as rows, going round from the `first`."""
        order = (first + np.arange(len(self.first_slots) - 1)[None]) % (len(self.first_slots) - 1)
        return self.first_slots[order], self.first_slots[order + 1] - 1

    def borders_at(self, slots: Integers) -> Integers:
        return slots - (np.searchsorted(self.first_slots, slots, side="right") - 1)


class _Scratch(NamedTuple):
    costs: Floats  # per slot in play, the least cost up to the end of its window
    parents: Integers  # and the previous border on that way, counted from its lowest slot


def best_paths(
    windows: Windows, cuts: Integers, lows: Integers, highs: Integers, workers: Workers
) -> tuple[Floats, Integers]:
    """For each slot of the first border, the *cut*, the least cost and the slots that give it.

    The other borders stay within that cut's row of `lows` and `highs`.
    """
    costs, paths = np.empty(len(cuts)), np.empty_like(lows)
    paths[:, 0] = cuts

    def solve(start: int, stop: int) -> None:
        rows = slice(start, stop)
        n_slots = int((highs[rows, 1:] - lows[rows, 1:] + 1).sum(axis=1).max()) + 2
        scratch = _Scratch(np.empty(n_slots), np.empty(n_slots, np.int32))
        _solve_cuts(windows, scratch, lows[rows], highs[rows], paths[rows], costs[rows])

    workers.map("Solving", solve, len(cuts), workers.share(len(cuts)))
    return costs, paths


@kernel
def _sum_moments(windows: Windows, gaps: Floats, weights: Floats, is_head: bool) -> None:
    moments = windows.heads if is_head else windows.tails
    step = 1 if is_head else -1
    for window in range(len(windows.first_slots) - 1):
        low, high = windows.first_slots[window], windows.first_slots[window + 1] - 1
        slot = low if is_head else high
        moments[_SCATTER, slot], moments[_REACH, slot], moments[_LIGHTNESS, slot] = 0, 0, math.inf
        # Offsets count from the nearest value of the run itself, as the joint may be far away.
        to_joint = 0.0 if is_head or low == high else gaps[high - window - 1]
        total = moment = mean = scatter = offset = 0.0
        for count in range(high - low):
            index = slot - window - (not is_head)
            if count:
                offset += gaps[index - is_head]
            weight = weights[index]
            share = total / (total + weight)
            scatter += weight * share * (offset - mean) ** 2
            total += weight
            moment += weight * offset
            mean = moment / total
            slot += step
            moments[_SCATTER, slot] = scatter
            moments[_REACH, slot] = mean + to_joint
            moments[_LIGHTNESS, slot] = 1 / total


@kernel
def _solve_cuts(
    windows: Windows,
    scratch: _Scratch,
    lows: Integers,
    highs: Integers,
    paths: Integers,
    costs: Floats,
) -> None:
    for row in range(len(costs)):
        costs[row] = _best_path(windows, scratch, lows[row], highs[row], paths[row])


@routine
def _best_path(
    windows: Windows, scratch: _Scratch, low: Integers, high: Integers, path: Integers
) -> float:
    """Dynamic programming from the cut, through one window after another, back to the cut."""
    n_borders, cut = len(path), path[0]
    scratch.costs[0] = windows.tails[_SCATTER, cut]
    source, n_sources, start = cut, 1, 0
    for border in range(1, n_borders + 1):
        target, n_targets = cut, 1
        if border < n_borders:
            target, n_targets = low[border], high[border] - low[border] + 1
        _advance(windows, scratch, start, source, n_sources, target, n_targets)
        start += n_sources
        if border < n_borders:
            for place in range(n_targets):
                scratch.costs[start + place] += windows.tails[_SCATTER, target + place]
        source, n_sources = target, n_targets
    cost, place = scratch.costs[start], 0
    for border in range(n_borders - 1, 0, -1):
        place = scratch.parents[start + place]
        start -= high[border] - low[border] + 1
        path[border] = low[border] + place
    return cost  # type: ignore[no-any-return]


@inline
def _advance(
    windows: Windows,
    scratch: _Scratch,
    start: int,
    source: int,
    n_sources: int,
    target: int,
    n_targets: int,
) -> None:
    """Find each target's best source. That rises with the target, so neighbours bracket it."""
    heads, tails = windows.heads, windows.tails
    costs, parents = scratch.costs[start + n_sources :], scratch.parents[start + n_sources :]
    so_far, reaches = scratch.costs[start:], tails[_REACH, source:]
    lightnesses = tails[_LIGHTNESS, source:]
    stride = 1
    while 2 * stride <= n_targets:
        stride *= 2
    while stride:
        place = stride - 1
        while place < n_targets:
            first = parents[place - stride] if place >= stride else 0
            last = parents[place + stride] if place + stride < n_targets else n_sources - 1
            reach, lightness = heads[_REACH, target + place], heads[_LIGHTNESS, target + place]
            least, parent = math.inf, np.uint64(first)
            for other in range(np.uint64(first), np.uint64(last + 1)):
                apart = reaches[other] + reach
                cost = so_far[other] + apart * apart / (lightnesses[other] + lightness)
                if cost < least:
                    least, parent = cost, np.uint64(other)
            costs[place], parents[place] = least + heads[_SCATTER, target + place], parent
            place += 2 * stride
        stride //= 2
