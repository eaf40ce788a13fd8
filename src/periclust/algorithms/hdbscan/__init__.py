"""Exact HDBSCAN: a spanning tree, the hierarchy of clusters in it, and a choice among them."""
