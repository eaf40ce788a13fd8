import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periclust import Box
from periclust.geometry.circles import mean_and_variance
from periclust.geometry.mean import group_means
from periclust.runtime.workers import Workers


def cost_on_circle(values, weights, mean, period):
    gaps = np.abs(values - mean) % period
    return weights @ np.minimum(gaps, period - gaps) ** 2


def least_cost_on_circle(values, weights, period):
    """Tries the plain mean of every way to cut the circle open."""
    means = (np.average((values - cut) % period, weights=weights) + cut for cut in values)
    return min(cost_on_circle(values, weights, mean, period) for mean in means)


@pytest.mark.parametrize(
    ("box", "X", "weights", "expected"),
    [
        (360, [[0], [150], [240]], None, [250]),
        (360, [[0], [0], [90]], None, [30]),
        ([(-180, 180)] * 2, [[170, -175], [-170, 175]], None, [-180, -180]),
        (None, [[0], [4]], [3, 1], [1]),
        ([24, None], [[23, 23], [1, 1], [12, 1e300]], [1, 1, 0], [0, 12]),
        (360e200, [[0], [150e200], [240e200]], [1e300] * 3, [250e200]),
        (360e-200, [[0], [150e-200], [240e-200]], [1e-300] * 3, [250e-200]),
    ],
)
def test_known_means(box, X, weights, expected):
    np.testing.assert_allclose(Box(box).mean(X, weights), expected, rtol=1e-14)


def test_flat_sequences_and_named_columns():
    assert Box(360).mean([350, 20]) == 5
    table = pd.DataFrame({"speed": [350, 20], "wdir": [350, 20]})
    assert Box({"wdir": 360}).mean(table).tolist() == [185, 5]


def test_copies_of_a_point_have_it_as_their_mean_to_the_bit():
    assert Box([1, None]).mean([[0.1, 0.7]] * 7).tolist() == [0.1, 0.7]


@given(st.lists(st.tuples(st.integers(-40, 40), st.integers(0, 5)), min_size=1, max_size=12))
def test_no_cut_of_the_circle_is_better(pairs):
    values, weights = np.array([*pairs, (3, 1)], float).T
    mean = Box([(-5, 19)]).mean(values, weights)
    assert -5 <= mean < 19
    least = least_cost_on_circle(values, weights, 24)
    assert cost_on_circle(values, weights, mean, 24) == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize("width", [0.02, 0.15, 0.3, 1])
def test_groups_get_their_exact_means_however_wide(width, rng):
    labels, weights = rng.integers(-1, 300, 2500), rng.exponential(size=2500)
    X = (rng.random((300, 2))[labels] + width * rng.standard_t(3, (2500, 2))) % 1
    means = group_means(X, labels, 301, Box(1).resolve(2), weights, Workers(2, 10**6))
    assert np.isnan(means[300]).all()
    for group in np.unique(labels[labels >= 0]):
        own = weights[labels == group]
        for values, mean in zip(X[labels == group].T, means[group], strict=True):
            least = least_cost_on_circle(values, own, 1)
            assert cost_on_circle(values, own, mean, 1) == pytest.approx(least, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_skewed_means_are_local_minima_and_exact_for_clumps(seed, box_of):
    rng = np.random.default_rng(seed)
    space = oracle.random_skewed(rng, 2 + seed % 2)
    box, n_axes = box_of(space), len(space.vectors)
    clump = space.origin + 0.02 * rng.standard_normal((30, n_axes))
    weights = rng.random(30)
    mean = box.mean(space.wrap(clump), weights)
    assert space.measures([mean], [np.average(clump, axis=0, weights=weights)]) < 1e-12

    X = oracle.random_points(rng, 30, space)
    mean = box.mean(X, weights)
    np.testing.assert_array_equal(box.wrap(mean), mean)
    nearby = np.vstack([mean, mean + 1e-5 * rng.standard_normal((20, n_axes))])
    assert (space.measures(nearby, X) ** 2 @ weights).argmin() == 0


@pytest.mark.parametrize(
    ("X", "weights", "message"),
    [
        ([], None, "no rows"),
        ([[1], [np.nan]], None, "NaN in row 1"),
        ([1, 2], [1, -1], "^weights must not be negative"),
        ([1, 2], [0, 0], "^weights is zero"),
        ([1, 2], [1], "one value for each"),
    ],
)
def test_bad_input_is_named(X, weights, message):
    with pytest.raises(ValueError, match=message):
        Box(10).mean(X, weights)


@pytest.mark.parametrize("shape", ["uniform", "two peaks", "narrow on the seam", "hours", "equal"])
def test_long_columns_get_the_best_of_all_cuts(shape, rng):
    values = {
        "uniform": rng.random(20_000),
        "two peaks": rng.integers(2, size=20_000) / 2 + 0.1 * rng.standard_normal(20_000),
        "narrow on the seam": 1e-4 * rng.standard_normal(20_000),
        "hours": rng.integers(24, size=20_000) / 24,
        "equal": np.full(20_000, 0.1),
    }[shape] % 1
    weights = rng.exponential(size=len(values))
    order = np.argsort(values)
    ordered, shares = values[order].astype(np.longdouble), weights[order] / weights.sum()
    means = shares @ ordered + shares.cumsum()
    variances = shares @ ordered**2 + (shares * (2 * ordered + 1)).cumsum() - means**2
    mean, variance = mean_and_variance(values, 1.0, weights)
    assert Box(1).distance(mean, float(means[variances.argmin()])) < 1e-12
    assert variance == pytest.approx(float(variances.min()), abs=1e-13)
    assert shape != "equal" or (mean, variance) == (0.1, 0)


def test_a_leaning_open_vector_hides_no_image():
    slab = Box.from_vectors([[1, 0], [10, 1]], periodic=[True, False])
    assert slab.distance([0.1, 0], [10.1, 1]) == pytest.approx(1)
    assert slab.distance(slab.mean([[0.1, 0], [10.1, 1]]), [0.1, 0.5]) < 1e-12


@pytest.mark.parametrize("n_copies", [1, 7, 5000])
@pytest.mark.parametrize("step", [1, 0.1, 15])
def test_of_equally_good_means_the_first_cut_gives_its_own(n_copies, step, rng):
    values = rng.permutation(np.arange(24.0).repeat(n_copies)) * step
    assert Box(24 * step).mean(values) == pytest.approx(11.5 * step)
