"""Choosing parameters from the data: eps by the k-distance curve, and k by the silhouette."""
