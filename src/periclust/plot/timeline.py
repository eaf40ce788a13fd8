"""How clusters change over a run."""

import math
from typing import Any

import numpy as np
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import ArrayLike

from periclust.plot.canvas import Figure

_BIN_RATIO = 1.5
_FEWEST_FITTED = 4  # members; fewer have no shape to speak of


def history(
    times: ArrayLike,
    n_clusters: ArrayLike,
    largest: ArrayLike,
    sizes: ArrayLike,
    per_frame: ArrayLike,
    *,
    radii: ArrayLike | None = None,
    time_label: str = "frame",
    members: str = "points",
) -> Figure:
    """Clusters over time, the distribution of their sizes, and their radius against size.

    Parameters
    ----------
    times : array of shape (n_frames,)
        The time or the number of each frame.
    n_clusters : array of shape (n_frames,)
        How many clusters it has.
    largest : array of shape (n_frames,)
        The size of its largest.
    sizes : array of shape (n_sizes,)
        Each size that occurs.
    per_frame : array of shape (n_sizes,)
        How many clusters of that size a frame has on average.
    radii : array of shape (n_sizes,), optional
        The mean radius of gyration at that size; NaN where there is none.
    time_label : str, default="frame"
        The label of the axis of time.
    members : str, default="points"
        What sizes count.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The picture, for `save` or a notebook.

    Examples
    --------
    >>> figure = history([0, 1], [2, 1], [4, 32], [4, 32], [1.0, 0.5], radii=[1.0, 2.0])
    >>> figure.axes[-1].get_legend().texts[0].get_text()
    'slope 0.33'
    """
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    mosaic: Any = [["count", "sizes"], ["largest", "sizes" if radii is None else "radii"]]
    axes = figure.subplot_mosaic(mosaic, width_ratios=[3, 2])
    marker = "o" if np.size(times) <= 60 else ""
    curves = {"count": (n_clusters, "clusters"), "largest": (largest, f"largest ({members})")}
    for name, (values, label) in curves.items():
        axes[name].plot(times, values, marker=marker, markersize=3.5, linewidth=1.2)
        axes[name].set(ylabel=label, ylim=(0, 1.08 * max(np.asarray(values).max(), 1)))
        axes[name].yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes["count"].sharex(axes["largest"])
    axes["count"].tick_params(labelbottom=False)
    axes["largest"].set_xlabel(time_label)

    sizes, per_frame = np.asarray(sizes, np.int64), np.asarray(per_frame, float)
    axes["sizes"].set(xlabel=f"size ({members})", ylabel="clusters per frame and size")
    if sizes.size:
        bins, widths = _log_bins(sizes)
        density = np.bincount(bins, per_frame) / widths
        _on_log_axes(axes["sizes"], _bin_means(sizes, bins, per_frame), density[density > 0])
    if radii is not None:
        axes["radii"].set(xlabel=f"size ({members})", ylabel="radius of gyration")
        if (is_known := np.asarray(radii, float) > 0).any():
            _draw_radii(
                axes["radii"], *(np.asarray(a)[is_known] for a in (sizes, radii, per_frame))
            )
    for ax in axes.values():
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    return figure


def _log_bins(sizes: Any) -> tuple[Any, Any]:
    """The bin of each size, and how many whole numbers each bin holds."""
    edges = np.unique(np.ceil(_BIN_RATIO ** np.arange(math.log(sizes.max(), _BIN_RATIO) + 3)))
    bins = edges.searchsorted(sizes, "right") - 1
    return bins, np.diff(edges)[: bins.max() + 1]


def _bin_means(values: Any, bins: Any, weights: Any) -> Any:
    """Geometric, so that a power law stays one; for the bins that are not empty."""
    totals = np.bincount(bins, weights)
    return np.exp(np.bincount(bins, weights * np.log(values))[totals > 0] / totals[totals > 0])


def _on_log_axes(ax: Any, x: Any, y: Any) -> None:
    ax.loglog(x, y, "o", markersize=3.5)
    ax.xaxis.set_minor_formatter(LogFormatter())
    ax.xaxis.set_major_formatter("{x:,.0f}")


def _draw_radii(ax: Any, sizes: Any, radii: Any, weights: Any) -> None:
    x, y = (_bin_means(values, _log_bins(sizes)[0], weights) for values in (sizes, radii))
    _on_log_axes(ax, x, y)
    if (is_fitted := x > _FEWEST_FITTED - 0.5).sum() > 1:
        x, (slope, offset) = x[is_fitted], np.polyfit(np.log(x[is_fitted]), np.log(y[is_fitted]), 1)
        ax.plot(x, np.exp(offset) * x**slope, linewidth=1.2, label=f"slope {slope:.2f}")
        ax.legend(frameon=False)
