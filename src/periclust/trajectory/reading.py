"""`read`: frames from files, one at a time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from periclust.errors import InputError
from periclust.io.simulation.series import Series, existing
from periclust.trajectory.frame import Frame
from periclust.trajectory.framing import Framer


class FileFrames(Iterator[Frame]):
    """Frames that know their files, so that a run does not write over those."""

    def __init__(self, paths: list[Path], framer: Framer, frames: Iterator[Frame]) -> None:
        self.paths, self.framer, self._frames = paths, framer, frames

    def __next__(self) -> Frame:
        return next(self._frames)


def read(
    *files: str | PathLike[str],
    select: str | None = None,
    frames: slice | None = None,
    by: str | None = None,
    masses: str | Mapping[str, float] = "file",
    mass: str | None = None,
    box: Any = None,
    same_order: bool = False,
    where: str | Sequence[str] = (),
    types: str | None = None,
    particle_type: str | None = None,
) -> Iterator[Frame]:
    """The frames of GROMACS, LAMMPS, HOOMD, VASP, Amber, DCD, PDB, Gadget or extended XYZ files.

    Parameters
    ----------
    *files : str or path
        Read one after another. A first file of another format than the second is the topology.
    select : str, optional
        In MDAnalysis's selection language. It is made again when atoms move or change.
    frames : slice, optional
        Frames count from 0 through all the files.
    by : "residue" or "molecule", optional
        Keep each of these in one cluster, and count sizes in them.
    masses : "file", "equal", "guess" or a mapping from names or types
        "file" takes the file's masses, or else those of its elements, or else equal ones.
    mass : str, optional
        The per-atom column that weighs centres and shapes, in place of `masses`.
    box : Box or whatever Box takes, optional
        The cell of a file that has none.
    same_order : bool, default=False
        Vouch that a dump without ids lists its atoms in the same order in every frame, which
        with a topology is that of its ids.
    where : str or sequence of str, optional
        Conditions on any column, such as ``"c_q6>0.4"``, which are tested again in each frame.
    types : str, optional
        The column for an eps by pair; by default the first of type, typelabel, species, element
        and name that has all the pairs' types.
    particle_type : str, optional
        Of Gadget or SWIFT: numbers such as "0,1", or "gas", "dm", "stars", "bh" or "all".

    Returns
    -------
    frames : iterator of Frame
        Each is read when it is asked for.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "two.xyz")).write_text("2\\n\\n1 0 0 0\\n1 0 0 3\\n")
    ...     [frame.positions.tolist() for frame in read(path, where="z>1")]
    [[[0.0, 0.0, 3.0]]]
    """
    paths, frames = existing(files), frames or slice(None)
    if frames.step is not None and frames.step < 1:
        raise InputError(f"The step between frames must be at least 1, not {frames.step}.")
    framer = Framer(select, by, masses, mass, box, where, types)
    return FileFrames(paths, framer, _frames(paths, frames, framer, same_order, particle_type))


def _frames(paths: list[Path], frames: slice, framer: Framer, *reading: Any) -> Iterator[Frame]:
    series, selection = Series(paths, *reading), framer.selection
    for n_given, (number, snapshot) in enumerate(series.snapshots(frames)):
        if selection and not (n_given or selection.is_dynamic or len(selection.rows(snapshot))):
            # Where atoms come and go or change their types, only the whole run shows a typo.
            others = series.snapshots(frames) if series.can_atoms_change else ()
            if not any(len(selection.rows(other)) for _, other in others):
                raise InputError(selection.nothing_found())
        if not n_given:
            later = series.snapshots(slice(None)) if series.can_atoms_change else ()
            framer.find_types(chain([snapshot], (other for _, other in later)))
        yield framer.frame(snapshot, number)
