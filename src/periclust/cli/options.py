"""The options that every command on a table shares, as groups that a command takes whole."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from periclust.errors import InputError

Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Threads to use.  [default: the cores it may use]")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Clusters = Annotated[
    int, Option("-k", "--n-clusters", min=1, metavar="N", help="The number of clusters.")
]
MetricName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="euclidean, manhattan, chebyshev, minkowski, cosine, great_circle (as :lat and :lon "
        "select), or haversine in radians. Without periods, dbscan with a given eps takes any "
        "metric of scikit-learn.  [default: euclidean, or great_circle for places]",
    ),
]
Power = Annotated[float | None, Option(metavar="POWER", help="The Minkowski power.")]
Starts = Annotated[int, Option(min=1, metavar="N", help="Keep the best of so many starts.")]
MaxIter = Annotated[int, Option(min=1, metavar="N", help="The most passes.")]
AsJson = Annotated[bool, Option("--json", help="Print the summary as a JSON object.")]
Where = Annotated[
    list[str] | None,
    Option(
        metavar='"NAME>VALUE"',
        help="Keep only the rows that pass, by any column and < <= == != >= >; repeatable.",
    ),
]
ParticleType = Annotated[
    str | None,
    Option(
        metavar="TYPES",
        help="Of a Gadget or SWIFT snapshot: numbers such as 0,1, or gas, dm, stars, bh or all.  "
        "[default: dm]",
    ),
]
OUTPUT_HELP = (
    "Write the rows with their clusters as .csv, .tsv, .parquet or .xlsx, or the labels alone as "
    ".npy; - is CSV on standard output."
)
PLOT_HELP = "Save a picture as .png, .svg or .pdf."


@dataclass(frozen=True)
class Source:
    """The file, its columns and the space that they lie in."""

    heading = "Columns, rows and their space"

    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="Text (may be compressed), Parquet, Excel, .npy, .npz, HDF5 or a simulation's "
            "file; - is standard input.",
        ),
    ]
    col: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:CYCLE]",
            help="Use this column, or the run FIRST..LAST; repeatable. CYCLE is a period, LO..HI "
            "such as -pi..pi, deg, rad, or for time stamps day, week or year. lat and lon, in "
            "degrees, measure in km on the globe.  [default: every column of measurements]",
        ),
    ] = None
    box: Annotated[
        str | None,
        Option(metavar="PERIODS", help="One period for all columns, or one each: 10,-5..5,open."),
    ] = None
    cell: Annotated[
        str | None,
        Option(metavar="A,B,C,ALPHA,BETA,GAMMA", help="A skewed cell by lengths and degrees."),
    ] = None
    vector: Annotated[
        list[str] | None,
        Option(
            metavar="X,Y[,Z][:open]",
            help="A skewed cell by its vectors; give the option once for each.",
        ),
    ] = None
    scale: Annotated[
        str | None,
        Option(
            metavar="auto|none|DIVISORS",
            help="Divide each column by its spread, or by the numbers given: 1,30.  "
            "[default: auto if the units differ and no distance is given, else none]",
        ),
    ] = None
    weight: Annotated[
        str | None, Option(metavar="NAME", help="The column of how many rows each stands for.")
    ] = None
    where: Where = None


@dataclass(frozen=True)
class GivenCell:
    """The cell of a file that has none."""

    heading = "For a file without a cell"

    box: Annotated[
        str | None,
        Option(
            metavar="PERIODS",
            help="The cell of a file that has none: one side for all axes, or one each, as in "
            "10,-5..5,open.",
        ),
    ] = None
    cell: Annotated[
        str | None,
        Option(metavar="A,B,C,ALPHA,BETA,GAMMA", help="Such a cell by lengths and degrees."),
    ] = None
    vector: Annotated[
        list[str] | None,
        Option(metavar="X,Y[,Z][:open]", help="Such a cell by its vectors; give one at a time."),
    ] = None


@dataclass(frozen=True)
class Reading:
    """What a file does not show of how it is written."""

    heading = "How to read the file"

    na: Annotated[
        list[str] | None,
        Option(
            metavar="[COLUMN=]CODE",
            help="Skip rows with this code in a used column, or in that one; repeatable.",
        ),
    ] = None
    keep_codes: Annotated[
        bool, Option("--keep-codes", help="Do not take far values such as -9999 for missing.")
    ] = False
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None
    timezone: Annotated[
        str | None,
        Option(
            metavar="ZONE",
            help="Convert time stamps to this zone, such as Europe/Warsaw or +01:00; those that "
            "name no zone are taken as UTC.  [default: the clock time as written]",
        ),
    ] = None
    sep: Annotated[
        str | None, Option(metavar="CHAR", help="The separator: a character, tab or space.")
    ] = None
    header: Annotated[
        int | None, Option(min=0, metavar="LINE", help="The line with the names; 0 for none.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, such as cp1252.")
    ] = None
    sheet: Annotated[
        str | None,
        Option("--sheet", "--array", metavar="NAME", help="A sheet, or an array of .npz or HDF5."),
    ] = None
    frame: Annotated[
        int | None, Option(metavar="N", help="A simulation's frame, from 0; -1 is the last.")
    ] = None
    select: Annotated[
        str | None,
        Option(metavar="TEXT", help='A simulation\'s atoms, as for trajectory: "name OW".'),
    ] = None
    particle_type: ParticleType = None


@dataclass(frozen=True, kw_only=True)
class Measures:
    """What the table of clusters holds, and in which order."""

    heading = "Results"

    mean: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Add each cluster's mean of this number or vector, by mass; repeatable.",
        ),
    ] = None
    sum: Annotated[
        list[str] | None, Option(metavar="NAME", help="Add each cluster's sum of it; repeatable.")
    ] = None
    principal_axes: Annotated[
        bool, Option("--principal-axes", help="Add each cluster's principal axes and moments.")
    ] = False
    sort_by_size: Annotated[
        bool, Option("--sort-by-size", help="Number the clusters from the largest down.")
    ] = False

    @property
    def tallied(self) -> list[str]:
        return [*(self.mean or ()), *(self.sum or ())]

    def require_table(self, path: Path | None) -> None:
        if (self.tallied or self.principal_axes) and not path:
            raise InputError(
                "--mean, --sum and --principal-axes add to the table of --clusters FILE; give that"
            )


@dataclass(frozen=True)
class Results(Measures):
    """Where the results go."""

    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP)] = (
        None
    )
    clusters: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a table of each cluster's size, centre and shape."),
    ] = None
    mass: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Weigh the centres and shapes of --clusters by this column; "
            "it never decides who is in a cluster.",
        ),
    ] = None
    json: AsJson = False
    plot: Annotated[Path | None, Option(metavar="FILE", help=PLOT_HELP)] = None
    save: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Save the model, for periclust predict.")
    ] = None
    discarded: Path | None = dataclasses.field(default=None, init=False)  # only for reduce
    has_every_row = True  # of the input, in the output

    def require_columns(self, option: str) -> None:
        """For an option that adds columns to the output."""
        if self.output is None or self.output.suffix.lower() == ".npy":
            raise InputError(f"{option} needs a table to go into, such as -o out.csv")
