"""The per-cluster table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

from periclust.runtime.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Shapes:
    """One entry per cluster, by rising label. What percolation leaves undefined is NaN."""

    label: Integers
    size: Integers
    weight: Floats
    center: Floats  # inside the box
    radius_of_gyration: Floats
    gyration_tensor: Floats
    percolation: Integers | Floats  # independent directions without end; NaN if not measured
    names: Sequence[Any] | None = None  # of the columns

    def __len__(self) -> int:
        return len(self.label)

    def columns(self) -> dict[str, Any]:
        """The table as flat arrays by name, with the upper triangle of each tensor."""
        axes = range(self.center.shape[1])
        names = self.names or ("xyz" if len(axes) <= 3 else axes)
        if len(set(map(str, names))) < len(names):
            names = axes
        return {
            "cluster": self.label,
            "size": self.size,
            "percolation": self.percolation,
            "weight": self.weight,
            **{f"center_{names[axis]}": self.center[:, axis] for axis in axes},
            "radius_of_gyration": self.radius_of_gyration,
            **{
                f"gyration_{names[one]}_{names[other]}": self.gyration_tensor[:, one, other]
                for one, other in combinations_with_replacement(axes, 2)
            },
        }

    def to_frame(self) -> Any:
        """`columns()` as a pandas data frame."""
        import pandas

        return pandas.DataFrame(self.columns())
