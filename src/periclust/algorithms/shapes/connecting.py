"""`connected`, and the rules of linking that it shares with `describe`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from periclust.algorithms.dbscan.numbering import number_clusters
from periclust.algorithms.shapes.links import Links
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.box import as_box
from periclust.geometry.particle_types import kinds_of, types_in, unknown_type, word_for
from periclust.io.dataframes import in_numbers
from periclust.runtime.arrays import Floats, Integers, read_only
from periclust.runtime.workers import Workers
from periclust.spatial.reaches import NEVER, Reaches

_MAX_REACH = 1e100  # and its inverse, for the sake of their squares


def connected(
    X: Any,
    cutoff: float | Mapping[tuple[Any, Any], float] | None = None,
    *,
    box: Any = None,
    types: Any = None,
    radii: Any = None,
    bonds: Any = None,
    min_cluster_size: int = 1,
    n_jobs: int | None = None,
) -> Integers:
    """Label the groups of rows that are linked by distance, by type, by touching or by bonds.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The points, one a row.
    cutoff : float or mapping, optional
        Rows this close are linked. With `types`, a distance for each pair of types, in either
        order, as in ``{("O", "H"): 1.2}``. A pair that is not listed never links.
    box : Box or whatever Box takes, default=None
        Which columns wrap around. None leaves all open.
    types : array of shape (n_samples,), optional
        Names or numbers.
    radii : array of shape (n_samples,), optional
        Rows are linked within the sum of their radii, plus any `cutoff`.
    bonds : array of shape (n_bonds, 2), optional
        Rows that are linked whatever their distance, besides those of the other rules.
    min_cluster_size : int, default=1
        Smaller clusters are noise.
    n_jobs : int, default=None
        The number of threads: by default all cores, or one inside a joblib or Dask worker.

    Returns
    -------
    labels : ndarray of shape (n_samples,)
        Clusters are numbered by their lowest row, and noise is -1.

    Examples
    --------
    >>> X = [[9.5], [0.5], [1.5], [5.0]]
    >>> connected(X, {("O", "H"): 1.2}, types=["O", "H", "H", "O"], box=10).tolist()
    [0, 0, 1, 2]
    >>> connected(X, radii=[0.1, 0.1, 0.5, 3.0], bonds=[(0, 1)], box=10).tolist()
    [0, 0, 1, 1]
    """
    X, box, *_ = in_numbers(X, box)
    points, names = checks.as_points(X)
    min_cluster_size = checks.positive_integer(min_cluster_size, "min_cluster_size")
    cell, workers = as_box(box).resolve(points.shape[1], names), Workers(n_jobs, points.size)
    if (links := as_links(len(points), cutoff, types, radii, bonds, workers)) is None:
        raise InputError("Give a cutoff, radii or bonds: nothing else links rows.")
    return labels_of(links.leaders(points, cell, workers), min_cluster_size, workers)


def labels_of(leaders: Integers, min_cluster_size: int, workers: Workers) -> Integers:
    clustering = number_clusters(leaders, workers)
    if min_cluster_size == 1:
        return clustering.labels
    new_labels, labels = clustering.labels_of_large(min_cluster_size, None), clustering.labels
    workers.over_rows(
        "Numbering", lambda a, b: np.copyto(labels[a:b], new_labels[labels[a:b]]), len(labels)
    )
    return labels


def mean_separation(box: Any, n_points: int, n_axes: int, divisors: Floats | None = None) -> float:
    """The unit of a linking length."""
    if not (cell := as_box(box).resolve(n_axes)).periodic.all():
        raise InputError(
            "--linking-length needs the volume of a box in which every axis wraps; give --box, "
            "or else --eps"
        )
    volume = cell.periods.prod() if cell.vectors is None else abs(np.linalg.det(cell.vectors))
    volume /= 1 if divisors is None else divisors.prod()
    return float((volume / max(n_points, 1)) ** (1 / n_axes))


def as_links(
    n_rows: int,
    cutoff: Any,
    types: Any,
    radii: Any,
    bonds: Any,
    workers: Workers,
    may_lack_types: bool = False,
) -> Links | None:
    """Check the arguments of `connected`. None if they give no rule."""
    if isinstance(cutoff, Mapping) != (types is not None):
        raise InputError("types and a cutoff by pair, as in {('O', 'H'): 1.2}, need each other.")
    bonds = None if bonds is None else as_bonds(bonds, n_rows)
    if types is None and radii is None:
        if cutoff is not None:
            return Links(checks.positive_number(cutoff, "cutoff"), bonds=bonds)
        return None if bonds is None else Links(0.0, bonds=bonds, reaches=NEVER)
    if types is None:
        gap = checks.number_within(0 if cutoff is None else cutoff, 0, _MAX_REACH, "cutoff")
        reaches = Reaches(np.full((1, 1), gap))
    else:
        reaches = _by_type(n_rows, cutoff, np.asarray(types), workers, may_lack_types)
    if radii is not None:
        reaches = reaches._replace(radii=_as_radii(radii, n_rows))
    checks.require_moderate(reaches.longest, _MAX_REACH, "The longest link")
    return Links(reaches.longest, bonds=bonds, reaches=reaches)


def as_bonds(bonds: Any, n_rows: int) -> Integers:
    """As two rows of rows."""
    pairs = checks.as_floats(bonds, "bonds")
    if pairs.size and (pairs.shape[1:] != (2,) or (pairs != np.rint(pairs)).any()):
        raise InputError(f"bonds must be pairs of row numbers below {n_rows:,}.")
    if len(strays := np.flatnonzero((pairs < 0) | (pairs >= n_rows))):
        raise InputError(
            f"bonds must be pairs of row numbers below {n_rows:,}, but bond {strays[0] // 2} "
            f"leads to the missing row {pairs.flat[strays[0]]:.0f}."
        )
    return np.ascontiguousarray(pairs.reshape(-1, 2).T, np.int64)


def _by_type(
    n_rows: int, by_pair: Mapping[Any, Any], types: Any, workers: Workers, may_lack: bool
) -> Reaches:
    """Kind 0 stands for all types that are not listed."""
    if types.shape != (n_rows,):
        raise InputError(f"types needs one value for each of the {n_rows:,} rows.")
    names = {word_for(name): name for name in types_in(by_pair)}
    numbers = {word: kind for kind, word in enumerate(names, 1)}
    cutoffs = np.full((len(names) + 1, len(names) + 1), -np.inf)
    for pair, given in by_pair.items():
        one, other = (numbers[word_for(name)] for name in pair)
        cutoff = checks.number_within(given, 0, _MAX_REACH, f"The cutoff of {pair}")
        if cutoffs[one, other] not in (-np.inf, cutoff):
            raise InputError(f"The pair {pair} has two cutoffs; its order does not matter.")
        cutoffs[one, other] = cutoffs[other, one] = cutoff
    kinds = np.empty(n_rows, np.int32)

    def look_up(start: int, stop: int) -> set[str]:
        kinds[start:stop] = own = kinds_of(types[start:stop], list(names))
        return {word for word, kind in numbers.items() if kind in own}

    seen = set().union(*workers.over_rows("Reading types", look_up, n_rows))
    if (missing := [names[word] for word in names if word not in seen]) and not may_lack:
        raise unknown_type(missing[0], types.tolist())
    return Reaches(cutoffs, read_only(kinds))


def _as_radii(radii: Any, n_rows: int) -> Floats:
    values = checks.as_floats(radii, "radii")
    if values.shape not in ((), (n_rows,)):
        raise InputError(f"radii needs one value for each of the {n_rows:,} rows.")
    values = values if values.ndim else np.full(n_rows, values)
    checks.require_finite(values, "radii")
    if values.min(initial=0) < 0:
        raise InputError(f"A radius must not be negative, but is in row {values.argmin()}.")
    return read_only(values)
