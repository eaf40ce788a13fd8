"""The density of a table before and after its reduction."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure, SubFigure
from numpy.typing import ArrayLike

from periclust.algorithms.reduction import columns
from periclust.errors import InputError
from periclust.geometry.checks import Names
from periclust.io.dataframes import with_cycles_in_numbers
from periclust.plot import canvas
from periclust.plot.columns import read_columns, some_columns
from periclust.plot.window import Window
from periclust.runtime.arrays import Floats

_BINS = 48
_MOST_COLUMNS, _MOST_TARGETS = 6, 3
_MOST_TICKS, _LONGEST_TICK = 12, 14


class Shown(NamedTuple):
    values: Floats  # NaN where missing
    categories: Mapping[int, Sequence[Any]]  # by column, whose values are places in these lists
    n_targets: int = 0  # the last columns


class _Scale(NamedTuple):
    name: str
    bins: Floats  # the edges of the bins, if it holds numbers
    categories: list[str]

    @property
    def edges(self) -> Floats:
        return np.arange(-0.5, len(self.categories), dtype=float) if self.categories else self.bins

    def label(self, axis: Axis) -> None:
        axis.set_label_text(self.name, parse_math=False)
        if self.categories:
            places = range(0, len(self.categories), math.ceil(len(self.categories) / _MOST_TICKS))
            texts = [self.categories[place][:_LONGEST_TICK] for place in places]
            is_crowded = isinstance(axis, XAxis) and sum(map(len, texts)) > _LONGEST_TICK
            axis.set_ticks(places, texts, parse_math=False, rotation=90 * is_crowded)


def reduction(
    X: Any, indices: ArrayLike, *, box: Any = None, names: Sequence[str] | None = None
) -> Figure:
    """Draw the density of all rows of `X` beside that of the rows `indices`.

    Two maps of the first two columns share one logarithmic colour scale. Below them, the first
    six columns get a histogram each. Missing values are left out.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The table before its reduction.
    indices : integers
        The rows that were kept, such as a `TwoStepReducer`'s `indices_`.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    names : sequence of str, optional
        The labels of the columns; by default a data frame's.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The picture, for `save` or a notebook.

    Examples
    --------
    >>> figure = reduction([[23.5], [0.5], [12.0]], [1, 2], box=24, names=["hour"])
    >>> figure.axes[0].get_xlabel()
    'hour'
    """
    X = with_cycles_in_numbers(X, box)
    values, is_category, _, own_names = columns.read_columns(X)
    values, categories = values.copy(), {}
    for column in np.flatnonzero(is_category).tolist():
        known = np.flatnonzero(~np.isnan(values[:, column]))
        _, firsts, values[known, column] = np.unique(values[known, column], True, True)
        cells = np.asanyarray(columns.columns_in(X, "X")[column])
        categories[column] = cells[known[firsts]].tolist()
    return draw(Shown(values, categories), indices, box, names, own_names)


def draw(
    table: Shown, indices: ArrayLike, box: Any, names: Sequence[str] | None, own_names: Names = None
) -> Figure:
    """The picture of `reduction`, in which targets take the places of the last inputs."""
    values, is_gap, ticks = table.values.copy(), np.isnan(table.values), {}
    for column, gaps in enumerate(is_gap.T):
        if words := table.categories.get(column):
            labels = [columns.text_of(word) for word in words]
            order = np.argsort(words if isinstance(words[0], Real) else labels)
            values[~gaps, column] = np.argsort(order)[values[~gaps, column].astype(np.intp)]
            ticks[column] = [labels[place] for place in order]
        values[gaps, column] = 0 if gaps.all() else values[gaps.argmin(), column]
    X, cell, texts = read_columns(values, box, names, own_names)
    (n_rows, n_columns), indices = X.shape, np.asarray(indices)
    is_integer = indices.ndim == 1 and indices.size and indices.dtype.kind in "iu"
    if not is_integer or not 0 <= indices.min() <= indices.max() < n_rows:
        raise InputError(f"indices must be row numbers from 0 to {n_rows - 1:,}")
    n_inputs = n_columns - table.n_targets
    targets = range(n_inputs, n_columns)[: max(_MOST_TARGETS, _MOST_COLUMNS - n_inputs)]
    chosen = [*range(n_inputs)[: _MOST_COLUMNS - len(targets)], *targets]
    points, cell = some_columns(X, cell, chosen)
    window = Window.around(points, cell)
    shown = np.where(is_gap[:, chosen], np.nan, window.fold(points))
    tables = {f"Before: {n_rows:,} rows": shown, f"After: {len(indices):,} rows": shown[indices]}
    lows = window.origin + window.vectors.clip(max=0).sum(axis=0)
    edges = np.linspace(lows, lows + abs(window.vectors).sum(axis=0), _BINS + 1, axis=1)
    scales = [
        _Scale(texts[i] + " (target)" * (i >= n_inputs), own, ticks.get(i, []))
        for i, own in zip(chosen, edges, strict=True)
    ]

    figure = canvas.Figure(figsize=(11, 7.5 if n_columns > 1 else 4), layout="constrained")
    below: Figure | SubFigure = figure
    if n_columns > 1:
        above, below = np.ravel(figure.subfigures(2, 1, height_ratios=[2, 1]))  # type: ignore[arg-type]
        _maps(above, tables, *scales[:2])
    axes = below.subplots(1, shown.shape[1], sharey=True, squeeze=False)[0]
    for column, ax in enumerate(axes):
        _histograms(ax, {name: rows[:, column] for name, rows in tables.items()}, scales[column])
    axes[0].set(yscale="log", ylabel="rows", ylim=(0.7, None))
    note = f"{len(axes)} of {n_columns} columns" if len(axes) < n_columns else None
    handles, labels = axes[0].get_legend_handles_labels()
    below.legend(handles, labels, title=note, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _maps(figure: SubFigure, tables: dict[str, Floats], across: _Scale, up: _Scale) -> None:
    edges = [across.edges, up.edges]
    counts = [np.histogram2d(rows[:, 0], rows[:, 1], edges)[0] for rows in tables.values()]
    norm, axes = LogNorm(1, max(counts[0].max(), 10)), figure.subplots(1, 2, sharey=True)
    for ax, title, grid in zip(axes, tables, counts, strict=True):
        mesh = ax.pcolormesh(edges[0], edges[1], grid.T, norm=norm, cmap="viridis", rasterized=True)
        ax.set_title(title)
        across.label(ax.xaxis)
    up.label(axes[0].yaxis)
    figure.colorbar(mesh, ax=axes, label="rows in a bin")


def _histograms(ax: Axes, tables: dict[str, Floats], scale: _Scale) -> None:
    edges = scale.edges
    for (name, values), colour in zip(tables.items(), ("#C8C8C8", "#332288"), strict=True):
        ax.stairs(np.histogram(values, edges)[0], edges, fill=True, color=colour, label=name)
    scale.label(ax.xaxis)
    ax.set_xlim(edges[0], edges[-1])
    ax.spines[["top", "right"]].set_visible(False)
