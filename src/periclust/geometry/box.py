"""`Box`: which columns wrap around, and where."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from periclust.errors import InputError
from periclust.geometry import checks, foreign
from periclust.geometry.axes import OPEN, Axis, Named, Range, parse_axes, parse_axis
from periclust.geometry.cell import Cell
from periclust.geometry.checks import Names
from periclust.runtime.arrays import Flags, Floats, read_only
from periclust.runtime.workers import Workers

# A cell whose volume is below this share of the product of its edges counts as flat.
MIN_VOLUME_SHARE = 1e-9


class _Vectors(NamedTuple):
    rows: tuple[tuple[float, ...], ...]
    periodic: tuple[bool, ...]
    origin: tuple[float, ...]


class Box:
    """The space in which points lie: each axis periodic or open, or a skewed cell.

    Parameters
    ----------
    axes : number, sequence, mapping or None
        One period, or one range ``[(low, high)]``, for every column; or, per column, a period, a
        range or ``None`` for an open axis; or the same by column name or position, the rest being
        open. In place of a period, "deg" and "rad" name a turn, which compass points such as "NNW"
        may fill. "day", "week" and "year" turn a data frame's time stamps into hours of the day,
        days from Monday, and the share of the year that has passed.

    Examples
    --------
    >>> box = Box([24, (-180, 180), None])
    >>> box.wrap([[25.0, 190.0, 7.0]]).tolist()
    [[1.0, -170.0, 7.0]]
    >>> float(box.distance([23, 178, 0], [2, -178, 0]))
    5.0
    """

    _layout: Axis | list[Axis] | dict[Any, Axis] | _Vectors

    def __init__(self, axes: Any = None) -> None:
        layout: Any
        if isinstance(axes, Box):
            layout = axes._layout
        elif isinstance(axes, _Vectors):
            layout = axes
        elif checks.is_by_name(axes):
            layout = {key: parse_axis(axis, f"column {key!r}") for key, axis in axes.items()}
        elif isinstance(axes, Iterable) and not _is_scalar(axes):
            layout = parse_axes(axes)
        else:
            layout = parse_axis(axes, "the box")
        object.__setattr__(self, "_layout", layout)

    @classmethod
    def from_vectors(
        cls, rows: ArrayLike, periodic: ArrayLike = True, origin: ArrayLike = 0.0
    ) -> "Box":
        """A cell in 2 or 3 dimensions, which may be skewed.

        Parameters
        ----------
        rows : array of shape (n_axes, n_axes)
            The cell's edges, one a row.
        periodic : bool or a bool per edge, default=True
            Along which edges the cell repeats.
        origin : float or array of shape (n_axes,), default=0.0
            The corner from which the edges start.

        Returns
        -------
        box : Box
            The cell.

        Examples
        --------
        >>> Box.from_vectors([[4, 0], [3, 4]], periodic=[False, True]).periods.tolist()
        [inf, 5.0]
        """
        vectors = checks.as_floats(rows, "The cell")
        n_axes = len(vectors) if vectors.ndim else 0
        if vectors.shape != (n_axes, n_axes) or n_axes not in (1, 2, 3):
            raise InputError(
                f"The cell must be a 2 x 2 or 3 x 3 matrix of row vectors, not {vectors.shape}."
            )
        checks.require_finite(vectors, "The cell")
        flags = _per_vector(periodic, n_axes, "periodic") != 0
        corner = _per_vector(origin, n_axes, "origin")
        # Two-dimensional systems often give their open direction no length.
        edges = vectors[flags | vectors.any(axis=1)]
        lengths = np.hypot.reduce(edges, axis=1, keepdims=True, initial=0.0)
        if not lengths.all() or np.linalg.svdvals(edges / lengths).prod() < MIN_VOLUME_SHARE:
            raise InputError(
                f"The cell is flat: its vectors {vectors.tolist()} enclose no volume. They must "
                "be linearly independent."
            )
        layout = tuple(map(tuple, vectors.tolist())), tuple(flags.tolist()), tuple(corner.tolist())
        return cls(_Vectors(*layout))

    @classmethod
    def from_lengths_angles(
        cls, a: float, b: float, c: float, alpha: float, beta: float, gamma: float
    ) -> "Box":
        """A crystallographic cell, periodic along all edges.

        Parameters
        ----------
        a : float
            The length of the first edge, which lies along x.
        b : float
            The length of the second, which lies in the xy plane.
        c : float
            The length of the third.
        alpha : float
            The angle between `b` and `c`, in degrees.
        beta : float
            The angle between `a` and `c`.
        gamma : float
            The angle between `a` and `b`.

        Returns
        -------
        box : Box
            The cell.

        Examples
        --------
        >>> round(Box.from_lengths_angles(2, 2, 5, 90, 90, 30).volume, 6)
        10.0
        """
        lengths = [checks.positive_number(edge, "A cell length") for edge in (a, b, c)]
        return cls.from_vectors(foreign.vectors_from(lengths, (alpha, beta, gamma)))

    @classmethod
    def of(cls, thing: Any) -> "Box":
        """The cell of another library's object.

        Parameters
        ----------
        thing : object
            An MDAnalysis Universe, AtomGroup or Timestep, an ase.Atoms, a freud.Box, a
            gsd.hoomd.Frame or a Box.

        Returns
        -------
        box : Box
            The cell.

        Examples
        --------
        >>> Box.of(Box([10, 20])).volume
        200.0
        """
        return thing if isinstance(thing, Box) else of_vectors(*foreign.cell_of(thing))

    @property
    def vectors(self) -> Floats:
        """The cell's edges, as rows. An open axis that was given no vector has zeros."""
        if isinstance(self._layout, _Vectors):
            return np.array(self._layout.rows)
        return np.diag(np.nan_to_num(self.periods, posinf=0.0))

    @property
    def periods(self) -> Floats:
        """The length of each axis or vector; infinity where it is open."""
        if isinstance(layout := self._layout, _Vectors):
            return np.where(layout.periodic, np.hypot.reduce(layout.rows, 1, initial=0.0), np.inf)
        if self.n_axes is None:
            raise InputError(
                f"{self!r} fits any number of columns, so it has no vectors, periods or volume of "
                "its own. List each axis, as in Box([10, 10, None])."
            )
        return self.resolve(self.n_axes).periods

    @property
    def volume(self) -> float:
        """The cell's volume, area or length; infinity if an axis is open."""
        periods = self.periods.tolist()
        if math.inf in periods or self.resolve(len(periods)).vectors is None:
            return float(math.prod(periods))
        return abs(float(np.linalg.det(self.vectors)))

    @property
    def has_times(self) -> bool:
        """Whether an axis is the "day", the "week" or the "year"."""
        layout = self._layout
        axes: Any = layout.values() if isinstance(layout, dict) else layout
        return any(
            isinstance(axis, Named) and axis.given not in ("deg", "rad")
            for axis in ([layout] if isinstance(layout, Axis) else axes)
        )

    def resolve(self, n_columns: int, names: Names = None) -> Cell:
        """The box for data with these columns.

        Parameters
        ----------
        n_columns : int
            How many columns the data has.
        names : sequence, optional
            Their names, for a box that is given by name.

        Returns
        -------
        cell : Cell
            With `low`, `high`, `periods` and `periodic` for each column, and `vectors` if it is
            skewed.

        Examples
        --------
        >>> Box({"time": "day"}).resolve(2, ["time", "speed"]).periods.tolist()
        [24.0, inf]
        """
        layout = self._for_columns(n_columns, names)
        if isinstance(layout, _Vectors):
            return Cell.from_vectors(*map(np.array, layout))
        low, high = np.array(layout, float).T.copy()
        return Cell.rectangular(low, high - low, high)

    def axes_for(self, n_columns: int, names: Names = None) -> list[Any] | None:
        """The box as it was given, for data with these columns.

        Parameters
        ----------
        n_columns : int
            How many columns the data has.
        names : sequence, optional
            Their names, for a box that is given by name.

        Returns
        -------
        axes : list or None
            Each column's period, range, named cycle or None; None for a cell of vectors.

        Examples
        --------
        >>> Box({"time": "day"}).axes_for(2, ["time", "speed"])
        ['day', None]
        """
        layout = self._for_columns(n_columns, names)
        return None if isinstance(layout, _Vectors) else [axis.given for axis in layout]

    def _for_columns(self, n_columns: int, names: Names) -> list[Axis] | _Vectors:
        layout = self._layout
        if isinstance(layout, list) and len(layout) == 1 and isinstance(layout[0], Range):
            layout = layout[0]
        elif self.n_axes not in (None, n_columns):
            raise InputError(
                f"The box has {self.n_axes} axes, but the data has {n_columns} columns."
            )
        if isinstance(layout, dict):
            return checks.by_column(layout, OPEN, n_columns, names, "The box")
        return [layout] * n_columns if isinstance(layout, Axis) else layout

    def wrap(self, X: ArrayLike) -> Floats:
        """The images of the points inside the box. Those already inside are not changed.

        Parameters
        ----------
        X : array of shape (..., n_axes)
            The points.

        Returns
        -------
        wrapped : ndarray
            A new array of the same shape.

        Examples
        --------
        >>> Box(24).wrap([[25], [-1], [7]]).tolist()
        [[1.0], [23.0], [7.0]]
        """
        from periclust.geometry.wrapping import wrap

        (points,), cell = self._points(X=X)
        return np.array(wrap(_rows(points), cell, Workers(None, points.size))).reshape(np.shape(X))

    def displacement(self, A: ArrayLike, B: ArrayLike) -> Floats:
        """The shortest vectors from `A` to an image of `B`.

        Parameters
        ----------
        A : array of shape (..., n_axes)
            The starts.
        B : array of shape (..., n_axes)
            The ends, which are broadcast against the starts.

        Returns
        -------
        vectors : ndarray of shape (..., n_axes)
            One for each start and end.

        Examples
        --------
        >>> Box(360).displacement([[350], [20]], [[10]]).tolist()
        [[20.0], [-10.0]]
        """
        vectors = self._displacements(A, B)
        is_bare = max(np.ndim(A), np.ndim(B)) < vectors.ndim
        return vectors[..., 0][()] if is_bare else vectors

    def distance(self, A: ArrayLike, B: ArrayLike) -> Floats:
        """The Euclidean lengths of `displacement(A, B)`.

        Parameters
        ----------
        A : array of shape (..., n_axes)
            The starts.
        B : array of shape (..., n_axes)
            The ends, which are broadcast against the starts.

        Returns
        -------
        distances : ndarray or float
            One for each start and end.

        Examples
        --------
        >>> Box(10).distance([[9, 1], [2, 6]], [2, 7]).tolist()
        [5.0, 1.0]
        """
        from periclust.geometry.displacement import lengths

        vectors = self._displacements(A, B)
        return lengths(_rows(vectors)).reshape(vectors.shape[:-1])[()]

    def pairwise(self, A: ArrayLike, B: ArrayLike | None = None) -> Floats:
        """The distance from each row of `A` to the nearest image of each row of `B`.

        Parameters
        ----------
        A : array of shape (n_a, n_axes)
            The starts.
        B : array of shape (n_b, n_axes), optional
            The ends; by default `A` again.

        Returns
        -------
        distances : ndarray of shape (n_a, n_b)
            Euclidean.

        Examples
        --------
        >>> Box(24).pairwise([[23], [2]]).tolist()
        [[0.0, 3.0], [3.0, 0.0]]
        """
        from periclust.geometry.displacement import pairwise_distances

        (starts, ends), cell = self._points(A=A, B=A if B is None else B)
        return pairwise_distances(_rows(starts), _rows(ends), cell)

    def mean(self, X: ArrayLike, weights: ArrayLike | None = None) -> Floats:
        """The point in the box with the least weighted sum of squared distances to the rows.

        It is exact in a rectangular box. In a skewed cell it is a local minimum, the best that
        iteration reaches from eight of the rows.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_axes)
            The points. A flat sequence is read as one column.
        weights : array of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        mean : ndarray of shape (n_axes,) or float
            A float for a flat sequence.

        Examples
        --------
        >>> float(Box(360).mean([350, 30]))
        10.0
        """
        from periclust.geometry.images import compact
        from periclust.geometry.mean import mean_of
        from periclust.geometry.wrapping import wrap

        is_bare = checks.column_names(X) is None and checks.as_floats(X, "X").ndim == 1
        points, names = checks.as_points(checks.as_floats(X, "X")[:, None] if is_bare else X)
        shares = checks.as_masses(weights, len(points), "weights")
        cell, workers = self.resolve(points.shape[1], names), Workers(None, points.size)
        mean = mean_of(wrap(points, compact(cell), workers), compact(cell), shares, workers)
        return np.array(wrap(mean[None], cell, workers))[(0, 0) if is_bare else 0]  # type: ignore[no-any-return]

    def _displacements(self, A: ArrayLike, B: ArrayLike) -> Floats:
        from periclust.geometry.displacement import displacements

        points, cell = self._points(A=A, B=B)
        shape = np.broadcast(*points).shape
        starts, ends = (
            array
            if array.shape == shape or array.size == shape[-1]
            else np.broadcast_to(array, shape)
            for array in points
        )
        return displacements(_rows(starts), _rows(ends), cell).reshape(shape)

    def _points(self, **given: Any) -> tuple[list[Floats], Cell]:
        """Arrays whose last axis holds the coordinates, and the cell that fits them."""
        arrays, names = [], None
        for what, values in given.items():
            names = names or checks.column_names(values)
            array = checks.as_floats(values, what, names)
            checks.require_finite(array, what, names)
            is_bare = array.ndim == 0 or (array.ndim == 1 and self.n_axes == 1 < len(array))
            arrays.append(array[..., None] if is_bare else array)
        if len(widths := {array.shape[-1] for array in arrays}) > 1:
            raise InputError(f"A and B differ in their number of columns: {sorted(widths)}.")
        if widths == {0}:
            raise InputError("The points have no columns.")
        return arrays, self.resolve(widths.pop(), names)

    @property
    def n_axes(self) -> int | None:
        """The number of axes that the box lists; None if it fits any number of columns."""
        if isinstance(self._layout, _Vectors):
            return len(self._layout.rows)
        return len(self._layout) if isinstance(self._layout, list) else None

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Box cannot be changed; make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __getstate__(self) -> dict[str, Any]:
        return _arguments_for(self._layout)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_layout" in state:  # as version 0.1.0 wrote it
            state = _arguments_for(state["_layout"])
        box = Box(**state) if "axes" in state else Box.from_vectors(**state)
        object.__setattr__(self, "_layout", box._layout)

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Box) and self._layout == other._layout
        return is_alike and self.has_times == as_box(other).has_times

    def __hash__(self) -> int:
        layout = self._layout
        return hash(frozenset(layout.items()) if isinstance(layout, dict) else tuple(layout))

    def __repr__(self) -> str:
        if isinstance(self._layout, _Vectors):
            rows, periodic, origin = self._layout
            return f"Box.from_vectors({rows}, periodic={periodic}, origin={origin})"
        return f"Box({self._layout!r})"


def as_box(box: Any) -> Box:
    """What every `box=` argument goes through."""
    return box if isinstance(box, Box) else Box(box)


def of_vectors(rows: Floats, periodic: Any = True, origin: Any = 0.0) -> Box:
    """The box of a simulation program, which gives a direction that does not repeat no length."""
    periodic = rows.any(axis=1) & periodic
    return Box.from_vectors(rows, periodic, origin) if any(periodic) else NO_CELL


def in_space(box: Box, n_axes: int = 3) -> tuple[Floats, Flags, Floats]:
    """The reverse: three vectors, their flags and the origin."""
    cell = box.resolve(n_axes)
    vectors, periodic, origin = np.zeros((3, 3)), np.zeros(3, np.bool_), np.zeros(3)
    vectors[:n_axes, :n_axes] = cell.edges
    periodic[:n_axes], origin[:n_axes] = cell.periodic, cell.origin
    return vectors, periodic, origin


def _arguments_for(layout: Axis | list[Axis] | dict[Any, Axis] | _Vectors) -> dict[str, Any]:
    """Those of `Box` or of `Box.from_vectors`, in plain numbers."""
    if isinstance(layout, _Vectors):
        return layout._asdict()
    if isinstance(layout, Axis):
        return {"axes": layout.given}
    if isinstance(layout, list):
        return {"axes": [axis.given for axis in layout]}
    return {"axes": {column: axis.given for column, axis in layout.items()}}


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str) or getattr(value, "ndim", None) == 0


def _per_vector(values: ArrayLike, n_axes: int, what: str) -> Floats:
    array = checks.as_floats(values, what)
    checks.require_finite(array, what)
    if array.shape not in ((), (n_axes,)):
        raise InputError(f"{what} needs one value or {n_axes}, not {array.tolist()}.")
    return np.full(n_axes, array)


def _rows(points: Floats) -> Floats:
    return read_only(np.ascontiguousarray(points).reshape(-1, points.shape[-1]))


NO_CELL = Box()
