"""Exact, fast clustering for data that wraps around."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from periclust.algorithms.choosing.distances import k_distances
    from periclust.algorithms.choosing.eps import suggest_eps
    from periclust.algorithms.dbscan import dbscan
    from periclust.estimators.dbscan import DBSCAN
    from periclust.estimators.kmeans import KMeans
    from periclust.geometry.box import Box

__all__ = ["DBSCAN", "Box", "KMeans", "dbscan", "k_distances", "suggest_eps"]

# Names load on first use, because importing Numba and scikit-learn takes seconds.
_HOMES = {
    "Box": "geometry.box",
    "DBSCAN": "estimators.dbscan",
    "KMeans": "estimators.kmeans",
    "dbscan": "algorithms.dbscan",
    "k_distances": "algorithms.choosing.distances",
    "suggest_eps": "algorithms.choosing.eps",
}
_MODULES = ("datasets", "plot")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"periclust.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"periclust.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("periclust")
    raise AttributeError(f"module 'periclust' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
