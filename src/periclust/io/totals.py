"""Recognises the rows of totals that a spreadsheet has below its data."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from periclust.errors import InputError
from periclust.io.cells import Cells

_LABEL = re.compile(r"((grand )?totals?|sum|summe|gesamt|suma|somme|(?P<mean>mean|average)):?")
_LABEL_COLUMNS = 3  # a table need not start in the first
_LAST_ROWS = 4  # a mean or a footnote may follow


def rows_of_totals(cells: Sequence[Cells]) -> list[int]:
    """The last rows with such a label, which then counts as missing, if the numbers agree."""
    table, n_rows = cells[0].table, cells[0].table.count_rows()
    for own in (own for own in cells[:_LABEL_COLUMNS] if own.kind == "text"):
        last = range(max(n_rows - _LAST_ROWS, 2), n_rows)
        found = {row: _LABEL.fullmatch(table.cell(own.column, row).strip().lower()) for row in last}
        if not (labels := {row: label for row, label in found.items() if label}):
            continue
        first, others = min(labels), [other for other in cells if other is not own]
        if any(_sums_up(other, first, bool(labels[first]["mean"])) for other in others):
            codes = (*own.spelling.na, *(label[0] for label in labels.values()))
            own.spelling = replace(own.spelling, na=codes)
            table.notes.append(f"Row {first + 1:,} holds totals, so it was skipped.")
            return list(labels)
        if labels[first][0] != table.cell(own.column, first - 1).strip().lower():
            table.notes.append(
                f"Row {first + 1:,} is labelled {labels[first][0]!r}, but its numbers are not "
                "those of the rows above, so it is data."
            )
    return []


def _sums_up(cells: Cells, row: int, is_mean: bool) -> bool:
    with suppress(InputError):  # a column in doubt may not be needed
        if cells.holds_numbers:
            values = cells.unchecked_numbers.astype(np.float64)
            if (above := values[:row][np.isfinite(values[:row])]).any():
                expected = above.mean() if is_mean else above.sum()
                return bool(np.isclose(values[row], expected, rtol=0.003, atol=0))  # as rounded
    return False
