"""A data set that lies in chunks, checked and measured without being brought together."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd

from periclust.distributed import is_dask
from periclust.distributed.graphs import Lazy, as_array, as_parts, each, fetch
from periclust.errors import InputError
from periclust.geometry import checks
from periclust.geometry.checks import Names
from periclust.runtime.arrays import Floats, Integers, read_only

SAMPLE_ROWS = 512  # per chunk

# Small chunks are joined up to about this many rows, as long as so many chunks are left.
_JOINED_ROWS, _FEWEST_JOINED = 50_000, 16


Reader = Callable[[Any, Names], Floats]


class Chunk(NamedTuple):
    points: Floats
    weights: Floats | None


class _Survey(NamedTuple):
    n_rows: int
    sample: Chunk
    heaviest: float


def read_points(block: Any, names: Names) -> Floats:
    points = checks.as_floats(block, "X", names)
    checks.require_finite(points, "X", names)
    return points


class Chunks(NamedTuple):
    parts: list[Lazy]  # each gives a `Chunk`, which may be empty
    lengths: Integers
    names: Names
    sample: Floats
    counts: Floats  # the rows that each sampled one stands for
    heaviest: float  # weight

    @property
    def starts(self) -> Integers:
        return np.asarray(self.lengths.cumsum() - self.lengths)

    def joined(self) -> "Chunks":
        """With runs of small chunks made one, since their tasks would cost more than their work."""
        n_rows = min(_JOINED_ROWS, max(int(self.lengths.sum()) // _FEWEST_JOINED, 1))
        _, firsts = np.unique(self.starts // n_rows, return_index=True)
        if len(self.parts) <= max(len(firsts), _FEWEST_JOINED):
            return self
        runs = [self.parts[start:stop] for start, stop in pairwise([*firsts, len(self.parts)])]
        return self._replace(parts=each(_join, runs), lengths=np.add.reduceat(self.lengths, firsts))

    @classmethod
    def of(cls, X: Any, sample_weight: Any = None) -> "Chunks":
        """From a Dask array or data frame, whose chunks may be of unknown length."""
        return cls.of_pairs(with_weights(blocks_of(X), sample_weight), checks.column_names(X))

    @classmethod
    def of_pairs(cls, pairs: Sequence[Lazy], names: Names, read: Reader = read_points) -> "Chunks":
        """From tasks that each give a block for `read`, and its weights or None."""
        surveys, n_rows = fetch(each(_survey, pairs, names=names, read=read)), 0
        for survey in surveys:
            if isinstance(survey, InputError):
                raise _counted_from(n_rows, survey)
            n_rows += survey.n_rows
        lengths, samples, heaviest = zip(*surveys, strict=True)
        sample, _ = checks.as_points(
            np.concatenate([part.points for part in samples]), may_lack=True
        )
        checks.as_weights(max(heaviest), 1)
        sizes = [len(part.points) for part in samples]
        counts = np.repeat(np.divide(lengths, np.maximum(sizes, 1)), sizes)
        parts = each(_read_again, pairs, lengths, samples, names=names, read=read)
        return cls(parts, np.array(lengths, np.int64), names, sample, counts, max(heaviest))


def blocks_of(X: Any) -> list[Lazy]:
    """The runs of rows of a Dask array or data frame."""
    if X.ndim != 2:
        raise InputError(
            f"X must be a 2D array with one row per point, not of shape {X.shape}. Reshape "
            "your data with X[:, None] or X.to_frame() if it is a single column."
        )
    is_frame = checks.column_names(X) is not None
    return list(X.to_delayed() if is_frame else X.rechunk({1: -1}).to_delayed().flat)


def by_chunk(indices: Integers, lengths: Any) -> list[Integers]:
    """Ascending rows of the whole as rows of each chunk."""
    starts = np.cumsum(lengths) - lengths
    parts = np.split(indices, indices.searchsorted(starts[1:]))
    return [part - start for part, start in zip(parts, starts, strict=True)]


def with_weights(blocks: list[Lazy], sample_weight: Any) -> list[tuple[Lazy, Any]]:
    if sample_weight is None or (not is_dask(sample_weight) and np.ndim(sample_weight) == 0):
        return [(block, sample_weight) for block in blocks]
    weights = _weights_in_chunks(sample_weight, tuple(fetch(each(len, blocks))))
    return list(zip(blocks, weights, strict=True))


def without_rows(X: Any) -> Any:
    """Something in memory with the columns of `X`, for scikit-learn to take note of."""
    names = checks.column_names(X)
    return np.empty((0, X.shape[1])) if names is None else pd.DataFrame(columns=names)


def _weights_in_chunks(sample_weight: Any, lengths: tuple[int, ...]) -> list[Lazy]:
    if hasattr(sample_weight, "to_dask_array"):
        # That method fails where Dask's optimiser joins partitions, as it does for Parquet.
        parts = each(checks.as_floats, sample_weight.to_delayed(), what="sample_weight")
        weights = as_array(parts, fetch(each(len, parts)), float, *sample_weight.shape[1:])
    elif is_dask(sample_weight):
        is_known = not np.isnan(sample_weight.shape).any()
        weights = sample_weight if is_known else sample_weight.copy().compute_chunk_sizes()
    else:
        weights = da.from_array(checks.as_floats(sample_weight, "sample_weight"))
    if weights.shape != (sum(lengths),):
        raise InputError(
            f"sample_weight has shape {weights.shape}; it needs one value for each of the "
            f"{sum(lengths)} rows."
        )
    return as_parts(weights, lengths)


def _read(pair: tuple[Any, Any], names: Names, read: Reader) -> Chunk:
    block, weights = pair
    points = read(block, names)
    if weights is not None:
        weights = checks.as_floats(weights, "sample_weight")
        weights = np.full(len(points), weights) if weights.ndim == 0 else weights
        if weights.any():
            checks.as_masses(weights, len(points))
    return Chunk(read_only(points), weights)


def _join(run: list[Chunk]) -> Chunk:
    points, weights = zip(*run, strict=True)
    joined_weights = None if weights[0] is None else np.concatenate(weights)
    return Chunk(read_only(np.concatenate(points)), joined_weights)


def _read_again(
    pair: tuple[Any, Any], n_rows: int, sample: Chunk, names: Names, read: Reader
) -> Chunk:
    chunk = _read(pair, names, read)
    again: Any = zip(_sample(chunk), sample, strict=True)
    if len(chunk.points) != n_rows or not all(
        old is None or np.allclose(new, old, rtol=1e-12, atol=0, equal_nan=True)
        for new, old in again
    ):
        raise InputError(
            "The data gave other rows, or another order, when it was computed again, as it may "
            "after a shuffle or a merge. Call .persist() on it, and use the result."
        )
    return chunk


def _survey(pair: tuple[Any, Any], names: Names, read: Reader) -> _Survey | InputError:
    try:
        points, weights = chunk = _read(pair, names, read)
    except InputError as error:  # only the client knows where this chunk starts
        return error
    return _Survey(len(points), _sample(chunk), 1.0 if weights is None else weights.max(initial=0))


def _sample(chunk: Chunk) -> Chunk:
    points, weights = chunk
    n_rows = len(points)
    rows = np.random.default_rng(0).choice(n_rows, min(n_rows, SAMPLE_ROWS), replace=False)
    return Chunk(points[rows], None if weights is None else weights[rows])


def _counted_from(first_row: int, error: InputError) -> InputError:
    row = r"(?<=in row )\d+(?=, column |\.$)"
    return InputError(re.sub(row, lambda found: str(int(found[0]) + first_row), str(error)))
