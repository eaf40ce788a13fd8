"""Bezdek's fuzzy c-means with periodic distances and means. `fitting.fit` is the outline."""
