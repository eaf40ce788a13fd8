"""The command that finds the connected regions of a field."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from periclust.cli.options import AsJson, Jobs, Measures
from periclust.errors import InputError

if TYPE_CHECKING:
    from periclust.io.fields_on_grids import Fields

_CLUSTERS_SHOWN = 5


def grid(
    *,
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="A field or a mask of 1 to 3 axes: .npy, .npz or HDF5."),
    ],
    array: Annotated[
        str | None, Option(metavar="NAME", help="The array, if the file has several.")
    ] = None,
    above: Annotated[
        float | None, Option(metavar="VALUE", help="Take the cells with a greater value.")
    ] = None,
    below: Annotated[
        float | None, Option(metavar="VALUE", help="Take the cells with a smaller value.")
    ] = None,
    periodic: Annotated[
        str, Option(metavar="AXES", help="Which axes wrap: all, none, or a flag each: 1,1,0.")
    ] = "all",
    connectivity: Annotated[
        int,
        Option(
            min=1, max=3, metavar="N", help="1 joins across faces; the number of axes, corners."
        ),
    ] = 1,
    spacing: Annotated[
        str, Option(metavar="LENGTHS", help="The side of a cell, or one for each axis.")
    ] = "1",
    min_cluster_size: Annotated[
        int, Option(min=1, metavar="N", help="Turn regions of fewer cells into background.")
    ] = 1,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.npy", help="Write the labels; 0 is background."),
    ] = None,
    clusters: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a table of each region's size, centre and shape."),
    ] = None,
    mass: Annotated[
        str | None, Option(metavar="NAME", help="Weigh centres and shapes by this field.")
    ] = None,
    measures: Measures,
    as_json: AsJson = False,
    jobs: Jobs = None,
) -> None:
    """Find the connected regions of a periodic field or mask.

    \b
    Examples:
      periclust grid vorticity.npy --above 2.5 --clusters vortices.csv -o out.npy
      periclust grid run.h5 --array phase --below 0 --periodic 1,1,0 --mean T \\
          --clusters drops.csv

    --mass, --mean and --sum name an array of the file, another file, or the field itself as value.
    """
    import numpy as np

    from periclust.algorithms.grids.describing import describe_grid
    from periclust.algorithms.grids.labelling import label_grid, renumber, sizes_of
    from periclust.algorithms.shapes.table import labels_by_size, tally_known
    from periclust.cli.space import numbers_of
    from periclust.cli.terminal import progress_bar
    from periclust.io.destinations import NAMED_FORMATS, check_destination, whole_file
    from periclust.io.fields_on_grids import Fields
    from periclust.io.simulation.snapshot import spread
    from periclust.io.table import Table
    from periclust.io.write import write_columns

    measures.require_table(clusters)
    steps, fields = numbers_of(spacing, "--spacing"), Fields(file, array)
    named = {name: fields.named(name) for name in filter(None, [mass, *measures.tallied])}
    for path, formats in (output, [".npy"]), (clusters, NAMED_FORMATS):
        for source in fields.paths if path else ():
            check_destination(path or source, formats, source)
    options: dict[str, Any] = {"periodic": _flags(periodic), "connectivity": connectivity}
    with progress_bar():
        mask, notes = _mask(fields, above, below)
        labels, count = label_grid(mask, n_jobs=jobs, **options)
        sizes = sizes_of(labels, count)
        if min_cluster_size > 1 or measures.sort_by_size:
            is_kept = sizes >= min_cluster_size
            new = labels_by_size(sizes)[:-1] + 1 if measures.sort_by_size else is_kept.cumsum()
            renumber(labels, np.append(0, new * is_kept))
            sizes = sizes[is_kept][new[is_kept].argsort()]
        if clusters:
            options |= {"spacing": np.squeeze(steps), "weights": named.get(mass or "")}
            shapes = describe_grid(labels, n_jobs=jobs, **options)
            table = shapes.columns(measures.principal_axes)
            for word, names in ("mean", measures.mean), ("sum", measures.sum):
                for name in names or ():
                    table |= spread(f"{word}_{_word(name)}", tally_known(shapes, word, named[name]))
            with Table() as workspace:
                write_columns(clusters, workspace, table)
        if output:
            with whole_file(output) as draft:
                np.save(draft, labels)
    if mass and not clusters:
        notes.append("--mass has no effect; it weighs --clusters.")
    _report(labels.shape, sizes, periodic, notes, as_json)


def _word(name: str) -> str:
    return Path(name).stem if Path(name).is_file() else name


def _flags(text: str) -> Any:
    words = {"all": True, "true": True, "1": True, "none": False, "false": False, "0": False}
    try:
        flags = [words[word.strip().lower()] for word in text.split(",")]
    except KeyError:
        raise InputError(
            f"--periodic takes all, none or flags such as 1,1,0, not {text!r}"
        ) from None
    return flags if len(flags) > 1 else flags[0]


def _mask(fields: "Fields", above: float | None, below: float | None) -> tuple[Any, list[str]]:
    import numpy as np

    field, is_real = fields.main, fields.main.dtype.kind == "f"
    if above is None and below is None:
        if is_real and not ((field == 0) | (field == 1)).all():
            raise InputError(
                f"the field runs from {np.nanmin(field):g} to {np.nanmax(field):g}; choose its "
                "cells with --above or --below"
            )
        return field, []
    if above is not None and below is not None and not above < below:
        raise InputError(f"no value is both above {above:g} and below {below:g}")
    mask = field < below if above is None else field > above
    if above is not None and below is not None:
        mask &= field < below
    has_gaps = is_real and np.isnan(field.min(initial=0))
    return mask, ["Cells that are NaN count as background."] * bool(has_gaps)


def _report(
    shape: tuple[int, ...], sizes: Any, periodic: str, notes: list[str], as_json: bool
) -> None:
    from periclust.cli.printing import counted

    n_cells = int(sizes.sum())
    if as_json:
        found = {"shape": shape, "n_points": n_cells, "n_clusters": len(sizes)}
        print(json.dumps(found | {"sizes": sizes.tolist(), "notes": notes}))
        return
    extent = " x ".join(map(str, shape))
    print(f"{counted(len(sizes), 'cluster')} in {counted(n_cells, 'cell')} of {extent}")
    print(f"Axes that wrap: {periodic}")
    if len(sizes):
        print(f"\n{'Cluster':>10}{'Size':>15}")
    for index in (-sizes).argsort(kind="stable")[:_CLUSTERS_SHOWN]:
        print(f"{index + 1:>10}{sizes[index]:>15,}")
    print(*notes, sep="\n", end="\n" * bool(notes))
