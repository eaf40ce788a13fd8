"""Places on a map of longitude and latitude, north up."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from periclust.io.cycles import show_place
from periclust.plot import views
from periclust.plot.window import emptiest
from periclust.runtime.arrays import Floats, Integers

_WIDE_GAP = 20  # degrees of longitude without any place, which a map can leave out
_NARROWEST_DEGREE = 0.2  # of longitude, beside one of latitude
_MARGIN = 0.04


def laid_out(places: Floats, labels: Integers, centers: Floats) -> tuple[Floats, Floats]:
    """Longitude and latitude of places and centres, with every cluster in one piece."""
    longitudes, is_member = places[:, 1] % 360, labels >= 0
    west = _western_edge(longitudes, is_member)
    east = west + (longitudes - west) % 360
    # A cluster that the edge cuts all the same goes whole to the side of its middle.
    _, clusters = np.unique(labels[is_member], return_inverse=True)
    angles = np.radians(longitudes[is_member])
    sums = (np.bincount(clusters, part(angles)) for part in (np.sin, np.cos))
    middles = west + (np.degrees(np.arctan2(*sums)) - west) % 360
    whole = middles[clusters] + (longitudes[is_member] - middles[clusters] + 180) % 360 - 180
    is_belt = np.bincount(clusters, np.abs(whole - middles[clusters]) > 180 - _WIDE_GAP) > 0
    east[is_member] = np.where(is_belt[clusters], east[is_member], whole)
    turns = 360 * np.ceil((east.min() + east.max()) / 720 - 0.5)  # to the usual numbers
    marks = np.column_stack([west + (centers[:, 1] - west) % 360 - turns, centers[:, 0]])
    return np.column_stack([east - turns, places[:, 0]]), marks


def _western_edge(longitudes: Floats, is_member: np.ndarray) -> float:
    """In the widest gap; or else on the date line, unless that is more crowded than elsewhere."""
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    if gaps.max() > _WIDE_GAP:
        return float(ordered[gaps.argmax()] + gaps.max() / 2 - 360)
    counts, _ = np.histogram(longitudes[is_member], 72, (0, 360))
    return -180.0 if counts[35:37].max() <= counts.min() else 360 * emptiest(counts) - 360


def draw(ax: Axes, scene: views.Scene) -> None:
    views.dots(ax, scene)
    least, most = (
        end(np.vstack([scene.points, scene.centers]), axis=0) for end in (np.min, np.max)
    )
    # Degrees of longitude are true to scale at the middle latitude.
    degree = max(float(np.cos(np.radians((least[1] + most[1]) / 2))), _NARROWEST_DEGREE)
    spans = (most - least) * [degree, 1]
    longest = spans.max() or 0.01
    margins = (np.maximum(longest / 3 - spans, 0) / 2 + _MARGIN * longest) / [degree, 1]
    least, most = least - margins, most + margins
    ax.set(xlim=(least[0], most[0]), ylim=(max(least[1], -90), min(most[1], 90)))
    ax.set(aspect=1 / degree, axisbelow=True)
    ax.grid(color="#E4E4E4")
    for axis, name, role in zip((ax.xaxis, ax.yaxis), scene.names, ("lon", "lat"), strict=True):
        axis.set_label_text(name, parse_math=False)
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 6, 10]))
        axis.set_major_formatter(partial(_tick, role))


def _tick(role: str, degrees: float, _position: int) -> str:
    return show_place(role, degrees)
