"""The evidence behind a suggested eps or k."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

if TYPE_CHECKING:
    from periclust.algorithms.choosing.eps import EpsSuggestion
    from periclust.algorithms.choosing.k import KSuggestion

_CHOICE = "tab:red"
_MOST_EPS_SHOWN = 10  # far outliers run off the top, so that the knee stays visible


def knee(suggestion: "EpsSuggestion", *, ax: Axes | None = None) -> Figure:
    """Draw the sorted k-distances of `suggest_eps`, with a line at its eps.

    >>> from periclust import suggest_eps
    >>> knee(suggest_eps([[0], [1], [2], [3], [9]], 2)).axes[0].get_ylabel()
    'k-distance (min_samples 2)'
    """
    ax = ax or Figure(figsize=(7, 4), layout="constrained").add_subplot()
    curve, eps = suggestion.curve, suggestion.eps
    ax.plot(np.linspace(0, 1, len(curve)), curve)
    verdict = "" if suggestion.clear else " (no knee)"
    ax.axhline(eps, color=_CHOICE, linestyle="--", label=f"eps {eps:g}{verdict}")
    ax.set_ylim(0, 1.05 * np.clip(curve[-1], eps, _MOST_EPS_SHOWN * eps))
    ax.set(
        xlabel="Points, densest first", ylabel=f"k-distance (min_samples {suggestion.min_samples})"
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="upper left", frameon=False)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def scores(suggestion: "KSuggestion") -> Figure:
    """Draw the silhouette and the inertia of each k of `suggest_k`, with a line at its choice."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = {"Silhouette": suggestion.silhouette, "Inertia": suggestion.inertia}
    for ax, (name, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        ax.plot(suggestion.ks, values, marker="o")
        ax.axvline(suggestion.k, color=_CHOICE, linestyle="--", label=f"k {suggestion.k}")
        ax.set(xlabel="Clusters", ylabel=name)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.axes[-1].legend(frameon=False)
    return figure
