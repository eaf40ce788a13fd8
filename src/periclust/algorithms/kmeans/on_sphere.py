"""k-means of places. The nearest centre by the chord is the nearest by the arc, too."""

from typing import Any

import numpy as np

from periclust.algorithms.kmeans import fitting
from periclust.algorithms.kmeans.assigning import assigner_for
from periclust.algorithms.kmeans.fitting import Fit, Settings
from periclust.geometry import checks
from periclust.geometry.arcs import on_surface, towards_means
from periclust.geometry.displacement import pairwise_distances
from periclust.geometry.fitted import Geometry
from periclust.runtime.arrays import Floats, Integers
from periclust.runtime.workers import Workers


def fit(
    X: Any,
    n_clusters: int,
    *,
    metric: str,
    box: Any = None,
    scale: Any = None,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    algorithm: str = "auto",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Fit:
    """Plain k-means of the unit vectors comes close quickly; steps along the sphere finish."""
    places, names = checks.as_dense_points(X)
    settings = Settings.read(places.shape, n_clusters, init, n_init, max_iter, tol, algorithm)
    weights, workers = checks.as_masses(sample_weight, len(places)), Workers(n_jobs, places.size)
    geometry = Geometry.fit(places, names, weights, workers, box, scale, metric)
    vectors = geometry.coordinates(places, workers)

    def start(_: Floats, k: int, random_state: Any) -> Floats:
        given = init(places, k, random_state=random_state) if callable(init) else init
        return geometry.coordinates(fitting.as_centers(given, k, 2), workers)

    flat = fitting.fit(
        vectors,
        n_clusters,
        sample_weight=weights,
        init=init if isinstance(init, str) else start,
        n_init=settings.n_init,
        max_iter=(max_iter + 1) // 2,
        tol=tol,
        random_state=random_state,
        n_jobs=n_jobs,
    )
    shares = None if weights is None else weights / weights.max()
    middle = np.average(vectors, axis=0, weights=shares)
    settled = max(tol * (1 - middle @ middle) / 2, 1e-24)
    assigner = assigner_for(vectors, None, flat.geometry, n_clusters, workers, is_iterated=True)
    centers, labels, n_iter = on_surface(flat.centers), np.empty(len(places), np.int32), flat.n_iter
    while n_iter < max_iter:
        assigner.assign(centers, labels)
        earlier, centers = centers, towards_means(vectors, labels, centers, shares, workers)[0]
        n_iter += 1
        if ((centers - earlier) ** 2).sum() <= settled:
            break
    # Labels come from the centres as they are reported, so that `predict` repeats them.
    centers = geometry.restore(centers, workers)
    labels, inertia = predict(geometry, centers, places, weights, n_jobs)
    n_found = int(np.count_nonzero(np.bincount(labels, shares)))
    return Fit(centers, labels, inertia, n_iter, n_found, geometry)


def predict(
    geometry: Geometry,
    centers: Floats,
    places: Floats,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> tuple[Integers, float]:
    """The nearest centre of each place, and the weighted sum of the squared distances."""
    weights, workers = checks.as_masses(sample_weight, len(places)), Workers(n_jobs, places.size)
    vectors, ends = (geometry.coordinates(rows, workers) for rows in (places, centers))
    labels, _ = fitting.predict(Geometry(geometry.cell), ends, vectors, None, n_jobs)
    return labels, towards_means(vectors, labels, ends, weights, workers)[1] * geometry.radius**2


def distances(
    geometry: Geometry, centers: Floats, places: Floats, n_jobs: int | None = None
) -> Floats:
    """From each place to each centre."""
    workers = Workers(n_jobs, places.size)
    vectors, ends = (geometry.coordinates(rows, workers) for rows in (places, centers))
    return geometry.ruler_up_to(1).distances(pairwise_distances(vectors, ends, geometry.cell) ** 2)
