"""Simulation runs that crowd round a few operating points, and their response."""

import numpy as np
from numpy.typing import ArrayLike

from periclust.datasets.blobs import Seed, read_size
from periclust.geometry import checks
from periclust.runtime.arrays import Floats


def campaign(
    n_samples: int = 100_000,
    n_inputs: int = 2,
    *,
    n_clumps: int = 12,
    background: float = 0.03,
    random_state: Seed = None,
) -> tuple[Floats, Floats]:
    """Synthetic simulation runs, most of which crowd round a few operating points.

    Parameters
    ----------
    n_samples : int, default=100000
        The number of rows.
    n_inputs : int, default=2
        The number of columns.
    n_clumps : int, default=12
        The number of operating points. The largest clump has `n_clumps ** 1.5` times the rows of
        the smallest, and each has a width of its own along each input.
    background : float, default=0.03
        The fraction of the rows that is uniform; 1 gives a test set for the whole domain.
    random_state : int, Generator or None, default=None
        One seed gives the same rows every time.

    Returns
    -------
    X : ndarray of shape (n_samples, n_inputs)
        The inputs, in the unit cube.
    y : ndarray of shape (n_samples,)
        Their `campaign_response`.

    Examples
    --------
    >>> X, y = campaign(1000, 4, random_state=0)
    >>> X.shape, y.shape
    ((1000, 4), (1000,))
    """
    checks.number_within(background, 0, 1, "background")
    checks.positive_integer(n_inputs, "n_inputs")
    checks.positive_integer(n_clumps, "n_clumps")
    n_samples, rng = read_size(n_samples), np.random.default_rng(random_state)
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

    Parameters
    ----------
    X : array of shape (n_samples, n_inputs)
        Inputs in the unit cube.

    Returns
    -------
    y : ndarray of shape (n_samples,)
        The flux, without noise.

    Examples
    --------
    >>> campaign_response([[0.2], [0.85]]).round(2).tolist()
    [0.0, 0.5]
    """
    drive, *others = np.asarray(X, dtype=np.float64).T
    threshold, stiffness = 0.35, 1.0
    for rank, values in enumerate(others, 1):
        threshold += 0.2 / rank * np.sin(2 * np.pi * values + rank)
        stiffness += 0.3 / rank * np.cos(3 * np.pi * values)
    return np.asarray(stiffness * np.maximum(drive - threshold, 0))
