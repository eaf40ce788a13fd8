"""Places on the globe, place and time, and HDBSCAN's answers after its fit.

st-dbscan 0.2.3 needs "setuptools<81" and wheel to build, and its version said aloud:
SETUPTOOLS_SCM_PRETEND_VERSION=0.2.3 pip install --no-build-isolation st-dbscan
"""

import warnings

import numpy as np
from sklearn import cluster, datasets, metrics

import periclust
from benchmarks.harness import DATA, N_THREADS, Table, peak_bytes, race, run_sections

RADIUS = 6371.0088


def towns(n_rows, seed=0):
    """Places around 20,000 towns of very unequal size, in 40 regions, and a tenth anywhere."""
    rng = np.random.default_rng(seed)
    regions = rng.normal(size=(40, 3))
    regions /= np.linalg.norm(regions, axis=1, keepdims=True)
    centres = regions[rng.integers(40, size=20_000)] + rng.normal(0, 0.08, (20_000, 3))
    sizes = 1 / np.arange(10, 20_010)
    chosen = rng.choice(20_000, n_rows, p=sizes / sizes.sum())
    spreads = 30 / RADIUS * (sizes / sizes[0]) ** 0.25
    vectors = centres[chosen] + rng.normal(size=(n_rows, 3)) * spreads[chosen, None]
    vectors[::10] = rng.normal(size=vectors[::10].shape)
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))


def as_vectors(places):
    a, b = np.radians(places).T
    return RADIUS * np.column_stack([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)])


def globe():
    """DBSCAN on a million uneven places, with eps 10 km and min_samples 10"""
    places, options = towns(1_000_000), {"min_samples": 10, "n_jobs": N_THREADS}
    vectors, radians = as_vectors(places), np.radians(places)
    ours = periclust.DBSCAN(10, metric="great_circle", **options)
    flat = periclust.DBSCAN(2 * RADIUS * np.sin(5 / RADIUS), **options)
    assert np.array_equal(ours.fit_predict(places), flat.fit_predict(vectors))
    seconds, flat_seconds = race(lambda: ours.fit(places), lambda: flat.fit(vectors), rounds=9)
    table = Table("Against", "It", "great_circle", "Ratio")
    table.row(
        "Three flat columns",
        f"{flat_seconds:.3g} s",
        f"{seconds:.3g} s",
        f"{seconds / flat_seconds:.2f} of its time",
    )
    theirs = cluster.DBSCAN(10 / RADIUS, metric="haversine", **options)
    table.versus("scikit-learn's haversine", *race(lambda: theirs.fit(radians), rounds=1), seconds)
    assert np.array_equal(ours.labels_, theirs.labels_)


def events(n_rows, seed=0):
    """Bursts in a plane, at 100 events a day however long the record: the day, x and y."""
    rng = np.random.default_rng(seed)
    bursts = rng.random((n_rows // 50, 3)) * [n_rows / 100, 300, 300]
    X = bursts[rng.integers(len(bursts), size=n_rows)] + rng.normal(0, [1, 4, 4], (n_rows, 3))
    X[::3] = rng.random(X[::3].shape) * [n_rows / 100, 300, 300]
    return X


def place_and_time():
    """within: 5 km and one day"""
    ours = periclust.DBSCAN(5, within={0: 1}, n_jobs=N_THREADS).fit(events(1000))
    table = Table("Rows", "Microseconds a row", "Peak bytes a row")
    for n_rows in 40_000, 400_000, 4_000_000:
        X = events(n_rows)
        (seconds,), peak = race(lambda X=X: ours.fit(X)), peak_bytes(lambda X=X: ours.fit(X))
        table.row(f"{n_rows:,}", f"{1e6 * seconds / n_rows:.2f}", round(peak / n_rows))
    try:
        from st_dbscan import ST_DBSCAN
    except ImportError:
        print("\nst-dbscan is not installed.")
        return
    print()
    table, theirs = Table("Rows", "st-dbscan", "periclust", "Ratio"), ST_DBSCAN(5, 1, 5)
    for n_rows in 10_000, 50_000:  # from 20,000 rows on, it changes to sparse matrices
        X = events(n_rows)
        with warnings.catch_warnings(action="ignore"):
            times = race(lambda X=X: theirs.fit(X), lambda X=X: ours.fit(X))
        agreement = metrics.adjusted_rand_score(theirs.labels, ours.labels_)
        table.versus(f"{n_rows:,}, adjusted Rand {agreement:.4f}", *times)


def open_sets():
    yield "digits", datasets.load_digits().data, 10
    yield "50,000 blobs in 3D", datasets.make_blobs(50_000, 3, centers=30, random_state=0)[0], 50
    if DATA:
        table = np.genfromtxt(DATA / "shapes" / "cluto-t7-10k.csv", delimiter=",", skip_header=1)
        yield "cluto-t7", table[:, :2], 25
        table = np.genfromtxt(
            DATA / "particles" / "earthquakes-23k.csv", delimiter=",", skip_header=1
        )
        yield "earthquakes", as_vectors(table[:, 1:3]), 25


def hdbscan_package():
    """Half the rows are fitted and half predicted, with min_samples 10; the package counts 9"""
    import hdbscan

    table = Table(
        "Data",
        "Scores equal",
        "Predictions equal",
        "With equal core distances",
        "hdbscan",
        "periclust",
        "Ratio",
    )
    for name, X, size in open_sets():
        fitted, new = X[::2], X[1::2]
        ours = periclust.HDBSCAN(size, 10, n_jobs=N_THREADS).fit(fitted)
        theirs = hdbscan.HDBSCAN(size, 9, approx_min_span_tree=False, prediction_data=True)
        theirs.fit(fitted)
        scores = ours.outlier_scores_, np.nan_to_num(theirs.outlier_scores_)
        their_label = metrics.cluster.contingency_matrix(ours.labels_, theirs.labels_).argmax(1) - 1
        labels = their_label[ours.predict(new) + 1], hdbscan.approximate_predict(theirs, new)[0]
        peer, seconds = race(
            lambda m=theirs, X=new: hdbscan.approximate_predict(m, X),
            lambda m=ours, X=new: m.predict(X),
        )
        # For prediction, the package counts one more around a new row and one fewer around others.
        theirs.min_samples = 8
        theirs.prediction_data_.core_distances = periclust.k_distances(fitted, 10)
        corrected = hdbscan.approximate_predict(theirs, new)[0]
        table.row(
            name,
            f"{np.isclose(*scores, atol=1e-9).mean():.2%}",
            f"{np.equal(*labels).mean():.2%}",
            f"{np.equal(labels[0], corrected).mean():.2%}",
            f"{peer:.3g} s",
            f"{seconds:.3g} s",
            f"{peer / seconds:.0f}x",
        )


if __name__ == "__main__":
    run_sections(globe, place_and_time, hdbscan_package)
