"""The table that `--clusters` writes."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from periclust.algorithms.shapes.describing import measure, measure_places
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.members import as_core_flags, as_labels
from periclust.algorithms.shapes.table import Shapes, tally_known
from periclust.cli.options import Results
from periclust.cli.other_columns import OtherColumns
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.fitted import SPHERE_METRICS, Geometry, power_of
from periclust.io.points import Points
from periclust.runtime.arrays import Integers
from periclust.runtime.workers import Workers

if TYPE_CHECKING:
    from periclust.cli.job import Job


class Neighbours(NamedTuple):
    """How a method linked its points, in scaled units."""

    eps: float
    core_rows: Integers
    metric: str
    p: float | None


def cluster_table(job: "Job", labels: Integers, links: Neighbours | Links | None) -> dict[str, Any]:
    points, results = job.points, job.results
    X, _ = checks.as_points(points.X)
    cell, workers = as_box(job.box).resolve(X.shape[1]), Workers(None, X.size)
    if isinstance(links, Neighbours):
        eps, core_rows, metric, p = links
        power = power_of(metric, p) or 2.0  # other metrics are allowed only where nothing wraps
        is_core = None if len(core_rows) == len(X) else as_core_flags(core_rows, len(X), workers)
        links = Links(eps, is_core, power=power, divisors=job.scale)
    weights = checks.as_masses(points.weights, len(X), "For --clusters, the weight")
    if points.masses is not None:  # each of the rows that one stands for has its mass
        masses = points.masses if weights is None else points.masses * weights
        weights = checks.as_masses(masses, len(X), "--mass")
    labels = as_labels(labels, len(X))
    if job.metric in SPHERE_METRICS:
        sphere, links = Geometry.fit(X, None, None, workers, None, None, job.metric), None
        shapes = measure_places(X, labels, sphere, weights, workers, points.names)
    else:
        shapes = measure(X, labels, cell, links, weights, workers, points.names).shapes
    table = shapes.columns(results.principal_axes)
    if links is None:
        del table["percolation"]
    return table | _spans(points, labels) | _tallies(shapes, points, results, job.others)


def _spans(points: Points, labels: Integers) -> dict[str, Any]:
    """Where each cluster starts and ends in the columns of --within that do not wrap."""
    table, members = {}, labels >= 0
    for gate in (gate for gate in points.gates if not gate.cycle):
        for word, extreme in ("first", np.fmin), ("last", np.fmax):
            ends = np.full(labels.max() + 1, np.nan)
            extreme.at(ends, labels[members], gate.values[members])
            table[f"{word}_{gate.name}"] = (
                (1e6 * ends).round().astype("M8[us]") if gate.has_dates else ends
            )
    return table


def check_tallies(points: Points, results: Results, others: OtherColumns) -> None:
    cycles = dict(zip(points.columns, points.cycles, strict=True))
    for name, column in others.parts(results.mean).items():
        if cycles.get(column):
            raise InputError(f"{name!r} wraps around, so its mean is center_{name}, not --mean's")


def _tallies(
    shapes: Shapes, points: Points, results: Results, others: OtherColumns
) -> dict[str, Any]:
    table, rows = {}, slice(None) if points.used.all() else points.used
    for word, names in ("mean", results.mean), ("sum", results.sum):
        for name, column in others.parts(names).items():
            values = others.numbers(column)[rows]
            if word == "sum" and points.weights is not None:
                values = values * points.weights
            table[f"{word}_{name}"] = tally_known(shapes, word, values)
    return table
