"""The command that compares two clusterings."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from periclust.cli.options import AsJson, Reading
from periclust.errors import InputError


def compare(
    *,
    first: Annotated[Path, Argument(metavar="FILE", help="A table with a column of labels.")],
    second: Annotated[
        Path | None,
        Argument(metavar="OTHER", help="The same rows, in order.  [default: FILE again]"),
    ] = None,
    col: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The column of labels; give it twice if the two differ.  "
            "[default: cluster, or the only column]",
        ),
    ] = None,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Measure how alike two clusterings of the same rows are.

    \b
    Examples:
      periclust compare a.csv b.csv
      periclust compare out.csv --col cluster --col species --json
    """
    from periclust.algorithms.scores import agreement
    from periclust.cli.inputs import read
    from periclust.cli.printing import printable
    from periclust.io.labels import read_labels

    names = col or [""]
    if len(names) > 2 or (second is None and len(names) < 2):
        raise InputError("give two files, or one file and --col twice")
    with read(first, reading) as table:
        notes = table.notes
        one = read_labels(table, first, names[0], reading.na or ())
        if second is None:
            other = read_labels(table, first, names[1], reading.na or ())
    if second is not None:
        with read(second, reading) as table:
            other = read_labels(table, second, names[-1], reading.na or ())
            notes += [note for note in table.notes if note not in notes]
    if len(one) != len(other):
        raise InputError(
            f"{first} has {len(one):,} rows and {second} has {len(other):,}; they must hold the "
            "same rows in the same order"
        )
    if (reading.decimal, reading.day_first, reading.timezone) != (None, None, None):
        notes.append(
            "Labels are compared as text, so options for numbers and times have no effect."
        )
    used = (one >= 0) & (other >= 0)
    if not used.any():
        raise InputError("no row has a label in both columns")
    indices = agreement.compare(one[used], other[used])._asdict()
    n_points, n_skipped = int(used.sum()), int((~used).sum())
    if as_json:
        found = {"n_points": n_points, "n_skipped": n_skipped, **indices}
        print(json.dumps(found | ({"notes": notes} if notes else {})))
        return
    print(f"Rows compared: {n_points:,}; skipped for a missing label: {n_skipped:,}")
    for name, value in indices.items():
        print(f"{name:<16}{value:7.4f}")
    if notes:
        print("", *map(printable, notes), sep="\n")
