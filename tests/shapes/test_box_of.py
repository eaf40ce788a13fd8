"""Each library's own wrapping and distances, on a skewed cell, against those of `Box.of`."""

import ase
import freud
import MDAnalysis
import numpy as np
import pytest
from ase.geometry import find_mic
from MDAnalysis.lib.distances import calc_bonds, transform_RtoS, transform_StoR

from periclust import Box


@pytest.fixture
def points(rng):
    return rng.uniform(-20, 20, (2, 100, 3))


def test_mdanalysis(points):
    universe = MDAnalysis.Universe.empty(100, trajectory=True)
    assert Box.of(universe) == Box()
    universe.dimensions, universe.atoms.positions = [10, 11, 12, 75, 100, 70], points[0]
    box = Box.of(universe)
    assert box == Box.of(universe.atoms[:5]) == Box.of(universe.trajectory.ts)
    # By way of fractions: `atoms.wrap` of MDAnalysis 2.8 leaves some points outside this cell.
    fractions = transform_RtoS(points[0], universe.dimensions) % 1
    expected = transform_StoR(fractions, universe.dimensions)
    np.testing.assert_allclose(box.wrap(points[0]), expected, atol=1e-4)
    expected = calc_bonds(*points, box=universe.dimensions)
    np.testing.assert_allclose(box.distance(*points), expected, atol=1e-4)


@pytest.mark.parametrize("pbc", [(True, True, True), (True, False, True), (False, False, False)])
def test_ase(points, pbc):
    cell = [[10, 1, 2], [3, 8, -1], [2, 4, 9]]
    atoms = ase.Atoms(positions=points[0], cell=cell, pbc=pbc)
    pairs = points / 3  # ASE misses the nearest image of points far apart along an open vector
    expected = find_mic(pairs[1] - pairs[0], cell, pbc)[1]
    np.testing.assert_allclose(Box.of(atoms).distance(*pairs), expected)
    wrapped = atoms.get_positions(wrap=True)
    np.testing.assert_allclose(Box.of(atoms).wrap(points[0]), wrapped, atol=1e-9)
    atoms.set_celldisp([1, 2, 3])
    moved = Box.of(atoms).wrap(points[0] + [1, 2, 3])
    np.testing.assert_allclose(moved - [1, 2, 3], wrapped, atol=1e-9)


@pytest.mark.parametrize(
    "theirs", [freud.Box(10, 11, 12, 0.3, -0.2, 0.4), freud.Box(10, 11, xy=0.3, is2D=True)]
)
def test_freud(points, rng, theirs):
    plane = [1, 1, not theirs.is2D]
    starts, box = points[0] * plane, Box.of(theirs)
    np.testing.assert_allclose(box.wrap(starts), theirs.wrap(starts), atol=1e-4)
    ends = theirs.wrap(starts + rng.uniform(-2, 2, starts.shape) * plane)
    expected = theirs.compute_distances(starts, ends)
    np.testing.assert_allclose(box.distance(starts, ends), expected, atol=1e-4)


def test_anything_else_is_refused():
    with pytest.raises(ValueError, match="not list"):
        Box.of([10, 10, 10])
