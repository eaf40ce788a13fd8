"""Places and DBSCAN by brute force, with nothing from the package."""

import numpy as np
from scipy.sparse.csgraph import connected_components

RADIUS = 6371.0088


def kilometres(A, B):
    """Vincenty's formula for a sphere, which is accurate at every distance."""
    (a, x), (b, y) = np.radians(np.fmod(A, 360)).T[:, :, None], np.radians(np.fmod(B, 360)).T
    north = np.cos(a) * np.sin(b) - np.sin(a) * np.cos(b) * np.cos(y - x)
    along = np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(y - x)
    return RADIUS * np.arctan2(np.hypot(np.cos(b) * np.sin(y - x), north), along)


def gaps(values, period=np.inf):
    apart = np.abs(values[:, None] - values) % period
    return np.minimum(apart, period - apart)


def labels_of(is_near, min_samples):
    """DBSCAN from a dense or sparse matrix of neighbours, numbered as scikit-learn does."""
    cores = np.flatnonzero(is_near.sum(axis=1) >= min_samples)
    _, groups = connected_components(is_near[cores][:, cores], directed=False)
    rows, columns = is_near[:, cores].nonzero()
    labels = np.full(is_near.shape[0], len(cores))
    np.minimum.at(labels, rows, groups[columns])
    return np.where(labels < len(cores), labels, -1)


def awkward_places(rng, n=900):
    """Clumps on both poles and the date line, with longitudes in any range."""
    centres = np.array([[90, 0], [-90, 0], [0, 180], [55, -180], [10, 0], [-40, 70]])
    places = centres[rng.integers(len(centres), size=n)] + rng.normal(0, 1.5, (n, 2))
    is_polar = np.abs(places[:, 0]) > 80
    places[is_polar, 1] = rng.uniform(-180, 180, is_polar.sum())
    places[:, 0] = places[:, 0].clip(-90, 90)
    places[:, 1] += 360 * rng.integers(-2, 3, n)
    return places
