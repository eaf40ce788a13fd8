"""The command that thins a table."""

from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from periclust.cli.options import Jobs, Reading, Results, Seed, Source
from periclust.cli.scheduling import Scheduling
from periclust.errors import InputError

if TYPE_CHECKING:
    from periclust.algorithms.reduction.schedule import Schedule

_MOST_WORKERS = 8  # unless more are asked for: each holds a file and a block of rows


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
    save: None = field(default=None, init=False)
    mean: None = field(default=None, init=False)
    sum: None = field(default=None, init=False)
    principal_axes: bool = field(default=False, init=False)
    sort_by_size: bool = field(default=False, init=False)
    discarded: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows that denoising dropped.")
    ] = None
    has_every_row = False


def reduce(
    *,
    keep: Annotated[
        str | None,
        Option(metavar="SIZE", help="A fraction or a count: 0.05, 5% or 2000.  [default: 0.05]"),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="What a model will learn, numbers or classes: keep the rows that teach it; "
            "repeatable.",
        ),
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
            help="The published procedure, in place of --keep, --evenness and denoising: eps0, "
            "eps1, eps_step, eps_min, min_samples, ratio, noise_ratio, zeta, tau, n_min and n_max.",
        ),
    ] = None,
    first_round: Annotated[
        bool,
        Option("--first-round", help="A column named weight is not from an earlier reduction."),
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduling: Scheduling,
    reading: Reading,
) -> None:
    """Thin the over-sampled regions of a table or a Parquet folder.

    \b
    Examples:
      periclust reduce runs.parquet --target flux --keep 5% -o small.parquet
      periclust reduce train.csv --keep 2000 -o small.csv --plot density.png
      periclust reduce small-and-new.csv --weight weight --keep 5000 -o next.csv
    """
    from periclust.algorithms.reduction.fitting import Options
    from periclust.cli import reduced
    from periclust.cli.job import read_job
    from periclust.cli.reduction_input import RowPicker, with_space
    from periclust.runtime.workers import count_threads

    given = {"keep": keep and _parse_size(keep), "evenness": evenness}
    given["denoise"] = (denoise or None) if eps0 is None else eps0
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if schedule is not None:
        if chosen:
            raise InputError("--schedule takes the place of --keep, --evenness, --denoise, --eps0")
        chosen["schedule"] = _parse_schedule(schedule)
    if source.file.is_dir() and not scheduling.uses_dask:
        scheduling = Scheduling(workers=jobs or min(count_threads(None), _MOST_WORKERS))
    options = Options(random_state=seed, n_jobs=None if scheduling.uses_dask else jobs, **chosen)
    if scheduling.uses_dask and (results.plot or results.discarded or schedule or options.denoise):
        raise InputError(
            "--plot, --schedule and denoising need all rows in one process, not on workers"
        )
    pick = RowPicker(source, reading, target or (), first_round, schedule is not None)
    with read_job(pick, results, scheduling) as job:
        found = reduced.fit(job, with_space(options, job.points, job.box, source.scale))
        reduced.write(job, found)
        reduced.report(job, found)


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
