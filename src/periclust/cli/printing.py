"""Text for a terminal: users' words stay text, and tables fit its width."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_LONGEST_NAME = 24


def plain_console(stderr: bool = False) -> "Console":
    """A console that reads no markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Without the characters that would control a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def tables_of(rows: list[list[str]], width: int) -> "Iterator[Table]":
    """As many as it takes to split no cell. Each repeats the first column; only names fold."""
    from rich.cells import cell_len
    from rich.table import Column, Table

    columns = [[*map(printable, cells)] for cells in zip_longest(*rows, fillvalue="")]
    widths = [
        max(min(cell_len(head), _LONGEST_NAME), *map(cell_len, cells)) for head, *cells in columns
    ]
    widths[0] = min(widths[0], width // 2)
    groups = [[0]]
    for i in range(1, len(columns)):
        if len(groups[-1]) > 1 and sum(widths[j] + 2 for j in [*groups[-1], i]) > width:
            groups.append([0])
        groups[-1].append(i)
    for group in groups:
        heads = (Column(columns[i][0], width=widths[i], overflow="fold") for i in group)
        table = Table(*heads, box=None)
        for cells in zip(*(columns[i][1:] for i in group), strict=True):
            table.add_row(*cells)
        yield table
