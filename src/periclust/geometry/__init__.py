"""Boxes, distances and the checks that turn user input into clean arrays."""
