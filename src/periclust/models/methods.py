"""From what each algorithm keeps of a fit to a `Model`, and back."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.fitted import Geometry, power_of
from periclust.models.model import Column, Model, space_of
from periclust.runtime.arrays import Floats, Integers, read_only

AROUND_CENTERS = ("KMeans", "KMedoids", "FuzzyCMeans")


def model_of(
    method: str,
    state: Mapping[str, Any],
    columns: Sequence[Column],
    parameters: Mapping[str, Any],
    reading: Mapping[str, Any] | None = None,
) -> Model:
    """`state` is the algorithm's own, with the results that the file holds beside it."""
    if "geometry" in state:
        space = space_of(Geometry.from_state(state["geometry"]), columns)
    else:
        space = _foreign_space(method, state, columns)
    if method in AROUND_CENTERS:
        arrays = {name: state.get(name) for name in ("centers", "center_rows")}
        fitted = {name: state[name] for name in ("m", "inertia", "n_iter") if name in state}
    elif method == "DBSCAN":
        density, new_labels = state.get("density") or {}, state["new_labels"]
        n_clusters = int(state["core_labels"].max(initial=-1)) + 1
        arrays = {
            "core_points": state["cores"],
            "core_clusters": state["core_labels"],
            "cluster_labels": np.arange(n_clusters) if new_labels is None else new_labels[:-1],
            "points": density.get("rows"),
            "weights": density.get("weights"),
            "labels": state["labels"],
            "core_rows": state["core_rows"],
        }
        fitted = {name: state[name] for name in ("eps", "min_samples", "border")}
        if params := state.get("search", {}).get("metric_params"):
            fitted["metric_params"] = params
    else:
        weights = None
        if state["masses"] is not None:
            weights = np.zeros(len(state["has_weight"]))
            weights[state["has_weight"]] = state["masses"]
        arrays = {name: state[name] for name in ("points", "labels", "probabilities", "limits")}
        arrays |= {"edges": state["edges"]["ends"], "edge_weights": state["edges"]["weights"]}
        arrays |= {"core_distances": state["cores"], "weights": weights}
        arrays |= {name: state.get(name) for name in ("centroids", "medoids")}
        fitted = {name: state[name] for name in ("min_cluster_size", "min_samples", "alpha")}
    return Model(
        method,
        **space,
        fitted=_plain_among(fitted),
        parameters=_plain_among(parameters),
        reading=dict(reading or {}),
        arrays={name: np.asarray(array) for name, array in arrays.items() if array is not None},
    )


def _foreign_space(
    method: str, state: Mapping[str, Any], columns: Sequence[Column]
) -> dict[str, Any]:
    """Of a fit that scikit-learn measured."""
    search = state.get("search", {"metric": "precomputed"})
    is_plain = {"metric", "metric_params"} <= _plain_among(search).keys()
    if not is_plain or search["metric"] == "precomputed" or checks.is_sparse(state["cores"]):
        raise InputError(
            f"This {method} cannot be saved: a file holds dense rows and a metric that has a name "
            "and plain parameters, for HDBSCAN one that runs on periclust's tree. Use pickle."
        )
    return {"columns": list(columns), "metric": search["metric"], "p": search["p"], "cell": None}


def _plain_among(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those that JSON gives back as they are."""
    kept = {}
    for name, given in values.items():
        value = given.item() if isinstance(given, np.generic) else given
        try:
            if json.loads(json.dumps(value, allow_nan=False)) == value:
                kept[name] = value
        except (TypeError, ValueError):
            continue
    return kept


def renumbered(model: Model, order: Integers) -> Model:
    """With the old label of each new one."""
    new_labels = np.append(order.argsort(), -1)
    arrays = dict(model.arrays)
    for name in arrays.keys() & {"centers", "center_rows", "limits"}:
        arrays[name] = arrays[name][order]
    for name in arrays.keys() & {"labels", "cluster_labels"}:
        arrays[name] = new_labels[arrays[name]]
    return replace(model, arrays=arrays)


def state_of(model: Model) -> dict[str, Any]:
    """What the method's algorithm keeps, and its estimator rebuilds itself from."""
    arrays, fitted = model.arrays, model.fitted
    if model.method in AROUND_CENTERS:
        geometry = model.geometry(arrays["centers"], for_squares=model.method != "KMedoids")
        state = {"geometry": geometry.state()}
        if model.method == "FuzzyCMeans":
            return state | {"m": checks.number_within(fitted["m"], math.nextafter(1, 2), 100, "m")}
        return state | ({"medoids": arrays["centers"]} if model.method == "KMedoids" else {})
    min_samples = checks.positive_integer(fitted["min_samples"], "min_samples")
    if model.method == "DBSCAN":
        return _state_of_dbscan(model, min_samples)
    weights = arrays.get("weights")
    return {
        "geometry": model.geometry(arrays["points"]).state(),
        "edges": {"ends": arrays["edges"].astype(np.uint32), "weights": arrays["edge_weights"]},
        "cores": arrays["core_distances"],
        "masses": None if weights is None else weights[weights > 0],
        "has_weight": None if weights is None else weights > 0,
        "min_cluster_size": checks.positive_integer(fitted["min_cluster_size"], "min_cluster_size"),
        "min_samples": min_samples,
        "alpha": checks.positive_number(fitted["alpha"], "alpha"),
        **{name: arrays[name] for name in ("points", "labels", "limits")},
    }


def _state_of_dbscan(model: Model, min_samples: int) -> dict[str, Any]:
    from periclust.algorithms.dbscan.fitting import BORDER_RULES

    arrays, fitted = model.arrays, model.fitted
    eps, params = checks.positive_number(fitted["eps"], "eps"), fitted.get("metric_params")
    state = {
        "eps": eps,
        "border": checks.one_of(fitted["border"], BORDER_RULES, "border"),
        "cores": arrays["core_points"],
        "core_labels": arrays["core_clusters"],
        "new_labels": np.append(arrays["cluster_labels"], -1),
    }
    if fitted["border"] == "noise":
        density = {"rows": arrays["points"], "weights": arrays.get("weights")}
        state["density"] = density | {"min_samples": min_samples}
    if power_of(model.metric, model.p, params) is None:
        return state | {"search": {"metric": model.metric, "p": model.p, "metric_params": params}}
    return state | {"geometry": model.geometry(arrays["core_points"]).within(eps).state()}


def labeller(model: Model, n_jobs: int | None) -> Callable[[Floats], Integers]:
    """A function that labels checked rows. Each method loads only its own algorithm."""
    state = state_of(model)
    if model.method == "DBSCAN":
        from periclust.algorithms.dbscan.predicting import Predictor

        predictor = Predictor(**state)
        return lambda rows: predictor.predict(rows, n_jobs)
    if model.method == "HDBSCAN":
        from periclust.algorithms.hdbscan.predicting import Fitted

        hierarchy = Fitted(**state)
        return lambda rows: hierarchy.predict(rows, n_jobs)
    given = Geometry.from_state(state["geometry"]), read_only(model.arrays["centers"])
    if model.method == "KMeans":
        from periclust.algorithms.kmeans.metrics import methods_in

        return lambda rows: methods_in(given[0]).predict(*given, rows, None, n_jobs)[0]
    if model.method == "KMedoids":
        from periclust.algorithms.medoids.fitting import predict

        return lambda rows: predict(*given, rows, n_jobs)[0]
    from periclust.algorithms.cmeans import fitting

    return lambda rows: fitting.predict(*given, state["m"], rows, n_jobs).argmax(axis=1)
