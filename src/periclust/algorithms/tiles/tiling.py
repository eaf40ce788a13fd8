"""Cuts space into tiles that hold equal numbers of points, and deals the points out to them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from periclust.algorithms.tiles.halos import TileAxes
from periclust.runtime.arrays import Flags, Floats, Integers

# A cut is not made if one side, with its halo, would keep more than this share of the points.
MAX_KEPT_SHARE = 0.9


class _Cut(NamedTuple):
    """Each side is another cut or the number of a tile."""

    axis: int
    edges: tuple[float, float, float]  # the start of the lower side, the cut, and the upper's end
    sides: "tuple[_Cut | int, ...]" = ()

    def halos(self, axes: TileAxes, along: Floats) -> Iterator[Flags]:
        """For each side, which of the positions lie in it or in its halo."""
        period = axes.periods[self.axis]
        for side in (0, 1):
            width = axes.halo_width(self.axis, *self.edges[side : side + 2])
            low, high = self.edges[side] - width, self.edges[side + 1] + width
            is_near = (along >= low) & (along <= high)
            if period < np.inf:
                is_near |= (along <= high - period) | (along >= low + period)
            yield is_near


class Tiling(NamedTuple):
    axes: TileAxes
    root: _Cut | int
    loads: list[float]  # per tile, an estimate of its points, halo included

    @classmethod
    def fit(cls, axes: TileAxes, sample: Floats, counts: Floats, n_tiles: int) -> "Tiling":
        """Up to `n_tiles` tiles, from coordinates that stand for `counts` points each."""
        positions, loads = axes.positions(sample), list[float]()

        def split(near: Integers, own: Integers, bounds: Floats, n_tiles: int) -> _Cut | int:
            load, n_lower = counts[near].sum(), n_tiles // 2
            options = []
            for axis in range(len(positions)) if n_lower else ():
                at = _quantile(positions[axis, own], counts[own], n_lower / n_tiles)
                if at is not None:
                    cut = _Cut(axis, (bounds[0, axis], at, bounds[1, axis]))
                    sides = [near[kept] for kept in cut.halos(axes, positions[axis, near])]
                    # Among cuts that cost the same, the widest axis keeps tiles compact.
                    width = np.ptp(positions[axis, own]) / axes.reach[axis]
                    options.append((max(counts[side].sum() for side in sides), -width, cut, sides))
            best = min(options, key=lambda option: option[:2], default=None)
            if best is None or best[0] > MAX_KEPT_SHARE * load:
                loads.append(load)
                return len(loads) - 1
            _, _, cut, (lower, upper) = best
            below, above = bounds.copy(), bounds.copy()
            below[1, cut.axis] = above[0, cut.axis] = cut.edges[1]
            is_below = positions[cut.axis, own] < cut.edges[1]
            return cut._replace(
                sides=(
                    split(lower, own[is_below], below, n_lower),
                    split(upper, own[~is_below], above, n_tiles - n_lower),
                )
            )

        everyone, bounds = np.arange(len(sample)), np.array([axes.low, axes.high])
        return cls(axes, split(everyone, everyone, bounds, n_tiles), loads)

    def assign(self, coordinates: Floats) -> tuple[dict[int, Integers], Integers]:
        """The rising rows that each tile needs, halo included, and each row's own tile."""
        positions, homes = self.axes.positions(coordinates), np.empty(len(coordinates), np.int32)
        by_tile, waiting = {}, [(self.root, np.arange(len(homes)), np.ones(len(homes), bool))]
        while waiting:
            node, rows, is_own = waiting.pop()
            if isinstance(node, int):
                by_tile[node], homes[rows[is_own]] = rows, node
                continue
            along = positions[node.axis].take(rows)
            is_below, halos = along < node.edges[1], node.halos(self.axes, along)
            for side, is_in, is_near in zip(node.sides, (is_below, ~is_below), halos, strict=True):
                if len(kept := np.flatnonzero(is_near | is_in)):
                    waiting.append((side, rows.take(kept), (is_own & is_in).take(kept)))
        return by_tile, homes


def _quantile(values: Floats, counts: Floats, share: float) -> float | None:
    """The value that comes closest to having that share below it, unless all are equal."""
    distinct, which = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return None
    below = np.bincount(which, counts).cumsum()
    return float(distinct[1 + np.abs(below[:-1] - share * below[-1]).argmin()])
