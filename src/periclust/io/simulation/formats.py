"""The table of simulation formats, and how a file's format is recognised."""

import re
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from xopen import xopen

from periclust.errors import InputError
from periclust.io.simulation import (
    amber,
    dcd,
    delegated,
    dlpoly,
    gadget,
    gromacs,
    hoomd,
    lammps_data,
    lammps_dump,
    pdb,
    vasp,
    xyz,
)
from periclust.io.simulation import signatures as starts
from periclust.io.simulation.snapshot import Entries
from periclust.io.simulation.text import COMPRESSIONS

_START_BYTES = 16_384
_RESTARTS = r"\.(inpcrd|crd|restrt|rst7?)"
_TOPOLOGIES = r"\.(psf|prmtop|parm7|top|itp)"


class Format(NamedTuple):
    name: str
    entries: Callable[[Path], Entries]
    files: str  # a pattern for the end of a name, in lower case and without compression
    start: str = ""  # a pattern for the content, where a table could have such a name
    any_name: bool = False  # whether the start is proof enough
    # Before a file of another format: frames, or a topology that its reader or MDAnalysis parses.
    role: Literal["frames", "topology", "parsed"] = "topology"


_mdanalysis = delegated.mdanalysis_entries
_aims, _traj = partial(delegated.ase_entries, "aims"), partial(delegated.ase_entries, "traj")
_no_positions = partial(delegated.refused, "it is a topology without positions; add a trajectory")
_no_angles = partial(
    delegated.refused, "a text trajectory of Amber lacks the cell's angles; convert it to NetCDF"
)

# The formats whose cell, units and atoms have been checked, and last those refused by name.
FORMATS = (
    Format("dump", lammps_dump.entries, r"\.(lammpstrj|dump)", starts.LAMMPS_DUMP, True, "frames"),
    Format("data", lammps_data.entries, r"\.(data|lmp)", starts.LAMMPS_DATA, True),
    Format("XYZ", xyz.entries, r"\.extxyz", starts.EXTENDED_XYZ, True),
    Format("XYZ", xyz.entries, r"\.(ext)?xyz", starts.XYZ),
    Format("VASP", vasp.entries, r"(pos|cont|xdat)car[^.]*|\.vasp", starts.VASP, True),
    Format("GSD", hoomd.entries, r"\.gsd", starts.GSD, True),
    Format("HDF5", gadget.entries, r"\.(hdf5|h5|hdf)", starts.HDF5, role="frames"),
    Format("GRO", gromacs.gro_entries, r"\.gro"),
    Format("XTC", partial(gromacs.xdr_entries, "XTC"), r"\.xtc", role="frames"),
    Format("TRR", partial(gromacs.xdr_entries, "TRR"), r"\.trr", role="frames"),
    Format("TPR", _mdanalysis, r"\.tpr", starts.TPR, role="parsed"),
    Format("PDB", pdb.entries, r"\.(pdb\d*|ent)"),
    Format("DCD", dcd.entries, r"\.dcd", starts.DCD, True, "frames"),
    Format("NetCDF", amber.netcdf_entries, r"\.nc(df|rst)?", starts.AMBER_NETCDF, True, "frames"),
    Format("CRD", _mdanalysis, r"\.crd", starts.CHARMM, role="parsed"),
    Format("restart", amber.restart_entries, _RESTARTS, starts.AMBER_RESTART, role="frames"),
    Format("DL_POLY", dlpoly.entries, r"(config|revcon|history)[^.]*", starts.DL_POLY),
    Format("FHI-aims", _aims, r"\.(in|in.next_step|fhiaims)", starts.FHI_AIMS),
    Format("ASE", _traj, r"\.traj", starts.ASE, role="frames"),
    Format("Tinker", _mdanalysis, r"\.(txyz|arc)", starts.TINKER, role="parsed"),
    Format("MOL2", _mdanalysis, r"\.mol2", role="parsed"),
    Format("MMTF", _mdanalysis, r"\.mmtf", role="parsed"),
    Format("topology", _no_positions, _TOPOLOGIES, starts.AMBER_OR_CHARMM_TOPOLOGY, role="parsed"),
    Format("mdcrd", _no_angles, r"\.(mdcrd|crd|crdbox|trj)", starts.AMBER_TEXT, role="frames"),
)
# Any other goes to MDAnalysis and a check of its cell. No table has these names.
_UNCHECKED = Format(
    "",
    partial(_mdanalysis, is_checked=False),
    r"\.(pqr|pdbqt|(mm)?cif|h5md|tng|trz)",
    role="parsed",
)


def is_simulation(path: str | PathLike[str]) -> bool:
    """Whether this is a file of atoms. No table is, even under a name like .data or .xyz."""
    path = Path(path)
    try:
        return path.is_file() and bool(
            _has_name(path, _UNCHECKED) or _recognised(path, _start_of(path))
        )
    except Exception:  # each decompressor has errors of its own; the table's reader names them
        return False


def format_of(path: Path) -> Format:
    """A file that only has a format's name goes to that reader, which says what is wrong."""
    if not (start := _start_of(path)):
        raise InputError("the file is empty")
    named = (format for format in FORMATS if _has_name(path, format))
    format = _recognised(path, start) or next(named, None)
    return format or _UNCHECKED._replace(name=Path(_plain_name(path)).suffix)


def _recognised(path: Path, start: str) -> Format | None:
    for format in FORMATS:
        if (format.any_name or _has_name(path, format)) and re.match(format.start, start):
            return format
    return None


def _start_of(path: Path) -> str:
    """A character for each byte."""
    with xopen(path, "rb", threads=0) as file:
        start = file.read(_START_BYTES)
    return start.decode("latin-1").removeprefix("\xef\xbb\xbf").replace("\r\n", "\n")


def _has_name(path: Path, format: Format) -> bool:
    return bool(re.search(rf"({format.files})$", _plain_name(path)))


def _plain_name(path: Path) -> str:
    return (path.stem if path.suffix.lower() in COMPRESSIONS else path.name).lower()
