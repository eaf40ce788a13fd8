"""Ghost copies: the images of a cell's points that lie a little outside it."""

from typing import NamedTuple

import numpy as np

from periclust.geometry.lattice import Lattice, fraction_of
from periclust.runtime.arrays import Flags, Floats, Integers, read_only
from periclust.runtime.jit import kernel


class Ghosts(NamedTuple):
    originals: Integers  # rising
    steps: Floats  # whole numbers of each lattice vector

    def after(self, points: Floats, lattice: Lattice) -> Floats:
        """The points, followed by their copies."""
        copies = points.take(self.originals, 0) + self.steps @ lattice.vectors
        return np.concatenate([points, copies])


def ghosts_within(
    points: Floats, lattice: Lattice, reach: Floats, most: int, only_up: Flags | None = None
) -> Ghosts | None:
    """The copies within `reach` of the cell, a fraction of each vector; None if more than `most`.

    With `only_up`, a flag per row and vector, they lie only beyond those upper faces.
    """
    given = read_only(points), lattice, reach, most, only_up, np.empty((2, len(reach)), np.int64)
    n_ghosts = _list_ghosts(*given, Ghosts(np.empty(0, np.intp), np.empty((0, len(reach)))))
    if n_ghosts > most:
        return None
    ghosts = Ghosts(np.empty(n_ghosts, np.intp), np.empty((n_ghosts, len(reach))))
    _list_ghosts(*given, ghosts)
    return ghosts


@kernel
def _list_ghosts(
    points: Floats,
    lattice: Lattice,
    reach: Floats,
    most: int,
    only_up: Flags | None,
    scratch: Integers,
    ghosts: Ghosts,
) -> int:
    """Count the copies, giving up beyond `most`, and write those that there is room for."""
    n_up, n_images, n_ghosts = scratch[0], scratch[1], 0
    for row in range(len(points)):
        n_combinations = 1
        for vector in range(len(reach)):
            fraction = fraction_of(points, row, lattice, vector)
            up = int(max(1 + reach[vector] - fraction, 0.0))
            if only_up is None:
                down = int(max(reach[vector] + fraction, 0.0))
            else:
                up, down = up * only_up[row, vector], 0
            n_up[vector], n_images[vector] = up, 1 + up + down
            n_combinations = min(n_combinations * n_images[vector], most + 2)
        if n_ghosts + n_combinations - 1 > most:
            return most + 1
        for combination in range(1, n_combinations):
            if n_ghosts < len(ghosts.originals):
                ghosts.originals[n_ghosts], digits = row, combination
                for vector in range(len(reach)):
                    step, up = digits % n_images[vector], n_up[vector]
                    ghosts.steps[n_ghosts, vector] = step if step <= up else up - step
                    digits //= n_images[vector]
            n_ghosts += 1
    return n_ghosts
