"""One way of drawing for each number of columns."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator

from periclust.plot.groups import COLOURS, FIRST_PALE, NOISE
from periclust.plot.window import Window, emptiest
from periclust.runtime.arrays import Floats, Integers

PERIODIC_EDGE: dict[str, Any] = {"color": "#222222", "linestyle": (0, (4, 3)), "linewidth": 1.0}
OPEN_EDGE: dict[str, Any] = {"color": "#222222", "linestyle": "-", "linewidth": 1.4}
CENTRE: dict[str, Any] = {"marker": "X", "linestyle": "", "ms": 9, "mfc": "black", "mec": "white"}

_ON_TOP: dict[str, Any] = {"zorder": 3, "clip_on": False, "in_layout": False}
_BINS = 72
_MOST_ELONGATED = 4  # beyond this ratio of sides, axes are stretched to fill the picture


class Scene(NamedTuple):
    """What to draw. Points and centres are already folded into the window."""

    points: Floats
    groups: Integers
    centers: Floats
    names: list[str]
    window: Window
    low: Floats  # where each periodic column's own range starts, wherever the window does

    def select(self, columns: list[int]) -> "Scene":
        origin, vectors, periodic = self.window
        window = Window(origin[columns], vectors[np.ix_(columns, columns)], periodic[columns])
        points, centers = self.points[:, columns], self.centers[:, columns]
        names = [self.names[column] for column in columns]
        return Scene(points, self.groups, centers, names, window, self.low[columns])


def histogram(ax: Axes, scene: Scene) -> None:
    start, length = scene.window.origin[0], scene.window.vectors[0, 0]
    top = _stack(ax, scene, np.linspace(start, start + length, _BINS + 1)).max()
    ax.plot(scene.centers[:, 0], np.full(len(scene.centers), 1.05 * top), **CENTRE, **_ON_TOP)
    ax.set(xlim=(start, start + length), ylim=(0, 1.1 * top), ylabel="points")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.spines["top"].set_visible(False)
    ax.spines[["left", "right"]].set(**(PERIODIC_EDGE if scene.window.periodic[0] else OPEN_EDGE))
    _label_axes([ax.xaxis], scene)


def rose(ax: Any, scene: Scene) -> None:
    """Clockwise from the top, like a compass or a clock. A petal's area shows its count."""
    heights = _stack(ax, scene, np.linspace(0, 2 * np.pi, _BINS + 1))
    top = heights.max()
    angles = 2 * np.pi * scene.window.fractions(scene.centers)[:, 0]
    ax.plot(angles, np.full(len(angles), 1.12 * top), **CENTRE, **_ON_TOP)
    ax.set(theta_zero_location="N", theta_direction=-1, axisbelow=True)
    ax.set_rscale("function", functions=(lambda count: np.sqrt(np.abs(count)), np.square))
    ax.set_rlim(0, 1.25 * top)
    ax.set_rlabel_position(360 * emptiest(heights))
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True, prune="both"))
    ax.tick_params(axis="y", labelsize="small", labelcolor="#666666")
    ax.grid(color="#E4E4E4")
    places, texts = _periodic_ticks(scene, 0, most=12)
    ax.set_xticks(2 * np.pi * scene.window.fractions(places[:, None])[:, 0], texts)
    ax.set_xlabel(scene.names[0], parse_math=False)


def dots(ax: Axes, scene: Scene, shrink: float = 1.0) -> None:
    size = shrink * _dot_size(scene)
    sizes = np.where(scene.groups == NOISE, size / 2, size)
    x, y = scene.points.T
    ax.scatter(x, y, s=sizes, c=COLOURS[scene.groups], lw=0, rasterized=True)
    ax.plot(*scene.centers.T, **CENTRE, **_ON_TOP)


def scatter(ax: Axes, scene: Scene, shrink: float = 1.0) -> None:
    dots(ax, scene, shrink)
    ax.spines[:].set_visible(False)
    if (sides := _outline(ax, scene.window)) is not None:
        ax.set_box_aspect(sides[1] / sides[0])
    _label_axes([ax.xaxis, ax.yaxis], scene)


def solid(ax: Any, scene: Scene) -> None:
    """The largest clusters, seen through a haze of everything else."""
    ax.computed_zorder = False
    size, is_large = _dot_size(scene), scene.groups < FIRST_PALE
    haze = float(np.clip(3000 / max((~is_large).sum(), 1), 0.25, 1))
    for rows, area, alpha in (~is_large, size / 2, haze), (is_large, size, 1):
        style = {"s": area, "c": COLOURS[scene.groups[rows]], "alpha": alpha, "lw": 0}
        ax.scatter(*scene.points[rows].T, **style, depthshade=False, rasterized=True)
    ax.plot(*scene.centers.T, **CENTRE, **_ON_TOP)
    sides = _outline(ax, scene.window)
    ax.set_box_aspect((1, 1, 1) if sides is None else sides, zoom=0.9)
    ax.grid(visible=False)
    axes = [ax.xaxis, ax.yaxis, ax.zaxis]
    for axis in axes:
        axis.set_pane_color("none")
        axis.line.set_color("#B0B0B0" if scene.window.is_skewed else "none")
    _label_axes(axes, scene)


def pairs(ax: Axes, scene: Scene) -> None:
    """A triangle of scatters, inside the space that `ax` takes."""
    ax.set_axis_off()
    ax.set_box_aspect(1)
    side = len(scene.names) - 1
    for across, up in combinations(range(side + 1), 2):
        panel = ax.inset_axes((across / side, 1 - up / side, 0.88 / side, 0.88 / side))
        scatter(panel, scene.select([across, up]), shrink=1 / side)
        panel.set_box_aspect(None)
        panel.tick_params(labelsize="small", labelbottom=up == side, labelleft=across == 0)
        panel.xaxis.label.set_visible(up == side)
        panel.yaxis.label.set_visible(across == 0)


def _stack(ax: Axes, scene: Scene, edges: Floats) -> Floats:
    """Draw each group's bars on top of the last one's, and return the total heights."""
    bins = (scene.window.fractions(scene.points)[:, 0] * _BINS).astype(np.intp).clip(0, _BINS - 1)
    counts = np.bincount(bins * len(COLOURS) + scene.groups, minlength=_BINS * len(COLOURS))
    below = np.zeros(_BINS)
    for colour, heights in zip(COLOURS, counts.reshape(_BINS, -1).T, strict=True):
        if heights.any():
            style = {"color": colour, "align": "edge", "edgecolor": "white", "linewidth": 0.3}
            ax.bar(edges[:-1], heights, np.diff(edges), below, **style)
            below = below + heights
    return below


def _dot_size(scene: Scene) -> float:
    return float(np.clip(400 / np.sqrt(len(scene.points)), 1.5, 30))


def _outline(ax: Axes, window: Window) -> Floats | None:
    """Draw the window and fit the limits to it. Return its sides, if they suit a true scale."""
    edges = list(window.edges())
    for ends, is_periodic in edges:
        ax.plot(*ends.T, **(PERIODIC_EDGE if is_periodic else OPEN_EDGE), **_ON_TOP)
    corners = np.vstack([ends for ends, _ in edges])
    least, most = corners.min(axis=0), corners.max(axis=0)
    ax.set(**dict(zip(("xlim", "ylim", "zlim"), zip(least, most, strict=True), strict=False)))
    sides = (most - least) / (most - least).max()
    return sides if window.is_skewed or sides.max() <= _MOST_ELONGATED * sides.min() else None


def _label_axes(axes: list[Any], scene: Scene) -> None:
    for column, axis in enumerate(axes):
        axis.set_label_text(scene.names[column], parse_math=False)
        if scene.window.periodic[column] and not scene.window.is_skewed:
            # `set_ticks` would upset the layout of a 3D picture in Matplotlib 3.10.
            places, texts = _periodic_ticks(scene, column, most=6)
            axis.set_major_locator(FixedLocator(places.tolist()))
            axis.set_major_formatter(FixedFormatter(texts))


def _periodic_ticks(scene: Scene, column: int, most: int) -> tuple[Floats, list[str]]:
    """Round values of the column's own range, each placed at its image in the window."""
    low, start = scene.low[column], scene.window.origin[column]
    period = scene.window.vectors[column, column]
    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 3, 6, 10]).tick_values(low, low + period))
    ticks = ticks[(ticks >= low) & (ticks < low + period * (1 - 1e-9))]
    return np.where(ticks < start, ticks + period, ticks), [f"{tick:.10g}" for tick in ticks]
