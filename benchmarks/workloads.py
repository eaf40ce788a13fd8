"""Seeded point sets in the unit box."""

import math

import numpy as np


def uniform(n_points, n_axes, seed=0):
    return np.random.default_rng(seed).random((n_points, n_axes))


def blobs(n_points, n_axes, n_blobs=50, width=0.02, noise=0.05, seed=0):
    """Gaussian blobs that wrap around, over a uniform background."""
    rng = np.random.default_rng(seed)
    points = rng.random((n_blobs, n_axes))[rng.integers(n_blobs, size=n_points)]
    points += width * rng.standard_normal(points.shape)
    is_noise = rng.random(n_points) < noise
    points[is_noise] = rng.random((is_noise.sum(), n_axes))
    return points % 1


def filaments(n_points, n_strands=200, seed=0):
    """Thin straight strands in 3D."""
    rng = np.random.default_rng(seed)
    starts, spans = rng.random((n_strands, 3)), 0.2 * rng.standard_normal((n_strands, 3))
    strand = rng.integers(n_strands, size=n_points)
    along = starts[strand] + spans[strand] * rng.random((n_points, 1))
    return (along + 0.003 * rng.standard_normal((n_points, 3))) % 1


def clumps(n_points, n_clumps=2000, seed=0):
    """Halo-like clumps in 3D, of very unequal mass, whose density diverges at the centre."""
    rng = np.random.default_rng(seed)
    masses = rng.pareto(1, n_clumps) + 1
    clump = rng.choice(n_clumps, n_points, p=masses / masses.sum())
    directions = rng.standard_normal((n_points, 3))
    radii = 0.004 * np.cbrt(masses[clump]) * rng.random(n_points) ** 1.5
    offsets = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
    return (rng.random((n_clumps, 3))[clump] + offsets) % 1


def places(n_points, seed=0):
    """A map in 2D: towns of very unequal size, in regions and along roads, with empty seas."""
    rng = np.random.default_rng(seed)
    points = 0.1 + 0.8 * rng.random((12, 2))
    for n_children, spread in [(300, 0.04), (n_points // 40, 0.012), (n_points, 0.0006)]:
        shares = rng.pareto(1.2, len(points)) + 0.2
        parent = rng.choice(len(points), n_children, p=shares / shares.sum())
        widths = spread * rng.lognormal(0, 0.8, (len(points), 2))
        points = points[parent] + widths[parent] * rng.laplace(size=(n_children, 2))
    return points.round(7) % 1


def sheet(n_points, n_axes, seed=0):
    """A curved surface with a little noise, as the columns of real tables that depend on few."""
    rng = np.random.default_rng(seed)
    waves = np.sin(rng.beta(2, 3, (n_points, 2)) @ rng.normal(0, 3, (2, n_axes)))
    return 0.5 + 0.4 * waves + 0.002 * rng.standard_normal(waves.shape)


def embeddings(n_points, n_axes, n_topics=30, seed=0):
    """Unit vectors round topics of unequal size, with a falling spectrum, a tenth of them stray."""
    rng = np.random.default_rng(seed)
    topics = rng.standard_normal((n_topics, n_axes))[rng.zipf(1.3, n_points) % n_topics]
    topics *= rng.random((n_points, 1)) > 0.1
    points = (topics + 0.7 * rng.standard_normal(topics.shape)) / np.arange(1, n_axes + 1) ** 0.4
    points = points @ np.linalg.qr(rng.standard_normal((n_axes, n_axes)))[0]
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def eps_for(n_neighbours, n_points, n_axes):
    """The radius that holds so many uniform points on average."""
    unit_ball = math.pi ** (n_axes / 2) / math.gamma(n_axes / 2 + 1)
    return (n_neighbours / n_points / unit_ball) ** (1 / n_axes)
