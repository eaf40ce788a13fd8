"""Exact DBSCAN. `on_tree.OnTree.cluster` is the outline of the algorithm."""

from periclust.algorithms.dbscan.fitting import dbscan

__all__ = ["dbscan"]
