"""k-means on chunks: the same iteration, with each pass added up over the workers."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof

from periclust.algorithms.kmeans import fitting, lloyd
from periclust.algorithms.kmeans.assigning import assigner_for
from periclust.algorithms.kmeans.by_tree import ByTree
from periclust.algorithms.kmeans.totals import Totals
from periclust.algorithms.randomness import as_generator
from periclust.distributed.chunks import Chunk, Chunks
from periclust.distributed.graphs import Lazy, as_array, each, fold, keep
from periclust.distributed.means import group_means
from periclust.distributed.sampling import draw_rows, weighty_rows
from periclust.distributed.scaling import divisors_for
from periclust.errors import InputError
from periclust.geometry.fitted import Geometry
from periclust.geometry.ranges import unit_for
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers

# First centres are chosen among this many rows, or among so many per cluster if that is more.
SEEDING_ROWS, SEEDING_ROWS_PER_CLUSTER = 200_000, 50
# Rows that the sample missed may deserve a centre if they cost this share of a mean cluster.
_WORTH_A_CENTER = 0.1


class _Part(NamedTuple):
    """The rows of a chunk that have weight. No pass changes it, so any task can be run again."""

    points: Floats  # the geometry's coordinates
    weights: Floats | None
    geometry: Geometry
    tree: ByTree | None = None

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        if not len(self.points):
            return Totals.zeros(*centers.shape)
        given = read_only(self.points), self.weights, self.geometry, len(centers), Workers(1, 0)
        return (self.tree or assigner_for(*given, is_iterated=False)).assign(centers, labels)

    def nearest(self, centers: Floats) -> Integers:
        labels = np.empty(len(self.points), np.int32)
        self.assign(centers, labels)
        return labels

    def measured(self, centers: Floats) -> tuple[Integers, Floats]:
        """Each row's nearest centre, and its squared distance."""
        labels, space = self.nearest(centers), self.geometry.space
        return labels, lloyd.squares_to(space, read_only(self.points), labels, centers)


sizeof.register(ByTree, lambda tree: sum(map(sizeof, vars(tree).values())))  # for spilling


class _OverChunks:
    def __init__(self, parts: list[Lazy]) -> None:
        self.parts = parts
        self._last: tuple[Floats, Totals] | None = None  # checking a start is its first pass too

    def assign(self, centers: Floats, labels: Integers | None = None) -> Totals:
        assert labels is None, "labels stay with the workers"
        if self._last is None or not np.array_equal(self._last[0], centers):
            each_totals = each(_Part.assign, self.parts, centers=centers)
            self._last = centers.copy(), fold(_add, each_totals)
        return self._last[1]


class _Solver(lloyd.Solver):
    """Its `points` are a sample, which serves to start from."""

    assigner: _OverChunks

    def labels(self, centers: Floats) -> Integers:
        return _Part(self.points, None, self.geometry).nearest(centers)

    def exact_means(self, centers: Floats) -> Floats:
        return self._chunk_means(centers, np.empty((0, centers.shape[1])), np.empty(0, int))[0]

    def repaired(self, centers: Floats, empty: Integers) -> tuple[Floats, Floats] | None:
        found = each(_farthest, self.assigner.parts, centers=centers, count=len(empty))
        places, _ = fold(partial(_farthest_of, count=len(empty)), found)
        return self._chunk_means(centers, places, empty[: len(places)]) if len(places) else None

    def _chunk_means(
        self, centers: Floats, places: Floats, takers: Integers
    ) -> tuple[Floats, Floats]:
        starts = centers.copy()
        starts[takers] = places
        grouping = partial(_group, centers=centers, places=places, takers=takers)
        return group_means(self.assigner.parts, grouping, starts, self.geometry.cell)


def fit(
    chunks: Chunks,
    n_clusters: int,
    *,
    box: Any,
    scale: Any,
    init: Any = "k-means++",
    n_init: int | str,
    max_iter: int,
    tol: float,
    algorithm: str,
    random_state: Any,
    n_jobs: int | None = None,
) -> fitting.Fit:
    """The arguments are those of `periclust.KMeans`. The labels are a Dask array."""
    shape = int(chunks.lengths.sum()), chunks.sample.shape[1]
    settings = fitting.Settings.read(shape, n_clusters, init, n_init, max_iter, tol, algorithm)
    n_clusters, init, n_init, max_iter, tol, is_exact = settings
    if algorithm == "exact":
        raise InputError('algorithm="exact" needs all points in one process. Use "auto" on Dask.')
    rng, weight_unit = as_generator(random_state), unit_for(chunks.heaviest)

    n_seeding = max(SEEDING_ROWS, SEEDING_ROWS_PER_CLUSTER * n_clusters)
    data, weights, _ = draw_rows(chunks.parts, n_seeding, weight_unit, rng)
    workers, divisors = Workers(n_jobs, data.size), divisors_for(chunks, box, scale)
    geometry, sample = Geometry.for_squares(data, chunks.names, weights, workers, box, divisors)
    joined = chunks.joined().parts
    parts = keep(each(_prepare, joined, geometry=geometry, unit=weight_unit, count=n_clusters))
    assigner = _OverChunks(parts)
    solver = _Solver(sample, weights, geometry, assigner, workers)

    is_by_cost = is_exact or (isinstance(init, str) and init == "k-means++")
    may_miss, best = is_by_cost and chunks.lengths.sum() > n_seeding, None
    for _ in range(n_init):
        start = fitting.first_centers(solver, data, settings, rng)
        if may_miss and (fuller := _with_missed_rows(solver, start, rng)) is not None:
            solver, may_miss = fuller, False
            start = fitting.first_centers(solver, data, settings, rng)
        found, n_iter = lloyd.run(solver, start, max_iter, tol)
        centers = geometry.restore(found, workers)
        totals = assigner.assign(geometry.coordinates(centers, workers))
        inertia = float(totals.squares.sum()) * geometry.unit * weight_unit * geometry.unit
        if best is None or inertia < best.inertia * (1 - 1e-12):  # rounding must not decide ties
            labels = Prediction(chunks, geometry, centers).labels()
            n_found = int(np.count_nonzero(totals.weights))
            best = fitting.Fit(centers, labels, inertia, n_iter, n_found, geometry)
    assert best is not None
    return best._replace(labels=keep([best.labels])[0])


def _with_missed_rows(solver: _Solver, centers: Floats, rng: np.random.Generator) -> _Solver | None:
    """Add the rows that lie farther from the centres than any sampled one, if they cost much."""
    assigner, geometry = solver.assigner, solver.geometry
    whole, n_sampled = assigner.assign(centers), len(solver.points)
    weights = solver.weights
    weights = np.full(n_sampled, whole.weights.sum() / n_sampled) if weights is None else weights
    labels, squares = _Part(solver.points, None, geometry).measured(centers)
    expected = np.bincount(labels, weights * squares, len(centers))
    at_stake = _WORTH_A_CENTER * expected.mean()
    if (whole.squares - expected).max() <= at_stake:
        return None
    far = keep(each(_beyond, assigner.parts, centers=centers, limit=squares.max()))
    places, masses, total = draw_rows(far, n_sampled // 10, 1.0, rng)
    masses = np.full(len(places), total / max(len(places), 1)) if masses is None else masses
    if masses @ _Part(places, None, geometry).measured(centers)[1] <= at_stake:
        return None
    points = read_only(np.concatenate([solver.points, places]))
    return solver._replace(points=points, weights=np.append(weights, masses))


class Prediction(NamedTuple):
    """Chunks measured against fitted centres."""

    chunks: Chunks
    geometry: Geometry
    centers: Floats

    def labels(self) -> Integers:
        return as_array(self._each(_labels), self.chunks.lengths.tolist(), np.int32)

    def distances(self) -> Floats:
        lengths = self.chunks.lengths.tolist()
        return as_array(self._each(_distances), lengths, np.float64, len(self.centers))

    def inertia(self) -> float:
        return float(fold(sum, self._each(_inertia)))

    def _each(self, function: Any) -> list[Lazy]:
        return each(function, self.chunks.parts, geometry=self.geometry, centers=self.centers)


def _labels(chunk: Chunk, geometry: Geometry, centers: Floats) -> Integers:
    if not len(chunk.points):
        return np.empty(0, np.int32)
    return fitting.predict(geometry, centers, chunk.points, None, 1)[0]


def _distances(chunk: Chunk, geometry: Geometry, centers: Floats) -> Floats:
    if not len(chunk.points):
        return np.empty((0, len(centers)))
    return fitting.distances(geometry, centers, chunk.points, 1)


def _inertia(chunk: Chunk, geometry: Geometry, centers: Floats) -> float:
    has_weight = len(chunk.points) and (chunk.weights is None or chunk.weights.any())
    return fitting.predict(geometry, centers, *chunk, 1)[1] if has_weight else 0.0


def _prepare(chunk: Chunk, geometry: Geometry, unit: float, count: int) -> _Part:
    (points, weights), workers = weighty_rows(chunk, unit), Workers(1, 0)
    if not len(points):
        return _Part(points, weights, geometry)
    points = geometry.coordinates(points, workers)
    assigner = assigner_for(points, weights, geometry, count, workers, is_iterated=True)
    return _Part(points, weights, geometry, assigner if isinstance(assigner, ByTree) else None)


def _add(parts: list[Totals]) -> Totals:
    return Totals.sum([Totals.zeros(*parts[0].offsets.shape), *parts])


def _group(
    part: _Part, centers: Floats, places: Floats, takers: Integers
) -> tuple[Floats, Floats | None, Integers]:
    labels = lloyd.handed_over(part.points, part.nearest(centers), places, takers)
    return part.points, part.weights, labels


def _beyond(part: _Part, centers: Floats, limit: float) -> Chunk:
    is_far = part.measured(centers)[1] > limit
    return Chunk(part.points[is_far], None if part.weights is None else part.weights[is_far])


def _farthest(part: _Part, centers: Floats, count: int) -> tuple[Floats, Floats]:
    if not len(part.points):
        return part.points, np.empty(0)
    labels = part.nearest(centers)
    return lloyd.farthest_places(
        part.geometry.space, read_only(part.points), labels, centers, count
    )


def _farthest_of(parts: list[tuple[Floats, Floats]], count: int) -> tuple[Floats, Floats]:
    places, squares = map(np.concatenate, zip(*parts, strict=True))
    return lloyd.farthest_among(places, squares, count)
