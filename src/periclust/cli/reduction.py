"""The command that thins a table."""

from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from periclust.cli.options import Jobs, Reading, Results, Seed, Source
from periclust.errors import InputError

if TYPE_CHECKING:
    from periclust.algorithms.reduction.schedule import Schedule


@dataclass(frozen=True)
class ScaledSource(Source):
    scale: Annotated[
        str | None,
        Option(
            metavar="auto|none|DIVISORS",
            help="Divide each column by its spread, or by the numbers given: 1,30.  "
            "[default: auto, but none in a skewed cell]",
        ),
    ] = None
    weight: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Take each row's weight from this column. In an earlier output's weight column, "
            "a blank marks a new row and counts as 1.",
        ),
    ] = None


@dataclass(frozen=True)
class KeptRows(Results):
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the kept rows, with every column and a weight, as .csv, .tsv, .parquet or "
            ".xlsx; - is CSV on standard output.",
        ),
    ] = None
    clusters: None = field(default=None, init=False)  # no option here
    mass: None = field(default=None, init=False)
    discarded: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows that denoising dropped.")
    ] = None


def reduce(
    *,
    keep: Annotated[
        str | None,
        Option(metavar="SIZE", help="A fraction or a count: 0.05, 5% or 2000.  [default: 0.05]"),
    ] = None,
    source: ScaledSource,
    results: KeptRows,
    evenness: Annotated[
        float | None,
        Option(metavar="0..1", help="0 keeps the distribution, 1 covers evenly.  [default: 0.5]"),
    ] = None,
    denoise: Annotated[bool, Option("--denoise", help="Discard outliers first.")] = False,
    eps0: Annotated[
        float | None,
        Option(metavar="DISTANCE", help="Discard DBSCAN's noise at this radius first."),
    ] = None,
    schedule: Annotated[
        str | None,
        Option(
            metavar="NAME=VALUE,...",
            help="The published procedure, in place of the options above: eps0, eps1, eps_step, "
            "eps_min, min_samples, ratio, noise_ratio, zeta, tau, n_min and n_max.",
        ),
    ] = None,
    first_round: Annotated[
        bool,
        Option("--first-round", help="A column named weight is not from an earlier reduction."),
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    reading: Reading,
) -> None:
    """Thin the over-sampled regions of a table.

    \b
    Examples:
      periclust reduce train.parquet --keep 0.05 -o small.parquet --plot density.png
      periclust reduce small-and-new.csv --weight weight --keep 5000 -o smaller.csv
    """
    from periclust.algorithms.reduction import fitting
    from periclust.cli import reduced
    from periclust.cli.reduction_input import start
    from periclust.io.write import check_room

    given = {"keep": keep and _parse_size(keep), "evenness": evenness}
    given["denoise"] = (denoise or None) if eps0 is None else eps0
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if schedule is not None:
        if options:
            raise InputError("--schedule takes the place of --keep, --evenness, --denoise, --eps0")
        options["schedule"] = _parse_schedule(schedule)
    reduced.check_outputs(results, results.discarded, source.file)

    with start(source, reading, results, first_round) as (job, old_weights):
        if schedule is None:  # then the size is known before the work
            total = fitting.count_rows(len(job.points.X), job.points.weights)
            size = fitting.read_keep(options.get("keep", fitting.DEFAULT_KEEP), total)
            check_room(results.output, job.table, min(size, len(job.points.used)))
        found = fitting.reduce(
            job.points.X,
            box=job.box,
            scale=job.scale,
            sample_weight=job.points.weights,
            random_state=seed,
            n_jobs=jobs,
            **options,
        )
        reduced.finish(job, found, old_weights, results.discarded)


def _parse_size(text: str) -> float:
    with suppress(ValueError):
        return float(text[:-1]) / 100 if text.endswith("%") else _parse_number(text)
    raise InputError(f"--keep takes a fraction or a count, such as 0.05, 5% or 2000, not {text!r}")


def _parse_number(text: str) -> float:
    number = float(text)
    is_count = text.strip().isdecimal() or (number > 1 and number.is_integer())
    return int(number) if is_count else number


def _parse_schedule(text: str) -> "Schedule":
    from periclust.algorithms.reduction.schedule import Schedule

    names = [each.name for each in fields(Schedule)]
    values: dict[str, Any] = {}
    for entry in text.split(","):
        name, _, value = entry.partition("=")
        if name.strip() not in names or name.strip() in values:
            raise InputError(f"--schedule takes {', '.join(names)} once each, not {entry!r}")
        try:
            values[name.strip()] = _parse_number(value)
        except ValueError:
            raise InputError(f"--schedule needs a number in {entry!r}") from None
    if missing := [name for name in names if name not in values]:
        raise InputError(f"--schedule lacks {', '.join(missing)}")
    return Schedule(**values)
