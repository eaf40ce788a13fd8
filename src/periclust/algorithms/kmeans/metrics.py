"""Picks k-means in a box or on the sphere. Both modules have `predict` and `distances`."""

from types import ModuleType
from typing import Any

from periclust.algorithms.kmeans import fitting, on_sphere
from periclust.geometry import checks
from periclust.geometry.fitted import SPHERE_METRICS, Geometry


def is_on_sphere(metric: Any) -> bool:
    """For a method of least squares, which has only these metrics."""
    return checks.one_of(metric, ["euclidean", *SPHERE_METRICS], "metric") in SPHERE_METRICS


def fit(X: Any, n_clusters: int, *, metric: str, **options: Any) -> fitting.Fit:
    if is_on_sphere(metric):
        return on_sphere.fit(X, n_clusters, metric=metric, **options)
    return fitting.fit(X, n_clusters, **options)


def methods_in(geometry: Geometry) -> ModuleType:
    return on_sphere if geometry.on_sphere else fitting
