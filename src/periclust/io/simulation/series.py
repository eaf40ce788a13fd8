"""Frames from files, one at a time, with the atoms of a topology if there is one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

from periclust.errors import InputError
from periclust.io.simulation import gadget
from periclust.io.simulation.atoms import Atoms, Columns
from periclust.io.simulation.formats import Format, format_of
from periclust.io.simulation.libraries import MissingExtra, cause_of
from periclust.io.simulation.snapshot import Entry, Snapshot
from periclust.io.simulation.topology import described_by, parse_file
from periclust.runtime.progress import report


def existing(files: Sequence[str | PathLike[str]]) -> list[Path]:
    if not files:
        raise InputError("Give at least one file to read.")
    for path in map(Path, files):
        if not path.is_file():
            cause = "it is not a file" if path.exists() else "there is no such file"
            raise InputError(f"cannot read {path}: {cause}")
    return list(map(Path, files))


class Series:
    """A first file of another format than the second is the topology, if its format can be one."""

    def __init__(
        self, paths: list[Path], same_order: bool = False, particle_type: str | None = None
    ) -> None:
        self._files: list[tuple[Path, Format]] = []
        snapshots: set[Path] = set()
        for path in paths:
            with _blaming(str(path)):
                if (format := format_of(path)).entries is gadget.entries:
                    format = format._replace(entries=partial(gadget.entries, types=particle_type))
                    if (name := gadget.shared_name(path)) in snapshots:
                        continue  # each of a snapshot's files stands for all
                    snapshots.add(name)
                self._files.append((path, format))
        if particle_type is not None and not snapshots:
            raise InputError("--particle-type is for snapshots of Gadget or SWIFT; use --select")
        self._same_order, self._topology = same_order, None
        self._notes: tuple[str, ...] = ()
        self._own = self._atoms = Atoms(-1)  # the last frame's, without and with the topology
        (path, first), *rest = self._files
        if rest and first.role != "frames" and first.name != rest[0][1].name:
            with _blaming(str(path)):
                self._topology, self._notes = _topology(path, first)
            self._files = rest

    def count(self, limit: int | None = None) -> int:
        n_frames = 0
        for n_frames, _ in enumerate(self._entries(), 1):
            if n_frames == limit:
                break
        return n_frames

    def snapshots(self, frames: slice) -> Iterator[tuple[int, Snapshot]]:
        """With their numbers. While the atoms stay the same, they are the same object."""
        is_counted = min(frames.start or 0, frames.stop or 0) < 0
        wanted = range(self.count() if is_counted else 1 << 62)[frames]
        n_given = n_seen = 0
        for number, path, entry in self._entries():
            n_seen += 1
            if number in wanted:
                place = f"frame {number} of {path}"
                with _blaming(place):
                    if (snapshot := entry.load()) is None:
                        continue
                    self._require_order(snapshot, is_first=not n_given)
                    atoms = self._described(snapshot.atoms)
                units, n_given = snapshot.units.noting(*self._notes), n_given + 1
                others = partial(_other_columns, snapshot, place)
                yield number, snapshot._replace(units=units, atoms=atoms, other_columns=others)
            if n_given and number >= wanted[-1]:  # what follows may be cut short, and is not needed
                return
        if not n_given:
            names = ", ".join(str(path) for path, _ in self._files)
            raise InputError(f"No frame to read: {names} has {n_seen:,} in all.")

    @property
    def can_atoms_change(self) -> bool:
        """By the last frame that was read."""
        return bool(self._own.columns) and self._own.universe is None

    def _require_order(self, snapshot: Snapshot, is_first: bool) -> None:
        if not (snapshot.is_ordered or self._same_order) and (self._topology or not is_first):
            aim = "matched to the topology" if self._topology else "followed"
            raise InputError(
                f"without an id column, atoms cannot be {aim}. If their order never changes, say "
                "so with --same-order"
            )

    def _described(self, own: Atoms) -> Atoms:
        """A file of positions alone goes on with the atoms of the frame before."""
        is_silent = not own.columns and own.n_atoms == self._own.n_atoms
        if not (is_silent or own.is_like(self._own)):
            self._atoms = described_by(self._topology, own) if self._topology else own
            self._own = own
        return self._atoms

    def _entries(self) -> Iterator[tuple[int, Path, Entry]]:
        number = 0
        for index, (path, format) in enumerate(self._files):
            with _blaming(str(path)):
                entries = format.entries(path)
            while True:
                with _blaming(f"frame {number} of {path}"):
                    if (entry := next(entries, None)) is None:
                        break
                report(f"Frame {number:,}", (index + entry.share_read) / len(self._files))
                yield number, path, entry
                number += 1


def _other_columns(snapshot: Snapshot, place: str) -> Columns:
    with _blaming(place):
        return snapshot.other_columns()


def _topology(path: Path, format: Format) -> tuple[Atoms, tuple[str, ...]]:
    """With the notes on how it was read."""
    if format.role == "parsed":
        return parse_file(path), ()
    for entry in format.entries(path):
        if snapshot := entry.load():
            return snapshot.atoms, snapshot.units.notes
    raise InputError("it holds no atoms")


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except (MissingExtra, MemoryError):
        raise
    except InputError as error:
        raise InputError(f"cannot read {place}: {error}") from error
    except Exception as error:
        raise InputError(f"cannot read {place}: {cause_of(error)}") from error
