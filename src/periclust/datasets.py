"""Synthetic points that wrap around, for examples, tests and benchmarks. None is a measurement."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from periclust.geometry.box import Box, as_box
from periclust.runtime.arrays import Floats, Integers

Seed = int | np.random.Generator | None

BUBBLES_EPS = 0.009
BUBBLES_MIN_SAMPLES = 10
GAUSSIANS_EPS = {1: 0.02, 2: 0.05, 3: 0.08}  # by number of columns
GAUSSIANS_MIN_SAMPLES = 10

# One blob inside, and the others across a face, an edge or a corner.
_GAUSSIAN_CENTERS = {
    1: [[0.98], [0.33], [0.64]],
    2: [[0.99, 0.98], [0.02, 0.47], [0.52, 0.03], [0.5, 0.58]],
    3: [[0.98, 0.97, 0.02], [0.01, 0.5, 0.55], [0.5, 0.02, 0.97], [0.55, 0.55, 0.45]],
}

_GRID = 64  # nodes along each edge of the cube on which the flow is known
_WAVES = 1.1  # typical waves per edge; sets the number of vortices
_CORE = 2.0  # radius of a vortex core, in grid steps
_RESPONSE = 10.0  # a bubble's slip per unit of pressure gradient
_TIME_STEP = 2.0
_STEPS = 120
_BLOCK = 16_384  # particles moved together, so that they stay in the processor's cache


def wrapped_blobs(
    n_samples: int = 1000,
    n_features: int = 2,
    *,
    centers: int | ArrayLike = 3,
    spread: ArrayLike = 0.04,
    shares: ArrayLike | None = None,
    noise: float = 0.0,
    box: Any = 1.0,
    random_state: Seed = None,
) -> tuple[Floats, Integers]:
    """Synthetic Gaussian blobs wrapped into `box`, and the blob of each row (-1 for noise).

    `centers` is a number of random centres with `n_features` columns, or the centres as rows.
    `spread` is the standard deviation, for all blobs or for each, and `shares` their relative
    sizes. The fraction `noise` of the rows is uniform. Random centres and noise fill the box, and
    0 to 1 on open axes.

    >>> X, blob = wrapped_blobs(500, centers=[[0, 12]], spread=1, box=24, random_state=0)
    >>> X.shape
    (500, 2)
    """
    if not 0 <= noise <= 1:
        raise ValueError(f"noise is a fraction from 0 to 1, not {noise}")
    rng, box = np.random.default_rng(random_state), as_box(box)
    if isinstance(centers, int | np.integer):
        centers = _uniform(int(centers), n_features, box, rng)
    centers = np.asarray(centers, dtype=np.float64)
    if centers.ndim != 2 or not centers.size:
        raise ValueError("centers must be a positive number, or a table with one centre per row")
    n_blobs, n_features = centers.shape
    shares = np.ones(n_blobs) if shares is None else np.asarray(shares, dtype=np.float64)

    labels = rng.choice(n_blobs, n_samples, p=shares / shares.sum())
    deviations = np.broadcast_to(np.asarray(spread, dtype=np.float64), n_blobs)
    X = rng.normal(centers[labels], deviations[labels, None])
    strays = rng.choice(n_samples, round(noise * n_samples), replace=False)
    X[strays], labels[strays] = _uniform(len(strays), n_features, box, rng), -1
    return box.wrap(X), labels


def gaussians(
    n_features: int = 2, n_samples: int = 600, *, box: Any = 1.0, random_state: Seed = None
) -> tuple[Floats, Integers]:
    """Synthetic blobs across the ends of the unit line, square or cube, and the blob of each row.

    They follow the examples of de Wit and Gabbana (2025, doi 10.5334/jors.555); `box=[1, None]`
    gives their singly periodic one. `GAUSSIANS_EPS` and `GAUSSIANS_MIN_SAMPLES` suit the default
    size.
    """
    if n_features not in _GAUSSIAN_CENTERS:
        raise ValueError(f"n_features must be 1, 2 or 3, not {n_features}; see wrapped_blobs")
    return wrapped_blobs(
        n_samples,
        centers=_GAUSSIAN_CENTERS[n_features],
        spread=0.025 if n_features == 1 else 0.055,
        noise=0.03 if n_features == 1 else 0.08,
        box=box,
        random_state=random_state,
    )


def four_peaks(
    n_samples: int = 12_000, *, shift: float = 0.0, random_state: Seed = None
) -> tuple[Floats, Integers]:
    """One synthetic column of degrees with four unequal peaks, and the peak of each row.

    The peaks are at 72, 144, 216 and 288 degrees plus `shift`, as in Miniak-Górecka, Podlaski and
    Gwizdałła's example for periodic k-means. Their heights and widths are this module's own.
    """
    return wrapped_blobs(
        n_samples,
        centers=shift + np.array([[72.0], [144.0], [216.0], [288.0]]),
        spread=[17, 13, 12, 14],
        shares=[11, 2, 2, 5],
        box=360,
        random_state=random_state,
    )


def bubbles(n_samples: int = 100_000, random_state: Seed = None) -> Floats:
    """Synthetic bubbles in the periodic unit cube, gathered in filaments along vortices.

    Particles start uniformly and move through a frozen, random, incompressible flow. Being
    lighter than the fluid, they also slip towards low pressure, which is in the vortex cores.
    This imitates bubbles in turbulence; it is no solution of the Navier-Stokes equations.
    `BUBBLES_EPS` and `BUBBLES_MIN_SAMPLES` suit the default size.
    """
    rng = np.random.default_rng(random_state)
    moves = _bubble_moves(_vortex_flow(rng)).reshape(3, -1).T.astype(np.float32, order="C")
    strides = np.array([_GRID**2, _GRID, 1], dtype=np.int32)
    X = rng.uniform(0, _GRID, (n_samples, 3))
    for first in range(0, n_samples, _BLOCK):
        block = X[first : first + _BLOCK]
        for _ in range(_STEPS):
            # A corner of the particle's grid cell, drawn so that on average this interpolates
            # linearly. The scatter stands in for eddies smaller than the grid.
            corner = np.floor(block + rng.random(block.shape)).astype(np.int32) & (_GRID - 1)
            block += moves.take(corner @ strides, axis=0)
    return as_box(1.0).wrap(X / _GRID)


def campaign(
    n_samples: int = 100_000,
    n_inputs: int = 2,
    *,
    n_clumps: int = 12,
    background: float = 0.03,
    random_state: Seed = None,
) -> tuple[Floats, Floats]:
    """Synthetic simulation runs in the unit cube, and their `campaign_response`.

    Most runs crowd round a few operating points. The largest clump has `n_clumps ** 1.5` times
    the rows of the smallest, and each has a width of its own along each input. The fraction
    `background` of the rows is uniform; 1 gives a test set for the whole domain.

    >>> X, y = campaign(1000, 4, random_state=0)
    >>> X.shape, y.shape
    ((1000, 4), (1000,))
    """
    if not 0 <= background <= 1:
        raise ValueError(f"background is a fraction from 0 to 1, not {background}")
    rng = np.random.default_rng(random_state)
    centers = rng.uniform(0.15, 0.85, (n_clumps, n_inputs))
    widths = 0.01 * 4 ** rng.random((n_clumps, 1)) * 2 ** rng.uniform(-1, 1, centers.shape)
    shares = np.arange(1, n_clumps + 1) ** -1.5
    clumps = rng.choice(n_clumps, n_samples, p=shares / shares.sum())
    X = 1 - abs(1 - abs(rng.normal(centers[clumps], widths[clumps])))  # reflected at the walls
    is_stray = rng.random(n_samples) < background
    X[is_stray] = rng.random((is_stray.sum(), n_inputs))
    return X, campaign_response(X)


def campaign_response(X: ArrayLike) -> Floats:
    """A flux that is 0 until the first input passes a threshold, which the other inputs move.

    That is the shape of turbulent transport. Later inputs matter less.
    """
    drive, *others = np.asarray(X, dtype=np.float64).T
    threshold, stiffness = 0.35, 1.0
    for rank, values in enumerate(others, 1):
        threshold += 0.2 / rank * np.sin(2 * np.pi * values + rank)
        stiffness += 0.3 / rank * np.cos(3 * np.pi * values)
    return np.asarray(stiffness * np.maximum(drive - threshold, 0))


def _uniform(n_samples: int, n_features: int, box: Box, rng: np.random.Generator) -> Floats:
    cell = box.resolve(n_features)
    fractions = rng.random((n_samples, n_features))
    if cell.vectors is not None:
        return np.asarray(cell.origin + fractions @ cell.vectors)
    lengths = np.where(cell.periodic, cell.periods, 1)
    return cell.origin + fractions * lengths


def _wave_vectors() -> Floats:
    """Radians per grid step, with shape (3, nodes, nodes, nodes)."""
    along_edge = 2 * np.pi * np.fft.fftfreq(_GRID)
    return np.array(np.meshgrid(along_edge, along_edge, along_edge, indexing="ij"))


def _gradient(field: NDArray[Any]) -> NDArray[np.complex128]:
    return np.fft.ifftn(1j * _wave_vectors() * np.fft.fftn(field), axes=(1, 2, 3))


def _curl_free_part(field: Floats) -> Floats:
    k = _wave_vectors()
    along_k = (k * np.fft.fftn(field, axes=(1, 2, 3))).sum(0) / (k * k).sum(0).clip(min=1e-9)
    return np.fft.ifftn(k * along_k, axes=(1, 2, 3)).real


def _vortex_flow(rng: np.random.Generator) -> Floats:
    """The phase of a smooth random complex field turns around its zeros, which form lines."""
    waves = np.linalg.norm(_wave_vectors(), axis=0) * _GRID / (2 * np.pi)
    spectrum = waves * np.exp(-((waves / _WAVES) ** 2) / 2)
    field = np.fft.ifftn(spectrum * np.exp(2j * np.pi * rng.random(waves.shape)))
    slope = _gradient(field)
    flow = (field.conj() * slope).imag / (abs(field) ** 2 + _CORE**2 * (abs(slope) ** 2).sum(0))
    return np.asarray(flow - _curl_free_part(flow))


def _bubble_moves(flow: Floats) -> Floats:
    """One step of a small bubble: with the flow, and down the pressure gradient."""
    acceleration = np.array([(flow * _gradient(component).real).sum(0) for component in flow])
    down_pressure = _curl_free_part(acceleration)
    return _TIME_STEP * (flow + _RESPONSE * down_pressure)
