"""What must hold for any input. Coordinates are quarters, so that arithmetic on them is exact."""

from typing import NamedTuple

import numpy as np
import oracle
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from periclust import dbscan

borders = st.sampled_from(["first", "nearest", "noise"])
norms = st.sampled_from([2, 1, np.inf, 3])
generators = st.integers(0, 2**32).map(np.random.default_rng)


class Problem(NamedTuple):
    X: np.ndarray
    eps: float
    min_samples: int
    box: list

    def solve(self, **options):
        return dbscan(self.X, self.eps, min_samples=self.min_samples, box=self.box, **options)


@st.composite
def problems(draw):
    ranges = st.tuples(st.integers(-6, 6), st.integers(1, 12)).map(lambda r: (r[0], sum(r)))
    box = draw(st.lists(ranges | st.none(), min_size=1, max_size=3))
    shape = (draw(st.integers(1, 70)), len(box))
    X = draw(generators).integers(-16, 17, shape) / 4
    return Problem(X, draw(st.integers(1, 12)) / 4, draw(st.integers(1, 8)), box)


@given(problems(), norms, borders, st.none() | st.integers(1, 9), generators)
def test_equal_to_the_oracle_and_to_predict(fit_like_oracle, problem, p, border, least, rng):
    X, eps, min_samples, box = problem
    weights = rng.integers(1, 7, len(X)) / 2
    options = {"min_samples": min_samples, "border": border, "min_cluster_size": least}
    model, _ = fit_like_oracle(X, eps, oracle.Rectangular(box), p, weights, **options)
    assert_array_equal(model.predict(X), model.labels_)


@given(
    arrays(float, st.tuples(st.integers(1, 40), st.just(2)), elements=st.floats(0, 1, width=32)),
    st.floats(1e-6, 1),
    st.integers(1, 5),
)
def test_arbitrary_floats_equal_the_oracle(fit_like_oracle, X, eps, min_samples):
    fit_like_oracle(X, eps, oracle.Rectangular([(0, 1), None]), min_samples=min_samples)


@given(problems(), generators)
def test_shifting_all_points_or_one_by_whole_periods_changes_nothing(problem, rng):
    periods = [0 if limits is None else limits[1] - limits[0] for limits in problem.box]
    shift = rng.integers(-99, 99, len(periods)) / 4
    moved = problem.X + shift + rng.integers(-1000, 1000, problem.X.shape) * periods
    assert_array_equal(problem._replace(X=moved).solve()[1], problem.solve()[1])


@given(problems())
def test_mirroring_and_reordering_axes_changes_nothing(problem):
    mirrored = problem._replace(X=-problem.X[:, ::-1], box=problem.box[::-1])
    assert_array_equal(mirrored.solve()[1], problem.solve()[1])


@given(problems(), st.sampled_from(["nearest", "noise"]), generators)
def test_row_order_does_not_change_the_partition(problem, border, rng):
    order = rng.permutation(len(problem.X))
    _, shuffled = problem._replace(X=problem.X[order]).solve(border=border)
    assert oracle.same_partition(shuffled, problem.solve(border=border)[1][order])


@given(problems(), borders, st.none() | st.integers(1, 20), generators)
def test_whole_weights_equal_repeated_rows(problem, border, least, rng):
    weights = rng.integers(1, 4, len(problem.X))
    options = {"border": border, "min_cluster_size": least}
    _, repeated = problem._replace(X=problem.X.repeat(weights, axis=0)).solve(**options)
    _, weighted = problem.solve(sample_weight=weights, **options)
    assert_array_equal(weighted.repeat(weights), repeated)


@given(problems())
def test_border_rules_differ_only_on_border_points(problem):
    cores, first = problem.solve()
    (cores_nearest, nearest), (cores_noise, noise) = (
        problem.solve(border=border) for border in ("nearest", "noise")
    )
    assert_array_equal(cores_nearest, cores)
    assert_array_equal(cores_noise, cores)
    assert_array_equal(np.flatnonzero(noise >= 0), cores)
    assert_array_equal(noise[cores], first[cores])
    assert_array_equal(nearest[cores], first[cores])
    assert_array_equal(nearest >= 0, first >= 0)
    assert (first <= nearest).all()


@given(problems())
def test_a_larger_eps_or_a_periodic_box_only_merges_clusters(problem):
    for before, after in [
        (problem, problem._replace(eps=2 * problem.eps)),
        (problem._replace(box=None), problem),
    ]:
        (cores, labels), (more_cores, merged) = before.solve(), after.solve()
        assert set(cores) <= set(more_cores)
        assert len(set(zip(labels[cores], merged[cores], strict=True))) == labels.max() + 1


@given(generators, st.integers(-9, 9), st.integers(-3, 3))
def test_every_basis_of_one_lattice_gives_the_same_labels(box_of, rng, shear, other_shear):
    X = rng.integers(-20, 20, (80, 2)) / 4
    basis = np.array([[1, other_shear], [0, 1]]) @ [[1, 0], [shear, 1]] @ np.diag([8, 4])
    _, skewed = dbscan(X, 0.5, min_samples=3, box=box_of(oracle.Skewed(basis)))
    assert_array_equal(skewed, dbscan(X, 0.5, min_samples=3, box=[8, 4])[1])
