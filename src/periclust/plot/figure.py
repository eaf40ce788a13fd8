"""Chooses a view for the data, adds its legend, and writes the result."""

from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend_handler import HandlerTuple
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from periclust.errors import InputError
from periclust.io.write import PICTURE_FORMATS, whole_file
from periclust.plot import views
from periclust.plot.columns import first_columns, read_columns
from periclust.plot.groups import NOISE, ColourGroups, group_rows, thin
from periclust.plot.window import Window

_MOST_DOTS = 150_000  # in the whole picture; more would only hide each other
_MOST_COLUMNS = 5


def clusters(
    X: Any,
    labels: ArrayLike,
    *,
    box: Any = None,
    names: Sequence[str] | None = None,
    centers: ArrayLike | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    rose: bool = False,
    move_seam: bool = False,
    legend: bool = True,
) -> Figure:
    """Draw the rows of `X` in their box, coloured by label; negative labels are noise.

    One column gives a histogram, or with `rose` a rose; two a scatter; three the box with its
    largest clusters; more give pairs of the first five. Periodic edges are dashed, open ones
    solid. `move_seam` cuts each periodic axis where it splits the fewest clustered points.
    `names` label the columns and default to a data frame's. `ax` must have the projection "3d"
    for three columns and "polar" for a rose.

    >>> figure = clusters([[23.5], [0.5], [12.0]], [0, 0, -1], box=24, names=["hour"])
    >>> figure.axes[0].get_xlabel()
    'hour'
    """
    X, cell, texts = read_columns(X, box, names)
    n_rows, n_columns = X.shape
    labels = np.asarray(labels)
    centers = np.empty((0, n_columns)) if centers is None else np.asarray(centers, dtype=float)
    if labels.shape != (n_rows,) or labels.dtype.kind not in "iu":
        raise InputError(f"labels must be {n_rows:,} integers, one for each row of X")
    if centers.ndim != 2 or centers.shape[1] != n_columns:
        raise InputError(f"centers must be rows of {n_columns} columns, not {centers.shape}")
    if rose and not (n_columns == 1 and cell.periodic[0]):
        raise InputError("a rose needs exactly one column, which must be periodic")
    ax = _axes_for(n_columns, rose, ax)

    groups = group_rows(labels)
    n_shown = min(n_columns, _MOST_COLUMNS)
    n_panels = n_shown * (n_shown - 1) // 2 if n_shown > 3 else 1
    rows = slice(None) if n_columns == 1 else thin(groups.of_row, _MOST_DOTS // n_panels)
    points, cell = first_columns(X[rows], cell, n_shown)
    point_groups, centers, texts = groups.of_row[rows], centers[:, :n_shown], texts[:n_shown]
    window = Window.around(points, cell)
    if move_seam and not rose:
        window = window.cut_where_empty(points[point_groups != NOISE])
    scene = views.Scene(
        window.fold(points), point_groups, window.fold(centers), texts, window, cell.origin
    )

    flat_view = views.rose if rose else views.histogram
    {1: flat_view, 2: views.scatter, 3: views.solid}.get(n_columns, views.pairs)(ax, scene)
    if title:
        ax.set_title(title, parse_math=False)
    if legend:
        _add_legend(ax, groups, scene, n_columns)
    return figure_of(ax)


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def save(figure: Figure, path: str | PathLike[str]) -> None:
    """Write `figure` as PNG, SVG or PDF, by the extension of `path`, whole or not at all."""
    path = Path(path)
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(
            f"a picture's name must end in {', '.join(PICTURE_FORMATS)}, not {path.name!r}"
        )
    drawing = BytesIO()  # on a full disk, Matplotlib's PDF writer fails without naming the cause
    figure.savefig(drawing, format=path.suffix[1:].lower(), dpi=150, bbox_inches="tight")
    with whole_file(path) as draft:
        draft.write_bytes(drawing.getvalue())


def _axes_for(n_columns: int, rose: bool, ax: Axes | None) -> Axes:
    projection = "polar" if rose else "3d" if n_columns == 3 else "rectilinear"
    if ax is None:
        size = (8, 3.6) if n_columns == 1 and not rose else (8, 6) if n_columns < 4 else (10, 8)
        return Figure(figsize=size, layout="constrained").add_subplot(projection=projection)
    if ax.name != projection:
        raise InputError(f"this picture needs axes with projection={projection!r}, not {ax.name!r}")
    return ax


def _add_legend(ax: Axes, groups: ColourGroups, scene: views.Scene, n_columns: int) -> None:
    entries: dict[str, Any] = {
        text: tuple(Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours)
        for text, colours in groups.legend.items()
    }
    if len(scene.centers):
        entries["centre"] = Line2D([], [], **views.CENTRE)
    if ax.name != "polar" and scene.window.periodic.any():
        entries["periodic edge"] = Line2D([], [], **views.PERIODIC_EDGE)
        if not scene.window.periodic.all():
            entries["open edge"] = Line2D([], [], **views.OPEN_EDGE)
    notes = []
    if len(scene.points) < len(groups.of_row):
        notes.append(f"{len(scene.points):,} of {len(groups.of_row):,} points drawn")
    if len(scene.names) < n_columns:
        notes.append(f"first {len(scene.names)} of {n_columns} columns")
    ax.legend(
        entries.values(),
        entries.keys(),
        title="\n".join(notes),
        title_fontsize="small",
        alignment="left",
        handler_map={tuple: HandlerTuple(ndivide=None)},
        loc="upper left",
        bbox_to_anchor=(0.72 if n_columns > 3 else 1.04, 1),
        frameon=False,
    )
