"""The evidence behind a suggested eps or k."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from periclust.plot import canvas

if TYPE_CHECKING:
    from periclust.algorithms.choosing.eps import EpsSuggestion
    from periclust.algorithms.choosing.k import KSuggestion

_CHOICE, _COUNT = "tab:red", "tab:green"
_ABOVE: dict[str, Any] = {
    "loc": "lower center",
    "bbox_to_anchor": (0.5, 1),
    "ncols": 3,
    "frameon": False,
}
_MOST_EPS_SHOWN = 10  # far outliers run off the top, so that the knee stays visible
# The sweep is shown to this multiple of the eps that leaves only one cluster and a few outliers.
_ROOM_AFTER, _OUTLIER_SHARE = 3, 0.05


def knee(suggestion: "EpsSuggestion", *, ax: Axes | None = None) -> Figure:
    """Draw the sorted k-distances of `suggest_eps`.

    Parameters
    ----------
    suggestion : EpsSuggestion
        What `suggest_eps` returned.
    ax : Axes, optional
        Where to draw; by default in a new figure, beside the `sweep`.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The picture, for `save` or a notebook.

    Examples
    --------
    >>> from periclust import suggest_eps
    >>> knee(suggest_eps([[0], [1], [2], [3], [9]], 2)).axes[0].get_ylabel()
    'k-distance (min_samples 2)'
    """
    if ax is None:
        ax, beside = canvas.Figure(figsize=(11, 4), layout="constrained").subplots(1, 2)
        sweep(suggestion, ax=beside)
    curve, eps = suggestion.curve, suggestion.eps
    shares = np.linspace(0, 1, len(curve))
    ax.plot(shares, curve)
    ax.axhline(eps, color=_CHOICE, linestyle="--", label=_caption("eps", eps, suggestion.clear))
    ax.scatter(shares[curve.searchsorted(suggestion.knee)], suggestion.knee, label="Knee")
    ax.set_ylim(0, 1.05 * np.clip(curve[-1], eps, _MOST_EPS_SHOWN * eps))
    ax.set(
        xlabel="Points, densest first", ylabel=f"k-distance (min_samples {suggestion.min_samples})"
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(**_ABOVE)
    return canvas.figure_of(ax)


def sweep(suggestion: "EpsSuggestion", *, ax: Axes | None = None) -> Figure:
    """Draw what DBSCAN finds at each eps: the clusters, the largest one's share, and the noise.

    Parameters
    ----------
    suggestion : EpsSuggestion
        What `suggest_eps` returned.
    ax : Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The picture, for `save` or a notebook.

    Examples
    --------
    >>> from periclust import suggest_eps
    >>> sweep(suggest_eps([[0], [1], [2], [3], [9]], 2)).axes[0].get_xlabel()
    'eps'
    """
    ax = ax or canvas.Figure(figsize=(7, 4), layout="constrained").add_subplot()
    found, counts = suggestion.sweep, ax.twinx()
    style: dict[str, Any] = {"drawstyle": "steps-post", "marker": "." * (len(found.eps) < 20)}
    lines = [
        *ax.plot(found.eps, found.largest_share, label="Largest cluster", **style),
        *ax.plot(found.eps, found.noise_share, color="0.55", label="Noise", **style),
        *counts.plot(found.eps, found.clusters, color=_COUNT, label="Clusters", **style),
    ]
    ax.axvline(suggestion.eps, color=_CHOICE, linestyle="--")
    ax.set(xscale="log", xlabel="eps", ylabel="Share of points", ylim=(-0.03, 1.03))
    is_open = (found.clusters > 1) | (found.noise_share > _OUTLIER_SHARE)
    if (end := _ROOM_AFTER * found.eps[is_open].max(initial=suggestion.eps)) < found.eps[-1]:
        ax.set_xlim(found.eps[0] / 1.1, end)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    counts.set(yscale="log", ylim=(0.9, 1.2 * max(found.clusters.max(), 3)))
    counts.set_ylabel("Clusters", color=_COUNT)
    for axis in (ax.xaxis, counts.yaxis):
        canvas.plain_log_ticks(axis, is_narrow=np.divide(*axis.get_view_interval()) > 1 / 300)
    ax.legend(handles=lines, **_ABOVE)
    return canvas.figure_of(ax)


def scores(suggestion: "KSuggestion") -> Figure:
    """Draw the silhouette and the inertia of each k of `suggest_k`, with a line at its choice.

    Parameters
    ----------
    suggestion : KSuggestion
        What `suggest_k` returned.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The picture, for `save` or a notebook.

    Examples
    --------
    >>> from periclust import suggest_k
    >>> figure = scores(suggest_k([[23], [0], [1], [7], [8], [15], [16]], box=24))
    >>> [ax.get_ylabel() for ax in figure.axes]
    ['Silhouette', 'Inertia']
    """
    figure = canvas.Figure(figsize=(9, 3.6), layout="constrained")
    panels = {"Silhouette": suggestion.silhouette, "Inertia": suggestion.inertia}
    for ax, (name, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        ax.plot(suggestion.ks, values, marker="o")
        label = _caption("k", suggestion.k, suggestion.clear)
        ax.axvline(suggestion.k, color=_CHOICE, linestyle="--", label=label)
        ax.set(xlabel="Clusters", ylabel=name)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.axes[-1].legend(frameon=False)
    return figure


def _caption(name: str, value: float, is_clear: bool) -> str:
    return f"{name} {value:g}{'' if is_clear else ' (a guess)'}"
