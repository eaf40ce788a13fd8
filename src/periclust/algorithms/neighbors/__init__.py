"""The public neighbour search."""
