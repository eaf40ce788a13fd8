import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster
from sklearn.base import clone

from periclust import (
    DBSCAN,
    HDBSCAN,
    Box,
    FuzzyCMeans,
    KMeans,
    KMedoids,
    Padded,
    datasets,
    load,
    save,
)
from periclust.errors import InputError

KEPT = Path(__file__).parents[1] / "inputs" / "models"
ROWS = datasets.wrapped_blobs(500, centers=4, spread=0.03, noise=0.2, random_state=0)[0]
FRAME, NEW = (pd.DataFrame(rows, columns=["a", "b"]) for rows in np.split(ROWS, 2))
SPACE = {"box": Box({"b": (0.5, 1.5)}), "scale": "auto"}
MODELS = [
    DBSCAN(0.15, **SPACE),
    DBSCAN(0.05, border="noise", min_cluster_size=40, box=1),
    DBSCAN(1e-9),
    DBSCAN(0.03, within={"a": 0.05}, box=1, border="nearest"),
    DBSCAN(5, metric="great_circle"),
    DBSCAN(0.05, metric="canberra"),
    HDBSCAN(10, store_centers="centroid", **SPACE),
    HDBSCAN(10, metric="cosine"),
    KMeans(4, random_state=0, **SPACE),
    KMeans(4, random_state=0, box=Box.from_vectors([[1, 0], [1.3, 1]])),
    KMeans(4, random_state=0, metric="great_circle"),
    KMedoids(4, random_state=0, **SPACE),
    FuzzyCMeans(4, m=1.5, random_state=0, **SPACE),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_saved_model_gives_the_same_answers(model, tmp_path):
    model = clone(model).fit(FRAME, sample_weight=np.arange(250) % 3)
    save(model, tmp_path / "first.npz")
    save(load(tmp_path / "first.npz"), tmp_path / "second.npz")
    twin = load(tmp_path / "second.npz")
    assert_array_equal(twin.predict(NEW[["b", "a"]].assign(c="x")), model.predict(NEW))
    results = {name for name in dir(model) if name.endswith("_") and not name.startswith("_")}
    for name in results - ({"labels_", "membership_"} if hasattr(model, "inertia_") else set()):
        assert_array_equal(getattr(twin, name), getattr(model, name))
    refitted = clone(twin).fit_predict(FRAME, sample_weight=np.arange(250) % 3)
    assert_array_equal(refitted, model.labels_)


def test_a_padded_model_is_saved_as_its_dbscan(tmp_path):
    model = Padded(cluster.DBSCAN(0.04), box=1).fit(ROWS)
    save(model, tmp_path / "model.npz")
    assert_array_equal(load(tmp_path / "model.npz").predict(ROWS + 1), model.labels_)


def test_the_command_of_another_process_gives_the_same_labels_without_scikit_learn(tmp_path):
    start = pd.Timestamp("2024-01-01")
    frame = FRAME.assign(t=start + pd.to_timedelta(np.arange(250) * 7, unit="min"))
    model = DBSCAN(0.05, min_samples=3, box={"a": 1}, within={"t": "3h"}).fit(frame)
    save(model, tmp_path / "model.npz")
    frame[["t", "b", "a"]].to_csv(tmp_path / "rows.csv", index=False)
    code = "import sys; sys.modules['sklearn'] = None; from periclust.cli import main; main()"
    arguments = ["predict", "model.npz", "rows.csv", "-o", "labels.npy"]
    subprocess.run([sys.executable, "-c", code, *arguments], cwd=tmp_path, check=True)
    assert_array_equal(np.load(tmp_path / "labels.npy"), model.labels_)
    assert model.n_clusters_ > 3


@pytest.mark.parametrize("name", ["kmeans", "dbscan", "hdbscan"])
def test_files_of_version_1_give_their_labels(name):
    rows = pd.DataFrame({"wdir": ["NNW", "S"], "time": ["2031-05-05 00:10", "2031-05-05 12:10"]})
    model = load(KEPT / f"{name}-1.npz")
    assert model.predict(rows).tolist() == [0, 1]
    assert model.scale_.tolist() == [1, 30]


def rewritten(path, arrays=(), **changes):
    with np.load(KEPT / "hdbscan-1.npz") as file:
        description = json.loads(str(file["description"])) | changes
        np.savez(path, **{**file, "description": json.dumps(description), **dict(arrays)})
    return path


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "version 2.*upgrade"),
        ({"format": "other"}, "not a model"),
        ({"method": "os.system"}, "damaged.*method"),
        ({"metric": "none"}, "damaged.*metric"),
        ({"fitted": {}}, "damaged.*lacks 'min_samples'"),
        ({"method": "KMeans", "fitted": None}, "damaged.*fitted"),
        ({"columns": 3}, "damaged"),
        ({"arrays": {"description": "{"}}, "damaged"),
        ({"arrays": {"points": np.zeros((6, 3))}}, "damaged.*points"),
        ({"arrays": {"edges": np.full((5, 2), 6)}}, "damaged.*edges"),
        ({"arrays": {"labels": np.array([print] * 6)}}, "damaged.*allow_pickle"),
    ],
)
def test_a_wrong_file_gets_one_error(tmp_path, changes, cause):
    with pytest.raises(InputError, match=f"cannot read .*{cause}"):
        load(rewritten(tmp_path / "model.npz", **changes))


def test_a_file_that_is_cut_or_has_a_wrong_byte_is_refused_or_unharmed(tmp_path):
    data, path, n_refused = (KEPT / "kmeans-1.npz").read_bytes(), tmp_path / "model.npz", 0
    centers = load(KEPT / "kmeans-1.npz").cluster_centers_
    for place in range(0, len(data), 7):
        path.write_bytes(data[:place])
        with pytest.raises(InputError):
            load(path)
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :])
        try:
            assert_array_equal(load(path).cluster_centers_, centers)
        except InputError:
            n_refused += 1
    assert n_refused > len(data) / 7 / 2


def test_what_cannot_be_saved_or_predicted_is_refused_and_nothing_is_lost(tmp_path):
    save(KMeans(2).fit(np.tile(ROWS, (100, 1))), path := tmp_path / "model.npz")
    assert path.stat().st_size < 2000
    for model in DBSCAN(metric="precomputed"), HDBSCAN(2, metric="canberra"), cluster.KMeans(1):
        with pytest.raises(InputError, match="save"):
            save(model.fit(1 - np.eye(3)), path)
    assert zipfile.ZipFile(path).namelist() == ["description.npy", "centers.npy"]
    with pytest.raises(InputError, match="needs one column 'wdir'"):
        load(KEPT / "kmeans-1.npz").predict(pd.DataFrame({"time": [1.0]}))
