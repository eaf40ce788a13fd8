"""DBSCAN straight from its definition, over every pair. Imports nothing from the package."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def measure(gaps, p):
    """What is compared with `threshold(eps, p)`; it grows with the p-norm of `gaps`."""
    gaps = np.abs(gaps)
    if p == np.inf:
        return gaps.max(axis=-1)
    return np.sqrt((gaps * gaps).sum(axis=-1)) if p == 2 else (gaps**p).sum(axis=-1)


def threshold(eps, p):
    return eps if p in (2, np.inf) else eps**p


@dataclass
class Rectangular:
    """For each axis (low, high), or None if it is open."""

    ranges: list

    def wrap(self, X):
        X = np.array(X, dtype=float)
        for column, limits in zip(X.T, self.ranges, strict=True):
            if limits is not None:
                low, high = limits
                outside = (column < low) | (column >= high)
                column[outside] = low + (column[outside] - low) % (high - low)
                column[column >= high] = low
        return X

    def measures(self, A, B, p=2, cutoff=np.inf):
        periods = np.array([np.inf if r is None else r[1] - r[0] for r in self.ranges])
        B = self.wrap(B)
        gaps = (np.abs(B - point) for point in self.wrap(A))
        return np.array([measure(np.minimum(gap, periods - gap), p) for gap in gaps])


@dataclass
class Skewed:
    """Cell vectors as rows, and which of them are periodic."""

    vectors: np.ndarray
    periodic: bool | tuple = True
    origin: float | np.ndarray = 0.0

    def __post_init__(self):
        self.vectors = np.array(self.vectors, dtype=float)
        self.inverse = np.linalg.inv(self.vectors)
        self.repeats = np.broadcast_to(self.periodic, len(self.vectors))

    def wrap(self, X):
        X = np.asarray(X, dtype=float)
        return X - (np.floor((X - self.origin) @ self.inverse) * self.repeats) @ self.vectors

    def measures(self, A, B, p=2, cutoff=np.inf):
        """The least over all images. Pairs farther apart than `cutoff` may come out too far."""
        steps = self.wrap(B)[None] - self.wrap(A)[:, None]
        steps -= (np.round(steps @ self.inverse) * self.repeats) @ self.vectors
        # By Hölder's inequality, a step of length r spans at most r * |dual vector| cells.
        longest = min(cutoff, np.linalg.norm(steps, p, axis=-1).max())
        dual_p = np.inf if p == 1 else 1 if p == np.inf else p / (p - 1)
        cells = longest * np.linalg.norm(self.inverse, dual_p, axis=0)
        reach = np.floor(cells + 0.501).astype(int) * self.repeats
        best = np.full(steps.shape[:2], np.inf)
        for image in product(*(range(-n, n + 1) for n in reach)):
            best = np.minimum(best, measure(steps + np.array(image) @ self.vectors, p))
        return best


def label_cores(neighbours, is_core):
    """Connected core points, numbered by lowest row. `neighbours` is a sparse matrix."""
    cores = np.flatnonzero(is_core)
    _, component = connected_components(neighbours[cores][:, cores], directed=False)
    numbers = {}
    labels = np.full(len(is_core), -1)
    labels[cores] = [numbers.setdefault(c, len(numbers)) for c in component]
    return labels


def dbscan_of_pairs(n_points, pairs, min_samples):
    """(core rows, labels) from each neighbouring pair; borders join the lowest-numbered cluster."""
    one, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    is_core = 1 + np.bincount(one, minlength=n_points) >= min_samples
    neighbours = sparse.csr_array((np.ones(len(one), bool), (one, other)), (n_points, n_points))
    lowest = np.where(is_core, label_cores(neighbours, is_core), n_points)
    attached = ~is_core[one] & is_core[other]
    np.minimum.at(lowest, one[attached], lowest[other[attached]])
    return np.flatnonzero(is_core), np.where(lowest < n_points, lowest, -1)


class DBSCAN:
    def __init__(
        self, X, eps, space, min_samples=5, p=2, weights=None, border="first", min_cluster_size=None
    ):
        self.X, self.eps, self.space, self.p, self.border = X, eps, space, p, border
        self.min_samples = min_samples
        self.weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)

        measures = space.measures(X, X, p, eps)
        is_near = measures <= threshold(eps, p)
        self.is_core = is_near @ self.weights >= min_samples
        self.core_labels = label_cores(sparse.csr_array(is_near), self.is_core)
        labels = self.core_labels
        if border != "noise":
            labels = np.where(self.is_core, labels, self._attach(measures))

        self.final_number = np.full(labels.max() + 2, -1)  # the last entry serves label -1
        kept = [
            cluster
            for cluster in range(labels.max() + 1)
            if min_cluster_size is None or self.weights[labels == cluster].sum() >= min_cluster_size
        ]
        self.final_number[kept] = range(len(kept))
        self.labels = self.final_number[labels]
        self.cores = np.flatnonzero(self.is_core & (self.labels >= 0))

    def predict(self, points):
        """With border="noise", a point that would be core takes its lowest-numbered cluster."""
        measures = self.space.measures(points, self.X, self.p, self.eps)
        labels = self._attach(measures)
        if self.border == "noise":
            is_near = measures <= threshold(self.eps, self.p)
            labels[is_near @ self.weights < self.min_samples] = -1
        return self.final_number[labels]

    def _attach(self, measures):
        wrapped = self.space.wrap(self.X)
        labels = np.full(len(measures), -1)
        for row, away in enumerate(measures):
            cores = np.flatnonzero(self.is_core & (away <= threshold(self.eps, self.p)))
            if len(cores) and self.border == "nearest":
                nearest = cores[away[cores] == away[cores].min()]
                labels[row] = self.core_labels[min(nearest, key=lambda core: tuple(wrapped[core]))]
            elif len(cores):
                labels[row] = self.core_labels[cores].min()
        return labels


def same_partition(labels, others):
    """Whether two labellings differ only in the numbers given to clusters."""
    pairs = set(zip(labels, others, strict=True))
    same_noise = all((a == -1) == (b == -1) for a, b in pairs)
    return same_noise and len(pairs) == len(set(labels)) == len(set(others))


def random_rectangular(rng, n_axes, open_share=0.3):
    lows, lengths = rng.uniform(-5, 5, n_axes), rng.uniform(0.6, 1.6, n_axes)
    is_open = rng.random(n_axes) < open_share
    limits = zip(lows, lows + lengths, strict=True)
    return Rectangular([None if o else pair for o, pair in zip(is_open, limits, strict=True)])


def random_skewed(rng, n_axes, tilt=1.2):
    """Turned, of either handedness, and often tilted by more than half a cell."""
    upright = np.diag(rng.uniform(0.6, 1.4, n_axes))
    upright += np.tril(rng.uniform(-tilt, tilt, (n_axes, n_axes)), -1)
    turn, _ = np.linalg.qr(rng.normal(size=(n_axes, n_axes)))
    periodic = tuple(bool(flag) for flag in rng.random(n_axes) < 0.8)
    return Skewed(rng.permutation(upright @ turn), periodic, rng.uniform(-2, 2, n_axes))


def random_points(rng, n_points, space):
    """Clumps and background, with each point moved to some image near the cell."""
    if isinstance(space, Skewed):
        origin, vectors, repeats = space.origin, space.vectors, space.repeats
    else:
        origin, high = np.array([limits or (0, 1) for limits in space.ranges]).T
        vectors, repeats = np.diag(high - origin), [limits is not None for limits in space.ranges]
    shape = (n_points, len(vectors))
    clumps = rng.random((5, shape[1]))[rng.integers(5, size=n_points)] + rng.normal(0, 0.07, shape)
    fractions = np.where(rng.random((n_points, 1)) < 0.5, clumps, rng.random(shape))
    return origin + (fractions + rng.integers(-2, 3, shape) * repeats) @ vectors


def eps_for(X, space, neighbours, p=2):
    """A radius within which a typical point has about that many others, and that meets no tie."""
    some = X[:25]
    radii = np.sort(space.measures(some, X, p), axis=1)[:, neighbours]
    return 1.0001 * np.median(radii) ** (1 if p in (2, np.inf) else 1 / p)
