"""Choosing parameters from the data: eps by how long clusters last, and k by the silhouette."""
