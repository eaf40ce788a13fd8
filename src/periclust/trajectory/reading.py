"""`read`: frames from files, one at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

from periclust.errors import InputError
from periclust.runtime.progress import report
from periclust.trajectory import lammps, mdanalysis, xyz
from periclust.trajectory.atoms import Atoms, Topology
from periclust.trajectory.frame import Frame
from periclust.trajectory.libraries import MissingExtra
from periclust.trajectory.selecting import Selector
from periclust.trajectory.snapshot import Entries, Entry, open_text

_READERS: dict[str, Callable[[Path], Entries]] = {
    ".gro": mdanalysis.gro_entries,
    ".pdb": mdanalysis.pdb_entries,
    ".xtc": partial(mdanalysis.xdr_entries, "XTC"),
    ".trr": partial(mdanalysis.xdr_entries, "TRR"),
    ".xyz": xyz.entries,
    ".extxyz": xyz.entries,
}
_COORDINATES_ONLY = (".xtc", ".trr", ".dcd")


def read(
    *files: str | PathLike[str],
    select: str | None = None,
    frames: slice | None = None,
    by: str | None = None,
    masses: str | Mapping[str, float] = "file",
    same_order: bool = False,
) -> Iterator[Frame]:
    """The frames of GRO, XTC, TRR, DCD, PDB, LAMMPS dump or extended XYZ files.

    Parameters
    ----------
    files
        Read one after another. A first file of another format than the second is the topology.
    select : str, optional
        In MDAnalysis's selection language. One by position is made again in each frame.
    frames : slice, optional
        Frames count from 0 through all the files.
    by : "residue" or "molecule", optional
        Keep each of these in one cluster, and count sizes in them.
    masses : "file", "equal", "guess" or a mapping from names or types
        "file" takes the file's masses, or else those of its elements, or else equal ones.
    same_order : bool
        Vouch that a dump without ids lists its atoms in the same order in every frame.
    """
    paths, frames = [Path(file) for file in files], frames or slice(None)
    if not paths:
        raise InputError("Give at least one file to read.")
    for path in paths:
        if not path.is_file():
            cause = "it is not a file" if path.exists() else "there is no such file"
            raise InputError(f"cannot read {path}: {cause}")
    if frames.step is not None and frames.step < 1:
        raise InputError(f"The step between frames must be at least 1, not {frames.step}.")
    return _frames(paths, frames, Selector(select, by, masses), same_order)


def _frames(
    paths: list[Path], frames: slice, selector: Selector, same_order: bool
) -> Iterator[Frame]:
    topology: Atoms | None = None
    formats = [_suffix(path) for path in paths]
    if formats[1:] and formats[0] not in (formats[1], *_COORDINATES_ONLY, ""):
        with _blaming(str(paths[0])):
            topology = _topology(paths.pop(0))
    is_counted = min(frames.start or 0, frames.stop or 0) < 0
    wanted = range(sum(1 for _ in _entries(paths)) if is_counted else 1 << 62)[frames]

    n_given = n_seen = 0
    for number, path, entry in _entries(paths):
        n_seen += 1
        if number in wanted:
            with _blaming(f"frame {number} of {path}"):
                if (snapshot := entry.load()) is None:
                    continue
                if n_given and not (snapshot.is_ordered or same_order):
                    raise InputError(
                        "without an id column, atoms cannot be followed. If their order never "
                        "changes, say so with --same-order"
                    )
                if not (topology or snapshot.atoms):
                    topology = Topology(path)
                atoms = topology or snapshot.atoms
                assert atoms is not None
                frame = selector.frame(snapshot, atoms, number)
            n_given += 1
            yield frame
        if n_given and number >= wanted[-1]:  # what follows may be cut short, and is not needed
            return
    if not n_given:
        raise InputError(f"No frame to read: {', '.join(map(str, paths))} has {n_seen:,} in all.")


def _entries(paths: list[Path]) -> Iterator[tuple[int, Path, Entry]]:
    number = 0
    for index, path in enumerate(paths):
        entries = _open(path)
        while True:
            with _blaming(f"frame {number} of {path}"):
                if (entry := next(entries, None)) is None:
                    break
            report(f"Frame {number:,}", (index + entry.share_read) / len(paths))
            yield number, path, entry
            number += 1


def _open(path: Path) -> Entries:
    suffix = _suffix(path)
    yield from _READERS.get(suffix, mdanalysis.other_entries if suffix else lammps.entries)(path)


def _suffix(path: Path) -> str:
    """The extension under any compression, or nothing for a dump, which may have any name."""
    with _blaming(str(path)), open_text(path) as file:
        if not (start := file.read(5)):
            raise InputError("the file is empty")
    if start == "ITEM:":
        return ""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix or "."


def _topology(path: Path) -> Atoms:
    if _READERS.get(_suffix(path)) is not xyz.entries:
        return Topology(path)
    snapshot = next(xyz.entries(path)).load()
    assert snapshot is not None
    assert snapshot.atoms is not None
    return snapshot.atoms


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except (MissingExtra, MemoryError):
        raise
    except Exception as error:  # on a bad file, the readers raise nearly every kind
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"cannot read {place}: {cause}") from error
