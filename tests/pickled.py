"""What tests/inputs/pickles holds. `python tests/pickled.py FOLDER` writes it with any version."""

import pickle
import sys
from pathlib import Path

import numpy as np
from sklearn import cluster

from periclust import (
    DBSCAN,
    HDBSCAN,
    Box,
    FuzzyCMeans,
    KMeans,
    KMedoids,
    Padded,
    Schedule,
    TwoStepReducer,
)

HOURS = np.array([23, 23.5, 0, 0.5, 1, 11, 11.5, 12, 12.5, 13, 6])
X = np.column_stack([HOURS, np.zeros(len(HOURS))])
SPACE = {"box": Box([24, None]), "scale": [0.5, 1]}

BOXES = {
    "open": Box(),
    "period": Box(24),
    "one axis": Box([24]),
    "one range": Box([(-180, 180)]),
    "list": Box([24, (-180, 180), None]),
    "two ranges": Box([(0, 1), (0, 2)]),
    "dict": Box({"hour": 24, 2: (-1, 1), "speed": None}),
    "vectors": Box.from_vectors([[4, 0], [1, 3]], [True, False], [-1, 0.5]),
    "angles": Box.from_lengths_angles(3, 4, 5, 80, 95, 70),
}
ESTIMATORS = {
    "dbscan": DBSCAN(1.5, min_samples=2, **SPACE),
    "dbscan-noise": DBSCAN(1.5, min_samples=2, border="noise", min_cluster_size=2, **SPACE),
    "dbscan-graph": DBSCAN(0.5, min_samples=2, metric="sqeuclidean"),
    "hdbscan": HDBSCAN(3, 2, **SPACE),
    "kmeans": KMeans(2, init=[[22, 0], [9, 0]], **SPACE),
    "kmedoids": KMedoids(2, random_state=0, **SPACE),
    "cmeans": FuzzyCMeans(2, init=[[22, 0], [9, 0]], **SPACE),
    "padded": Padded(cluster.DBSCAN(0.75, min_samples=2), SPACE["box"]),
    "reducer": TwoStepReducer(schedule=Schedule(2, 2, 0.5, 1, 2, 0.2, 1, 0, 0, 1, 9), **SPACE),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    del ESTIMATORS["padded"]  # it holds a class of scikit-learn's, which has versions of its own
    (folder / "boxes.pickle").write_bytes(pickle.dumps(BOXES))
    (folder / "unfitted.pickle").write_bytes(pickle.dumps(ESTIMATORS))
    for name, estimator in ESTIMATORS.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator.fit(X)))
