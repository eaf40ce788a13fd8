"""The few shapes of Dask graph that the algorithms are made of."""

import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, cast

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Lazy: TypeAlias = Any  # a Dask `Delayed`

_FAN_IN = 16


def each(function: Callable[..., Any], *parts: Iterable[Any], **shared: Any) -> list[Lazy]:
    """One task for each set of parts. The `shared` arguments enter the graph once."""
    shared = {name: dask.delayed(value, traverse=False) for name, value in shared.items()}
    task = dask.delayed(function, pure=False)
    return [task(*arguments, **shared) for arguments in zip(*parts, strict=True)]


def keep(parts: Sequence[Lazy]) -> list[Lazy]:
    """Start the tasks, and leave their results with the workers."""
    return list(dask.persist(*parts))


def fetch(parts: Sequence[Lazy]) -> list[Any]:
    return list(dask.compute(*parts))


def fold(combine: Callable[[list[Any]], Any], parts: Sequence[Lazy]) -> Any:
    """Combine results among the workers, in an order that no timing can change, and fetch one."""
    while len(parts) > 1:
        parts = each(combine, [parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN)])
    return fetch(parts)[0]


def as_array(
    parts: Sequence[Lazy], lengths: Sequence[int], dtype: Any, *widths: int
) -> NDArray[Any]:
    pairs = zip(parts, lengths, strict=True)
    blocks = [da.from_delayed(part, (int(n), *widths), dtype) for part, n in pairs]
    return cast(NDArray[Any], da.concatenate(blocks))  # it stands in for one


def cut_into(vector: Any, lengths: Sequence[int]) -> Any:
    """A Dask vector in chunks of these lengths. Dask itself drops empty ones."""
    return vector.rechunk({0: tuple(n for n in lengths if n) or (0,)})


def as_parts(vector: Any, lengths: Sequence[int]) -> list[Lazy]:
    """A Dask vector in parts of these lengths, empty ones too."""
    filled = iter(cut_into(vector, lengths).to_delayed().flat)
    return [next(filled) if n else np.empty((0, *vector.shape[1:]), vector.dtype) for n in lengths]


def exchange(outboxes: Sequence[Lazy], n_receivers: int) -> list[Lazy]:
    """Turn each sender's `{receiver: parcel}` into each receiver's `{sender: parcel}`, in order.

    This is Dask's shuffle, on a frame with a row for each parcel rather than for each point.
    """
    frames = each(_pack, outboxes, range(len(outboxes)))
    post = dd.from_delayed(frames, _pack({}, 0), verify_meta=False)
    delivered = post.set_index("receiver", divisions=list(range(n_receivers + 1)))
    return each(_unpack, delivered.to_delayed())


def _pack(outbox: Mapping[int, Any], sender: int) -> Any:
    parcels = pa.array([pickle.dumps(parcel, 5) for parcel in outbox.values()], pa.large_binary())
    receivers = pd.array(list(outbox), "int64")
    return pd.DataFrame(
        {"receiver": receivers, "sender": sender, "parcel": pd.arrays.ArrowExtensionArray(parcels)}
    )


def _unpack(frame: Any) -> dict[int, Any]:
    parcels = dict(zip(frame["sender"].tolist(), frame["parcel"], strict=True))
    return {sender: pickle.loads(parcels.pop(sender)) for sender in sorted(parcels)}
