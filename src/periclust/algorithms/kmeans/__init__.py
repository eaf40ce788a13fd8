"""k-means with true periodic means. `lloyd.run` is the outline of the iteration."""
