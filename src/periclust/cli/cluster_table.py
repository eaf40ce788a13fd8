"""The table that `--clusters` writes."""

from typing import Any, NamedTuple

from periclust.geometry.box import Box, as_box
from periclust.io.points import Points
from periclust.io.write import TABLE_FORMATS
from periclust.runtime.arrays import Floats, Integers

CLUSTER_FORMATS = tuple(suffix for suffix in TABLE_FORMATS if suffix != ".npy")


class Neighbours(NamedTuple):
    """How a method linked its points, in scaled units."""

    eps: float
    core_rows: Integers
    metric: str
    p: float | None


def cluster_table(
    points: Points,
    labels: Integers,
    box: Box | None,
    scale: Floats | None,
    neighbours: Neighbours | None,
) -> dict[str, Any]:
    from periclust.algorithms.shapes.describing import measure
    from periclust.algorithms.shapes.members import as_core_flags, as_labels
    from periclust.algorithms.shapes.unwrapping import Links
    from periclust.geometry import checks
    from periclust.geometry.lattice import compact
    from periclust.geometry.metric import Metric, power_of
    from periclust.runtime.workers import Workers

    X, _ = checks.as_points(points.X)
    cell, links, power = as_box(box).resolve(X.shape[1]), None, None
    if neighbours is not None:
        links = Links(neighbours.eps, as_core_flags(neighbours.core_rows, len(X)))
        power = power_of(neighbours.metric, neighbours.p)  # None only where nothing wraps
    metric = Metric(compact(cell), scale, power or 2.0, False)
    weights = checks.as_masses(points.weights, len(X), "For --clusters, the weight")
    labels, workers = as_labels(labels, len(X)), Workers(None, X.size)
    table = measure(X, labels, cell, metric, links, weights, workers, points.names).shapes.columns()
    if links is None:
        del table["percolation"]
    return table
