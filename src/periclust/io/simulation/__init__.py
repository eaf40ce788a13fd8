"""Simulation files, read as their own programs mean them.

`formats` is the table of readers, `series` takes frames from files, and `read_frame` gives one
frame as columns.
"""

from periclust.io.simulation.columns import FrameColumns, read_frame
from periclust.io.simulation.formats import is_simulation

__all__ = ["FrameColumns", "is_simulation", "read_frame"]
