"""The published reduction's groups and their k, row by row. Imports nothing from the package."""

import math
from fractions import Fraction

import numpy as np
import oracle


def groups_and_ks(X, space, schedule):
    """A dict from each group, as a set of rows, to its k; and the rows that were discarded."""
    ratio, noise_ratio = Fraction(str(schedule.ratio)), Fraction(str(schedule.noise_ratio))
    zeta, n_axes = Fraction(str(schedule.zeta)), X.shape[1]
    groups, discarded = {}, None
    rows, eps, n_steps = np.arange(len(X)), schedule.eps0, 0

    def add(members, k):
        n_distinct = len({tuple(point) for point in space.wrap(X[members])})
        groups[frozenset(members.tolist())] = min(max(math.floor(k), 1), n_distinct)

    while len(rows):
        is_last = n_steps > 0 and eps < schedule.eps_min + 1e-12
        eps = schedule.eps_min if is_last else eps
        found = oracle.DBSCAN(X[rows], eps, space, schedule.min_samples)
        n_neighbours = (space.measures(X[rows], X[rows], 2, eps) <= eps).sum(axis=1)
        volume = math.pi ** (n_axes / 2) * eps**n_axes / math.gamma(n_axes / 2 + 1)
        noise, passed_on = rows[found.labels < 0], []
        if discarded is None:
            discarded = noise.tolist()
        elif len(noise):
            add(noise, noise_ratio * len(noise))
        for label in range(found.labels.max() + 1):
            members = rows[found.labels == label]
            n = len(members)
            if n < schedule.n_min:
                add(members, n)
            elif n <= schedule.n_max or is_last:
                density = n_neighbours[(found.labels == label) & found.is_core].mean() / volume
                fading = Fraction(math.exp(-schedule.tau * density))
                add(members, (1 - zeta) * ratio * n + zeta * (1 + (ratio * n - 1) * fading))
            else:
                passed_on += members.tolist()
        rows = np.array(sorted(passed_on), dtype=int)
        eps, n_steps = schedule.eps1 - n_steps * schedule.eps_step, n_steps + 1
    return groups, discarded
