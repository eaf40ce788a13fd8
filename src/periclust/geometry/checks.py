"""Turns what users pass into clean arrays, or says what is wrong with it."""

import math
import reprlib
import sys
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.workers import Workers

T = TypeVar("T")
Names: TypeAlias = Sequence[Any] | None

MAX_ROWS = 1_000_000_000
MAX_INTEGER = 2**63 - 1
MAX_SPARSE_SIZE = 250_000_000


def as_points(
    X: Any, names: Names = None, may_lack: bool = False, what: str = "X", n_jobs: int | None = 1
) -> tuple[Floats, Names]:
    """`X` as a read-only, finite, C-ordered float64 matrix, and its column names if it has any."""
    points, names = as_matrix(X, names, what)

    def is_finite(start: int, stop: int) -> bool:
        return bool(np.isfinite(points[start:stop]).all())

    workers = Workers(n_jobs, points.size // 32)  # light work, so threads pay off late
    if may_lack or not all(workers.over_rows("Checking", is_finite, len(points), 1)):
        require_finite(points, what, names, may_lack)
    return points, names


def as_matrix(X: Any, names: Names = None, what: str = "X") -> tuple[Floats, Names]:
    """`as_points`, for a caller that sees to it that the values are finite."""
    names = names or column_names(X)
    shape = np.shape(X) if hasattr(X, "shape") else ()
    if shape and shape[0] > MAX_ROWS:
        raise InputError(f"{what} has {shape[0]:,} rows; the limit is {MAX_ROWS:,}.")
    points = as_floats(X, what, names)
    if points.shape[:1] == (0,):
        raise InputError(f"{what} has no rows (shape={points.shape}); at least 1 sample is needed.")
    if points.ndim != 2:
        raise InputError(
            f"{what} must be a 2D array with one row per point, not of shape {points.shape}. "
            f"Reshape your data with {what}.reshape(-1, 1) if it is a single column."
        )
    if points.shape[1] == 0:
        raise InputError(
            f"{what} has no columns: 0 feature(s) (shape={points.shape}) while a minimum of 1 is "
            "required."
        )
    return read_only(points), names


def as_dense_points(X: Any, n_jobs: int | None = 1) -> tuple[Floats, Names]:
    """`as_points`, where a sparse matrix is welcome too."""
    return as_points(made_dense(X), n_jobs=n_jobs)


def made_dense(X: Any) -> Any:
    if is_sparse(X):
        if math.prod(X.shape) > MAX_SPARSE_SIZE:
            raise InputError(
                f"X is a sparse matrix of shape {X.shape}. It has to be made dense, and the limit "
                f"for that is {MAX_SPARSE_SIZE:,} entries."
            )
        return X.toarray()
    return X


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # not worth importing just to ask
    return sparse is not None and sparse.issparse(X)


def column_names(X: Any) -> Names:
    names = getattr(X, "column_names", getattr(X, "columns", None))
    return None if names is None else list(names)


def as_floats(values: Any, what: str, names: Names = None) -> Floats:
    """Real numbers as an aligned, C-ordered float64 array. Masked values become NaN."""
    if is_sparse(values):
        raise InputError(f"{what} is a sparse matrix, where a dense one is needed; use .toarray().")
    # Beside numbers, Polars would turn these into counts of some unit without a word.
    for name, dtype in zip(names, getattr(values, "dtypes", ()), strict=False) if names else ():
        if hasattr(dtype, "is_temporal") and dtype.is_temporal():
            raise InputError(f"{what} must hold real numbers, but column {name!r} is {dtype}.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {what} differ in length.") from error
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {what} must hold real numbers.")
    if array.dtype.kind in "mMV":
        raise InputError(f"{what} must hold real numbers, not {array.dtype}.")
    try:
        floats = np.require(array, np.float64, ["C", "A"])
    except (TypeError, ValueError, OverflowError):
        raise _first_non_number(array, what, names) from None
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, floats)
    return floats


def _first_non_number(array: Any, what: str, names: Names) -> Exception:
    for index, value in np.ndenumerate(array):
        try:
            float(value)
        except OverflowError:
            return InputError(f"{what} has a number beyond 1e308 {_place(index, names)}.")
        except (TypeError, ValueError) as error:
            message = f"{what} has {str(value)!r} {_place(index, names)}, which is not a number"
            if isinstance(value, Mapping):  # scikit-learn's checks expect Python's own complaint
                return TypeError(f"{message}: {error}.")
            return InputError(f"{message}.")
    return InputError(f"{what} must hold real numbers.")


def require_finite(values: Floats, what: str, names: Names = None, may_lack: bool = False) -> None:
    """With `may_lack`, NaN passes as a missing value."""
    is_finite = ~np.isinf(values) if may_lack else np.isfinite(values)
    if not is_finite.all():
        index = np.unravel_index(is_finite.argmin(), values.shape)
        kind = "NaN" if np.isnan(values[index]) else "an infinite value (inf)"
        raise InputError(f"{what} has {kind} {_place(index, names)}.")


def _place(index: Sequence[Any], names: Names) -> str:
    if len(index) != 2:
        return f"in row {index[0]}" if index else "as its value"
    row, column = index
    return f"in row {row}, column {column if names is None else repr(names[column])}"


def as_weights(sample_weight: Any, n_rows: int, what: str = "sample_weight") -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, what)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(
            f"{what} has shape {weights.shape}; it needs one value for each of the {n_rows} rows."
        )
    require_finite(weights, what)
    if not weights.any():
        raise InputError(f"{what} is zero for every row; some weight must be non-zero.")
    return read_only(weights)


def as_masses(sample_weight: Any, n_rows: int, what: str = "sample_weight") -> Floats | None:
    """Weights for a mean, which has no meaning if any is negative."""
    weights = as_weights(sample_weight, n_rows, what)
    if weights is not None and weights.min() < 0:
        row = weights.argmin()
        raise InputError(f"{what} must not be negative, but is {weights[row]:g} in row {row}.")
    return weights


def require_countable(weights: Floats, purpose: str) -> None:
    """For weights that are counted as rows, which floats do exactly up to 2**53."""
    if weights.min() < 0 or weights.max() >= 2**53 or weights.sum() >= 2**53:
        raise InputError(f"{purpose}, sample_weight must not be negative nor add up to 2**53.")


def require_moderate(size: float, limit: float, what: str) -> None:
    """For a size, possibly 0, whose products and inverse have to fit into floats."""
    if size and not 1 / limit <= size <= limit:
        raise InputError(
            f"{what} is {size:.3g}, outside the limits of {1 / limit:g} to {limit:g}. Change the "
            "unit, or drop values that only stand for missing data."
        )


def as_number(value: Any) -> float:
    """NaN for what is no real number, and infinity for what is too large, to fail range checks."""
    try:
        return float(value) if isinstance(value, Real) else math.nan
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def shown(value: Any) -> str:
    """A user's value for a message: short, and without NumPy's type."""
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def positive_number(value: Any, what: str) -> float:
    if not 0 < (number := as_number(value)) < math.inf:
        raise InputError(f"{what} must be a finite number above 0, not {shown(value)}.")
    return number


def number_within(value: Any, low: float, high: float, what: str) -> float:
    if not low <= (number := as_number(value)) <= high:
        allowed = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{what} must be a number {allowed}, not {shown(value)}.")
    return number


def positive_integer(value: Any, what: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{what} must be an integer of at least 1, not {shown(value)}.")
    if int(value) > MAX_INTEGER:
        raise InputError(f"{what} must be below 2**63, not {shown(value)}.")
    return int(value)


def cluster_count(value: Any, n_rows: int) -> int:
    n_clusters = positive_integer(value, "n_clusters")
    if n_clusters > n_rows:
        raise InputError(
            f"n_samples={n_rows} should be >= n_clusters={n_clusters}: there are more clusters "
            "than rows."
        )
    return n_clusters


def one_of(value: Any, choices: Sequence[str], what: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def is_by_name(given: Any) -> bool:
    """Whether values are keyed by column: a mapping, or a pandas Series with names."""
    if isinstance(given, Mapping):
        return True
    return hasattr(given, "items") and all(isinstance(key, str) for key, _ in given.items())


def by_column(
    given: Mapping[Any, T], default: T, n_columns: int, names: Names, what: str
) -> list[T]:
    """Spread values that are keyed by column name or position over all the columns."""
    values: dict[int, T] = {}
    for key, value in given.items():
        column = _find_column(key, n_columns, names, what)
        if column in values:
            raise InputError(f"{what} gives column {key!r} twice.")
        values[column] = value
    return [values.get(column, default) for column in range(n_columns)]


def _find_column(key: Any, n_columns: int, names: Names, what: str) -> int:
    if names is not None and key in names:
        if list(names).count(key) > 1:
            raise InputError(f"{what} names column {key!r}, and X has several of that name.")
        return list(names).index(key)
    if isinstance(key, Integral):
        if not -n_columns <= int(key) < n_columns:
            raise InputError(f"{what} refers to column {key}, but X has {n_columns} columns.")
        return int(key) % n_columns
    if names is None:
        raise InputError(
            f"{what} names column {key!r}, but X has no column names. Pass a data frame, or give "
            "the column's position."
        )
    raise InputError(f"{what} names column {key!r}, but X has {', '.join(map(repr, names))}.")
