"""Draws synthetic examples of clustering in periodic boxes: python examples/gallery.py [FOLDER]

The first five are the kinds of figure in de Wit and Gabbana (2025, doi 10.5334/jors.555).
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from periclust import Box, KMeans, Schedule, TwoStepReducer, datasets, dbscan, plot


def gaussian_labels(X, box):
    eps = datasets.GAUSSIANS_EPS[X.shape[1]]
    return dbscan(X, eps, min_samples=datasets.GAUSSIANS_MIN_SAMPLES, box=box)[1]


def panels(n_rows, n_columns, size, projection=None):
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, subplot_kw={"projection": projection})


def raw_and_clustered(axes, n_features, box, title):
    X, _ = datasets.gaussians(n_features, box=box, random_state=0)
    plot.clusters(X, np.full(len(X), -1), box=box, title=title, ax=axes[0], legend=False)
    plot.clusters(X, gaussian_labels(X, box), box=box, title="Clusters", ax=axes[1])


def padding():
    """Copies around the cell let an open-boundary DBSCAN see across it; a box needs none."""
    X, _ = datasets.gaussians(2, random_state=0)
    eps = datasets.GAUSSIANS_EPS[2]
    copies = np.vstack([X + shift for shift in product((-1, 0, 1), repeat=2)])
    padded = copies[(abs(copies - 0.5) <= 0.5 + eps).all(axis=1)]
    figure, axes = panels(1, 4, (15, 4))
    steps = [
        (X, np.full(len(X), -1), 1, "Points"),
        (padded, np.full(len(padded), -1), None, "Padded with copies, eps deep"),
        (padded, gaussian_labels(padded, None), None, "Open DBSCAN of the padded points"),
        (X, gaussian_labels(X, 1), 1, "Periodic DBSCAN"),
    ]
    for ax, (points, labels, box, title) in zip(axes, steps, strict=True):
        plot.clusters(points, labels, box=box, title=title, ax=ax, legend=False)
        if box is None:
            ax.plot([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], "k--", linewidth=1)
    return figure


def line():
    figure, axes = panels(2, 1, (8, 5))
    raw_and_clustered(axes, 1, 1, "A periodic line")
    return figure


def square():
    figure, axes = panels(2, 2, (10, 8))
    raw_and_clustered(axes[0], 2, 1, "Periodic in x and y")
    raw_and_clustered(axes[1], 2, [1, None], "Periodic in x only")
    return figure


def cube():
    figure, axes = panels(1, 2, (12, 5), "3d")
    raw_and_clustered(axes, 3, 1, "A periodic cube")
    return figure


def bubbles():
    X = datasets.bubbles(random_state=0)
    _, labels = dbscan(X, datasets.BUBBLES_EPS, min_samples=datasets.BUBBLES_MIN_SAMPLES, box=1)
    return plot.clusters(X, labels, box=1, title="Synthetic bubbles in a periodic flow")


def angles():
    """One draw of four peaks, seen from three choices of zero."""
    figure, axes = panels(1, 3, (12, 4.2), "polar")
    for ax, shift in zip(axes, (0, 90, 280), strict=True):
        X, peaks = datasets.four_peaks(shift=shift, random_state=0)
        centers = shift + 72 * np.arange(1, 5)[:, None]
        options = {"names": ["degrees"], "title": f"Shifted by {shift}", "legend": shift == 280}
        plot.clusters(X, peaks, box=360, centers=centers, rose=True, ax=ax, **options)
    return figure


def seam():
    """The same clusters in a skewed cell, as it is given and cut where it is empty."""
    box = Box.from_vectors([[1, 0], [0.4, 0.9]])
    centers = [[0.02, 0.03], [0.7, 0.45], [0.55, 0.02]]
    X, _ = datasets.wrapped_blobs(600, centers=centers, noise=0.08, box=box, random_state=0)
    labels = gaussian_labels(X, box)
    figure, axes = panels(1, 2, (12, 3.8))
    plot.clusters(X, labels, box=box, title="A skewed cell", ax=axes[0], legend=False)
    plot.clusters(X, labels, box=box, title="With the seam moved", ax=axes[1], move_seam=True)
    return figure


def shifted_k_means():
    """Figure 3 of Miniak-Górecka, Podlaski and Gwizdałła: only periodic clusters turn along."""
    figure, axes = panels(2, 3, (13, 6))
    for row, (method, box) in zip(axes, [("Open", None), ("Periodic", 360)], strict=True):
        for ax, shift in zip(row, (0, 90, 280), strict=True):
            X, _ = datasets.four_peaks(shift=shift, random_state=0)
            model = KMeans(4, box=box).fit(X)
            options = {"names": ["degrees"], "title": f"{method}, shifted by {shift}", "ax": ax}
            centers = model.cluster_centers_
            plot.clusters(X, model.labels_, box=box, centers=centers, legend=False, **options)
    return figure


def two_steps():
    """Figure 1 of Kremers, Citrin, Ho and van de Plassche: one pass of the two-step reduction."""
    centers, spread = [[0.25, 0.3], [0.72, 0.32], [0.5, 0.75]], [0.06, 0.045, 0.035]
    X, _ = datasets.wrapped_blobs(
        900, centers=centers, spread=spread, noise=0.06, box=None, random_state=0
    )
    radii = {"eps0": 0.035, "eps1": 0.02, "eps_step": 0.01, "eps_min": 0.02}
    rule = {"ratio": 0.03, "noise_ratio": 1, "zeta": 0, "tau": 0}
    schedule = Schedule(**radii, min_samples=8, **rule, n_min=8, n_max=len(X))
    reducer = TwoStepReducer(scale=None, schedule=schedule).fit(X)
    unlabelled, kept = np.full(len(X), -1), X[reducer.indices_]
    figure, axes = panels(1, 4, (15, 4))
    steps = [
        (unlabelled, None, "Rows"),
        (reducer.groups_, None, "DBSCAN; its noise is discarded"),
        (reducer.representative_, None, "k-means in each cluster"),
        (unlabelled, kept, "The rows nearest to the centres"),
    ]
    for ax, (labels, marked, title) in zip(axes, steps, strict=True):
        plot.clusters(X, labels, centers=marked, title=title, ax=ax, legend=False)
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "gallery")
    folder.mkdir(parents=True, exist_ok=True)
    for draw in padding, line, square, cube, bubbles, angles, seam, shifted_k_means, two_steps:
        path = folder / f"{draw.__name__}.png"
        plot.save(draw(), path)
        print(path)
