"""HDBSCAN's hierarchy of clusters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from periclust.algorithms.hdbscan.predicting import Fitted
from periclust.errors import InputError
from periclust.plot import canvas
from periclust.plot.groups import GREY, colour_of_each
from periclust.runtime.arrays import Floats, Integers

_MOST_CHOSEN, _MOST_NAMED, _STEPS = 40, 20, 100
_LEAST_SHARE = 0.005  # of the rows, for a branch that leads to none of those
_GAP = 0.15  # around a lone branch, as a share of the rows; less among many


def hierarchy(model: Any, *, ax: Axes | None = None) -> Figure:
    """Draw how HDBSCAN's clusters split and shrink as the distance falls.

    A branch is as wide as its cluster has rows. The chosen clusters have the colours of
    `clusters`; the others are grey. Of many small branches, only those of the largest 40
    clusters are drawn.

    Parameters
    ----------
    model : HDBSCAN
        Fitted.
    ax : Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The picture, for `save` or a notebook.

    Examples
    --------
    >>> from periclust import HDBSCAN
    >>> model = HDBSCAN(3, 2, box=24).fit([[23.8], [23.9], [0.1], [9], [11], [13]])
    >>> [text.get_text() for text in hierarchy(model).axes[0].texts]
    ['0', '1']
    """
    if not isinstance(fitted := getattr(model, "_rebuilt", None), Fitted):
        raise InputError(f"hierarchy draws a fitted HDBSCAN, not {model!r}")
    return draw(fitted, ax)


def draw(fitted: Fitted, ax: Axes | None = None) -> Figure:
    parents, bottoms, tops, homes, entries = fitted.hierarchy
    masses = np.ones(len(homes)) if fitted.linkage.masses is None else fitted.linkage.masses
    sizes, labels = _sizes_and_labels(parents, homes, masses, fitted.labels)
    chosen = np.flatnonzero((labels >= 0) & (np.append(labels, -1)[parents] < 0))
    chosen = chosen[np.argsort(-sizes[chosen], kind="stable")[:_MOST_CHOSEN]]
    is_drawn = sizes >= _LEAST_SHARE * sizes[-1]
    for tip in chosen.tolist():
        branch = tip
        while not is_drawn[branch]:
            is_drawn[branch], branch = True, parents[branch]
    middles = _middles(parents, sizes, is_drawn)
    positive = entries[entries > 0] if entries.any() else np.ones(1)
    lowest, highest = positive.min() / 1.3, 1.3 * max(positive.max(), bottoms[-1])
    bottoms, tops = bottoms.clip(lowest, highest), tops.clip(lowest, highest)

    ax = ax or canvas.Figure(figsize=(9, 5), layout="constrained").add_subplot()
    colours, by_home = colour_of_each(fitted.labels) | {-1: GREY[0]}, homes.argsort()
    starts = np.append(0, np.bincount(homes, minlength=len(sizes)).cumsum())
    drawn, outlines = np.flatnonzero(is_drawn), []
    for branch in drawn.tolist():
        rows = by_home[starts[branch] : starts[branch + 1]]
        levels = np.geomspace(bottoms[branch], tops[branch], _STEPS)
        joined = np.bincount(
            levels.searchsorted(entries[rows] / (1 + 1e-9)), masses[rows], _STEPS + 1
        )
        halves = (sizes[branch] - masses[rows].sum() + joined.cumsum()[:_STEPS]) / 2
        sides = middles[branch] + np.append(-halves, halves[::-1])
        outlines.append(np.column_stack([sides, np.append(levels, levels[::-1])]))
    fills = [colours[label] for label in labels[drawn]]
    ax.set_yscale("log")
    ax.add_collection(PolyCollection(outlines, color=fills, linewidth=0.5))
    forks = drawn[:-1][np.bincount(parents[drawn[:-1]])[parents[drawn[:-1]]] > 1]
    ax.hlines(tops[forks], middles[forks], middles[parents[forks]], "#555555", linewidth=0.5)
    ax.autoscale_view()
    for branch in chosen[:_MOST_NAMED].tolist():
        place = middles[branch], np.sqrt(bottoms[branch] * tops[branch])
        frame = {"boxstyle": "round,pad=0.2", "facecolor": "white", "linewidth": 0.5}
        ax.text(*place, str(labels[branch]), ha="center", va="center", size="small", bbox=frame)
    note = "; small branches are left out" * (not is_drawn.all())
    ax.set(ylabel="mutual reachability distance", xticks=[])
    ax.set_xlabel(f"width shows rows, {sizes[-1]:,.0f} in all{note}")
    canvas.plain_log_ticks(ax.yaxis, is_narrow=highest < 1000 * lowest)
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    return canvas.figure_of(ax)


def _sizes_and_labels(
    parents: Integers, homes: Integers, masses: Floats, row_labels: Integers
) -> tuple[Floats, Integers]:
    """Per branch, its rows with those of its children, and the one label among them, or -1."""
    sizes = np.bincount(homes, masses, len(parents)).astype(float)
    least, most = np.full(len(parents), len(homes)), np.full(len(parents), -1)
    is_member = row_labels >= 0
    np.minimum.at(least, homes[is_member], row_labels[is_member])
    np.maximum.at(most, homes, row_labels)
    is_above = (np.bincount(homes, ~is_member, len(parents)) > 0) & (most < 0)
    for child, parent in enumerate(parents[:-1].tolist()):
        sizes[parent] += sizes[child]
        least[parent], most[parent] = (
            min(least[parent], least[child]),
            max(most[parent], most[child]),
        )
        is_above[parent] |= is_above[child]
    return sizes, np.where((least == most) & ~is_above, most, -1)


def _middles(parents: Integers, sizes: Floats, is_drawn: Any) -> Floats:
    """Each branch stands in the middle of a stretch that holds it and its children's stretches."""
    drawn = np.flatnonzero(is_drawn).tolist()
    n_tips = len(np.setdiff1d(drawn, parents[drawn]))
    widths, below, gap = sizes.copy(), np.zeros(len(sizes)), _GAP * sizes[-1] / n_tips**0.5
    for branch in drawn:
        widths[branch] = max(sizes[branch] + gap, below[branch])
        below[parents[branch]] += widths[branch] * (parents[branch] >= 0)
    middles, free = np.zeros(len(sizes)), -below / 2
    for branch in drawn[-2::-1]:
        parent = parents[branch]
        middles[branch] = middles[parent] + free[parent] + widths[branch] / 2
        free[parent] += widths[branch]
    return middles
