"""A pickle holds parameters and plain values, and gives the predictions of its fit or an error."""

import copy
import pickle
import pickletools
from pathlib import Path

import dask
import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from pickled import BOXES, ESTIMATORS, X
from sklearn import cluster
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

import periclust
from periclust import DBSCAN, HDBSCAN, Box, FuzzyCMeans, KMeans, KMedoids, TwoStepReducer, datasets
from periclust.errors import InputError

KEPT = Path(__file__).parent.parent / "inputs" / "pickles"
FITTED_AND_KEPT = [name for name in ESTIMATORS if name != "padded"]
# Users' files hold these paths, so none may move.
PUBLIC = {
    "periclust.geometry.box.Box",
    "periclust.algorithms.reduction.schedule.Schedule",
    "periclust.estimators.cmeans.FuzzyCMeans",
    "periclust.estimators.dbscan.DBSCAN",
    "periclust.estimators.hdbscan.HDBSCAN",
    "periclust.estimators.kmeans.KMeans",
    "periclust.estimators.medoids.KMedoids",
    "periclust.estimators.neighbors.KNeighborsTransformer",
    "periclust.estimators.neighbors.NearestNeighbors",
    "periclust.estimators.neighbors.RadiusNeighborsTransformer",
    "periclust.estimators.padded.Padded",
    "periclust.estimators.reducer.TwoStepReducer",
}

ROWS = datasets.gaussians(2, 300, random_state=0)[0]
NEW_ROWS = np.random.default_rng(1).uniform(-0.5, 1.5, (300, 2))
SKEWED = Box.from_vectors([[1, 0], [1.3, 1]])
SPACES = [{"box": 1, "scale": "auto"}, {"box": SKEWED, "scale": [0.3, 0.4]}]
MODELS = [
    *(DBSCAN(0.15, **space) for space in SPACES),
    *(HDBSCAN(store_centers="both", **space) for space in SPACES),
    *(
        make(4, random_state=0, **space)
        for make in (KMeans, KMedoids, FuzzyCMeans)
        for space in SPACES
    ),
    DBSCAN("auto", min_samples=None, box=1),
    DBSCAN(0.05, border="noise", min_cluster_size=20, box=1),
    DBSCAN(0.05, border="nearest", metric="haversine"),
    DBSCAN(0.05, border="noise", metric="canberra"),
    HDBSCAN(metric="canberra"),
    KMedoids(4, metric="haversine", random_state=0),
    TwoStepReducer(20, box=1, random_state=0),
    ESTIMATORS["reducer"],
    clone(ESTIMATORS["padded"]).set_params(estimator__eps=0.05, box=Box(1)),
]
OTHER_PARAMETERS = {
    "eps": 9.0,
    "min_samples": 1,
    "min_cluster_size": 200,
    "border": "first",
    "metric": "chebyshev",
    "box": 0.3,
    "scale": [5, 1],
    "n_clusters": 2,
    "m": 5.0,
    "alpha": 2.0,
}


def our_names_in(thing):
    """Protocol 3 is the last that spells out each class and function in one opcode."""
    opcodes = pickletools.genops(pickle.dumps(thing, 3))
    names = {argument.replace(" ", ".") for op, argument, _ in opcodes if op.name == "GLOBAL"}
    return {name for name in names if name.startswith("periclust")}


def reopened(thing):
    return pickle.loads(pickle.dumps(thing))


def kept(folder, name):
    return pickle.loads((KEPT / folder / f"{name}.pickle").read_bytes())


def answers(model, rows=NEW_ROWS):
    """All that a fitted model can be asked."""
    asked = dict.fromkeys(("predict", "predict_proba", "transform", "score"), rows)
    asked["dbscan_clustering"] = 0.05
    found = {name: getattr(model, name)(x) for name, x in asked.items() if hasattr(model, name)}
    results = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    return found | {name: getattr(model, name) for name in results if name != "estimator_"}


def is_plain(value):
    if type(value) in (dict, list):
        return all(map(is_plain, value.values() if type(value) is dict else value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return value is None or type(value) in (bool, int, float, str)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_pickle_holds_no_private_class_and_gives_the_same_answers(model):
    assert set() < our_names_in(model) <= PUBLIC
    assert repr(reopened(model)) == repr(model)
    model = clone(model).fit(ROWS)
    expected = answers(model)  # which also builds whatever is built on first use
    assert our_names_in(model) <= PUBLIC
    not_fitted = {*model.get_params(), "estimator_"}
    assert is_plain({k: x for k, x in model.__getstate__().items() if k not in not_fitted})
    for twin in reopened(reopened(model)), copy.deepcopy(model):
        assert_equal(answers(twin), expected)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_parameters_set_after_a_fit_change_no_answer(model):
    model = clone(model).fit(ROWS)
    before, expected = reopened(model), answers(reopened(model))
    changes = {name: x for name, x in OTHER_PARAMETERS.items() if name in model.get_params()}
    model.set_params(**changes)
    for twin in model, reopened(model), before.set_params(**changes):
        assert changes.items() <= twin.get_params().items()
        assert_equal(answers(twin), expected)


@pytest.mark.parametrize("make", [KMeans, KMedoids, FuzzyCMeans])
@pytest.mark.parametrize("unit", [1, 1e200])
def test_named_columns_and_any_unit_survive_joblibs_memory_map(tmp_path, make, unit):
    frame = pd.DataFrame(ROWS * unit, columns=["a", "b"])
    model = make(4, box={"b": unit}, scale={"a": 2}, random_state=0).fit(frame)
    joblib.dump(model, tmp_path / "model")
    twin = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(twin.predict(frame.assign(b=frame.b - unit)), model.labels_)
    with pytest.raises(ValueError, match="same order"):
        twin.predict(frame[["b", "a"]])


@pytest.mark.parametrize("options", [*SPACES, {"metric": "canberra"}], ids=repr)
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("NearestNeighbors", "kneighbors_graph"),
        ("KNeighborsTransformer", "transform"),
        ("RadiusNeighborsTransformer", "transform"),
    ],
)
def test_a_neighbour_search_holds_no_private_class(name, method, options):
    model = getattr(periclust, name)(**options).fit(ROWS)
    expected = getattr(model, method)(NEW_ROWS).toarray()
    assert our_names_in(model) <= PUBLIC
    twin = reopened(model.set_params(box=0.3, scale=[5, 1]))
    assert_array_equal(getattr(twin, method)(NEW_ROWS).toarray(), expected)


def test_passes_come_back_as_named_tuples_and_only_after_a_fit():
    with pytest.raises(NotFittedError):
        _ = reopened(TwoStepReducer()).passes_
    first, *_ = reopened(clone(ESTIMATORS["reducer"]).fit(X)).passes_
    assert (first.eps, first.n_rows, first.n_clusters, first.n_discarded) == (2, 11, 2, 1)


@pytest.mark.parametrize("metric", ["hamming", "canberra"])
def test_a_hierarchy_of_scikit_learns_is_cut_as_it_cuts_it(rng, metric):
    rows = rng.integers(3, size=(80, 8)).astype(float)
    ours = reopened(HDBSCAN(min_samples=2, metric=metric).fit(rows))
    theirs = cluster.HDBSCAN(min_samples=2, metric=metric, copy=True).fit(rows)
    for distance in 0.125, 0.25, 0.3, 0.375, 1, 2:  # many merges lie at exactly these
        for size in 1, 3:
            found, expected = (each.dbscan_clustering(distance, size) for each in (ours, theirs))
            assert_array_equal(found < 0, expected < 0)
            assert adjusted_rand_score(found, expected) == 1


@pytest.mark.parametrize(
    "model", [DBSCAN(0.05, box=1), KMeans(4, box=1), TwoStepReducer(20, box=1)], ids=repr
)
def test_a_fit_on_dask_holds_no_private_class(model):
    with dask.config.set({"scheduler": "synchronous", "dataframe.shuffle.method": "tasks"}):
        model = clone(model).fit(da.from_array(ROWS, (100, 2)))
        assert our_names_in(model) <= PUBLIC
        result = "indices_" if isinstance(model, TwoStepReducer) else "labels_"
        assert_array_equal(getattr(reopened(model), result), np.asarray(getattr(model, result)))


@pytest.mark.parametrize("box", [*BOXES.values(), Box([(0, 360)])], ids=repr)
def test_a_box_pickles_as_its_numbers(box):
    assert our_names_in(box) == {"periclust.geometry.box.Box"}
    assert (reopened(box), repr(reopened(box))) == (box, repr(box))


@pytest.mark.parametrize("folder", ["0.1.0", "format-1"])
def test_kept_boxes_and_unfitted_estimators_open(folder):
    boxes = kept(folder, "boxes")
    assert (boxes, set(boxes.values())) == (BOXES, set(BOXES.values()))
    assert boxes["one range"].wrap([[190, -190]]).tolist() == [[-170, 170]]
    parameters = {name: model.get_params() for name, model in kept(folder, "unfitted").items()}
    assert parameters == {name: ESTIMATORS[name].get_params() for name in FITTED_AND_KEPT}


@pytest.mark.parametrize("name", FITTED_AND_KEPT)
def test_a_kept_fit_gives_its_answers(name):
    model = kept("format-1", name)
    if name == "reducer":
        assert (model.indices_.tolist(), model.passes_[0].n_discarded) == ([2, 7], 1)
    elif name == "hdbscan":
        assert model.dbscan_clustering(1).tolist() == [0] * 5 + [1] * 5 + [-1]
    else:
        midnight = 0.2 if name == "dbscan-graph" else 48.2
        assert model.labels_[2] != model.labels_[7]
        assert_array_equal(model.predict([[midnight, 0], [12.2, 0]]), model.labels_[[2, 7]])


@pytest.mark.parametrize("name", FITTED_AND_KEPT)
def test_a_fit_of_the_first_version_is_refused(name):
    # Python itself gives up on a file that names a private class which is gone.
    with pytest.raises((InputError, ImportError, AttributeError), match="periclust"):
        kept("0.1.0", name)


def test_a_fit_of_a_later_format_is_refused():
    state = clone(ESTIMATORS["kmeans"]).fit(X).__getstate__()
    with pytest.raises(InputError, match="KMeans was fitted by another version of periclust"):
        KMeans().__setstate__(state | {"_format": state["_format"] + 1})
