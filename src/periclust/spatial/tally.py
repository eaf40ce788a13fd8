"""Refuses a list of pairs that would not fit into memory, before it is allocated."""

import time

from periclust.runtime.memory import require_memory

_BYTES_PER_PAIR = 24  # two rows and a distance
_PATIENCE = 3.0  # seconds, for finishing the count of a list that is known to be too long


def require_room(n_pairs: int, is_complete: bool = True) -> None:
    what = f"There are {'' if is_complete else 'at least '}{n_pairs:,} pairs, which"
    require_memory(n_pairs * _BYTES_PER_PAIR, what, "Search less far, or for fewer rows at once.")


class Tally:
    """A count that threads add to, and that gives up in time."""

    def __init__(self) -> None:
        self._counts, self._next_check = list[int](), time.monotonic() + _PATIENCE

    def add(self, n_pairs: int) -> int:
        self._counts.append(n_pairs)
        if time.monotonic() > self._next_check:
            self._next_check = time.monotonic() + _PATIENCE / 10
            require_room(sum(self._counts), is_complete=False)
        return n_pairs
