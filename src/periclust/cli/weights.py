"""Catches masses that are given where a method counts rows."""

import re

from periclust.errors import InputError
from periclust.io.points import Points

_ADVICE = "--weight counts rows; --mass weighs centres and shapes, and leaves membership alone"


def check_counts(
    points: Points, name: str | None, min_samples: int | None = None, min_size: int | None = None
) -> list[str]:
    """Refuse weights that defeat friends-of-friends or a least size. Others may get a note."""
    if name is None or (weights := points.weights) is None:
        return []
    positive = weights[weights > 0]
    if min_samples == 1 and (positive < 1).any():
        raise InputError(
            f"with --min-samples 1, rows whose {name!r} is below 1 could be noise. {_ADVICE}"
        )
    if min_size is not None and 1 < min_size <= positive.min(initial=float("inf")):
        raise InputError(
            f"every row's {name!r} is enough to pass --min-cluster-size alone. {_ADVICE}"
        )
    if re.search("(?i)mass", name) or (weights % 1).any():
        return [f"The clusters depend on the unit of {name!r}. {_ADVICE}."]
    return []
