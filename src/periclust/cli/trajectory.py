"""The command that follows clusters through a simulation."""

import json
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from periclust.cli.linking import Linking, LinkingLength
from periclust.cli.options import AsJson, GivenCell, Jobs, Measures, ParticleType, Where
from periclust.cli.scheduling import Scheduling
from periclust.errors import InputError

if TYPE_CHECKING:
    from periclust.geometry.box import Box
    from periclust.trajectory import Summary

_CLUSTERS_SHOWN = 5


def trajectory(
    *,
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE",
            help="GROMACS, LAMMPS, HOOMD, VASP, Amber, DCD, PDB, Gadget or extended XYZ files, in "
            "order. A first file of another format is the topology.",
        ),
    ],
    eps: Annotated[
        float | None,
        Option(
            metavar="DISTANCE",
            help="Atoms this close are linked: in Å, also for GROMACS files; for LAMMPS, HOOMD and "
            "XYZ, in the file's unit.",
        ),
    ] = None,
    linking_length: LinkingLength = None,
    linking: Linking,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
    ] = Path("periclust-results"),
    select: Annotated[
        str | None, Option(metavar="TEXT", help='Atoms in MDAnalysis\'s language: "name PO4".')
    ] = None,
    where: Where = None,
    particle_type: ParticleType = None,
    frames: Annotated[
        str, Option(metavar="START:STOP:STEP", help="One frame or a Python slice, from 0.")
    ] = ":",
    by: Annotated[
        Literal["residue", "molecule"] | None,
        Option(help="Link whole residues or molecules when any of their atoms are linked."),
    ] = None,
    masses: Annotated[
        str,
        Option(
            metavar="RULE",
            help="file (its masses or elements, or else equal), equal, guess (from the names), or "
            "by name or type: OW=16,HW1=1.",
        ),
    ] = "file",
    mass: Annotated[
        str | None,
        Option(metavar="NAME", help="Weigh centres and shapes by this column of the atoms."),
    ] = None,
    given: GivenCell,
    min_samples: Annotated[
        int, Option(min=1, metavar="N", help="Neighbours of a core atom, itself too.")
    ] = 1,
    min_cluster_size: Annotated[
        int, Option(min=1, metavar="N", help="Turn smaller clusters into noise.")
    ] = 1,
    measures: Measures,
    gap: Annotated[
        int, Option(min=0, metavar="N", help="A track may vanish for so many frames and go on.")
    ] = 0,
    write: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            rich_help_panel=Measures.heading,
            help="Write all atoms, with clusters and molecules whole, as .extxyz, .gro, .xtc or "
            ".lammpstrj.",
        ),
    ] = None,
    center: Annotated[
        bool,
        Option(
            "--center",
            rich_help_panel=Measures.heading,
            help="Write the largest cluster in the middle of the cell.",
        ),
    ] = False,
    index: Annotated[
        Path | None,
        Option(
            metavar="FILE.ndx",
            rich_help_panel=Measures.heading,
            help="Write the last frame's clusters as groups for GROMACS.",
        ),
    ] = None,
    same_order: Annotated[
        bool, Option("--same-order", help="A dump without ids keeps its atoms in one order.")
    ] = False,
    xyz: Annotated[
        bool,
        Option(
            "--xyz",
            rich_help_panel=Measures.heading,
            help="Also write labelled, unwrapped frames as extended XYZ.",
        ),
    ] = False,
    plot: Annotated[bool, Option(rich_help_panel=Measures.heading, help="Draw the run.")] = True,
    as_json: AsJson = False,
    jobs: Jobs = None,
    scheduling: Scheduling,
) -> None:
    """Find, measure and follow the clusters in each frame of a run.

    \b
    Examples:
      periclust trajectory run.gro run.xtc --select "name PO4" --eps 15 -o out/
      periclust trajectory melt.lammpstrj --by molecule --eps 1.5 --frames 100::10
      periclust trajectory melt.lammpstrj --where "c_q6>0.4" --eps 1.3 --mean c_pe
      periclust trajectory run.tpr run.xtc --pair NA,CL=3.4 --write whole.xtc
    """
    from periclust.cli.terminal import progress_bar
    from periclust.trajectory import read, run

    if eps is None and linking_length is None and not linking:
        raise InputError("give --eps, or link by --linking-length, --pair, --radius or --bonds")
    cutoff = linking.cutoff(eps)
    source = read(
        *files,
        select=select,
        frames=_frame_range(frames),
        by=by,
        masses=_masses(masses),
        mass=mass,
        box=_box(given),
        same_order=same_order,
        where=where or (),
        types=linking.types,
        particle_type=particle_type,
    )
    options: dict[str, Any] = {"min_samples": min_samples, "min_cluster_size": min_cluster_size}
    options |= {"radius": linking.radius, "bonds": linking.bonds, "gap": gap} | asdict(measures)
    options |= {"linking_length": linking_length}
    options |= {"xyz": xyz, "plot": plot, "write": write, "center": center, "index": index}
    with scheduling.client() if scheduling.uses_dask else nullcontext() as client, progress_bar():
        summary = run(source, cutoff, output, client=client, n_jobs=jobs, **options)
    if as_json:
        _print_json(summary, eps)
    else:
        _print_text(summary, eps, output)


def _box(given: GivenCell) -> "Box | None":
    from periclust.cli.space import skewed_cell
    from periclust.geometry.box import Box
    from periclust.io.cycles import parse_periods

    if (skewed := skewed_cell(given)) or not given.box:
        return skewed
    sides = [cycle and (cycle.low, cycle.high) for cycle in parse_periods(given.box)]
    return Box(sides * 3 if len(sides) == 1 else sides)


def _frame_range(text: str) -> slice:
    try:
        if ":" not in text:
            return slice(int(text), int(text) + 1 or None)
        return slice(*(int(part) if part.strip() else None for part in text.split(":")))
    except (ValueError, TypeError):
        raise InputError(f"--frames takes a number or START:STOP:STEP, not {text!r}") from None


def _masses(text: str) -> str | dict[str, float]:
    if "=" not in text:
        return text
    try:
        pairs = (pair.split("=") for pair in text.split(","))
        return {name.strip(): float(mass) for name, mass in pairs}
    except ValueError:
        raise InputError(f"--masses takes pairs such as OW=16,HW1=1, not {text!r}") from None


def _print_json(summary: "Summary", eps: float | None) -> None:
    last = summary.last.clusters
    found = {
        "n_frames": summary.n_frames,
        "eps": eps,
        "length_unit": last.units.length,
        "masses": last.units.masses,
        "events": summary.event_counts,
        "frame": last.number,
        "n_points": len(last.labels),
        "n_clusters": len(last.sizes),
        "n_noise": int((last.labels < 0).sum()),
        "sizes": last.sizes.tolist(),
        "notes": last.units.notes,
    }
    print(json.dumps(found))


def _print_text(summary: "Summary", eps: float | None, folder: Path) -> None:
    from periclust.cli.printing import counted

    last, tracks, _ = summary.last
    mean = sum(summary.size_counts.values()) / summary.n_frames
    print(f"{counted(summary.n_frames, 'frame')}; clusters per frame: {mean:,.6g}")
    among = "" if eps is None else f", eps {eps:g} among them,"
    print(f"Lengths{among} are in {last.units.length}.")
    print(f"Masses are {last.units.masses}; sizes count {last.units.members}.")
    for note in last.units.notes:
        print(note)
    if summary.n_frames > 1:
        print(", ".join(counted(n, kind) for kind, n in summary.event_counts.items()))
    found = f"{counted(len(tracks), 'cluster')} in {counted(len(last.labels), 'atom')}"
    print(f"\nFrame {last.number}: {found}")
    if len(tracks):
        print(f"{'Track':>8}{'Size':>12}{'Percolation':>14}{'Radius of gyration':>21}")
    for cluster in (-last.sizes).argsort(kind="stable")[:_CLUSTERS_SHOWN]:
        rank, radius = last.shapes.percolation[cluster], last.shapes.radius_of_gyration[cluster]
        extent = "infinite" if rank else f"{radius:.4g}"
        print(f"{tracks[cluster]:>8}{last.sizes[cluster]:>12,}{rank:>14}{extent:>21}")
    print(f"\nResults are in {folder}")
