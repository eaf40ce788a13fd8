"""k-means with true periodic means. `lloyd.run` is the outline of the iteration."""

from periclust.algorithms.kmeans.fitting import fit

__all__ = ["fit"]
