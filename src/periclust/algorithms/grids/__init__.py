"""Connected cells of a grid, and their shapes."""
