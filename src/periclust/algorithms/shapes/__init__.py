"""Each cluster whole, with its centre and size. `describing.measure` is the outline."""

from periclust.algorithms.shapes.connecting import connected
from periclust.algorithms.shapes.describing import describe, unwrap
from periclust.algorithms.shapes.table import Shapes

__all__ = ["Shapes", "connected", "describe", "unwrap"]
