"""Names for the kinds of array that kernels take."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
# Kernels treat elements of every integer type as plain ints.
Integers: TypeAlias = NDArray[Any]

# Once it has freed a block of this size, glibc reuses smaller ones instead of mapping fresh pages,
# which can take a quarter of a fit's time.
np.empty(31 << 20, np.uint8)


def read_only(array: NDArray[T]) -> NDArray[T]:
    """A view that cannot be written. Numba would compile anew for each kind of input otherwise."""
    view = array.view()
    view.flags.writeable = False
    return view
