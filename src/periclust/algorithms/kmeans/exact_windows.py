"""The cheapest way to put one border in each window of a cycle of sorted values.

A *slot* is a place for a border in a window; both ends count. A cluster is then the *tail* of one
window joined to the *head* of the next. Their moments are summed outwards from where they meet, so
a cost is a sum of positive terms and nothing cancels, however far apart the clusters lie.
"""

import math
from typing import NamedTuple

import numpy as np

from periclust.runtime.arrays import Flags, Floats, Integers
from periclust.runtime.jit import inline, kernel, routine
from periclust.runtime.workers import Workers

# Rows of `heads` and `tails`: squared deviations, the mean's distance from the joint, 1 / weight.
_SCATTER, _REACH, _LIGHTNESS = 0, 1, 2
# The first cuts are halved this often before each part goes to a thread.
_SPLITS = 3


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

    def slots(self, first: int) -> tuple[Integers, Integers]:
        """The lowest and highest slot of every window, going round from the `first`."""
        return np.roll(self.first_slots[:-1], -first), np.roll(self.first_slots[1:] - 1, -first)

    def borders_at(self, slots: Integers) -> Integers:
        return slots - (np.searchsorted(self.first_slots, slots, side="right") - 1)


class _Scratch(NamedTuple):
    costs: Floats  # per slot in play, the least cost up to the end of its window
    parents: Integers  # and the previous border on that way, counted from its lowest slot
    lows: Integers  # a stack of the parts that are still to be searched
    highs: Integers
    path: Integers


def best_cycle(
    windows: Windows, low: Integers, high: Integers, workers: Workers
) -> tuple[float, Integers]:
    """The least cost with each border within its `low` and `high` slots, and those borders.

    The best borders rise with the first, the *cut*, so each cut that is solved halves the rest.
    """
    parts, found = [(low, high)], []

    def solve(parts: list[tuple[Integers, Integers]]) -> list[tuple[float, Integers]]:
        return workers.map(
            "Solving", lambda i, _: _solve(windows, *parts[i], workers), len(parts), 1
        )

    for _ in range(_SPLITS):
        cuts = [(low[0] + high[0]) // 2 for low, high in parts]
        solved = solve(
            [
                (_cut(low, cut), _cut(high, cut))
                for (low, high), cut in zip(parts, cuts, strict=True)
            ]
        )
        found += solved
        halves = []
        for (low, high), (_, path) in zip(parts, solved, strict=True):
            halves += [(low, _cut(path, path[0] - 1)), (_cut(path, path[0] + 1), high)]
        parts = [(low, high) for low, high in halves if low[0] <= high[0]]
    return min(found + solve(parts), key=lambda cost_and_path: cost_and_path[0])


def _cut(slots: Integers, cut: int) -> Integers:
    return np.append(cut, slots[1:])


def _solve(
    windows: Windows, low: Integers, high: Integers, workers: Workers
) -> tuple[float, Integers]:
    n_slots = int((high - low + 1)[1:].sum()) + 2
    lows, highs = np.empty((2, int(high[0] - low[0]).bit_length() + 2, len(low)), np.int64)
    lows[0], highs[0] = low, high
    scratch = _Scratch(np.empty(n_slots), np.empty(n_slots, np.int32), lows, highs, low.copy())
    best = low.copy()
    return _search_cuts(windows, scratch, best, workers.cancelled), best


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
def _search_cuts(windows: Windows, scratch: _Scratch, best: Integers, cancelled: Flags) -> float:
    """Solve every cut of the part on the stack, middle first, and leave the winner in `best`."""
    lows, highs, path = scratch.lows, scratch.highs, scratch.path
    least, top = math.inf, 0
    while top >= 0 and not cancelled[0]:
        if lows[top, 0] > highs[top, 0]:
            top -= 1
            continue
        cut = (lows[top, 0] + highs[top, 0]) // 2
        cost = _best_path(windows, scratch, cut, lows[top], highs[top])
        for border in range(len(path)):
            if cost < least:
                best[border] = path[border]
            lows[top + 1, border] = lows[top, border]
            lows[top, border] = highs[top + 1, border] = path[border]
        least = min(least, cost)
        lows[top, 0], highs[top + 1, 0] = cut + 1, cut - 1
        top += 1
    return least


@routine
def _best_path(
    windows: Windows, scratch: _Scratch, cut: int, low: Integers, high: Integers
) -> float:
    """Dynamic programming from the cut, through one window after another, back to the cut."""
    n_borders = len(low)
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
        scratch.path[border] = low[border] + place
    scratch.path[0] = cut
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
