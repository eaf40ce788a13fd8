import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_walk import assert_shapes, lattice_of
from scipy.sparse.csgraph import connected_components

from periclust import Box, connected, dbscan, describe, unwrap
from periclust.algorithms.shapes import slabs
from periclust.algorithms.shapes.connecting import as_links
from periclust.errors import InputError
from periclust.runtime.workers import Workers

RULES = ["cutoff", "types", "radii", "radii cutoff", "types radii", "bonds", "types bonds"]


def random_rule(rng, words, n, eps):
    """The arguments, and the cutoff of every pair."""
    options, limits = {}, np.full((n, n), 0.0 if "radii" in words else -np.inf)
    if "cutoff" in words:
        options["cutoff"] = limits[:] = eps * (0.3 if "radii" in words else 1)
    if "types" in words:
        types, limits[:] = rng.permutation(np.resize(list("AABCD"), n)), -np.inf
        pairs = [("A", "B"), ("C", "A"), ("B", "B"), ("A", "A")][: rng.integers(1, 5)]
        options |= {"types": types, "cutoff": {p: eps * rng.uniform(0.5, 2) for p in pairs}}
        for (one, other), cutoff in options["cutoff"].items():
            limits[np.ix_(types == one, types == other)] = cutoff
            limits[np.ix_(types == other, types == one)] = cutoff
    if "radii" in words:
        options["radii"] = radii = eps * rng.random(n) * np.where(rng.random(n) < 0.02, 3, 0.6)
        limits += radii[:, None] + radii
    if "bonds" in words:
        options["bonds"] = rng.integers(n, size=(n // 2, 2))
    return options, limits


def by_brute_force(distances, limits, bonds=()):
    is_linked = distances <= limits
    for one, other in bonds:
        is_linked[one, other] = True
    return connected_components(is_linked, directed=False)[1]


@pytest.mark.parametrize("words", RULES)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), is_skewed=st.booleans(), n=st.sampled_from([7, 70, 300]))
def test_labels_equal_brute_force(box_of, words, seed, is_skewed, n):
    rng = np.random.default_rng(seed)
    space = (oracle.random_skewed if is_skewed else oracle.random_rectangular)(rng, 2 + seed % 2)
    X = oracle.random_points(rng, n, space)
    options, limits = random_rule(rng, words, n, oracle.eps_for(X, space, 2))
    distances = space.measures(X, X, cutoff=max(limits.max(), 0))
    expected = by_brute_force(distances, limits, options.get("bonds", ()))
    np.testing.assert_array_equal(connected(X, box=box_of(space), **options), expected)


@pytest.mark.parametrize("words", RULES[1:])
@pytest.mark.parametrize("random_space", [oracle.random_rectangular, oracle.random_skewed])
def test_shapes_follow_the_same_links(rng, box_of, random_space, words):
    ranks = set()
    for trial in range(6):
        space = random_space(rng, 2 + trial % 2)
        X, box = oracle.random_points(rng, 40, space), box_of(space)
        options, limits = random_rule(rng, words, 40, oracle.eps_for(X, space, 2 + 3 * trial))
        labels = connected(X, box=box, **options)
        found, bonds = describe(X, labels, box=box, **options), options.get("bonds", ())
        ranks.update(assert_shapes(found, X, labels, space, limits, bonds=bonds))
        whole, finite = unwrap(X, labels, box=box, **options), found.percolation == 0
        steps = (whole - X) @ np.linalg.pinv(lattice_of(space))
        np.testing.assert_allclose(steps, np.rint(steps), atol=1e-7)
        radii = describe(whole, labels).radius_of_gyration
        np.testing.assert_allclose(radii[finite], found.radius_of_gyration[finite], atol=1e-9)
    assert 0 in ranks
    assert len(ranks) > 1 or words == "bonds"


def test_many_rows_on_any_threads_and_with_giants(rng):
    X, radii = rng.random((70_000, 3)), np.full(70_000, 0.011)
    plain = dbscan(X, 0.022, min_samples=1, box=1)[1]
    np.testing.assert_array_equal(connected(X, radii=radii, box=1, n_jobs=3), plain)
    radii[giants := [5, 40_000]] = 0.3, 0.12
    gaps = np.abs(X - X[giants, None])
    touching = np.linalg.norm(np.minimum(gaps, 1 - gaps), axis=2) <= radii + radii[giants, None]
    bonds = [(giants[giant], row) for giant, row in np.argwhere(touching)]
    expected = connected(X, 0.022, bonds=bonds, box=1)
    for n_jobs in 1, 3:
        np.testing.assert_array_equal(connected(X, radii=radii, box=1, n_jobs=n_jobs), expected)


@pytest.mark.parametrize("vectors", [np.eye(2), [[1, 0.1], [0.4, 1]]])
def test_slabs_give_the_same_leaders(rng, monkeypatch, vectors):
    monkeypatch.setattr(slabs, "_MANY_POINTS", 0)
    X, workers = rng.uniform(-2, 3, (20_000, 2)), Workers(2, 40_000)
    cell, bonds = Box.from_vectors(vectors).resolve(2), rng.integers(20_000, size=(50, 2))
    for cutoff, radii in (0.008, None), (None, rng.uniform(0, 0.007, 20_000)):
        links = as_links(len(X), cutoff, None, radii, bonds, workers)
        found = slabs.leaders_by_slabs(links, X, cell, workers)
        np.testing.assert_array_equal(found, links.leaders(X, cell, workers))


def test_touching_is_a_link_and_small_clusters_are_noise():
    X, radii = [[9.75], [0.5], [5.0], [5.75]], [0.25, 0.5, 0.25, 0.49]
    assert connected(X, radii=radii, box=10).tolist() == [0, 0, 1, 2]
    assert connected(X, radii=radii, box=10, min_cluster_size=2).tolist() == [0, 0, -1, -1]


def test_only_listed_pairs_close_a_ring():
    X, types = np.arange(5.0)[:, None], list("ABABA")
    options = {"box": 5, "types": types, "cutoff": {("A", "B"): 1}}
    assert describe(X, [0] * 5, **options).percolation.tolist() == [0]
    assert describe(X, [0] * 5, **options, bonds=[(0, 4)]).percolation.tolist() == [1]


def test_a_bond_to_another_cluster_is_no_link():
    X, ring = np.arange(4.0)[:, None], [(0, 1), (1, 2), (2, 3), (3, 0)]
    for last in 1, -1:
        assert describe(X, [0, 0, 0, last], box=4, bonds=ring).percolation[0] == 0


@pytest.mark.parametrize(
    "types",
    [
        [1, 2, 2],
        [1.0, 2.0, np.nan],
        *(np.array(["1", "2", "2"], kind) for kind in "USTO"),
        np.array([1, "2", b"2"], object),
        pd.Categorical([1, 2, None]),
        pd.Series(["1", "2", None], dtype="string"),
    ],
)
def test_numbered_types_may_be_numbers_or_words(types):
    for cutoff in {(1, 2): 1}, {("2", "1"): 1}, {(1.0, 2.0): 1, (1, 1): 5}:
        assert connected([[0], [1], [2]], cutoff, types=types).tolist() == [0, 0, 1]


def test_the_first_type_may_be_missing_and_large_numbers_stay_apart():
    X, large = [[0], [1], [2]], 2**60
    assert connected(X, {("O", "H"): 1}, types=[None, "O", "H"]).tolist() == [0, 1, 1]
    assert connected(X, {(large, large + 1): 1}, types=large + np.arange(3)).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give a cutoff, radii or bonds"),
        ({"cutoff": {("O", "H"): 1}}, "need each other"),
        ({"cutoff": {("O", "X"): 1}, "types": ["O", "H"]}, "no type 'X'.* H, O"),
        ({"cutoff": {("O", "H"): 1, ("H", "O"): 2}, "types": ["O", "H"]}, "two cutoffs"),
        ({"cutoff": {"OH": 1}, "types": ["O", "H"]}, "pairs as its keys"),
        ({"cutoff": {("O", "O"): 1}, "types": ["O"]}, "one value for each"),
        ({"radii": [1, -1]}, "negative"),
        ({"radii": [1, np.nan]}, "NaN in row 1"),
        ({"bonds": [(0, 1), (1, 2)]}, "bond 1 leads to the missing row 2"),
        ({"bonds": [(0, -1)]}, "missing row -1"),
        ({"bonds": [0, 1]}, "pairs of row numbers"),
    ],
)
def test_bad_links_are_named(options, message):
    with pytest.raises(InputError, match=message):
        connected([[0], [1]], **options)
