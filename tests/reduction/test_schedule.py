"""The published procedure: against a slow version of it, and at the limits that its text states."""

import math
from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from reduction_oracle import groups_and_ks

from periclust import DBSCAN, Schedule, TwoStepReducer, datasets

BASE = Schedule(0.06, 0.04, 0.012, 0.01, 5, 0.3, 0.5, 0.7, 2e-4, 8, 90)
SPACES = {
    "open": oracle.Rectangular([None, None]),
    "torus": oracle.Rectangular([(0, 1), (0, 1)]),
    "mixed": oracle.Rectangular([(-0.5, 0.5), None, (0, 1)]),
    "skewed": oracle.Skewed([[1, 0], [0.7, 0.8]]),
}


def blobs(n_rows=700, n_columns=2, seed=0, box=None):
    spread, shares = np.geomspace(0.004, 0.03, 9), [8, 1, 4, 1, 2, 0.2, 6, 1, 3]
    options = {"spread": spread, "shares": shares, "noise": 0.1, "box": box, "random_state": seed}
    return datasets.wrapped_blobs(n_rows, n_columns, centers=9, **options)[0]


def groups_of(model):
    ks = np.bincount(model.groups_[model.indices_])
    return {frozenset(np.flatnonzero(model.groups_ == g).tolist()): k for g, k in enumerate(ks)}


def sizes_and_ks(model):
    return np.bincount(model.groups_ + 1)[1:], np.bincount(model.groups_[model.indices_])


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("seed", range(3))
def test_the_slow_version_forms_the_same_groups_with_the_same_k(fit, box_of, name, seed):
    space = SPACES[name]
    X = blobs(500, 3 if name == "mixed" else 2, seed, box_of(space))
    X = np.vstack([X, X[:60]])
    schedule = replace(BASE, tau=BASE.tau / (20 if name == "mixed" else 1), n_max=40 + 25 * seed)
    model = fit(X, box=box_of(space), scale=None, schedule=schedule)
    expected, discarded = groups_and_ks(X, space, schedule)
    assert groups_of(model) == expected
    assert model.discarded_.tolist() == discarded
    assert len(model.passes_) > 2


def test_columns_are_standardised_by_default(fit):
    X = blobs() * [1000, 0.01] + [5, -3]
    schedule = Schedule(0.25, 0.15, 0.05, 0.05, 5, 0.3, 0.5, 0.7, 3e-3, 8, 90)
    expected, _ = groups_and_ks((X - X.mean(axis=0)) / X.std(axis=0), SPACES["open"], schedule)
    assert groups_of(fit(X, schedule=schedule)) == expected


@pytest.mark.parametrize(("zeta", "tau"), [(0, 5.0), (1, 1e-30), (0.4, 0)])
def test_zeta_0_and_vanishing_tau_give_a_uniform_ratio(fit, zeta, tau):
    schedule = replace(BASE, zeta=zeta, tau=tau, ratio=0.1, noise_ratio=0.1, n_min=0)
    sizes, ks = sizes_and_ks(fit(blobs(), scale=None, schedule=schedule))
    np.testing.assert_array_equal(ks, np.maximum(sizes // 10, 1))
    assert ks.max() > 3


@pytest.mark.parametrize("tau", [1e3, 1e308, math.inf])
def test_zeta_1_with_large_tau_gives_one_row_per_cluster(fit, tau):
    X = blobs()
    model = fit(X, scale=None, schedule=replace(BASE, zeta=1, tau=tau, n_min=0, n_max=math.inf))
    labels = DBSCAN(BASE.eps0).fit(X).labels_
    assert sorted(labels[model.indices_]) == list(range(labels.max() + 1))


def test_n_min_at_min_samples_keeps_no_cluster_whole_unless_it_lost_border_points(fit):
    X, schedule = blobs(2000), replace(BASE, eps0=0.04, n_min=BASE.min_samples)
    sizes, ks = sizes_and_ks(fit(X, scale=None, schedule=schedule))
    assert ((ks < sizes) | (sizes < BASE.min_samples)).all()
    sizes, ks = sizes_and_ks(fit(X, scale=None, schedule=replace(schedule, n_min=30)))
    assert ((ks == sizes) & (sizes >= BASE.min_samples)).any()

    # 2 is a border point of both clusters and goes to the first, which leaves the second 3 rows.
    line = np.array([[0.0], [0.5], [0.75], [1], [2], [3], [3.5], [4]])
    schedule = replace(BASE, eps0=1, min_samples=4, n_min=4)
    sizes, ks = sizes_and_ks(fit(line, scale=None, schedule=schedule))
    assert (sizes.tolist(), ks.tolist()) == ([5, 3], [1, 3])


def test_the_last_pass_is_at_eps_min_and_reduces_whatever_is_left(fit):
    model = fit(blobs(), scale=None, schedule=replace(BASE, n_max=10))
    assert [each.eps for each in model.passes_] == pytest.approx([0.06, 0.04, 0.028, 0.016, 0.01])
    assert model.passes_[-1].n_kept < model.passes_[-1].n_rows / 2
    assert replace(BASE, eps1=0.4, eps_step=0.1, eps_min=0.1).radii[-2:] == [0.2, 0.1]


def test_density_survives_where_a_balls_volume_underflows(fit, rng):
    X = np.vstack([rng.normal(0, 1e-7, (100, 80)), rng.normal(1, 1e-7, (100, 80))])
    schedule = replace(BASE, eps0=1e-5, zeta=1, tau=1e-300, n_max=100)
    assert len(fit(X, scale=None, schedule=schedule).indices_) == 2
    assert len(fit(X * 1e11, scale=None, schedule=replace(schedule, eps0=1e6)).indices_) == 60


def test_the_kept_rows_are_nearest_to_the_means_of_their_cells(fit):
    X, space = blobs(box=1), SPACES["torus"]
    model = fit(X, box=1, scale=None, schedule=replace(BASE, ratio=0.1, noise_ratio=1))
    for row in model.indices_:
        steps = (X[model.representative_ == row] - X[row] + 0.5) % 1 - 0.5
        assert (
            np.linalg.norm(steps.mean(axis=0))
            <= space.measures(steps, steps.mean(axis=0)[None]).min() + 1e-12
        )


def test_a_schedule_that_discards_everything_is_refused():
    with pytest.raises(ValueError, match=r"discard every row.*eps0"):
        TwoStepReducer(schedule=replace(BASE, eps0=1e-9)).fit(blobs())


@pytest.mark.parametrize(
    "change",
    [
        {"eps0": 0},
        {"eps_step": -1},
        {"eps_step": 1e-9},
        {"eps_min": 0.5},
        {"min_samples": 2.5},
        {"ratio": 20},
        {"noise_ratio": -0.1},
        {"zeta": 2},
        {"tau": math.nan},
        {"n_min": "5"},
        {"n_max": 3},
    ],
)
def test_a_bad_parameter_is_named(change):
    with pytest.raises(ValueError, match=f"^{next(iter(change))}"):
        replace(BASE, **change)


@pytest.mark.parametrize("scale", [None, "auto"])
def test_a_target_of_text_is_an_indicator_for_each_class(fit, rng, scale):
    X, y = blobs(2000), rng.integers(12, size=2000).astype(str)
    schedule = Schedule(0.3, 0.2, 0.05, 0.05, 5, 0.2, 0.5, 0.5, 1e-4, 5, 300)
    options = {"scale": scale, "schedule": schedule, "target_weight": 0.05}
    plain = fit(X, (y[:, None] == np.unique(y)).astype(float), **options)
    np.testing.assert_array_equal(fit(X, y, **options).representative_, plain.representative_)


def test_numbers_of_a_categorical_type_are_numbers(fit):
    X = blobs(2000, 3) * [1, 30, 5]
    X[:, 1:] = X[:, 1:].round()
    schedule = Schedule(0.3, 0.2, 0.05, 0.05, 5, 0.2, 0.5, 0.5, 1e-4, 5, 300)
    frame = pd.DataFrame({"a": X[:, 0], "b": pd.Categorical(X[:, 1])})
    typed = fit(frame, pd.Series(X[:, 2].astype(int), dtype="category"), schedule=schedule)
    np.testing.assert_array_equal(typed.indices_, fit(X, schedule=schedule).indices_)
