"""Pairs, shifts and nearest neighbours against brute force and ASE."""

import pickle
import subprocess
import sys
import tracemalloc
from itertools import product

import numpy as np
import oracle
import pandas as pd
import psutil
import pytest
from ase.neighborlist import primitive_neighbor_list
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from periclust import Box, neighbor_pairs

seeds = st.integers(0, 2**32 - 1)
POWERS = [2, 2, 2, 1, np.inf, 3]


def random_cell(rng):
    """A box, its vectors and flags, and the oracle's space."""
    if rng.random() < 0.5:
        space = oracle.random_skewed(rng, rng.integers(2, 4))
        box = Box.from_vectors(space.vectors, space.repeats, space.origin)
        return box, space.vectors, space.repeats, space
    space = oracle.random_rectangular(rng, rng.integers(1, 4))
    sides = np.array([limits[1] - limits[0] if limits else 0 for limits in space.ranges])
    return Box(space.ranges), np.diag(sides), sides > 0, space


def all_images(X, Y, vectors, periodic, reach, p=2, scale=1):
    """(i, j, shift, distance) of every image in reach, by trying a block of cells for each pair."""
    i, j = np.indices((len(X), len(Y))).reshape(2, -1)
    duals, basis = np.linalg.pinv(vectors[periodic] / scale), vectors[periodic] / scale
    steps = (Y[j] - X[i]) / scale
    nearby = -np.round(steps @ duals)
    spans = np.floor(reach * np.abs(duals).sum(axis=0) + 0.51).astype(int)
    found = []
    for image in product(*(range(-n, n + 1) for n in spans)):
        shifts = np.zeros((len(i), len(vectors)))
        shifts[:, periodic] = nearby + image
        distances = np.linalg.norm(steps + shifts[:, periodic] @ basis, p, axis=1)
        found.append(np.column_stack([i, j, shifts, distances])[distances <= reach])
    found = np.concatenate(found)
    return found[(found[:, 0] != found[:, 1]) | found[:, 2:-1].any(axis=1)] if Y is X else found


def only_nearest(found, is_own):
    found = found[found[:, -1].argsort()]
    found = found[np.unique(found[:, :2], axis=0, return_index=True)[1]]
    return found[found[:, 0] != found[:, 1]] if is_own else found


def table_of(pairs):
    return np.column_stack([pairs.i, pairs.j, pairs.shift, pairs.distance])


def assert_same_rows(ours, expected):
    ours, expected = (rows[np.lexsort(rows.T[-2::-1])] for rows in (ours, expected))
    assert_allclose(ours, expected, rtol=0, atol=1e-12)


@given(seeds, st.booleans(), st.booleans())
def test_pairs_equal_brute_force(seed, images, has_others):
    rng = np.random.default_rng(seed)
    box, vectors, periodic, space = random_cell(rng)
    X = oracle.random_points(rng, rng.integers(1, 40), space)
    Y = oracle.random_points(rng, rng.integers(1, 40), space) if has_others else None
    cutoff, p = rng.choice([0.1, 0.4, 1.3]), rng.choice(POWERS) if periodic.all() else 2
    scale = rng.uniform(0.7, 1.5, len(vectors)) if rng.random() < 0.3 else None
    options = {"box": box, "scale": scale, "metric": "minkowski", "p": p, "images": images}
    full = neighbor_pairs(X, cutoff, Y, half=False, **options)

    others, divisors = X if Y is None else Y, 1 if scale is None else scale
    expected = all_images(X, others, vectors, periodic, cutoff, p, divisors)
    if images:
        assert_same_rows(table_of(full), expected)
    else:  # by other norms than the Euclidean, several images are often equally near
        columns = slice(None) if p == 2 else [0, 1, -1]
        assert_same_rows(table_of(full)[:, columns], only_nearest(expected, Y is None)[:, columns])
    assert_allclose(
        full.displacement, others[full.j] - X[full.i] + full.shift @ vectors, atol=1e-12
    )
    assert_allclose(np.linalg.norm(full.displacement / divisors, p, 1), full.distance, atol=1e-12)

    half = table_of(neighbor_pairs(X, cutoff, Y, **options))
    if Y is None:
        assert (half[:, 0] <= half[:, 1]).all()
        half = np.vstack([half, np.hstack([half[:, 1::-1], -half[:, 2:-1], half[:, -1:]])])
    assert_same_rows(half, table_of(full))


@given(seeds)
def test_pairs_and_shifts_equal_those_of_ase(seed):
    rng = np.random.default_rng(seed)
    space = oracle.random_skewed(rng, 3, tilt=0.6)
    X, cutoff = oracle.random_points(rng, rng.integers(1, 30), space), rng.uniform(0.1, 1.5)
    theirs = primitive_neighbor_list("ijSd", space.repeats, space.vectors, X, cutoff)
    box = Box.from_vectors(space.vectors, space.repeats)
    ours = neighbor_pairs(X, cutoff, box=box, images=True, half=False)
    assert_same_rows(table_of(ours), np.column_stack(theirs))


@given(seeds, st.sampled_from([1, 4, 16, 17, 40, 55]), st.booleans(), st.booleans())
def test_the_nearest_equal_brute_force(seed, k, images, has_others):
    rng = np.random.default_rng(seed)
    box, vectors, periodic, space = random_cell(rng)
    X = oracle.random_points(rng, rng.integers(2, 25 if images else 70), space)
    Y = oracle.random_points(rng, rng.integers(3, 25), space) if has_others else None
    pairs = neighbor_pairs(X, Y=Y, k=k, box=box, images=images)

    others = X if Y is None else Y
    expected = all_images(X, others, vectors, periodic, pairs.distance.max() + 1e-9)
    if not (images and periodic.any()):
        expected, k = only_nearest(expected, Y is None), min(k, len(others) - (Y is None))
    assert_array_equal(pairs.i, np.arange(len(X)).repeat(k))
    nearest = [np.sort(expected[expected[:, 0] == row, -1])[:k] for row in range(len(X))]
    assert_allclose(pairs.distance, np.concatenate(nearest), atol=1e-12)
    assert_allclose(np.linalg.norm(pairs.displacement, axis=1), pairs.distance, atol=1e-12)
    assert len(np.unique(table_of(pairs)[:, :-1], axis=0)) == len(pairs)


@pytest.mark.parametrize("n_axes", [1, 2, 3, 9])
@pytest.mark.parametrize("n_neighbours", [3, 45, 150, 1200])
def test_trees_of_many_twigs(rng, n_axes, n_neighbours):
    space = oracle.random_rectangular(rng, n_axes)
    X, Y = oracle.random_points(rng, 1500, space), oracle.random_points(rng, 23, space)
    X[-40:] = X[0]
    box, cutoff = Box(space.ranges), oracle.eps_for(X[1:], space, n_neighbours)
    for queries, others in (X, None), (Y, X), (X, Y):
        distances = space.measures(queries, queries if others is None else others)
        if others is None:
            np.fill_diagonal(distances, np.inf)
        graph = neighbor_pairs(queries, cutoff, others, box=box, half=False).to_sparse().tocoo()
        assert_array_equal(graph.coords, np.nonzero(distances <= cutoff))
        assert_allclose(graph.data, distances[graph.coords], atol=1e-12)
        nearest = neighbor_pairs(queries, Y=others, k=n_neighbours, box=box)
        assert_allclose(nearest.distance, distances[nearest.i, nearest.j], atol=1e-12)
        assert_allclose(nearest.distance, np.sort(distances)[:, :n_neighbours].ravel(), atol=1e-12)
        assert len(np.unique(nearest.i * 1500 + nearest.j)) == len(nearest)


def test_the_sphere(rng):
    X = np.column_stack([np.arcsin(rng.uniform(-1, 1, 300)), rng.uniform(-7, 7, 300)])
    (a, b), (c, d) = X.T[:, :, None], X.T[:, None]
    haversines = np.sin((a - c) / 2) ** 2 + np.cos(a) * np.cos(c) * np.sin((b - d) / 2) ** 2
    distances = 2 * np.arcsin(np.sqrt(haversines)) + np.diag(np.full(300, np.inf))
    pairs = neighbor_pairs(X, 0.3, metric="haversine", half=False)
    assert_allclose(pairs.to_sparse().toarray(), np.where(distances <= 0.3, distances, 0))
    assert not pairs.shift.any()
    assert_array_equal(pairs.displacement, X[pairs.j] - X[pairs.i])
    nearest = neighbor_pairs(X, k=4, metric="haversine")
    assert_array_equal(nearest.j, distances.argsort()[:, :4].ravel())


@pytest.mark.parametrize("search", [{"cutoff": 0.03}, {"cutoff": 0.1}, {"k": 7}, {"k": 20}])
def test_the_order_does_not_depend_on_the_threads(rng, search):
    X = rng.random((20_000, 3)).round(2)
    one, three = (neighbor_pairs(X, box=1, n_jobs=n_jobs, **search) for n_jobs in (1, 3))
    for field in "i", "j", "distance":
        assert_array_equal(getattr(one, field), getattr(three, field))


@given(seeds)
def test_moving_and_permuting_the_points_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    X, order = rng.integers(0, 16, (200, 2)) / 2, rng.permutation(200)
    before = neighbor_pairs(X, 1.5, box=8, half=False).to_sparse()
    after = neighbor_pairs(X[order] + rng.integers(-99, 99, 2) / 2, 1.5, box=8, half=False)
    assert_array_equal(after.to_sparse().toarray(), before.toarray()[order][:, order])
    assert len(after) == before.nnz


def test_the_sparse_form_keeps_the_nearest_image_and_zeros():
    graph = neighbor_pairs([[0], [0], [0.5]], 1.6, box=2, images=True).to_sparse()
    assert (graph.nnz, graph.indices.dtype) == (3, np.int32)
    assert graph.toarray().tolist() == [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]


def test_fields_are_of_the_rows_as_they_were():
    X = np.array([[0.5], [9.5]])
    pairs = neighbor_pairs(X, 1, box=10)
    X[:] = 3
    assert (pairs.distance.tolist(), pairs.displacement.tolist()) == ([1], [[-1]])


def test_the_rows_cannot_be_changed_under_the_other_fields():
    pairs = pickle.loads(pickle.dumps(neighbor_pairs([[0.5], [9.5]], 1, box=10), protocol=4))
    with pytest.raises(ValueError, match="read-only"):
        pairs.j += 1
    assert (pairs.distance.tolist(), pairs.shift.tolist()) == ([1], [[-1]])


def test_images_in_many_columns():
    X = np.zeros((2, 20))
    X[1, :2] = 0.45, 0.25
    pairs = neighbor_pairs(X, 0.7, box=1, images=True)
    assert_allclose(np.sort(pairs.distance), np.hypot([0.45, 0.55], 0.25))
    assert neighbor_pairs(X[:1], k=40, box=1, images=True).distance.tolist() == [1] * 40


def test_distances_that_would_vanish_in_a_high_power_are_refused():
    with pytest.raises(ValueError, match="too close together"):
        neighbor_pairs([[0], [1], [3], [4], [7], [1e20]], np.inf, metric="minkowski", p=32)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
@pytest.mark.parametrize("cutoff", [1e300, np.inf])
def test_a_vast_cutoff_keeps_the_distances(unit, cutoff):
    pairs = neighbor_pairs(np.array([[0, 0], [3, 4]]) * unit, cutoff)
    assert_allclose(pairs.distance, [5 * unit])


def test_a_cutoff_of_zero_finds_equal_points():
    pairs = neighbor_pairs([[1], [2], [11], [1 + 1e-15]], 0, box=10)
    assert (pairs.i.tolist(), pairs.j.tolist(), pairs.distance.tolist()) == ([0], [2], [0])


def test_data_frames_and_one_range_for_all_columns():
    X = pd.DataFrame({"phi": [179.0, -179.0], "psi": [-178.0, 178.0]})
    for box in [(-180, 180)], {"phi": 360, "psi": (-180, 180)}:
        assert neighbor_pairs(X, 5, box=box).displacement.tolist() == [[2, -4]]
    with pytest.raises(ValueError, match=r"but Y has \['psi', 'phi'\]"):
        neighbor_pairs(X, 5, X[["psi", "phi"]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either a cutoff or k"),
        ({"cutoff": 1, "k": 1}, "either a cutoff or k"),
        ({"cutoff": -1}, "cutoff must be"),
        ({"cutoff": np.nan}, "cutoff must be"),
        ({"k": 0}, "k must be"),
        ({"k": 1, "Y": [[1, 2, 3]]}, "but Y has 3"),
        ({"k": 1, "Y": [[1, np.nan]]}, "Y has NaN in row 0, column 1"),
        ({"k": 1, "metric": "canberra"}, "not 'canberra'"),
        ({"cutoff": 1, "metric": "minkowski", "p": 100}, "at most 32"),
        ({"cutoff": np.inf, "box": 1, "images": True}, "must be finite"),
        ({"cutoff": 1e9, "box": 1, "images": True}, "images of the cell"),
        ({"cutoff": 1e300, "box": 1, "images": True}, "images of the cell"),
        ({"k": 10**12, "box": 1, "images": True}, "2,000,000,000,000 pairs"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        neighbor_pairs([[0, 0], [0.5, 0.5]], **options)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"cutoff": 2}, "199,990,000"),
        ({"cutoff": 2, "half": False}, "399,980,000"),
        ({"k": 10_000}, "200,000,000"),
    ],
)
def test_too_many_pairs_are_refused_with_their_number(rng, monkeypatch, options, count):
    memory = psutil.virtual_memory()._replace(available=10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    with pytest.raises(ValueError, match=f"There are {count} pairs"):
        neighbor_pairs(rng.random((20_000, 3)), **options)


def test_a_count_that_would_take_hours_is_given_up(rng):
    with pytest.raises(ValueError, match=r"There are at least [\d,]+ pairs"):
        neighbor_pairs(rng.random((3000, 3)), 30, box=1, images=True)


def test_rows_too_far_out_have_distances_but_no_shifts():
    pairs = neighbor_pairs([[0, 1e20], [1e20, 1e20]], 5, box=[10, None])
    assert pairs.distance.tolist() == [0]
    with pytest.raises(ValueError, match="cells away"):
        _ = pairs.shift


@pytest.mark.parametrize("cutoff", [0.02, 0.05, 0.08])
def test_memory_is_the_result_and_little_more(rng, cutoff):
    X = rng.random((100_000, 3)) + 0.5
    assert len(neighbor_pairs(X, 0.01, box=1).distance)  # compiles
    tracemalloc.start()
    n_pairs = len(neighbor_pairs(X, cutoff, box=1, n_jobs=2).distance)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 24 * n_pairs + 100 * len(X)


def test_scikit_learn_is_not_imported():
    code = "import periclust, sys; periclust.neighbor_pairs([[0], [1]], 1).shift; "
    subprocess.run([sys.executable, "-c", code + "assert 'sklearn' not in sys.modules"], check=True)
