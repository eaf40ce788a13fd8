"""`describe_grid`: the labelled cells as points, linked to their neighbours on the grid."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from periclust.algorithms.grids.labelling import checked_grid
from periclust.algorithms.shapes.describing import MAX_LENGTH, MAX_WEIGHT, measure
from periclust.algorithms.shapes.links import Links
from periclust.algorithms.shapes.members import as_labels, over_chunks
from periclust.algorithms.shapes.table import Shapes
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import Box
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.memory import require_memory
from periclust.runtime.workers import Workers

_BYTES_PER_CELL = 200


def describe_grid(
    labels: Any,
    *,
    periodic: Any = True,
    connectivity: int = 1,
    weights: Any = None,
    spacing: Any = 1.0,
    n_jobs: int | None = None,
) -> Shapes:
    """The table of `describe` for the components of a grid.

    Parameters
    ----------
    labels : array of 1 to 3 dimensions
        As `label_grid` gives them; 0 is the background.
    periodic : bool or a bool per axis, default=True
        Which axes wrap around.
    connectivity : int, default=1
        That with which the grid was labelled.
    weights : array of the same shape, optional
        The mass of each cell.
    spacing : float or a float per axis, default=1.0
        A cell lies at its index times this.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    shapes : Shapes
        Sizes count cells. Its `mean` and `sum` take fields of the grid's shape.

    Examples
    --------
    >>> ring = describe_grid([1, 1, 0, 0, 0, 0, 0, 1])
    >>> ring.label.tolist(), ring.center.tolist(), ring.percolation.tolist()
    ([1], [[0.0]], [0])
    """
    grid, wraps = checked_grid(labels, "labels", periodic, connectivity)
    steps = checks.as_floats(spacing, "spacing")
    if steps.shape not in ((), wraps.shape) or not (steps > 0).all():
        raise InputError(f"spacing needs one number above 0, or {grid.ndim}.")
    for step in (steps := np.broadcast_to(steps, grid.ndim)):
        checks.require_moderate(step, MAX_LENGTH, "spacing")
    cells = np.flatnonzero(grid != 0)
    require_memory(_BYTES_PER_CELL * len(cells), "The shapes", "Describe fewer cells.")
    points, workers = np.empty((len(cells), grid.ndim)), Workers(n_jobs, len(cells) * grid.ndim)

    def locate(part: slice) -> None:
        points[part].T[:] = np.unravel_index(cells[part], grid.shape)

    over_chunks(locate, len(cells), workers)
    box = Box([(side or 1) if own else None for side, own in zip(grid.shape, wraps, strict=True)])
    # Neighbours that differ along n axes are the root of n apart, and the next ones 2.
    links, masses = Links(math.sqrt(connectivity + 0.25)), _masses(weights, grid.shape, cells)
    own = as_labels(grid.take(cells), len(cells))
    shapes = measure(read_only(points), own, box.resolve(grid.ndim), links, masses, workers).shapes

    # In whole steps all is exact, so the spacing comes last.
    tensors, tally = shapes.gyration_tensor * np.outer(steps, steps), shapes._tally
    members = tally.members._replace(rows=cells[tally.members.rows])
    return replace(
        shapes,
        center=shapes.center * steps,
        radius_of_gyration=np.sqrt(np.einsum("caa->c", tensors)),
        _tensors=tensors,
        _tally=tally._replace(members=members, shape=grid.shape),
    )


def _masses(weights: Any, shape: tuple[int, ...], cells: Integers) -> Floats | None:
    if weights is None:
        return None
    if np.shape(weights) != shape:
        raise InputError(f"weights has shape {np.shape(weights)}, but the labels have {shape}.")
    masses = checks.as_floats(np.take(weights, cells), "weights")
    if len(bad := np.flatnonzero(~((masses >= 0) & (masses <= MAX_WEIGHT)))):
        cell = tuple(map(int, np.unravel_index(cells[bad[0]], shape)))
        raise InputError(
            f"weights must be from 0 to {MAX_WEIGHT:g}, but is {masses[bad[0]]:g} in cell {cell}."
        )
    return masses
