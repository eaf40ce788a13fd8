from itertools import product

import numpy as np
import pytest

from periclust.geometry.ghosts import ghosts_within
from periclust.geometry.lattice import Lattice

VECTORS, ORIGIN = np.array([[2.0, 0, 0], [0.7, 1, 0], [-0.4, 0.3, 3]]), np.array([5.0, -1, 0])
LATTICE = Lattice.spanned_by(VECTORS, ORIGIN)


@pytest.mark.parametrize("is_one_sided", [False, True])
@pytest.mark.parametrize("reach", [[0.1, 0.3, 0.0], [1.4, 0.6, 2.1]])
def test_the_copies_are_all_images_within_reach(rng, reach, is_one_sided):
    fractions, reach = rng.random((40, 3)), np.array(reach)
    flags = rng.random((40, 3)) < 0.7 if is_one_sided else None
    expected = [
        (row, *steps)
        for row, steps in product(range(40), product(range(-3, 4), repeat=3))
        if any(steps)
        and (abs(fractions[row] + steps - 0.5) <= 0.5 + reach).all()
        and (flags is None or (min(steps) >= 0 and flags[row][np.array(steps) > 0].all()))
    ]
    points = ORIGIN + fractions @ VECTORS
    ghosts = ghosts_within(points, LATTICE, reach, len(expected), flags)
    assert sorted(zip(ghosts.originals, *ghosts.steps.T, strict=True)) == expected
    assert ghosts_within(points, LATTICE, reach, len(expected) - 1, flags) is None
