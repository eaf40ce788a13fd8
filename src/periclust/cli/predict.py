"""The command that applies a saved model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from periclust.cli.options import OUTPUT_HELP, AsJson, Jobs, Reading, Results


def predict(
    *,
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from --save or periclust.save.")],
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table with the model's columns, in any order.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP)
    ] = None,
    col: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="If the columns have other names: each of them, in the model's order.",
        ),
    ] = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Label a table's rows by a saved model.

    \b
    Examples:
      periclust kmeans buoy.txt --col WDIR:deg --col WVHT -k 4 --save regimes.npz
      periclust predict regimes.npz next-month.txt -o labelled.csv

    The model knows its columns, their cycles and their codes for missing values.
    """
    from periclust.cli.labelling import label_table

    label_table(model, file, col or [], reading, Results(output=output, json=as_json), jobs)
