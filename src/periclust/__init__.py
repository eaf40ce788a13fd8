"""Exact, fast clustering for data that wraps around."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from periclust.algorithms.choosing.distances import k_distances
    from periclust.algorithms.choosing.eps import suggest_eps
    from periclust.algorithms.choosing.k import suggest_k
    from periclust.algorithms.dbscan import dbscan
    from periclust.algorithms.grids.describing import describe_grid
    from periclust.algorithms.grids.labelling import label_grid
    from periclust.algorithms.neighbors.searching import neighbor_pairs
    from periclust.algorithms.reduction.schedule import Schedule
    from periclust.algorithms.scores.agreement import compare
    from periclust.algorithms.scores.scatter import wcss
    from periclust.algorithms.scores.silhouette import silhouette_samples, silhouette_score
    from periclust.algorithms.shapes import connected, describe, unwrap
    from periclust.estimators.cmeans import FuzzyCMeans
    from periclust.estimators.dbscan import DBSCAN
    from periclust.estimators.hdbscan import HDBSCAN
    from periclust.estimators.kmeans import KMeans
    from periclust.estimators.medoids import KMedoids
    from periclust.estimators.neighbors import (
        KNeighborsTransformer,
        NearestNeighbors,
        RadiusNeighborsTransformer,
    )
    from periclust.estimators.padded import Padded
    from periclust.estimators.reducer import TwoStepReducer
    from periclust.estimators.saving import load, save
    from periclust.geometry.box import Box

__version__ = "0.2.0"
__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "Box",
    "FuzzyCMeans",
    "KMeans",
    "KMedoids",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "Padded",
    "RadiusNeighborsTransformer",
    "Schedule",
    "TwoStepReducer",
    "compare",
    "connected",
    "dbscan",
    "describe",
    "describe_grid",
    "k_distances",
    "label_grid",
    "load",
    "neighbor_pairs",
    "save",
    "silhouette_samples",
    "silhouette_score",
    "suggest_eps",
    "suggest_k",
    "unwrap",
    "wcss",
]

# Names load on first use, because importing Numba and scikit-learn takes seconds.
_HOMES = {
    "Box": "geometry.box",
    "DBSCAN": "estimators.dbscan",
    "FuzzyCMeans": "estimators.cmeans",
    "HDBSCAN": "estimators.hdbscan",
    "KMeans": "estimators.kmeans",
    "KMedoids": "estimators.medoids",
    "KNeighborsTransformer": "estimators.neighbors",
    "NearestNeighbors": "estimators.neighbors",
    "Padded": "estimators.padded",
    "RadiusNeighborsTransformer": "estimators.neighbors",
    "Schedule": "algorithms.reduction.schedule",
    "TwoStepReducer": "estimators.reducer",
    "compare": "algorithms.scores.agreement",
    "connected": "algorithms.shapes",
    "dbscan": "algorithms.dbscan",
    "describe": "algorithms.shapes",
    "describe_grid": "algorithms.grids.describing",
    "k_distances": "algorithms.choosing.distances",
    "label_grid": "algorithms.grids.labelling",
    "load": "estimators.saving",
    "neighbor_pairs": "algorithms.neighbors.searching",
    "save": "estimators.saving",
    "silhouette_samples": "algorithms.scores.silhouette",
    "silhouette_score": "algorithms.scores.silhouette",
    "suggest_eps": "algorithms.choosing.eps",
    "suggest_k": "algorithms.choosing.k",
    "unwrap": "algorithms.shapes",
    "wcss": "algorithms.scores.scatter",
}
_MODULES = ("datasets", "plot", "trajectory")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"periclust.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"periclust.{name}")
    raise AttributeError(f"module 'periclust' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
