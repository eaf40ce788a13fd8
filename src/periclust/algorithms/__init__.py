"""The methods, as plain functions beside their kernels."""
