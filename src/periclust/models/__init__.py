"""Fitted models in a form that lasts, and their files. Nothing here imports scikit-learn."""
