"""The tree, the walk over it, and union-find."""
