"""Thin scikit-learn classes over the algorithms."""
