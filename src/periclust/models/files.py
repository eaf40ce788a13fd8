"""A model's file: NumPy's .npz, with a description in JSON. Reading one never unpickles."""

import json
import zipfile
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

import periclust
from periclust.errors import InputError, parsing, reading
from periclust.io.destinations import whole_file
from periclust.models.methods import AROUND_CENTERS, state_of
from periclust.models.model import Column, Model

FORMAT, VERSION = "periclust model", 1

# Each array's type and shape. Lengths of one letter are equal, and d counts the columns.
_ARRAYS = {
    **{method: {"centers": "f kd", "center_rows": "i k"} for method in AROUND_CENTERS},
    "DBSCAN": {
        "core_points": "f cd",
        "core_clusters": "i c",
        "cluster_labels": "i k",
        "labels": "i n",
        "core_rows": "i r",
        "points": "f nd",
        "weights": "f n",
    },
    "HDBSCAN": {
        "points": "f wd",
        "core_distances": "f w",
        "labels": "i w",
        "edges": "i e2",
        "edge_weights": "f e",
        "limits": "f k",
        "probabilities": "f n",
        "weights": "f n",
        "centroids": "f kd",
        "medoids": "f kd",
    },
}
_OPTIONAL = ("center_rows", "weights", "centroids", "medoids")
_READING = {"decimal": str, "day_first": bool, "timezone": str, "keep_codes": bool}


def write_model(model: Model, path: Path) -> None:
    head = {"format": FORMAT, "version": VERSION, "written_by": periclust.__version__}
    description = head | asdict(replace(model, arrays={}))
    del description["arrays"]
    text = json.dumps(description, indent=1, allow_nan=False)
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, description=np.array(text), **_in_file_types(model))


def read_model(path: Path) -> Model:
    with reading(path):
        with path.open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise InputError("it is no .npz archive, or has been cut short")
        try:
            with parsing(), np.load(path, allow_pickle=False) as archive:
                arrays = dict(archive) if "description" in archive else {"description": "{}"}
                description = dict(json.loads(str(arrays.pop("description"))))
        except (InputError, OSError) as error:  # a damaged offset fails as a seek
            raise InputError(f"it is damaged ({error})") from None
        if description.get("format") != FORMAT:
            raise InputError("it is not a model that periclust has saved")
        if isinstance(version := description.get("version"), int) and version > VERSION:
            raise InputError(
                f"it is a model of format version {version}, and this release reads up to version "
                f"{VERSION}; upgrade periclust"
            )
        try:
            return _checked(description, arrays)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"it is damaged ({cause})") from None


def _in_file_types(model: Model) -> dict[str, Any]:
    forms = _ARRAYS[model.method]
    return {
        name: np.ascontiguousarray(array, np.float64 if forms[name][0] == "f" else np.int64)
        for name, array in model.arrays.items()
    }


def _checked(description: dict[str, Any], arrays: dict[str, Any]) -> Model:
    """Compiled code trusts its indices, so all that leads to one is checked here."""
    _require(description["version"] == VERSION, "version")
    _require(description["method"] in _ARRAYS, "method")
    columns = [
        Column(**{each.name: own[each.name] for each in fields(Column)})
        for own in description["columns"]
    ]
    for column in columns:
        _require(isinstance(column.name, str | None), "names")
        _require(column.cycle is None or bool(column.cycle), "cycles")
        _require(all(isinstance(code, str) for code in column.missing), "codes")
    for name, value in description["reading"].items():
        _require(isinstance(value, _READING.get(name, ())), "reading")
    for name in "fitted", "parameters":
        _require(isinstance(description[name], dict), name)
    forms, lengths = _ARRAYS[description["method"]], {"d": len(columns), "2": 2}
    may_lack = (*_OPTIONAL, "points" * (description["method"] == "DBSCAN"))
    arrays = {name: arrays[name] for name in forms if name in arrays or name not in may_lack}
    for name, array in arrays.items():
        kind, shape = forms[name].split()
        _require(array.dtype.kind == kind and array.ndim == len(shape), name)
        _require(array.shape == tuple(map(lengths.setdefault, shape, array.shape)), name)
        _require(bool(np.all(array >= 0 if name == "limits" else np.isfinite(array))), name)
    ranges = {
        "labels": (-1, "k"),
        "cluster_labels": (-1, "k"),
        "core_clusters": (0, "k"),
        "core_rows": (0, "n"),
        "edges": (0, "w"),
    }
    for name in ranges.keys() & arrays.keys():
        least, bound = ranges[name]
        _require(bool(((least <= arrays[name]) & (arrays[name] < lengths[bound])).all()), name)
    if "centers" in arrays:
        _require(arrays["centers"].size > 0, "centers")
    if "edges" in arrays:
        n_weighed = (arrays["weights"] > 0).sum() if "weights" in arrays else lengths["n"]
        _require(lengths["e"] + 1 == lengths["w"] == n_weighed, "edges")
    given: dict[str, Any] = {
        each.name: description[each.name] for each in fields(Model) if each.name != "arrays"
    }
    model = replace(Model(**given, arrays=arrays), columns=columns)
    model = replace(model, arrays=_in_file_types(model))
    state_of(model)  # which checks the box, the metric and the numbers
    return model


def _require(is_sound: bool, what: str) -> None:
    if not is_sound:
        raise InputError(f"there is a fault in its {what}")
