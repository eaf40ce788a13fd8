"""The density of a table before and after its reduction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure, SubFigure
from numpy.typing import ArrayLike

from periclust.algorithms.reduction import columns
from periclust.errors import InputError
from periclust.plot.columns import first_columns, read_columns
from periclust.plot.window import Window
from periclust.runtime.arrays import Floats

_BINS = 48
_MOST_COLUMNS = 6


def reduction(
    X: Any, indices: ArrayLike, *, box: Any = None, names: Sequence[str] | None = None
) -> Figure:
    """Draw the density of all rows of `X` beside that of the rows `indices`.

    Two maps of the first two columns share one logarithmic colour scale. Below them, the first
    six columns get a histogram each. Categories are numbered, and missing values left out.

    >>> figure = reduction([[23.5], [0.5], [12.0]], [1, 2], box=24, names=["hour"])
    >>> figure.axes[0].get_xlabel()
    'hour'
    """
    values, is_category, _, own_names = columns.read_columns(X)
    values, is_gap = values.copy(), np.isnan(values)
    for column, gaps in enumerate(is_gap.T):
        if is_category[column]:
            values[:, column] = np.unique(values[:, column], return_inverse=True)[1]
        values[gaps, column] = 0 if gaps.all() else values[gaps.argmin(), column]
    X, cell, texts = read_columns(values, box, names, own_names)
    (n_rows, n_columns), indices = X.shape, np.asarray(indices)
    is_integer = indices.ndim == 1 and indices.size and indices.dtype.kind in "iu"
    if not is_integer or not 0 <= indices.min() <= indices.max() < n_rows:
        raise InputError(f"indices must be row numbers from 0 to {n_rows - 1:,}")
    points, cell = first_columns(X, cell, _MOST_COLUMNS)
    window = Window.around(points, cell)
    shown = np.where(is_gap[:, : points.shape[1]], np.nan, window.fold(points))
    tables = {f"Before: {n_rows:,} rows": shown, f"After: {len(indices):,} rows": shown[indices]}
    lows = window.origin + window.vectors.clip(max=0).sum(axis=0)
    edges = np.linspace(lows, lows + abs(window.vectors).sum(axis=0), _BINS + 1, axis=1)

    figure = Figure(figsize=(11, 7.5 if n_columns > 1 else 4), layout="constrained")
    below: Figure | SubFigure = figure
    if n_columns > 1:
        above, below = np.ravel(figure.subfigures(2, 1, height_ratios=[2, 1]))  # type: ignore[arg-type]
        _maps(above, tables, edges, texts)
    axes = below.subplots(1, shown.shape[1], sharey=True, squeeze=False)[0]
    for column, ax in enumerate(axes):
        _histograms(ax, {name: rows[:, column] for name, rows in tables.items()}, edges[column])
        ax.set_xlabel(texts[column], parse_math=False)
    axes[0].set(yscale="log", ylabel="rows", ylim=(0.7, None))
    note = f"first {len(axes)} of {n_columns} columns" if len(axes) < n_columns else None
    handles, labels = axes[0].get_legend_handles_labels()
    below.legend(handles, labels, title=note, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _maps(figure: SubFigure, tables: dict[str, Floats], edges: Floats, texts: list[str]) -> None:
    counts = [
        np.histogram2d(rows[:, 0], rows[:, 1], list(edges[:2]))[0] for rows in tables.values()
    ]
    norm, axes = LogNorm(1, max(counts[0].max(), 10)), figure.subplots(1, 2, sharey=True)
    for ax, title, grid in zip(axes, tables, counts, strict=True):
        mesh = ax.pcolormesh(edges[0], edges[1], grid.T, norm=norm, cmap="viridis", rasterized=True)
        ax.set_title(title)
        ax.set_xlabel(texts[0], parse_math=False)
    axes[0].set_ylabel(texts[1], parse_math=False)
    figure.colorbar(mesh, ax=axes, label="rows in a bin")


def _histograms(ax: Axes, tables: dict[str, Floats], edges: Floats) -> None:
    for (name, values), colour in zip(tables.items(), ("#C8C8C8", "#332288"), strict=True):
        ax.stairs(np.histogram(values, edges)[0], edges, fill=True, color=colour, label=name)
    ax.set_xlim(edges[0], edges[-1])
    ax.spines[["top", "right"]].set_visible(False)
