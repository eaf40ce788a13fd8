"""Gaussian blobs that wrap around."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import Box, as_box
from periclust.runtime.arrays import Floats, Integers

Seed = int | np.random.Generator | None

GAUSSIANS_EPS = {1: 0.02, 2: 0.05, 3: 0.08}  # by number of columns
GAUSSIANS_MIN_SAMPLES = 10

# One blob inside, and the others across a face, an edge or a corner.
_GAUSSIAN_CENTERS = {
    1: [[0.98], [0.33], [0.64]],
    2: [[0.99, 0.98], [0.02, 0.47], [0.52, 0.03], [0.5, 0.58]],
    3: [[0.98, 0.97, 0.02], [0.01, 0.5, 0.55], [0.5, 0.02, 0.97], [0.55, 0.55, 0.45]],
}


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
    """Synthetic Gaussian blobs, wrapped into a box.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    n_features : int, default=2
        The number of columns, unless `centers` gives them.
    centers : int or array of shape (n_blobs, n_features), default=3
        A number of random centres, or the centres.
    spread : float or a float per blob, default=0.04
        The standard deviation.
    shares : array of shape (n_blobs,), optional
        The blobs' relative sizes; by default equal.
    noise : float, default=0.0
        The fraction of the rows that is uniform.
    box : Box or whatever Box takes, default=1.0
        Random centres and noise fill it, and 0 to 1 on open axes.
    random_state : int, Generator or None, default=None
        One seed gives the same rows every time.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The points, inside the box.
    labels : ndarray of shape (n_samples,)
        The blob of each row; -1 for noise.

    Examples
    --------
    >>> X, blob = wrapped_blobs(500, centers=[[0, 12]], spread=1, box=24, random_state=0)
    >>> X.shape
    (500, 2)
    """
    n_samples, noise = read_size(n_samples), checks.number_within(noise, 0, 1, "noise")
    rng, box = np.random.default_rng(random_state), as_box(box)
    if isinstance(centers, int | np.integer):
        centers = _uniform(
            checks.positive_integer(centers, "centers"),
            checks.positive_integer(n_features, "n_features"),
            box,
            rng,
        )
    centers = checks.as_floats(centers, "centers")
    if centers.ndim != 2 or not centers.size:
        raise InputError("centers must be a positive number, or a table with one centre per row")
    n_blobs, n_features = centers.shape
    checks.require_finite(centers, "centers")
    sizes = checks.as_masses(1 if shares is None else shares, n_blobs, "shares")
    deviations = checks.as_floats(spread, "spread")
    if deviations.shape not in ((), (n_blobs,)) or not (deviations >= 0).all():
        raise InputError(
            f"spread needs one number of at least 0, or one for each of {n_blobs} blobs"
        )
    assert sizes is not None
    sizes, deviations = sizes / sizes.max(), np.broadcast_to(deviations, n_blobs)

    labels = rng.choice(n_blobs, n_samples, p=sizes / sizes.sum())
    X = rng.normal(centers[labels], deviations[labels, None])
    strays = rng.choice(n_samples, round(noise * n_samples), replace=False)
    X[strays], labels[strays] = _uniform(len(strays), n_features, box, rng), -1
    return box.wrap(X), labels


def gaussians(
    n_features: int = 2, n_samples: int = 600, *, box: Any = 1.0, random_state: Seed = None
) -> tuple[Floats, Integers]:
    """Synthetic blobs across the ends of the unit line, square or cube.

    They follow the examples of de Wit and Gabbana (2025, doi 10.5334/jors.555).
    `GAUSSIANS_EPS[n_features]` and `GAUSSIANS_MIN_SAMPLES` suit the default size.

    Parameters
    ----------
    n_features : int, default=2
        1, 2 or 3.
    n_samples : int, default=600
        The number of rows.
    box : Box or whatever Box takes, default=1.0
        `[1, None]` gives their singly periodic example.
    random_state : int, Generator or None, default=None
        One seed gives the same rows every time.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The points, inside the box.
    labels : ndarray of shape (n_samples,)
        The blob of each row; -1 for noise.

    Examples
    --------
    >>> X, blob = gaussians(2, random_state=0)
    >>> X.shape, np.unique(blob).tolist()
    ((600, 2), [-1, 0, 1, 2, 3])
    """
    if n_features not in _GAUSSIAN_CENTERS:
        raise InputError(f"n_features must be 1, 2 or 3, not {n_features}; see wrapped_blobs")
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
    """One synthetic column of degrees with four unequal peaks.

    The peaks are at 72, 144, 216 and 288 degrees, as in Miniak-Górecka, Podlaski and Gwizdałła's
    example for periodic k-means. Their heights and widths are this module's own.

    Parameters
    ----------
    n_samples : int, default=12000
        The number of rows.
    shift : float, default=0.0
        Degrees by which all peaks are turned.
    random_state : int, Generator or None, default=None
        One seed gives the same rows every time.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        Degrees, from 0 to 360.
    labels : ndarray of shape (n_samples,)
        The peak of each row.

    Examples
    --------
    >>> X, peak = four_peaks(1000, shift=90, random_state=0)
    >>> X.shape, np.unique(peak).tolist()
    ((1000, 1), [0, 1, 2, 3])
    """
    return wrapped_blobs(
        n_samples,
        centers=shift + np.array([[72.0], [144.0], [216.0], [288.0]]),
        spread=[17, 13, 12, 14],
        shares=[11, 2, 2, 5],
        box=360,
        random_state=random_state,
    )


def read_size(n_samples: Any) -> int:
    if (n_rows := checks.positive_integer(n_samples, "n_samples")) > checks.MAX_ROWS:
        raise InputError(f"n_samples is {n_rows:,}; the limit is {checks.MAX_ROWS:,}.")
    return n_rows


def _uniform(n_samples: int, n_features: int, box: Box, rng: np.random.Generator) -> Floats:
    cell = box.resolve(n_features)
    fractions = rng.random((n_samples, n_features))
    if cell.vectors is not None:
        return np.asarray(cell.origin + fractions @ cell.vectors)
    lengths = np.where(cell.periodic, cell.periods, 1)
    return cell.origin + fractions * lengths
