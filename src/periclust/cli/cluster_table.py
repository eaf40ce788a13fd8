"""The table that `--clusters` writes."""

from typing import Any, NamedTuple

from periclust.geometry.box import Box, as_box
from periclust.io.points import Points
from periclust.runtime.arrays import Floats, Integers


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
    from periclust.algorithms.shapes.links import Links
    from periclust.algorithms.shapes.members import as_core_flags, as_labels
    from periclust.geometry import checks
    from periclust.geometry.fitted import power_of
    from periclust.runtime.workers import Workers

    X, _ = checks.as_points(points.X)
    cell, links = as_box(box).resolve(X.shape[1]), None
    if neighbours is not None:
        eps, core_rows, metric, p = neighbours
        power = power_of(metric, p) or 2.0  # other metrics are allowed only where nothing wraps
        links = Links(eps, as_core_flags(core_rows, len(X)), power=power, divisors=scale)
    weights = checks.as_masses(points.weights, len(X), "For --clusters, the weight")
    if points.masses is not None:  # each of the rows that one stands for has its mass
        weights = checks.as_masses(
            points.masses * (1 if weights is None else weights), len(X), "--mass"
        )
    labels, workers = as_labels(labels, len(X)), Workers(None, X.size)
    table = measure(X, labels, cell, links, weights, workers, points.names).shapes.columns()
    if links is None:
        del table["percolation"]
    return table
