import tracemalloc
from itertools import product

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_walk import assert_shapes
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from periclust import describe_grid, label_grid
from periclust.errors import InputError


def grid_with(shape, *cells):
    mask = np.zeros(shape, bool)
    mask[tuple(np.transpose(cells))] = True
    return mask


def count(mask, **options):
    return label_grid(mask, **options)[1]


def by_brute_force(mask, periodic, connectivity):
    cells, starts, ends = np.argwhere(mask), [], []
    numbers = mask.cumsum().reshape(mask.shape) - 1
    for step in product((-1, 0, 1), repeat=mask.ndim):
        if np.count_nonzero(step) <= connectivity:
            others = cells + step
            is_inside = ((others == others % mask.shape) | periodic).all(axis=1)
            others = tuple((others % mask.shape).T)
            starts += [np.flatnonzero(is_inside & mask[others])]
            ends += [numbers[others][starts[-1]]]
    pairs, labels = (np.concatenate(starts), np.concatenate(ends)), np.zeros(mask.shape, int)
    graph = coo_array((np.ones(len(pairs[0])), pairs), (len(cells), len(cells)))
    labels[mask] = connected_components(graph, directed=False)[1] + 1
    return labels


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([1, 2, 5, 63, 64, 65, 128, 131]))
def test_labels_equal_brute_force(seed, n_axes, width):
    rng = np.random.default_rng(seed)
    mask = rng.random((*rng.integers(1, 7, n_axes - 1), width)) < rng.uniform(0.05, 0.7)
    for periodic, reach in product(product((False, True), repeat=n_axes), range(1, n_axes + 1)):
        labels, n = label_grid(mask, periodic=periodic, connectivity=reach)
        np.testing.assert_array_equal(labels, by_brute_force(mask, periodic, reach))
        assert n == labels.max()


@pytest.mark.parametrize(
    ("shape", "share", "reach"),
    [((50, 61, 130), 0.31, 1), ((70, 70, 70), 0.1, 3), ((700, 701), 0.4, 2), ((400_001,), 0.99, 1)],
)
def test_large_grids_on_any_threads(rng, shape, share, reach):
    mask = rng.random(shape) < share
    expected = ndimage.label(mask, ndimage.generate_binary_structure(len(shape), reach))[0]
    found = label_grid(np.asfortranarray(mask) * 2.5, periodic=False, connectivity=reach, n_jobs=1)
    np.testing.assert_array_equal(found[0], expected)
    found = label_grid(mask, connectivity=reach, n_jobs=4)
    np.testing.assert_array_equal(found[0], by_brute_force(mask, True, reach))


def test_memory_is_the_labels_and_little_more():
    checkers = np.indices((128, 128, 128), np.int8).sum(axis=0, dtype=np.int8) % 2
    label_grid(checkers[:4])
    tracemalloc.start()
    labels, n = label_grid(checkers, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n == labels.size // 2
    assert peak < 1.25 * labels.nbytes


def test_the_end_of_a_row_is_not_joined_to_the_next_row():
    mask = grid_with((4, 4), (0, 3), (1, 0))
    assert (count(mask), count(mask, connectivity=2)) == (2, 1)
    mask = grid_with((4, 4), (1, 3), (1, 0))
    assert (count(mask), count(mask, periodic=(True, False))) == (1, 2)


def test_a_link_across_several_seams_at_once():
    mask = grid_with((4, 4), (0, 0), (3, 3))
    assert (count(mask, connectivity=2), count(mask)) == (1, 2)
    assert [count(mask, connectivity=2, periodic=flags) for flags in ((1, 0), (0, 1))] == [2, 2]
    mask = grid_with((4, 4, 4), (0, 0, 0), (3, 3, 3))
    assert [count(mask, connectivity=reach) for reach in (3, 2, 1)] == [1, 2, 2]


def test_a_chain_of_merges_along_a_seam():
    cells = [(row, 0) for row in (0, 1, 2, 4, 5, 6)] + [(row, 4) for row in (0, 2, 3, 4, 6)]
    mask = grid_with((7, 5), *cells, (3, 2))
    found = describe_grid(label_grid(mask, periodic=(False, True))[0], periodic=(False, True))
    assert (found.label.tolist(), found.size.tolist()) == ([1, 2], [11, 1])
    assert not found.percolation.any()
    assert count(mask, periodic=False) == 6


@pytest.mark.parametrize(
    ("cells", "center", "rank"), [([7, 0, 1], 0, 0), ([7, 0], 7.5, 0), (range(8), np.nan, 1)]
)
def test_a_centre_is_never_the_size_of_the_grid(cells, center, rank):
    for spacing in 1, 0.1:
        found = describe_grid(label_grid(np.isin(range(8), cells))[0], spacing=spacing)
        np.testing.assert_array_equal(found.center, [[center * spacing]])
        assert found.percolation.tolist() == [rank]


@pytest.mark.parametrize(
    ("shape", "reach"), [((7, 9), 1), ((6, 2), 2), ((4, 5, 3), 2), ((4,) * 3, 3)]
)
def test_shapes_equal_a_walk_over_images(rng, shape, reach):
    for share in 0.2, 0.4, 0.6:
        periodic, field = [True, *(rng.random(len(shape) - 1) < 0.7)], rng.random(shape)
        options = {"periodic": periodic, "connectivity": reach}
        labels = label_grid(mask := field < share, **options)[0]
        found = describe_grid(labels, weights=field, spacing=0.5, **options)
        ranges = [(0, side / 2) if own else None for side, own in zip(shape, periodic, strict=True)]
        space, cutoff = oracle.Rectangular(ranges), (reach + 0.1) ** 0.5 / 2
        assert_shapes(found, np.argwhere(mask) / 2, labels[mask], space, cutoff, field[mask])
        np.testing.assert_allclose(found.sum(field), ndimage.sum(field, labels, found.label))


def test_an_empty_grid():
    for mask in np.zeros((3, 3)), np.zeros((0, 3)):
        labels, n = label_grid(mask)
        assert (labels.shape, n, len(describe_grid(labels))) == (mask.shape, 0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask": np.ones((2,) * 4)}, "1 to 3 dimensions"),
        ({"mask": [1, np.nan]}, "NaN"),
        ({"periodic": [True] * 3}, "one flag or 2"),
        ({"periodic": "no"}, "one flag or 2"),
        ({"connectivity": 8}, "from 1 .faces. to 2"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        label_grid(**{"mask": np.ones((2, 2))} | options)
