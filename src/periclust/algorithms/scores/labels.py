"""Labels of any type as numbers from 0."""

from typing import Any

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Integers


def as_codes(labels: Any, what: str, n_rows: int | None = None) -> tuple[Integers, Integers]:
    """Each row's place among the sorted distinct labels, and the size of each of those."""
    array = np.asarray(labels)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not len(array):
        raise InputError(f"{what} must hold one label per row, but has the shape {array.shape}.")
    if n_rows not in (None, len(array)):
        raise InputError(f"{what} has {len(array):,} labels for {n_rows:,} rows.")
    if array.dtype.kind in "iub" and int(array.max()) - int(array.min()) <= 2 * len(array):
        numbers = array.astype(np.intp)  # the usual labels need no sorting
        offsets = numbers - numbers[array.argmin()]
        sizes = np.bincount(offsets)
        return (np.cumsum(sizes > 0) - 1)[offsets], sizes[sizes > 0]
    try:
        if (is_missing := array != array).any():
            raise InputError(f"{what} has no label (NaN) in row {is_missing.argmax()}.")
        if array.dtype.kind in "OU":  # looking text up is many times faster than sorting it
            texts = array.tolist()
            code_of = {text: code for code, text in enumerate(sorted(set(texts)))}
            codes = np.fromiter(map(code_of.__getitem__, texts), np.intp, len(texts))
            return codes, np.bincount(codes)
        _, codes, sizes = np.unique(array, return_inverse=True, return_counts=True)
    except TypeError:
        raise InputError(f"{what} has missing labels, or mixes numbers with text.") from None
    return codes, sizes
