"""The published procedure's parameters, and its rule for how many rows a group keeps."""

import math
from dataclasses import dataclass

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.checks import number_within
from periclust.runtime.arrays import Floats

MAX_PASSES = 10_000
# 0.29 * 100 is 29 rows, and 0.3 - 2 * 0.1 has reached 0.1.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Schedule:
    """The eleven parameters of Kremers, Citrin, Ho and van de Plassche's two-step reduction.

    Parameters
    ----------
    eps0 : float
        The radius of the first pass, whose noise is discarded. Radii are in scaled units.
    eps1 : float
        The radius of the second pass.
    eps_step : float
        What each further pass takes off it.
    eps_min : float
        The radius of the last pass, which reduces whatever is left.
    min_samples : int
        DBSCAN's, in every pass.
    ratio : float
        The largest share of a cluster's rows that is kept.
    noise_ratio : float
        The share of a later pass's noise that is kept.
    zeta : float
        From 0, where every cluster keeps `ratio`, to 1, where its density alone decides.
    tau : float
        How quickly a cluster's rows fall to one as its density grows.
    n_min : int
        Clusters of fewer rows are kept whole.
    n_max : int
        Clusters of more rows go on to the next pass.

    Examples
    --------
    >>> radii = {"eps0": 1.0, "eps1": 0.75, "eps_step": 0.25, "eps_min": 0.25}
    >>> shares = {"ratio": 0.1, "noise_ratio": 0.5, "zeta": 0, "tau": 0}
    >>> Schedule(**radii, min_samples=5, **shares, n_min=5, n_max=1000).radii
    [1.0, 0.75, 0.5, 0.25]
    """

    eps0: float
    eps1: float
    eps_step: float
    eps_min: float
    min_samples: int
    ratio: float
    noise_ratio: float
    zeta: float
    tau: float
    n_min: int
    n_max: int

    def __post_init__(self) -> None:
        for name in "eps0", "eps1", "eps_step", "eps_min", "ratio":
            checks.positive_number(getattr(self, name), name)
        checks.positive_integer(self.min_samples, "min_samples")
        for name in "ratio", "noise_ratio", "zeta":
            number_within(getattr(self, name), 0, 1, name)
        number_within(self.tau, 0, math.inf, "tau")
        number_within(self.n_min, 0, math.inf, "n_min")
        number_within(self.n_max, self.n_min, math.inf, "n_max, being at least n_min,")
        number_within(self.eps_min, 0, self.eps1, "eps_min, being at most eps1,")
        if (self.eps1 - self.eps_min) / self.eps_step > MAX_PASSES:
            raise InputError(
                f"eps_step={self.eps_step:g} takes more than {MAX_PASSES:,} passes from eps1 to "
                "eps_min, which is the limit."
            )

    @property
    def radii(self) -> list[float]:
        """The eps of every pass that may be needed."""
        n_steps = math.ceil((self.eps1 - self.eps_min) / self.eps_step - _ROUNDING)
        falling = [self.eps1 - step * self.eps_step for step in range(n_steps)]
        return [float(eps) for eps in (self.eps0, *falling, self.eps_min)]

    @property
    def needs_density(self) -> bool:
        """Whether a cluster's density changes how many of its rows are kept."""
        return self.zeta > 0 and self.tau > 0

    def k_of_clusters(self, sizes: Floats, log_densities: Floats | None) -> Floats:
        """How many rows each cluster keeps.

        Parameters
        ----------
        sizes : ndarray
            The rows of each cluster.
        log_densities : ndarray or None
            The logarithm of each one's density; None unless `needs_density`.

        Returns
        -------
        counts : ndarray
            Whole numbers, at least 1 each.
        """
        uniform = self.ratio * sizes
        if log_densities is None:
            return _whole(uniform)
        with np.errstate(over="ignore"):
            lost = -np.expm1(-np.exp(math.log(self.tau) + log_densities))
        return _whole(uniform * (1 - self.zeta * lost) + self.zeta * lost)

    def k_of_noise(self, sizes: Floats) -> Floats:
        """How many rows a later pass's noise keeps.

        Parameters
        ----------
        sizes : ndarray
            The rows of each group of noise.

        Returns
        -------
        counts : ndarray
            Whole numbers, at least 1 each.
        """
        return _whole(self.noise_ratio * sizes)


def _whole(counts: Floats) -> Floats:
    return np.maximum(np.floor(counts * (1 + _ROUNDING)), 1)


def log_ball_volume(radius: float, n_axes: int) -> float:
    return n_axes * (math.log(math.pi) / 2 + math.log(radius)) - math.lgamma(n_axes / 2 + 1)
