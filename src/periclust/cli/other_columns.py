"""The columns that select, link or describe a table's points without being coordinates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from periclust.algorithms.shapes.connecting import as_links
from periclust.algorithms.shapes.links import Links
from periclust.cli.linking import Linking
from periclust.errors import InputError
from periclust.geometry.particle_types import types_in
from periclust.io.arrays import ArrayTable
from periclust.io.cells import Cells, Spelling
from periclust.io.conditions import Condition
from periclust.io.coordinates import are_classes, measurements
from periclust.io.fields import TYPE_COLUMNS, components_of, type_column
from periclust.io.points import Points, cells_of
from periclust.io.table import Table
from periclust.runtime.arrays import Flags
from periclust.runtime.workers import Workers

_PLACE = re.compile(r"(?i)[xyz]|lat(itude)?|lon(g|gitude)?|column\d+")


@dataclass(frozen=True)
class OtherColumns:
    table: Table
    spelling: Spelling
    is_part: bool = False

    def kept(self, conditions: Sequence[Condition]) -> Flags:
        """The rows that meet all conditions."""
        kept = np.ones(self.table.count_rows(), np.bool_)
        for condition in conditions:
            column = self.table.index(condition.name)
            if self._cells(column).holds_numbers:
                kept &= condition.holds_for(self.numbers(column))
            elif self._cells(column).holds_times():
                from periclust.io.times import elapsed_seconds

                kept &= condition.in_seconds().holds_for(elapsed_seconds(self._cells(column)))
            else:
                words = self._words(column)
                kept &= condition.holds_for(words) & (words != "")
        if not self.is_part:
            wording = " and ".join(map(str, conditions))
            if len(kept) and not kept.any():
                raise InputError(f"no row has {wording}")
            self.table.notes.append(f"{kept.sum():,} of {len(kept):,} rows have {wording}.")
        return kept

    def parts(self, names: Sequence[str] | None) -> dict[str, int]:
        """The columns of these numbers or vectors."""
        table, found = self.table, dict[str, int]()
        for name in names or ():
            parts = components_of(name, [*map(table.name, range(len(table.names)))])
            is_vector = parts and table.find(name) is None
            parts = parts if is_vector else {table.name(table.index(name)): name}
            found |= {part: table.index(own) for part, own in parts.items()}
        for part, column in found.items():
            if not self._cells(column).holds_numbers:
                raise InputError(f"the column {part!r} holds no numbers")
        return found

    def no_coordinates(
        self, conditions: Sequence[Condition], tallied: Sequence[str], linking: Linking
    ) -> set[int]:
        """Those that options give another role. A measurement stays one if it selects rows."""
        table, found = self.table, set(self.parts(tallied).values())
        if table.find("x") is not None and table.find("y") is not None:
            found |= {table.index(condition.name) for condition in conditions}
        found = {column for column in found if not _PLACE.fullmatch(table.name(column))}
        named = [linking.radius, *(self._type_columns(linking) if linking.pair else ())]
        return found | {table.index(name) for name in named if name}

    def numbers(self, column: int) -> Any:
        """In the precision that they are stored in; NaN where one is missing."""
        table, cells = self.table, self._cells(column)
        if isinstance(table, ArrayTable) and table.positions and not cells.codes:
            return table.arrays[column]
        if not are_classes(values := cells.numbers()):
            values = measurements(cells, None, self.is_part)
        return values.astype(cells.unchecked_numbers.dtype, copy=False)

    def links(self, linking: Linking, eps: float | None, points: Points, workers: Workers) -> Links:
        cutoff, used = linking.cutoff(eps), points.used
        types = radii = bonds = None
        if isinstance(cutoff, dict):
            name = type_column(types_in(cutoff), self._type_columns(linking), self._types)
            types = self._types(name)[used]
        if linking.radius:
            radii = self.numbers(self.table.index(linking.radius))[used]
        if linking.bonds:
            if (bonds := self.table.bonds) is None:
                raise InputError(
                    "--bonds needs a file with bonds; periclust trajectory also takes a topology "
                    "beside the positions"
                )
            bonds = (used.cumsum() - 1)[bonds[used[bonds].all(axis=1)]]
        links = as_links(len(points.X), cutoff, types, radii, bonds, workers, may_lack_types=True)
        assert links is not None
        return links

    def _cells(self, column: int) -> Cells:
        return cells_of(self.table, column, self.spelling)

    def _type_columns(self, linking: Linking) -> list[str]:
        present = [name for name in TYPE_COLUMNS if self.table.find(name) is not None]
        return [linking.types] if linking.types else present

    def _types(self, name: str) -> Any:
        if (cells := self._cells(self.table.index(name))).holds_numbers:
            numbers = cells.numbers()
            return numbers if (numbers % 1).any() else numbers.astype(np.int64)
        return self._words(cells.column)

    def _words(self, column: int) -> Any:
        """As they are written: here Na is sodium, and no mark of a missing value."""
        from periclust.io.arrow import joined, to_floats

        text = joined([self.table.column(column)]).cast("large_string")
        coded = text.combine_chunks().dictionary_encode()
        words = np.array([*map(str.strip, coded.dictionary.to_pylist()), ""])
        return words[np.nan_to_num(to_floats(coded.indices), nan=-1).astype(np.intp)]
