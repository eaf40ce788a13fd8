"""Molecules are whole as they were before they were wrapped into the cell."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_walk import lattice_of

from periclust import Box
from periclust.errors import InputError
from periclust.trajectory import Frame, cluster_frame

SEEDS = st.integers(0, 2**32 - 1)


def radius(points):
    return np.sqrt(points.var(axis=0).sum())


def unit_steps(rng, shape):
    steps = rng.normal(size=shape)
    return steps / np.linalg.norm(steps, axis=1, keepdims=True)


def random_tree(rng, n_atoms, step):
    """Stretched along one direction, so that it soon outgrows the cell."""
    parents = [max(row - rng.integers(1, 4), 0) for row in range(1, n_atoms)]
    steps = step * (unit_steps(rng, (n_atoms, 3)) + unit_steps(rng, (1, 3))) / 2
    points = np.zeros((n_atoms, 3))
    for row, parent in enumerate(parents, 1):
        points[row] = points[parent] + steps[row]
    return points, np.column_stack([parents, range(1, n_atoms)])


@given(seed=SEEDS, is_skewed=st.booleans(), share=st.sampled_from([0.1, 0.5, 1]))
def test_bonds_lead_through_any_order_of_rows_and_through_atoms_left_out(
    box_of, seed, is_skewed, share
):
    rng = np.random.default_rng(seed)
    space = oracle.random_skewed(rng, 3, 0.3) if is_skewed else oracle.random_rectangular(rng, 3)
    trees = [random_tree(rng, n_atoms, 0.2) for n_atoms in (2, 5, 60)]
    truth = np.vstack([points + rng.uniform(-3, 3, 3) for points, _ in trees])
    bonds = np.vstack([bonds + start for (_, bonds), start in zip(trees, (0, 2, 7), strict=True)])
    order = rng.permutation(len(truth))
    truth, groups, bonds = (
        truth[order],
        np.repeat([9, 4, 6], [2, 5, 60])[order],
        order.argsort()[bonds],
    )
    lattice = lattice_of(space)
    points = truth + rng.integers(-2, 3, (len(truth), len(lattice))) @ lattice
    rows = np.flatnonzero(rng.random(len(truth)) <= share)
    molecules = Frame(points, groups=groups, bonds=bonds)
    frame = Frame(points[rows], box_of(space), groups=groups[rows], selected_from=(molecules, rows))
    found = cluster_frame(frame, 1e-6)
    expected = [radius(truth[rows][found.labels == label]) for label in found.shapes.label]
    assert len(expected) == len(set(groups[rows]))
    np.testing.assert_allclose(found.shapes.radius_of_gyration, expected, atol=1e-7)


@given(seed=SEEDS, eps=st.sampled_from([0.3, 1.05, 1.2]), bonded_share=st.sampled_from([0, 0.5]))
def test_a_comb_without_all_its_bonds_never_percolates(seed, eps, bonded_share):
    rng = np.random.default_rng(seed)
    backbone = np.column_stack([np.arange(9.0), np.zeros(9)])
    comb = np.vstack([backbone, backbone[::4] + np.array([0, 1])])
    order = rng.permutation(12) if seed % 2 else np.roll(np.arange(12), seed % 12)
    bonds = np.column_stack([range(8), range(1, 9)])[rng.random(8) < bonded_share]
    points = (comb[order] + rng.uniform(0, 10, 2)) % 10
    frame = Frame(points, 10, groups=np.zeros(12, int), bonds=order.argsort()[bonds])
    shapes = cluster_frame(frame, eps).shapes
    assert shapes.percolation.tolist() == [0]
    assert shapes.radius_of_gyration[0] == pytest.approx(radius(comb))


@given(seed=SEEDS)
def test_a_chain_of_beads_needs_no_bonds_however_long_it_is(seed):
    rng = np.random.default_rng(seed)
    chain = (unit_steps(rng, (300, 3)) * rng.uniform(0.9, 1.1, (300, 1))).cumsum(axis=0)
    shapes = cluster_frame(Frame(chain % 6, 6, groups=np.ones(300, int)), 1e-6).shapes
    assert shapes.radius_of_gyration.tolist() == pytest.approx([radius(chain)])


def test_molecules_without_bonds_can_percolate_together():
    dimers = np.array([0.0, 3, 3.3, 6.3, 6.6, 9.6])[:, None]
    for eps, percolation in (0.35, 0), (0.45, 1):
        found = cluster_frame(Frame(dimers, 10, groups=[0, 0, 1, 1, 2, 2]), eps)
        assert (found.sizes.tolist(), found.shapes.percolation.tolist()) == ([3], [percolation])


def test_a_ring_of_bonds_round_the_cell_percolates():
    points, box = [[0, 0], [3, 0], [7, 0], [5, 5]], Box([10, 10])
    frame = Frame(points, box, groups=[1, 1, 1, 2], bonds=[[0, 1], [1, 2], [2, 0]])
    assert cluster_frame(frame, 1).shapes.percolation.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"bonds": [[0, 1]]}, "needs groups"), ({"bonds": [[0, 2]], "groups": [1, 1]}, "below 2")],
)
def test_bad_bonds_are_named(options, message):
    with pytest.raises(InputError, match=message):
        cluster_frame(Frame([[0], [1]], 10, **options), 1)
