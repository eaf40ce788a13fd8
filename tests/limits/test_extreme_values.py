"""At the ends of floats, each entry point does as on tame input, or refuses with its cause.

An entry takes rows, a box, their unit and options, and returns results that are free of the unit.
"""

import inspect
import math
import os
import re
import threading
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import periclust as pc

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")

N = 60
# Multiples of 2 ** -12, which stay exact even as denormals.
BLOBS = np.random.default_rng(0).normal(np.repeat([[0, 0], [1350, 2050], [2700, 820]], 20, 0), 100)
BLOBS = BLOBS.round() / 4096


def blob_of(X):
    return np.minimum(np.arange(len(X)) // 20, 3)


def partition(labels):
    return labels[:N, None] == labels[:N]


def dbscan(X, box, unit, sample_weight=None, eps=None, min_samples=3, n_jobs=None):
    model = pc.DBSCAN(eps or unit / 10, min_samples=min_samples, box=box, n_jobs=n_jobs)
    return model.fit_predict(X, sample_weight=sample_weight), model.predict(X)


def padded(X, box, unit, sample_weight=None, eps=None):
    model = pc.Padded(pc.DBSCAN(eps or unit / 10, min_samples=3), box)
    return [model.fit_predict(X, sample_weight=sample_weight)]


def hdbscan(X, box, unit, sample_weight=None, min_samples=None, n_jobs=None):
    model = pc.HDBSCAN(5, min_samples, box=box, store_centers="both", n_jobs=n_jobs)
    labels = model.fit_predict(X, sample_weight=sample_weight)
    centers = model.centroids_ / unit, model.medoids_ / unit
    return labels, model.probabilities_, *centers, model.dbscan_clustering(unit / 10)


def around_centers(make, X, sample_weight, k, **options):
    model = make(k or 1 + blob_of(X).max(initial=0), n_init=3, random_state=0, **options)
    labels = model.fit_predict(X, sample_weight=sample_weight)
    assert model.inertia_ >= 0
    assert not hasattr(model, "score") or model.score(X, sample_weight=sample_weight) <= 0
    return model, [partition(labels), partition(model.predict(X))]


def kmeans(X, box, unit, sample_weight=None, k=None, max_iter=99, tol=0):
    model, found = around_centers(
        pc.KMeans, X, sample_weight, k, box=box, max_iter=max_iter, tol=tol
    )
    return *found, model.transform(X[:N]).min(axis=1) / unit


def kmedoids(X, box, unit, sample_weight=None, k=None, max_iter=99, p=None):
    options = {"box": box, "max_iter": max_iter, "metric": "minkowski", "p": p}
    return around_centers(pc.KMedoids, X, sample_weight, k, **options)[1]


def cmeans(X, box, unit, sample_weight=None, k=None, max_iter=999, tol=0):
    options = {"box": box, "max_iter": max_iter, "tol": tol}
    model, found = around_centers(pc.FuzzyCMeans, X, sample_weight, k, **options)
    return *found, model.predict_proba(X[:N]).max(axis=1)


def reducer(X, box, unit, sample_weight=None, k=6):
    model = pc.TwoStepReducer(k, box=box, scale=None, random_state=0)
    model.fit_resample(X, sample_weight=sample_weight)
    return model.indices_, model.weights_ / model.weights_.max()


def k_distances(X, box, unit, min_samples=20, p=None):
    options = {"box": box, "metric": "minkowski", "p": p}
    ways = "kth", "mean"
    return [pc.k_distances(X, min_samples, statistic=way, **options)[:N] / unit for way in ways]


def suggest_eps(X, box, unit, sample_weight=None, min_samples=None):
    found = pc.suggest_eps(X, min_samples, box=box, sample_weight=sample_weight)
    return found.curve[:N] / unit, round(math.log2(found.eps / unit) / 2)


def suggest_k(X, box, unit, sample_weight=None, k=3):
    found = pc.suggest_k(X, [2, k], box=box, sample_weight=sample_weight, random_state=0)
    return found.k, found.silhouette.max() > 0.6


def wcss(X, box, unit, sample_weight=None):
    found = pc.wcss(X, blob_of(X), box=box, scale=unit, sample_weight=sample_weight)
    return [found / (1 if sample_weight is None else sample_weight[0])]


def silhouette(X, box, unit, p=None):
    options = {"box": box, "metric": "minkowski", "p": p}
    samples = pc.silhouette_samples(X, blob_of(X), **options)
    return samples, pc.silhouette_score(X, blob_of(X), **options)


def shapes(X, box, unit, sample_weight=None, eps=None):
    options = {"box": box, "cutoff": eps or unit / 10, "weights": sample_weight}
    found = pc.describe(X, blob_of(X), **options)
    radii = np.where(found.percolation | (found.weight == 0), 0, found.radius_of_gyration)
    return radii / unit, pc.unwrap(X, blob_of(X), **options)[:N] / unit


def measures(X, box, unit, sample_weight=None):
    box = pc.Box(box)
    mean = box.mean(X[:20], None if sample_weight is None else sample_weight[:20])
    return mean / unit, box.pairwise(X)[:N, :N] / unit, box.wrap(X)[:N] / unit


COUNTING = [dbscan, padded, hdbscan, suggest_eps]  # to these, the size of the weights matters
ENTRIES = [
    *COUNTING,
    kmeans,
    kmedoids,
    cmeans,
    reducer,
    k_distances,
    suggest_k,
    wcss,
    silhouette,
    shapes,
    measures,
]
PLAIN = {"X": BLOBS, "box": None, "unit": 1.0}
BAD_WEIGHTS = "sample_weight|weights add up|heaviest weight"
TOO_FEW = "rows|Number of labels"
OUT_OF_RANGE = "outside the limits|spans more than a float|floats cannot hold both"


def skewed(unit):
    return pc.Box.from_vectors(np.array([[1, 0], [0.25, 1]]) * unit)


def with_row(value):
    return {"X": [*BLOBS.tolist(), [value, value]]}


def weighted(even, odd=None):
    return {"sample_weight": np.resize([even, even if odd is None else odd], N)}


def cases():
    """A name, extreme arguments, tame ones with the same result, and the refusals allowed."""
    for power in -1050, -700, -390, 390, 700, 1023:
        unit, refusals = 2.0**power, OUT_OF_RANGE if abs(power) > 400 else None
        yield f"unit 2**{power}", {"X": BLOBS * unit, "unit": unit}, {}, refusals
        for X in BLOBS, BLOBS[:, :1]:
            extreme = {"X": X * unit, "box": unit, "unit": unit}
            yield f"unit 2**{power} on {X.shape[1]} rings", extreme, {"X": X, "box": 1}, refusals
    for unit in 2.0**-390, 2.0**390:
        extreme = {"X": BLOBS * unit, "box": skewed(unit), "unit": unit}
        yield f"a skewed cell of {unit:.0e}", extreme, {"box": skewed(1)}, None
    for value in 3.4e38, 1e100, 1e200, 1e308, -1e308:
        tame, refusals = with_row(math.copysign(1e7, value)), OUT_OF_RANGE
        yield f"a row at {value:g}", with_row(value), tame, refusals if abs(value) > 1e100 else None
    for value in 1e-310, 1e-100, 1e100, 1e308:
        yield f"weights of {value:g}", weighted(value), weighted(1), BAD_WEIGHTS
    yield "weights of 1e308 and 1e-320", weighted(1e308, 1e-320), weighted(1, 0), BAD_WEIGHTS
    yield "weights of 1 and 0", weighted(1, 0), None, None
    for X, period in product([BLOBS + 1, BLOBS[:, :1] + 1], [1e30, 1e300]):
        refusals = f"lose their digits|{OUT_OF_RANGE}"
        yield f"{X.shape[1]} periods of {period:g}", {"X": X, "box": period}, {"X": X}, refusals
    yield "periods of 1e-300", {"box": 1e-300}, None, f"of the box|{OUT_OF_RANGE}"
    yield "one row", {"X": BLOBS[:1]}, None, TOO_FEW
    yield "equal rows", {"X": 0 * BLOBS}, None, "distinct rows"
    yield "2000 columns", {"X": np.pad(BLOBS, [(0, 0), (0, 1998)])}, None, None
    yield "p of 1e-300", {"p": 1e-300}, None, "p of at least"
    far, near = ({"p": 30} | with_row(value) for value in (1e20, 1e7))
    yield "p of 30 and a far row", far, near, "floats cannot hold both"
    for eps in 5e-324, 1e308:
        yield f"eps of {eps:g}", {"eps": eps, "box": 1}, None, f"box|{OUT_OF_RANGE}"
    for name in "k", "min_samples":
        yield f"{name} of 2**62", {name: 2**62}, None, TOO_FEW
    for name in "max_iter", "n_jobs":
        yield f"{name} of 2**62", {name: 2**62}, {}, None
    for name in "eps", "k", "min_samples", "max_iter", "tol":
        yield f"{name} of 10**400", {name: 10**400}, None, "must be"
    yield "p of 10**400", {"p": 10**400}, {"p": math.inf}, None


WITHOUT_RESULT = [
    ("no rows", {"X": BLOBS[:0]}, "no rows"),
    ("a row at 10**400", with_row(10**400), "beyond 1e308 in row 60"),
    ("weights of 10**400", {"sample_weight": [10**400] * N}, "beyond 1e308 in row 0"),
    ("weights of 0", weighted(0), "zero for every row"),
    ("a period of 10**400", {"box": 10**400}, "period"),
]


def pairings(cases):
    for (name, extreme, *expectations), entry in product(cases, ENTRIES):
        if extreme.keys() <= inspect.signature(entry).parameters.keys():
            yield pytest.param(entry, extreme, *expectations, id=f"{entry.__name__}: {name}")


@pytest.mark.parametrize(("entry", "extreme", "tame", "refusals"), list(pairings(cases())))
def test_the_right_result_or_a_refusal(entry, extreme, tame, refusals):
    try:
        results = entry(**PLAIN | extreme)
    except ValueError as error:
        if refusals and re.search(refusals, str(error)):
            return
        raise
    assert all(np.isfinite(result).all() for result in results)
    if tame is not None and not (entry in COUNTING and "sample_weight" in tame):
        for result, expected in zip(results, entry(**PLAIN | tame), strict=True):
            assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("entry", "extreme", "cause"), list(pairings(WITHOUT_RESULT)))
def test_what_has_no_result_is_refused(entry, extreme, cause):
    with pytest.raises(ValueError, match=cause):
        entry(**PLAIN | extreme)


def test_a_huge_n_jobs_starts_few_threads(rng):
    before = threading.active_count()
    pc.dbscan(rng.random((100_000, 2)), 0.003, n_jobs=10**6)
    assert threading.active_count() - before <= os.cpu_count() + 64
