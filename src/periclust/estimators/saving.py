"""`save` and `load`."""

import inspect
import math
import re
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

import periclust
from periclust.errors import InputError
from periclust.estimators.base import Clusterer
from periclust.models.files import read_model, write_model
from periclust.models.methods import AROUND_CENTERS, model_of, state_of
from periclust.models.model import Column, Model

# Fitted attributes, by their names in a model's state or file.
_RESULTS = {
    **{
        method: {
            "centers": "cluster_centers_",
            "center_rows": "medoid_indices_",
            "inertia": "inertia_",
            "n_iter": "n_iter_",
        }
        for method in AROUND_CENTERS
    },
    "DBSCAN": {
        "labels": "labels_",
        "core_rows": "core_sample_indices_",
        "eps": "eps_",
        "min_samples": "min_samples_",
    },
    "HDBSCAN": {
        "probabilities": "probabilities_",
        "centroids": "centroids_",
        "medoids": "medoids_",
    },
}


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted clusterer to a file that later releases and ``periclust predict`` can read.

    Parameters
    ----------
    model : DBSCAN, HDBSCAN, KMeans, KMedoids, FuzzyCMeans or Padded
        A `Padded` is saved as the DBSCAN that it stands for.
    path : str or path
        By custom it ends in ".npz". The file appears whole or not at all.

    Examples
    --------
    >>> import tempfile
    >>> from periclust import KMeans
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(KMeans(2, box=24).fit([[23], [1], [11], [13]]), f"{folder}/hours.npz")
    ...     load(f"{folder}/hours.npz").predict([[23.5], [14]]).tolist()
    [0, 1]
    """
    if not isinstance(model, Clusterer):
        raise InputError(f"save takes a clusterer of periclust, not {type(model).__name__}.")
    check_is_fitted(model)
    method = next((name for name in _RESULTS if isinstance(model, getattr(periclust, name))), None)
    if not (kept := getattr(model, "_kept", None)):
        raise InputError("save needs all core points in one process; this fit was on Dask.")
    attributes = _RESULTS[method or "DBSCAN"]
    results = {name: getattr(model, own) for name, own in attributes.items() if hasattr(model, own)}
    parameters = model.get_params(deep=False) if method else {"border": kept["border"]}
    if method is None:
        parameters |= {"eps": kept["eps"], "min_samples": results["min_samples"]}
    meaning, n_columns = model._meaning or {}, model.n_features_in_
    names = getattr(model, "feature_names_in_", [None] * n_columns)
    axes, codes = meaning.get("axes", [None] * n_columns), meaning.get("missing", [[]] * n_columns)
    columns = [
        Column(names[i], axes[i], seconds=i in meaning.get("elapsed", ()), missing=codes[i])
        for i in range(n_columns)
    ]
    described = model_of(
        method or "DBSCAN", kept | results, columns, parameters, meaning.get("reading")
    )
    write_model(described, Path(path))


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `save` or the command's ``--save`` has written. Nothing is unpickled.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    model : estimator
        Fitted. Its `predict` picks its columns from a data frame by name, in any order. A model
        around centres has no `labels_`, so that its file does not grow with the rows.

    Examples
    --------
    >>> import tempfile
    >>> from periclust import DBSCAN
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(DBSCAN(1, min_samples=2, box=24).fit([[23.5], [0.5]]), f"{folder}/night.npz")
    ...     model = load(f"{folder}/night.npz")
    >>> model.eps, model.predict([[1], [12]]).tolist()
    (1, [0, -1])
    """
    saved = read_model(Path(path))
    model, state, columns = _unfitted(saved), state_of(saved), saved.columns
    model._keep(**state)
    found = saved.arrays | saved.fitted
    for name, attribute in _RESULTS[saved.method].items():
        if name in found:
            setattr(model, attribute, found[name])
    if saved.method == "DBSCAN":
        labels = saved.arrays["cluster_labels"]
        model.components_ = state["cores"][labels[state["core_labels"]] >= 0]
        model.n_clusters_ = int(labels.max(initial=-1)) + 1
    elif saved.method == "HDBSCAN":
        model.labels_ = model._rebuilt.linkage.per_input_row(state["labels"], -1)
        model.n_clusters_ = len(state["limits"])
    elif saved.method == "KMeans":
        model._n_features_out = len(model.cluster_centers_)

    model.n_features_in_, model.scale_ = len(columns), np.array([c.scale for c in columns], float)
    if all(c.name is not None and not re.fullmatch(r"column\d+", c.name) for c in columns):
        model.feature_names_in_ = np.array([column.name for column in columns], object)
    model._meaning = {
        "axes": [column.cycle for column in columns],
        "elapsed": [i for i, column in enumerate(columns) if column.seconds],
        "missing": [column.missing for column in columns],
        "reading": saved.reading,
        "picked": list(getattr(model, "feature_names_in_", ())),
    }
    return model


def _unfitted(saved: Model) -> Any:
    """A parameter that JSON could not hold, such as a Box, gives way to what was fitted."""
    amounts: dict[int, Any] = dict(saved.within or {})
    for i in (i for i in amounts if saved.columns[i].seconds):
        amounts[i] = timedelta(microseconds=math.floor(min(amounts[i], 1e13) * 1e6))
    fitted: dict[str, Any] = {"box": saved.box, "scale": saved.scale, "within": amounts or None}
    fitted |= {"metric": saved.metric, "p": saved.p, **saved.fitted}
    if "centers" in saved.arrays:
        fitted["n_clusters"] = len(saved.arrays["centers"])
    if saved.method == "HDBSCAN" and saved.p is not None:
        fitted["metric_params"] = {"p": saved.p}
    estimator_class = getattr(periclust, saved.method)
    known = inspect.signature(estimator_class).parameters
    return estimator_class(**{k: x for k, x in (fitted | saved.parameters).items() if k in known})
