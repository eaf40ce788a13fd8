"""Chooses a view for the data, and adds its legend."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend_handler import HandlerTuple
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.checks import column_names
from periclust.geometry.fitted import SPHERE_METRICS
from periclust.geometry.tolerances import amounts_by_column
from periclust.io.dataframes import in_numbers
from periclust.io.places import places_among
from periclust.plot import canvas, maps, views
from periclust.plot.columns import most_telling, read_columns, some_columns
from periclust.plot.groups import NOISE, ColourGroups, group_rows, thin
from periclust.plot.window import Window

_MOST_DOTS = 150_000  # in the whole picture; more would only hide each other
_MOST_COLUMNS = 5


def clusters(
    X: Any,
    labels: ArrayLike,
    *,
    box: Any = None,
    metric: str | None = None,
    within: Any = None,
    names: Sequence[str] | None = None,
    centers: ArrayLike | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    rose: bool = False,
    move_seam: bool = False,
    legend: bool = True,
) -> Figure:
    """Draw the rows of `X` in their box, coloured by label.

    One column gives a histogram, two a scatter, and three the box with its largest clusters. Of
    more, the five that part the clusters best are drawn in pairs. Places give a map. Periodic
    edges are dashed, open ones solid.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    labels : integers of shape (n_samples,)
        The cluster of each row. Negative ones are noise.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    within : mapping, optional
        That of the `DBSCAN`. A map leaves these columns out.
    metric : str, optional
        "great_circle" and "haversine" give a map, north up, with each cluster in one piece. So
        do columns named latitude and longitude, if there is no other and no box.
    names : sequence of str, optional
        The labels of the columns; by default a data frame's.
    centers : array of shape (n_clusters, n_features), optional
        They are marked with crosses.
    title : str, optional
        Above the picture.
    ax : Axes, optional
        With the projection "3d" for three columns and "polar" for a rose.
    rose : bool, default=False
        Whether one periodic column is drawn as a rose.
    move_seam : bool, default=False
        Whether each periodic axis is cut where it splits the fewest clustered points.
    legend : bool, default=True
        Whether the clusters and their sizes are listed.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The picture, for `save` or a notebook.

    Examples
    --------
    >>> figure = clusters([[23.5], [0.5], [12.0]], [0, 0, -1], box=24, names=["hour"])
    >>> figure.axes[0].get_xlabel()
    'hour'
    """
    own_names = column_names(X)
    X, box, within, _ = in_numbers(X, box, within)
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
    apart = amounts_by_column(within or {}, n_columns, own_names or names)
    measured = [column for column in range(n_columns) if column not in apart]
    named = [measured[i] for i in places_among([texts[column] for column in measured])]
    is_plain = (
        box is None and len(named) == len(measured) == 2 and np.abs(X[:, named[0]]).max() <= 90
    )
    is_map = metric in SPHERE_METRICS or (metric is None and is_plain)
    if is_map and len(measured) != 2 and not named:
        raise InputError(f"a map needs latitude and longitude, not {len(measured)} columns")
    ax = _axes_for(2 if is_map else n_columns, rose, ax)

    groups = group_rows(labels)
    shown = (named or measured) if is_map else most_telling(X, cell, groups.of_row, _MOST_COLUMNS)
    n_panels = len(shown) * (len(shown) - 1) // 2 if len(shown) > 3 else 1
    rows = slice(None) if n_columns == 1 else thin(groups.of_row, _MOST_DOTS // n_panels)
    points, cell = some_columns(X[rows], cell, shown)
    point_groups, centers = groups.of_row[rows], centers[:, shown]
    texts = [texts[column] for column in shown]
    if is_map:
        unit = np.degrees(1) if metric == "haversine" else 1
        points, centers = maps.laid_out(points * unit, labels[rows], centers * unit)
        texts = texts[::-1] if own_names or names else ["longitude", "latitude"]
        cell = Box().resolve(2)
    window = Window.around(points, cell)
    if move_seam and not rose:
        window = window.cut_where_empty(points[point_groups != NOISE])
    scene = views.Scene(
        window.fold(points), point_groups, window.fold(centers), texts, window, cell.origin
    )

    flat_view, plane = (
        views.rose if rose else views.histogram,
        maps.draw if is_map else views.scatter,
    )
    {1: flat_view, 2: plane, 3: views.solid}.get(len(shown), views.pairs)(ax, scene)
    if title:
        ax.set_title(title, parse_math=False)
    if legend:
        _add_legend(ax, groups, scene, 2 if is_map else n_columns)
    return canvas.figure_of(ax)


def _axes_for(n_columns: int, rose: bool, ax: Axes | None) -> Axes:
    projection = "polar" if rose else "3d" if n_columns == 3 else "rectilinear"
    if ax is None:
        size = (8, 3.6) if n_columns == 1 and not rose else (8, 6) if n_columns < 4 else (10, 8)
        return canvas.Figure(figsize=size, layout="constrained").add_subplot(projection=projection)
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
        notes.append(f"{len(scene.names)} of {n_columns} columns,\nwhich part the clusters best")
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
