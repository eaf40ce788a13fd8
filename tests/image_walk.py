"""Cluster shapes from a walk over explicit images. Imports nothing from the package."""

from itertools import product

import numpy as np
from oracle import Skewed


def lattice_of(space):
    """The periodic vectors, as rows."""
    if isinstance(space, Skewed):
        return space.vectors[space.repeats]
    periods = np.array([limits[1] - limits[0] if limits else 0.0 for limits in space.ranges])
    return np.diag(periods)[periods > 0]


def walk(points, lattice, cutoff, is_core, bonds=()):
    """The positions that a walk from the first core point reaches, and the loops that it closes.

    `cutoff` is one number, or one for each pair.
    """
    limits = np.broadcast_to(cutoff, (len(points), len(points)))
    duals = np.linalg.pinv(lattice)
    reach = np.floor(0.501 + max(limits.max(), 0) * np.linalg.norm(duals, axis=0)).astype(int)
    reach += 2 * bool(len(bonds))  # which take the nearest image, however far that is
    counts = np.array(list(product(*(range(-n, n + 1) for n in reach))))
    shifts = counts @ lattice

    def images_around(position):
        near = points - np.rint((points - position) @ duals) @ lattice
        images = near[:, None] + shifts
        return images, np.linalg.norm(images - position, axis=2)

    whole, loops = np.full(points.shape, np.nan), [np.zeros(points.shape[1])]
    waiting = [is_core.argmax()]
    whole[waiting[0]] = points[waiting[0]]
    hosts = np.full(len(points), np.inf)
    while waiting:
        here = waiting.pop()
        images, distances = images_around(whole[here])
        bonded = [(sum(pair) - here) for pair in bonds if here in pair]
        steps = [(row, distances[row].argmin()) for row in bonded]
        for row, image in [*np.argwhere(distances <= limits[here, :, None]), *steps]:
            if not is_core[row]:
                if distances[row, image] < hosts[row]:
                    hosts[row], whole[row] = distances[row, image], images[row, image]
            elif np.isnan(whole[row, 0]):
                whole[row] = images[row, image]
                waiting.append(row)
            else:
                loops.append(images[row, image] - whole[row])
    assert not np.isnan(whole).any(), "the cluster is not connected"
    return whole, np.array(loops)


def assert_shapes(shapes, X, labels, space, cutoff, weights=None, is_core=None, bonds=()):
    """Compare every cluster with the walk, and return the ranks."""
    lattice = lattice_of(space)
    weights = np.ones(len(X)) if weights is None else weights
    is_core = np.ones(len(X), bool) if is_core is None else is_core
    assert shapes.label.tolist() == sorted(set(labels[labels >= 0]))
    for index, label in enumerate(shapes.label):
        rows = np.flatnonzero(labels == label)
        own_bonds = [np.searchsorted(rows, pair).tolist() for pair in bonds if pair[0] in rows]
        limits = np.broadcast_to(cutoff, (len(X), len(X)))[np.ix_(rows, rows)]
        whole, loops = walk(X[rows], lattice, limits, is_core[rows], own_bonds)
        is_endless = (np.abs(loops) > 1e-6).any(axis=0)
        center = np.average(whole, axis=0, weights=weights[rows])
        tensor = np.atleast_2d(np.cov(whole.T, aweights=weights[rows], bias=True))
        tensor[is_endless] = tensor[:, is_endless] = np.nan
        assert shapes.size[index] == len(rows)
        assert shapes.percolation[index] == np.linalg.matrix_rank(loops, tol=1e-6)
        np.testing.assert_allclose(shapes.weight[index], weights[rows].sum())
        np.testing.assert_allclose(shapes.gyration_tensor[index], tensor, atol=1e-9)
        radius = np.sqrt(np.trace(tensor))
        np.testing.assert_allclose(shapes.radius_of_gyration[index], radius, atol=1e-7)
        np.testing.assert_array_equal(np.isnan(shapes.center[index]), is_endless)
        most = 12 if len(lattice) <= 3 else 2
        counts = np.array(list(product(range(-most, most + 1), repeat=len(lattice))))
        misses = (center - shapes.center[index] - counts @ lattice)[:, ~is_endless]
        assert np.abs(misses).sum(axis=1).min() < 1e-8
    return shapes.percolation.tolist()
