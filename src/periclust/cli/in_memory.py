"""A job's rows as one table in this process."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from periclust.cli.inputs import Picker, check_results, read
from periclust.cli.options import Results
from periclust.cli.space import box_of, own_cell, skewed_cell
from periclust.cli.terminal import progress_bar
from periclust.errors import InputError
from periclust.geometry.box import Box
from periclust.geometry.checks import as_weights
from periclust.geometry.scaling import spreads
from periclust.io.table import Table
from periclust.io.write import write_table
from periclust.runtime.arrays import Floats, Integers


class InMemory:
    def __init__(self, table: Table, pick: Picker, skewed: Box | None) -> None:
        self.table, self.pick = table, pick
        self.points = self.sample = points = pick(table)
        as_weights(points.weights, len(points.X), "--weight")
        self.box = box_of(points, skewed or (None if pick.source.box else own_cell(table, points)))
        self.n_points, self.n_skipped, self.notes = len(points.X), points.n_skipped, table.notes
        self.categories = {points.names[axis]: own for axis, own in points.categories.items()}

    @classmethod
    def read(
        cls, pick: Picker, results: Results, resources: ExitStack, working: ExitStack
    ) -> "InMemory":
        source = pick.source
        check_results(results, source.file)
        if source.file.is_dir():
            raise InputError(
                f"cannot read {source.file}: it is a folder. dbscan and kmeans read a folder of "
                "Parquet files with --workers or --scheduler"
            )
        skewed = skewed_cell(source)
        working.enter_context(progress_bar())
        table = resources.enter_context(read(source.file, pick.reading, source.col or ()))
        return cls(table, pick, skewed)

    def divisors(self, scale: Floats | str | None) -> Floats | None:
        if not isinstance(scale, str):
            return scale
        X, weights = self.points.X, self.points.weights
        return spreads(X, Box(self.box).resolve(X.shape[1]), weights)

    def write_labels(self, path: Path, columns: Mapping[str, Any]) -> None:
        write_table(path, self.table, self.points, columns)

    def write_rows(self, path: Path, rows: Integers, weights: Mapping[str, Any]) -> None:
        """Write some of the points, with the `weights` in the place of earlier ones."""
        old = self.pick.old_weights(self.table) if weights else None
        write_table(path, self.table, self.points, weights, only=rows, replacing=old)
