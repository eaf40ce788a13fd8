"""Clusters in every frame of a simulation, followed through time.

`read` gives frames, `cluster_frame` clusters one, and a `Tracker` follows the results in order.
`follow` joins the last two, and `run` also writes the results to a folder.
"""

from periclust.trajectory.clustering import Clustered, cluster_frame
from periclust.trajectory.frame import Frame
from periclust.trajectory.reading import read
from periclust.trajectory.running import Summary, follow, run
from periclust.trajectory.tracks import Event, Step, Tracker

__all__ = [
    "Clustered",
    "Event",
    "Frame",
    "Step",
    "Summary",
    "Tracker",
    "cluster_frame",
    "follow",
    "read",
    "run",
]
