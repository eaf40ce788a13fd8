"""Pictures of clusters in their box. No window is opened and pyplot's state is left alone."""

from periclust.plot.canvas import save
from periclust.plot.choices import knee, scores, sweep
from periclust.plot.condensed import hierarchy
from periclust.plot.figure import clusters
from periclust.plot.thinning import reduction
from periclust.plot.timeline import history

__all__ = ["clusters", "hierarchy", "history", "knee", "reduction", "save", "scores", "sweep"]
