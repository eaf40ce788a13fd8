"""The methods, as plain functions beside their kernels."""

# Imported from deep in a chain of imports, Numba has been seen to take 0.15 s longer to load.
import numba  # noqa: F401
