"""Two-step data reduction. `fitting.reduce` is the outline: group by density, then thin."""
