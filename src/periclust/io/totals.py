"""Recognises the row of totals that a spreadsheet has below its data."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from periclust.errors import InputError
from periclust.io.cells import Cells

_LABEL = re.compile(r"((grand )?totals?|sum|summe|gesamt|suma|somme|(?P<mean>mean|average)):?")
_LABEL_COLUMNS = 3  # a table need not start in the first


def ends_with_totals(cells: Sequence[Cells]) -> bool:
    """Whether the last row has such a label, which then counts as missing, and such numbers."""
    table = cells[0].table
    if (n_rows := table.count_rows()) < 3:
        return False
    for own in (own for own in cells[:_LABEL_COLUMNS] if own.kind == "text"):
        if label := _LABEL.fullmatch(table.cell(own.column, n_rows - 1).strip().lower()):
            break
    else:
        return False
    matches = []
    for other in cells:
        if other is own or not other.holds_numbers:
            continue
        with suppress(InputError):  # a column in doubt may not be needed
            values = other.unchecked_numbers.astype(np.float64)
            above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
            if np.isfinite(last) and above.any():  # the cells may have been rounded since
                matches.append(np.isclose([above.sum(), above.mean()], last, rtol=0.005))
    as_labelled = any(match[1 if label["mean"] else 0] for match in matches)
    if matches and not (as_labelled and 2 * sum(map(any, matches)) >= len(matches)):
        return False
    own.spelling = replace(own.spelling, na=(*own.spelling.na, label[0]))
    return True
