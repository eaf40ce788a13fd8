"""The `random_state` argument."""

from numbers import Integral
from typing import Any

import numpy as np

from periclust.errors import InputError


def as_generator(random_state: Any) -> np.random.Generator:
    if random_state is None:  # as in scikit-learn, numpy.random.seed then decides
        random_state = np.random.randint(2**31 - 1)  # noqa: NPY002
    is_seed = isinstance(random_state, Integral) and int(random_state) >= 0
    if not is_seed and not isinstance(random_state, np.random.RandomState | np.random.Generator):
        raise InputError(
            "random_state must be None, an integer of at least 0 or one of NumPy's generators, "
            f"not {random_state!r}."
        )
    return np.random.default_rng(random_state)
