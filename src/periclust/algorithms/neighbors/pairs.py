"""`Pairs`: the result of a neighbour search, whose fields are computed when they are read."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from periclust.algorithms.neighbors import steps
from periclust.algorithms.neighbors.steps import AsGiven, Ends
from periclust.errors import InputError
from periclust.geometry.fitted import Geometry
from periclust.geometry.lattice import Lattice
from periclust.geometry.ruler import Ruler
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.lanes import empty_blocks
from periclust.runtime.memory import require_memory
from periclust.runtime.workers import Workers

_CHUNK, _BATCH_BLOCKS = 1 << 16, 16
_MAX_CELLS = 1e14  # a float places a point no further off than this in the right cell


class Setting(NamedTuple):
    """What measuring a search's pairs needs."""

    geometry: Geometry
    ruler: Ruler
    given: Ends
    n_jobs: int | None
    cutoff: float = math.inf

    def coordinates(self) -> Ends:
        workers = Workers(self.n_jobs, self.given.ends.size)
        return self.given.converted(lambda rows: self.geometry.coordinates(rows, workers))

    def by_columns(self) -> "list[tuple[Integers, Setting]]":
        """The columns of the distance and those with tolerances, each as a setting of its own."""
        tolerances = self.geometry.tolerances
        assert tolerances is not None

        def part(columns: Integers, geometry: Geometry, ruler: Ruler) -> tuple[Integers, Setting]:
            given = self.given.converted(lambda rows: read_only(rows.take(columns, axis=1)))
            return columns, Setting(geometry, ruler, given, self.n_jobs)

        others, gated = tolerances.others(self.given.ends.shape[1]), Geometry(tolerances.cell)
        ruler = self.ruler._replace(space=self.ruler.space._replace(gates=None))
        return [
            part(others, replace(self.geometry, tolerances=None), ruler),
            part(tolerances.columns, gated, Ruler(gated.space)),
        ]

    def as_given(self) -> AsGiven:
        cell, divisors = self.geometry.given, self.geometry.divisors
        lattice = Lattice.of(cell)

        def countable(rows: Floats) -> Floats:
            cells = max(rows.max(), -rows.min()) * np.abs(lattice.duals).max(initial=0)
            if cells > _MAX_CELLS and np.abs(lattice.fractions(rows)).max() > _MAX_CELLS:
                raise InputError(f"Shifts cannot be counted for rows {_MAX_CELLS:g} cells away.")
            return read_only(rows)

        divisors = np.ones(len(cell.periods)) if divisors is None else divisors
        given = self.given.converted(countable)
        return AsGiven(given, divisors, lattice, np.flatnonzero(cell.periodic))


class Pairs:
    """Pairs of rows. `len` counts them; a field that is not read costs nothing.

    Attributes
    ----------
    i : ndarray of shape (n_pairs,)
        The row of `X`; read-only.
    j : ndarray of shape (n_pairs,)
        The row of `Y`, or without it of `X`; read-only.
    distance : ndarray of shape (n_pairs,)
        In the metric, after scaling.
    shift : ndarray of shape (n_pairs, n_columns)
        Whole numbers of each of the `vectors`.
    displacement : ndarray of shape (n_pairs, n_columns)
        ``Y[j] - X[i] + shift @ vectors``, with the rows as given.
    vectors : ndarray of shape (n_columns, n_columns)
        The cell's periodic vectors, as rows; zeros on open axes.

    Examples
    --------
    >>> from periclust import neighbor_pairs
    >>> pairs = neighbor_pairs([[0.5], [9.5]], 1.5, box=10)
    >>> len(pairs), pairs.displacement.tolist(), pairs.to_sparse().toarray().tolist()
    (1, [[-1.0]], [[0.0, 1.0], [0.0, 0.0]])
    """

    def __init__(
        self,
        setting: Setting,
        i: Integers,
        j: Integers,
        distance: Floats | None = None,
        images: tuple[Floats, Integers] | None = None,
    ) -> None:
        """`images` are lattice vectors, and which one leads on from each pair's nearest image."""
        self._i, self._j, self._setting, self._images = i, j, setting, images
        if distance is not None:
            self.distance = distance

    def __len__(self) -> int:
        return len(self.j)

    def __repr__(self) -> str:
        return f"<{len(self):,} pairs: i, j, distance, shift, displacement>"

    @property
    def i(self) -> Integers:
        return read_only(self._i)  # the other fields are computed from these rows

    @property
    def j(self) -> Integers:
        return read_only(self._j)

    @property
    def vectors(self) -> Floats:
        if self._setting.geometry.tolerances is not None:
            vectors = np.zeros([self._setting.given.ends.shape[1]] * 2)
            for columns, setting in self._setting.by_columns():
                vectors[np.ix_(columns, columns)] = Pairs(setting, self.i, self.j).vectors
            return vectors
        cell = self._setting.geometry.given
        return np.where(cell.periodic[:, None], cell.edges, 0.0)

    @cached_property
    def distance(self) -> Floats:
        setting, i, j = self._setting, self.i, self.j
        starts, ends, is_own = setting.given
        if not is_own and len(j) < len(ends) // 4:  # few queries must not cost a pass over all rows
            setting = setting._replace(given=Ends(starts, ends.take(j, axis=0), False))
            j = read_only(np.arange(len(j)))
        points = setting.coordinates() if len(j) else setting.given

        def measure(part: slice, result: Floats) -> None:
            scratch = empty_blocks(_BATCH_BLOCKS + 1, points.ends.shape[1])
            scratch.fill(0)
            steps.measure(setting.ruler, setting.cutoff, points, i[part], j[part], scratch, result)

        distances = self._field("distances", (), np.float64, measure)
        if len(zeros := setting.geometry.zero_rows(starts)):
            distances[np.isin(i, zeros)] = 1
        return distances

    @cached_property
    def shift(self) -> Integers:
        return self._per_axis("shifts", np.int64)

    @cached_property
    def displacement(self) -> Floats:
        return self._per_axis("displacements", np.float64)

    def to_sparse(self) -> Any:
        """The pairs as a sparse graph. For a symmetric one, search with `half=False`.

        Returns
        -------
        graph : scipy.sparse.csr_array
            Each listed pair's distance at (i, j), zeros included. Of several images, the nearest
            counts.
        """
        from scipy import sparse

        starts, ends, _ = self._setting.given
        kept: Any = slice(None)
        if self._images is not None:
            order = self.distance.argsort()
            kept = order[np.unique((self.i * len(ends) + self.j)[order], return_index=True)[1]]
        # Rows fit into 32 bits, and some of scikit-learn's methods take nothing longer.
        entries = (
            self.distance[kept],
            (self.i[kept].astype(np.int32), self.j[kept].astype(np.int32)),
        )
        return sparse.csr_array(entries, shape=(len(starts), len(ends)))

    def detached(self) -> Self:
        """Copy the rows, which their owner may change before a field is read.

        Returns
        -------
        self : Pairs
            As `neighbor_pairs` already returns them.
        """
        workers = Workers(self._setting.n_jobs, self._setting.given.ends.size)

        def copy(rows: Floats) -> Floats:
            kept = np.empty_like(rows)
            workers.over_rows("Copying", lambda a, b: np.copyto(kept[a:b], rows[a:b]), len(rows))
            return read_only(kept)

        given = self._setting.given.converted(copy)
        self._setting = self._setting._replace(given=given)
        return self

    def _per_axis(self, name: str, dtype: type) -> NDArray[Any]:
        setting, images = self._setting, self._images
        if setting.geometry.tolerances is not None:
            whole: NDArray[Any] = np.empty((len(self), setting.given.ends.shape[1]), dtype)
            for (columns, own), offsets in zip(setting.by_columns(), (images, None), strict=True):
                whole[:, columns] = Pairs(own, self.i, self.j, None, offsets)._per_axis(name, dtype)
            return whole
        given, points = setting.as_given(), setting.coordinates()
        n_axes = given.rows.ends.shape[1]

        def fill(part: slice, result: NDArray[Any]) -> None:
            offsets = None if images is None else images[0].take(images[1][part], axis=0)
            shifts = result if name == "shifts" else np.empty((0, 0), np.int64)
            vectors = np.empty((0, 0)) if name == "shifts" else result
            pairs = setting.ruler.space, points, self.i[part], self.j[part], offsets
            steps.displace(*pairs, given, np.empty(n_axes), shifts, vectors)

        return self._field(name, (n_axes,), dtype, fill)

    def _field(
        self, name: str, shape: tuple[int, ...], dtype: type, fill: Callable[[slice, Any], None]
    ) -> NDArray[Any]:
        size = len(self) * math.prod(shape)
        require_memory(8 * size, f"The {name} of {len(self):,} pairs", "Search less far.")
        result: NDArray[Any] = np.empty((len(self), *shape), dtype)
        workers = Workers(self._setting.n_jobs, size // 8)
        chunk = workers.share(len(self), _CHUNK // 8, _CHUNK)
        workers.map("Measuring", lambda a, b: fill(slice(a, b), result[a:b]), len(self), chunk)
        return result
