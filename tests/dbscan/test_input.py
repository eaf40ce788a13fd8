"""Arrays in any layout, data frames, `scale`, and one clear message for each kind of bad input."""

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from periclust import DBSCAN, Box, dbscan


@pytest.fixture(params=["function", "estimator"])
def labels_of(request):
    def labels_of(X, eps=0.5, sample_weight=None, **options):
        if request.param == "function":
            return dbscan(X, eps, sample_weight=sample_weight, **options)[1]
        return DBSCAN(eps, **options).fit_predict(X, sample_weight=sample_weight)

    return labels_of


def read_only(X, _):
    X.flags.writeable = False
    return X


def memory_mapped(X, folder):
    np.save(folder / f"{X.ndim}.npy", X)
    return np.load(folder / f"{X.ndim}.npy", mmap_mode="r")


LAYOUTS = {
    "plain": lambda X, _: X,
    "big-endian": lambda X, _: X.astype(">f8"),
    "big-endian integers": lambda X, _: X.astype(">i4"),
    "column-major": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: X.repeat(2, axis=-1)[..., ::2],
    "backwards": lambda X, _: X[::-1].copy()[::-1],
    "read-only": read_only,
    "memory-mapped": memory_mapped,
    "lists": lambda X, _: X.tolist(),
    "objects": lambda X, _: X.astype(object),
    **{
        name: lambda X, _, name=name: X.astype(name)
        for name in ("float16", "float32", "longdouble", "uint8", "int64")
    },
}


@pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_the_same_labels_and_is_left_unchanged(labels_of, lay_out, rng, tmp_path):
    X, weights = rng.integers(0, 200, (300, 2)) / 1.0, rng.integers(1, 3, 300) / 1.0
    expected = oracle.DBSCAN(X, 7, oracle.Rectangular([(0, 120), None]), weights=weights)
    given, given_weights = lay_out(X.copy(), tmp_path), lay_out(weights.copy(), tmp_path)
    assert_array_equal(labels_of(given, 7, given_weights, box=[120, None]), expected.labels)
    assert_array_equal(given, X)
    assert_array_equal(given_weights, weights)


def test_single_precision_is_widened_before_distances_are_taken(labels_of):
    X = np.array([[0], [0.1]], dtype=np.float32)  # 0.1 rounds up in single precision
    assert labels_of(X, 0.1, min_samples=2).tolist() == [-1, -1]


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def make_frame(request):
    return request.param


def test_box_and_scale_find_their_columns_by_name(labels_of, make_frame, rng):
    speed, wdir = rng.uniform(0, 20, 400), rng.integers(0, 360, 400)
    space = oracle.Rectangular([None, (0, 360 / 16)])
    expected = oracle.DBSCAN(np.column_stack([speed, wdir / 16]), 1.1, space).labels
    for columns in {"speed": speed, "wdir": wdir}, {"wdir": wdir, "speed": speed}:
        labels = labels_of(make_frame(columns), 1.1, box={"wdir": 360}, scale={"wdir": 16})
        assert_array_equal(labels, expected)


def test_the_estimator_remembers_column_names(make_frame):
    model = DBSCAN().fit(make_frame({"a": [1.0], "b": [2.0]}))
    assert model.feature_names_in_.tolist() == ["a", "b"]


def test_nullable_and_boolean_columns_are_numbers(labels_of):
    frame = pd.DataFrame({"a": pd.array([0, 9, 5], "Int64"), "b": [True, True, False]})
    assert labels_of(frame, 1, min_samples=2, box={0: 10}).tolist() == [0, 0, -1]


def test_faults_in_a_frame_are_reported_by_column_name(labels_of, make_frame):
    with pytest.raises(ValueError, match=r"row 1\b.*speed|speed.*row 1\b"):
        labels_of(make_frame({"wdir": [1.0, 2.0], "speed": [1.0, None]}))
    with pytest.raises(ValueError, match="station"):
        labels_of(make_frame({"wdir": [1.0, 2.0], "station": ["north", "south"]}))
    for option in "box", "scale":
        with pytest.raises(ValueError, match=r"wind.*wdir"):
            labels_of(make_frame({"wdir": [1.0, 2.0]}), **{option: {"wind": 360}})


def test_periods_follow_their_scaled_columns(labels_of, rng):
    X, divisors = rng.uniform(-400, 400, (400, 3)) * [1, 1, 0.01], np.array([2, 32, 0.5])
    space = oracle.Rectangular([(0, 12), (-180 / 32, 180 / 32), None])
    labels = labels_of(X, 1.6, box=[24, (-180, 180), None], scale=divisors)
    assert_array_equal(labels, oracle.DBSCAN(X / divisors, 1.6, space).labels)


def test_a_skewed_cell_is_scaled_with_its_columns(labels_of, rng):
    X, vectors, divisors = rng.uniform(0, 9, (300, 2)), np.array([[4, 1], [3, 6]]), [0.5, 3]
    expected = oracle.DBSCAN(X / divisors, 0.25, oracle.Skewed(vectors / divisors))
    labels = labels_of(X, 0.25, box=Box.from_vectors(vectors), scale=divisors)
    assert_array_equal(labels, expected.labels)


@pytest.mark.parametrize("weighted", [False, True])
def test_auto_scale_measures_spread_round_the_circle(labels_of, rng, weighted):
    hours, speeds = rng.normal(0, 3.5, 300) % 24, rng.normal(500, 80, 300)
    weights = 1 + 5 * (speeds > 560) + 3 * (hours > 12) if weighted else np.ones(300, dtype=int)
    # The least-squares mean is the plain mean after one of the ways to cut the circle.
    round_the_clock = min(((hours.repeat(weights) - cut) % 24).std() for cut in hours)
    spreads = np.array([round_the_clock, speeds.repeat(weights).std(), 1])
    X = np.column_stack([hours, speeds, np.full(300, 0.1)])
    space = oracle.Rectangular([(0, 24 / spreads[0]), None, None])
    expected = oracle.DBSCAN(X / spreads, 0.2, space, weights=weights)
    labels = labels_of(X, 0.2, weights if weighted else None, box={0: 24}, scale="auto")
    assert_array_equal(labels, expected.labels)


@pytest.mark.parametrize("box", [None, 24])
def test_auto_scale_leaves_a_constant_column_alone_in_predict(box):
    model = DBSCAN(0.5, scale="auto", box=box).fit(np.full((7, 1), 0.1))
    assert model.predict([[0.5], [0.7]]).tolist() == [0, -1]


@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_located(labels_of, fault):
    X = np.zeros((50, 4))
    X[37, 2] = fault
    with pytest.raises(ValueError, match=r"row 37\b.*column 2\b"):
        labels_of(X, box=1)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.empty((0, 2)), "no rows|0 sample"),
        (np.empty((3, 0)), "no columns|0 feature"),
        (np.zeros(3), "2D|2-D|[Rr]eshape|two-dimensional"),
        (np.zeros((3, 2, 2)), "dim|shape"),
        (np.ones((3, 2), dtype=complex), "[Cc]omplex"),
        ([["a", "b"]], "number|numeric|string"),
    ],
)
def test_what_is_no_table_of_numbers_is_refused(labels_of, X, cause):
    with pytest.raises(ValueError, match=cause):
        labels_of(X)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"eps": eps}, "eps") for eps in (0, -1, np.nan, "wide", None)),
        *(({"min_samples": count}, "min_samples") for count in (0, -2, 2.5, None)),
        *(({"min_cluster_size": size}, "min_cluster_size") for size in (-1, np.nan, "big")),
        ({"border": "closest"}, "border"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"metric": "minkowski", "p": -1}, r"\bp\b"),
        ({"box": [1, 1, 1]}, "3.*2|2.*3"),
        ({"box": {5: 1}}, "5"),
        ({"box": {"wdir": 360}}, "wdir"),
        ({"box": Box.from_vectors(np.eye(3) + np.eye(3, k=1))}, "3.*2|2.*3"),
        ({"box": 0}, "period"),
        ({"box": [1, -1]}, "period"),
        ({"box": np.eye(2) + 1}, "from_vectors"),
        *(({"scale": scale}, "scale") for scale in ([1], [1, 0], [1, -1], [1, np.nan], "std")),
        *(({"sample_weight": w}, "weight") for w in ([1], [1, np.nan, 1], np.ones((3, 2)))),
    ],
    ids=str,
)
def test_a_bad_option_is_named(labels_of, options, cause):
    with pytest.raises(ValueError, match=cause):
        labels_of(np.zeros((3, 2)), **options)


LEANING = np.array([[1, 0], [0.4, 1]])


@pytest.mark.parametrize(
    ("vectors", "options", "cause"),
    [
        (LEANING * 1e200, {}, "Change their unit"),
        (LEANING * 1e-200, {}, "Change their unit"),
        (LEANING, {"scale": [1e300, 1e-300]}, "Change their unit"),
        (LEANING * [[1e9], [1e-9]], {}, "as long as it is wide"),
        (LEANING, {"scale": [1, 1e16]}, "as long as it is wide"),
        (LEANING * 1e-3, {"metric": "minkowski", "p": 1e-5}, "too thin"),
    ],
)
def test_a_skewed_cell_beyond_floats_is_refused(labels_of, vectors, options, cause):
    with pytest.raises(ValueError, match=cause):
        labels_of([[0, 0], [0.1, 0.2]], 1000, box=Box.from_vectors(vectors), **options)


def test_what_would_overflow_in_wrapping_is_refused():
    with pytest.raises(ValueError, match="Row 1 lies too far"):
        Box.from_vectors(LEANING / 100).wrap([[0, 0], [1e308, -1e308]])
    with pytest.raises(ValueError, match="must be finite"):
        Box([(-1.7e308, -1e308)])


def test_times_in_a_polars_frame_do_not_pass_for_numbers(labels_of):
    frame = pl.DataFrame({"x": [1.0, 2.0], "when": np.array([0, 1], "datetime64[ms]")})
    with pytest.raises(ValueError, match="column 'when' is Datetime"):
        labels_of(frame)


def test_a_series_gives_periods_and_scales_by_name(labels_of):
    frame = pd.DataFrame({"hour": [0.1, 23.9], "speed": [0, 10]})
    box, scale = pd.Series({"speed": np.inf, "hour": 24}), pd.Series({"speed": 100, "hour": 1})
    assert labels_of(frame, min_samples=2, box=box, scale=scale).tolist() == [0, 0]
