"""The neighbour search against vesin, freud, matscipy, SciPy and scikit-learn.

python -m benchmarks.neighbors [pairs] [others] [nearest] [estimators] [memory] [own_walks]
"""

from functools import cache, partial
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from benchmarks import workloads
from benchmarks.harness import N_THREADS, Table, peak_bytes, race, run_sections
from periclust import Box, neighbor_pairs

KINDS = {"uniform": partial(workloads.uniform, n_axes=3), "clumped": workloads.clumps}
CUBE, SKEWED = np.eye(3), np.array([[1, 0, 0], [0.3, 1, 0], [-0.2, 0.4, 1]])


def case(kind, n_points, n_neighbours, cell=CUBE):
    """Points at a density of one, their cell, and the cutoff that gives so many neighbours."""
    vectors = cell * n_points ** (1 / 3)
    points = KINDS[kind](n_points) % 1 @ vectors
    low, high = 0, (n_neighbours * 3 / 4 / np.pi) ** (1 / 3) * 1.2
    sample, box = points[:: 1 + n_points // 2000], Box.from_vectors(vectors)
    for _ in range(12):
        cutoff = (low + high) / 2
        found = len(neighbor_pairs(sample, cutoff, points, box=box)) / len(sample) - 1
        low, high = (cutoff, high) if found < n_neighbours else (low, cutoff)
    return points, vectors, cutoff


@cache
def box_of(rows):
    return Box.from_vectors(np.frombuffer(rows).reshape(3, 3))


def with_periclust(points, vectors, cutoff, field="distance"):
    return getattr(
        neighbor_pairs(points, cutoff, box=box_of(vectors.tobytes()), images=True), field
    )


def with_vesin(points, vectors, cutoff, field="d"):
    import vesin

    search = vesin.NeighborList(cutoff=cutoff, full_list=False, n_threads=N_THREADS)
    return search.compute(points, vectors, periodic=True, quantities="ij" + field)[2]


def with_freud(points, vectors, cutoff):
    import freud

    freud.set_num_threads(N_THREADS)
    cell = freud.Box.from_matrix(vectors.T)
    points, query = cell.wrap(points), {"r_max": cutoff, "exclude_ii": True}
    return freud.AABBQuery(cell, points).query(points, query).toNeighborList().distances


def with_matscipy(points, vectors, cutoff):
    from matscipy.neighbours import neighbour_list

    return neighbour_list("ijd", positions=points, cell=vectors, pbc=[True] * 3, cutoff=cutoff)[2]


def with_scipy(points, vectors, cutoff):
    return KDTree(points, boxsize=vectors.diagonal()).query_pairs(cutoff, output_type="ndarray")


def against_vesin(table, label, arguments, fields=("d", "distance")):
    theirs, ours = (
        partial(with_vesin, *arguments, fields[0]),
        partial(with_periclust, *arguments, fields[1]),
    )
    assert len(theirs()) == len(ours())
    table.versus(label, *race(theirs, ours, rounds=7 if len(arguments[0]) > 10_000 else 200))


def pairs():
    """Half lists with distances, against vesin"""
    table = Table("Points, neighbours", "vesin", "periclust", "Ratio")
    for kind, n_points, n_neighbours in product(KINDS, (100_000, 1_000_000), (5, 20, 50)):
        label = f"{n_points:,} {kind}, {n_neighbours}"
        against_vesin(table, label, case(kind, n_points, n_neighbours))
    table.summarise()
    for n_points, n_neighbours in product((100, 3000), (5, 50)):
        against_vesin(
            table, f"{n_points:,}, {n_neighbours}", case("uniform", n_points, n_neighbours)
        )
    against_vesin(table, "300,000, 20, skewed", case("uniform", 300_000, 20, SKEWED))
    against_vesin(table, "300,000, 20, shifts", case("uniform", 300_000, 20), ("S", "shift"))


def others():
    """Their time over ours, for uniform points with 20 neighbours"""
    table = Table("Points", "freud", "matscipy", "SciPy")
    for n_points in 100, 3000, 300_000:
        arguments = case("uniform", n_points, 20)
        calls = [
            partial(f, *arguments) for f in (with_periclust, with_freud, with_matscipy, with_scipy)
        ]
        own, *counts = (len(call()) for call in calls)
        assert np.allclose(counts, [2 * own, 2 * own, own], rtol=1e-3)  # freud is single precision
        ours, *theirs = race(*calls, rounds=50)
        table.row(f"{n_points:,}", *(f"{seconds / ours:.1f}x" for seconds in theirs))


def nearest():
    """The k nearest with their rows, against SciPy's periodic tree"""
    table = Table("Points, k", "SciPy", "periclust", "Ratio")

    def theirs(points, k):
        return KDTree(points, boxsize=1).query(points, k + 1, workers=N_THREADS)[0][:, 1:]

    for kind, n_points, k in product(KINDS, (100_000, 1_000_000), (5, 12, 20, 50)):
        points = KINDS[kind](n_points) % 1
        ours = partial(neighbor_pairs, points, k=k, box=1)
        assert np.allclose(theirs(points, k).ravel(), ours().distance)
        table.versus(f"{n_points:,} {kind}, {k}", *race(partial(theirs, points, k), ours))
    table.summarise()


def estimators():
    """Fit and query in open space, against scikit-learn"""
    from sklearn import neighbors

    import periclust

    table = Table("Call, rows x columns", "scikit-learn", "periclust", "Ratio")
    for n_points, n_axes in (1000, 3), (200_000, 3), (50_000, 8), (20_000, 64):
        points = workloads.blobs(n_points, n_axes)
        radius = np.median(neighbor_pairs(points[:200], Y=points, k=20).distance[19::20])
        for name, options, use in [
            ("KNeighborsTransformer", {"n_neighbors": 10}, lambda fit: fit.kneighbors_graph().nnz),
            (
                "RadiusNeighborsTransformer",
                {"radius": radius},
                lambda fit, X=points: fit.transform(X).nnz,
            ),
            ("NearestNeighbors", {"radius": radius}, lambda fit: len(fit.radius_neighbors()[1])),
        ]:
            calls = [
                partial(fit_and, use, getattr(library, name)(**options, n_jobs=N_THREADS), points)
                for library in (neighbors, periclust)
            ]
            assert np.isclose(calls[0](), calls[1](), rtol=1e-4)
            table.versus(f"{name}, {n_points:,} x {n_axes}", *race(*calls))


def fit_and(use, estimator, points):
    return use(estimator.fit(points))


def memory():
    """Peak bytes per point beyond the result, for a million points"""
    table = Table("Neighbours", "Rows only", "With distances")
    for n_neighbours in 5, 50, 200:
        arguments = case("uniform", 1_000_000, n_neighbours)
        n_pairs = len(with_periclust(*arguments))
        extra = (
            peak_bytes(partial(with_periclust, *arguments, field)) - size * n_pairs
            for field, size in (("i", 16), ("distance", 24))
        )
        table.row(n_neighbours, *(round(n_bytes / 1e6) for n_bytes in extra))


def own_walks():
    """The two searches that have a loop of their own, against listing the pairs that they need"""
    from scipy.sparse.csgraph import minimum_spanning_tree

    from periclust import DBSCAN, HDBSCAN

    table = Table("Search", "By pairs", "Own loop", "Ratio")
    points, new = np.split(workloads.blobs(400_000, 3), 2)
    model = DBSCAN(0.008, min_samples=10, box=1).fit(points)

    def predict():
        found, labels = (
            neighbor_pairs(new, model.eps, model.components_, box=1),
            np.full(len(new), 10**9),
        )
        np.minimum.at(labels, found.i, model.labels_[model.core_sample_indices_][found.j])
        return np.where(labels < 10**9, labels, -1)

    assert (predict() == model.predict(new)).all()
    table.versus("DBSCAN's borders", *race(predict, partial(model.predict, new)))

    def span():
        return minimum_spanning_tree(neighbor_pairs(points[:20_000], 0.15, box=1).to_sparse())

    fit = partial(HDBSCAN(min_samples=1, box=1).fit, points[:20_000])
    assert span().nnz == len(fit().labels_) - 1
    table.versus("HDBSCAN's spanning tree", *race(span, fit))


if __name__ == "__main__":
    run_sections(pairs, others, nearest, estimators, memory, own_walks)
