"""From the options to a file's table and its points, and the checks that come before reading."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from periclust.cli.linking import BY_DISTANCE, Linking
from periclust.cli.options import Reading, Results, Source
from periclust.cli.other_columns import OtherColumns
from periclust.cli.places import (
    GREAT_CIRCLE,
    as_places,
    check_latitudes,
    note_on_flat_places,
    note_on_places,
    place_columns,
    read_gates,
)
from periclust.errors import InputError
from periclust.io.angles import check_radians_on_sphere
from periclust.io.cells import Spelling
from periclust.io.conditions import Condition
from periclust.io.cycles import parse_periods
from periclust.io.destinations import (
    NAMED_FORMATS,
    PICTURE_FORMATS,
    TABLE_FORMATS,
    check_destination,
)
from periclust.io.points import Points, select_points
from periclust.io.read import STANDARD_STREAM, open_table
from periclust.io.table import Table
from periclust.runtime.arrays import Floats
from periclust.runtime.progress import report


@dataclass(frozen=True)
class Picker:
    """Picks the points of a table, or of each part of one, as the options say."""

    source: Source
    reading: Reading
    is_part: bool = field(default=False, kw_only=True)
    categories: Sequence[str] | None = field(default=None, kw_only=True)  # as in another part
    linking: Linking = field(default=BY_DISTANCE, kw_only=True)
    may_lack: ClassVar[bool] = False  # whether a point may have missing values

    def __post_init__(self) -> None:
        parse_periods(self.source.box)  # a slip is refused before a long read
        self.conditions()

    def conditions(self) -> list[Condition]:
        return [Condition.parse(text) for text in self.source.where or ()]

    def tallied(self) -> Sequence[str]:
        """The columns to sum over clusters."""
        return ()

    def others(self, table: Table) -> OtherColumns:
        reading, missing = self.reading, tuple(self.reading.na or ())
        spelling = Spelling(
            missing, reading.decimal, reading.day_first, reading.timezone, reading.keep_codes
        )
        return OtherColumns(table, spelling, self.is_part)

    def __call__(self, table: Table, **options: Any) -> Points:
        """The `options` are for `select_points`."""
        source, others, conditions = self.source, self.others(table), self.conditions()
        periods = parse_periods(source.box)
        n_vectors = 3 if source.cell else len(source.vector or ())
        n_listed = max(len(periods), (source.scale or "").count(",") + 1)
        options.setdefault("n_axes", n_vectors or n_listed * (n_listed > 1))
        return select_points(
            table,
            options.pop("columns", source.col or ()),
            box=periods,
            is_skewed=n_vectors > 0,
            weight=source.weight,
            spelling=others.spelling,
            kept=others.kept(conditions) if conditions else None,
            aside=others.no_coordinates(conditions, self.tallied(), self.linking),
            is_part=self.is_part,
            categories=self.categories,
            **options,
        )

    def values(self, points: Points) -> Floats:
        """As the algorithm takes them."""
        return points.X

    def old_weights(self, table: Table) -> int | None:
        """The column that new weights replace."""
        return None


@dataclass(frozen=True)
class ClusterPicker(Picker):
    results: Results
    metric: str
    within: Sequence[str] = ()
    finds_places: bool = False  # whether plain names may select the sphere

    def tallied(self) -> Sequence[str]:
        return self.results.tallied

    def __call__(self, table: Table, **options: Any) -> Points:
        columns, spelling = self.source.col or (), self.others(table).spelling
        gates = read_gates(table, self.within, columns, spelling) if self.within else []
        has_box = self.source.box or self.source.cell or self.source.vector
        if self.metric != GREAT_CIRCLE:
            points = self._select(table, gates=gates)
            if self.metric != "euclidean":
                return points
            is_said = has_box or self.source.scale or any(":" in text for text in columns)
            if self.finds_places and not is_said and (places := as_places(points)):
                table.notes.append(note_on_places(places))
                return places
            table.notes += note_on_flat_places(points)
            return points
        if has_box or self.source.scale not in (None, "none"):
            raise InputError("places on the globe take neither a box nor a --scale")
        points = self._select(table, gates=gates, columns=place_columns(table, columns, gates))
        check_latitudes(points)
        return replace(points, are_places=True)

    def _select(self, table: Table, **options: Any) -> Points:
        if self.is_part:
            return super().__call__(table, **options)
        mass = self.results.mass
        if self.metric == "precomputed":
            return super().__call__(table, mass=mass, n_axes=table.count_rows(), **options)
        if self.results.clusters and table.positions and not (mass or self.source.weight):
            mass = next((name for name in ("mass", "Masses") if name in table.names), None)
        points = super().__call__(table, mass=mass, **options)
        if self.metric == "haversine":
            check_radians_on_sphere(points.X)
        return points


def check_results(results: Results, source: Path) -> None:
    results.require_table(results.clusters)
    output = results.output
    if output == STANDARD_STREAM:
        if results.json:
            raise InputError("-o - and --json both write to standard output; give -o a file")
    elif output:
        check_destination(output, TABLE_FORMATS if results.has_every_row else NAMED_FORMATS, source)
    for option, path in ("--clusters", results.clusters), ("--discarded", results.discarded):
        if path:
            check_destination(path, NAMED_FORMATS, source)
            if output and output.resolve() == path.resolve():
                raise InputError(f"-o and {option} both name {output}")
    if results.save:
        check_destination(results.save, [".npz"], source)
    if results.plot:
        check_destination(results.plot, PICTURE_FORMATS, source)


def check_second_picture(path: Path, option: str, results: Results) -> None:
    check_destination(path, PICTURE_FORMATS)
    if results.plot and results.plot.resolve() == path.resolve():
        raise InputError(f"--plot and {option} name the same file")


def read(
    file: Path,
    reading: Reading,
    wanted: Sequence[str] = (),
    partition: Mapping[str, str | None] | None = None,
    in_pieces: bool = False,
) -> AbstractContextManager[Table]:
    report("Reading", 0)
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(reading.sep or "", reading.sep)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(
            f"--sep takes one character other than a quote, or tab or space, not {separator!r}"
        )
    return open_table(
        file,
        separator=separator,
        header=reading.header,
        encoding=reading.encoding,
        sheet=reading.sheet,
        frame=reading.frame,
        select=reading.select,
        particle_type=reading.particle_type,
        wanted=wanted,
        partition=partition,
        in_pieces=in_pieces,
        na=reading.na or (),
    )
