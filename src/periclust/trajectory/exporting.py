"""The files of a run that other programs read. Each appears only if the run reaches its end."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from periclust.geometry.box import as_box
from periclust.io.destinations import check_destination, whole_file
from periclust.io.simulation.elements import UNKNOWN
from periclust.io.simulation.writing import FRAME_FORMATS, Picture, frame_writer, write_index
from periclust.runtime.arrays import Integers
from periclust.trajectory.clustering import Clustered
from periclust.trajectory.frame import Frame
from periclust.trajectory.tracks import Step


class Exports:
    def __init__(self, frames: Any, index: Any, inputs: Sequence[Path]) -> None:
        self._frames, self._index = (path and Path(path) for path in (frames, index))
        for path, formats in (self._frames, FRAME_FORMATS), (self._index, [".ndx"]):
            for source in (None, *inputs) if path else ():
                check_destination(path, formats, source)

    @contextmanager
    def of(self, steps: Iterator[Step]) -> Iterator[Iterator[Step]]:
        """The same steps, which are written as they pass."""

        def passing() -> Iterator[Step]:
            for step in steps:
                if write is not None:
                    assert step.clusters.system is not None
                    write(picture_of(step, *step.clusters.system))
                last[:] = [step.clusters]
                yield step._replace(clusters=step.clusters._replace(system=None))

        last: list[Any] = []
        with ExitStack() as files:
            draft = self._frames and files.enter_context(whole_file(self._frames))
            write = files.enter_context(frame_writer(draft)) if draft else None
            yield passing()
            if self._index:
                with whole_file(self._index) as draft:
                    write_index(draft, _index_numbers(last[0]), last[0].labels)


def picture_of(step: Step, frame: Frame, labels: Integers) -> Picture:
    clusters = step.clusters
    names = np.full(len(labels), UNKNOWN) if frame.names is None else np.asarray(frame.names, str)
    return Picture(
        frame.positions,
        as_box(frame.box),
        clusters.time,
        int(clusters.time) if clusters.units.time == "steps" else clusters.number,
        _numbers(frame.ids, len(labels)),
        names,
        names if frame.elements is None else np.asarray(frame.elements, str),
        labels,
        np.append(step.tracks, -1)[labels],
        dict(frame.values or {}),
    )


def _index_numbers(clusters: Clustered) -> Integers:
    """GROMACS counts the atoms of a file, whatever their ids."""
    ids = _numbers(clusters.ids, len(clusters.labels))
    if clusters.system is None or clusters.system.frame.ids is None:
        return ids
    written = _numbers(clusters.system.frame.ids, len(clusters.system.labels))
    order = written.argsort()
    return order[written.searchsorted(ids, sorter=order)] + 1


def _numbers(ids: Any, n_atoms: int) -> Integers:
    has_numbers = ids is not None and np.asarray(ids).dtype.kind in "iu"
    return np.asarray(ids) if has_numbers else np.arange(1, n_atoms + 1)
