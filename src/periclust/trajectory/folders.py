"""The files of a run, and how they take the place of an earlier run's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from periclust.io.write import check_destination

CLUSTERS, EVENTS, FRAMES, SIZES = "clusters.csv", "events.csv", "frames.csv", "sizes.csv"
PICTURE, XYZ = "history.png", "unwrapped.xyz"

_UNFINISHED = "unfinished"


def written_paths(output: Path, xyz: bool) -> list[Path]:
    """All that a run may write over."""
    return [folder / name for folder in (output, output / _UNFINISHED) for name in _names(xyz)]


@contextmanager
def result_folder(output: Path, xyz: bool) -> Iterator[Path]:
    """Give the folder to stream into: a subfolder, if `output` holds results that must stay."""
    output.mkdir(parents=True, exist_ok=True)
    names = _names(xyz)
    for name in names:
        check_destination(output / name, [name])
    if not any((output / name).exists() for name in names):
        yield output
        return
    (draft := output / _UNFINISHED).mkdir(exist_ok=True)
    try:
        yield draft
        if not (draft / PICTURE).exists():
            (output / PICTURE).unlink(missing_ok=True)  # it shows the earlier run
        try:
            _move(names, draft, output)
        except KeyboardInterrupt:  # too late to stop: two runs must not be mixed
            _move(names, draft, output)
            raise
    finally:
        with suppress(OSError):
            draft.rmdir()


def _names(xyz: bool) -> list[str]:
    return [CLUSTERS, EVENTS, FRAMES, SIZES, PICTURE, *[XYZ] * xyz]


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        with suppress(FileNotFoundError):
            (source / name).replace(target / name)
