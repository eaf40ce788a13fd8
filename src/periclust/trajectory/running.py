"""The loop over frames."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.geometry.particle_types import types_in
from periclust.io.destinations import whole_file
from periclust.io.simulation.snapshot import Units
from periclust.io.table import Table
from periclust.runtime.progress import report, reporting_to
from periclust.trajectory.clustering import Clustered, Eps, as_names, cluster_frame
from periclust.trajectory.exporting import Exports
from periclust.trajectory.folders import FRAMES, PICTURE, PICTURE_MARK, XYZ, ResultFolder
from periclust.trajectory.frame import Frame, Wanted
from periclust.trajectory.recording import Recorder
from periclust.trajectory.sources import as_frames
from periclust.trajectory.tracks import KINDS, Step, Tracker


class Summary(NamedTuple):
    """What a `run` found.

    Attributes
    ----------
    n_frames : int
        How many frames were clustered.
    last : Step
        The last of them.
    size_counts : dict
        How many clusters of each size all frames hold together.
    event_counts : dict
        How many events there were of each kind.

    Examples
    --------
    >>> import tempfile
    >>> frames = [([[0.25], [9.5]], 10), ([[0.25], [9.5]], 12)]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     run(frames, 1, folder, plot=False).event_counts
    {'death': 0, 'merge': 0, 'birth': 0, 'split': 1}
    """

    n_frames: int
    last: Step
    size_counts: dict[int, int]
    event_counts: dict[str, int]


def follow(
    frames: Any,
    eps: Eps = None,
    *,
    by: str | None = None,
    radius: str | None = None,
    gap: int = 0,
    client: Any = None,
    **options: Any,
) -> Iterator[Step]:
    """Cluster each frame, and follow the clusters.

    Parameters
    ----------
    frames : iterable
        What `read` returns, an MDAnalysis Universe or AtomGroup, or any iterable of
        `(positions, box)`, `Frame` or `ase.Atoms`.
    eps : float or mapping, optional
        The distance within which atoms are linked, or one for each pair of types, as in
        `cluster_frame`.
    by : "residue" or "molecule", optional
        Keep each of these in one cluster, and count sizes in them.
    radius : str, optional
        The column of the radii to link by.
    gap : int, default=0
        The frames for which a track may vanish and still go on.
    client : distributed.Client, optional
        Its workers share the frames.
    **options
        Those of `cluster_frame`. `mean` and `sum` name any column of the source.

    Returns
    -------
    steps : iterator of Step
        One for each frame, made when it is asked for.

    Examples
    --------
    >>> frames = [([[0.25], [9.5]], 10), ([[0.25], [9.5]], 12)]
    >>> [step.events for step in follow(frames, eps=1)]
    [[], [Event(kind='split', track=1, other=0, size=1)]]
    """
    types = tuple(types_in(eps)) if isinstance(eps, Mapping) else ()
    values = as_names(options.get("mean")) + as_names(options.get("sum"))
    bonds, system = (bool(options.get(name)) for name in ("bonds", "assemble"))
    frames = as_frames(frames, Wanted(by, types, radius, bonds, values, system))
    cluster = partial(_cluster_silently, eps=eps, **options)
    if client is None:
        return map(Tracker(gap).follow, map(cluster, frames))
    from periclust.distributed.cluster import map_in_order

    return map(Tracker(gap).follow, map_in_order(client, cluster, frames))


def _cluster_silently(frame: Frame, **options: Any) -> Clustered:
    with reporting_to(lambda *_: None):  # progress is counted in frames
        return cluster_frame(frame, **options)


def run(
    frames: Any,
    eps: Eps,
    output: str | PathLike[str],
    *,
    xyz: bool = False,
    plot: bool = True,
    write: str | PathLike[str] | None = None,
    index: str | PathLike[str] | None = None,
    **options: Any,
) -> Summary:
    """`follow`, with the results streamed into a folder.

    Parameters
    ----------
    frames : iterable
        As in `follow`.
    eps : float, mapping or None
        The distance within which atoms are linked, or one for each pair of types, as in
        `cluster_frame`.
    output : path
        Earlier results there are replaced only by a run that reaches its end, other files never.
    xyz : bool, default=False
        Whether to add the clustered atoms of every frame, unwrapped.
    plot : bool, default=True
        Whether to add a picture of the run.
    write : path, optional
        A trajectory of all atoms with whole clusters and molecules: .extxyz, .gro, .xtc or
        .lammpstrj.
    index : path, optional
        A .ndx file with a group for each cluster of the last frame.
    **options
        Those of `follow` and `cluster_frame`.

    Returns
    -------
    summary : Summary
        The counts of frames, sizes and events, and the last step.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     run([([[0.25], [9.5], [5.0]], 10)], 1, folder, plot=False).size_counts
    {1: 1, 2: 1}
    """
    if options.get("center") and not (write or xyz):
        raise InputError("--center moves the atoms of --write or --xyz; give one of those")
    is_new = False
    try:
        is_new = not Path(output).exists()
        inputs = getattr(frames, "paths", ())
        results = ResultFolder(Path(output), xyz, plot, inputs)
        exports = Exports(write, index, inputs)
        if write and Path(write).resolve() == Path(output, XYZ).resolve():
            raise InputError(f"cannot write {write}: that name is kept for --xyz")
        steps = follow(frames, eps, unwrap=xyz, assemble=bool(write), **options)
        with exports.of(steps) as steps:
            if (first := next(steps, None)) is None:
                raise InputError("There are no frames.")
            with results.opened() as folder:
                return _record(first, steps, folder, plot)
    except OSError as error:
        raise InputError(f"cannot write in {output}: {error.strerror or error}") from error
    finally:
        if is_new:  # a run that is refused leaves no empty folder
            with suppress(OSError):
                Path(output).rmdir()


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
            recorder.write_tracks()
    written = recorder.written
    events = {kind: written.event_counts[index] for index, kind in enumerate(KINDS)}
    summary = Summary(written.n_frames, last, dict(sorted(written.size_counts.items())), events)
    if plot:
        report("Drawing", 1)
        radii = {size: written.radius_sums[size] / n for size, n in written.radius_counts.items()}
        _draw(folder, summary, radii, last.clusters.units)
    return summary


def _draw(folder: Path, summary: Summary, radii: dict[int, float], units: Units) -> None:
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
        radii=[radii.get(size, np.nan) for size in summary.size_counts],
        time_label=time_label if has_times else "frame",
        members=units.members,
    )
    with whole_file(folder / PICTURE) as draft:
        figure.savefig(draft, dpi=150, bbox_inches="tight", metadata={"Software": PICTURE_MARK})
