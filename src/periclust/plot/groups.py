"""Sorts rows into the groups that a picture tells apart: large clusters, small ones and noise."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array

from periclust.runtime.arrays import Floats, Integers

# Paul Tol's "muted" scheme, which stays distinct under the common kinds of colour blindness.
STRONG = to_rgba_array(
    ["#332288", "#CC6677", "#44AA99", "#DDCC77", "#882255", "#88CCEE", "#117733", "#AA4499"]
)
PALE = 0.45 + 0.55 * STRONG
GREY = to_rgba_array("#BEBEBE")

# A row's group is an index into COLOURS.
COLOURS = np.vstack([STRONG, PALE, GREY])
FIRST_PALE = len(STRONG)
NOISE = len(COLOURS) - 1

_LEAST_DRAWN = 200  # rows of a group that survive thinning, so that no colour vanishes


class ColourGroups(NamedTuple):
    of_row: Integers
    legend: dict[str, Floats]  # text -> the colours that it explains


def group_rows(labels: Integers) -> ColourGroups:
    """The largest clusters get a strong colour each; the others take turns at the pale ones."""
    values, sizes = np.unique(labels, return_counts=True)
    is_cluster = values >= 0
    by_size = np.flatnonzero(is_cluster)[np.argsort(-sizes[is_cluster], kind="stable")]
    large, small = by_size[:FIRST_PALE], by_size[FIRST_PALE:]

    group = np.full(len(values), NOISE, dtype=np.int8)
    group[large] = np.arange(len(large))
    group[small] = FIRST_PALE + np.arange(len(small)) % len(PALE)

    legend = {f"cluster {values[i]} ({sizes[i]:,})": COLOURS[[group[i]]] for i in large}
    if len(small):
        legend[f"{len(small):,} smaller ({sizes[small].sum():,})"] = PALE[: min(3, len(small))]
    if not is_cluster.all():
        legend[f"noise ({sizes[~is_cluster].sum():,})"] = GREY
    return ColourGroups(group[np.searchsorted(values, labels)], legend)


def colour_of_each(labels: Integers) -> dict[int, Floats]:
    """By label, as `group_rows` colours them."""
    values, first_rows = np.unique(labels, return_index=True)
    return dict(zip(values.tolist(), COLOURS[group_rows(labels).of_row[first_rows]], strict=True))


def thin(groups: Integers, limit: int) -> Integers:
    """About `limit` random rows, the same on every call, in drawing order."""
    sizes = np.bincount(groups).clip(min=1)
    chance = np.maximum(limit / len(groups), _LEAST_DRAWN / sizes)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(groups)) < chance[groups])
    # Noise at the bottom, then the pale clusters, then the strong ones from the largest on.
    layers = np.where(groups[rows] < FIRST_PALE, groups[rows], -groups[rows])
    return rows[np.argsort(layers, kind="stable")]
