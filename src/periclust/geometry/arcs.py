"""Least-squares means on the unit sphere, and the steps along it that lead to them."""

import numpy as np

from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers

_MOST_STEPS, _LEAST_STEP = 200, 1e-12


def steps_between(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """Row by row, the tangent at the start that is as long as the arc to the end; and the arc."""
    steps = ends - starts
    drop = np.einsum("ij,ij->i", steps, starts)
    steps -= drop[:, None] * starts
    sines = np.sqrt(np.einsum("ij,ij->i", steps, steps))
    arcs = np.arctan2(sines, 1 + drop)
    # Every way leads to the antipode, and rounding leaves no tangent to tell one.
    opposite = np.flatnonzero((sines < _LEAST_STEP) & (drop < -1))
    axes = np.eye(3)[np.abs(starts[opposite]).argmin(axis=1)]
    steps[opposite], sines[opposite] = on_surface(np.cross(starts[opposite], axes)), 1
    steps *= np.divide(arcs, sines, out=np.zeros_like(arcs), where=sines > 0)[:, None]
    return steps, arcs


def towards_means(
    vectors: Floats, labels: Integers, centers: Floats, weights: Floats | None, workers: Workers
) -> tuple[Floats, float]:
    """Each centre moved by the mean step to its members, which never raises the cost.

    Also that cost before the move: the weighted sum of squared arcs. Every row has a label.
    """

    def add(start: int, stop: int) -> Floats:
        own, shares = labels[start:stop], 1.0 if weights is None else weights[start:stop]
        steps, arcs = steps_between(centers.take(own, axis=0), vectors[start:stop])
        terms = *steps.T, arcs * arcs, np.ones(len(own))
        return np.array([np.bincount(own, term * shares, len(centers)) for term in terms])

    totals = np.sum(workers.over_rows("Averaging", add, len(vectors)), axis=0)
    steps = (totals[:3] / np.where(totals[4] > 0, totals[4], 1)).T
    arcs = np.linalg.norm(steps, axis=1, keepdims=True)
    moved = centers * np.cos(arcs) + steps * np.sinc(arcs / np.pi)
    return moved / np.linalg.norm(moved, axis=1, keepdims=True), float(totals[3].sum())


def on_surface(inner: Floats) -> Floats:
    """Points projected onto the sphere. From its very middle, any direction will do."""
    lengths = np.linalg.norm(inner, axis=1, keepdims=True)
    return np.where(lengths > 0, inner / np.where(lengths > 0, lengths, 1), [0.0, 0.0, 1.0])


def means_on_sphere(
    vectors: Floats, labels: Integers, n_groups: int, weights: Floats | None, workers: Workers
) -> tuple[Floats, float]:
    """Each group's mean, and their cost. Rows labelled below 0 are left out.

    A group that no hemisphere holds gets the local minimum below the direction of its sum.
    """
    rows = np.flatnonzero(labels >= 0)
    vectors, labels = vectors[rows], labels[rows]
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    sums = [np.bincount(labels, column * shares, n_groups) for column in vectors.T]
    means, cost = on_surface(np.transpose(sums) / (shares.max(initial=0) or 1)), 0.0
    for _ in range(_MOST_STEPS if len(rows) else 0):
        earlier, (means, cost) = means, towards_means(vectors, labels, means, shares, workers)
        if np.abs(means - earlier).max() <= _LEAST_STEP:
            break
    return means, cost


def around_centers(
    geometry: Geometry, places: Floats, labels: Integers, weights: Floats | None, workers: Workers
) -> tuple[Floats, Floats]:
    """How far north and east of its cluster's mean each place lies, and those means by label.

    The distance and the bearing from the mean are kept. Noise lies at 0.
    """
    vectors, members = geometry.coordinates(places, workers), np.flatnonzero(labels >= 0)
    distinct, groups = np.unique(labels[members], return_inverse=True)
    shares = None if weights is None else weights[members]
    means, _ = means_on_sphere(vectors[members], groups, len(distinct), shares, workers)
    east = np.arctan2(means[:, 1], means[:, 0])
    east = np.column_stack([-np.sin(east), np.cos(east), np.zeros(len(east))])
    steps, flat = steps_between(means[groups], vectors[members])[0], np.zeros((len(places), 2))
    for axis, direction in enumerate((np.cross(means, east), east)):
        flat[members, axis] = np.einsum("ij,ij->i", steps, direction[groups]) * geometry.radius
    return flat, geometry.restore(means, workers)
