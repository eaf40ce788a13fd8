"""Bubbles that gather along the vortices of a random flow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from periclust.datasets.blobs import Seed, read_size
from periclust.geometry.box import as_box
from periclust.runtime.arrays import Floats

BUBBLES_EPS = 0.009
BUBBLES_MIN_SAMPLES = 10

_GRID = 64  # nodes along each edge of the cube on which the flow is known
_WAVES = 1.1  # typical waves per edge; sets the number of vortices
_CORE = 2.0  # radius of a vortex core, in grid steps
_RESPONSE = 10.0  # a bubble's slip per unit of pressure gradient
_TIME_STEP = 2.0
_STEPS = 120
_BLOCK = 16_384  # particles moved together, so that they stay in the processor's cache


def bubbles(n_samples: int = 100_000, random_state: Seed = None) -> Floats:
    """Synthetic bubbles in the periodic unit cube, gathered in filaments along vortices.

    Particles start uniformly and move through a frozen, random, incompressible flow. Being
    lighter than the fluid, they also slip towards low pressure, which is in the vortex cores.
    This imitates bubbles in turbulence; it is no solution of the Navier-Stokes equations.
    `BUBBLES_EPS` and `BUBBLES_MIN_SAMPLES` suit the default size.

    Parameters
    ----------
    n_samples : int, default=100000
        The number of rows.
    random_state : int, Generator or None, default=None
        Picks the flow and the starting places.

    Returns
    -------
    X : ndarray of shape (n_samples, 3)
        The positions, for `box=1`.

    Examples
    --------
    >>> bubbles(100, random_state=0).shape
    (100, 3)
    """
    n_samples, rng = read_size(n_samples), np.random.default_rng(random_state)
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
