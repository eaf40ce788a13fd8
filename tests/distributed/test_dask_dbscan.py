import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from periclust import DBSCAN, Box
from periclust.algorithms.tiles.halos import TileAxes
from periclust.algorithms.tiles.linking import Mergers, summarise_tile
from periclust.algorithms.tiles.tiling import Tiling
from periclust.distributed.chunks import Chunks
from periclust.distributed.scaling import divisors_for
from periclust.geometry.fitted import Geometry
from periclust.geometry.scaling import spreads


def assert_like_one_machine(X, chunked_X, weights=None, **options):
    expected = DBSCAN(**options).fit(X, sample_weight=dask.compute(weights)[0])
    model = DBSCAN(**options).fit(chunked_X, sample_weight=weights)
    assert isinstance(model.labels_, da.Array)
    for name in ("labels_", "core_sample_indices_", "components_", "n_clusters_"):
        assert_array_equal(getattr(model, name), getattr(expected, name), err_msg=name)
    return expected


@pytest.mark.parametrize("seed", range(18))
def test_any_tiling_gives_the_oracles_labels(seed, box_of, tiles_of, chunked):
    rng, p = np.random.default_rng(seed), [2, 1, np.inf][seed // 6]
    space = (oracle.random_skewed if seed % 2 else oracle.random_rectangular)(rng, 2 + (seed > 13))
    X = oracle.random_points(rng, 400, space)
    eps, weights = oracle.eps_for(X, space, 4, p), rng.integers(3, size=400) if seed % 4 else None
    options = {
        "min_samples": [5, 4, 6, 1, 5][seed % 5],
        "border": ["first", "nearest", "first", "noise", "first"][seed // 2 % 5],
        "min_cluster_size": None if seed % 3 else 9,
    }
    expected = oracle.DBSCAN(X, eps, space, p=p, weights=weights, **options)
    model = DBSCAN(eps, box=box_of(space), metric="minkowski", p=p, **options)
    with tiles_of(int(rng.integers(40, 200))):
        model.fit(chunked(X), sample_weight=weights if weights is None else chunked(weights, 2))
    assert_array_equal(model.labels_, expected.labels)
    assert_array_equal(model.core_sample_indices_, expected.cores)


@pytest.mark.parametrize("tile_rows", [1, 3])
def test_borders_are_no_bridges_and_links_are_transitive(tile_rows, tiles_of, chunked):
    line = np.c_[[0, 9, 14, 17, 83, 86, 91]]
    plane = [(25, 10), (15, 20), (25, 40), (5, 15), (5, 45), (25, 25), (15, 35), (5, 30)]
    with tiles_of(tile_rows):
        two = DBSCAN(10, min_samples=4, box=100).fit_predict(chunked(line))
        one = DBSCAN(12, min_samples=1, box=[30, None]).fit_predict(chunked(plane))
    assert_array_equal(two, [0, 0, 0, 0, 1, 1, 1])
    assert_array_equal(one, [0] * 8)


@pytest.mark.parametrize("is_known", [True, False])
def test_empty_chunks_and_unknown_lengths(is_known, tiles_of):
    X = da.from_array(np.c_[[9.5, 5.0, 0.25, 1.0]], ((0, 3, 0, 1), 1))
    X = X if is_known else X[X[:, 0] > 0]
    with tiles_of(2):
        labels = DBSCAN(1, min_samples=3, box=10).fit_predict(X, sample_weight=[1, 1, 1, 1])
    assert_array_equal(labels, [0, -1, 0, 0])


def test_a_cluster_through_all_corners(rng, tiles_of, chunked):
    X = rng.normal(0, 0.03, (3000, 3)) % 1
    with tiles_of(375):
        expected = assert_like_one_machine(X, chunked(X), eps=0.015, min_samples=5, box=1)
    assert len(np.unique(X[expected.labels_ == 0].round(), axis=0)) == 8


@pytest.mark.parametrize("min_samples", [1, 5, 7])
def test_around_percolation_where_mergers_decide_borders(min_samples, rng, tiles_of, chunked):
    X = rng.random((20_000, 2))
    with tiles_of(2000):
        options = {"eps": 0.0095, "min_samples": min_samples, "box": 1}
        expected = assert_like_one_machine(X, chunked(X), **options)
    assert (np.bincount(expected.labels_ + 1)[1:].max() > 10_000) == (min_samples < 7)


@pytest.mark.parametrize("width", [0, 1e-4])
def test_everything_in_one_clump(width, rng, chunked):
    X = 0.5 + width * rng.standard_normal((5000, 3))
    with dask.config.set({"periclust.tile-rows": 500}):
        assert assert_like_one_machine(X, chunked(X), eps=0.01, box=1).n_clusters_ == 1


@pytest.mark.parametrize("border", ["first", "nearest"])
def test_ties_on_a_lattice(border, rng, tiles_of, chunked):
    X = rng.permutation(np.indices((40, 40)).reshape(2, -1).T)[:1200] / 10
    with tiles_of(150):
        assert_like_one_machine(X, chunked(X), eps=0.1, min_samples=4, box=4, border=border)


def test_the_sphere(rng, tiles_of, chunked):
    X = np.c_[np.arcsin(rng.uniform(-1, 1, 3000)), rng.uniform(-4, 4, 3000)]
    with tiles_of(500):
        assert_like_one_machine(X, chunked(X), eps=0.07, metric="haversine")
        places = np.degrees(X)
        assert_like_one_machine(places, chunked(places), eps=450, metric="great_circle")


@pytest.mark.parametrize("scale", ["auto", {"angle": 100}])
def test_a_data_frame_with_names_weights_and_a_scale(scale, rng, tiles_of):
    frame = pd.DataFrame({"angle": rng.uniform(0, 360, 2000), "speed": rng.gamma(2, size=2000)})
    lazy = dd.from_pandas(frame.assign(mass=rng.random(2000)), npartitions=3)
    options = {"eps": 0.1, "min_samples": 3, "box": {"angle": 360}, "scale": scale}
    with tiles_of(500):
        assert_like_one_machine(frame, lazy[["angle", "speed"]], lazy["mass"], **options)


def test_spreads_are_those_of_one_machine(rng, chunked):
    n = 50_000
    even, constant, seam = np.arange(n) / n, np.full(n, 0.3), rng.normal(0, 0.1, n)
    X = np.c_[rng.random(n), even, constant, seam, 1.8e9 + rng.random(n), constant]
    box = Box([1, 1, 1, (-3, -2), None, None])
    for weights in (None, rng.integers(3, size=n) * 1.0):
        found = divisors_for(Chunks.of(chunked(X), weights), box, "auto")
        assert_allclose(found, spreads(X, box.resolve(6), weights), rtol=1e-11)


def test_tiles_follow_the_data(rng):
    X = np.r_[rng.normal(0.3, 0.01, (36_000, 3)), rng.random((4000, 3))]
    tile_axes = TileAxes.of(Geometry(Box(1).resolve(3)), 1e-4)
    by_tile, homes = Tiling.fit(tile_axes, X[::5], np.full(8000, 5.0), 10).assign(X)
    assert len(by_tile) == 10
    assert np.bincount(homes).min() > 3400
    assert max(map(len, by_tile.values())) < 4800


def test_rows_beyond_32_bits():
    rows, is_own = 2**40 + np.arange(3), np.array([False, True, True])
    tile, halo, _ = summarise_tile(rows, np.zeros((3, 1)), is_own, np.arange(3), rows * 0, "first")
    assert halo.leaders.tolist() == [2**40]
    mergers = Mergers.of([tile.links(rows[1:2], np.array([2**35]))])
    assert tile.merged(mergers).leaders.tolist() == [2**35]


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({"eps": "auto"}, None, "Give an eps"),
        ({"metric": "cosine"}, None, "cannot be cut into tiles"),
        ({"within": {0: 1}}, None, "one process"),
        ({"box": [1, 1, 1]}, None, "3 axes"),
        ({}, np.ones(5), "each of the 6 rows"),
        ({}, [1, 1, 1, 1, -1, 1], "negative.*row 4"),
        ({}, np.zeros(6), "zero for every row"),
    ],
)
def test_refusals(options, weights, cause):
    with pytest.raises(ValueError, match=cause):
        DBSCAN(**options).fit(da.ones((6, 2), chunks=(3, 1)), sample_weight=weights)


def test_bad_points_are_named_by_their_row_in_the_whole():
    X = np.ones((9, 2))
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="NaN in row 7, column 'y'"):
        DBSCAN().fit(dd.from_pandas(pd.DataFrame(X, columns=["x", "y"]), npartitions=3))
    with pytest.raises(ValueError, match="no rows"):
        DBSCAN().fit(da.ones((0, 2)))
    with pytest.raises(ValueError, match="2D"):
        DBSCAN().fit(da.ones(4))
    with pytest.raises(ValueError, match="on Dask"):
        DBSCAN().fit(da.ones((4, 2))).predict([[1, 1]])


def test_many_small_chunks_are_joined_and_labelled_as_they_were_cut(rng, tiles_of, chunked):
    X, weights = rng.random((400, 2)), rng.integers(3, size=400)
    lazy = chunked(X, 60)
    assert len(Chunks.of(lazy).joined().parts) <= 17
    expected = oracle.DBSCAN(
        X, 0.05, oracle.Rectangular([(0, 1)] * 2), min_samples=4, weights=weights
    )
    with tiles_of(150):
        model = DBSCAN(0.05, min_samples=4, box=1).fit(lazy, sample_weight=weights)
    assert_array_equal(model.labels_, expected.labels)
    assert_array_equal(model.components_, X[expected.cores])
    assert model.labels_.chunks[0] == tuple(n for n in lazy.chunks[0] if n)


def test_weights_from_parquet_files_that_dask_reads_several_at_a_time(rng, tmp_path):
    frame = pd.DataFrame(rng.random((300, 6)), columns=list("xyabcd"))
    frame["w"] = rng.integers(3, size=300)
    dd.from_pandas(frame, npartitions=6).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    assert len(lazy.w.to_delayed()) < 6
    assert_like_one_machine(frame[["x", "y"]], lazy[["x", "y"]], lazy.w, eps=0.06, box=1)


@pytest.mark.parametrize("unsteady", ["X", "weights"])
def test_rows_that_come_in_another_order_each_time_are_refused(rng, unsteady):
    data = {"X": da.from_array(rng.random((200, 2)), 100), "weights": da.arange(200.0, chunks=100)}
    data[unsteady] = data[unsteady].map_blocks(
        lambda block: np.random.default_rng().permutation(block)
    )
    with pytest.raises(ValueError, match="persist"):
        DBSCAN(0.1).fit(data["X"], sample_weight=data["weights"])
