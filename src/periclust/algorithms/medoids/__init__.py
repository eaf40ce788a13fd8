"""k-medoids by FasterPAM. `fitting.fit` is the outline."""
