"""The files of a run, and how they take the place of an earlier run's and of no others."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from periclust.errors import InputError
from periclust.io.destinations import check_destination

CLUSTERS, EVENTS, FRAMES, SIZES = "clusters.csv", "events.csv", "frames.csv", "sizes.csv"
TRACKS, PICTURE, XYZ = "tracks.csv", "history.png", "unwrapped.xyz"
PICTURE_MARK = "periclust trajectory"

_UNFINISHED = "unfinished"
# How each file starts if a run wrote it.
_MARKS = {
    CLUSTERS: "frame,time,cluster,track,",
    EVENTS: "frame,time,event,track,",
    FRAMES: "frame,time,atoms,noise,",
    SIZES: "size,count,per_frame",
    TRACKS: "track,first_frame,last_frame,",
    PICTURE: rf"(?s)\x89PNG.*Software\0{PICTURE_MARK}",
    XYZ: r'\d+\nLattice="[^"]*" Origin="[^"]*" pbc="[^"]*" Time=\S+ Properties=\S+:track:I:1\b',
}
_MARK_BYTES = 1024


class ResultFolder:
    """Refuses, before any work is done, to write over an input or a file of the user's."""

    def __init__(self, output: Path, xyz: bool, plot: bool, inputs: Sequence[Path]) -> None:
        self._output, self._inputs = output, inputs
        self._names = [CLUSTERS, EVENTS, FRAMES, SIZES, TRACKS, *[PICTURE] * plot, *[XYZ] * xyz]
        output.mkdir(parents=True, exist_ok=True)
        for name in self._names:
            check_destination(output / name, [name])
            for path in filter(Path.exists, (output / name, output / _UNFINISHED / name)):
                if self._is_input(path):
                    raise InputError(f"cannot write {path}: it is the input")
                if path.stat().st_size and not _has_mark(path):
                    raise InputError(
                        f"cannot write {path}: it is not the result of a run, and would be lost; "
                        "move it, or choose another folder"
                    )

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Give the folder to stream into: a subfolder, if there are results that must stay."""
        draft = self._output / _UNFINISHED
        for path in self._results_in(draft):
            path.unlink()
        try:
            if not self._results_in(self._output):
                yield self._output
                return
            draft.mkdir(exist_ok=True)
            yield draft
            try:
                self._move_in(draft)
            except KeyboardInterrupt:  # too late to stop: two runs must not be mixed
                self._move_in(draft)
                raise
        finally:
            with suppress(OSError):
                draft.rmdir()

    def _move_in(self, draft: Path) -> None:
        for path in self._results_in(self._output):
            if path.name not in self._names:
                path.unlink()
        for name in self._names:
            with suppress(FileNotFoundError):
                (draft / name).replace(self._output / name)

    def _results_in(self, folder: Path) -> list[Path]:
        paths = filter(Path.is_file, (folder / name for name in _MARKS))
        return [path for path in paths if _has_mark(path) and not self._is_input(path)]

    def _is_input(self, path: Path) -> bool:
        return any(map(path.samefile, self._inputs))


def _has_mark(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(_MARKS[path.name].encode(), file.read(_MARK_BYTES)))
    return False
