"""Labelled synthetic point sets of many kinds, for judging automatic choices."""

import numpy as np
from scipy.spatial import cKDTree


def _with_background(rng, X, labels, share):
    """Uniform noise over the points' bounding box, but not among the clusters' own points."""
    low, high = X.min(axis=0), X.max(axis=0)
    margin = 0.1 * (high - low).max()
    noise = rng.uniform(low - margin, high + margin, (int(len(X) * share / (1 - share)), len(low)))
    tree = cKDTree(X)
    gaps, nearest = tree.query(noise)
    is_inside = gaps < np.median(tree.query(X, 4)[0][:, -1])
    return np.vstack([X, noise]), np.append(labels, np.where(is_inside, labels[nearest], -1))


def _apart(rng, radii, n_axes):
    """Centres of balls that do not overlap, packed more or less tightly."""
    centers, side = np.zeros((1, n_axes)), radii.mean() * rng.choice([1, 1, 3, 6])
    while len(centers) < len(radii):
        new = rng.uniform(-side, side, n_axes)
        if (
            np.linalg.norm(centers - new, axis=1) > radii[: len(centers)] + radii[len(centers)]
        ).all():
            centers = np.vstack([centers, new])
        else:
            side *= 1.01
    return centers


def blobs(rng, n_axes=2, noise=0.0, n_blobs=None, n_rows=None):
    n_blobs = n_blobs or rng.choice([2, 3, 3, 4, 4, 5, 6, 9, 15, 25])
    n_rows = n_rows or max(int(np.exp(rng.uniform(5.5, 8.3))), 30 * n_blobs)
    shares = np.exp(rng.normal(0, rng.choice([0, 0.4, 0.9]), n_blobs))
    labels = rng.choice(n_blobs, n_rows, p=shares / shares.sum())
    spreads = np.exp(rng.normal(0, rng.choice([0, 0.25, 0.5]), n_blobs))
    stretch = np.exp(-rng.uniform(0, rng.choice([0, 1.2]), (n_blobs, n_axes)))
    centers = _apart(rng, spreads * rng.uniform(2.4, 5) * (n_axes / 2) ** 0.25, n_axes)
    X = (
        centers[labels]
        + rng.standard_normal((n_rows, n_axes)) * (spreads[:, None] * stretch)[labels]
    )
    return _with_background(rng, X, labels, noise)


def curves(rng, noise=0.0):
    """Rings, spirals or waves, evenly or randomly filled."""
    n_curves, n_rows = rng.integers(2, 5), int(np.exp(rng.uniform(5.8, 8.3)))
    labels = rng.integers(n_curves, size=n_rows)
    along = rng.random(n_rows) if rng.random() < 0.6 else np.linspace(0, 1, n_rows)
    across = rng.standard_normal(n_rows) / 2 if rng.random() < 0.6 else rng.uniform(-1, 1, n_rows)
    across *= rng.uniform(0.02, 0.33)
    kind = rng.integers(3)
    if kind == 0:
        Z = (labels + rng.choice([0, 1, 2]) + across) * np.exp(2j * np.pi * along)
    elif kind == 1:
        Z = (1 + n_curves * along + across) * np.exp(2j * np.pi * (along + labels / n_curves))
    else:
        Z = 8 * along + 1j * (labels + across + 0.7 * np.sin(6 * along))
    return _with_background(rng, np.c_[Z.real, Z.imag], labels, noise)


def patches(rng, noise=0.0, n_axes=2):
    """Evenly filled regions of unlike size, with narrow or wide lanes between them."""
    n_patches, n_rows = rng.integers(2, 9), int(np.exp(rng.uniform(6, 8.6)))
    seeds, X = rng.random((n_patches, n_axes)), rng.random((2 * n_rows, n_axes))
    if rng.random() < 0.3:
        side = int(len(X) ** (1 / n_axes))
        X = np.indices([side] * n_axes).reshape(n_axes, -1).T / side
        X += rng.normal(0, rng.uniform(0.05, 0.3) / side, X.shape)
    gaps, near = cKDTree(seeds).query(X, 2)
    span = np.linalg.norm(seeds[near[:, 0]] - seeds[near[:, 1]], axis=1)
    lane = rng.uniform(0.8, 3) * len(X) ** (-1 / n_axes) * (1 + 2 * (noise > 0))
    is_kept = np.diff(gaps**2)[:, 0] / (2 * span) > min(lane, 0.1)
    is_kept &= gaps[:, 0] < rng.uniform(0.15, 0.6) * n_axes / 2
    is_kept &= rng.random(len(X)) < rng.uniform(rng.choice([0.3, 1]), 1, n_patches)[near[:, 0]]
    return _with_background(rng, X[is_kept], near[is_kept, 0], noise)


def in_a_box(rng, n_blobs, n_rows, noise, n_axes, contrast):
    """Equal blobs in an even background, at their centres `contrast` times as dense as it."""
    per_blob = n_rows * (1 - noise) / n_blobs
    spread = (per_blob / (n_rows * max(noise, 0.2) * contrast)) ** (1 / n_axes) / 2.5
    side = int(np.ceil((1.5 * n_blobs) ** (1 / n_axes)))
    cells = np.transpose(np.unravel_index(rng.permutation(side**n_axes)[:n_blobs], [side] * n_axes))
    centers = (cells + rng.uniform(0.3, 0.7, cells.shape)) / side
    labels = np.where(rng.random(n_rows) < noise, -1, rng.integers(n_blobs, size=n_rows))
    X = centers[labels] + spread * rng.standard_normal((n_rows, n_axes))
    return np.where(labels[:, None] < 0, rng.random(X.shape), X), labels


def _boxed(rng, n_blobs, per_blob, noise):
    n_rows, n_axes = int(n_blobs * per_blob / (1 - noise)), rng.choice([2, 2, 3])
    return in_a_box(rng, n_blobs, n_rows, noise, n_axes, 10 ** rng.uniform(1.7, 3.3))


def far_apart(rng):
    """Blobs of which some lie far off, or beside a few wild rows or a very tight clump."""
    X, labels = blobs(rng, rng.choice([2, 2, 3]), n_blobs=rng.integers(3, 8))
    kind, span = rng.integers(3), np.ptp(X)
    if kind == 0:
        X[labels < rng.integers(1, 3)] += span * 10 ** rng.uniform(0.3, 3)
        return X, labels
    n_more = int(len(X) * rng.uniform(0.005, 0.08)) + 1
    more = span * (1 + rng.standard_normal((n_more, X.shape[1])) * (30 if kind == 1 else 1e-5))
    return np.vstack([X, more]), np.append(labels, [-1] * n_more)


def nested(rng):
    """An evenly filled disc inside a ring, parted by a thin lane or only by their densities."""
    n_rows = int(np.exp(rng.uniform(7, 9)))
    radii, angles, edge = np.sqrt(rng.random(n_rows)), rng.random(n_rows), rng.uniform(0.35, 0.75)
    labels = (radii > edge).astype(int)
    lane, thinned = rng.uniform(3, 5) / np.sqrt(n_rows), rng.uniform(0.5, 1)
    if rng.random() < 0.5:
        lane, thinned = lane * rng.random(), rng.uniform(0.1, 0.35)
    is_kept = (labels == rng.integers(2)) | (rng.random(n_rows) < thinned)
    Z = (radii + lane * labels) * np.exp(2j * np.pi * angles)
    return np.c_[Z.real, Z.imag][is_kept], labels[is_kept]


def touching(rng):
    """Round blobs whose edges meet, on a grid or in a row."""
    n_axes, n_blobs, per_blob = rng.choice([2, 2, 3]), rng.integers(2, 13), rng.integers(40, 400)
    labels = np.arange(n_blobs).repeat(per_blob)
    centers = np.c_[labels % 4, labels // 4, 0 * labels][:, :n_axes] * rng.uniform(4.5, 7)
    return centers + rng.standard_normal(centers.shape), labels


KINDS = {
    "Blobs": blobs,
    "Blobs in noise": lambda rng: blobs(rng, noise=rng.uniform(0.02, 0.3)),
    "Blobs in 3 to 20 columns": lambda rng: blobs(
        rng, rng.choice([3, 4, 5, 8, 12, 20]), rng.choice([0, 0, 0.05, 0.2])
    ),
    "Blobs in one column": lambda rng: blobs(rng, 1, rng.choice([0, 0.1]), rng.integers(2, 7)),
    "Curves": lambda rng: curves(rng, rng.choice([0, 0, 0, 0.05])),
    "Patches": lambda rng: patches(rng, rng.choice([0, 0, 0.1]), rng.choice([2, 2, 2, 3])),
    "Heavy background": lambda rng: _boxed(
        rng, rng.integers(2, 12), rng.integers(60, 400), rng.uniform(0.5, 0.9)
    ),
    "One cluster in noise": lambda rng: _boxed(
        rng, 1, rng.integers(200, 2000), rng.uniform(0.1, 0.8)
    ),
    "Many small clusters": lambda rng: _boxed(
        rng, rng.integers(100, 1000), rng.integers(8, 30), rng.choice([0, 0, 0.1, 0.3])
    ),
    "Few rows": lambda rng: blobs(rng, n_blobs=rng.integers(2, 5), n_rows=rng.integers(15, 100)),
    "Unequal distances": far_apart,
    "A disc in a ring": nested,
    "Blobs that touch": touching,
}
