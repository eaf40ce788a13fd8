"""How clusters change over a run."""

import numpy as np
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import ArrayLike

from periclust.plot.canvas import Figure


def history(
    times: ArrayLike,
    n_clusters: ArrayLike,
    largest: ArrayLike,
    sizes: ArrayLike,
    per_frame: ArrayLike,
    *,
    time_label: str = "frame",
    members: str = "points",
) -> Figure:
    """The number of clusters and the largest size over time, and how often each size occurs."""
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    axes = figure.subplot_mosaic([["count", "sizes"], ["largest", "sizes"]], width_ratios=[3, 2])
    marker = "o" if np.size(times) <= 60 else ""
    curves = {"count": (n_clusters, "clusters"), "largest": (largest, f"largest ({members})")}
    for name, (values, label) in curves.items():
        axes[name].plot(times, values, marker=marker, markersize=3.5, linewidth=1.2)
        axes[name].set(ylabel=label, ylim=(0, 1.08 * max(np.asarray(values).max(), 1)))
        axes[name].yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes["count"].sharex(axes["largest"])
    axes["count"].tick_params(labelbottom=False)
    axes["largest"].set_xlabel(time_label)

    spread = axes["sizes"]
    spread.set(xlabel=f"size ({members})", ylabel="clusters per frame")
    if np.size(sizes):
        spread.loglog(sizes, per_frame, "o", markersize=3.5)
        spread.xaxis.set_minor_formatter(LogFormatter())
        spread.xaxis.set_major_formatter("{x:,.0f}")
    for ax in axes.values():
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    return figure
