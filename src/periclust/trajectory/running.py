"""The loop over frames."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.io.simulation.snapshot import Units
from periclust.io.table import Table
from periclust.io.write import whole_file
from periclust.runtime.progress import report, reporting_to
from periclust.trajectory.clustering import Clustered, cluster_frame
from periclust.trajectory.folders import FRAMES, PICTURE, PICTURE_MARK, ResultFolder
from periclust.trajectory.frame import Frame, as_frames
from periclust.trajectory.recording import Recorder
from periclust.trajectory.tracks import KINDS, Step, Tracker


class Summary(NamedTuple):
    n_frames: int
    last: Step
    size_counts: dict[int, int]  # how many clusters of each size all frames hold together
    event_counts: dict[str, int]


def follow(frames: Any, eps: float, *, client: Any = None, **options: Any) -> Iterator[Step]:
    """Cluster each frame, with the options of `cluster_frame`, and follow the clusters.

    `frames` is what `read` returns, an MDAnalysis Universe or AtomGroup, or any iterable of
    `(positions, box)`, `Frame` or `ase.Atoms`. The workers of a Dask `client` share the frames.

    Examples
    --------
    >>> frames = [([[0.25], [9.5]], 10), ([[0.25], [9.5]], 12)]
    >>> [step.events for step in follow(frames, eps=1)]
    [[], [Event(kind='split', track=1, other=0, size=1)]]
    """
    cluster = partial(_cluster_silently, eps=eps, **options)
    if client is None:
        return map(Tracker().follow, map(cluster, as_frames(frames)))
    from periclust.distributed.cluster import map_in_order

    return map(Tracker().follow, map_in_order(client, cluster, as_frames(frames)))


def _cluster_silently(frame: Frame, **options: Any) -> Clustered:
    with reporting_to(lambda *_: None):  # progress is counted in frames
        return cluster_frame(frame, **options)


def run(
    frames: Any,
    eps: float,
    output: str | PathLike[str],
    *,
    xyz: bool = False,
    plot: bool = True,
    **options: Any,
) -> Summary:
    """`follow`, with the results streamed into the folder `output`.

    `xyz` adds every frame with its labels and unwrapped positions, and `plot` a picture of the run.
    Earlier results there are replaced only by a run that reaches its end, and other files never.
    """
    try:
        results = ResultFolder(Path(output), xyz, plot, getattr(frames, "paths", ()))
        steps = follow(frames, eps, unwrap=xyz, **options)
        if (first := next(steps, None)) is None:
            raise InputError("There are no frames.")
        with results.opened() as folder:
            return _record(first, steps, folder, plot)
    except OSError as error:
        raise InputError(f"cannot write in {output}: {error.strerror or error}") from error


def _record(first: Step, others: Iterable[Step], folder: Path, plot: bool) -> Summary:
    last = first
    with Table() as workspace:
        recorder = Recorder(folder, workspace)
        try:
            for last in chain([first], others):
                recorder.add(last)
        except InputError as error:
            kept = f"Results up to frame {last.clusters.number} are in {folder}."
            raise InputError(f"{str(error).rstrip('.')}. {kept}") from error
        finally:
            recorder.flush()
            recorder.write_sizes()
    written = recorder.written
    events = {kind: written.event_counts[index] for index, kind in enumerate(KINDS)}
    summary = Summary(written.n_frames, last, dict(sorted(written.size_counts.items())), events)
    if plot:
        report("Drawing", 1)
        _draw(folder, summary, last.clusters.units)
    return summary


def _draw(folder: Path, summary: Summary, units: Units) -> None:
    from periclust import plot

    frames = np.genfromtxt(folder / FRAMES, delimiter=",", names=True, ndmin=1)
    # Times may be absent, or start again in a later file.
    has_times = (np.diff(frames["time"]) > 0).all() and (frames["time"] != frames["frame"]).any()
    time_label = f"time ({units.time})" if units.time else "time"
    figure = plot.history(
        frames["time" if has_times else "frame"],
        frames["clusters"],
        frames["largest"],
        list(summary.size_counts),
        [count / summary.n_frames for count in summary.size_counts.values()],
        time_label=time_label if has_times else "frame",
        members=units.members,
    )
    with whole_file(folder / PICTURE) as draft:
        figure.savefig(draft, dpi=150, bbox_inches="tight", metadata={"Software": PICTURE_MARK})
